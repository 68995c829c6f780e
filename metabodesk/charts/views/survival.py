"""Kaplan-Meier curves, the forest plot of hazard ratios, and the check of proportional hazards."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from metabodesk.charts.chart import (
    Area,
    Axis,
    Chart,
    Guide,
    Labels,
    Layer,
    Line,
    Numbering,
    Points,
)
from metabodesk.charts.comparisons import tested_feature
from metabodesk.charts.layout.text import elided
from metabodesk.charts.marks import strokes
from metabodesk.charts.models import feature_labels
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.charts.views.top_hits import forest_plot
from metabodesk.core.analyses.univariate.findings import Comparison
from metabodesk.core.analyses.univariate.survival.cox import RiskSets, hazard_by_event
from metabodesk.core.analyses.univariate.survival.follow_up import FollowUp
from metabodesk.core.analyses.univariate.survival.kaplan_meier import SurvivalCurve, log_rank_p
from metabodesk.core.analyses.univariate.survival.survival import Survival, survival_values
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Texts
from metabodesk.core.wording import count

survival_view = partial(view, source=(Survival,), in_report=True, leads=True)
_TIME_STEPS = np.array([1, 2, 5, 10])
_AT_RISK_ROW = 17  # in percent of survival
_PERIODS, _EVENTS_A_PERIOD = 4, 5


class _Shown(NamedTuple):
    """The current feature, or else the strongest."""

    label: str
    row: pd.Series[Any]  # of the result table
    values: Floats  # by subject
    ids: Texts  # a sample of each

    @classmethod
    def of(cls, scene: Scene) -> _Shown:
        comparison = _comparison(scene)
        main, cohort = comparison.main, comparison.cohort
        place = cohort.study.features.index == tested_feature(scene, comparison)
        values = survival_values(cohort, main.layout.units, place)[:, 0]
        (label,) = feature_labels(scene, main.table.index[place])
        ids = cohort.study.samples.index.to_numpy(object)[main.layout.units.first]
        return cls(elided(label, 30), main.table[place].iloc[0], values, ids)


def _comparison(scene: Scene) -> Comparison:
    assert scene.analysed
    return scene.analysed.require(Comparison)


@survival_view("Kaplan-Meier curves", places={Workspace.STATISTICS: 1}, rank=16, follows="feature")
def kaplan_meier(scene: Scene, follow_up: FollowUp) -> Chart:
    shown, duration, event = _Shown.of(scene), follow_up.duration, follow_up.event
    high, known = shown.values > nanstats.median(shown.values), ~np.isnan(shown.values)
    if not high.any():
        raise NotApplicable("No value of this feature lies above its median. Select another.")
    longest = float(duration.max()) or 1
    steps = _TIME_STEPS * 10 ** np.floor(np.log10(longest / 6))
    times = np.arange(0, longest * (1 + 1e-9), steps[steps >= longest / 6][0])
    curves: list[Layer] = []
    marks: list[Layer] = []
    numbers: list[Layer] = []
    halves = {"High": ("up", high), "Low": ("down", known & ~high)}
    for place, (name, (colour, members)) in enumerate(halves.items()):
        curve = SurvivalCurve.of(duration[members], event[members])
        x = curve.times.repeat(2)[1:]
        y, low, top = (100 * s.repeat(2)[:-1] for s in (curve.share, curve.low, curve.high))
        band, censored = ~np.isnan(low), members & ~event
        ends = duration[censored], 100 * curve.at(duration[censored]), shown.ids[censored]
        curves += [
            Area(np.r_[x[band], x[band][::-1]], np.r_[low[band], top[band][::-1]], colour, 0.12),
            Line(x, y, colour, 2, name=f"{name}: {count(event[members].sum(), 'event')}"),
        ]
        marks.append(
            Points(*ends, colour="ink", shape="cross", size=4, opacity=0.6, name="Censored")
        )
        at_risk = (duration[members] >= times[:, None]).sum(1)
        numbers.append(
            Labels(
                times,
                0 * times - _AT_RISK_ROW * (place + 1),
                tuple(map(str, at_risk)),
                colour,
                "centre",
            )
        )
    ticks = tuple((t, f"{t:g}") for t in times)
    across = Axis(
        f"{follow_up.column}, with the numbers at risk", ticks, (-0.05 * longest, 1.05 * longest)
    )
    # The numbers share the curves' panel: one of their own would take half of a small window's.
    rows = ((-_AT_RISK_ROW * place, name) for place, name in enumerate(halves, 1))
    shares = ((share, str(share)) for share in (0, 50, 100))
    up = Axis("Survival %", (*rows, *shares), (-2.5 * _AT_RISK_ROW, 104))
    p = log_rank_p(duration[known], event[known], high[known])
    test = f" · log-rank p = {p:.2g}, unadjusted" * (not np.isnan(p))
    return Chart.single(
        across, up, (*curves, *marks, *numbers), f"{shown.label}, split at its median{test}"
    )


@survival_view("Forest plot", places={Workspace.STATISTICS: 2}, rank=11)
def hazard_ratios(scene: Scene, follow_up: FollowUp) -> Chart:
    chart = forest_plot(scene, _comparison(scene))
    across = Axis(f"Hazard ratio per {follow_up.per}", numbering=Numbering.LOG2)
    return replace(chart, facets=(replace(chart.facets[0], x=across),))


@survival_view("Proportional hazards", places={Workspace.STATISTICS: 3}, rank=11, follows="feature")
def proportional_hazards(scene: Scene, follow_up: FollowUp) -> Chart:
    shown = _Shown.of(scene)
    if np.isnan(p := shown.row["proportional_p"]):
        raise NotApplicable("This feature has no hazard ratio to check. Select another.")
    sets = RiskSets(follow_up.duration, follow_up.event)
    subjects, logs = hazard_by_event(sets, shown.values, follow_up.covariates)
    x, y = follow_up.duration[subjects], logs / np.log(2)
    periods = np.array_split(np.arange(len(x)), np.clip(len(x) // _EVENTS_A_PERIOD, 2, _PERIODS))
    middle, mean, size = np.array([(np.median(x[at]), y[at].mean(), len(at)) for at in periods]).T
    reach = 2 * y.std(ddof=1) / np.sqrt(size)
    layers: tuple[Layer, ...] = (
        Guide("y", shown.row["log2_hr"]),
        Points(x, y, shown.ids[subjects], colour="faint", size=5, name="Event"),
        Line(*strokes(middle, mean - reach, middle, mean + reach), "accent"),
        Line(middle, mean, "accent", 2, name="Mean ± 2 SE"),
    )
    verdict = "changes with time" if p < 0.05 else "shows no trend"
    caption = f"{shown.label}: the hazard ratio {verdict} (p = {p:.2g})"
    return Chart.single(Axis(follow_up.column), Axis("log2 hazard ratio"), layers, caption)
