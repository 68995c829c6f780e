"""QC-RSC: a smoothing spline through the QCs."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.smoothing.spline import smoothing_spline
from metabodesk.core.steps.correct.qc_curve import QcCurve


@dataclass(frozen=True, kw_only=True)
class QcRsc(QcCurve):
    """Removes drift with a smoothing spline through each batch's QCs."""

    kind: ClassVar = "qc_rsc"
    title: ClassVar = "QC spline correction"
    citations: ClassVar = (
        "Kirwan JA et al. (2013) Analytical and Bioanalytical Chemistry 405:5147",
    )

    def smooth(self, x: Floats, qcs: Floats, at: Floats, seed: int) -> tuple[Floats, Floats]:
        # From a straight line to a bandwidth of under one QC; roughness goes as its -4th power.
        bandwidths = np.geomspace(max(len(x) / 3, 1.5), 0.75, 5)
        spline = smoothing_spline(x, qcs, np.append(0, bandwidths**-4))
        return spline.at(x, at), spline.left_out

    def sentence(self) -> str:
        return (
            "Drift and batch effects were corrected per feature and batch with a cubic smoothing "
            "spline through the log intensities of the QCs (QC-RSC), with smoothness chosen by "
            "leave-one-out cross-validation; each QC was corrected by the fit to the others."
            + self.qc_sentence()
        )
