"""What the views of preprocessing steps have in common."""

from __future__ import annotations

import numpy as np

from metabodesk.charts.scene import Scene
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.recipe.context import Context
from metabodesk.core.steps.intensities import by_feature
from metabodesk.core.study.qc_metrics import measured_log2
from metabodesk.core.study.study import Study


def going_in(scene: Scene) -> Study:
    """The study before the step on show."""
    return scene.processed.before(scene.processed.stages[-1])


def mean_log2(study: Study) -> Floats:
    """Each feature's level, from its measured values."""
    rows = study.active_rows
    return by_feature(lambda b: nanstats.mean(measured_log2(study, (rows, b))), study, Context())


def every_nth(length: int, most: int) -> slice:
    return slice(None, None, -(-length // most) or 1)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def decade_ticks(low: float, high: float) -> tuple[tuple[float, str], ...]:
    """Round numbers for an axis of log10 values."""
    multiples = (1, 2, 5) if high - low < 2 else (1, 3) if high - low < 4 else (1,)
    powers = range(int(np.floor(low)), int(np.ceil(high)) + 1, 1 + int(high - low) // 8)
    numbers = [multiple * 10.0**power for power in powers for multiple in multiples]
    return tuple((float(np.log10(number)), f"{number:g}") for number in numbers)
