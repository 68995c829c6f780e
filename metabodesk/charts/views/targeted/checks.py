"""The accuracy of a panel's calibrants and controls, and the identity of its peaks."""

from functools import partial

import numpy as np
import pandas as pd

from metabodesk.charts.chart import Area, Axis, Chart, Choice, Guide, Layer, Points, Shape
from metabodesk.charts.layout.text import elided
from metabodesk.charts.look import Category
from metabodesk.charts.marks import named_axis
from metabodesk.charts.models import feature_labels
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.charts.views.quality.arrangement import arrange, sample_labels
from metabodesk.core.analyses.quality.peak_identity import RETENTION, PeakCheck
from metabodesk.core.analyses.quality.quantification import PanelChecks, PanelQuality
from metabodesk.core.errors import Need, NotApplicable
from metabodesk.core.steps.quantify.calibrate import curves_in_words
from metabodesk.core.wording import capitalised, count

_MOST_COMPOUNDS = 25
_FARTHEST = 100  # percent from nominal, where the rest are drawn too
_panel_view = partial(view, source=(PanelQuality,))


@_panel_view("Calibrants", places={Workspace.QUALITY: 1}, rank=80, in_report=True)
def curve_summary(scene: Scene, checks: PanelChecks) -> Chart:
    if checks.calibrants is None or checks.curves is None:
        raise NotApplicable("No curves: add the step Calibration curves, which needs calibrants.")
    table = checks.calibrants
    kinds = [
        Category(name, colour, (table["status"] == status).to_numpy())
        for status, name, colour in (("pass", "Passes", "ink"), ("fail", "Fails", "bad"))
    ]
    caption = curves_in_words(checks.curves)
    return _by_compound(scene, table, kinds, "triangle", [], caption)


@_panel_view("Controls", places={Workspace.QUALITY: 1}, rank=81, in_report=True)
def controls(scene: Scene, checks: PanelChecks) -> Chart:
    table, levels = checks.control_values, checks.controls
    if table is None or levels is None or table["accuracy"].isna().all():
        raise NotApplicable(
            "No controls with a concentration: set their type to control, and give what they hold.",
            Need.SAMPLE_DETAILS,
        )
    limits = [Guide("x", 100 + side * checks.max_bias, colour="warn") for side in (-1, 1)]
    caption = (
        f"{(levels['status'] == 'pass').sum():,} of {count(len(levels), 'level')} pass; "
        f"highest RSD {levels['rsd'].max():.1f}%"
    )
    kinds = scene.look.categories(table["level"])
    return _by_compound(scene, table, kinds, "square", limits, caption)


def _by_compound(
    scene: Scene,
    table: pd.DataFrame,
    kinds: list[Category],
    shape: Shape,
    limits: list[Guide],
    caption: str,
) -> Chart:
    """A row of marks for each compound, the least accurate first. A mark selects its compound."""
    bias = (table["accuracy"] - 100).abs().groupby(table["feature"].to_numpy()).mean().dropna()
    worst = bias.sort_values(ascending=False, kind="stable").index[:_MOST_COMPOUNDS]
    ids, rows = table["feature"].to_numpy(object), worst.get_indexer(pd.Index(table["feature"]))
    x = table["accuracy"].to_numpy(float).clip(100 - _FARTHEST, 100 + _FARTHEST)
    layers: list[Layer] = [Guide("x", 100), *limits]
    for place, kind in enumerate(kinds):
        if (at := kind.members & (rows >= 0) & ~np.isnan(x)).any():
            y = rows[at] + 0.5 * ((place + 0.5) / len(kinds) - 0.5) * bool(limits)
            layers.append(Points(x[at], y, ids[at], "feature", kind.colour, shape, name=kind.name))
    if len(worst) < len(bias):
        caption += f". The {len(worst)} least accurate of {len(bias):,} compounds"
    names = named_axis((elided(name, 24) for name in feature_labels(scene, worst)), inverted=True)
    return Chart.single(Axis("Accuracy (%)"), names, layers, caption)


@_panel_view("Qualifier ratios", places={Workspace.QUALITY: 3}, rank=80, follows="feature")
def qualifier_ratios(scene: Scene, checks: PanelChecks) -> Chart:
    found = {capitalised(check.name): check for check in checks.peaks if check.name != RETENTION}
    if not found:
        raise NotApplicable("The table has no qualifier ions, or their limit is off.")
    return _against_limits(scene, *scene.choose("Qualifier", found))


@_panel_view("Retention limits", places={Workspace.QUALITY: 3}, rank=81, follows="feature")
def retention_limits(scene: Scene, checks: PanelChecks) -> Chart:
    if not (found := [check for check in checks.peaks if check.name == RETENTION]):
        raise NotApplicable("The table has no retention time of each peak, or its limit is off.")
    return _against_limits(scene, found[0], ())


def _against_limits(scene: Scene, check: PeakCheck, choices: tuple[Choice, ...]) -> Chart:
    raw = scene.processed.raw
    (column,) = raw.features.index.get_indexer(pd.Index([scene.feature]))
    if column < 0 or np.isnan(y := check.found[:, column]).all():
        raise NotApplicable(f"Select a compound that has a {check.name}. Standards are not judged.")
    layout, fails = arrange(scene, raw), check.fails[:, column]
    expected, tolerance = check.expected[:, column], check.tolerance[:, column]
    order = np.argsort(layout.x)
    order = order[np.isfinite(layout.x + expected)[order]]
    x = (layout.x[order, None] + [-0.5, 0.5]).ravel()
    low, high = ((expected + side * tolerance)[order].repeat(2) for side in (-1, 1))
    layers: list[Layer] = [
        Area(np.r_[x, x[::-1]], np.r_[high, low[::-1]], "good", 0.12),
        *scene.sample_points(raw, layout.x, y, size=6),
        sample_labels(raw, layout.x, y, fails, np.abs(y - expected)),
    ]
    label = elided(raw.features["label"].iloc[column], 30)
    caption = (
        f"{label} · {fails.sum():,} of {count(np.isfinite(y).sum(), 'peak')} outside the limits"
    )
    return layout.chart(
        Axis(f"{capitalised(check.name)} ({check.unit})"), layers, caption, *choices
    )
