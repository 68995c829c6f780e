"""What a running step or analysis may use besides the study."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

import numpy as np

from metabodesk.core.cache import Cache, fingerprint

T = TypeVar("T")
Progress = Callable[[str, float], None]
"""Told what is running and how far it is, from 0 to 1. It raises Cancelled to stop the work."""


def no_progress(task: str, fraction: float) -> None:
    """The progress callback of callers that do not watch."""


@dataclass(frozen=True, kw_only=True)
class Context:
    seed: int = 0
    progress: Callable[[float], None] = lambda fraction: None
    cache: Cache = field(default_factory=lambda: Cache(0))
    kept_samples: frozenset[str] = frozenset()  # by hand, whatever a filter says
    kept_features: frozenset[str] = frozenset()

    def rng(self) -> np.random.Generator:
        """A fresh generator. Draw in `study.run_order`, so that row order cannot matter."""
        return np.random.default_rng(self.seed)

    def part(self, index: int, count: int) -> Self:
        """The context for one of `count` equal parts of the work."""
        return replace(self, progress=lambda fraction: self.progress((index + fraction) / count))

    def cached(self, compute: Callable[[], T], *inputs: object) -> T:
        """Reuse a part of the work. `inputs` must hold all that `compute` reads."""
        return self.cache.get(fingerprint(self.seed, *inputs), compute)
