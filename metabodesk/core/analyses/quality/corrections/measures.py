"""The metrics by which a correction is judged. Each is a median over features, in percent."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metabodesk.core.analyses.quality.run_effects import run_effects
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.study.levels import reference_first
from metabodesk.core.study.metadata import as_text
from metabodesk.core.study.qc_metrics import (
    measured_linear,
    measured_log2,
    pooled_rsd,
    reference_sets,
    replicate_sets,
)
from metabodesk.core.study.study import Study

PLANTED_FOLD = 1.5
_PLANTED_EVERY = 10


def precision(study: Study, qcs: Mask) -> tuple[dict[str, float], dict[str, Floats]]:
    """The metrics, and each feature's RSD behind those that are RSDs."""
    in_qcs = measured_linear(study, qcs)
    rsds = {
        "qc_rsd": nanstats.rsd(in_qcs),
        "reference_rsd": pooled_rsd(study, reference_sets(study)),
        "replicate_rsd": pooled_rsd(study, replicate_sets(study)),
    }
    figures = {name: float(nanstats.median(rsd)) for name, rsd in rsds.items()}
    in_samples = measured_linear(study, study.study_rows & ~qcs)
    d_ratio = nanstats.ratio(nanstats.sd(in_qcs), nanstats.sd(in_samples))
    figures["d_ratio"] = 100 * float(nanstats.median(d_ratio))
    judged = float(nanstats.count(rsds["qc_rsd"]))
    for limit in (20, 30):
        figures[f"under_{limit}"] = float(
            nanstats.ratio(100 * (rsds["qc_rsd"] < limit).sum(), judged)
        )
    return figures, rsds


def batch_variance(study: Study, column: str) -> float:
    """The study samples' share of variance that is due to batch, beside group. A mean, since
    after most corrections the median is 0."""
    rows = study.study_rows
    batch, group = (
        np.unique(study.labels(name)[rows], return_inverse=True)[1] for name in ("batch", column)
    )
    if not batch.any():
        return np.nan
    if group.max() > min(len(group) // 3, 20):  # names of samples, rather than groups
        group = 0 * group
    effects = run_effects(measured_log2(study, rows), batch, np.zeros(len(batch)), group)
    return 100 * float(nanstats.mean(effects.batch))


@dataclass(frozen=True, eq=False)
class GroupPair:
    """Two sets of study samples, between which a difference is planted or known."""

    control: Mask
    treated: Mask
    real: bool

    @classmethod
    def of(cls, study: Study, column: str, qcs: Mask) -> GroupPair:
        """The two largest groups; without any, every other sample along the run."""
        rows, labels = study.study_rows & ~qcs, study.labels(column)
        sizes = {name: int((labels[rows] == name).sum()) for name in study.levels(column, rows)}
        largest = sorted(sizes, key=lambda name: -sizes[name])[:2]
        if len(largest) == 2 and sizes[largest[1]] > 1:
            control, treated = (rows & (labels == name) for name in reference_first(largest))
            return cls(control, treated, real=True)
        treated = np.zeros(len(rows), bool)
        treated[study.in_run_order(rows)[1::2]] = True
        return cls(rows & ~treated, treated, real=False)

    def difference(self, study: Study) -> Floats:
        """Each feature's log2 fold change."""
        control, treated = (measured_log2(study, rows) for rows in (self.control, self.treated))
        return nanstats.mean(treated) - nanstats.mean(control)


def planted_effect(features: int) -> Floats:
    """In log2: a tenth of the features change, by turns up and down."""
    effect = np.zeros(features)
    changed = effect[::_PLANTED_EVERY]
    changed[:] = np.log2(PLANTED_FOLD) * np.resize([1, -1], len(changed))
    return effect


def effect_kept(plain: Study, planted: Study, groups: GroupPair) -> float:
    """The mean percentage of the added effect that is left after correction."""
    effect = planted_effect(len(plain.features))
    found = (groups.difference(planted) - groups.difference(plain))[effect != 0]
    return 100 * float(nanstats.mean(found / effect[effect != 0]))


def spiked_features(study: Study, column: str) -> Mask:
    marks = study.features.get(column, [""] * len(study.features))
    return np.array([as_text(mark).lower() not in ("", "no", "n", "false", "0") for mark in marks])


def spike_recovery(study: Study, column: str, amounts: str, groups: GroupPair) -> float:
    """The measured log difference as a share of the true one.

    The truth is the sample column `amounts` where there is one, else the fold change between the
    groups that the feature column gives.
    """
    if not (spiked := spiked_features(study, column)).any():
        return np.nan
    study = study.take_features(spiked)
    if amounts in study.samples:
        amount = study.numbers(amounts)
        rows = study.active_rows & (amount > 0)
        measured = measured_log2(study, rows)
        true = np.log2(amount[rows])[:, None] + 0 * measured
        true -= nanstats.mean(true)
        recovered = nanstats.ratio(nanstats.mean(true * measured), nanstats.mean(true**2).round(12))
    elif groups.real:
        fold = pd.to_numeric(study.features[column], errors="coerce").to_numpy(float)
        true = np.log2(np.where((fold > 0) & (fold != 1), fold, np.nan))
        recovered = groups.difference(study) / true
    else:
        return np.nan
    return 100 * float(nanstats.median(recovered))
