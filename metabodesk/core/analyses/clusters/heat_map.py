"""A heat map for a figure: of the hits or the most variable features, by sample or by group."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import numpy as np
import pandas as pd

from metabodesk.core.analyses.clusters.base import Clustering, Profiles
from metabodesk.core.analyses.clusters.hierarchical import Tree, bars_param
from metabodesk.core.analyses.sets.contrasts import OfContrasts
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.multivariate.distances import pairwise
from metabodesk.core.recipe.analysis import Analysis, AnalysisContext, AnalysisResult
from metabodesk.core.recipe.parameters import Picks, param
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count


@dataclass(frozen=True, eq=False)
class GroupedMap:
    table: pd.DataFrame  # features x columns, both in the order shown
    members: tuple[Ints, ...]  # each column's rows of the study
    tree: Tree  # of the features
    bars: tuple[str, ...]
    unit: str
    what: str
    averaged: bool


@dataclass(frozen=True, kw_only=True)
class GroupHeatMap(OfContrasts, Clustering):
    """Shows the hits, or the most variable features, with the samples in their groups.

    It can show each group's mean, and any number of annotation bars.
    """

    kind: ClassVar = "heat_map"
    title: ClassVar = "Heat map by group"

    show: Literal["hits", "variable"] = param(
        "hits", "Show", "The hits of the recipe's tests, or the most variable features."
    )
    features: int | None = param(
        50, "Features", "At most this many: the lowest p, or the most variable.", low=2, high=5000
    )
    column: str = param("group", "Group by", "Orders the samples.", picks=Picks.SAMPLE_COLUMN)
    means: bool = param(False, "Group means", "One column for each group, not for each sample.")
    bars: tuple[str, ...] = bars_param()

    def among(self, analyses: tuple[Analysis, ...]) -> Self:
        return super().among(analyses) if self.show == "hits" else self

    def memory_needed(self, study: Study) -> float:
        shown = min(self.features or len(study.features), len(study.features))
        return super().memory_needed(study) + 16.0 * shown**2

    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult:
        for name in (self.column, *self.bars):
            study.column(name)
        what, shown = "most variable features", study
        if self.show == "hits":
            hits = self._hits(context)
            shown = study.take_features(study.features.index.isin(hits[: self.features]))
            what = "hits" if len(shown.features) == len(hits) else f"best of {len(hits):,} hits"
        profiles = self.profiles(shown)
        values, names, members = self._columns(study, profiles)
        context.progress(0.5)
        distances = pairwise(np.nan_to_num(values), "euclidean", context.progress)
        tree = Tree.of(profiles.features, distances, "ward")
        table = pd.DataFrame(values, profiles.features, names).iloc[tree.order]
        what, unit = f"The {len(table):,} {what}", "mean " * self.means + profiles.unit
        bars = tuple(dict.fromkeys([*self.bars, self.column]))
        return AnalysisResult(
            outcome=f"{what} in {count(len(names), 'group' if self.means else 'sample')}",
            tables={"": table},
            warnings=self.warnings(profiles, context),
            diagnostics=(GroupedMap(table, members, tree, bars, unit, what, self.means),),
        )

    def _hits(self, context: AnalysisContext) -> pd.Index[str]:
        """Of any contrast, the lowest p first."""
        contrasts = [contrast for _, contrast in self.chosen_contrasts(context).values()]
        p = pd.concat(contrast.table["p"][contrast.hits] for contrast in contrasts)
        hits: pd.Index[str] = p.sort_values(kind="stable").index.unique()
        if len(hits) < 2:
            raise NotApplicable(
                f"The tests have {count(len(hits), 'hit')}, and a heat map needs two. Set Show "
                "to the most variable features."
            )
        return hits

    def _columns(
        self, study: Study, profiles: Profiles
    ) -> tuple[Floats, list[str], tuple[Ints, ...]]:
        """The values as (features, columns), the columns' names, and their rows of the study."""
        values = np.where(profiles.gaps, np.nan, profiles.values)
        labels, levels = study.labels(self.column)[profiles.rows], study.levels(self.column)
        if self.means:
            if not levels:
                raise NotApplicable(f"No study sample has a value in the column '{self.column}'.")
            groups = [labels == level for level in levels]
            means = np.column_stack([nanstats.mean(values[group]) for group in groups])
            return means, levels, tuple(profiles.rows[group] for group in groups)
        codes = pd.Index(levels).get_indexer(pd.Index(labels))
        order = np.argsort(np.where(codes < 0, len(levels), codes), kind="stable")
        return values[order].T, list(profiles.samples[order]), tuple(profiles.rows[order, None])

    def sentence(self) -> str:
        values = "z-scores" if self.standardise else "centred values"
        which = "hits" if self.show == "hits" else "most variable features"
        how = f"{'averaged' if self.means else 'ordered'} by '{self.column}'"
        return (
            f"A heat map showed the {values} of the {which}, {how}; features were clustered by "
            "Ward's linkage."
        )
