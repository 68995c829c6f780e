"""Work on a wide matrix in blocks: they fit the processor's cache, and Cancel acts between them."""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


def map_blocks(
    work: Callable[[slice], T], length: int, size: int, progress: Callable[[float], None]
) -> list[T]:
    """`work` on each slice of up to `size` items, on every core. Results keep their order."""
    size = max(size, 1)
    blocks = [slice(start, min(start + size, length)) for start in range(0, length, size)]
    if len(blocks) <= 1:
        progress(0.0)
        return [work(block) for block in blocks]
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 8))
    results: list[T] = []
    try:
        for result in pool.map(work, blocks):
            results.append(result)
            progress(len(results) / len(blocks))
    finally:
        pool.shutdown(cancel_futures=True)
    return results
