"""The metric that a filter tests, with its limit to drag."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from metabodesk.charts.chart import (
    Axis,
    Chart,
    Choice,
    Guide,
    Labels,
    Layer,
    Numbering,
    Offer,
    Points,
)
from metabodesk.charts.marks import histogram
from metabodesk.charts.notes import Note, Notes
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.charts.views.preprocessing.shared import mean_log2, mean_log2_axis, step_input
from metabodesk.charts.views.quality.arrangement import arrange, sample_labels
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.recipe.edits import Keep
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.steps.filter.base import Criterion, FilterLimits, Judgement
from metabodesk.core.steps.filter.samples import InjectionCheck
from metabodesk.core.wording import capitalised, count

_BARS = 50
_MOST_LISTED = 40


@dataclass(frozen=True, eq=False)
class _CriterionAxis:
    """A criterion on its axis. Far outliers sit at the ends."""

    criterion: Criterion
    places: Floats
    edges: Floats
    axis: Axis

    @classmethod
    def of(cls, criterion: Criterion) -> _CriterionAxis:
        places = _placed(criterion, criterion.figures)
        limit = float(_placed(criterion, criterion.limit))
        if not len(known := places[np.isfinite(places)]):
            raise NotApplicable(f"No feature's {criterion.name} could be calculated.")
        lower, upper = np.quantile(known, [0.1, 0.9])
        reach = 1.5 * (upper - lower) or np.inf
        if criterion.unit == "%" and known.max() <= 100:  # a share has no far outliers
            reach = np.inf
        # What fails must lie clearly beyond the limit, never on it.
        low = min(max(known.min(), min(lower, limit) - reach), limit)
        high = max(min(known.max(), max(upper, limit) + reach), limit)
        # Counts come in steps, and a bar must span a whole number of them.
        step = max(min(np.diff(np.unique(known)), default=0), (high - low) / 1e4) or 1
        width = step * max(np.ceil((high - low) / _BARS / step), 1)
        # The limit is an edge, so that no bar is partly removed.
        steps = np.arange(int((low - limit) // width), int((high - limit) // width) + 2)
        edges = limit + width * (steps - 1e-6)
        unit = f" ({criterion.unit})" if criterion.unit else ""
        numbering = Numbering.LOG10 if criterion.logarithmic else Numbering.LINEAR
        axis = Axis(capitalised(criterion.name) + unit, numbering=numbering)
        return cls(criterion, places.clip(edges[0], edges[-1]), edges, axis)


def _placed(criterion: Criterion, values: Floats | float) -> Floats:
    return np.log10(np.maximum(values, 1e-3)) if criterion.logarithmic else np.asarray(values)


def _guide(criterion: Criterion, axis: Literal["x", "y"], counted: Mask, noun: str) -> Guide:
    def value(place: float) -> float:
        """To two digits: a user who drags to 20% does not mean 20.1%."""
        return float(f"{10 ** min(place, 300) if criterion.logarithmic else place:.2g}")

    def label(limit: float) -> str:
        going = (criterion.fails(limit) & counted).sum()
        return f"{count(going, noun)} out at {limit:.4g}{criterion.unit}"

    place = float(_placed(criterion, criterion.limit))
    guide = Guide(axis, place, label(criterion.limit), criterion.parameter, colour="ink")
    return replace(
        guide,
        to_parameter=lambda at: criterion.to_parameter(value(at)),
        while_dragging=lambda at: label(value(at)),
    )


def _chosen(
    scene: Scene, limits: FilterLimits
) -> tuple[_CriterionAxis, list[Guide], Mask, tuple[Choice, ...]]:
    """The chosen criterion, its guides, and the features removed for any reason."""
    names = {capitalised(criterion.name): criterion.name for criterion in limits.criteria}
    name, choices = scene.choose("Criterion", names)
    criteria = [criterion for criterion in limits.criteria if criterion.name == name]
    removed = criteria[0].ids.isin(list(scene.processed.stages[-1].result.removed_features))
    spared = np.any([c.fails() for c in criteria], axis=0) & ~removed
    guides = [_guide(criterion, "x", ~spared, "feature") for criterion in criteria]
    return _CriterionAxis.of(criteria[0]), guides, removed, choices


@view("Filter limit", places={Workspace.STEP: 0}, rank=10, in_report=True)
def filter_limit(scene: Scene, limits: FilterLimits) -> Chart:
    shown, guides, removed, choices = _chosen(scene, limits)
    ids, edges = shown.criterion.ids.to_numpy(object), shown.edges
    kept = histogram(shown.places[~removed], edges, ids[~removed], name="Kept")
    gone = histogram(shown.places[removed], edges, ids[removed], colour="up", name="Removed")
    gone = replace(gone, y0=kept.y1, y1=kept.y1 + gone.y1)
    layers: list[Layer] = [kept, gone, *guides]
    second, tallest = np.sort(np.append(gone.y1, 0))[-2:]
    top = 1.2 * tallest  # leaves room for the count
    if tallest > 5 * max(second, 4):  # such as the complete features, which would flatten the rest
        top, bar = 2.5 * max(second, 4), int(gone.y1.argmax())
        layers.append(Labels(edges[bar : bar + 1], np.array([0.7 * top]), (f"{tallest:,.0f} ↑",)))
    caption = f"{removed.sum():,} of {count(len(ids), 'feature')} removed"
    tested = [c.fails() for c in limits.criteria if c.name == shown.criterion.name]
    if others := (removed & ~np.any(tested, axis=0)).sum():
        caption += f", {others:,} of them by the step's other limits"
    if unknown := np.isnan(shown.places).sum():
        caption += f"; {unknown:,} have no {shown.criterion.name}"
    height = Axis("Features", limits=(0, top))
    return Chart.single(shown.axis, height, layers, caption, choices)


@view("Kept and removed", places={Workspace.STEP: 1}, rank=10)
def filter_scatter(scene: Scene, limits: FilterLimits) -> Chart:
    shown, guides, removed, choices = _chosen(scene, limits)
    level, ids = mean_log2(step_input(scene)), shown.criterion.ids.to_numpy(object)
    placed = np.isfinite(level) & np.isfinite(shown.places)
    points = [
        Points(shown.places[at], level[at], ids[at], "feature", colour, size=5, opacity=0.6, name=n)
        for members, colour, n in ((~removed, "accent", "Kept"), (removed, "up", "Removed"))
        if (at := members & placed).any()
    ]
    layers: tuple[Layer, ...] = (*points, *(replace(guide, label="") for guide in guides))
    hint = "To keep a removed feature, select it and choose Restore or Keep"
    return Chart.single(shown.axis, mean_log2_axis(scene), layers, "", choices, hint)


@view("Removed features", places={Workspace.STEP: 1}, rank=20)
def removed_features(scene: Scene, judgement: Judgement) -> Notes:
    reasons = scene.processed.stages[-1].result.removed_features
    labels = step_input(scene).features["label"]
    notes = [
        Note(f"{labels[name]}: {why}", features=(name,), offer=Offer("Keep", partial(_keep, name)))
        for name, why in list(reasons.items())[:_MOST_LISTED]
    ]
    if rest := tuple(reasons)[_MOST_LISTED:]:
        notes.append(Note(f"{len(rest):,} more are listed in the Features table.", features=rest))
    return Notes(tuple(notes) or (Note("No feature was removed.", "good"),))


def _keep(feature: str, recipe: Recipe) -> Recipe:
    return replace(recipe, keeps=(*recipe.keeps, Keep(feature=feature)))


@view("Signal of injections", places={Workspace.STEP: 0}, rank=10)
def injection_drop(scene: Scene, check: InjectionCheck) -> Chart:
    criterion = replace(check.drop, logarithmic=True)
    places = _placed(criterion, criterion.figures)
    limit = float(_placed(criterion, criterion.limit))
    places[np.isinf(places)] = max(places[np.isfinite(places)].max(), limit) + 0.5
    counted = places[step_input(scene).sample_like]
    low, high = min(counted.min(), 0) - 0.15, max(counted.max(), limit) + 0.3
    axis = Axis("Times below the run", limits=(low, high), inverted=True, numbering=Numbering.LOG10)
    caption = "Each injection's median ratio to the run's typical spectrum"
    guide = _guide(criterion, "y", step_input(scene).active_rows, "injection")
    return _injections(scene, criterion, places, axis, guide, caption)


@view("Gaps of injections", places={Workspace.STEP: 1}, rank=10)
def injection_gaps(scene: Scene, check: InjectionCheck) -> Chart:
    median = nanstats.median(check.gaps.figures[step_input(scene).active_rows])
    caption = f"The median injection lacks {median:.1f}% of the features"
    guide = _guide(check.gaps, "y", step_input(scene).active_rows, "injection")
    most = max(check.gaps.figures[scene.study.sample_like].max(), 5)
    if check.gaps.limit >= 100:
        guide = replace(guide, value=min(1.2 * most, 100), label="No limit; drag to set one")
    top = max(most, guide.value)
    axis = Axis("Missing (%)", limits=(-0.03 * top, 1.15 * top))
    return _injections(scene, check.gaps, check.gaps.figures, axis, guide, caption)


def _injections(
    scene: Scene, criterion: Criterion, y: Floats, axis: Axis, guide: Guide, caption: str
) -> Chart:
    study, judged = scene.study, step_input(scene).active_rows
    layout = arrange(scene, study)
    layers: tuple[Layer, ...] = (
        *scene.sample_points(study, layout.x, y, study.sample_like, size=5.5),
        sample_labels(study, layout.x, y, judged & criterion.fails(), y),
        guide,
    )
    return layout.chart(axis, layers, caption)
