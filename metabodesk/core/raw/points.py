"""A run's MS1 points, kept by m/z, so that one ion is one short read.

An m/z is held as a 32-bit float, which is exact to 0.06 ppm. Its upper bits number a bin, 0.1 to
0.2% wide. A point takes 8 bytes: the lower bits with the scan's number, and the intensity.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from metabodesk.core.numerics.arrays import Floats, Ints

_LOW_BITS, _SCAN_BITS = 14, 18
MOST_SCANS = 1 << _SCAN_BITS
_LOWEST_MZ, _HIGHEST_MZ = 0.5, 1e6
_FIRST_BIN = int(np.float32(_LOWEST_MZ).view(np.uint32)) >> _LOW_BITS
_BINS = (int(np.float32(_HIGHEST_MZ).view(np.uint32)) >> _LOW_BITS) - _FIRST_BIN + 1
_POINTS_A_READ = 1 << 20

Block = tuple[NDArray[np.uint64], Ints]  # points in the order of their bins; how many in each


class Sliceable(Protocol):
    """An array, or one on disk."""

    def __len__(self) -> int: ...
    def __getitem__(self, span: slice, /) -> NDArray[Any]: ...


@dataclass(frozen=True)
class Points:
    """records: By bin, and within it by scan. starts: Where each bin begins, and the last ends."""

    records: Sliceable
    starts: Ints

    def between(self, low: float, high: float) -> tuple[Ints, Floats, Floats]:
        """The scan number, m/z and intensity of each point in this range of m/z."""
        bounds = np.array([min(max(mz, _LOWEST_MZ), _HIGHEST_MZ) for mz in (low, high)], np.float32)
        first, last = bounds.view(np.uint32).tolist()
        parts = []
        for upper in range(first >> _LOW_BITS, (last >> _LOW_BITS) + 1):
            records = self._bin(upper - _FIRST_BIN)
            bits = records.view(np.uint32)[::2] >> _SCAN_BITS | upper << _LOW_BITS
            inside = ((bits >= first) & (bits <= last)).nonzero()[0]
            parts.append((records[inside], bits[inside]))
        records, bits = (
            parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        )
        if (repeated := records[1:] == records[:-1]).any():  # some files list a point twice
            single = np.append(True, ~repeated | (bits[1:] != bits[:-1]))
            records, bits = records[single], bits[single]
        return _scans(records), bits.view(np.float32), _intensities(records)

    def of_scan(self, scan: int) -> tuple[Floats, Floats]:
        """The m/z and intensity of each point of one scan."""
        places, intensities = [np.empty(0, int)], [np.empty(0, np.float32)]
        for start in range(0, len(self.records), _POINTS_A_READ):
            records = self.records[start : start + _POINTS_A_READ]
            own = np.flatnonzero(_scans(records) == scan)
            places.append(self._mz(start + own, records[own]))
            intensities.append(_intensities(records[own]))
        return np.concatenate(places), np.concatenate(intensities)

    def tallest(self, most: int) -> tuple[Ints, Floats]:
        """The scan number and m/z of each bin's most intense point, for the `most` top bins."""
        filled = np.flatnonzero(np.diff(self.starts))
        records = self.records[0 : len(self.records)]
        intensities = _intensities(records)
        heights = np.maximum.reduceat(intensities, self.starts[filled])
        top = filled[np.argsort(-heights)[:most]]
        spans = zip(self.starts[top], self.starts[top + 1], strict=True)
        places = np.array([start + intensities[start:end].argmax() for start, end in spans], int)
        return _scans(records[places]), self._mz(places, records[places])

    def _bin(self, number: int) -> NDArray[np.uint64]:
        return self.records[self.starts[number] : self.starts[number + 1]]

    def _mz(self, places: Ints, records: NDArray[np.uint64]) -> Floats:
        upper = np.searchsorted(self.starts, places, "right") - 1 + _FIRST_BIN
        bits = upper << _LOW_BITS | records.view(np.uint32)[::2] >> _SCAN_BITS
        return bits.astype(np.uint32).view(np.float32)


def _scans(records: NDArray[np.uint64]) -> Ints:
    return records.view(np.uint32)[::2] & (MOST_SCANS - 1)


def _intensities(records: NDArray[np.uint64]) -> Floats:
    return records.view(np.float32)[1::2]


def sorted_block(mz: Floats, intensity: Floats, first_scan: int, sizes: Sequence[int]) -> Block:
    """Consecutive scans' points, few enough to be sorted within the processor's cache."""
    bits = np.clip(mz, _LOWEST_MZ, _HIGHEST_MZ).astype(np.float32, copy=False).view(np.uint32)
    bins = ((bits >> _LOW_BITS) - _FIRST_BIN).astype(np.uint16)
    scans = np.arange(first_scan, first_scan + len(sizes), dtype=np.uint32).repeat(sizes)
    records = np.empty(len(mz), np.uint64)
    records.view(np.uint32)[::2] = bits << _SCAN_BITS | scans
    _intensities(records)[:] = intensity
    return records.take(bins.argsort(kind="stable")), np.bincount(bins, minlength=_BINS)


def merged(blocks: list[Block]) -> Points:
    """Empties `blocks` as it goes, to need less memory."""
    starts = np.append(0, np.cumsum(sum((sizes for _, sizes in blocks), np.zeros(_BINS, int))))
    if len(blocks) == 1:
        return Points(blocks.pop()[0], starts)
    records, ends = np.empty(starts[-1], np.uint64), starts[1:].copy()
    while blocks:
        block, sizes = blocks.pop()
        places = (ends - sizes.cumsum()).repeat(sizes)
        places += np.arange(len(block))
        records[places] = block
        ends -= sizes
    return Points(records, starts)
