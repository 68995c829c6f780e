"""Work on a wide matrix in blocks: they fit the processor's cache, and Cancel acts between them."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

import numpy as np

from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.progress import UNWATCHED, Progress

T = TypeVar("T")
BLOCK_CELLS = 250_000
_CELLS_TO_SHARE = 100_000  # fewer are done before a helper has woken
_CORES = min(os.cpu_count() or 1, 8)
_POOL = ThreadPoolExecutor(max(_CORES - 1, 1), "blocks")  # starting threads for each map is slow


@contextmanager
def aside(work: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Offers `work` to an idle core, and gives a function that returns its result.

    If no helper has begun by then, that function does the work itself. So `work` may itself use
    the pool, and a busy pool holds no one up. Nothing runs on after the `with` block.
    """
    # A busy pool keeps a cancelled call in its queue, which must not keep the matrices.
    held = [work]
    helper = _POOL.submit(lambda: held[0]())
    try:
        yield cache(lambda: work() if helper.cancel() else helper.result())
    finally:
        if not helper.cancel():
            wait([helper])
        held.clear()


def map_blocks(work: Callable[[slice], T], length: int, size: int, progress: Progress) -> list[T]:
    """`work` on each slice of up to `size` items, on every core. Results keep their order."""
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
    with ExitStack() as stack:
        helpers = [stack.enter_context(aside(take_turns)) for _ in range(min(total, _CORES) - 1)]
        take_turns(progress)
        for finish in helpers:
            finish()
    return [results[start] for start in sorted(results)]


def _next_of(waiting: deque[slice]) -> slice | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def block_size(length: int, cells_each: int) -> int:
    """For items of so many cells: an even number of equal blocks, so that two cores end together.

    It does not depend on the computer's cores, and so neither do a result's last digits.
    """
    cells = length * cells_each
    blocks = 2 * -(-cells // (2 * BLOCK_CELLS)) if cells > _CELLS_TO_SHARE else 1
    return -(-length // blocks)


def equal_size(length: int, most: int) -> int:
    """Of the fewest equal blocks that have up to `most` items each."""
    blocks = -(-length // most)
    return -(-length // blocks)


def by_rows(
    work: Callable[[slice], Floats], shape: tuple[int, ...], progress: Progress = UNWATCHED
) -> Floats:
    """A new matrix, whose rows `work` gives a block at a time."""
    made = np.empty(shape)

    def fill(rows: slice) -> None:
        made[rows] = work(rows)

    map_blocks(fill, shape[0], block_size(*shape), progress)
    return made
