"""The validation of a model, and its predictions."""

from functools import partial

import numpy as np
import pandas as pd

from metabodesk.charts.chart import (
    Area,
    Axis,
    Chart,
    Choice,
    Facet,
    Guide,
    Image,
    Labels,
    Layer,
    Line,
    Points,
)
from metabodesk.charts.marks import diagonal, histogram, jitter, named_axis, strokes
from metabodesk.charts.models import CELL_COLOURS, cell_texts, feature_labels
from metabodesk.charts.notes import Note, Notes
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.core.analyses.models.base import Model
from metabodesk.core.analyses.models.classify import ChosenLearners, Classify, Regress
from metabodesk.core.analyses.models.panel import BiomarkerPanel
from metabodesk.core.analyses.models.pls import Opls, OplsDa, PlsDa, PlsRegression, SparsePlsDa
from metabodesk.core.analyses.models.predictions import Performance, Predictions
from metabodesk.core.analyses.models.roc_curves import band, curve
from metabodesk.core.analyses.models.verdict import ModelVerdict, PermutationTest
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.inference.resampling import Outcome
from metabodesk.core.wording import count, listing

CLASSIFIERS = (PlsDa, OplsDa, SparsePlsDa, Classify, BiomarkerPanel)
MODELS = (*CLASSIFIERS, PlsRegression, Opls, Regress)
_classifier_view = partial(view, source=CLASSIFIERS)
learner_view = partial(view, source=(Classify, BiomarkerPanel, Regress))
_validation_view = partial(view, source=MODELS, places={Workspace.MODELS: 3})


def roc_axes(negative: str, positive: str) -> tuple[Axis, Axis]:
    label = f"1 − specificity (negative: {negative}; positive: {positive})"
    return Axis(label, limits=(-0.02, 1.02)), Axis(f"Sensitivity: {positive}", limits=(-0.03, 1.04))


def roc_layers(scores: Floats, outcome: Outcome, number: int) -> list[Layer]:
    """One class's curve over all repeats of `scores`, on its 95% band."""
    rates, low, high = band(scores, outcome, number)
    return [
        Line(np.array([0.0, 1]), np.array([0.0, 1]), "faint", 1, dashed=True),
        Area(np.r_[rates, rates[::-1]], np.r_[low, high[::-1]], name="95% band"),
        Line(*curve(scores.ravel(), np.tile(outcome.y == number, len(scores))), "accent", 2),
    ]


def _chosen(scene: Scene, found: Predictions) -> tuple[Performance, tuple[Choice, ...]]:
    if not found.cohort.classes:
        raise NotApplicable("This plot needs a model of groups.")
    tested = {"Test set": found.tested} if found.tested else {}
    return scene.choose("Samples", {"Cross-validated": found.validated[0], **tested})


def _summary(performance: Performance) -> str:
    metrics = performance.figures
    if not performance.outcome.classes:
        return f"typical error (RMSE) {metrics['rmse']:.3g}"
    auc = "AUC {auc:.2f} ({auc_low:.2f}–{auc_high:.2f}), ".format(**metrics)
    return auc * (metrics["auc_low"] >= 0) + f"balanced accuracy {metrics['balanced_accuracy']:.0%}"


