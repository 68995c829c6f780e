"""What a zero means, and whether the values look like logarithms."""

import numpy as np

from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.parallel.blocks import map_blocks
from metabodesk.core.wording import count
from metabodesk.io.importing.cells.feature_table import no_intensities
from metabodesk.io.importing.cells.files import Book
from metabodesk.io.importing.choices import remedy


def zeros_to_missing(values: Floats, book: Book) -> list[str]:
    """Sets zeros to NaN where they mean `not detected`. Returns any notices."""
    choices, size = book.choices, 500_000 // values.shape[1]

    progress = book.progress.at(0.99)

    def survey(rows: slice) -> tuple[int, float, float]:
        part = values[rows]
        extremes = np.fmin.reduce(part, None), np.fmax.reduce(part, None)
        return int(np.count_nonzero(part == 0)), *extremes

    def empty(rows: slice) -> None:
        np.putmask(values[rows], values[rows] == 0, np.nan)

    counts, lows, highs = np.transpose(map_blocks(survey, len(values), size, progress))
    zeros, lowest, highest = int(counts.sum()), np.fmin.reduce(lows), np.fmax.reduce(highs)
    if np.isnan(highest):
        raise no_intensities(book.name)
    notices = []
    if zeros and not (choices.keep_zeros or choices.log_base or lowest < 0):
        map_blocks(empty, len(values), size, progress)
        notices.append(
            f"Read {count(zeros, 'zero')} ({zeros / values.size:.1%} of the values) as not "
            f"detected, and so as missing {remedy('keep_zeros')}."
        )
    if not choices.log_base and (lowest < 0 or (lowest > 2 and highest < 40 and values.size > 100)):
        kept = ", so zeros were kept" * bool(zeros and lowest < 0)
        notices.append(
            f"The values run from {lowest:.3g} to {highest:.3g}{kept}. If they are logarithms, "
            f"give their base {remedy('log_base')}."
        )
    return notices
