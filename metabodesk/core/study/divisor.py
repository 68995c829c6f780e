"""What a correction or a normalization divided by, kept because detection limits move with it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class Divisor:
    """In log2. Filters only narrow `rows` and `columns`, so that the matrix is never copied."""

    log2: Floats
    rows: Ints
    columns: Ints
    from_other_features: bool = False  # and so able to carry one feature's change into another

    @classmethod
    def of(cls, log2: Floats, shape: tuple[int, ...], from_other_features: bool = False) -> Divisor:
        whole = np.broadcast_to(log2.astype(np.float32, copy=False), shape)
        return cls(whole, np.arange(shape[0]), np.arange(shape[1]), from_other_features)

    def take(self, keep: Mask, axis: int) -> Divisor:
        if axis:
            return replace(self, columns=self.columns[keep])
        return replace(self, rows=self.rows[keep])

    def at(self, rows: Ints, columns: Ints | slice) -> Floats:
        found: Floats = self.log2[self.rows[rows]].take(self.columns[columns], 1)
        return found
