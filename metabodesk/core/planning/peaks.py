"""What each simulated peak is like: drawn from distributions, or measured on a pilot study."""

from __future__ import annotations

from dataclasses import dataclass, fields
from itertools import pairwise

import numpy as np
import pandas as pd

from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.parallel.blocks import map_blocks
from metabodesk.core.progress import Progress
from metabodesk.core.study.qc_metrics import measured_log2
from metabodesk.core.study.standards import internal_standards
from metabodesk.core.study.study import Study

_ABSENT_FROM_BLANKS = -12.0  # log2
_TECHNICAL_SHARE = 0.1  # of the variance between samples, where no QCs tell
_LEAST_SD = 0.01
_FEWEST_ROWS = 4
_CLIP_SDS = 3.0  # robust standard deviations


@dataclass(frozen=True, eq=False)
class Traits:
    """One entry a peak. All but `gaps` are in log2 units, and spreads are standard deviations."""

    level: Floats
    biological: Floats
    technical: Floats
    between_batches: Floats
    within_batches: Floats
    in_blanks: Floats  # relative to `level`
    gaps: Floats  # the share of the samples that lack it

    def take(self, places: Ints | slice) -> Traits:
        return Traits(*(getattr(self, trait.name)[places] for trait in fields(self)))


def log2_sd(rsd: float) -> float:
    """The standard deviation of the log2 of a log-normal quantity with this RSD in percent."""
    return float(np.sqrt(np.log1p((rsd / 100) ** 2)) / np.log(2))


def rsd_of(sd: float) -> float:
    """The inverse of `log2_sd`."""
    return float(100 * np.sqrt(np.expm1((sd * np.log(2)) ** 2)))


def pilot_peaks(
    study: Study, number: int, rng: np.random.Generator, progress: Progress
) -> tuple[pd.DataFrame, Traits]:
    """`number` of the study's features, its standards among them; some repeat if it has fewer."""
    seen = study.measured(study.study_rows).sum(0)
    if study.study_rows.sum() < _FEWEST_ROWS or not (seen > 1).any():
        raise NotApplicable(
            f"To copy a study, it needs at least {_FEWEST_ROWS} study samples with values."
        )
    usable = rng.permutation(np.flatnonzero(seen > 1))
    usable = usable[np.argsort(~internal_standards(study)[usable], kind="stable")]
    chosen = np.resize(usable, number)
    # Neighbours become peaks of one compound.
    by_time = study.features.get("rt", pd.Series(range(len(seen)))).rank(method="first").to_numpy()
    chosen = chosen[np.argsort(by_time[chosen], kind="stable")]
    table = study.features.iloc[chosen]
    copy = table.groupby(level=0).cumcount().tolist()
    ids = [f"{name}#{n + 1}" if n else name for name, n in zip(table.index, copy, strict=True)]

    size = 2_000_000 // len(study.samples)
    parts = map_blocks(lambda block: _measure(study, chosen[block]), number, size, progress)
    return table.set_axis(ids), _fill_unknown(np.hstack(parts))


def _measure(study: Study, columns: Ints) -> Floats:
    """(traits, columns), with variances for spreads, and NaN for what the study cannot tell."""
    logs = measured_log2(study, (slice(None), columns))
    samples, qcs = study.study_rows, study.rows("qc")
    level = nanstats.median(logs[samples])
    groups = study.labels("group")
    spread = logs - level
    if len(names := set(groups[samples])) <= samples.sum() / 2:
        for name in names:
            members = samples & (groups == name)
            spread[members] -= nanstats.mean(spread[members])
            spread[members] *= np.sqrt(members.sum() / max(members.sum() - 1, 1))
    # Repeats of a subject, injected side by side, would look like drift.
    subjects = pd.Series(study.labels("subject")).where(samples)
    distinct = samples & ((subjects == "") | ~subjects.duplicated()).to_numpy()
    if distinct.sum() < _FEWEST_ROWS * len(study.batches):
        distinct = samples

    among_samples = _variances(spread, [rows[distinct[rows]] for rows in study.batches.values()])
    among_qcs = _variances(logs, [rows[qcs[rows]] for rows in study.batches.values()])
    total = np.where(
        np.isnan(among_samples[0]), nanstats.variance(spread[samples]), among_samples[0]
    )
    if qcs.sum() < _FEWEST_ROWS:
        among_qcs[:] = np.nan
    technical = np.where(np.isnan(among_qcs[0]), _TECHNICAL_SHARE * total, among_qcs[0])
    within, between = np.where(np.isnan(among_qcs[1:]), among_samples[1:], among_qcs[1:])
    biological = np.maximum(total - technical, _TECHNICAL_SHARE * total)
    in_blanks = nanstats.median(logs[study.rows("blank")]) - level
    gaps = 1 - nanstats.count(logs[samples]) / samples.sum()
    return np.array([level, biological, technical, between, within, in_blanks, gaps])


def _variances(logs: Floats, batches: list[Ints]) -> Floats:
    """From one injection to the next, slowly within batches, and between batches.

    Half the mean squared successive difference is insensitive to slow drift (von Neumann 1941).
    """
    batches = [rows for rows in batches if len(rows)]
    pairs = np.array([pair for rows in batches for pair in pairwise(rows)], int).reshape(-1, 2)
    if not len(pairs):
        return np.full((3, logs.shape[1]), np.nan)
    logs = logs.copy()
    for rows in batches:  # clipped, so that failed injections and outliers do not count
        if len(rows) > _FEWEST_ROWS:
            centre, reach = nanstats.median(logs[rows]), _CLIP_SDS * nanstats.robust_sd(logs[rows])
            logs[rows] = logs[rows].clip(centre - reach, centre + reach)
    noise = nanstats.mean((logs[pairs[:, 0]] - logs[pairs[:, 1]]) ** 2) / 2
    within = nanstats.mean(np.array([nanstats.variance(logs[rows]) for rows in batches]))
    between = nanstats.variance(np.array([nanstats.mean(logs[rows]) for rows in batches]))
    chance = noise * np.mean([1 / len(rows) for rows in batches])
    return np.array([noise, np.maximum(within - noise, 0), np.maximum(between - chance, 0)])


def _fill_unknown(measured: Floats) -> Traits:
    """A property that is unknown for a peak gets the other peaks' median."""
    if np.isnan(measured[0]).all():
        raise NotApplicable("To copy a study, it needs positive intensities.")
    measured[5, np.isnan(measured[5])] = _ABSENT_FROM_BLANKS
    typical = np.nan_to_num(nanstats.median(measured, axis=1))
    measured = np.where(np.isnan(measured), typical[:, None], measured)
    measured[1:5] = np.sqrt(measured[1:5])
    measured[1:3] = np.maximum(measured[1:3], _LEAST_SD)
    return Traits(*measured)
