"""The views of the Clusters workspace."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from metabodesk.charts.chart import (
    Axis,
    Chart,
    Choice,
    Facet,
    Guide,
    Image,
    Labels,
    Layer,
    Line,
    Noun,
    Offer,
    Points,
)
from metabodesk.charts.marks import jitter
from metabodesk.charts.models import feature_labels
from metabodesk.charts.notes import Note, Notes
from metabodesk.charts.palette import DIVERGING, category_colours
from metabodesk.charts.scene import Scene
from metabodesk.charts.trees import dendrogram
from metabodesk.charts.view import Workspace, view
from metabodesk.charts.views.heat_maps import TREE, annotation_bars, colour_reach, sample_axis
from metabodesk.core.analyses.clusters.base import Clusters, Partition
from metabodesk.core.analyses.clusters.hierarchical import (
    CorrelationMap,
    FeatureMap,
    HeatMap,
    Hierarchical,
)
from metabodesk.core.analyses.clusters.partitions import (
    Centroids,
    KMeans,
    OrganisedMap,
    SelfOrganisingMap,
)
from metabodesk.core.analyses.clusters.tsne import Embedding, Tsne
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.wording import count

CLUSTERINGS = (Hierarchical, KMeans, SelfOrganisingMap)
_MOST_LISTED = 30
_NODE_COLOURS = ("#f1f5fa", "#aebccb")
_hierarchical_view = partial(view, source=(Hierarchical,))


def _partition(scene: Scene, clusters: Clusters) -> tuple[Partition, tuple[Choice, ...]]:
    return scene.choose("Clusters", {f"Of {each.of}": each for each in clusters.partitions})


@_hierarchical_view("Sample dendrogram", places={Workspace.CLUSTERS: 1}, rank=10)
def sample_tree(scene: Scene, found: HeatMap) -> Chart:
    tree, partition, study = found.samples, found.partition, scene.study
    x, tallest = np.full(len(study.samples), np.nan), float(tree.merges[:, 2].max())
    x[found.profiles.rows[tree.order]] = np.arange(len(tree.ids))
    layers = dendrogram(tree, "sample", "top", 0, -tallest)
    if 1 < partition.size < len(tree.ids):
        cut = tree.merges[-partition.size :, 2][:2].mean()
        layers.append(Guide("y", cut, count(partition.size, "cluster")))
    layers += scene.sample_points(study, x, np.full(len(x), -0.04 * tallest), size=6)
    across = sample_axis(tree.ids[tree.order])
    return Chart.single(across, Axis("Distance"), layers, hint="Click a branch to select it")


@view("K-means clusters", source=(KMeans,), places={Workspace.CLUSTERS: 1}, rank=20, in_report=True)
def kmeans_plane(scene: Scene, found: Centroids) -> Chart:
    partition, (x, y) = found.partition, found.plane.T
    ids, noun = partition.ids.to_numpy(object), partition.noun
    layers, colours = [], category_colours(int(partition.labels.max()) + 1)
    for label in np.unique(partition.labels):
        at, colour = partition.labels == label, colours[label]
        layers.append(Points(x[at], y[at], ids[at], noun, colour, size=6, name=f"C{label + 1}"))
    across = Axis(f"PC1 of the clustered {partition.of}")
    return Chart.single(across, Axis("PC2"), layers, partition.summary)


@view(
    "Self-organising map",
    source=(SelfOrganisingMap,),
    places={Workspace.CLUSTERS: 1},
    rank=21,
    in_report=True,
)
def organised_map(scene: Scene, found: OrganisedMap) -> Chart:
    partition, (height, width), study = found.partition, found.separation.shape, scene.study
    down, across = np.divmod(partition.labels, width)
    # Ids that differ in one digit have related checksums; reversed, they scatter both ways.
    x = across + jitter(partition.ids, 0.8)
    y = down + 0.1 + jitter((name[::-1] + "y" for name in partition.ids), 0.6)
    low, high = float(found.separation.min()), float(found.separation.max())
    layers: list[Layer] = [
        Image(found.separation, low, high, _NODE_COLOURS, name="Distance to neighbours")
    ]
    if partition.of == "samples":
        places = pd.DataFrame({"x": x, "y": y}, partition.ids).reindex(study.samples.index)
        layers += scene.sample_points(study, *places.to_numpy().T, size=6)
    else:
        layers += scene.feature_points(partition.ids, x, y, size=4)
    row, column = np.divmod(np.arange(height * width), width)
    names = tuple(f"C{node + 1}" for node in range(height * width))
    layers.append(Labels(column - 0.38, row - 0.34, names, "#1f2933", side="centre"))
    return Chart.single(Axis(ticks=()), Axis(ticks=(), inverted=True), layers)


@view("t-SNE map", source=(Tsne,), places={Workspace.CLUSTERS: 1}, rank=22, in_report=True)
def tsne_map(scene: Scene, found: Embedding) -> Chart:
    x, y = found.table.reindex(scene.study.samples.index).to_numpy().T
    caption = scene.warnings.get("labels_read") or "Only who lies beside whom has a meaning"
    layers = scene.sample_points(scene.study, x, y)
    return Chart.single(Axis("t-SNE 1", ()), Axis("t-SNE 2", ()), layers, caption)


@view("Feature correlations", source=(FeatureMap,), places={Workspace.CLUSTERS: 2}, rank=10)
def feature_correlations(scene: Scene, found: CorrelationMap) -> Chart:
    features = found.tree.ids[found.tree.order]
    ids, size = features.to_numpy(object), len(features)
    name = f"{found.method} r"
    image = Image(found.values, -1, 1, DIVERGING, ids, "feature", ids, "feature", name=name)
    tree = dendrogram(found.tree, "feature", "left", -0.5 - 0.005 * size, TREE * size)
    names = Axis(ticks=tuple(enumerate(feature_labels(scene, features))), inverted=True)
    facet = Facet(Axis("The same features, in the same order", ()), names, (image, *tree))
    return Chart((facet,), f"The {size:,} most variable")


@view("Number of clusters", source=(Hierarchical, KMeans), places={Workspace.CLUSTERS: 2}, rank=20)
def cluster_count(scene: Scene, clusters: Clusters) -> Chart:
    partition, choices = _partition(scene, clusters)
    if (tried := partition.tried) is None or tried["silhouette"].isna().all():
        raise NotApplicable(f"There are too few {partition.of} to compare numbers of clusters.")
    x = tried.index.to_numpy(float)
    across = Axis("Clusters", tuple((number, f"{number:.0f}") for number in x))
    parameter = "feature_clusters" if partition is not clusters.partitions[0] else "clusters"
    guide = Guide("x", partition.size, "", parameter, round, colour="up")

    def facet(y: Floats, label: str) -> Facet:
        return Facet(across, Axis(label), (guide, Line(x, y, "accent"), Points(x, y)))

    facets = [facet(tried["silhouette"].to_numpy(), "Mean silhouette")]
    if "within" in tried:
        facets.insert(0, facet(100 * tried["within"].to_numpy(), "Variance within (%)"))
    hint = "drag the line to change"
    return Chart(tuple(facets), partition.summary, len(facets), choices=choices, hint=hint)


@view("Clusters found", source=CLUSTERINGS, places={Workspace.CLUSTERS: 3}, rank=10)
def clusters_found(scene: Scene, clusters: Clusters) -> Notes:
    partition, choices = _partition(scene, clusters)
    noun, study = partition.noun, scene.study
    offer = Offer(
        f"Keep them as the {noun} column '{clusters.column}'",
        partial(clusters.as_column, partition, scene.processed.raw),
    )
    notes = [Note(f"{partition.summary}.", offer=offer)]
    groups = study.labels(scene.look.colour_by)[clusters.profiles.rows]
    for label in np.unique(partition.labels)[:_MOST_LISTED]:
        members = tuple(partition.ids[at := partition.labels == label])
        text = f"C{label + 1}: {count(len(members), noun)}"
        if noun == "feature":
            notes.append(Note(text, features=members))
            continue
        sizes = pd.Series(groups[at & (groups != "")]).value_counts()
        if len(sizes) and sizes.iloc[0] > 1:
            text += " (" + ", ".join(f"{size} {name}" for name, size in sizes.head(3).items())
            text += ", …)" if len(sizes) > 3 else ")"
        notes.append(Note(text, samples=members))
    if noun == "sample":
        text = "Clusters always differ in the data that made them: testing that proves nothing."
        notes.append(Note(text, "warn"))
    return Notes(tuple(notes), scene.analysed.analysis.title if scene.analysed else "", choices)


@view("Cluster profiles", source=CLUSTERINGS, places={Workspace.CLUSTERS: 3}, rank=20)
def cluster_profiles(scene: Scene, clusters: Clusters) -> Chart:
    partition, choices = _partition(scene, clusters)
    profiles, labels = clusters.profiles, np.unique(partition.labels)
    members = partition.labels == labels[:, None]
    means = members @ profiles.points(partition.of) / members.sum(1, keepdims=True)
    groups = np.fromiter((tuple(partition.ids[at]) for at in members), object)
    layers: list[Layer] = []
    other: Noun = "feature" if partition.of == "samples" else "sample"
    if partition.of == "samples":
        order, names = np.lexsort((-means.max(0), means.argmax(0))), profiles.features
        across = Axis("Features, by the cluster in which they are highest", ())
    else:
        by, names = scene.look.colour_by, profiles.samples
        keys = [c.members[profiles.rows] for c in scene.categories(scene.study, by)]
        order = np.lexsort([np.arange(len(names)), *keys])
        across = Axis(f"Samples, by {by} and run order", ())
        rows_shown = list(profiles.rows[order, None])
        layers += annotation_bars(scene, [by], rows_shown, 0.1 * len(labels))[0]
    reach, ids = colour_reach(means), names.to_numpy(object)[order]
    image = Image(means[:, order], -reach, reach, DIVERGING, groups, partition.noun, ids, other)
    layers.append(replace(image, name=f"Mean {profiles.unit}"))
    rows = [f"C{label + 1} ({size})" for label, size in zip(labels, members.sum(1), strict=True)]
    down = Axis(ticks=tuple(enumerate(rows)), inverted=True)
    return Chart.single(across, down, layers, choices=choices)
