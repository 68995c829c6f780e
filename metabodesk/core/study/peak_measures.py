"""Retention shift, peak width and mass error: of each peak, and of each injection as a whole."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.study.study import Study

_MOST_FEATURES = 2000  # for a median over features


@dataclass(frozen=True)
class PeakMeasure:
    name: str  # in `Study.measures`
    title: str
    unit: str
    column: str  # in tables of injections
    limit: str  # the acceptance limit
    deviation: Callable[[Floats, Floats], Floats]  # of the values, given each feature's median

    @property
    def axis(self) -> str:
        return f"{self.title} ({self.unit})"

    def in_words(self, value: float) -> str:
        return f"{value:+.1f}{' ' * (self.unit != '%')}{self.unit}"

    def as_reason(self, value: float) -> str:
        return f"{self.title.lower()} {self.in_words(value)}"

    def of_peaks(self, study: Study, columns: Ints) -> Floats:
        """(injections, columns). What was not measured, or lies in a blank, is unknown."""
        known = study.measures[self.name].reindex(
            index=study.samples.index, columns=study.features.index[columns]
        )
        counted: Mask = study.measured(np.s_[:, columns]) & (study.types != "blank")[:, None]
        values = np.where(counted, known.to_numpy(float), np.nan)
        return self.deviation(values, nanstats.median(values[study.active_rows]))

    def of_injections(self, study: Study) -> Floats:
        """The median over the features."""
        seen = study.measures[self.name].count().reindex(study.features.index, fill_value=0)
        columns = np.argsort(-seen.to_numpy(), kind="stable")[:_MOST_FEATURES]
        return nanstats.median(self.of_peaks(study, columns), axis=1)


PEAK_MEASURES = (
    PeakMeasure(
        "rt",
        "Retention shift",
        "s",
        "rt_shift",
        "max_rt_shift",
        lambda minutes, usual: 60 * (minutes - usual),
    ),
    PeakMeasure(
        "width",
        "Width change",
        "%",
        "width_change",
        "max_width_change",
        lambda width, usual: 100 * (nanstats.ratio(width, usual) - 1),
    ),
    PeakMeasure("mass_error", "Mass error", "ppm", "mass_error", "max_mass_error", lambda e, _: e),
)


def peak_measures(study: Study) -> list[PeakMeasure]:
    """Those that the table or the raw files gave."""
    return [measure for measure in PEAK_MEASURES if measure.name in study.measures]
