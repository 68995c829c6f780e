"""K-means, and the self-organising map."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from metabodesk.core.analyses.clusters.base import (
    Clustering,
    Items,
    Partition,
    Profiles,
    best_count,
    clusters_param,
    silhouette,
    silhouette_sample,
)
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.multivariate.distances import pairwise
from metabodesk.core.numerics.multivariate.principal_components import compact
from metabodesk.core.recipe.analysis import AnalysisContext, AnalysisResult
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import param
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count

_MOST_TRIED, _STARTS = 10, 10
_EPOCHS, _FINAL_RADIUS = 40, 0.5


@dataclass(frozen=True, eq=False)
class Centroids:
    partition: Partition
    plane: Floats  # each point's first two principal scores


@dataclass(frozen=True, eq=False)
class OrganisedMap:
    partition: Partition  # its labels number the nodes, row by row
    separation: Floats  # (height, width): each node's mean distance to its neighbours


@dataclass(frozen=True, kw_only=True)
class Partitioning(Clustering):
    of: Items = param("samples", "Cluster", "Samples by their features, or the other way round.")

    def points(self, study: Study, context: Context) -> tuple[Profiles, Floats]:
        profiles = self.profiles(study)
        if len(profiles.ids(self.of)) < 3:
            raise NotApplicable(f"Clustering needs at least three {self.of} that vary.")
        return profiles, compact(profiles.points(self.of), context.part(0, 100).progress)


@dataclass(frozen=True, kw_only=True)
class KMeans(Partitioning):
    """Splits the samples, or the features, into clusters that each lie close to their mean."""

    kind: ClassVar = "kmeans"
    title: ClassVar = "K-means"
    slow: ClassVar = True

    clusters: int | None = clusters_param()

    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult:
        profiles, points = self.points(study, context)
        # Among thousands, the numbers of clusters are compared on a part of the points.
        some = points[silhouette_sample(len(points))]
        distances = pairwise(some, "euclidean", context.part(1, 100).progress)
        duplicates = np.triu(distances <= 1e-6 * distances.max(), 1).any(0)
        if (self.clusters or 0) > (distinct := int((~duplicates).sum())):
            raise NotApplicable(
                f"There are only {distinct} distinct {self.of}. Ask for fewer clusters."
            )
        most = min(_MOST_TRIED, distinct, len(some) - 1)
        numbers = sorted({*range(1, most + 1), self.clusters or 1})
        total, found, figures = len(some) * some.var(0).sum(), {}, {}
        for place, number in enumerate(numbers):
            found[number], within = _k_means(some, number, context.part(place, len(numbers) + 1))
            figures[number] = within / (total or 1), silhouette(distances, found[number])
        chosen = self.clusters or best_count({k: width for k, (_, width) in figures.items()})
        labels = found[chosen]
        if len(some) < len(points):
            labels, _ = _k_means(points, chosen, context.part(len(numbers), len(numbers) + 1))
        tried = pd.DataFrame(
            figures.values(), pd.Index(numbers, name="clusters"), ["within", "silhouette"]
        )
        partition = Partition(self.of, profiles.ids(self.of), labels, figures[chosen][1], tried)
        return AnalysisResult(
            outcome=f"{count(chosen, 'cluster')}, {partition.strength.split(' (')[0]}",
            tables={"": partition.table(), "elbow": tried},
            warnings=self.warnings(profiles, context),
            diagnostics=(
                Centroids(partition, profiles.plane(self.of)),
                self.found(profiles, partition),
            ),
        )

    def sentence(self) -> str:
        number = f"k = {self.clusters}" if self.clusters else "k by the best mean silhouette"
        return (
            f"{self.of.capitalize()} were clustered by k-means ({number}, best of {_STARTS} "
            f"starts) on {self.on_what}."
        )


def _k_means(points: Floats, clusters: int, context: Context) -> tuple[Ints, float]:
    """Labels, the largest cluster first, and the sum of squares within the clusters."""
    from sklearn import cluster

    best: tuple[Ints, float] = np.zeros(len(points), int), np.inf
    seeds = context.rng().integers(2**31, size=_STARTS if clusters > 1 else 1)
    for start, seed in enumerate(seeds):
        context.progress(start / _STARTS)
        labels = cluster.KMeans(clusters, n_init=1, random_state=seed).fit(points).labels_
        # Summed here, since scikit-learn's threads add in a different order each time.
        members = labels == np.unique(labels)[:, None]
        within = np.vdot(points, points) - ((members @ points) ** 2).sum(1) @ (1 / members.sum(1))
        if within < best[1] * (1 - 1e-9):
            best = pd.factorize(labels)[0], max(float(within), 0)
    by_size = np.argsort(np.argsort(-np.bincount(best[0]), kind="stable"))
    return by_size[best[0]], best[1]


@dataclass(frozen=True, kw_only=True)
class SelfOrganisingMap(Partitioning):
    """Lays the samples, or the features, out on a grid on which neighbours are alike."""

    kind: ClassVar = "som"
    title: ClassVar = "Self-organising map"
    citations: ClassVar = ("Kohonen T (2013) Neural Networks 37:52",)

    width: int = param(4, "Width", "Nodes across.", low=2, high=30)
    height: int = param(3, "Height", "Nodes down.", low=1, high=30)

    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult:
        profiles, points = self.points(study, context)
        down, across = np.divmod(np.arange(self.width * self.height), self.width)
        apart = np.hypot(down - down[:, None], across - across[:, None])
        # Starting from the principal plane makes the map the same on every run.
        start = profiles.plane(self.of).round(9).argsort(0, "stable").argsort(0) / len(points)
        nodes = (start * (self.width, self.height)).astype(int) @ (1, self.width)
        for epoch, radius in enumerate(np.geomspace(apart.max() / 2, _FINAL_RADIUS, _EPOCHS)):
            context.progress(epoch / _EPOCHS)
            kernel = np.exp(-0.5 * (apart / radius) ** 2).clip(1e-200)[:, nodes]
            codebook = kernel @ points / kernel.sum(1, keepdims=True)
            nodes = (np.vecdot(codebook, codebook) - 2 * points @ codebook.T).round(9).argmin(1)
        finish, some = context.part(99, 100).progress, silhouette_sample(len(points))
        between = pairwise(codebook, "euclidean", finish)
        separation = between.mean(1, where=apart == 1).reshape(self.height, self.width)
        width = silhouette(pairwise(points[some], "euclidean", finish), nodes[some])
        partition = Partition(self.of, profiles.ids(self.of), nodes, width)
        table = partition.table().assign(
            row=down[nodes] + 1,
            column=across[nodes] + 1,
            distance=np.linalg.norm(points - codebook[nodes], axis=1),
        )
        return AnalysisResult(
            outcome=f"{partition.size} of {len(codebook)} nodes used",
            tables={"": table},
            warnings=self.warnings(profiles, context),
            diagnostics=(OrganisedMap(partition, separation), self.found(profiles, partition)),
        )

    def sentence(self) -> str:
        return (
            f"{self.of.capitalize()} were placed on a {self.width} × {self.height} batch-trained "
            f"self-organising map of {self.on_what}."
        )
