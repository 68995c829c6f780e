"""The plots of the Plan menu. They need no open study, so they are not views of one."""

from __future__ import annotations

from dataclasses import replace
from itertools import cycle, islice

import numpy as np
import pandas as pd

from metabodesk.charts.chart import Axis, Chart, Facet, Guide, Layer, Line, Points, Shape
from metabodesk.charts.look import Look
from metabodesk.charts.marks import histogram, horizontal_bars, strokes
from metabodesk.charts.palette import CATEGORIES
from metabodesk.charts.scene import TYPE_MARKS, split_samples
from metabodesk.charts.views.quality.arrangement import by_order, row_axis
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.planning.power import PowerCurves
from metabodesk.core.planning.sequence import Plan
from metabodesk.core.planning.simulation import Simulated
from metabodesk.core.planning.trial import CURRENT, Tried

_MOST_NAMED_BATCHES = 30
_PERCENT = (-2.0, 102.0)


def _injections(
    types: pd.Series[str], groups: pd.Series[str], x: Floats, y: Floats, used: int = 0
) -> tuple[Points, ...]:
    """The samples by group, then the other types by shape. `used` colours are passed over."""
    colours = islice(cycle(CATEGORIES), used, None)
    named = [replace(each, colour=next(colours)) for each in Look().categories(groups)]
    if len(named) > len(CATEGORIES):
        named = []
    usual: Shape = "circle"
    is_sample = (types == "sample").to_numpy()
    shaped = [(g.members, g.name, usual, g.colour) for g in split_samples(is_sample, named)]
    shaped += [((types == kind).to_numpy(), *mark) for kind, mark in TYPE_MARKS.items()]
    ids, size = types.index.to_numpy(object), 8 if len(types) < 600 else 5
    return tuple(
        Points(x[rows], y[rows], ids[rows], "sample", colour, shape, size, name=name)
        for rows, name, shape, colour in shaped
        if rows.any()
    )


def layout_chart(plan: Plan) -> Chart:
    """A row for each batch, coloured by each balanced column in turn."""
    sheet = plan.sheet
    x, row = np.asarray(sheet.groupby("batch").cumcount() + 1, float), sheet["batch"] - 1
    y = row_axis(f"Batch {number}" for number in sheet["batch"].unique())
    if row.max() >= _MOST_NAMED_BATCHES:
        y, row = Axis("Batch", inverted=True), sheet["batch"]
    columns = [plan.levels[name] for name in plan.levels] or [pd.Series("", sheet.index)]
    facets, used = [], 0
    for column in columns:
        # Named in full, since two columns may have the same levels.
        named = column.where((column == "") | (len(columns) == 1), f"{column.name} " + column)
        layers = _injections(sheet["type"], named, x, row.to_numpy(float), used)
        used += len(set(column) - {""})
        title = str(column.name) if len(columns) > 1 else ""
        facets.append(Facet(Axis("Injection in the batch", per_injection=True), y, layers, title))
    return Chart(tuple(facets), plan.summary, share_x=True)


def power_chart(curves: PowerCurves) -> Chart:
    asked, table = curves.question, curves.table
    layers: list[Layer] = [Guide("y", asked.power, f"{asked.power:g}%")]
    for fold in table["fold_change"].unique():
        rows = table[table["fold_change"] == fold]
        x, y = rows["samples"].to_numpy(float), 100 * rows["power"].to_numpy()
        if fold == asked.fold_change:
            layers.append(Line(x, y, "accent", 2.5, name=f"{fold:g}-fold"))
            layers.append(Points(x[x == curves.needed], y[x == curves.needed], size=9, opacity=1))
        else:
            dashed = fold < asked.fold_change
            layers.append(Line(x, y, "muted", dashed=dashed, name=f"{fold:g}-fold"))
    if curves.needed:
        layers.append(Guide("x", curves.needed, f"{curves.needed:,}"))
    x_axis = Axis(curves.unit.capitalize())
    y_axis = Axis("Changed features found (%)", limits=_PERCENT)
    return Chart.single(x_axis, y_axis, layers, curves.summary)


def simulation_chart(made: Simulated) -> Chart:
    """The run as the instrument would show it, and the truth behind it."""
    study, truth = made.study, made.features
    logs = study.log2(np.s_[:, :: len(truth) // 500 + 1])
    signal = nanstats.median(logs - nanstats.median(logs[study.study_rows]), axis=1)
    signal[study.rows("blank")] = np.nan
    layout, active = by_order(study), study.active_rows
    types, groups = (pd.Series(study.labels(c), study.samples.index) for c in ("type", "group"))
    points = _injections(types[active], groups[active], layout.x[active], signal[active])
    run = layout.facet(Axis("Median log2 ratio"), points, "The run")
    effects = truth.loc[truth["changed"], "log2_fc"].to_numpy()
    reach = np.abs(effects).max(initial=0.1)
    bars = histogram(effects, np.linspace(-reach, reach, 41))
    changes = Facet(Axis("log2 fold change"), Axis("Features"), (bars,), "The true changes", 0.7)
    return Chart((run, changes), made.summary)


def trial_chart(tried: Tried) -> Chart:
    """ROC curves, and each recipe's true positive and false discovery rates."""
    names = list(tried.table.index)
    colours = ["ink", *islice(cycle(CATEGORIES), len(names) - 1)]  # the current recipe is first
    x = 100 * np.append(0, tried.roc.index)
    curves = tuple(
        Line(x, 100 * np.append(0, tried.roc[n]), colour, 2.5 if n == CURRENT else 1.5, name=n)
        for n, colour in zip(names, colours, strict=True)
    )
    chance = Line(x, x, "faint", 1, dashed=True)
    roc = Facet(
        Axis("False positive rate (%)", limits=_PERCENT),
        Axis("True positive rate (%)", limits=_PERCENT),
        (chance, *curves),
        "ROC curves",
        weight=2,
    )

    def bars(column: str, error: str, title: str, *more: Layer) -> Facet:
        means, errors = (100 * tried.table[name].to_numpy() for name in (column, error))
        y = np.arange(len(names), dtype=float)
        layers = [horizontal_bars(means, y == at, colour) for at, colour in enumerate(colours)]
        whiskers = Line(*strokes((means - errors).clip(0), y, means + errors, y), "ink", 1)
        axis = row_axis(names if not more else [""] * len(names))
        return Facet(Axis("% ± standard error"), axis, (*layers, whiskers, *more), title)

    nominal = Guide("x", 100 * tried.q_limit, "nominal")
    found = bars("true_positive_rate", "tpr_se", "True changes found")
    false = bars("false_discovery_rate", "fdr_se", "Hits that are false", nominal)
    return Chart((roc, found, false), tried.summary, columns=3)
