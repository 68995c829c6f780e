"""Where values are missing, and how they were imputed."""

from dataclasses import replace

import numpy as np

from metabodesk.charts.chart import Axis, Chart, Facet, Image, Labels, Layer, Line, Offer
from metabodesk.charts.look import Category
from metabodesk.charts.marks import histogram, horizontal_bars, strokes
from metabodesk.charts.notes import Note, Notes
from metabodesk.charts.palette import CATEGORIES, resolve
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.charts.views.preprocessing.shared import (
    mean_log2,
    mean_log2_axis,
    some_features,
    step_input,
)
from metabodesk.charts.views.quality.arrangement import injection_groups, row_axis
from metabodesk.core.analyses.quality.compare_imputation import (
    PATTERNS,
    CompareImputation,
    ImputationErrors,
)
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.recipe.catalogue import step_kinds
from metabodesk.core.recipe.processed import Processed
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.steps.impute.auto import ImputeAuto
from metabodesk.core.steps.impute.base import Imputation, gap_warnings
from metabodesk.core.steps.intensities import logarithmic_scale
from metabodesk.core.study.study import Origin, Study

_LOW, _RANDOM = CATEGORIES[4], CATEGORIES[0]
_MOST_MAP_ROWS = 150  # a panel has no more pixels


@view("Map of gaps", places={Workspace.QUALITY: 1}, rank=14, in_report=True)
def gap_map(scene: Scene, processed: Processed) -> Chart:
    return _map(scene, processed.raw)


@view("Map of gaps", places={Workspace.STEP: 0}, rank=11)
def imputed_map(scene: Scene, imputation: Imputation) -> Chart:
    return _map(scene, step_input(scene))


@view("Gaps by intensity", places={Workspace.QUALITY: 3}, rank=15)
def gaps_by_intensity(scene: Scene, processed: Processed) -> Chart:
    return _by_intensity(scene, processed.raw, [])


@view("Gaps by intensity", places={Workspace.STEP: 1}, rank=10)
def imputed_by_intensity(scene: Scene, imputation: Imputation) -> Chart:
    rows = scene.study.active_rows
    low = (scene.study.origin[rows] == Origin.BELOW_LIMIT).sum(0)
    other = scene.study.estimated(rows).sum(0)
    causes = [
        Category("Below the limit", _LOW, low > other),
        Category("Random or unsure", _RANDOM, (other >= low) & (other > 0)),
    ]
    return _by_intensity(scene, step_input(scene), causes)


def _by_intensity(scene: Scene, study: Study, causes: list[Category]) -> Chart:
    gaps = ~study.measured(study.active_rows)
    level, missing = mean_log2(study), 100 * gaps.sum(0) / max(len(gaps), 1)
    if not missing.any() or np.isnan(level).all():
        raise NotApplicable("There are no gaps, or no positive intensities.")
    order = np.argsort(level)[: nanstats.count(level)]
    parts = np.array_split(order, min(10, len(order)))
    x, y = np.array([(np.median(level[part]), missing[part].mean()) for part in parts]).T
    points = scene.feature_points(study.features.index, level, missing, causes, size=5)
    layers: tuple[Layer, ...] = (*points, Line(x, y, "ink", 2, name="Mean"))
    caption = f"The weakest features lack {y[0]:.1f}% of their values, the strongest {y[-1]:.1f}%"
    return Chart.single(mean_log2_axis(scene), Axis("Missing (%)"), layers, caption)


def _map(scene: Scene, study: Study) -> Chart:
    """Features with gaps from the weakest up, in bands where there are many."""
    gaps = ~study.measured()
    features = np.flatnonzero(gaps[study.active_rows].any(0))
    if not len(features):
        raise NotApplicable("There are no gaps.")
    features = features[np.argsort(np.nan_to_num(mean_log2(study)[features], nan=-np.inf))]
    by_group, choices = scene.choose("Arrange", {"By order": False, "By group": True})
    if not (drawn := study.active_rows & scene.drawn(study)).any():
        raise NotApplicable("Every injection is hidden.")
    rows = study.in_run_order(drawn)
    if by_group:
        kinds = injection_groups(scene, study)
        sections = {kind.name: rows[kind.members[rows]] for kind in kinds}
    else:
        sections = {name: at[drawn[at]] for name, at in study.batches.items()}
    sections = {name: at for name, at in sections.items() if len(at)}
    rows, sizes = np.concatenate(list(sections.values())), np.array([*map(len, sections.values())])
    starts = np.linspace(0, len(features), min(len(features), _MOST_MAP_ROWS) + 1).astype(int)
    banded = np.add.reduceat(gaps[rows][:, features], starts[:-1], axis=1, dtype=np.float32)
    shares = 100 * banded.T / np.diff(starts)[:, None]
    one_each = len(shares) == len(features)
    image = Image(
        np.where(shares > 0, shares, np.nan),
        0,
        100,
        (resolve("faint"), _LOW, _LOW),
        study.features.index.to_numpy(object)[features] if one_each else None,
        column_ids=study.samples.index.to_numpy(object)[rows],
        name="" if one_each else "Missing (%)",
    )
    borders = sizes.cumsum()[:-1] - 0.5
    lines = strokes(borders, 0 * borders - 0.5, borders, 0 * borders + len(shares) - 0.5)
    ticks = tuple(zip((sizes.cumsum() - (sizes + 1) / 2).tolist(), sections, strict=True))
    label = "Injections" if by_group or len(sections) == 1 else "Batch, in run order"
    x = Axis(label, ticks if len(ticks) > 1 else (), per_injection=True)
    share = float(gaps[study.active_rows].mean())
    caption = f"{share:.1%} missing, in {len(features):,} of {gaps.shape[1]:,} features"
    caption += ": check the peak picking" if gap_warnings(share) else ""
    layers = image, Line(*lines, "muted", 1)
    return Chart.single(x, Axis("Weak → strong", ticks=()), layers, caption, choices)


