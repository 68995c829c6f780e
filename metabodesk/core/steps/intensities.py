"""What preprocessing steps need to know of a table that is not all positive intensities."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.parallel.blocks import block_size, map_blocks
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.method import Method
from metabodesk.core.study.requirements import Requirement
from metabodesk.core.study.scale import LINEAR, LOG2, Scale
from metabodesk.core.study.study import Study
from metabodesk.core.study.units import units_of

_HIGHEST_LOG = 45


def by_feature(work: Callable[[slice], Floats], study: Study, context: Context) -> Floats:
    """`work` on blocks of columns, joined along its last axis. No copy of the matrix is made."""
    rows, columns = study.values.shape
    size = max(block_size(columns, rows), 16)
    return np.concatenate(map_blocks(work, columns, size, context.progress), axis=-1)


def by_injection(work: Callable[[slice], Floats], study: Study, context: Context) -> Floats:
    """Likewise on blocks of rows."""
    rows, columns = study.values.shape
    size = block_size(rows, columns)
    return np.concatenate(map_blocks(work, rows, size, context.progress), axis=-1)


def check_linear(study: Study) -> None:
    if study.scale != LINEAR:
        raise NotApplicable(f"The values are already on the {study.scale.name} scale.")


def lowest_intensity(study: Study) -> float:
    """Among the injections that count; NaN where they hold nothing."""
    lowest = nanstats.minimum(study.lowest_by_row[study.active_rows])
    return float(study.scale.to_linear(np.array([lowest]))[0])


def glog_offset(study: Study) -> float:
    """Where the generalised log bends: at the noise floor, which negative values reveal."""
    values = study.linear(study.active_rows)
    positive, negative = values[values > 0], values[values < 0]
    floor = float(np.quantile(positive, 0.01)) if len(positive) else 0.0
    noise = nanstats.MAD_TO_SD * float(np.median(-negative)) if len(negative) else 0.0
    return max(floor, 2 * noise) or 1.0


def logarithmic_scale(study: Study) -> Scale:
    """Log2, or its generalised form where some value has no logarithm."""
    if study.scale.kind == "glog":
        return Scale("glog", 2.0, study.scale.offset)
    return Scale("glog", 2.0, glog_offset(study)) if lowest_intensity(study) <= 0 else LOG2


def _holds_intensities(study: Study) -> bool:
    """Noise around a baseline dips below zero too, but carries little of the total."""
    if not lowest_intensity(study) < 0:
        return True
    values = study.linear(study.active_rows)
    return bool(-values.sum(where=values < 0) < 0.05 * values.sum(where=values > 0))


INTENSITIES = Requirement(
    "intensities",
    _holds_intensities,
    "Many values are negative, so these are not intensities. If they are logarithms, say so "
    "when you open the table.",
)


def as_logs(study: Study) -> Study:
    """For a method that works on logarithms: centred values are taken to be such already."""
    return study if INTENSITIES.is_met(study) else study.with_values(study.values, scale=LOG2)


def looks_logged(study: Study) -> bool:
    """Intensities differ manyfold between features, and by tenths between samples; logs do not."""
    values = study.unscaled
    if units_of(study).any():
        return False
    if study.scale != LINEAR or values.shape[1] < 10 or (values[0] > _HIGHEST_LOG).any():
        return False
    values = values[study.study_rows]
    if not values.size or not 3 < nanstats.maximum(values.ravel()) < _HIGHEST_LOG:
        return False
    levels = np.abs(nanstats.median(values))
    alike = nanstats.quantile(levels, 0.9) < 3 * nanstats.quantile(levels, 0.1)
    return bool(alike and nanstats.median(nanstats.ratio(nanstats.sd(values), levels)) < 0.15)


@dataclass(frozen=True, kw_only=True)
class ForIntensities(Method):
    """In a preset, it is skipped on values that look like logarithms. If added by hand, it runs."""

    def check(self, study: Study) -> None:
        super().check(study)
        if self.optional and looks_logged(study):
            raise NotApplicable(
                "These values look like logarithms. If they are, give their base when you open "
                "the table. If not, add this step yourself."
            )
