"""QC-SVR: support vector regression of the QCs on injection order."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.smoothing.leave_one_out import best_setting, ends, picked
from metabodesk.core.recipe.parameters import param
from metabodesk.core.steps.correct.qc_curve import QcCurve

_FOLDS = 5
_WIDTHS = 6


@dataclass(frozen=True, kw_only=True)
class QcSvr(QcCurve):
    """Removes drift by support vector regression of each batch's QCs on injection order."""

    kind: ClassVar = "qc_svr"
    title: ClassVar = "QC support vector correction"
    citations: ClassVar = ("Kuligowski J et al. (2015) Analyst 140:7810",)

    precision: float = param(
        2.5,
        "Expected precision",
        "QCs this close to the curve count as lying on it (the regression's epsilon).",
        low=0,
        high=30,
        unit="%",
    )

    def block_size(self, qcs: int) -> int:
        return 200_000 // qcs**2

    def smooth(self, x: Floats, qcs: Floats, at: Floats, seed: int) -> tuple[Floats, Floats]:
        widths = np.geomspace(len(x) / 2, 1, _WIDTHS)
        grams = np.array([_radial(x, x, width) for width in widths])
        fold = np.cumsum(~np.isnan(qcs), axis=0) % _FOLDS
        features, knots = np.arange(qcs.shape[1]), np.arange(len(x))[:, None]
        predicted = np.empty((_WIDTHS, *qcs.shape))
        for number in range(_FOLDS):
            training = np.where(fold == number, np.nan, qcs)
            (first, _), (last, _) = ends(~np.isnan(training))
            held, cost = np.clip(knots, first, last), _cost(training)
            for setting, gram in enumerate(grams):
                beta, intercept = self._solve(
                    grams, np.full_like(features, setting), training, cost
                )
                fitted = (gram @ beta + intercept)[held, features]
                np.copyto(predicted[setting], fitted, where=fold == number)

        best, own = best_setting(predicted, qcs)
        beta, intercept = self._solve(grams, best, qcs, _cost(qcs))
        curve = np.tile(intercept, (len(at), 1))
        for setting in np.unique(best):
            curve[:, best == setting] += _radial(at, x, widths[setting]) @ beta[:, best == setting]
        return curve, picked(predicted, own)

    def _solve(
        self, grams: Floats, setting: Ints, qcs: Floats, cost: Floats
    ) -> tuple[Floats, Floats]:
        from metabodesk.core.numerics.smoothing import svr

        epsilon = float(np.log2(1 + self.precision / 100))
        beta, intercept = svr.fit(grams, setting, np.ascontiguousarray(qcs.T), cost, epsilon)
        return beta.T, intercept

    def sentence(self) -> str:
        return (
            "Drift and batch effects were corrected per feature and batch by support vector "
            "regression of the QCs' log intensities on injection order (QC-SVR; radial kernel, "
            f"epsilon {self.precision:g}%, C from the QCs' 10th to 90th percentile range, kernel "
            f"width by {_FOLDS}-fold cross-validation); each QC was corrected by the fit to the "
            "other folds." + self.qc_sentence()
        )


def _radial(points: Floats, knots: Floats, width: float) -> Floats:
    # The floor keeps subnormal numbers, which are slow, out of the solver.
    return np.exp(np.maximum(-0.5 * ((points[:, None] - knots) / width) ** 2, -50))


def _cost(qcs: Floats) -> Floats:
    return nanstats.quantile(qcs, 0.9) - nanstats.quantile(qcs, 0.1)
