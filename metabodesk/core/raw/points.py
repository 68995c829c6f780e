"""A run's MS1 points, kept by m/z, so that one ion is one short read.

An m/z is held as a 32-bit float, which is exact to 0.06 ppm. Its upper bits number a bin, 0.1 to
0.2% wide. A point takes 8 bytes: the lower bits with the scan's number, and the intensity.
"""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from metabodesk.core.numerics.arrays import Floats, Ints

_LOW_BITS, _SCAN_BITS = 14, 18
_LOW_MASK = (1 << _LOW_BITS) - 1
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
        first, last = _bits(low), _bits(high)
        records, bits = self._within(first, min(last, first | _LOW_MASK))
        for start in range((first | _LOW_MASK) + 1, last + 1, _LOW_MASK + 1):
            more, more_bits = self._within(start, min(last, start | _LOW_MASK))
            records, bits = np.concatenate([records, more]), np.concatenate([bits, more_bits])
        return _scans(records), bits.view(np.float32), _intensities(records)

    def _within(self, first: int, last: int) -> tuple[NDArray[np.uint64], Ints]:
        """The records from one m/z to another in the same bin, and the bits of their m/z."""
        number = (first >> _LOW_BITS) - _FIRST_BIN
        records = self.records[self.starts[number] : self.starts[number + 1]]
        beyond = records.view(np.uint32)[::2] - ((first & _LOW_MASK) << _SCAN_BITS)
        records = records[beyond <= ((last - first + 1) << _SCAN_BITS) - 1]
        if np.count_nonzero(new := records[1:] != records[:-1]) < len(new):
            records = records[np.append(True, new)]  # some files list a point twice
        return records, records.view(np.uint32)[::2] >> _SCAN_BITS | first & ~_LOW_MASK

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

    def _mz(self, places: Ints, records: NDArray[np.uint64]) -> Floats:
        upper = np.searchsorted(self.starts, places, "right") - 1 + _FIRST_BIN
        bits = upper << _LOW_BITS | records.view(np.uint32)[::2] >> _SCAN_BITS
        return bits.astype(np.uint32).view(np.float32)


def _bits(mz: float) -> int:
    return int.from_bytes(struct.pack(">f", min(max(mz, _LOWEST_MZ), _HIGHEST_MZ)))


def _scans(records: NDArray[np.uint64]) -> Ints:
    return records.view(np.uint32)[::2] & (MOST_SCANS - 1)


def _intensities(records: NDArray[np.uint64]) -> Floats:
    return records.view(np.float32)[1::2]


def sorted_block(mz: Floats, intensity: Floats, first_scan: int, sizes: Sequence[int]) -> Block:
    """Consecutive scans' points, few enough to be sorted within the processor's cache."""
    from scipy.sparse import csr_array

    bits = np.clip(mz, _LOWEST_MZ, _HIGHEST_MZ).astype(np.float32, copy=False).view(np.uint32)
    scans = np.arange(first_scan, first_scan + len(sizes), dtype=np.uint32).repeat(sizes)
    records = np.empty(len(mz), np.uint64)
    np.bitwise_or(bits << _SCAN_BITS, scans, out=records.view(np.uint32)[::2])
    _intensities(records)[:] = intensity
    bins = (bits >> _LOW_BITS).view(np.int32) - _FIRST_BIN
    # Transposing a sparse row is a counting sort, and three times as quick as NumPy's.
    by_bin = csr_array((records, bins, np.array([0, len(mz)], np.int32)), (1, _BINS)).tocsc()
    return by_bin.data, np.diff(by_bin.indptr)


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