@view("Imputed values", places={Workspace.STEP: 0}, rank=10, in_report=True)
def imputed_values(scene: Scene, imputation: Imputation) -> Chart:
    study = scene.study
    cells = study.active_rows, some_features(study)
    logs = logarithmic_scale(step_input(scene)).from_linear(study.linear(cells))
    measured, origin = study.measured(cells), study.origin[cells]
    known = np.where(measured, logs, np.nan)
    scaled = nanstats.ratio(logs - nanstats.mean(known), nanstats.sd(known))
    if np.isnan(scaled[~measured]).all():
        raise NotApplicable("No gaps were filled in features that vary.")
    edges = np.linspace(-8, 4, 61)
    filled = (~measured & ~np.isnan(scaled)).sum()
    layers: list[Layer] = []
    for members, total, colour, name in (
        (measured, (measured & ~np.isnan(scaled)).sum(), "faint", "Measured"),
        (
            ~measured & ~np.isnan(scaled) & (origin != Origin.BELOW_LIMIT),
            filled,
            _RANDOM,
            "Random or unsure",
        ),
        (origin == Origin.BELOW_LIMIT, filled, _LOW, "Below the limit"),
    ):
        if members.any():
            bars = histogram(scaled[members], edges, colour=colour, name=name, opacity=0.65)
            layers.append(replace(bars, y1=100 * bars.y1 / total))
    across = Axis("Standard deviations from the feature's mean")
    caption = f"{imputation.share:.1%} of the values are imputed"
    return Chart.single(across, Axis("Share (%)"), layers, caption)


@view("Which method?", places={Workspace.STEP: 1}, rank=20)
def which_imputation(scene: Scene, imputation: Imputation) -> Notes:
    text = "Hide known values of this study, and see how well each method estimates them."

    def compare(recipe: Recipe) -> Recipe:
        has_one = any(isinstance(analysis, CompareImputation) for analysis in recipe.analyses)
        return recipe if has_one else recipe.adding(CompareImputation())

    where = Note("The result appears in the Quality workspace.", view="imputation_errors")
    return Notes((Note(text, offer=Offer("Compare", compare)), where))


@view(
    "Imputation methods",
    source=(CompareImputation,),
    places={Workspace.QUALITY: 3},
    rank=60,
    in_report=True,
)
def imputation_errors(scene: Scene, found: ImputationErrors) -> Chart:
    kinds, facets = found.errors.index.tolist(), list[Facet]()
    y = np.arange(len(kinds), dtype=float)
    titles = {kind: step_kinds()[kind].title.removesuffix(" imputation") for kind in kinds}
    titles[ImputeAuto.kind] = "Automatic"
    axis = row_axis(titles[kind] + " •" * (kind == found.in_use) for kind in kinds)
    for pattern, title in PATTERNS.items():
        errors = found.errors[pattern].to_numpy(float)
        best = errors == errors.min()
        bars = horizontal_bars(errors, best), horizontal_bars(errors, ~best, "faint")
        labels = Labels(errors, y, tuple(f"{error:.2f}" for error in errors), side="beside")
        x = Axis(ticks=(), limits=(0, 1.45 * errors.max() or 1))
        facets.append(Facet(x, replace(axis, ticks=()) if facets else axis, (*bars, labels), title))
    in_use = " (• is in use)" if found.in_use else ""
    caption = f"Error on hidden values, in standard deviations{in_use}"
    return Chart(tuple(facets), caption, columns=len(facets))
