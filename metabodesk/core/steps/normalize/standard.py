"""Normalization by internal standards."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError, NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import Picks, param
from metabodesk.core.recipe.step import StepResult
from metabodesk.core.steps.normalize.base import Normalization
from metabodesk.core.study.qc_metrics import measured_log2
from metabodesk.core.study.standards import STANDARDS, internal_standards
from metabodesk.core.study.study import Study
from metabodesk.core.wording import listing

_FEWEST_QCS = 4
_Match = Literal["precision", "retention", "mean"]


@dataclass(frozen=True, eq=False)
class StandardAssignment:
    columns: Ints  # of the standards
    responses: Floats  # (injections, standards + 1): log2 over the usual; the last is their mean
    chosen: Ints  # for each feature, a column of `responses`
    chosen_for_qcs: Ints  # (QCs, features), each without that QC
    match: _Match


@dataclass(frozen=True, kw_only=True)
class NormalizeStandard(Normalization[StandardAssignment]):
    """Divides each feature by the response of an internal standard, which then leaves the table.

    By precision, a feature gets the standard that leaves it steadiest in the QCs. Each QC is then
    treated by a choice made without it, so that its RSD is not too optimistic.
    """

    kind: ClassVar = "normalize_standard"
    title: ClassVar = "Internal standards"
    from_the_values: ClassVar = False

    standards: tuple[str, ...] = param(
        (),
        "Standards",
        "If none is chosen, all that are marked or named so.",
        picks=Picks.FEATURE,
        unset="all marked",
    )
    match: _Match = param(
        "precision",
        "Match by",
        "The best in QCs, the nearest in retention time, or the geometric mean of all.",
    )

    def fit(self, study: Study, context: Context) -> StandardAssignment:
        columns = np.flatnonzero(self._standards(study))
        logs = measured_log2(study, (slice(None), columns))
        responses = logs - nanstats.median(logs[study.active_rows])
        if not (detected := ~np.isnan(responses[study.active_rows]).all(0)).any():
            raise NotApplicable("The internal standards were never detected. Choose others.")
        columns, responses = columns[detected], responses[:, detected]
        # Where a standard is missing, the others speak for it.
        mean = nanstats.mean(responses, axis=1)[:, None]
        responses = np.hstack([np.where(np.isnan(responses), mean, responses), mean])
        match, qcs = self._feasible_match(study, len(columns)), study.rows("qc")
        if match == "precision":
            chosen, for_qcs = _steadiest(measured_log2(study, qcs), responses[qcs], context)
            return StandardAssignment(columns, responses, chosen, for_qcs, match)
        chosen = np.full(len(study.features), len(columns) if len(columns) > 1 else 0)
        if match == "retention":
            rt = study.features["rt"].to_numpy(float)
            apart = np.nan_to_num(np.abs(rt[:, None] - rt[columns]), nan=np.inf)
            chosen = np.where(np.isfinite(apart).any(1), apart.argmin(1), chosen)
        for_qcs = np.tile(chosen, (qcs.sum(), 1))
        return StandardAssignment(columns, responses, chosen, for_qcs, match)

    def _standards(self, study: Study) -> Mask:
        ids = study.features.index
        if absent := [name for name in self.standards if name not in ids]:
            raise MetaboDeskError(
                f"The standard {listing(absent)} is not in the table at this step. Correct the id, "
                "or mark it as an internal standard so that filters keep it."
            )
        if not self.standards:
            STANDARDS.check(study)
        found = ids.isin(self.standards) if self.standards else internal_standards(study)
        if found.all():
            raise NotApplicable(
                "Every feature is an internal standard: nothing is left to normalize."
            )
        return found

    def _feasible_match(self, study: Study, standards: int) -> _Match:
        if standards == 1 or self.match == "mean":
            return "mean"
        if self.match == "precision" and study.rows("qc").sum() >= _FEWEST_QCS:
            return "precision"
        return "retention" if "rt" in study.features.select_dtypes("number") else "mean"

    def apply(self, study: Study, fit: StandardAssignment, context: Context) -> StepResult:
        ids, qcs = study.features.index, study.rows("qc")
        factors = fit.responses[:, fit.chosen]
        factors[qcs] = np.take_along_axis(fit.responses[qcs], fit.chosen_for_qcs, axis=1)
        factors[study.types == "blank"] = np.nan
        typical = factors.mean(1)
        names = np.array([*ids[fit.columns], "mean of the standards"], object)
        after = study.divided_by(np.nan_to_num(factors, copy=False))
        used = pd.Series(names[fit.chosen], ids, "str")
        after = replace(after, features=after.features.assign(normalized_by=used))
        removed = [name for name in ids[fit.columns] if name not in context.kept_features]
        result = self.result(after.take_features(~ids.isin(removed)), typical)
        warnings = dict(result.warnings)
        if fit.match != self.match and len(fit.columns) > 1:
            lack = f"{_FEWEST_QCS} QCs" if self.match == "precision" else "retention times"
            warnings["match_changed"] = (
                f"Matched by {fit.match} instead, because the study lacks {lack}."
            )
        return replace(
            result,
            removed_features=dict.fromkeys(removed, "internal standard"),
            warnings=warnings,
            sentence=replace(self, standards=tuple(names[:-1]), match=fit.match).sentence(),
        )

    def sentence(self) -> str:
        if len(self.standards) == 1:
            return f"Intensities were normalized to the internal standard {self.standards[0]}."
        how = {
            "precision": "the internal standard (or their mean) that left it steadiest in QCs",
            "retention": "the internal standard nearest in retention time",
            "mean": "the geometric mean of the internal standards",
        }[self.match]
        named = f" ({listing(self.standards, 12)})" if self.standards else ""
        return f"Each feature was normalized to {how}{named}."


def _steadiest(logs: Floats, responses: Floats, context: Context) -> tuple[Ints, Ints]:
    """The candidate of least variance for each feature: from all QCs, and without each in turn.

    A feature too rare in the QCs gets the last candidate.
    """
    qcs, candidates = responses.shape
    least = np.full((qcs + 1, logs.shape[1]), np.inf)
    chosen = np.full(least.shape, candidates - 1)
    for candidate in range(candidates):
        context.progress(candidate / candidates)
        ratios = logs - responses[:, candidate, None]
        ratios = np.vstack([ratios - nanstats.mean(ratios), np.full(logs.shape[1], np.nan)])
        seen, ratios = ~np.isnan(ratios), np.nan_to_num(ratios)
        others = seen.sum(0) - seen
        squares = (ratios**2).sum(0) - ratios**2 - nanstats.ratio(ratios**2, others)
        better = (others >= _FEWEST_QCS - 1) & (squares < least - 1e-12)
        least[better], chosen[better] = squares[better], candidate
    return chosen[-1], chosen[:-1]
