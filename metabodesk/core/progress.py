"""How long work tells how far it is, and how it is cancelled."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Progress:
    """Call it with the share of the work that is done, from 0 to 1.

    `watcher` is told the task's name and the share of the whole. It may raise Cancelled.
    """

    watcher: Callable[[str, float], object] = lambda task, fraction: None
    task: str = ""
    start: float = 0.0
    end: float = 1.0

    def __call__(self, fraction: float = 0.0) -> None:
        self.watcher(self.task, self.start + fraction * (self.end - self.start))

    def doing(self, task: str) -> Progress:
        """Names the task, unless it is part of one that has a name."""
        return replace(self, task=self.task or task)

    def between(self, start: float, end: float) -> Progress:
        span = self.end - self.start
        return replace(self, start=self.start + start * span, end=self.start + end * span)

    def part(self, index: int, count: int) -> Progress:
        return self.between(index / count, (index + 1) / count)

    def at(self, fraction: float) -> Progress:
        """For a short job that must notice Cancel, but should not move the bar."""
        return self.between(fraction, fraction)


UNWATCHED = Progress()
