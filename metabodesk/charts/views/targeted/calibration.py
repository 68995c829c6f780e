"""Calibration curves: one with its calibrants and samples, and all of them, worst first."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from metabodesk.charts.chart import (
    Area,
    Axis,
    Chart,
    Choice,
    Facet,
    Guide,
    Labels,
    Layer,
    Line,
    Numbering,
    Points,
    Shape,
)
from metabodesk.charts.gallery import Gallery
from metabodesk.charts.layout.axes import fitted_facets
from metabodesk.charts.layout.text import elided
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.charts.views.preprocessing.shared import step_input
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.steps.quantify.calibrate import Calibration
from metabodesk.core.steps.quantify.curves import Series


@dataclass(frozen=True, eq=False)
class _Curve:
    """One row of a calibration's table."""

    scene: Scene
    fit: Calibration
    row: pd.Series[Any]

    @classmethod
    def current(cls, scene: Scene, fit: Calibration) -> tuple[_Curve, tuple[Choice, ...]]:
        rows = fit.table[fit.table.index == scene.feature]
        if rows.empty:
            raise NotApplicable("The current feature has no curve. Select one in the gallery.")
        names = ["Whole run" if name == "all" else f"Batch {name}" for name in rows["batch"]]
        worst = names[int(np.argmin(rows["passed"] / rows["calibrants"]))]
        place, choices = scene.choose("Curve", {name: at for at, name in enumerate(names)}, worst)
        return cls(scene, fit, rows.iloc[place]), choices

    @property
    def series(self) -> Series:
        return self.fit.series[int(self.row["series"])]

    @property
    def column(self) -> int:
        return int(self.row["column"])

    @property
    def nominal(self) -> Floats:
        known = self.fit.nominal.values[self.series.rows, self.column]
        return np.where(known > 0, known, np.nan)

    @property
    def responses(self) -> Floats:
        """Of the calibrants. One that was dropped shows where it would lie."""
        rows, source = self.series.rows, self.scene.processed.source
        found: Floats = self.fit.responses.values[rows, self.column]
        if len(self.scene.processed.adjustments) > 1 or self.row.name not in source.features.index:
            return found
        raw: Floats = source.linear((rows, source.features.index.get_loc(str(self.row.name))))
        areas: Floats = self.fit.responses.areas[rows, self.column]
        return np.where(np.isnan(found), raw / areas, found)

    @property
    def label(self) -> str:
        return str(step_input(self.scene).features["label"].iloc[self.column])

    @property
    def tally(self) -> str:
        return f"{self.row['passed']} of {self.row['calibrants']} pass"

    def amounts(self, word: str) -> str:
        return f"{word} ({self.row['unit']})" if self.row["unit"] else word

    def calibrants(self, x: Floats, y: Floats, size: float) -> list[Points]:
        series, ids = self.series, self.scene.study.samples.index.to_numpy(object)
        passes, used = series.passes[:, self.column], series.used[:, self.column]
        kinds: list[tuple[Mask, str, Shape, str]] = [
            (passes, "ink", "triangle", "Passes"),
            (used & ~passes, "bad", "triangle", "Fails"),
            (~used, "muted", "cross", "Dropped"),
        ]
        return [
            Points(x[at], y[at], ids[series.rows][at], "sample", colour, shape, size, 1, name)
            for members, colour, shape, name in kinds
            if (at := members & np.isfinite(x + y)).any()
        ]

    def facet(self, *, logs: bool, small: bool = False) -> Facet:
        def placed(values: Floats) -> Floats:
            return np.log10(np.where(values > 0, values, np.nan)) if logs else values

        nominal = self.nominal
        x, y = placed(nominal), placed(self.responses)
        span = np.geomspace(np.nanmin(nominal), np.nanmax(nominal), 60)
        line = placed(span), placed(self.series.curves.response(span, self.column))
        layers: list[Layer] = [Line(*line, "accent", 1.4)]
        numbering = Numbering.LOG10 if logs else Numbering.LINEAR
        across = Axis(self.amounts("Concentration"), numbering=numbering)
        up = Axis("Area ratio" if self.row["standard"] else "Area", numbering=numbering)
        if small:
            tile = Facet(across, up, (*layers, *self.calibrants(x, y, 7)))
            return fitted_facets(Chart((tile,)))[0]
        study, fit = self.scene.study, self.fit
        read = fit.source[:, self.column] == self.row["series"]
        read &= ~np.isin(study.types, ("calibrant", "blank"))
        found, response = fit.found[:, self.column], fit.responses.values[:, self.column]
        texts = tuple(f"{value:.0f}%" for value in self.series.accuracy[:, self.column])
        told = np.isfinite(x + y + self.series.accuracy[:, self.column])
        layers += [
            *(
                Guide("x", float(placed(np.array(self.row[n.lower()]))), n)
                for n in ("LLOQ", "ULOQ")
            ),
            *self.scene.sample_points(study, placed(found), placed(response), read, size=5),
            *self.calibrants(x, y, 10),
            Labels(x[told], y[told], tuple(compress(texts, told)), "muted"),
        ]
        return Facet(across, up, tuple(layers))


