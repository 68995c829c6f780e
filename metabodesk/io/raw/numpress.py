"""Decodes MS-Numpress (Teleman et al. 2014, Mol Cell Proteomics 13:1537)."""

import struct

import numpy as np
from numpy.typing import NDArray

from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.parallel.compiled import kernel


def linear(data: bytes) -> Floats:
    """A scale, two values, and then each value's distance from the line through the last two."""
    if len(data) <= 8:
        return np.empty(0)
    first = np.frombuffer(data[8:16], "<u4").astype(np.int64)
    first[1:] -= 2 * first[0]
    residuals = np.append(first, _integers(np.frombuffer(data[16:], np.uint8)))
    values: Floats = residuals.cumsum().cumsum() / _scale(data)
    return values


def positive_integers(data: bytes) -> Floats:
    return _integers(np.frombuffer(data, np.uint8)).view(np.uint32).astype(float)


def short_logged(data: bytes) -> Floats:
    if len(data) <= 8:
        return np.empty(0)
    values: Floats = np.expm1(np.frombuffer(data, "<u2", offset=8) / _scale(data))
    return values


def _scale(data: bytes) -> float:
    if not (scale := float(struct.unpack_from(">d", data)[0])) > 0:
        raise ValueError("a Numpress array has no scale")
    return scale


@kernel
def _integers(data: NDArray[np.uint8]) -> NDArray[np.int32]:
    """Each is a half byte that counts its leading 0s (over 8: Fs), then its other half bytes."""
    halves = 2 * len(data)
    values = np.empty(halves, np.int32)
    place = count = 0
    while place < halves:
        head = np.int64(data[place >> 1]) >> (4 - 4 * (place & 1)) & 15
        length = 8 - head if head <= 8 else 16 - head
        if place + length >= halves:  # the last byte's padding
            break
        value = 0 if head <= 8 else -1 << 4 * length
        for digit in range(length):
            place += 1
            value |= (np.int64(data[place >> 1]) >> (4 - 4 * (place & 1)) & 15) << 4 * digit
        values[count] = value
        place, count = place + 1, count + 1
    return values[:count]
