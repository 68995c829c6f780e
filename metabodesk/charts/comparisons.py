"""What the views of feature-by-feature tests share."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd

from metabodesk.charts.chart import Axis, Choice
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import view
from metabodesk.core.analyses.univariate.compare import Compare
from metabodesk.core.analyses.univariate.correlate import Correlate
from metabodesk.core.analyses.univariate.findings import Comparison, Contrast, ContrastUnits
from metabodesk.core.analyses.univariate.linear_model import LinearModel
from metabodesk.core.analyses.univariate.survival.survival import Survival
from metabodesk.core.analyses.univariate.time_course import TimeCourse
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.study.study import Study

TESTS = (Compare, LinearModel, Correlate, TimeCourse, Survival)
comparison_view = partial(view, source=TESTS)
_FOLLOW_UP_COLOURS = {"censored": "muted", "event": "ink"}  # any hue would read as a group


def chosen_contrast(
    scene: Scene, comparison: Comparison, among: Iterable[Contrast] = ()
) -> tuple[Contrast, tuple[Choice, ...]]:
    """Shared, since panels side by side must not show different pairs of groups."""
    return scene.choose("Contrast", {c.name: c for c in among or comparison.contrasts}, shared=True)


def tested_feature(scene: Scene, comparison: Comparison) -> str:
    """The current one, or else the strongest."""
    feature = scene.feature or comparison.main.table.index[comparison.main.strongest()[0]]
    if feature not in comparison.main.table.index:
        raise NotApplicable("This feature was removed before the test. Select another.")
    return str(feature)


def minus_log10(p: pd.Series[float] | Floats | float) -> Floats:
    heights: Floats = np.abs(np.log10(np.maximum(np.asarray(p, float), 1e-300)))
    return heights


def group_axis(layout: ContrastUnits, places: Floats) -> Axis:
    """For groups at these places. Of two crossed factors it names only the second, since both
    would not fit. The first is told by colour, under the `legend_names`."""
    names = np.array([second for _, second in layout.cells] or layout.names, object)
    ticks = ((float(places[names == name].mean()), name) for name in dict.fromkeys(names))
    return Axis(layout.second_column, tuple(ticks))


def legend_names(layout: ContrastUnits) -> list[str]:
    return [first for first, _ in layout.cells] or [""] * len(layout.names)


def group_colours(scene: Scene, study: Study, layout: ContrastUnits) -> list[str]:
    """The colour that each of the layout's groups has in every other plot."""
    if scene.analysed and isinstance(scene.analysed.analysis, Survival):
        return [_FOLLOW_UP_COLOURS[name] for name in layout.names]
    categories = scene.categories(study, layout.column)
    rows = [layout.units.first[layout.groups == group][0] for group in range(len(layout.names))]
    return [next((c.colour for c in categories if c.members[row]), "accent") for row in rows]