@view("Calibration curve", places={Workspace.STEP: 0}, rank=10, follows="feature")
def calibration_curve(scene: Scene, fit: Calibration) -> Chart:
    curve, batches = _Curve.current(scene, fit)
    logs, axes = scene.choose("Axes", {"Log axes": True, "Linear axes": False})
    caption = f"{elided(curve.label, 30)} · {curve.tally} · R² {curve.row['r2']:.4f}"
    if not np.isnan(lod := curve.row["lod"]):
        caption += f" · LOD {lod:.3g}"
    return Chart((curve.facet(logs=logs),), caption, choices=batches + axes)


@view("Calibrant accuracy", places={Workspace.STEP: 1}, rank=10, follows="feature")
def calibrant_accuracy(scene: Scene, fit: Calibration) -> Chart:
    curve, batches = _Curve.current(scene, fit)
    nominal = curve.nominal
    responses = np.full((len(nominal), len(fit.features)), curve.responses[:, None])
    y = 100 * curve.series.curves.read_back(responses)[:, curve.column] / nominal
    x, step = np.log10(nominal), fit.step
    lowest = np.nanmin(np.where(curve.series.used[:, curve.column], x, np.nan))
    turn = (lowest + np.nanmin(np.where(x > lowest, x, np.nan))) / 2
    edges = np.array([np.nanmin(x) - 0.15, turn, turn, np.nanmax(x) + 0.15])
    allowed = np.repeat([step.tolerance_lowest, step.tolerance], 2)
    band = Area(np.r_[edges, edges[::-1]], 100 + np.r_[allowed, -allowed[::-1]], "good", 0.12)
    layers: list[Layer] = [band, Guide("y", 100), *curve.calibrants(x, y, 10)]
    across = Axis(curve.amounts("Nominal"), numbering=Numbering.LOG10)
    caption, hint = elided(curve.label, 30), "to drop a calibrant, click it and press Delete"
    return Chart.single(across, Axis("Accuracy (%)"), layers, caption, batches, hint)


@view("All curves", places={Workspace.STEP: 2}, rank=10, in_report=True)
def curve_gallery(scene: Scene, fit: Calibration) -> Gallery:
    table = fit.table.assign(share=fit.table["passed"] / fit.table["calibrants"])
    table = table.sort_values(["share", "worst_bias"], ascending=[True, False], kind="stable")
    table = table[~table.index.duplicated()]

    def tile(index: int) -> Facet:
        curve = _Curve(scene, fit, table.iloc[index])
        title = f"{curve.row['passed']}/{curve.row['calibrants']} · {curve.label}"
        return replace(curve.facet(logs=True, small=True), title=title)

    caption = "Worst first, with the calibrants that pass, on log axes"
    caption += "; each compound's worst batch" * (len(table) < len(fit.table))
    return Gallery(tuple(table.index), tile, caption)
