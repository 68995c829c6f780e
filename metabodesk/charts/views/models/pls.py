"""Scores, weights and fit of the PLS family."""

from functools import partial

import numpy as np

from metabodesk.charts.chart import Axis, Bars, Chart, Choice, Facet, Guide, Layer, Line, Points
from metabodesk.charts.look import Category
from metabodesk.charts.marks import jitter, named_axis, strokes
from metabodesk.charts.models import (
    group_ellipses,
    higher_in,
    leading_labels,
    loading_marks,
    pair,
    ranked_bars,
    top_choice,
)
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.charts.views.models.pca_checks import distance_chart
from metabodesk.core.analyses.models.pls import (
    Opls,
    OplsDa,
    OplsResult,
    PlsDa,
    PlsRegression,
    PlsResult,
    SparsePlsDa,
)
from metabodesk.core.analyses.models.pls_model import PlsModel
from metabodesk.core.analyses.models.pls_validation import PlsPermutations
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.wording import count

PLS = (PlsDa, OplsDa, SparsePlsDa, PlsRegression, Opls)
_pls_view = partial(view, source=PLS)


def _sides(scene: Scene, model: PlsModel, direction: Floats) -> list[Category]:
    classes, column = model.cohort.classes, model.cohort.column
    falls, rises = direction < 0, direction > 0
    if not classes:
        return [Category(f"Falls with {column}", "down", falls), Category("Rises", "up", rises)]
    return higher_in(scene, column, classes, (falls, rises)) if len(classes) == 2 else []


def _concerned(scene: Scene, model: PlsModel) -> Mask:
    """Grey marks would otherwise stand for groups that the model was not asked about."""
    study = scene.study
    return np.isin(np.arange(len(study.samples)), model.cohort.predicted_rows) | ~study.study_rows


def _interval(model: PlsModel, name: str) -> tuple[Floats, Floats]:
    return model.features[f"{name}_low"].to_numpy(), model.features[f"{name}_high"].to_numpy()


@_pls_view("PLS scores", places={Workspace.MODELS: 0}, rank=30, in_report=True)
def pls_scores(scene: Scene, result: PlsResult) -> Chart:
    """The fitted scores separate even on noise, so they are never shown alone."""
    study, model, cohort = scene.study, result.model, result.model.cohort
    axes = [Axis(f"{name} ({r2x:.1%})") for name, r2x in zip(model.names, model.r2x, strict=True)]
    learnt = np.isin(np.arange(len(cohort.y)), cohort.rows)
    tested = np.isin(np.arange(len(cohort.y)), cohort.test_rows)
    sides = [model.scores, np.where(tested[:, None], model.scores, model.unseen_scores)]
    choices: tuple[Choice, ...] = ()
    if len(axes) > 1:
        a, b, choices = pair(scene, model.names)
    else:
        a, b, height = 0, 1, cohort.y
        if cohort.classes:
            height = height + jitter(study.samples.index)
        sides = [np.column_stack([scores, height]) for scores in sides]
        axes.append(named_axis(cohort.classes) if cohort.classes else Axis(cohort.column))
    shown = _concerned(scene, model)
    titles = "Fitted", "Cross-validated" + ", and the test set" * bool(tested.any())
    facets = []
    for scores, title, rows in zip(sides, titles, (shown & ~tested, shown), strict=True):
        x, y, layers = scores[:, a], scores[:, b], list[Layer]()
        if cohort.classes and choices:
            layers += group_ellipses(scene.categories(study, cohort.column), x, y, learnt)
        rows = rows & study.active_rows
        layers += scene.sample_points(study, x, y, rows, colour_by=cohort.column, size=6)
        facets.append(Facet(axes[a], axes[b], tuple(layers), title))
    return Chart(tuple(facets), result.verdict.sentence, 2, share_y=True, choices=choices)


@_pls_view("VIP", places={Workspace.MODELS: 1}, rank=30, in_report=True)
def pls_vip(scene: Scene, result: PlsResult) -> Chart:
    model, (most, top) = result.model, top_choice(scene)
    vip, label = model.features["vip"], "VIP, with 95% jackknife interval"
    interval, sides = _interval(model, "vip"), _sides(scene, model, model.direction)
    facet = ranked_bars(scene, vip, label, most, interval=interval, categories=sides, guide=1)
    return Chart((facet,), "A feature with a VIP over 1 weighs more than the average", choices=top)


@view("S-plot", source=(OplsDa, Opls), places={Workspace.MODELS: 1}, rank=29, in_report=True)
def s_plot(scene: Scene, result: OplsResult) -> Chart:
    table = result.model.features
    x, y = table["s_covariance"].to_numpy(), table["s_correlation"].to_numpy()
    reliable = np.sign(x) * (table["vip_low"].to_numpy() > 1)
    layers: tuple[Layer, ...] = (
        Guide("x", 0),
        Guide("y", 0),
        *scene.feature_points(table.index, x, y, _sides(scene, result.model, reliable)),
        leading_labels(scene, table.index, x, y, x * y),
    )
    facet = Facet(Axis("Covariance with the predictive score"), Axis("Correlation"), layers)
    return Chart((facet,), "Coloured where the whole interval of VIP is over 1")


