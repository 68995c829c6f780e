"""What a correction or a normalization divided by, kept because detection limits move with it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class Divisor:
    """In log2. Filters only narrow `rows` and `columns`, so that the matrix is never copied.
    In them, -1 stands for a row or column that was not divided."""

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

    def placed(self, rows: Ints, columns: Ints) -> Divisor:
        """For a table that has these of the rows and columns, and others in the places of -1."""
        rows, columns = (np.append(self.rows, -1)[rows], np.append(self.columns, -1)[columns])
        return replace(self, rows=rows, columns=columns)

    def at(self, rows: Ints, columns: Ints | slice) -> Floats:
        rows, columns = self.rows[rows], self.columns[columns]
        # Only the span of the columns is copied, or work in blocks would copy all for each block.
        last = columns.max(initial=0)
        first = columns.min(initial=last, where=columns >= 0)
        found: Floats = self.log2[rows, first : last + 1].take(columns - first, 1, mode="clip")
        found[rows < 0] = 0
        found[:, columns < 0] = 0
        return found
