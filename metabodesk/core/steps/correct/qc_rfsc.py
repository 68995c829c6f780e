"""QC-RFSC: a random forest of the QCs on injection order."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.recipe.parameters import param
from metabodesk.core.steps.correct.qc_curve import QcCurve


@dataclass(frozen=True, kw_only=True)
class QcRfsc(QcCurve):
    """Removes drift, and sudden steps, with a random forest on each batch's injection order."""

    kind: ClassVar = "qc_rfsc"
    title: ClassVar = "QC forest correction"
    citations: ClassVar = ("Luan H et al. (2018) Analytica Chimica Acta 1036:66",)

    trees: int = param(500, "Trees", "For each feature and batch.", low=50, high=5000)

    def block_size(self, qcs: int) -> int:
        return 4_000_000 // (qcs * self.trees)

    def smooth(self, x: Floats, qcs: Floats, at: Floats, seed: int) -> tuple[Floats, Floats]:
        from metabodesk.core.numerics.multivariate.forests import bootstrap
        from metabodesk.core.numerics.smoothing.order_forests import forests_on_order

        curve, left_out = np.empty((len(at), qcs.shape[1])), np.full(qcs.shape, np.nan)
        usable = nanstats.count(qcs)
        for size in np.unique(usable).tolist():
            features = np.flatnonzero(usable == size)
            seen = np.nonzero(~np.isnan(qcs[:, features].T))[1].reshape(-1, size)
            cells = (seen, features[:, None])
            draws = bootstrap(size, self.trees, seed)
            y = np.ascontiguousarray(qcs[cells])
            fitted, left_out[cells] = forests_on_order(x[seen], y, draws, at)
            curve[:, features] = fitted.T
        return curve, left_out

    def sentence(self) -> str:
        return (
            "Drift and batch effects were corrected per feature and batch with a random forest "
            f"of {self.trees} trees that predicted the QCs' log intensities from injection order "
            "(QC-RFSC); each QC was corrected by the trees that had not drawn it."
            + self.qc_sentence()
        )
