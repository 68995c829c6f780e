"""The input and the result types that all clusterings share."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from metabodesk.core.analyses.models.pca import label_warning
from metabodesk.core.analyses.models.sample_split import CLUSTER_PREFIX
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.multivariate.principal_components import fit_pca
from metabodesk.core.recipe.analysis import Analysis, AnalysisContext
from metabodesk.core.recipe.edits import Edit
from metabodesk.core.recipe.parameters import param
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.study.requirements import STUDY_SAMPLES
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count

Items = Literal["samples", "features"]
_SILHOUETTE_POINTS = 2000
_STRENGTHS = {0.5: "well separated", 0.25: "weakly separated", -2.0: "hardly separated"}


@dataclass(frozen=True, eq=False)
class Profiles:
    """The centred values that are clustered: samples in run order, and gaps as the mean."""

    values: Floats
    gaps: Mask
    rows: Ints  # of the study
    samples: pd.Index[str]
    features: pd.Index[str]
    unit: str

    def points(self, of: Items) -> Floats:
        return self.values if of == "samples" else np.ascontiguousarray(self.values.T)

    def ids(self, of: Items) -> pd.Index[str]:
        return self.samples if of == "samples" else self.features

    def plane(self, of: Items) -> Floats:
        """The first two principal scores of each point."""
        points = self.points(of)
        scores = fit_pca(points, np.ones(len(points), bool), 2).scores
        return np.pad(scores, ((0, 0), (0, 2 - scores.shape[1])))


@dataclass(frozen=True, eq=False)
class Partition:
    of: Items
    ids: pd.Index[str]
    labels: Ints  # from 0
    silhouette: float
    tried: pd.DataFrame | None = None  # figures by the number of clusters

    @property
    def size(self) -> int:
        return len(np.unique(self.labels))

    @property
    def noun(self) -> Literal["sample", "feature"]:
        return "sample" if self.of == "samples" else "feature"

    @property
    def names(self) -> list[str]:
        """Text, so that as a column they are groups and not amounts."""
        return [f"C{label + 1}" for label in self.labels]

    @property
    def strength(self) -> str:
        """After Kaufman and Rousseeuw's (1990) reading of the mean silhouette."""
        if np.isnan(self.silhouette):
            return "too few to judge"
        words = next(words for least, words in _STRENGTHS.items() if self.silhouette > least)
        return f"{words} (silhouette {self.silhouette:.2f})"

    @property
    def summary(self) -> str:
        return f"{count(self.size, 'cluster')}, {self.strength}"

    def table(self) -> pd.DataFrame:
        return pd.DataFrame({"cluster": self.names}, self.ids)


@dataclass(frozen=True, eq=False)
class Clusters:
    column: str  # the name that they get in the sample or feature table
    profiles: Profiles
    partitions: tuple[Partition, ...]

    def as_column(self, partition: Partition, raw: Study, recipe: Recipe) -> Recipe:
        """The recipe with these clusters written into the table, in place of any earlier ones."""
        noun = partition.noun
        known = (raw.samples if noun == "sample" else raw.features).index
        others = (e for e in recipe.edits if e.column != self.column or not getattr(e, noun))
        return replace(recipe, edits=tuple(others)).editing(
            Edit(column=self.column, value=cluster, **{noun: name})
            for name, cluster in zip(partition.ids, partition.names, strict=True)
            if name in known
        )


def top_param(default: int | None) -> int | None:
    return param(default, "Features", "Only this many of the most variable.", low=2, unset="all")


def clusters_param(label: str = "Clusters") -> int | None:
    help = "How many; the number with the best silhouette unless given."
    return param(None, label, help, low=1, high=100, unset="auto")


def most_variable(values: Floats, top: int | None) -> Ints:
    """Columns, in their own order. Constant ones are never among them."""
    sd = nanstats.sd(values)
    varying = np.flatnonzero(sd > 1e-12 * np.abs(nanstats.mean(values)))
    if len(values) < 3 or len(varying) < 2:
        raise NotApplicable("Clustering needs three samples, and two features that vary in them.")
    return np.sort(varying[np.argsort(-sd[varying], kind="stable")[:top]])


@dataclass(frozen=True, kw_only=True)
class Clustering(Analysis):
    requires: ClassVar = (STUDY_SAMPLES,)
    whole_samples: ClassVar = True
    column_suffix: ClassVar[str] = ""  # of the column of clusters; by default, the kind

    features: int | None = top_param(None)
    standardise: bool = param(
        True, "Z-scores", "Give each feature equal weight, whatever the recipe's scaling."
    )
    with_qcs: bool = param(False, "Include QCs", "And references.", advanced=True)

    def profiles(self, study: Study) -> Profiles:
        taken = study.active_rows if self.with_qcs else study.study_rows
        rows = study.in_run_order(taken)
        rows = rows[nanstats.count(study.values, 1)[rows] > 0]
        fitted = study.study_rows[rows]
        columns = most_variable(study.unscaled[rows[fitted]], self.features)
        values = study.values[np.ix_(rows, columns)]
        values -= nanstats.mean(values[fitted])
        if self.standardise:
            values /= nanstats.sd(values[fitted])
        values[gaps := np.isnan(values)] = 0
        unit = "z-score" if self.standardise else "centred value"
        ids = study.samples.index[rows], study.features.index[columns]
        return Profiles(values, gaps, rows, *ids, unit)

    def found(self, profiles: Profiles, *partitions: Partition) -> Clusters:
        column = CLUSTER_PREFIX + (self.name or self.column_suffix or self.kind)
        return Clusters(column, profiles, partitions)

    def warnings(self, profiles: Profiles, context: AnalysisContext) -> dict[str, str]:
        share = profiles.gaps.mean()
        gaps = f"{share:.1%} of the values are gaps, and count as the feature's mean."
        return label_warning(context.processed) | ({"gaps": gaps} if share else {})

    @property
    def on_what(self) -> str:
        values = "z-scores" if self.standardise else "centred values"
        some = f"at most the {count(self.features or 0, 'most variable feature')}"
        return f"{values} of {some if self.features else 'all features'}"


def silhouette_sample(points: int) -> Ints:
    """The points on which silhouettes are measured: all, or an even spread of them."""
    places = np.linspace(0, points - 1, min(points, _SILHOUETTE_POINTS))
    return np.unique(places.round().astype(int))


def silhouette(distances: Floats, labels: Ints) -> float:
    from sklearn.metrics import silhouette_score

    if not 1 < len(np.unique(labels)) < len(labels):
        return np.nan
    return float(silhouette_score(distances, labels, metric="precomputed"))


def best_count(silhouettes: Mapping[int, float]) -> int:
    """The fewest clusters among those that tie."""
    return max(sorted(silhouettes), key=lambda k: round(np.nan_to_num(silhouettes[k], nan=-2), 9))
