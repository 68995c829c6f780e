"""Hierarchical clustering of samples and features, and the map of feature correlations."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from metabodesk.core.analyses.clusters.base import (
    Clustering,
    Items,
    Partition,
    Profiles,
    best_count,
    clusters_param,
    most_variable,
    silhouette,
    silhouette_sample,
    top_param,
)
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.inference.ranks import ranks
from metabodesk.core.numerics.multivariate.distances import Distance, correlations, pairwise
from metabodesk.core.recipe.analysis import Analysis, AnalysisContext, AnalysisResult
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import Picks, param
from metabodesk.core.study.requirements import STUDY_SAMPLES
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count

Linkage = Literal["ward", "average", "complete", "single", "weighted"]
_MOST_TRIED = 10


@dataclass(frozen=True, eq=False)
class Tree:
    ids: pd.Index[str]
    merges: Floats  # SciPy's linkage matrix

    @classmethod
    def of(cls, ids: pd.Index[str], distances: Floats, linkage: Linkage) -> Tree:
        from scipy.cluster import hierarchy
        from scipy.spatial.distance import squareform

        return cls(ids, hierarchy.linkage(squareform(distances, checks=False), linkage))

    @cached_property
    def order(self) -> Ints:
        """The items from the first leaf to the last."""
        from scipy.cluster.hierarchy import leaves_list

        order: Ints = leaves_list(self.merges)
        return order

    def cut(self, clusters: int) -> Ints:
        """Labels, numbered from the first leaf on. Tied heights can leave fewer clusters."""
        from scipy.cluster.hierarchy import fcluster

        by_leaf: Ints = pd.factorize(fcluster(self.merges, clusters, "maxclust")[self.order])[0]
        return by_leaf[np.argsort(self.order)]


@dataclass(frozen=True, eq=False)
class HeatMap:
    profiles: Profiles
    samples: Tree
    features: Tree
    partition: Partition  # of the samples
    method: str
    bars: tuple[str, ...]


def bars_param() -> tuple[str, ...]:
    help = "The sample columns that get a coloured bar above the heat map."
    return param((), "Annotation bars", help, picks=Picks.SAMPLE_COLUMN)


@dataclass(frozen=True, kw_only=True)
class Hierarchical(Clustering):
    """Builds a tree of the samples and one of the features, and shows both on a heat map."""

    kind: ClassVar = "cluster"
    title: ClassVar = "Hierarchical clustering"
    column_suffix: ClassVar = "tree"
    implicit: ClassVar = True

    features: int | None = top_param(500)
    distance: Distance = param("euclidean", "Distance", "Between two samples, or two features.")
    linkage: Linkage = param("ward", "Linkage", "The distance between two clusters.")
    clusters: int | None = clusters_param("Sample clusters")
    feature_clusters: int | None = clusters_param("Feature clusters")
    bars: tuple[str, ...] = bars_param()

    def memory_needed(self, study: Study) -> float:
        rows, columns = study.values.shape
        items = max(rows, min(self.features or columns, columns))
        return super().memory_needed(study) + 16.0 * items**2

    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult:
        for name in self.bars:
            study.column(name)
        profiles = self.profiles(study)
        samples, of_samples = self._tree(profiles, "samples", self.clusters, context.part(0, 2))
        features, of_features = self._tree(
            profiles, "features", self.feature_clusters, context.part(1, 2)
        )
        trees = ("", samples, of_samples), ("features", features, of_features)
        return AnalysisResult(
            outcome=f"Clusters: {of_samples.size} of samples, {of_features.size} of features",
            tables={
                name: partition.table().assign(leaf=np.argsort(tree.order) + 1)
                for name, tree, partition in trees
            },
            warnings=self.warnings(profiles, context),
            diagnostics=(
                HeatMap(profiles, samples, features, of_samples, self.method, self.bars),
                self.found(profiles, of_samples, of_features),
            ),
        )

    def _tree(
        self, profiles: Profiles, of: Items, clusters: int | None, context: Context
    ) -> tuple[Tree, Partition]:
        distances = pairwise(profiles.points(of), self.distance, context.progress)
        tree = Tree.of(profiles.ids(of), distances, self.linkage)
        some = silhouette_sample(len(distances))
        distances, widths = distances[np.ix_(some, some)], {}
        for number in sorted({*range(2, min(_MOST_TRIED, len(some) - 1) + 1), clusters or 2}):
            context.progress(1.0)
            widths[number] = silhouette(distances, tree.cut(number)[some])
        chosen = clusters or best_count(widths)
        tried = pd.DataFrame({"silhouette": widths}).rename_axis("clusters")
        return tree, Partition(of, tree.ids, tree.cut(chosen), widths[chosen], tried)

    @property
    def method(self) -> str:
        linkage = "Ward's" if self.linkage == "ward" else self.linkage
        return f"{self.distance.capitalize()} distance, {linkage} linkage"

    def sentence(self) -> str:
        return (
            f"Samples and features were clustered hierarchically ({self.method}) on {self.on_what}."
        )


@dataclass(frozen=True, eq=False)
class CorrelationMap:
    tree: Tree
    values: Floats  # in the tree's order, both ways
    method: str


@dataclass(frozen=True, kw_only=True)
class FeatureMap(Analysis):
    """Correlates the most variable features with each other, on their measured values."""

    kind: ClassVar = "feature_map"
    title: ClassVar = "Feature correlations"
    implicit: ClassVar = True
    requires: ClassVar = (STUDY_SAMPLES,)

    features: int = param(100, "Features", "This many of the most variable.", low=2, high=2000)
    method: Literal["pearson", "spearman"] = param(
        "pearson", "Method", "Spearman ranks each feature's measured values first."
    )

    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult:
        rows = study.in_run_order(study.study_rows)
        values = np.where(study.measured(rows), study.unscaled[rows], np.nan)
        columns = most_variable(values, self.features)
        values = values[:, columns]
        context.progress(0.3)
        r = correlations(ranks(values) if self.method == "spearman" else values)
        context.progress(0.8)
        tree = Tree.of(study.features.index[columns], 1 - np.nan_to_num(r), "average")
        ids, r = tree.ids[tree.order], r[np.ix_(tree.order, tree.order)]
        close = int((np.abs(np.triu(r, 1)) >= 0.9).sum())
        return AnalysisResult(
            outcome=f"{count(close, 'pair')} with |r| ≥ 0.9",
            tables={"": pd.DataFrame(r, ids, [f"r_{name}" for name in ids])},
            diagnostics=(CorrelationMap(tree, r, self.method.capitalize()),),
        )

    def sentence(self) -> str:
        return (
            f"{self.method.capitalize()} correlations among at most the {self.features:,} most "
            "variable features were computed from pairs of measured values."
        )
