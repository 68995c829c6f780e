"""Three components at once, projected here so that no renderer needs OpenGL."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from metabodesk.charts.chart import Area, Axis, Chart, Facet, Labels, Layer, Line, Points
from metabodesk.charts.marks import strokes
from metabodesk.charts.models import outliers_at_edge
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace
from metabodesk.charts.views.pca import pca_view
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.multivariate.principal_components import PcaModel

_AZIMUTH, _ELEVATION = np.radians([-30, 20])
_MOST_STEMS = 100
_HEIGHT = 0.75  # of the box, whose floor reaches from -1 to 1


@pca_view("PCA scores in 3D", places={Workspace.MODELS: 0}, rank=23)
def pca_solid(scene: Scene, model: PcaModel) -> Chart:
    if len(model.names) < 3:
        raise NotApplicable("This plot needs three components. Set Components to 3 or more.")
    study, places = scene.study, {name: place for place, name in enumerate(model.names)}
    titles = ("Across", "Up", "Deep")
    picks = [scene.choose(t, places, n, shared=True) for t, n in zip(titles, places, strict=False)]
    chosen = [picks[axis][0] for axis in (0, 2, 1)]
    scores, moved = outliers_at_edge(study, *model.scores.T[chosen])
    xyz = np.column_stack(scores)
    low, high = nanstats.minimum(xyz[study.sample_like]), nanstats.maximum(xyz[study.sample_like])
    xyz = 0.92 * (2 * (xyz - low) / (high - low) - 1) * [1, 1, _HEIGHT]
    marks = scene.sample_points(study, np.arange(float(len(xyz))), xyz[:, 0], study.sample_like)
    groups = [(points, xyz[points.x.astype(int)]) for points in marks]
    names = tuple(f"{model.names[at]} ({model.explained[at]:.1%})" for at in chosen)
    caption = scene.warnings.get("labels_read") or moved
    hint = "" if caption else "Drag with the right button to turn it"
    choices = tuple(choice for _, own in picks for choice in own)
    return Chart((_seen(groups, names, _AZIMUTH, _ELEVATION),), caption, choices=choices, hint=hint)


def _seen(
    groups: Sequence[tuple[Points, Floats]],
    names: tuple[str, ...],
    azimuth: float,
    elevation: float,
) -> Facet:
    """The points in their box, of which only the floor and the two far walls are drawn."""
    elevation = float(np.clip(elevation, 0, np.pi / 2))
    right = np.array([np.cos(azimuth), -np.sin(azimuth), 0])
    away = np.array([np.sin(azimuth), np.cos(azimuth), 0])
    screen = np.array([right, away * np.sin(elevation) + [0, 0, np.cos(elevation)]])
    half = np.array([1, 1, _HEIGHT])
    far = half * [*np.where(away[:2] < 0, -1, 1), -1]  # the corner where the three meet
    layers: list[Layer] = []
    for axis in range(3):
        corners = np.tile(far, (5, 1))
        corners[:, np.arange(3) != axis] *= [(1, 1), (1, -1), (-1, -1), (-1, 1), (1, 1)]
        x, y = screen @ corners.T
        layers += [Area(x, y, "muted", 0.1 if axis == 2 else 0.04), Line(x, y, "faint", 1)]
    if sum(len(xyz) for _, xyz in groups) <= _MOST_STEMS:
        for points, xyz in groups:
            x, y = strokes(*screen @ xyz.T, *screen @ (xyz * [1, 1, 0] - [0, 0, _HEIGHT]).T)
            layers.append(Line(x, y, points.colour, 1, opacity=0.25))
    layers += [replace(p, x=xyz @ screen[0], y=xyz @ screen[1]) for p, xyz in groups]
    left = min(product((-1, 1), repeat=2), key=lambda corner: float(right[:2] @ corner))
    edges = [(0, -1.35 * far[1], far[2]), (-1.35 * far[0], 0, far[2]), (*np.multiply(left, 1.2), 0)]
    x, y = screen @ np.transpose(edges)
    layers.append(Labels(x, y, names, side="centre"))

    reach = 1.5 * np.sin(elevation) + _HEIGHT * np.cos(elevation) + 0.1
    axes = Axis(ticks=(), limits=(-2.2, 2.2)), Axis(ticks=(), limits=(-reach, reach))
    return Facet(
        *axes, tuple(layers), angles=(azimuth, elevation), seen_from=partial(_seen, groups, names)
    )
