"""Collects spectra, as a file gives them, into a Run."""

from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.raw.points import MOST_SCANS, Block, merged, sorted_block
from metabodesk.core.raw.run import SCAN, Run
from metabodesk.core.raw.traces import Chromatogram

_BLOCK_POINTS = 200_000


class RunBuilder:
    """Call `add` for each spectrum, then `finish`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.acquired: datetime | None = None
        self.chromatograms: list[Chromatogram] = []
        self._scans: list[tuple[float, ...]] = []
        self._ms1, self._others = _Batch(), _Batch()
        self._blocks: list[Block] = []
        self._fragments: list[NDArray[np.complex64]] = [np.empty(0, np.complex64)]

    def add(
        self,
        mz: Floats,
        intensity: Floats,
        time: float,
        level: int = 1,
        polarity: int = 0,
        is_profile: bool = False,
        precursor: float = np.nan,
        mass_range: tuple[float, float] = (np.nan, np.nan),
    ) -> None:
        """The arguments are as in `SCAN`."""
        if len(mz) != len(intensity):
            raise ValueError(f"spectrum {len(self._scans) + 1} has arrays of different lengths")
        self._scans.append(
            (time, level, polarity, is_profile, precursor, *mass_range, len(mz), 0, 0, 0)
        )
        batch = self._ms1 if level == 1 else self._others
        batch.mz.append(mz)
        batch.intensity.append(intensity)
        batch.size += len(mz)
        if batch.size >= _BLOCK_POINTS:
            self._pack(batch)

    def finish(self) -> Run:
        scans = np.array(self._scans, SCAN)
        for batch, own in ((self._ms1, scans["level"] == 1), (self._others, scans["level"] != 1)):
            self._pack(batch)
            columns = zip(
                ("tic", "base_intensity", "base_mz"), np.hstack(batch.totals), strict=True
            )
            for name, column in columns:
                scans[name][own] = column
        points, fragments = merged(self._blocks), np.concatenate(self._fragments)
        return Run(self.name, scans, points, fragments, tuple(self.chromatograms), self.acquired)

    def _pack(self, batch: "_Batch") -> None:
        if not batch.mz:
            return
        first, sizes = batch.packed, list(map(len, batch.mz))
        mz, intensity = batch.take()
        if batch is self._others:
            self._fragments.append(np.column_stack([mz, intensity]).view(np.complex64).ravel())
        elif batch.packed > MOST_SCANS:
            raise MetaboDeskError(
                f"{self.name} has over {MOST_SCANS:,} MS1 scans. Convert a part of its time range."
            )
        else:
            self._blocks.append(sorted_block(mz, intensity, first, sizes))


class _Batch:
    """Spectra that wait to be worked on together, which is far quicker than one by one."""

    def __init__(self) -> None:
        self.mz: list[Floats] = []
        self.intensity: list[Floats] = []
        self.size = self.packed = 0
        self.totals: list[Floats] = [np.empty((3, 0))]  # each scan's sum, top, and the top's m/z

    def take(self) -> tuple[Floats, Floats]:
        sizes = np.array(list(map(len, self.mz)))
        with np.errstate(all="ignore"):
            mz = np.concatenate(self.mz, dtype=np.float32, casting="unsafe")
            intensity = np.concatenate(self.intensity, dtype=np.float32, casting="unsafe")
        if not (np.isfinite(mz).all() and np.isfinite(intensity).all()):
            raise ValueError("a spectrum holds values that are no numbers")
        filled, starts = sizes > 0, (sizes.cumsum() - sizes)[sizes > 0]
        spans = zip(starts.tolist(), sizes[filled].tolist(), strict=True)
        tops = [start + intensity[start : start + size].argmax() for start, size in spans]
        totals = np.zeros((3, len(sizes)))
        totals[:, filled] = (
            np.add.reduceat(intensity, starts, dtype=float),
            intensity[tops],
            mz[tops],
        )
        self.totals.append(totals)
        self.mz, self.intensity, self.size = [], [], 0
        self.packed += len(sizes)
        return mz, intensity
