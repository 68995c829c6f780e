"""Removes features that are rarely seen."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np

from metabodesk.core.errors import Need, NotApplicable
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import Picks, param
from metabodesk.core.steps.filter.base import Criterion, Judgement, PanelFilter
from metabodesk.core.steps.impute.base import gap_warnings
from metabodesk.core.study.requirements import STUDY_SAMPLES
from metabodesk.core.study.study import Origin, Study

_BEFORE_FILLING = "detected_before_filling"  # a share, from tools that do not mark the cells


def smallest_group(study: Study, column: str = "group") -> int | None:
    """The size of the smallest group, or None where there are not two groups."""
    sizes = Counter(label for label in study.labels(column)[study.study_rows] if label)
    return min(sizes.values()) if len(sizes) > 1 else None


@dataclass(frozen=True, kw_only=True)
class DetectionFilter(PanelFilter):
    count_gap_filled: bool = param(
        True,
        "Count gap-filled",
        "Whether a value that the peak picker filled in counts as a detection.",
        advanced=True,
    )

    def found(self, study: Study) -> Mask:
        """The cells in which a feature was detected. In a zero it was not, and a masked value
        must not cost it its place."""
        found = study.measured()
        if not self.count_gap_filled:
            found &= study.origin != Origin.GAP_FILLED.value
        if study.scale.kind != "log":
            found &= study.unscaled != study.scale.from_linear(np.zeros(1))
        found |= study.origin == Origin.MASKED.value
        return found

    def percent(self, study: Study, found: Mask) -> Floats:
        """Each feature's detection in some rows of `found`."""
        seen = found.sum(0)
        if not self.count_gap_filled and _BEFORE_FILLING in study.features.select_dtypes("number"):
            # Which injections had the peak is unknown, so the feature gets the benefit of doubt.
            really = study.features[_BEFORE_FILLING].to_numpy(float) * len(study.samples)
            seen = np.fmin(seen, really.round())
        percent: Floats = 100 * seen / len(found)
        return percent

    def gap_filled_sentence(self) -> str:
        return "" if self.count_gap_filled else " Gap-filled values did not count as detected."


@dataclass(frozen=True, kw_only=True)
class FilterMissing(DetectionFilter):
    """Keeps a feature that is detected in enough study samples.

    The blind rule asks for a share of the smallest group's size, from any groups. It keeps
    all that the rule `any group` keeps, and cannot make noise look like a difference.
    """

    kind: ClassVar = "filter_missing"
    title: ClassVar = "Missing filter"
    requires: ClassVar = (STUDY_SAMPLES,)

    rule: Literal["blind", "any_group", "all_groups", "overall"] = param(
        "blind", "Rule", "Where the share must be reached. Group-wise rules read the labels."
    )
    min_share: float = param(
        0.8,
        "Minimum fraction",
        "Of a group's size, or overall of all study samples.",
        low=0,
        high=1,
    )
    min_overall: float = param(
        0.2,
        "Without groups",
        "Share of all study samples, if there are no groups.",
        low=0,
        high=1,
        when={"rule": ("blind",)},
    )
    column: str = param(
        "group",
        "Groups",
        "The sample column that holds the groups.",
        picks=Picks.SAMPLE_COLUMN,
        when={"rule": ("blind", "any_group", "all_groups")},
        advanced=True,
    )

    @property
    def outcome_columns(self) -> tuple[str, ...]:
        return (self.column,) if self.rule in ("any_group", "all_groups") else ()

    def check(self, study: Study) -> None:
        super().check(study)
        if self.column != "group" and self.rule != "overall":
            study.column(self.column)

    def fit(self, study: Study, context: Context) -> Judgement:
        rows, parameter, percent = study.study_rows, "min_share", 100.0
        found = self.found(study)
        overall = self.percent(study, found[rows])
        name, detected, sentence = "detection in study samples", overall, ""
        if self.outcome_columns:
            name, detected = self._by_group(study, found)
        if self.rule == "blind":
            if size := smallest_group(study, self.column):
                percent *= size / rows.sum()
            else:
                parameter = "min_overall"
                sentence = replace(self, rule="overall", min_share=self.min_overall).sentence()
        ids, limit = study.features.index, getattr(self, parameter) * percent
        test = Criterion(name, "%", ids, detected, limit, "above", parameter, lambda x: x / percent)
        return Judgement((test,), gap_warnings(1 - float(overall.mean()) / 100), sentence=sentence)

    def _by_group(self, study: Study, found: Mask) -> tuple[str, Floats]:
        if not (levels := study.levels(self.column)):
            raise NotApplicable(
                f"No groups in the column '{self.column}'. Fill it in, or choose the rule overall.",
                Need.GROUPS,
            )
        labels = np.where(study.study_rows, study.labels(self.column), "")
        detected = [self.percent(study, found[labels == level]) for level in levels]
        if self.rule == "any_group":
            return "detection in its best group", np.max(detected, axis=0)
        return "detection in its worst group", np.min(detected, axis=0)

    def sentence(self) -> str:
        share = f"{100 * self.min_share:.3g}%"
        where = {
            "blind": f"as many study samples as {share} of the smallest group, from any groups",
            "any_group": f"{share} of the study samples of any one group",
            "all_groups": f"{share} of the study samples of every group",
            "overall": f"{share} of the study samples",
        }[self.rule]
        return f"Features were kept if detected in at least {where}.{self.gap_filled_sentence()}"
