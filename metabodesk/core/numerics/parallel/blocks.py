"""Work on a wide matrix in blocks: they fit the processor's cache, and Cancel acts between them."""

import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

import numpy as np

from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.progress import UNWATCHED, Progress

T = TypeVar("T")
BLOCK_CELLS = 250_000
_CORES = min(os.cpu_count() or 1, 8)
_POOL = ThreadPoolExecutor(max(_CORES - 1, 1), "blocks")  # starting threads for each map is slow


def map_blocks(work: Callable[[slice], T], length: int, size: int, progress: Progress) -> list[T]:
    """`work` on each slice of up to `size` items, on every core. Results keep their order.

    The caller works too, and waits only for blocks that a helper has begun. So `work` may itself
    map blocks, and a busy pool holds no one up.
    """
    size = max(size, 1)
    waiting = deque(slice(start, min(start + size, length)) for start in range(0, length, size))
    total, results = len(waiting), dict[int, T]()

    def take_turns(progress: Progress = UNWATCHED) -> None:
        try:
            while block := _next_of(waiting):
                results[block.start] = work(block)
                progress(len(results) / total)
        finally:
            waiting.clear()

    progress(0.0)
    # A busy pool keeps a cancelled call in its queue, which must not keep the matrices.
    held = [take_turns]
    helpers = [_POOL.submit(lambda: held[0]()) for _ in range(min(total, _CORES) - 1)]
    try:
        take_turns(progress)
    finally:
        begun = [helper for helper in helpers if not helper.cancel()]
        wait(begun)
        held.clear()
    for helper in begun:
        helper.result()
    return [results[start] for start in sorted(results)]


def _next_of(waiting: deque[slice]) -> slice | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def by_rows(
    work: Callable[[slice], Floats], shape: tuple[int, ...], progress: Progress = UNWATCHED
) -> Floats:
    """A new matrix, whose rows `work` gives a block at a time."""
    made = np.empty(shape)

    def fill(rows: slice) -> None:
        made[rows] = work(rows)

    map_blocks(fill, shape[0], BLOCK_CELLS // max(shape[1], 1), progress)
    return made
