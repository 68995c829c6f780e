"""Removes features that are rarely seen."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import ClassVar

from metabodesk.core.context import Context
from metabodesk.core.parameters import param
from metabodesk.core.requirements import STUDY_SAMPLES
from metabodesk.core.steps.filter.base import Criterion, FeatureFilter, Judgement
from metabodesk.core.study import Study


def smallest_group(study: Study) -> int | None:
    """The size of the smallest group, or None where there are not two groups."""
    sizes = Counter(label for label in study.labels("group")[study.study_rows] if label)
    return min(sizes.values()) if len(sizes) > 1 else None


@dataclass(frozen=True, kw_only=True)
class FilterMissing(FeatureFilter):
    """Keeps a feature seen in enough study samples, whichever group they are in."""

    kind: ClassVar = "filter_missing"
    title: ClassVar = "Missing filter"
    requires: ClassVar = (STUDY_SAMPLES,)

    min_share: float = param(
        0.8, "Share of a group", "Of the smallest group's size.", low=0, high=1
    )
    min_overall: float = param(
        0.2, "Without groups", "Share of all study samples, if there are no groups.", low=0, high=1
    )

    def fit(self, study: Study, context: Context) -> Judgement:
        seen = study.measured(study.study_rows).sum(0)
        size, parameter = smallest_group(study), "min_share"
        if size is None:
            size, parameter = int(study.study_rows.sum()), "min_overall"
        limit = getattr(self, parameter)
        ids = study.features.index
        return Judgement(
            (Criterion("detected share", "", ids, seen / size, limit, "above", parameter),)
        )

    def sentence(self) -> str:
        return (
            f"Features were kept if detected in at least {self.min_share:g} times as many study "
            f"samples as the smallest group has (without groups, in {self.min_overall:.0%})."
        )