@_pls_view("PLS coefficients", places={Workspace.MODELS: 1}, rank=31)
def pls_coefficients(scene: Scene, result: PlsResult) -> Chart:
    model, (most, top) = result.model, top_choice(scene)
    classes, name = model.cohort.classes, "coefficient"
    target, choices = classes[-1] if classes else model.cohort.column, top
    if len(classes) > 2:
        target, which = scene.choose("Class", {each: each for each in classes})
        name, choices = f"coefficient_{target}", which + top
    label = f"Coefficient for {target}, with 95% jackknife interval"
    facet = ranked_bars(scene, model.features[name], label, most, interval=_interval(model, name))
    return Chart((facet,), choices=choices)


@_pls_view("PLS weights and loadings", places={Workspace.MODELS: 1}, rank=32)
def pls_loadings(scene: Scene, result: PlsResult) -> Chart:
    kinds = {"Weights": ("Weight", "^w"), "Loadings": ("Loading", "^p")}
    (noun, columns), kind = scene.choose("Show", kinds)
    table, names = result.model.loadings.filter(regex=columns), result.model.names
    if len(names) == 1:
        return Chart((ranked_bars(scene, table.iloc[:, 0], f"{noun} on t1", 10),), choices=kind)
    a, b, choices = pair(scene, names)
    x, y = table.to_numpy()[:, [a, b]].T
    axes = Axis(f"{noun} on {names[a]}"), Axis(f"{noun} on {names[b]}")
    return Chart.single(*axes, loading_marks(scene, table.index, x, y), choices=kind + choices)


@_pls_view("R² and Q²", places={Workspace.MODELS: 2}, rank=30, in_report=True)
def pls_fit(scene: Scene, result: PlsResult) -> Chart:
    model, table = result.model, result.model.components
    x, q2, sd = np.arange(float(len(table))), table["q2"].to_numpy(), table["q2_sd"].to_numpy()
    series = (("r2x", "R²X", "faint"), ("r2y", "R²Y", "accent"), ("q2", "Q²", "up"))
    layers: list[Layer] = [
        Bars(at - 0.13, at + 0.13, 0 * x, table[column].to_numpy(), colour=colour, name=name)
        for at, (column, name, colour) in zip((x - 0.27, x, x + 0.27), series, strict=True)
    ]
    layers.append(Line(*strokes(x + 0.27, q2 - sd, x + 0.27, q2 + sd), "ink", 1))
    names = [f"{n} (used)" if n == len(model.r2x) else n for n in table.index]
    up = Axis("Cumulative", limits=(max(min(1.1 * q2.min(), 0), -1), 1.02))
    caption = "R² is fitted, Q² predicted"
    if not np.isclose(model.q2.mean(), q2[len(model.r2x) - 1]):
        caption += ". The verdict's Q² also allows for the choice of components"
    return Chart.single(named_axis(names, "Components"), up, layers, caption)


@_pls_view("PLS T² and distance", places={Workspace.MODELS: 2}, rank=31)
def pls_distances(scene: Scene, result: PlsResult) -> Chart:
    shown = _concerned(scene, result.model) & scene.study.sample_like
    return distance_chart(scene, result.model.residuals, shown)


@_pls_view("Permutation plot", places={Workspace.MODELS: 3}, rank=30, in_report=True)
def pls_permutations(scene: Scene, test: PlsPermutations) -> Chart:
    x, layers = test.correlation, list[Layer]([Guide("y", 0)])
    q2 = np.append(test.observed, test.shuffled)
    for name, y, colour in (("R²Y", test.r2y, "accent"), ("Q²", q2, "up")):
        intercept = test.intercept(y)
        legend = f"{name} {y[0]:z.2f}, intercept {intercept:z.2f}"
        layers += [
            Line(np.array([0.0, 1]), np.array([intercept, y[0]]), colour, 1, dashed=True),
            Points(x[1:], y[1:], colour=colour, size=4, opacity=0.5),
            Points(x[:1], y[:1], colour=colour, size=10, name=legend),
        ]
    across = Axis("Correlation of the shuffled labels with the true ones", limits=(-0.02, 1.03))
    caption = f"p = {test.p:.2g} from {count(len(test.shuffled), 'permutation')}"
    return Chart.single(across, Axis("R²Y and Q² (one repeat)"), layers, caption)


@view("Features kept", source=(SparsePlsDa,), places={Workspace.MODELS: 2}, rank=31)
def pls_keeps(scene: Scene, result: PlsResult) -> Chart:
    if len(table := result.model.keeps) < 2:
        raise NotApplicable("Set Features to auto to compare several numbers.")
    x, q2, sd = np.arange(float(len(table))), table["q2"].to_numpy(), table["q2_sd"].to_numpy()
    layers = Line(x, q2, "accent"), Line(*strokes(x, q2 - sd, x, q2 + sd), "ink", 1), Points(x, q2)
    names = [f"{n} (used)" if n == result.model.keep else n for n in table.index]
    return Chart.single(named_axis(names, "Features per component"), Axis("Q² ± SD"), layers)
