"""What the views of preprocessing steps have in common."""

from metabodesk.charts.chart import Axis
from metabodesk.charts.scene import Scene
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.recipe.context import Context
from metabodesk.core.steps.intensities import by_feature
from metabodesk.core.study.qc_metrics import measured_log2
from metabodesk.core.study.study import Study
from metabodesk.core.study.units import quantity

_MOST_FEATURES = 2000  # enough for quantiles across features


def step_input(scene: Scene) -> Study:
    """The study before the selected step."""
    return scene.processed.before(scene.processed.stages[-1])


def mean_log2(study: Study) -> Floats:
    """Each feature's mean log2 intensity, from its measured values."""
    rows = study.active_rows
    return by_feature(lambda b: nanstats.mean(measured_log2(study, (rows, b))), study, Context())


def mean_log2_axis(scene: Scene) -> Axis:
    return Axis(f"Mean log2 {quantity(scene.study)}")


def some_features(study: Study) -> slice:
    """An even spread of them, where a picture does not need all."""
    return every_nth(len(study.features), _MOST_FEATURES)


def every_nth(length: int, most: int) -> slice:
    return slice(None, None, -(-length // most) or 1)