@_validation_view("Model verdict", rank=10, in_report=True)
def model_verdict(scene: Scene, verdict: ModelVerdict) -> Notes:
    assert scene.analysed
    result, found = scene.analysed.result, scene.analysed.require(Predictions)
    cohort, own = found.cohort, found.validated[0]
    subjects = f" of {count(own.outcome.subject_count, 'subject')}" * cohort.has_repeats
    analysis, summary = scene.analysed.analysis, result.tables["summary"].iloc[0]
    bootstrap = isinstance(analysis, Model) and analysis.validation == "bootstrap"
    how = "Validated by bootstrap" if bootstrap else "Cross-validated"
    validated = f"{how} on {count(len(cohort.rows), 'sample')}{subjects}"
    test_view = "permutations" if result.diagnostic(PermutationTest) else ""
    error_view = "confusion" if cohort.classes else "predictions"
    notes = [
        Note(verdict.sentence, verdict.level, test_view),
        Note(f"{validated}: {_summary(own)}.", view=error_view),
    ]
    if bootstrap and cohort.classes:
        notes.append(Note(f"Balanced accuracy by .632+: {summary['balanced_accuracy_632']:.0%}."))
    elif bootstrap:
        notes.append(Note(f"RMSE by .632+: {summary['rmse_632']:.3g}."))
    if pd.notna(summary.get("oob_error")):
        notes.append(Note(f"Out-of-bag error: {summary['oob_error']:.1%}."))
    if "equation" in summary:
        cut = f"Above {summary['cut_off']:.4g}, a sample counts as {cohort.classes[1]}."
        members = tuple(result.tables[""].index)
        notes.append(Note(f"Score = {summary['equation']}. {cut}", features=members))
    elif "in_panel" in (table := result.tables[""]):
        best = table["importance"][table["in_panel"]].sort_values(ascending=False).index
        names = listing(feature_labels(scene, best), 10)
        notes.append(Note(f"The panel: {names}.", features=tuple(best)))
    ids = scene.study.samples.index
    if found.tested:
        text = f"Test set of {count(len(cohort.test_rows), 'sample')}: {_summary(found.tested)}."
        unproven = found.tested.figures.get("auc_low", 1) <= 0.5
        samples = tuple(ids[cohort.test_rows])
        notes.append(Note(text, "warn" if unproven else "info", samples=samples))
    if len(new := cohort.unlabelled_rows):
        text = f"Predicted for {count(len(new), 'sample')} without a label."
        notes.append(Note(text, view="predictions", samples=tuple(ids[new])))
    notes += [Note(text, "warn") for text in result.warnings.values()]
    title = own.name if isinstance(analysis, ChosenLearners) else analysis.title
    return Notes(tuple(notes), f"{title}, predicting {cohort.column}{cohort.positive_phrase}")


@_validation_view("Permutation test", rank=30, in_report=True)
def permutations(scene: Scene, test: PermutationTest) -> Chart:
    values = np.append(test.shuffled, test.observed)
    edges = np.linspace(np.quantile(values, 0.005) - 0.01, values.max() + 0.01, 61)
    layers: tuple[Layer, ...] = (
        histogram(test.shuffled, edges, colour="muted", name="Shuffled labels", opacity=0.6),
        Guide("x", test.observed, f"True labels: {test.observed:.2f}", colour="up"),
    )
    across = Axis(f"Cross-validated {test.statistic}, one repeat")
    caption = f"p = {test.p:.2g} from {count(len(test.shuffled), 'permutation')}"
    return Chart.single(across, Axis("Permutations"), layers, caption)


@_classifier_view("ROC of the model", places={Workspace.MODELS: 2}, rank=32, in_report=True)
def model_roc(scene: Scene, found: Predictions) -> Chart:
    performance, choices = _chosen(scene, found)
    classes, outcome = found.cohort.classes, performance.outcome
    if len(present := np.flatnonzero(outcome.members.any(0))) < 2:
        raise NotApplicable("A ROC curve needs two groups in the test set.")
    number = 1
    if len(classes) > 2:
        number, which = scene.choose("Class", {classes[code]: int(code) for code in present})
        choices += which
    metrics = performance.against_the_rest(number).figures
    against = classes[0] if len(classes) == 2 else "the rest"
    assert scene.analysed
    how = "test set" if performance is found.tested else "cross-validated"
    caption = f"{scene.analysed.analysis.shown_name}, {how}. {classes[number]} against {against}: "
    caption += f"AUC {metrics['auc']:.2f}"
    if metrics["auc_low"] >= 0:
        caption += ", 95% CI {auc_low:.2f}–{auc_high:.2f}".format(**metrics)
    layers = roc_layers(performance.predicted[..., number], outcome, number)
    return Chart.single(*roc_axes(against, classes[number]), layers, caption, choices)


