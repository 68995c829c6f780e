"""What `auto_correct` did, in words."""

from dataclasses import dataclass

import numpy as np

from metabodesk.core.numerics.arrays import Ints, Mask
from metabodesk.core.steps.correct.auto.model import FEWEST_QCS, FOLDS
from metabodesk.core.steps.correct.drift import in_batches, outlier_warning, placement_warnings
from metabodesk.core.steps.correct.qc_choice import QcValues
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count


@dataclass(frozen=True)
class Stages:
    """A diagnostic: which stages ran."""

    qcs: int
    factors: int  # of error that an injection's features share
    no_factors: str  # why none were looked for

    @property
    def from_qcs(self) -> bool:
        return self.qcs >= FEWEST_QCS

    def sentence(self) -> str:
        if not self.from_qcs:
            return "No correction for drift or batch effects was made."
        text = (
            "Batch effects and drift were corrected per feature with MetaboDesk's automatic "
            f"correction: a robust Gaussian process on the log intensities of {self.qcs} QC "
            "injections, with an empirical Bayes prior shared by all features."
        )
        if self.factors:
            text += (
                " Error shared by the features of an injection was predicted by a factor model of "
                f"QCs and samples ({count(self.factors, 'technical factor')}) and removed."
            )
        folds = min(FOLDS, self.qcs)
        return f"{text} Each QC was corrected by a fit that did not include it ({folds}-fold)."


def fallback_warnings(
    study: Study, stages: Stages, qcs: QcValues, usable: Ints, measured: Mask, outlying: Ints
) -> dict[str, str]:
    """`usable` counts QC values, and `measured` marks any value: both are (batches, features)."""
    has_order = not np.isnan(study.position).all()
    warnings = dict(qcs.warnings)
    if not stages.from_qcs:
        if has_order or len(study.batches) > 1:
            warnings["not_corrected"] = (
                f"{'Too few' if stages.qcs else 'No'} QCs, so drift cannot be told from biology, "
                "and nothing was corrected. The default test allows for batches and drift."
            )
        return warnings
    names = np.array(list(study.batches), object)
    in_batch = np.array([qcs.rows[rows].sum() for rows in study.batches.values()])[:, None]
    for name, affected, text in (
        ("batch_without_qcs", in_batch == 0, "No QCs, so the level was left as it is{where}."),
        (
            "few_qcs",
            (in_batch > 0) & (in_batch < FEWEST_QCS),
            "Only one or two QCs{where}: too few to show the drift.",
        ),
        (
            "uncorrected",
            (in_batch > 0) & (usable == 0),
            "Too rare in the QCs to set the level: {features}{where}.",
        ),
    ):
        if (hit := measured & affected).any():
            features = count(hit.any(0).sum(), "feature")
            warnings[name] = text.format(
                features=features, where=in_batches(study, names[hit.any(1)])
            )
    if has_order:
        warnings |= placement_warnings(study, qcs.rows)
    else:
        warnings["no_order"] = "No injection order, so drift within batches was not followed."
    return warnings | outlier_warning(study, outlying)
