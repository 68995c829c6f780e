"""What corrections share: the drift that they found, and how they report it."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from metabodesk.core.arrays import Floats
from metabodesk.core.figures import measured_linear
from metabodesk.core.numerics import gappy
from metabodesk.core.study import Study


@dataclass(frozen=True, eq=False)
class Drift:
    """A diagnostic: the log2 level that each injection was expected to have, and the target.

    At a QC, `curve` is the prediction that was made without it.
    """

    curve: Floats  # (injections, features); equals `level` where nothing was changed
    level: Floats  # (features,)
    warnings: dict[str, str] = field(default_factory=dict)


def qc_rsd_change(before: Study, after: Study) -> str:
    """The outcome line: the median QC RSD on both sides of a correction."""
    old, new = (
        gappy.median(gappy.rsd(measured_linear(study, study.rows("qc"))))
        for study in (before, after)
    )
    return "Corrected" if np.isnan(old) else f"QC RSD {old:.1f}% → {new:.1f}%"
