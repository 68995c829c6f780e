"""What `auto_correct` did, in words."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from metabodesk.core.numerics.arrays import Ints, Mask
from metabodesk.core.steps.correct.auto.model import FEWEST_QCS, FOLDS
from metabodesk.core.steps.correct.drift import in_batches, placement_warnings
from metabodesk.core.steps.correct.qc_choice import QcValues
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing


@dataclass(frozen=True)
class Stages:
    """A diagnostic: which stages ran."""

    qcs: int
    factors: int  # of error that an injection's features share
    no_factors: str  # why none were looked for
    veto: str  # why the samples had no say in the drift
    vetoed_by: str = ""  # the sample column for whose sake the shared error was left

    @property
    def why_no_factors(self) -> str:
        if self.vetoed_by:
            return f"Removing it could have distorted differences by '{self.vetoed_by}'."
        return self.no_factors or "The QCs show none that features share."

    @property
    def from_qcs(self) -> bool:
        return self.qcs >= FEWEST_QCS

    @property
    def from_samples(self) -> bool:
        return not self.veto

    @property
    def did_anything(self) -> bool:
        return self.from_qcs or self.from_samples

    def sentence(self) -> str:
        if not self.did_anything:
            return "No correction for drift or batch effects was made."
        source = f"{self.qcs} QC injections" if self.from_qcs else "the study samples"
        text = (
            "Batch effects and drift were corrected per feature with MetaboDesk's automatic "
            f"correction: a robust Gaussian process on the log intensities of {source}, with an "
            "empirical Bayes prior shared by all features."
        )
        if self.factors:
            text += (
                " Error shared by the features of an injection was predicted by a factor model of "
                f"QCs and samples ({count(self.factors, 'technical factor')}) and removed."
            )
        elif self.vetoed_by:
            text += (
                " Error shared by the features of an injection was not removed, as a check showed "
                f"that this could distort differences by '{self.vetoed_by}'."
            )
        if self.from_qcs and self.from_samples:
            text += (
                " As groups were evenly spread over the run, the study samples refined the drift "
                "within the uncertainty of the QCs, without their labels."
            )
        if self.from_qcs:
            folds = min(FOLDS, self.qcs)
            text += f" Each QC was corrected by a fit that did not include it ({folds}-fold)."
        return text


@dataclass(frozen=True, eq=False)
class Coverage:
    """Each array is (batches, features)."""

    usable: Ints  # QC values
    measured: Mask  # in any injection that counts
    levelled: Mask  # by the study samples


def fallback_warnings(
    study: Study, stages: Stages, qcs: QcValues, coverage: Coverage, outlying: Ints
) -> dict[str, str]:
    has_order = not np.isnan(study.position).all()
    warnings = dict(qcs.warnings)
    if not stages.from_qcs:
        cause = "Too few QCs" if stages.qcs else "No QCs"
        if stages.from_samples:
            warnings["no_qcs"] = f"{cause}, so the drift was learnt from the study samples."
        elif has_order or len(study.batches) > 1:
            warnings["not_corrected"] = f"{cause}, so nothing was corrected. {stages.veto}"
        return warnings
    warnings |= _batch_warnings(study, qcs.rows, coverage)
    if has_order:
        warnings |= placement_warnings(study, qcs.rows)
    else:
        warnings["no_order"] = "No injection order, so drift within batches was not followed."
    if failed := sorted(study.samples.index[outlying]):
        warnings["outlying_qcs"] = f"Hardly used, being far from other QCs: {listing(failed, 3)}."
    return warnings


def _batch_warnings(study: Study, is_qc: Mask, coverage: Coverage) -> dict[str, str]:
    usable, measured, levelled = coverage.usable, coverage.measured, coverage.levelled
    names = np.array(list(study.batches), object)
    qcs = np.array([is_qc[rows].sum() for rows in study.batches.values()])[:, None]
    bare, lacking = measured & (qcs == 0), measured & (qcs > 0) & (usable == 0)
    by_samples = levelled.any(1, keepdims=True)
    cases = {
        "batch_without_qcs": (bare & ~by_samples, "No QCs, so the level was left as it is{where}."),
        "batch_from_samples": (bare & by_samples, "No QCs, so the samples set the level{where}."),
        "few_qcs": (
            measured & (qcs > 0) & (qcs < FEWEST_QCS),
            "Only one or two QCs{where}: too few to show the drift.",
        ),
        "uncorrected": (
            lacking & ~levelled,
            "Too rare in the QCs to set the level: {features}{where}.",
        ),
        "features_from_samples": (
            lacking & levelled,
            "Too rare in the QCs, so the samples set the level: {features}{where}.",
        ),
    }
    return {
        name: text.format(
            features=count(hit.any(0).sum(), "feature"), where=in_batches(study, names[hit.any(1)])
        )
        for name, (hit, text) in cases.items()
        if hit.any()
    }
