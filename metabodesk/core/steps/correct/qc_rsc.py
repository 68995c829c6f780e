"""QC-RSC: a smoothing spline through the QCs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metabodesk.core.arrays import Floats
from metabodesk.core.numerics import spline
from metabodesk.core.steps.correct.qc_curve import QCS_FOR_CURVE, QcCurve


@dataclass(frozen=True, kw_only=True)
class QcRsc(QcCurve):
    """Removes drift with a smoothing spline through each batch's QCs."""

    kind: ClassVar = "qc_rsc"
    title: ClassVar = "QC spline correction"
    citations: ClassVar = ("Kirwan et al. (2013), Analytical and Bioanalytical Chemistry 405:5147",)

    def smooth(self, x: Floats, qcs: Floats, at: Floats) -> tuple[Floats, Floats]:
        spacing = (x[-1] - x[0]) / (len(x) - 1) or 1.0
        x, at = (x - x[0]) / spacing, (at - x[0]) / spacing
        seen = ~np.isnan(qcs)
        y, weight = np.where(seen, qcs, 0), seen.astype(float)
        features = np.arange(qcs.shape[1])

        # From a straight line to a bandwidth of about one QC; roughness goes as its -4th power.
        grid = np.append(0, np.geomspace(max(len(x) / 3, 1.5), 0.75, 5) ** -4)
        predicted = spline.left_out(x, y[:, None], weight[:, None], grid[:, None])
        loss = (y[:, None] - predicted) ** 2 * weight[:, None]
        total = loss.sum(0)
        total[1:, seen.sum(0) < QCS_FOR_CURVE] = np.inf
        own_choice = (total - loss).argmin(1)  # a QC's own error has no say in its smoothness
        left_out = np.take_along_axis(predicted, own_choice[:, None], 1)[:, 0]

        # Three fits: to all QCs, and without the first or the last, which are then outside.
        first, last = seen.argmax(0), len(x) - 1 - seen[::-1].argmax(0)
        weights = np.stack([weight] * 3, axis=1)
        weights[first, 1, features] = weights[last, 2, features] = 0
        choices = [total.argmin(0), own_choice[first, features], own_choice[last, features]]
        level, slope = spline.fit(x, y[:, None], weights, grid[np.array(choices)])
        second = (weights[:, 1] > 0).argmax(0)
        second_last = len(x) - 1 - (weights[::-1, 2] > 0).argmax(0)
        left_out[first, features] = level[second, 1, features]
        left_out[last, features] = level[second_last, 2, features]

        curve = spline.evaluate(x, level[:, 0], slope[:, 0], at)
        for where, held in ((at, curve), (x, left_out)):
            np.copyto(held, level[first, 0, features], where=where[:, None] < x[first])
            np.copyto(held, level[last, 0, features], where=where[:, None] > x[last])
        return curve, left_out

    def sentence(self) -> str:
        return (
            "Drift and batch effects were corrected per feature and batch with a cubic smoothing "
            "spline through the log intensities of the QCs (QC-RSC), with smoothness chosen by "
            "leave-one-out cross-validation; each QC was corrected by the fit to the others."
        )
