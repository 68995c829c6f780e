"""Simulates the raw signal behind a table: centroided scans with a known drift in time and mass."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd

from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.recipe.parameters import Settings, param
from metabodesk.core.study.study import Study

_FIRST_INJECTION = datetime(2024, 3, 4, 9, tzinfo=UTC)
_SIGMAS_PER_WIDTH = 2 * np.sqrt(2 * np.log(2))
_REACH = 4.0  # standard deviations either side of the apex
_NOISE_LEVEL = 40.0  # counts; weaker ions are not recorded
_ION_ERROR_PPM = 0.8  # of one centroid
_SOLVENT_MZ = np.array([102.1277, 149.0233, 279.1591, 391.2843])
_SOLVENT_LEVEL = 3000.0
_MARGIN_MINUTES = 0.5


@dataclass(frozen=True, kw_only=True)
class Instrument(Settings):
    rt_drift: float = param(
        5.0,
        "Retention drift",
        "How much later peaks come in the last injection than in the first.",
        low=-600,
        high=600,
        unit="s",
    )
    mass_drift: float = param(
        3.0,
        "Mass drift",
        "How much higher masses read in the last injection than in the first.",
        low=-1000,
        high=1000,
        unit="ppm",
    )
    peak_width: float = param(7.0, "Peak width", "At half height.", low=0.5, high=120, unit="s")
    scan_time: float = param(
        2.0, "Scan time", "From one MS1 scan to the next.", low=0.05, high=10, unit="s"
    )
    noise_ions: int = param(
        4, "Noise ions", "In each scan. They set the size of a file.", low=0, high=100_000
    )
    fragmented: int = param(
        30, "MS2 scans", "Of the strongest peaks in each injection.", low=0, high=100_000
    )
    missed: float = param(
        50.0,
        "Missed peaks",
        "The gaps of the table that hold a peak in the raw signal.",
        low=0,
        high=100,
        unit="%",
    )


class Scan(NamedTuple):
    seconds: float
    mz: Floats
    intensity: Floats
    precursor: float | None = None  # of an MS2 scan


@dataclass(frozen=True, eq=False)
class Signal:
    """The truth of every peak, as (injections, features), from which each file's scans follow."""

    study: Study
    instrument: Instrument
    seed: int
    area: Floats  # intensity x seconds; NaN where there is no peak
    rt: Floats  # minutes
    width: Floats  # minutes, at half height
    mass_error: Floats  # ppm

    def truth(self, name: str) -> pd.DataFrame:
        values = np.where(np.isnan(self.area), np.nan, getattr(self, name))
        return pd.DataFrame(values, self.study.samples.index, self.study.features.index)

    def started(self, row: int) -> datetime:
        place = int(np.flatnonzero(self.study.run_order == row)[0])
        return _FIRST_INJECTION + timedelta(minutes=place * round(self._minutes + 2))

    @property
    def _minutes(self) -> float:
        return float(np.nanmax(self.rt)) + _MARGIN_MINUTES

    def scans(self, row: int) -> list[Scan]:
        rng, instrument = np.random.default_rng([self.seed, 3, row]), self.instrument
        seconds = np.arange(0, 60 * self._minutes, instrument.scan_time)
        present = np.flatnonzero(self.area[row] > 0)
        mz = self.study.features["mz"].to_numpy(float) * (1 + 1e-6 * self.mass_error[row])
        parts = self._peak_ions(row, present, mz, seconds, rng), self._background(seconds, rng)
        scan, ions, counts = map(np.concatenate, zip(*parts, strict=True))
        order = np.lexsort((ions, scan))
        cuts = np.searchsorted(scan[order], np.arange(1, len(seconds)))
        scans = list(map(Scan, seconds, np.split(ions[order], cuts), np.split(counts[order], cuts)))
        for column in present[np.argsort(-self.area[row, present])[: instrument.fragmented]]:
            own = np.random.default_rng([self.seed, 4, column])  # alike in every injection
            fragments = np.sort(own.uniform(50, max(mz[column], 51), 7))
            heights = self.area[row, column] / 100 * own.random(7) ** 3
            scans.append(Scan(60 * self.rt[row, column], fragments, heights, mz[column]))
        return sorted(scans, key=lambda scan: scan.seconds)

    def _peak_ions(
        self, row: int, columns: Ints, mz: Floats, seconds: Floats, rng: np.random.Generator
    ) -> tuple[Ints, Floats, Floats]:
        """The scan, m/z and intensity of each centroid of these Gaussian peaks."""
        step = self.instrument.scan_time
        apex = 60 * self.rt[row, columns, None]
        sigma = 60 * self.width[row, columns, None] / _SIGMAS_PER_WIDTH
        reach = int(_REACH * sigma.max(initial=0) / step) + 1
        scan = np.rint(apex / step).astype(int) + np.arange(-reach, reach + 1)  # (peaks, scans)
        height = self.area[row, columns, None] / (sigma * np.sqrt(2 * np.pi))
        counts = height * np.exp(-0.5 * ((scan * step - apex) / sigma) ** 2)
        counts += np.sqrt(counts) * rng.normal(size=scan.shape)
        ions = mz[columns, None] * (1 + 1e-6 * rng.normal(0, _ION_ERROR_PPM, scan.shape))
        seen = (counts > _NOISE_LEVEL / 4) & (scan >= 0) & (scan < len(seconds))
        return scan[seen], ions[seen], counts[seen]

    def _background(self, seconds: Floats, rng: np.random.Generator) -> tuple[Ints, Floats, Floats]:
        shape = len(seconds), self.instrument.noise_ions
        solvent = _SOLVENT_LEVEL * rng.lognormal(0, 0.1, (len(seconds), len(_SOLVENT_MZ)))
        ions = np.hstack(
            [rng.uniform(70, 1000, shape), np.broadcast_to(_SOLVENT_MZ, solvent.shape)]
        )
        counts = np.hstack([rng.exponential(_NOISE_LEVEL, shape), solvent])
        return np.repeat(np.arange(len(seconds)), ions.shape[1]), ions.ravel(), counts.ravel()


def simulate_signal(study: Study, instrument: Instrument, seed: int = 0) -> Signal:
    """Peaks whose areas are the study's values. The drift is even, and zero in mid-run."""
    if not {"mz", "rt"} <= set(study.features.select_dtypes("number").dropna(axis=1)):
        raise NotApplicable("To simulate raw files, every feature needs an m/z and a time.")
    rng, shape = np.random.default_rng([seed, 2]), study.values.shape
    place = np.argsort(study.run_order)[:, None] / max(shape[0] - 1, 1) - 0.5

    def scatter(of_injection: float, of_peak: float) -> Floats:
        return rng.normal(0, of_injection, (shape[0], 1)) + rng.normal(0, of_peak, shape)

    area = study.linear()
    missed = np.isnan(area) & (rng.random(shape) < instrument.missed / 100)
    missed[study.types == "blank"] = False
    typical = nanstats.quantile(area[study.study_rows], 0.25) * rng.lognormal(0, 0.2, shape)
    seconds = instrument.rt_drift * place + instrument.peak_width * scatter(0.04, 0.02)
    own_width = rng.lognormal(0, 0.12, shape[1])
    return Signal(
        study,
        instrument,
        seed,
        area=np.where(missed, typical, area),
        rt=study.features["rt"].to_numpy(float) + seconds / 60,
        width=instrument.peak_width / 60 * own_width * np.exp(scatter(0.015, 0.02)),
        mass_error=instrument.mass_drift * place + scatter(0.15, 0.2),
    )
