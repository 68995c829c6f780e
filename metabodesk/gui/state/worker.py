"""Runs work off the GUI thread. The latest request for a job wins."""

import time
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from enum import Enum, auto
from threading import Event
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from metabodesk.core.errors import Cancelled
from metabodesk.core.progress import Progress

T = TypeVar("T")


class Lane(Enum):
    """Each lane has its own threads, so that slow work never holds up quick work."""

    INTERACTIVE = auto()
    BACKGROUND = auto()
    DRAW = auto()  # preparing charts and tables; shows no progress
    SAVE = auto()  # never superseded or cancelled, and finished before the program ends


# With two, a job need not wait for a cancelled one that is stuck in a long call to a library.
_THREADS = {Lane.INTERACTIVE: 2, Lane.BACKGROUND: 2, Lane.DRAW: 1, Lane.SAVE: 1}
_TURN_SECONDS = 0.015


@dataclass(eq=False)
class Job:
    key: Hashable
    lane: Lane
    done: Callable[[Any], object]
    failed: Callable[[Exception], object]
    task: str = ""
    fraction: float = 0.0
    cancelled: bool = False
    ended: Event = field(default_factory=Event)

    def report(self, task: str, fraction: float) -> None:
        if self.cancelled:
            raise Cancelled
        self.task, self.fraction = task, fraction


class Worker(QObject):
    changed = Signal()
    failed = Signal(object)  # an exception that no caller asked to handle
    _finished = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._pools = {
            lane: ThreadPoolExecutor(_THREADS[lane], f"metabodesk-{lane.name}") for lane in Lane
        }
        # Held here until they end, so that the widgets they refer to are freed on this thread.
        self._jobs: list[Job] = []
        self._closed = False
        self.one_at_a_time = False  # within each lane, where two jobs might not fit in memory
        # Results that arrive together are handed over in short turns, with input in between.
        self._arrived: deque[tuple[Job, Callable[[Any], object], object]] = deque()
        self._turn = QTimer(self, singleShot=True, interval=0)
        self._turn.timeout.connect(self._deliver)
        self._finished.connect(self._turn.start, Qt.ConnectionType.QueuedConnection)

    @property
    def jobs(self) -> list[Job]:
        """Those whose results are still awaited."""
        return [job for job in self._jobs if not job.cancelled]

    def submit(
        self,
        key: Hashable,
        work: Callable[[Progress], T],
        done: Callable[[T], object],
        failed: Callable[[Exception], object] | None = None,
        lane: Lane = Lane.INTERACTIVE,
    ) -> None:
        """`work` runs in the lane and must touch no widget; `done` or `failed` runs here.

        Jobs with the same key may share a file or other state, and so never overlap.
        """
        if self._closed:
            return
        self.withdraw(key)
        earlier = [
            job.ended
            for job in self._jobs
            if job.key == key or (self.one_at_a_time and job.lane is lane)
        ]
        self._jobs.append(job := Job(key, lane, done, failed or self.failed.emit))
        self._pools[lane].submit(self._run, job, work, earlier)
        self.changed.emit()

    def cancel(self, which: Callable[[Job], bool]) -> None:
        for job in self._jobs:
            job.cancelled |= job.lane is not Lane.SAVE and which(job)

    def withdraw(self, *keys: object) -> None:
        """Cancels the jobs that were submitted under these keys."""
        self.cancel(lambda job: job.key in keys)

    def close(self) -> None:
        self._closed = True
        self.cancel(lambda job: True)
        for pool in self._pools.values():
            pool.shutdown()

    def _run(self, job: Job, work: Callable[[Progress], object], earlier: list[Event]) -> None:
        try:
            for ended in earlier:
                while not ended.wait(0.05):
                    job.report("", 0.0)
            job.report("", 0.0)
            self._arrived.append((job, job.done, work(Progress(job.report))))
        except Exception as error:
            self._arrived.append((job, job.failed, error))
        job.ended.set()
        self._finished.emit()

    def _deliver(self) -> None:
        end = time.perf_counter() + _TURN_SECONDS
        while self._arrived and time.perf_counter() < end:
            arrival = self._arrived.popleft()
            if self._arrived:  # first, since the receiver may wait for one of the others
                self._turn.start()
            self._hand_over(*arrival)

    def _hand_over(self, job: Job, receiver: Callable[[Any], object], outcome: object) -> None:
        self._jobs.remove(job)
        try:
            if not (job.cancelled or self._closed):
                receiver(outcome)
        finally:
            self.changed.emit()
