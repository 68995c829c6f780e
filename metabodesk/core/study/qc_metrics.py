"""The quality metrics of each sample and feature. Imputed cells never count."""

from typing import Any

import numpy as np
import pandas as pd

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.study.study import Origin, Study


def measured_linear(study: Study, where: Any = ...) -> Floats:
    return _only_measured(study, where, study.linear(where))


def measured_log2(study: Study, where: Any = ...) -> Floats:
    return _only_measured(study, where, study.log2(where))


def _only_measured(study: Study, where: Any, values: Floats) -> Floats:
    """Always a new array."""
    own = values.copy() if np.may_share_memory(values, study.unscaled) else values
    np.putmask(own, study.replaced(where), np.nan)
    return own


def replicate_sets(study: Study) -> list[Ints]:
    """The study samples that repeat one another: the same subject, group and time."""
    rows = study.rows("sample") & (study.labels("subject") != "")
    return _repeats(study, rows, ("subject", "group", "time"))


def reference_sets(study: Study) -> list[Ints]:
    """The injections of each reference material, told apart by subject, group or reference_id."""
    return _repeats(study, study.rows("reference"), ("subject", "group", "reference_id"))


def _repeats(study: Study, rows: Mask, columns: tuple[str, ...]) -> list[Ints]:
    keys = list(zip(*map(study.labels, columns), strict=True))
    sets: dict[tuple[str, ...], list[int]] = {}
    for row in study.in_run_order(rows):
        sets.setdefault(keys[row], []).append(row)
    return [np.array(members) for members in sets.values() if len(members) > 1]


def pooled_rsd(study: Study, sets: list[Ints], *, robust: bool = False) -> Floats:
    """Each feature's RSD in percent within sets of repeats, pooled over the sets.

    The MAD of two or three values is far too small, so with several sets the robust form comes
    from the differences between pairs of repeats.
    """
    if not sets:
        return np.full(len(study.features), np.nan)
    if len(sets) == 1:
        return nanstats.rsd(measured_linear(study, sets[0]), robust=robust)
    squares, free = np.zeros((2, len(study.features)))
    differences = []
    for rows in sets:
        values = measured_linear(study, rows)
        relative = nanstats.ratio(values, nanstats.mean(values))
        squares += np.nansum((relative - 1) ** 2, axis=0)
        free += np.maximum(nanstats.count(relative) - 1, 0)
        if robust:
            # Half a set apart, since neighbours in the run share their drift.
            differences.append(np.abs(relative - np.roll(relative, len(rows) // 2, axis=0)))
    if robust:
        spread = nanstats.MAD_TO_SD * nanstats.median(np.concatenate(differences)) / np.sqrt(2)
    else:
        spread = np.sqrt(nanstats.ratio(squares, free))
    return np.where(free >= 2, 100 * spread, np.nan)


def feature_metrics(study: Study) -> pd.DataFrame:
    """All in percent. The QC metrics are there only where the study has QCs."""
    samples = measured_linear(study, study.study_rows)
    figures = {"detected": _detected(study, study.study_rows, samples)}
    if len(qcs := measured_linear(study, study.rows("qc"))):
        figures["qc_detected"] = _detected(study, study.rows("qc"), qcs)
        figures["qc_rsd"] = nanstats.rsd(qcs)
        figures["qc_rsd_robust"] = nanstats.rsd(qcs, robust=True)
        figures["d_ratio"] = 100 * nanstats.ratio(nanstats.sd(qcs), nanstats.sd(samples))
    return pd.DataFrame(figures, index=study.features.index)


def _detected(study: Study, rows: Mask, measured: Floats) -> Floats:
    """A masked value says nothing of whether the feature was there."""
    sought = (study.origin[rows] != Origin.MASKED.value).sum(0)
    return nanstats.ratio(100 * nanstats.count(measured), sought)


def robust_d_ratio(study: Study) -> Floats:
    """In percent: the MAD in the QCs over that in the study samples."""
    qcs, samples = (measured_linear(study, rows) for rows in (study.rows("qc"), study.study_rows))
    ratio = 100 * nanstats.ratio(nanstats.robust_sd(qcs), nanstats.robust_sd(samples))
    return np.where(nanstats.count(qcs) >= 3, ratio, np.nan)


def sample_metrics(study: Study) -> pd.DataFrame:
    measured = study.measured()
    missing = (~measured & (study.origin != Origin.MASKED.value)).sum(1)
    figures = {"total_signal": study.linear().sum(1, where=measured), "missing": missing}
    return pd.DataFrame(figures, index=study.samples.index)


def described_features(study: Study) -> pd.DataFrame:
    """The feature table with its metrics; a user's column of the same name gets `_input`."""
    return _beside(study.features, feature_metrics(study))


def described_samples(study: Study) -> pd.DataFrame:
    return _beside(study.samples, sample_metrics(study))


def _beside(table: pd.DataFrame, figures: pd.DataFrame) -> pd.DataFrame:
    return table.rename(columns={name: f"{name}_input" for name in figures}).join(figures)
