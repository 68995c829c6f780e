"""Normalization by internal standards."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np

from metabodesk.core.errors import MetaboDeskError, NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask, Texts
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import Picks, param
from metabodesk.core.recipe.step import StepResult
from metabodesk.core.steps.normalize.base import Normalization
from metabodesk.core.steps.normalize.own_standards import (
    IN_THE_EXPORT,
    USED,
    OwnStandards,
    lost_standards,
)
from metabodesk.core.study.feature_columns import described
from metabodesk.core.study.qc_metrics import measured_log2
from metabodesk.core.study.standards import STANDARDS, internal_standards
from metabodesk.core.study.study import Study
from metabodesk.core.study.units import AREA_RATIO, UNIT, units_of
from metabodesk.core.wording import listing

_FEWEST_QCS = 4
_Match = Literal["own", "precision", "retention", "mean"]
_HOW = {
    "own": "the internal standard of its own compound or class",
    "precision": "the internal standard (or their mean) that left it steadiest in QCs",
    "retention": "the internal standard nearest in retention time",
    "mean": "the geometric mean of the internal standards",
}


@dataclass(frozen=True, eq=False)
class StandardAssignment:
    columns: Ints  # of the standards
    responses: Floats  # (injections, standards + 1): log2 over the usual; the last is their mean
    chosen: Ints  # for each feature, a column of `responses`
    chosen_for_qcs: Ints  # (QCs, features), each without that QC
    match: _Match  # for the features without a standard of their own
    levels: Floats  # log2 of the usual, for each column of `responses`
    own: Texts  # for each feature, its own standard or nothing
    own_logs: Floats  # (injections, features that have one)
    spared: Mask  # the features that are concentrations, or are to have no standard


@dataclass(frozen=True, kw_only=True)
class NormalizeStandard(Normalization[StandardAssignment]):
    """Divides each feature by the response of an internal standard, which then leaves the table.

    A feature's own standard is the one in the feature column standard, else its labelled form, else
    one of its lipid class. Any other feature is matched by precision: it gets the standard that
    leaves it steadiest in the QCs. Each QC is then treated by a choice made without it, so that its
    RSD is not too optimistic.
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
        "own",
        "Match by",
        "Its own, the best in QCs, the nearest in retention time, or the geometric mean of all.",
    )
    gives: Literal["intensity", "area_ratio"] = param(
        "intensity", "Gives", "Values of the same size as before, or the area over the standard's."
    )

    def fit(self, study: Study, context: Context) -> StandardAssignment:
        if (spared := units_of(study) != "").all():
            raise NotApplicable("The values are concentrations or ratios already.")
        is_standard = self._standards(study)
        own, own_logs = np.full(len(spared), "", object), np.empty((len(study.samples), 0))
        if self.match == "own":
            found = OwnStandards.of(study, is_standard, among=~spared)
            (areas, own), spared = found.areas(study), found.refused
            own_logs = np.log2(areas[:, own != ""])
        columns = np.flatnonzero(is_standard)
        logs = measured_log2(study, (slice(None), columns))
        levels = nanstats.median(logs[study.active_rows])
        if not ((detected := ~np.isnan(levels)).any() or (own == IN_THE_EXPORT).any()):
            raise NotApplicable("The internal standards were never detected. Choose others.")
        columns, responses = columns[detected], (logs - levels)[:, detected]
        levels = np.append(levels[detected], nanstats.mean(levels))
        # Where a standard is missing, the others speak for it.
        mean = nanstats.mean(responses, axis=1)[:, None]
        responses = np.hstack([np.where(np.isnan(responses), mean, responses), mean])
        match, qcs = self._feasible_match(study, len(columns)), study.rows("qc")
        if match == "precision":
            chosen, for_qcs = _steadiest(measured_log2(study, qcs), responses[qcs], context)
        else:
            chosen = np.full(len(study.features), len(columns) if len(columns) > 1 else 0)
            if match == "retention":
                rt = study.features["rt"].to_numpy(float)
                apart = np.nan_to_num(np.abs(rt[:, None] - rt[columns]), nan=np.inf)
                chosen = np.where(np.isfinite(apart).any(1), apart.argmin(1), chosen)
            for_qcs = np.tile(chosen, (qcs.sum(), 1))
        return StandardAssignment(
            columns, responses, chosen, for_qcs, match, levels, own, own_logs, spared
        )

    def _standards(self, study: Study) -> Mask:
        ids = study.features.index
        if absent := [name for name in self.standards if name not in ids]:
            raise MetaboDeskError(
                f"The standard {listing(absent)} is not in the table at this step. Correct the id, "
                "or mark it as an internal standard so that filters keep it."
            )
        if not (self.standards or (self.match == "own" and "standard_area" in study.measures)):
            STANDARDS.check(study)
        found = ids.isin(self.standards) if self.standards else internal_standards(study)
        if found.all():
            raise NotApplicable(
                "Every feature is an internal standard: nothing is left to normalize."
            )
        return found

    def _feasible_match(self, study: Study, standards: int) -> _Match:
        if standards <= 1 or self.match == "mean":
            return "mean"
        if self.match in ("own", "precision") and study.rows("qc").sum() >= _FEWEST_QCS:
            return "precision"
        return "retention" if "rt" in study.features.select_dtypes("number") else "mean"

    def apply(self, study: Study, fit: StandardAssignment, context: Context) -> StepResult:
        ids, qcs = study.features.index, study.rows("qc")
        factors = fit.responses[:, fit.chosen]
        factors[qcs] = np.take_along_axis(fit.responses[qcs], fit.chosen_for_qcs, axis=1)
        has_own, levels, is_ratio = (
            fit.own != "",
            fit.levels[fit.chosen],
            self.gives == "area_ratio",
        )
        levels[has_own] = nanstats.median(fit.own_logs[study.active_rows])
        factors[:, has_own] = fit.own_logs - levels[has_own]
        divided = ~fit.spared & ~np.isnan(levels)
        typical = nanstats.mean(factors[:, divided], axis=1)
        # A ratio needs its standard; so does a value that only its own standard can correct.
        lost = np.isnan(factors) & (has_own | (divided & is_ratio))
        if is_ratio:
            factors += levels
        else:
            factors[study.types == "blank"], lost[study.types == "blank"] = 0, False
        factors[:, ~divided] = 0
        after = study.masking(*np.nonzero(lost)) if lost.any() else study
        names = np.array([*ids[fit.columns], "mean of the standards"], object)
        used = {USED: np.where(has_own, fit.own, names[fit.chosen])}
        after = after.divided_by(np.nan_to_num(factors, copy=False))
        after = described(after, divided, used | ({UNIT: AREA_RATIO} if is_ratio else {}))
        removed = [name for name in ids[fit.columns] if name not in context.kept_features]
        result = self.result(after.take_features(~ids.isin(removed)), typical)
        warnings = dict(result.warnings) | lost_standards(study, lost)
        others = divided & ~has_own
        others[fit.columns] = False
        if has_own.any() and others.any():
            warnings["no_own_standard"] = (
                f"Without a standard of their own, and so matched by {fit.match}: "
                f"{listing(study.features['label'][others])}."
            )
        wanted = "precision" if self.match == "own" else self.match
        if fit.match != wanted and len(fit.columns) > 1 and not has_own.any():
            lack = f"{_FEWEST_QCS} QCs" if wanted == "precision" else "retention times"
            warnings["match_changed"] = (
                f"Matched by {fit.match} instead, because the study lacks {lack}."
            )
        match: _Match = "own" if has_own.any() else fit.match
        sentence = replace(self, standards=tuple(names[:-1]), match=match).sentence()
        if "no_own_standard" in warnings:
            sentence += f" Any that had none was normalized to {_HOW[fit.match]}."
        return replace(
            result,
            removed_features=dict.fromkeys(removed, "internal standard"),
            warnings=warnings,
            sentence=sentence,
        )

    def sentence(self) -> str:
        if len(self.standards) == 1 and self.match != "own":
            return f"Intensities were normalized to the internal standard {self.standards[0]}."
        named = f" ({listing(self.standards, 12)})" if self.standards else ""
        return f"Each feature was normalized to {_HOW[self.match]}{named}."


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
