"""Correction by a curve through each batch's QCs. Subclasses supply only the curve."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metabodesk.core.arrays import Floats, Ints, Mask
from metabodesk.core.context import Context
from metabodesk.core.numerics import gappy
from metabodesk.core.numerics.blocks import map_blocks
from metabodesk.core.requirements import ORDER, QCS, UNSCALED
from metabodesk.core.step import Phase, Step, StepResult
from metabodesk.core.steps.correct.drift import Drift, placement_warnings, qc_rsd_change
from metabodesk.core.study import Study
from metabodesk.core.wording import count, listing

QCS_FOR_CURVE = 5
QCS_FOR_LINE = 3
_OUTLIER_SDS = 5.0
_LEAST_OUTLIER = 0.5  # in log2: smaller departures are left to the smoother


def without_outliers(qcs: Floats) -> Floats:
    """One batch's QCs in run order, with values far from their neighbours' median emptied."""
    if len(qcs) < 3:
        return qcs
    width = min(5, len(qcs))
    start = np.clip(np.arange(len(qcs)) - width // 2, 0, len(qcs) - width)
    departure = np.abs(qcs - gappy.median(qcs[start + np.arange(width)[:, None]]))
    step_sd = gappy.MAD_TO_SD * gappy.quantile(np.abs(np.diff(qcs, axis=0)), 0.4)
    return np.where(departure > np.fmax(_OUTLIER_SDS * step_sd, _LEAST_OUTLIER), np.nan, qcs)


def left_out_median(qcs: Floats) -> Floats:
    """For each cell, the median of the rest of its column."""
    ordered, seen = np.sort(qcs, axis=0), ~np.isnan(qcs)
    rank = np.argsort(np.argsort(qcs, axis=0, kind="stable"), axis=0)
    others = seen.sum(0) - seen
    low, high = (
        np.take_along_axis(ordered, np.clip(place + (place >= rank), 0, len(qcs) - 1), 0)
        for place in ((others - 1) // 2, others // 2)
    )
    return np.where(others > 0, (low + high) / 2, np.nan)


@dataclass(frozen=True, kw_only=True)
class QcCurve(Step[Drift]):
    phase: ClassVar = Phase.CORRECT
    requires: ClassVar = (QCS, ORDER, UNSCALED)

    @abstractmethod
    def smooth(self, x: Floats, qcs: Floats, at: Floats) -> tuple[Floats, Floats]:
        """The curve at `at`, and each QC's prediction from the others.

        x is sorted; qcs is (QCs, features), with gaps but at least QCS_FOR_LINE values a column.
        """

    def fit(self, study: Study, context: Context) -> Drift:
        is_qc = study.rows("qc") & ~np.isnan(study.position)
        logs = np.where(study.measured(is_qc), study.log2(is_qc), np.nan)
        return context.cached(
            lambda: self._fit(study, is_qc, logs, context),
            *(self, logs, is_qc, study.position, study.labels("batch"), study.run_order),
        )

    def _fit(self, study: Study, is_qc: Mask, logs: Floats, context: Context) -> Drift:
        level = np.nan_to_num(gappy.median(logs))
        curve = np.tile(level, (len(is_qc), 1))
        usable = {}
        for index, (name, rows) in enumerate(study.batches.items()):
            qcs = logs[(np.cumsum(is_qc) - 1)[rows[is_qc[rows]]]] - level
            part = context.part(index, len(study.batches))
            drift, usable[name] = self._fit_batch(study.position[rows], is_qc[rows], qcs, part)
            curve[rows] += drift
        return Drift(curve, level, _fallback_warnings(usable))

    def _fit_batch(
        self, position: Floats, is_qc: Mask, qcs: Floats, context: Context
    ) -> tuple[Floats, Ints]:
        drift = np.zeros((len(position), qcs.shape[1]))
        usable = np.zeros(qcs.shape[1], int)
        placed = np.flatnonzero(~np.isnan(position))

        def fit_block(block: slice) -> None:
            clean, found = without_outliers(qcs[:, block]), drift[:, block]
            usable[block] = gappy.count(clean)
            few = usable[block] < QCS_FOR_LINE
            found[:] = np.nan_to_num(gappy.median(clean))
            found[np.ix_(is_qc, few)] = np.nan_to_num(left_out_median(clean[:, few]))
            if not few.all():
                curve, left_out = self.smooth(position[is_qc], clean[:, ~few], position[placed])
                curve[is_qc[placed]] = left_out
                found[np.ix_(placed, ~few)] = curve

        if len(qcs):
            map_blocks(fit_block, qcs.shape[1], min(1500, 100_000 // len(qcs)), context.progress)
        return drift, usable

    def apply(self, study: Study, fit: Drift, context: Context) -> StepResult:
        corrected = study.divided_by(fit.curve - fit.level)
        return StepResult(
            study=corrected,
            outcome=qc_rsd_change(study, corrected),
            warnings=fit.warnings | placement_warnings(study, study.rows("qc")),
            diagnostics=(fit,),
        )


def _fallback_warnings(usable: dict[str, Ints]) -> dict[str, str]:
    fallbacks = {
        "line_fallback": (QCS_FOR_LINE, QCS_FOR_CURVE, "got a straight line at most"),
        "median_fallback": (1, QCS_FOR_LINE, "got only the QC median"),
        "uncorrected": (0, 1, "stayed uncorrected"),
    }
    warnings = {}
    for name, (least, too_many, what) in fallbacks.items():
        hit = {batch: (least <= n) & (n < too_many) for batch, n in usable.items()}
        if batches := [batch or "(unnamed)" for batch, mask in hit.items() if mask.any()]:
            features = count(np.any(list(hit.values()), axis=0).sum(), "feature")
            where = f" in batch {listing(batches)}" if len(usable) > 1 else ""
            warnings[name] = f"With too few usable QCs, {features} {what}{where}."
    return warnings
