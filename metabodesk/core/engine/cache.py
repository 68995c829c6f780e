"""A least-recently-used store for computed values, within a memory budget."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass
from threading import Lock
from typing import TypeVar, cast

import numpy as np
import pandas as pd
import psutil

T = TypeVar("T")
_MOST_ENTRIES = 400


def fingerprint(*parts: object) -> str:
    """A key made from the content of arrays and the `repr` of anything else."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray) and part.dtype != object:
            digest.update(repr((part.shape, part.dtype)).encode())
            digest.update(np.ascontiguousarray(part).ravel().view(np.uint8).data)
        else:
            digest.update(repr(part.tolist() if isinstance(part, np.ndarray) else part).encode())
    return digest.hexdigest()


def _buffers(value: object) -> Iterator[tuple[int, int]]:
    """Identity and size of each array and table within a value."""
    if isinstance(value, np.ndarray):
        yield id(value), value.nbytes
    elif isinstance(value, pd.DataFrame):
        yield id(value), 8 * value.size
    elif is_dataclass(value):
        yield from _buffers([getattr(value, part.name) for part in fields(value)])
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            if not isinstance(item, str | float | int):
                yield from _buffers(item)


class Cache:
    """Safe to share between threads. An array that several entries hold counts once."""

    def __init__(self, budget: int | None = None) -> None:
        self._budget = psutil.virtual_memory().total // 8 if budget is None else budget
        self._entries: OrderedDict[str, tuple[object, dict[int, int]]] = OrderedDict()
        self._lock = Lock()

    def get(self, key: str, compute: Callable[[], T]) -> T:
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
                return cast(T, self._entries[key][0])
        value = compute()
        sizes = dict(_buffers(value))
        with self._lock:
            self._entries[key] = (value, sizes)
            while len(self._entries) > _MOST_ENTRIES or self._bytes_held() > self._budget:
                self._entries.popitem(last=False)
        return value

    def recall(self, compute: Callable[[], T], *inputs: object) -> T:
        return self.get(fingerprint(*inputs), compute)

    def _bytes_held(self) -> int:
        held: dict[int, int] = {}
        for _, sizes in self._entries.values():
            held |= sizes
        return sum(held.values())
