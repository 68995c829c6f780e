"""Compares groups, feature by feature."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np

from metabodesk.core.analyses.univariate.base import DEFAULT_SOURCES, MODERATION_SOURCE, Univariate
from metabodesk.core.analyses.univariate.findings import Contrast, Procedure
from metabodesk.core.analyses.univariate.group_tests import Approach, GroupTest
from metabodesk.core.analyses.univariate.grouping import Grouping
from metabodesk.core.analyses.univariate.observations import Observations
from metabodesk.core.analyses.univariate.times import per_time_point, time_point_parameter
from metabodesk.core.errors import MetaboDeskError, Need, NotApplicable
from metabodesk.core.numerics.arrays import Texts
from metabodesk.core.recipe.analysis import AnalysisResult
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import Picks, param
from metabodesk.core.wording import count, listing

Test = Literal[
    "auto",
    "welch",
    "student",
    "moderated",
    "mann_whitney",
    "paired",
    "wilcoxon",
    "one_sample",
    "bayes",
    "anova",
    "welch_anova",
    "kruskal",
]
_APPROACHES: dict[Test, Approach] = {
    "auto": Approach(None),
    "welch": Approach(),
    "student": Approach("pooled"),
    "moderated": Approach("moderated"),
    "mann_whitney": Approach(ranked=True),
    "paired": Approach("pooled"),
    "wilcoxon": Approach(ranked=True),
    "one_sample": Approach("pooled"),
    "bayes": Approach("pooled"),
    "anova": Approach("pooled", statistic="F"),
    "welch_anova": Approach(statistic="F"),
    "kruskal": Approach(ranked=True, statistic="F"),
}
_MOST_GROUPS = 60


@dataclass(frozen=True, kw_only=True)
class Compare(Univariate):
    """Tests each feature for a difference between two or more groups.

    Repeats of a subject are averaged, subjects seen in both groups are paired, and a time course
    is compared per time point.
    """

    kind: ClassVar = "compare"
    title: ClassVar = "Compare groups"

    column: str = param("group", "Group by", "Holds the groups.", picks=Picks.SAMPLE_COLUMN)
    groups: tuple[str, ...] = param(
        (), "Groups", "The reference first; by default all, a control first.", picks=Picks.LEVEL
    )
    test: Test = param(
        "auto",
        "Test",
        "The default test allows for the run, gaps and normalization. The rest are textbook tests.",
    )
    at: str = time_point_parameter()
    expected: float = param(
        1.0,
        "Expected",
        "The intensity or ratio to test against, before any logarithm.",
        low=1e-12,
        when={"test": ("one_sample",)},
    )
    prior_width: float = param(
        0.5**0.5,
        "Prior width",
        "The scale of the Cauchy prior on Cohen's d.",
        low=0.05,
        high=5,
        when={"test": ("bayes",)},
    )

    def examine(self, cohort: Observations, context: Context) -> AnalysisResult:
        warnings: dict[str, str] = {}
        labels, names = self._groups(cohort, warnings)
        points = per_time_point(
            cohort.only(np.isin(labels, names)),
            labels,
            self.at,
            lambda part: len(part.with_two_subjects(labels, names)) >= min(len(names), 2),
        )
        contrasts: list[Contrast] = []
        for place, (suffix, part) in enumerate(points.items()):
            grouping = self._grouping(part, labels, names, warnings if place == 0 else {})
            test = GroupTest(grouping, self._approach(), context.part(place, len(points)))
            contrasts.append(test.main(self, suffix))
            if place == 0:
                contrasts += test.post_hoc(self, suffix)
                design, procedure = grouping.design, test.procedure
                sentences = self._sentences(grouping, procedure, suffix)
        if len(points) > 1:
            sentences.append(f"Each of {len(points)} time points was tested on its own.")
        return self.result(cohort, contrasts, design, procedure, sentences, warnings)

    def _groups(self, cohort: Observations, warnings: dict[str, str]) -> tuple[Texts, list[str]]:
        labels = cohort.study.labels(self.column)
        if self.test == "one_sample" and len(self.groups) != 1:
            if self.groups:
                raise MetaboDeskError("A one-sample test takes one group, or none for all samples.")
            labels, names = np.full(len(labels), "samples", object), ["samples"]
        else:
            if self.column == "group" and not cohort.study.levels("group"):
                raise NotApplicable("No groups: choose the column that holds them.", Need.GROUPS)
            names = cohort.levels(self.column, self.groups)
            names = names[:1] if self.test == "one_sample" else names
        needed = 1 if self.test == "one_sample" else 2
        if len(names) < needed:
            raise NotApplicable(f"The column '{self.column}' has fewer than two groups to compare.")
        usable = cohort.with_two_subjects(labels, names)
        small = [name for name in names if name not in usable]
        if len(usable) < needed or set(small) & set(self.groups):
            repeated = any(((labels == name) & cohort.rows).sum() > 1 for name in small)
            raise NotApplicable(
                f"A comparison needs two independent subjects a group, and there is only one in "
                f"{listing(small, 3)}. "
                + (
                    "To compare repeated measurements of single subjects, set Subject to off."
                    if repeated
                    else "Choose other groups or, for a number, a linear model."
                )
            )
        if len(usable) > _MOST_GROUPS:
            raise NotApplicable(
                f"The column '{self.column}' has {len(usable)} groups. Choose up to "
                f"{_MOST_GROUPS} of them or, for a number, a linear model."
            )
        if unlabelled := (cohort.rows & (labels == "")).sum():
            warnings["unlabelled"] = f"Left out, without a group: {count(unlabelled, 'sample')}."
        return labels, names

    def _grouping(
        self, cohort: Observations, labels: Texts, names: list[str], warnings: dict[str, str]
    ) -> Grouping:
        usable = cohort.with_two_subjects(labels, names)
        if small := [name for name in names if name not in usable]:
            warnings["small_groups"] = f"Left out, with under two subjects: {listing(small)}."
        grouping = Grouping(cohort, self.column, labels, usable)
        if self.test in ("paired", "wilcoxon"):
            visits = np.bincount(grouping.subjects)
            if (visits > 1).sum() < 2:
                raise NotApplicable(
                    "A paired test needs subjects that were measured in both groups. Name them in "
                    "a subject column, or choose welch or mann_whitney."
                )
            if len(usable) == 2 and (alone := (visits == 1).sum()):
                warnings["unpaired"] = (
                    f"Left out, seen in one group only: {count(alone, 'subject')}. The test auto "
                    "keeps them."
                )
                grouping = grouping.complete_pairs()
        if self.test == "bayes" and (len(usable) > 2 or grouping.pairing == "mixed"):
            raise NotApplicable(
                "A Bayes factor needs two groups that are independent or wholly paired. "
                "Choose two such groups, or another test."
            )
        return grouping

    def _approach(self) -> Approach:
        width = self.prior_width if self.test == "bayes" else None
        return replace(_APPROACHES[self.test], prior_width=width, expected=self.expected)

    def _sentences(self, grouping: Grouping, test: Procedure, suffix: str) -> list[str]:
        sizes, scale = np.bincount(grouping.groups), grouping.cohort.study.scale.name
        who = listing(
            (f"{n} (n = {size})" for n, size in zip(grouping.names, sizes, strict=True)), 12
        )
        scale = "table's own" if grouping.cohort.unknown_base else "log2" if test.on_logs else scale
        against = f" with {self.expected:g}" if len(sizes) == 1 else ""
        sentences = [
            f"Each feature of {who} was compared{against} by {test.long}{suffix}, "
            f"on the {scale} scale."
        ]
        if self.test == "bayes":
            sentences.append(
                f"JZS Bayes factors had a Cauchy prior of width {self.prior_width:.3g}."
            )
        if self.test == "moderated" and grouping.pairing != "mixed":
            sentences.append("Variances were moderated by empirical Bayes.")
        if not grouping.cohort.unknown_base:
            kind = "the model's estimates of " * (self.test == "auto")
            sentences.append(f"Fold changes are {kind}ratios of geometric means.")
        return sentences

    def _test_sources(self) -> tuple[str, ...]:
        bayes = "Rouder JN et al. (2009) Psychon Bull Rev 16:225"
        return {"auto": DEFAULT_SOURCES, "moderated": (MODERATION_SOURCE,), "bayes": (bayes,)}.get(
            self.test, ()
        )

    def sentence(self) -> str:
        return f"The groups in '{self.column}' were compared feature by feature."