@_classifier_view("Confusion matrix", places={Workspace.MODELS: 3}, rank=31, in_report=True)
def confusion(scene: Scene, found: Predictions) -> Chart:
    performance, choices = _chosen(scene, found)
    classes, metrics = found.cohort.classes, performance.figures
    counts = performance.confusions.mean(0)
    shares = nanstats.ratio(counts, counts.sum(1, keepdims=True))
    layers = Image(shares, 0, 1, CELL_COLOURS), cell_texts(counts.round(1), "{:g}")
    repeats = len(performance.predicted)
    across = named_axis(classes, "Predicted" + f", mean of {repeats} repeats" * (repeats > 1))
    facet = Facet(across, named_axis(classes, "Observed", inverted=True), layers)
    caption = f"Balanced accuracy {metrics['balanced_accuracy']:.0%}"
    if len(classes) == 2 and not np.isnan(shares).any():
        rates = "sensitivity {sensitivity:.0%} and specificity {specificity:.0%}".format(**metrics)
        caption += f"; for {classes[1]}, {rates}"
    return Chart((facet,), caption, choices=choices)


@view("Predictions", source=MODELS, places={Workspace.MODELS: 0}, rank=35)
def predictions(scene: Scene, found: Predictions) -> Chart:
    study, cohort, classes = scene.study, found.cohort, found.cohort.classes
    table = found.table.reindex(study.samples.index)
    choices: tuple[Choice, ...] = ()
    name, label = "predicted", f"Predicted {cohort.column}"
    if classes:
        offered = classes if len(classes) > 2 else classes[1:]
        target, choices = scene.choose("Class", {each: each for each in offered})
        name, label = f"probability_{target}", f"Probability of {target}"
    x = table[name].to_numpy(float)
    layers: list[Layer] = [Guide("x", 0.5)] if len(classes) == 2 else []
    options = {"Against distance": True} if len(cohort.predicted_rows) > len(cohort.rows) else {}
    by_distance, against = scene.choose("Against", options | {"Against observed": False})
    if by_distance:
        y, up = table["distance"].to_numpy(float), Axis("Distance / its limit")
        far = np.flatnonzero((y > 1) & (table["set"] != "training"))[:10]
        layers += [Guide("y", 1), Labels(x[far], y[far], tuple(table.index[far]))]
    elif classes:
        y = np.nan_to_num(cohort.y, nan=len(classes)) + jitter(study.samples.index, 0.6)
        up = named_axis([*classes, *["No label"] * bool(len(cohort.unlabelled_rows))])
    else:
        y, up = cohort.y, Axis(f"Observed {cohort.column}")
        layers.append(diagonal(x))
    if (at := (table["set"] == "test").to_numpy()).any():
        layers.append(Points(x[at], y[at], colour="ink", size=11, opacity=0.45, name="Test set"))
    layers += scene.sample_points(study, x, y, colour_by=cohort.column)
    verdict = scene.analysed.result.diagnostic(ModelVerdict) if scene.analysed else None
    facet = Facet(Axis(f"{label}, by models that did not see the sample"), up, tuple(layers))
    return Chart((facet,), verdict.sentence if verdict else "", choices=choices + against)


@learner_view("Models compared", places={Workspace.MODELS: 2}, rank=33, in_report=True)
def models_compared(scene: Scene, found: Predictions) -> Chart:
    if len(found.validated) < 2:
        raise NotApplicable("Choose more models under Compare with, or set a panel's size to auto.")
    table = pd.DataFrame([own.figures for own in found.validated])
    if found.cohort.classes:
        x, low, high = table[["auc", "auc_low", "auc_high"]].to_numpy().T
        name, chance, spread = "AUC", 0.5, "95% interval"
    else:
        x, sd = table[["q2", "q2_sd"]].to_numpy().T
        name, chance, spread, low, high = "Q²", 0, "its SD over the repeats", x - sd, x + sd
    y = np.arange(float(len(x)))
    layers = (
        Guide("x", chance, "Chance"),
        Line(*strokes(low, y, high, y), "muted"),
        Points(x, y, size=9),
    )
    names = named_axis([own.name for own in found.validated], inverted=True)
    caption = f"All on the same folds. The best {name} of several is a little too optimistic"
    return Chart.single(Axis(f"Cross-validated {name}, with {spread}"), names, layers, caption)
