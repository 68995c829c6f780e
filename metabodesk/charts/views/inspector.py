"""The current feature's values by group, by subject and over time."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from metabodesk.charts.chart import Area, Axis, Chart, Layer, Line, Points
from metabodesk.charts.feature_marks import box_parts, joined, subject_means, violin_parts
from metabodesk.charts.look import Category
from metabodesk.charts.marks import jitter, named_axis
from metabodesk.charts.scene import Scene, split_samples
from metabodesk.charts.view import Workspace, view
from metabodesk.core.analyses.univariate.observations import codes
from metabodesk.core.errors import Need, NotApplicable
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.recipe.processed import Processed
from metabodesk.core.study.levels import reference_first, time_column
from metabodesk.core.study.metadata import feature_table
from metabodesk.core.study.qc_metrics import feature_metrics
from metabodesk.core.study.study import Study
from metabodesk.core.study.units import quantity, units_of

_MOST_BOXES = 30
_TENFOLD = np.log2(10)
_PLACES = {Workspace.INSPECTOR: 0, Workspace.STATISTICS: 1}


@dataclass(frozen=True, eq=False)
class _Feature:
    study: Study  # of this feature alone
    y: Floats
    logged: bool

    @classmethod
    def current(cls, scene: Scene) -> _Feature:
        study, column = scene.feature_place()
        study = study.take_features(np.arange(len(study.features)) == column)
        if ((linear := study.linear()[:, 0]) <= 0).any():
            return cls(study, linear, logged=False)
        return cls(study, study.log2()[:, 0], logged=True)

    @property
    def counted(self) -> Floats:
        """The values that boxes and lines are made from: measured, and not excluded."""
        return np.where(self.study.measured()[:, 0] & ~self.study.excluded, self.y, np.nan)

    @property
    def subjects(self) -> Ints:
        """A sample without a subject is its own."""
        named = self.study.labels("subject")
        return np.where(named == "", -1 - np.arange(len(named)), codes(named))

    def chart(
        self,
        scene: Scene,
        x: Floats,
        across: Axis,
        beneath: Iterable[Layer],
        above: Iterable[Layer] = (),
    ) -> Chart:
        measured = self.study.measured()[:, 0]
        outside = measured & self.study.outside_limits()[:, 0]
        size = 4 if len(x) > 60 else 5
        real, imputed, censored = (
            scene.sample_points(self.study, x, self.y, rows, size=size) if rows.any() else ()
            for rows in (measured & ~outside, ~measured, outside)
        )
        points: list[Points] = [replace(layer, name="") for layer in real]
        points += [replace(layer, colour="faint", name="Imputed") for layer in imputed]
        points += [replace(layer, colour="faint", name="Outside limits") for layer in censored]
        up = Axis(
            (units_of(self.study)[0] or "Intensity")
            if not self.logged
            else f"log2 {quantity(self.study, brief=True)}"
        )
        caption = _facts(self.study)
        if self.study.features.index[0] not in scene.study.features.index:
            caption += " · removed, so shown without the later steps"
        return Chart.single(across, up, (*beneath, *points, *above), caption)


@view("Box plot", places={Workspace.INSPECTOR: 0}, rank=10, follows="feature")
def box_plot(scene: Scene, processed: Processed) -> Chart:
    return _by_group(scene, violins=False)


@view("Violin plot", places=_PLACES, rank=20, follows="feature")
def violin_plot(scene: Scene, processed: Processed) -> Chart:
    return _by_group(scene, violins=True)


@view("Paired plot", places=_PLACES, rank=30, follows="feature")
def paired_plot(scene: Scene, processed: Processed) -> Chart:
    feature = _Feature.current(scene)
    study = feature.study
    for column in filter(None, (scene.look.colour_by, "group", time_column(study))):
        groups = _sample_groups(scene, study, column)
        if column not in scene.look.order:
            order = reference_first(group.name for group in groups)
            groups.sort(key=lambda group: order.index(group.name))
        x = _places(study, groups)
        visits = np.unique(np.array([x, feature.subjects])[:, ~np.isnan(x)], axis=1)[1]
        if len(set(visits)) < len(visits):
            line = Line(*joined(*subject_means(x, feature.counted, feature.subjects)), "muted", 1)
            return feature.chart(scene, x, named_axis(group.name for group in groups), [line])
    raise NotApplicable(
        "No subject is in two groups: fill in the subject column, and colour by the column in "
        "which its samples differ."
    )


@view("Trajectories", places=_PLACES, rank=40, follows="feature")
def trajectories(scene: Scene, processed: Processed) -> Chart:
    feature = _Feature.current(scene)
    study, column = feature.study, time_column(feature.study)
    if not column or not (times := reference_first(study.levels(column))):
        raise NotApplicable(
            "No time points: add a column named time to the Samples table.", Need.SAMPLE_DETAILS
        )
    labels = study.labels(column)
    if pd.api.types.is_numeric_dtype(study.samples[column]):
        places, across = np.array(times, float), Axis(column)
    else:
        places, across = np.arange(float(len(times))), named_axis(times, column)
    x = np.full(len(labels), np.nan)
    for time, place in zip(times, places, strict=True):
        x[(labels == time) & (study.types == "sample")] = place
    layers: list[Layer] = []
    by = "group" if scene.look.colour_by == column else scene.look.colour_by
    for group in _sample_groups(scene, study, by):
        y = np.where(group.members, feature.counted, np.nan)
        if np.isnan(x[group.members]).all():
            layers += _band(group, subject_means(np.zeros(len(y)), y, feature.subjects)[1], places)
            continue
        each_x, each_y, subjects = subject_means(x, y, feature.subjects)
        layers.append(Line(*joined(each_x, each_y, subjects), group.colour, 1, opacity=0.35))
        mean_x, mean_y, _ = subject_means(each_x, each_y, np.zeros_like(subjects))
        layers.append(Line(mean_x, mean_y, group.colour, 2.5, name=group.name))
    return feature.chart(scene, x, across, layers)


def _band(group: Category, values: Floats, places: Floats) -> list[Layer]:
    """A group without times lies behind all of them."""
    if len(values) < 2:
        return []
    margin = 0.04 * (np.ptp(places) or 1)
    ends = np.array([places.min() - margin, places.max() + margin])
    heights = values.mean() + values.std(ddof=1) * np.array([-1, -1, 1, 1])
    return [
        Area(ends[[0, 1, 1, 0]], heights, group.colour, name=f"{group.name}, mean ± SD"),
        Line(ends, np.full(2, values.mean()), group.colour, 1, dashed=True),
    ]


def _by_group(scene: Scene, *, violins: bool) -> Chart:
    feature = _Feature.current(scene)
    study, counted = feature.study, feature.counted
    groups = _sample_groups(scene, study, scene.look.colour_by)
    # A blank that lacks the internal standard has a meaningless concentration.
    blanks = [] if units_of(study).any() else [("blank", "Blank")]
    for kind, name in (*[("qc", "QC")] * scene.qc_boxes, ("reference", "Ref."), *blanks):
        if (members := (study.types == kind) & study.measured()[:, 0]).any():
            groups.append(Category(name, "muted", members))
    if far_blanks := bool(blanks) and _blanks_lie_far_below(feature):
        groups.pop()
    x, offsets = _places(study, groups), jitter(study.samples.index)
    beneath: list[Layer] = []
    above: list[Layer] = []
    for place, group in enumerate(groups):
        values = counted[group.members & ~np.isnan(counted)]
        if violins:
            box, lines, widths = violin_parts(place, values, group.colour, feature.y[group.members])
            offsets[group.members] *= widths
        else:
            box, lines = box_parts(place, values, group.colour)
        beneath += box
        above += lines
    chart = feature.chart(scene, x + offsets, named_axis(g.name for g in groups), beneath, above)
    return replace(chart, caption=chart.caption + " · blanks far below" * far_blanks)


def _blanks_lie_far_below(feature: _Feature) -> bool:
    """If drawn, they would leave too little height for the groups."""
    measured, blank = feature.study.measured()[:, 0], feature.study.types == "blank"
    blanks, others = feature.y[measured & blank], feature.y[measured & ~blank]
    if not len(blanks) or not len(others) or not feature.logged:
        return False
    return bool(others.min() - blanks.max() > max(np.ptp(others) / 2, _TENFOLD))


def _sample_groups(scene: Scene, study: Study, column: str) -> list[Category]:
    samples = study.types == "sample"
    *groups, rest = split_samples(samples, scene.categories(study, column))
    groups = [group for group in groups if group.members.any()]
    if not 0 < len(groups) <= _MOST_BOXES:
        return [Category("Samples", "accent", samples)] if samples.any() else []
    return [*groups, replace(rest, name="None")] if rest.members.any() else groups


def _places(study: Study, groups: list[Category]) -> Floats:
    x = np.full(len(study.samples), np.nan)
    for place, group in enumerate(groups):
        x[group.members] = place
    return x


def _facts(study: Study) -> str:
    known = {**study.features.iloc[0].dropna(), **feature_metrics(study).iloc[0].dropna()}
    label, forms = known["label"], {"qc_rsd": "QC RSD {:.1f}%", "d_ratio": "D-ratio {:.0f}%"}
    unnamed = feature_table(study.features.filter(["mz", "rt"]))["label"].iloc[0]
    if label != unnamed:  # which gives both already
        forms = {"mz": "m/z {:.4f}", "rt": "RT {:.2f} min"} | forms
    facts = [form.format(known[k]) for k, form in forms.items() if isinstance(known.get(k), float)]
    return " · ".join([label, *facts])
