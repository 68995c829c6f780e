"""The inner workings of ComBat, and of the corrections for hidden trends."""

import numpy as np

from metabodesk.charts.chart import Axis, Bars, Chart, Facet, Guide, Layer, Line, Numbering, Points
from metabodesk.charts.marks import diagonal, histogram, named_axis
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.charts.views.preprocessing.shared import step_input
from metabodesk.charts.views.quality.arrangement import by_order
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.inference.association import adjusted_r2
from metabodesk.core.steps.correct.combat import CombatFit
from metabodesk.core.steps.correct.hidden_trends import Trends
from metabodesk.core.steps.correct.rrmix import EffectProbabilities
from metabodesk.core.wording import count

_WORTH_NAMING = 0.1  # a share of a trend's variance


@view("ComBat's estimates", places={Workspace.STEP: 1}, rank=45)
def combat_estimates(scene: Scene, fit: CombatFit) -> Chart:
    batches = {f"Batch {name or '(none)'}": at for at, name in enumerate(fit.design.names)}
    (index, choices), features = scene.choose("Batch", batches), scene.study.features.index
    observed = fit.observed[index]
    if np.isnan(observed).all():
        raise NotApplicable("No feature was corrected in this batch.")
    shifts = scene.feature_points(features, observed, fit.shift[index], size=4)
    across, unshrunk = Axis("Observed shift (log2)"), diagonal(observed, "No shrinkage")
    facets = [Facet(across, Axis("Removed shift (log2)"), (unshrunk, *shifts))]
    if not fit.mean_only:
        points = scene.feature_points(features, observed, fit.spread[index], size=4)
        facets.append(Facet(across, Axis("Spread divided by"), (Guide("y", 1), *points)))
    return Chart(tuple(facets), "One point a feature", columns=len(facets), choices=choices)


@view("Trends removed", places={Workspace.STEP: 1}, rank=10, in_report=True)
def trend_scores(scene: Scene, trends: Trends) -> Chart:
    if trends.scores.columns.empty:
        raise NotApplicable("No trend was removed, so the values are unchanged.")
    study = scene.study
    shown = scene.choice("Trend", trends.scores.columns)
    scores = trends.scores[shown.current].to_numpy()
    layout = by_order(study)
    points = scene.sample_points(study, layout.x, scores, study.sample_like, size=6)
    rows = study.study_rows
    sheet = step_input(scene).samples[rows]
    shares = {name: adjusted_r2(scores[rows, None], sheet[name])[0] for name in sheet}
    notable = sorted((n for n in shares if shares[n] >= _WORTH_NAMING), key=lambda n: -shares[n])
    follows = ", ".join(f"{name} (R² {shares[name]:.2f})" for name in notable[:3])
    caption = f"{shown.current} follows {follows or 'no sample column'}"
    return layout.chart(Axis(f"{shown.current} (SD)"), (Guide("y", 0), *points), caption, shown)


@view("Number of trends", places={Workspace.STEP: 0}, rank=10)
def trend_count(scene: Scene, trends: Trends) -> Chart:
    found = trends.scores.shape[1]
    if trends.number.inflation is not None:
        return _inflation_chart(trends.number.inflation, found)
    shown = min(max(found + 5, 10), len(trends.explained))
    x, share = np.arange(1.0, shown + 1), 100 * trends.explained[:shown]
    layers: list[Layer] = [
        Bars(x[at] - 0.4, x[at] + 0.4, 0 * x[at], share[at], colour=colour, name=name)
        for at, colour, name in ((x <= found, "accent", "Removed"), (x > found, "faint", "Kept"))
        if at.any()
    ]
    if trends.number.by_chance is not None:
        limit = 100 * trends.number.by_chance[:shown]
        layers.append(Line(x, limit, "bad", dashed=True, name="Limit by chance"))
    ticks = tuple((float(place), f"{place:.0f}") for place in x)
    facet = Facet(Axis("Component", ticks), Axis("Variance within groups (%)"), tuple(layers))
    removed = np.nansum(share[:found])
    caption = f"{count(found, 'component')}: {removed:.0f}% of the variance within groups"
    return Chart((facet,), caption)


def _inflation_chart(inflation: Floats, found: int) -> Chart:
    x, y = np.arange(float(len(inflation))), np.log10(inflation)
    up = Axis("Variance inflation", numbering=Numbering.LOG10)
    caption = "How much more the number of false hits varies than among unrelated features"
    layers = Line(x, y), Points(x, y), Guide("x", found, "Chosen")
    return Chart.single(named_axis(range(len(x)), "Factors removed"), up, layers, caption)


@view("Probability of an effect", places={Workspace.STEP: 2}, rank=5, in_report=True)
def effect_probabilities(scene: Scene, found: EffectProbabilities) -> Chart:
    if (known := found.by_feature.dropna()).empty:
        raise NotApplicable("There are too few subjects for the model to tell.")
    bars = histogram(known.to_numpy(), np.linspace(0, 1, 21), known.index.to_numpy(object))
    caption = f"Over 0.9 for {(known > 0.9).sum():,} of {count(len(known), 'feature')}"
    across = Axis(f"Probability of an effect of {found.of}", limits=(0, 1))
    return Chart.single(across, Axis("Features"), (bars,), caption)
