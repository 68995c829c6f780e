"""Suggested outliers, each with its evidence. None is ever excluded here."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from metabodesk.core.analyses.quality.acceptance import missing_in_words, signal_in_words
from metabodesk.core.analyses.quality.injections import figures_of
from metabodesk.core.analyses.quality.peers import FEWEST_PEERS, common_features
from metabodesk.core.analyses.quality.robust_pca import robust_distances
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.recipe.analysis import Analysis, AnalysisContext, AnalysisResult
from metabodesk.core.recipe.context import Context
from metabodesk.core.study.qc_metrics import measured_log2
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count

_SMALLEST_DIFFERENCE = 10  # percent; less makes no outlier, however precise the rest are
_MOST_FEATURES = 2000
_MOST_COMPONENTS = 5
_FEWEST_FOR_MODEL = 8
_NEIGHBOURS = 4


@dataclass(frozen=True, eq=False)
class Evidence:
    name: str
    title: str
    value: Floats  # for each injection; NaN where it does not apply
    excess: Floats  # over 1 is beyond the limit
    words: Callable[[float], str]


@dataclass(frozen=True, eq=False)
class Suggestions:
    evidence: dict[str, Evidence]
    reasons: dict[str, str]  # by sample id, worst first; none of them is excluded yet


@dataclass(frozen=True, kw_only=True)
class Outliers(Analysis):
    """Suggests outliers by robust PCA, total signal, missing values and each QC's neighbours."""

    kind: ClassVar = "outliers"
    title: ClassVar = "Suggested outliers"
    per_assay: ClassVar = True
    implicit: ClassVar = True
    citations: ClassVar = ("Hubert M, Rousseeuw PJ, Vanden Branden K (2005) Technometrics 47:64",)

    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult:
        found, ids = suggest_outliers(context), study.samples.index
        reasons = [found.reasons.get(name, "") for name in ids]
        table = pd.DataFrame(
            {"suggested": ["yes" if reason else "" for reason in reasons], "evidence": reasons}
            | {name: evidence.value for name, evidence in found.evidence.items()},
            ids,
        )
        rest = ids[study.in_run_order(study.active_rows)]
        return AnalysisResult(
            outcome=f"{count(len(found.reasons), 'injection')} suggested",
            tables={"": table.loc[list(dict.fromkeys([*found.reasons, *rest]))]},
            diagnostics=(found,),
        )

    def sentence(self) -> str:
        return (
            "Injections were screened for outliers by robust, cross-validated PCA (Hotelling's T² "
            "and distance to the model), total signal, missing values and, for QCs, the "
            "difference from neighbouring QCs."
        )


def suggest_outliers(context: AnalysisContext) -> Suggestions:
    raw, study = context.processed.raw, context.processed.study

    def compute() -> Suggestions:
        working = study.excluding(figures_of(raw, context.part(0, 3)).lost)
        evidence = [*_from_model(working, context.part(1, 3)), *_from_raw(raw, context.part(2, 3))]
        excess = np.nan_to_num([each.excess for each in evidence])
        worst = np.where(study.active_rows, excess.max(0), 0)
        rows = study.run_order[np.argsort(-worst[study.run_order], kind="stable")]
        reasons = {
            str(study.samples.index[row]): "; ".join(
                evidence[i].words(evidence[i].value[row])
                for i in np.argsort(-excess[:, row])
                if excess[i, row] > 1
            )
            for row in rows[worst[rows] > 1]
        }
        return Suggestions({each.name: each for each in evidence}, reasons)

    return context.cached(compute, "outliers", raw.token, study.token)


