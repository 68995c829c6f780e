"""Correction by a curve through each batch's QCs. Subclasses supply only the curve."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.parallel.blocks import map_blocks
from metabodesk.core.numerics.smoothing.leave_one_out import ends
from metabodesk.core.numerics.smoothing.loess import STRAIGHT, loess
from metabodesk.core.recipe.context import Context
from metabodesk.core.steps.correct.drift import Drift, placement_warnings
from metabodesk.core.steps.correct.qc_correction import Batch, QcCorrection
from metabodesk.core.study.requirements import ORDER, UNSCALED
from metabodesk.core.study.study import Study

_QCS_FOR_CURVE = 5
_QCS_FOR_LINE = 3


@dataclass(frozen=True, kw_only=True)
class QcCurve(QcCorrection):
    requires: ClassVar = (ORDER, UNSCALED)
    fallbacks: ClassVar = (
        ("median_fallback", _QCS_FOR_LINE, "their median"),
        ("line_fallback", _QCS_FOR_CURVE, "a line"),
    )

    @abstractmethod
    def smooth(self, x: Floats, qcs: Floats, at: Floats, seed: int) -> tuple[Floats, Floats]:
        """The curve at `at`, and each QC's prediction from the others.

        x and `at` are sorted, in units of the mean distance between QCs. qcs is
        (QCs, features), with gaps but at least five values a column.
        """

    def block_size(self, qcs: int) -> int:
        """How many features to take at once: little enough work for Cancel to act."""
        return max(min(3000, 60_000 // qcs), 128)

    def fit(self, study: Study, context: Context) -> Drift:
        drift = super().fit(study, context)
        placement = placement_warnings(study, self.qc_rows(study))
        return replace(drift, warnings=drift.warnings | placement)

    def predict(self, study: Study, batch: Batch, context: Context) -> Floats:
        position = study.position[batch.rows]
        placed = int(nanstats.count(position))  # those without an order come last
        qc_rows = np.flatnonzero(batch.is_qc[:placed])
        departure = np.full((len(position), batch.qcs.shape[1]), np.nan)
        if len(qc_rows) < _QCS_FOR_LINE:
            return departure
        first, last = position[qc_rows[[0, -1]]]
        at = (position[:placed] - first) / ((last - first) / (len(qc_rows) - 1) or 1.0)
        x = at[qc_rows]

        def fit_block(block: slice) -> None:
            qcs, found = batch.qcs[: len(x), block], departure[:placed, block]
            usable = nanstats.count(qcs)
            # Smoothing a stand-in for the few that lack QCs is cheaper than sorting them out.
            if (enough := usable >= _QCS_FOR_CURVE).any():
                values = np.where(enough, qcs, 0)
                curve, left_out = self.smooth(x, values, at, context.seed)
                found[:] = _assembled(curve, left_out, ~np.isnan(values), qc_rows)
                found[:, ~enough] = np.nan
            if (few := ~enough & (usable >= _QCS_FOR_LINE)).any():
                line = loess(x, qcs[:, few], [STRAIGHT])
                seen = ~np.isnan(qcs[:, few])
                found[:, few] = _assembled(line.at(x, at), line.left_out, seen, qc_rows)

        map_blocks(fit_block, departure.shape[1], self.block_size(len(x)), context.progress)
        return departure


def _assembled(curve: Floats, left_out: Floats, seen: Mask, qc_rows: Ints) -> Floats:
    """The curve, held flat outside each feature's usable QCs, and their own predictions."""
    (first, _), (last, _) = ends(seen)
    curve[: qc_rows[0]], curve[qc_rows[-1] :] = curve[qc_rows[0]], curve[qc_rows[-1]]
    short = np.flatnonzero(~(seen[0] & seen[-1]))
    held = np.clip(np.arange(len(curve))[:, None], qc_rows[first[short]], qc_rows[last[short]])
    curve[:, short] = curve[held, short]
    curve[qc_rows] = np.where(seen, left_out, curve[qc_rows])
    return curve
