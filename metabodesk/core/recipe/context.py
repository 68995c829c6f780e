"""What a running step or analysis may use besides the study."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar, cast

import numpy as np

from metabodesk.core.progress import UNWATCHED, Progress

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Context:
    """What a running method may use besides the study.

    seed, progress: The recipe's seed, and a callback at which Cancel stops the work.
    recall: The pipeline's cache.
    kept_samples, kept_features: Those that the user keeps, whatever a filter says.

    >>> md.Context(seed=1).progress(0.5)
    """

    seed: int = 0
    progress: Progress = UNWATCHED
    recall: Callable[..., Any] = lambda compute, *inputs: compute()
    kept_samples: frozenset[str] = frozenset()
    kept_features: frozenset[str] = frozenset()

    def rng(self) -> np.random.Generator:
        """A fresh generator. Draw in `study.run_order`, so that row order cannot matter."""
        return np.random.default_rng(self.seed)

    def part(self, index: int, count: int) -> Self:
        """The context for one of `count` equal parts of the work."""
        return replace(self, progress=self.progress.part(index, count))

    def cached(self, compute: Callable[[], T], *inputs: object) -> T:
        """Reuse a part of the work. `inputs` must hold all that `compute` reads."""
        return cast(T, self.recall(compute, self.seed, *inputs))
