"""The values of the study samples before and after a transformation or scaling."""

from collections.abc import Iterable

import numpy as np

from metabodesk.charts.chart import Axis, Chart, Facet, Line, Points
from metabodesk.charts.marks import histogram
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.charts.views.preprocessing.shared import (
    every_nth,
    mean_log2,
    mean_log2_axis,
    some_features,
    step_input,
)
from metabodesk.core.analyses.univariate.assumption_tests import shapiro_wilk
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.recipe.context import Context
from metabodesk.core.steps.intensities import by_feature
from metabodesk.core.steps.transform.scaling import Scaled
from metabodesk.core.study.scale import Scale
from metabodesk.core.study.units import quantity
from metabodesk.core.wording import capitalised

_COLOURS = ("muted", "accent")  # before and after
_MOST_TESTED = 5000  # rows, as far as the test's p-value is valid


def _measured(scene: Scene, columns: slice) -> dict[str, Floats]:
    """Imputed values would shape the picture."""
    cells = scene.study.study_rows, columns
    measured = scene.study.measured(cells)
    sides = {"Before": step_input(scene), "After": scene.study}
    return {name: np.where(measured, s.values[cells], np.nan) for name, s in sides.items()}


def _sides(scene: Scene) -> dict[str, Floats]:
    values = _measured(scene, some_features(scene.study))
    _check_varying(nanstats.sd(side) for side in values.values())
    return values


def _check_varying(sds: Iterable[Floats]) -> None:
    if not all((sd > 0).any() for sd in sds):
        raise NotApplicable("No feature varies between study samples.")


def _normality(sides: dict[str, Floats]) -> str:
    tests = [shapiro_wilk(v[every_nth(len(v), _MOST_TESTED)]).p for v in sides.values()]
    if np.isnan(tests).all():
        return "Too few study samples to test for normality"
    before, after = ((p >= 0.05).sum() / max(nanstats.count(p), 1) for p in tests)
    return f"Features that pass Shapiro–Wilk (p ≥ 0.05): {before:.0%} before, {after:.0%} after"


def _histograms(sides: dict[str, Floats], units: tuple[str, str]) -> tuple[Facet, ...]:
    facets: list[Facet] = []
    for (title, values), unit, colour in zip(sides.items(), units, _COLOURS, strict=True):
        known = values[~np.isnan(values)]
        low, high = np.quantile(known, [0.001, 0.99], method="nearest")
        known = known[(known >= low) & (known <= high)] if high > low else known
        size = int(np.log10(max(abs(low), abs(high), 1))) // 3 * 3
        edges = np.linspace(low, high if high > low else low + 1, 41) / 10**size
        bars = histogram(known / 10**size, edges, colour=colour)
        x = Axis(f"{unit} (× 1e{size})" if size else unit)
        facets.append(Facet(x, Axis("" if facets else "Values", ticks=()), (bars,), title))
    return tuple(facets)


@view("Histogram", places={Workspace.STEP: 0}, rank=12, in_report=True)
def transform_histogram(scene: Scene, scale: Scale) -> Chart:
    sides, what = _sides(scene), quantity(scene.study)
    facets = _histograms(sides, (capitalised(what), f"{scale.name} {what}"))
    return Chart(facets, _normality(sides), columns=2)


@view("Q-Q plot", places={Workspace.STEP: 0}, rank=13)
def transform_qq(scene: Scene, scale: Scale) -> Chart:
    from scipy.special import ndtr

    sides, facets = _sides(scene), list[Facet]()
    normal = np.linspace(-3, 3, 61)
    for (title, values), colour in zip(sides.items(), _COLOURS, strict=True):
        scaled = nanstats.ratio(values - nanstats.mean(values), nanstats.sd(values))
        seen = np.quantile(scaled[~np.isnan(scaled)], ndtr(normal))
        layers = (
            Line(normal, normal, "faint", dashed=True),
            Points(normal, seen, colour=colour, size=4),
        )
        facets.append(Facet(Axis("Normal quantile"), Axis("Autoscaled values"), layers, title))
    return Chart(tuple(facets), _normality(sides), columns=2, share_y=True)


@view("Mean against SD", places={Workspace.STEP: 1}, rank=12)
def transform_spread(scene: Scene, scale: Scale) -> Chart:
    ids, facets, trends = scene.study.features.index, list[Facet](), []

    def moments(block: slice) -> Floats:
        sides = _measured(scene, block).values()
        return np.array([(nanstats.mean(values), nanstats.sd(values)) for values in sides])

    sides = by_feature(moments, scene.study, Context())
    _check_varying(sides[:, 1])
    for title, (mean, sd) in zip(("Before", "After"), sides, strict=True):
        order = np.argsort(np.where(np.isnan(sd), np.nan, mean))[: nanstats.count(sd)]
        rank = np.full(len(ids), np.nan)
        rank[order] = np.linspace(0, 100, len(order))
        parts = np.array_split(order, min(10, len(order)))
        x, y = np.array([(rank[part].mean(), np.median(sd[part])) for part in parts]).T
        usual = float(np.median(sd[sd > 0]))
        top = 1.6 * max(y.max() / usual, 2)
        points = scene.feature_points(ids, rank, sd / usual, size=4)
        height = Axis("" if facets else "SD / median SD", limits=(0, top))
        axes = Axis("Rank of the mean (%)"), height
        facets.append(Facet(*axes, (*points, Line(x, y / usual, "ink", 2)), title))
        trends.append(f"{y[-1] / y[0]:,.{0 if y[-1] > 10 * y[0] else 2}f}×" if y[0] else "unknown")
    caption = "SD of the strongest features over the weakest: {} before, {} after".format(*trends)
    return Chart(tuple(facets), caption, columns=2)


@view("Histogram", places={Workspace.STEP: 1}, rank=12)
def scaling_histogram(scene: Scene, scaled: Scaled) -> Chart:
    facets = _histograms(_sides(scene), ("Value", "Scaled value"))
    return Chart(facets, "Measured values of the study samples", columns=2)


@view("Weight in models", places={Workspace.STEP: 0}, rank=10)
def scaling_weights(scene: Scene, scaled: Scaled) -> Chart:
    before, facets, leading = step_input(scene), list[Facet](), []
    level, variance = mean_log2(before), nanstats.variance(before.values[before.study_rows])
    _check_varying([variance])
    for title, weight in (("Before", variance), ("After", variance / scaled.divisors**2)):
        weight = weight / nanstats.mean(weight)
        points = scene.feature_points(before.features.index, level, weight.round(9), size=4)
        facets.append(Facet(mean_log2_axis(scene), Axis("Relative variance"), points, title))
        ordered = np.sort(weight[~np.isnan(weight)])
        leading.append(ordered[-max(len(ordered) // 10, 1) :].sum() / ordered.sum())
    caption = "The top tenth of features holds {:.0%} of the variance before, {:.0%} after"
    return Chart(tuple(facets), caption.format(*leading), columns=2, share_y=True)