def _from_model(study: Study, context: Context) -> Iterator[Evidence]:
    """On processed values, since a dilute sample that has been normalized is no outlier."""
    from scipy.special import chdtri

    fitted = study.rows("sample")
    features = common_features(study, fitted, _MOST_FEATURES)
    if fitted.sum() < _FEWEST_FOR_MODEL or len(features) < _FEWEST_FOR_MODEL:
        return
    components = min(_MOST_COMPONENTS, int(fitted.sum()) // 8, len(features) // 4)
    samples = study.in_run_order(study.types == "sample")
    t2, distance, size = np.full((3, len(fitted)), np.nan)
    logs = measured_log2(study, np.ix_(samples, features))
    t2[samples], distance[samples], size[samples] = robust_distances(
        logs, fitted[samples], components, context.progress
    )
    distance = nanstats.ratio(distance, nanstats.median(distance[fitted]))
    # One false alarm in a hundred studies, if scores were normal.
    normal_limit = np.sqrt(chdtri(components, 0.01 / fitted.sum()))
    floor = max(normal_limit - nanstats.median(np.sqrt(t2[fitted])), 1)
    excess = _excess(study, np.sqrt(t2), fitted, floor, from_zero=True)
    words = "extreme on the main components, with T² {:.0f}".format
    yield Evidence("t2", "Hotelling's T²", t2, excess, words)
    excess = _excess(study, distance, fitted, 0.75, from_zero=True)
    excess = np.minimum(excess, 100 * np.log(2) * size / _SMALLEST_DIFFERENCE)
    words = "{:.1f} times as far from the model as the usual sample".format
    yield Evidence("distance_to_model", "Distance to model", distance, excess, words)


def _from_raw(raw: Study, context: Context) -> Iterator[Evidence]:
    figures = figures_of(raw, context)
    table, raw = figures.table, raw.excluding(figures.lost)
    ratio, extra = (table[name].to_numpy(float) for name in ("signal_ratio", "extra_missing"))
    signal, missing = np.full((2, len(ratio)), np.nan)
    logs = np.log2(ratio.clip(2**-30))
    for kind in ("sample", "qc", "reference"):
        rows, peers = raw.types == kind, raw.rows(kind)
        signal[rows] = np.fmax(*(_excess(raw, side * logs, peers, 1) for side in (1, -1)))[rows]
        floor = max(10, 300 / len(raw.features))  # percent, and three features
        missing[rows] = _excess(raw, extra, peers, floor)[rows]
    signal = np.where(figures.lost & np.isnan(signal), -logs, signal)  # it needs no SD to be seen
    yield Evidence("signal_ratio", "Total signal", ratio, signal, signal_in_words)
    yield Evidence("extra_missing", "Missing", extra, missing, missing_in_words)

    difference, qcs = _from_neighbours(raw, context), raw.rows("qc")
    floor = max(_SMALLEST_DIFFERENCE, 1.5 * float(nanstats.median(difference[qcs])))
    excess = _excess(raw, difference, qcs, floor, from_zero=True)
    words = "typically {:,.0f}% off its neighbouring QCs".format
    yield Evidence("qc_difference", "Neighbouring QCs", difference, excess, words)


def _excess(
    study: Study, score: Floats, peers: Mask, floor: float, *, from_zero: bool = False
) -> Floats:
    """The score against its limit: four robust SDs, and at least `floor`, over the peers' median.

    A distance (`from_zero`) gets five, since distances have a long tail.

    A group or batch that is high as a whole is a finding, not a set of outliers, so its own median
    counts where that is higher. Labels thus only ever raise the limit: removing samples for being
    unlike their group would create false differences.
    """
    if peers.sum() <= FEWEST_PEERS:
        return np.full(len(score), np.nan)
    usual = np.full(len(score), nanstats.median(score[peers]))
    for column in ("group", "time", "batch"):
        labels = study.labels(column)
        alike = pd.Series(np.where(peers & (labels != ""), score, np.nan)).groupby(labels)
        own = alike.transform("median").where(alike.transform("count") >= FEWEST_PEERS)
        usual = np.fmax(usual, own.to_numpy(float))
    margin = np.fmax((5 if from_zero else 4) * nanstats.robust_sd((score - usual)[peers]), floor)
    if from_zero:  # its scatter grows with its size
        overall = nanstats.median(score[peers])
        return nanstats.ratio(score, usual + margin * np.fmax(nanstats.ratio(usual, overall), 1))
    return nanstats.ratio((score - usual).clip(0), margin)


def _from_neighbours(raw: Study, context: Context) -> Floats:
    """Each QC's median difference, in percent, from the nearest QCs of its batch.

    It is the least of the differences from those around it, those before it, those after it and
    the line through the nearest two, so that neither a step nor steep drift makes a QC odd.
    """
    found, qcs = np.full(len(raw.samples), np.nan), raw.rows("qc")
    features = common_features(raw, qcs, _MOST_FEATURES)
    for index, batch in enumerate(raw.batches.values()):
        context.progress(index / len(raw.batches))
        rows = batch[raw.types[batch] == "qc"]
        if qcs[rows].sum() > FEWEST_PEERS:
            logs = measured_log2(raw, np.ix_(rows, features))
            differences = (np.abs(logs - guess) for guess in _expected(logs, qcs[rows]))
            found[rows] = nanstats.minimum(
                np.array([nanstats.median(d, axis=1) for d in differences])
            )
    percent: Floats = 100 * (np.exp2(found) - 1)
    return percent


def _expected(logs: Floats, usable: Mask) -> Iterator[Floats]:
    """Four predictions of each row from the other usable rows; NaN where one cannot be made."""
    place, known = np.arange(len(logs)), np.flatnonzero(usable)
    steps = np.arange(_NEIGHBOURS)
    # Beyond either end lies a row that is infinitely far away, and empty.
    places = np.append(known, np.inf)
    values = np.vstack([logs[known], np.full(logs.shape[1], np.nan)])
    before = (np.searchsorted(known, place)[:, None] - 1 - steps).clip(-1)
    after = (np.searchsorted(known, place, "right")[:, None] + steps).clip(max=len(known))
    both = np.hstack([before, after])
    by_distance = np.argsort(np.abs(places[both] - place[:, None]), axis=1, kind="stable")
    around = np.take_along_axis(both, by_distance[:, :_NEIGHBOURS], axis=1)
    yield nanstats.median(values[around], axis=1)
    for side in (before[:, :FEWEST_PEERS], after[:, :FEWEST_PEERS]):
        complete = np.isfinite(places[side]).all(1, keepdims=True)
        yield np.where(complete, nanstats.median(values[side], axis=1), np.nan)
    a, b = around[:, 0], around[:, 1]
    along = (place - places[a]) / (places[b] - places[a])
    yield values[a] + (values[b] - values[a]) * along[:, None]
