"""Quality metrics of each injection. Imputed cells never count."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metabodesk.core.analyses.quality.peers import (
    FEWEST_PEERS,
    common_features,
    lost_signal,
    peer_groups,
    typical,
)
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.multivariate.distances import correlations
from metabodesk.core.numerics.parallel.blocks import map_blocks
from metabodesk.core.progress import Progress
from metabodesk.core.recipe.context import Context
from metabodesk.core.steps.intensities import INTENSITIES
from metabodesk.core.study.peak_measures import peak_measures
from metabodesk.core.study.qc_metrics import measured_linear, measured_log2, sample_metrics
from metabodesk.core.study.standards import internal_standards
from metabodesk.core.study.study import Study

_BLOCK_CELLS = 2**18
_MOST_FEATURES = 2000  # for a median over features
_FEWEST_FEATURES = 10  # for a correlation that means something
_MAX_STANDARD_SD = 30  # percent
_STRONGEST = 0.1  # the share of features in which carry-over would show


@dataclass(frozen=True, eq=False)
class Spreads:
    """Tukey's five numbers (whisker, quartiles, whisker) for each injection, on the log2 scale."""

    intensity: Floats
    relative: Floats  # to each feature's median: the relative log abundance


@dataclass(frozen=True, eq=False)
class InjectionMetrics:
    """Of the raw study, with a row for each of its injections."""

    table: pd.DataFrame
    standards: pd.DataFrame  # each internal standard, in percent over its usual level
    scatter: Floats  # the robust SD of each of those
    qc_correlation: pd.DataFrame  # the QCs against each other, in run order
    lost: Mask  # so low that no other injection is compared with them

    @property
    def erratic(self) -> Mask:
        """The standards that vary too much to judge an injection by, unless all of them do."""
        unsteady = ~(self.scatter <= _MAX_STANDARD_SD)
        return unsteady & ~unsteady.all()


def spreads_of(study: Study, context: Context) -> Spreads:
    return context.cached(lambda: _spreads(study, context.progress), "spreads", study.token)


def _spreads(study: Study, progress: Progress) -> Spreads:
    injections, features = study.values.shape
    active = study.active_rows

    def medians(columns: slice) -> Floats:
        return nanstats.median(measured_log2(study, np.s_[:, columns])[active])

    def boxes(rows: slice) -> Floats:
        logs = measured_log2(study, rows)
        return np.stack([nanstats.box_numbers(logs), nanstats.box_numbers(logs - level)])

    level = np.concatenate(
        map_blocks(medians, features, _BLOCK_CELLS // injections, progress.part(0, 3))
    )
    parts = map_blocks(boxes, injections, _BLOCK_CELLS // features, progress.between(1 / 3, 1))
    return Spreads(*np.concatenate(parts, axis=1))


def figures_of(raw: Study, context: Context) -> InjectionMetrics:
    return context.cached(
        lambda: _injection_metrics(raw, context.progress), "injection figures", raw.token
    )


def _injection_metrics(study: Study, progress: Progress) -> InjectionMetrics:
    table = sample_metrics(study)
    total = table["total_signal"].to_numpy(float)
    study = study.excluding(lost := lost_signal(study, total) & bool(INTENSITIES.is_met(study)))
    missing = 100 * table["missing"].to_numpy(float) / len(study.features)
    table["signal_ratio"] = nanstats.ratio(total, typical(study, total))
    table["extra_missing"] = missing - typical(study, missing)
    table["qc_correlation"] = _correlation_with_peers(study)
    if not INTENSITIES.is_met(study):
        table[["signal_ratio", "qc_correlation"]] = np.nan
    for measure in peak_measures(study):
        table[measure.column] = measure.of_injections(study)
    progress(0.4)
    standard = internal_standards(study)
    table["blank_level"], table["carry_over"] = _blank_metrics(study.take_features(~standard))

    # A standard that was not found is as far off as it can be.
    levels = np.nan_to_num(measured_linear(study, np.s_[:, standard]))
    usual = typical(study, levels, also=("calibrant", "control"))
    deviations = 100 * (nanstats.ratio(levels, usual) - 1)
    progress(0.7)
    qcs = study.in_run_order(study.types == "qc")
    logs, ids = measured_log2(study, qcs), study.samples.index[qcs]
    return InjectionMetrics(
        table,
        pd.DataFrame(deviations, study.samples.index, study.features.index[standard]),
        nanstats.robust_sd(deviations[study.active_rows]),
        pd.DataFrame(correlations(logs.T), ids, ids),
        lost,
    )


def _correlation_with_peers(study: Study) -> Floats:
    found = np.full(len(study.samples), np.nan)
    if study.rows("qc").sum() >= FEWEST_PEERS and len(study.features) >= _FEWEST_FEATURES:
        for rows, peers in peer_groups(study, "qc"):
            middle = nanstats.median(measured_log2(study, peers))
            found[rows] = correlations(measured_log2(study, rows).T, middle[:, None])[:, 0]
    return found


def previous_injections(study: Study) -> Ints:
    """The row injected just before each one in its batch, or -1 where that is not in the table."""
    previous = np.full(len(study.samples), -1)
    steps = np.diff(np.unique(study.position))
    usual = nanstats.median(steps)
    for rows in study.batches.values():
        adjacent = np.diff(study.position[rows]) < 1.5 * usual
        previous[rows[1:][adjacent]] = rows[:-1][adjacent]
    return previous


def _blank_metrics(study: Study) -> tuple[Floats, Floats]:
    """In percent: of the usual signal, and of the injection before. Both are medians of features.

    Background, as seen in the blanks that follow no sample, is no carry-over.
    """
    level, carry_over = np.full((2, len(study.samples)), np.nan)
    blanks = np.flatnonzero(study.types == "blank")
    if not len(blanks) or not len(study.features):
        return level, carry_over
    values = np.nan_to_num(measured_linear(study, blanks))
    common = common_features(study, study.active_rows, _MOST_FEATURES)
    usual = nanstats.median(measured_linear(study, np.ix_(study.active_rows, common)))
    level[blanks] = 100 * nanstats.median(nanstats.ratio(values[:, common], usual), axis=1)

    previous = previous_injections(study)[blanks]
    follows = (previous >= 0) & (study.types[previous] != "blank")
    background = np.nan_to_num(nanstats.median(values[~follows & ~study.excluded[blanks]]))
    source = measured_linear(study, previous[follows]) - background
    strong = source >= nanstats.quantile(source, 1 - _STRONGEST, axis=1)[:, None]
    carried = nanstats.ratio(values[follows] - background, np.where(strong, source, np.nan))
    carry_over[blanks[follows]] = 100 * nanstats.median(carried, axis=1).clip(0)
    return level, carry_over
