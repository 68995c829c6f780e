"""Models that can be read: a decision tree, and a panel's equation."""

from functools import partial

import numpy as np
import pandas as pd

from metabodesk.charts.chart import Axis, Bars, Chart, Guide, Labels, Layer, Line, Numbering, Points
from metabodesk.charts.marks import jitter, named_axis, strokes
from metabodesk.charts.models import cut_text, feature_labels
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.core.analyses.models.classify import Classify
from metabodesk.core.analyses.models.decision_tree import Branch
from metabodesk.core.analyses.models.logistic import Equation
from metabodesk.core.analyses.models.panel import BiomarkerPanel
from metabodesk.core.analyses.models.predictions import Predictions

_panel_view = partial(view, source=(BiomarkerPanel,), in_report=True)
_LEAF_WIDTH, _LEAF_HEIGHT = 0.8, 0.22


@view("Decision tree", source=(Classify,), places={Workspace.MODELS: 0}, rank=34, in_report=True)
def decision_tree(scene: Scene, root: Branch) -> Chart:
    assert scene.analysed
    found = scene.analysed.require(Predictions)
    place = {leaf: float(number) for number, leaf in enumerate(root.leaves())}
    layers, bottom = list[Layer](), _depth(root)

    def draw(branch: Branch, depth: int) -> tuple[float, float]:
        if not branch.children:
            layers.extend(_leaf(scene, found, branch, place[branch], bottom))
            return place[branch], bottom
        (left, left_top), (right, right_top) = (draw(c, depth + 1) for c in branch.children)
        x, y = np.array([(left + right) / 2]), np.array([float(depth)])
        (name,) = feature_labels(scene, pd.Index([branch.feature]))
        cut = scene.study.scale.to_linear(np.array([branch.cut]))[0]
        fork = np.array([left, left, right, right]), np.array([left_top, depth, depth, right_top])
        layers.append(Line(*fork, "faint"))
        layers.append(Points(x, y, np.array([branch.feature], object), "feature", "ink", size=6))
        layers.append(Labels(x, y - 0.22, (name,), side="centre"))
        layers.append(Labels(x, y + 0.22, (f"at {cut_text(cut)}",), "muted", side="centre"))
        return x[0], depth - 0.38

    draw(root, 0)
    across = Axis(ticks=(), limits=(-0.7, len(place) - 0.3))
    down = Axis(ticks=(), limits=(-0.45, bottom + 0.65), inverted=True)
    caption = "Lower values go left. The counts are of training samples, so they flatter it"
    return Chart.single(across, down, layers, caption)


def _depth(branch: Branch) -> int:
    return max((1 + _depth(child) for child in branch.children), default=0)


def _leaf(scene: Scene, found: Predictions, leaf: Branch, x: float, y: float) -> list[Layer]:
    """A bar of its samples by class, and the class that it predicts."""
    cohort, layers = found.cohort, list[Layer]()
    rows, ids = cohort.rows[leaf.rows], scene.study.samples.index
    colours = {c.name: c.colour for c in scene.categories(scene.study, cohort.column)}
    sizes = np.bincount(cohort.y[rows].astype(int), minlength=len(cohort.classes))
    edges = x + _LEAF_WIDTH * (np.append(0, sizes.cumsum()) / len(rows) - 0.5)
    top = np.array([float(y)])
    for code in np.flatnonzero(sizes):
        name, members = cohort.classes[code], tuple(ids[rows[cohort.y[rows] == code]])
        box = edges[[code]], edges[[code + 1]], top, top + _LEAF_HEIGHT
        linked = np.fromiter([members], object)
        layers.append(Bars(*box, linked, "sample", colours.get(name, "muted"), 1, name))
    said = found.fitted.predicted[0, leaf.rows][0].argmax()
    text = f"{cohort.classes[said]}: {sizes[said]}/{len(rows)}"
    return [*layers, Labels(np.array([x]), top + _LEAF_HEIGHT + 0.22, (text,), side="centre")]


@_panel_view("Odds ratios", places={Workspace.MODELS: 1}, rank=34)
def odds_ratios(scene: Scene, equation: Equation) -> Chart:
    assert scene.analysed
    table = equation.odds_ratios(scene.study.scale).sort_values("odds_ratio", ascending=False)
    x, low, high = np.log10(table[["odds_ratio", "odds_ratio_low", "odds_ratio_high"]].to_numpy().T)
    y = np.arange(float(len(x)))
    layers = (
        Guide("x", 0),
        Line(*strokes(low, y, high, y), "muted"),
        Points(x, y, table.index.to_numpy(object), "feature", size=9),
    )
    positive = scene.analysed.require(Predictions).cohort.classes[1]
    label = f"Odds ratio of {positive} per {table['per'].iloc[0]}, with 95% interval"
    names = named_axis(feature_labels(scene, table.index), inverted=True)
    caption = "Each with the others held fixed" + _flag(scene)
    return Chart.single(Axis(label, numbering=Numbering.LOG10), names, layers, caption)


@_panel_view("Panel score and cut-off", places={Workspace.MODELS: 0}, rank=36)
def panel_score(scene: Scene, equation: Equation) -> Chart:
    assert scene.analysed
    study, cohort = scene.study, scene.analysed.require(Predictions).cohort
    values = study.unscaled[:, study.features.index.get_indexer(equation.terms.index)]
    x = equation.intercept + values @ equation.terms["coefficient"].to_numpy()
    y = np.nan_to_num(cohort.y, nan=2) + jitter(study.samples.index, 0.6)
    shown = np.isin(np.arange(len(x)), cohort.predicted_rows)
    layers: tuple[Layer, ...] = (
        Guide("x", equation.cut_off, f"Cut-off {equation.cut_off:.3g}"),
        *scene.sample_points(study, x, y, shown, colour_by=cohort.column),
    )
    up = named_axis([*cohort.classes, *["No label"] * bool(len(cohort.unlabelled_rows))])
    across = Axis(f"Score: log odds of {cohort.classes[1]}")
    return Chart.single(across, up, layers, "Fitted, not cross-validated" + _flag(scene))


def _flag(scene: Scene) -> str:
    return ". Optimistic: picked on these samples" * ("optimistic" in scene.warnings)
