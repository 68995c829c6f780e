"""The open study, its recipe with undo, and the latest results."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from metabodesk.charts.look import Look
from metabodesk.core.engine.memory import is_tight
from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.progress import Progress
from metabodesk.core.raw.linked import RawFiles
from metabodesk.core.recipe.analysis import Analysed, Analysis, AnalysisResult
from metabodesk.core.recipe.assays import changed_in, one_assay, only_in
from metabodesk.core.recipe.edits import Edit, apply_edits
from metabodesk.core.recipe.processed import Processed, Status
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.study.study import Study
from metabodesk.gui.state.worker import Lane, Worker

# The panels are painted first: beside a busy worker that would stall the window twice as long.
_FIRST_PAINT_SECONDS = 0.05


class Earlier(NamedTuple):
    """An edit, with what it replaced."""

    what: str
    study: Study | None
    recipe: Recipe


class Document(QObject):
    opened = Signal()
    edited = Signal(str)  # with what was done, in words
    changed = Signal()  # anything that a panel might show
    closing = Signal()  # other data is about to take the place of the study
    activated = Signal(object)  # an analysis whose views should come forward

    def __init__(self, worker: Worker) -> None:
        super().__init__(worker.parent())
        self.worker = worker
        self.pipeline = Pipeline()
        self.study: Study | None = None
        self.title = ""
        self.recipe = Recipe()
        self.look = Look()
        self.raw_files = RawFiles()
        self.processed: Processed | None = None  # the latest, which may be stale
        self.shown_stage: int | None = None  # None is the last
        self.assay = ""  # the one that is shown, of several
        self.paused = False  # after Cancel, nothing runs until `resume` or an edit
        self.undone: list[Earlier] = []
        self.history: list[Earlier] = []
        self._held = 0
        self._recent: list[str] = []  # table names of analyses, last clicked first
        self._analysed: dict[tuple[str, Analysis], Analysed | None] = {}  # None while running

    def open(self, study: Study, recipe: Recipe, title: str, look: Look | None = None) -> None:
        self.title, self.look = title, look or Look.of(study)
        self.history, self.undone, self.assay = [], [], ""
        self._set_study(study, recipe)

    def _set_study(self, study: Study, recipe: Recipe) -> None:
        self.closing.emit()
        self.study, self.worker.one_at_a_time = study, is_tight(study)
        self.pipeline, self.processed, self.shown_stage = Pipeline(), None, None
        self.recipe, self.paused, self._recent = recipe, False, []
        self.assay = self.assay if self.assay in study.assays else next(iter(study.assays), "")
        self.changed.emit()
        self.opened.emit()
        self._process(_FIRST_PAINT_SECONDS)

    @contextmanager
    def at_once(self) -> Iterator[None]:
        """Several changes, to which the window answers only once."""
        self._held += 1
        try:
            yield
        finally:
            self._held -= 1
            self._announce()

    def _announce(self) -> None:
        if not self._held:
            self.changed.emit()

    # Editing

    def edit(self, what: str, recipe: Recipe, study: Study | None = None) -> None:
        """With `study`, the data changes too."""
        if study or recipe != self.recipe:
            self.undone.clear()
            self._move(what, Earlier(what, study or self.study, recipe), self.history)

    def _move(self, told: str, state: Earlier, left_in: list[Earlier]) -> None:
        left_in.append(Earlier(state.what, self.study, self.recipe))
        if state.study and state.study is not self.study:
            self._set_study(state.study, state.recipe)
        else:
            self._set_recipe(state.recipe)
        self.edited.emit(told)

    def take_in(self, study: Study, follow: Callable[[Recipe], Recipe]) -> None:
        """More of the same run. That is no step to undo, so the steps before it get it too, and
        the selection and the panels stay. `follow` adapts a recipe to the new data."""
        for stack in (self.history, self.undone):
            stack[:] = [
                Earlier(s.what, study, follow(s.recipe)) if s.study is self.study else s
                for s in stack
            ]
        self.study, self.recipe = study, follow(self.recipe)
        self.pipeline, self.processed = Pipeline(), None
        self.worker.one_at_a_time = is_tight(study)
        if not self.paused:
            self._process()
        self._announce()

    def edit_cells(self, what: str, edits: Iterable[Edit]) -> None:
        """Raises MetaboDeskError, and changes nothing, if a column cannot hold its new value."""
        if (study := self.study) is not None:
            recipe = self.recipe.editing(only_in(edit, study, self.assay) for edit in edits)
            part, own = one_assay(study, recipe, self.assay)
            apply_edits(part, own.edits, ())
            self.edit(what, recipe)

    def edit_assay(self, what: str, change: Callable[[Recipe], Recipe]) -> None:
        """A change that was worked out on the assay that is shown, and is for that one only."""
        if self.study is not None and self.assay:
            self.edit(
                f"{what} in {self.assay}", changed_in(self.recipe, self.study, self.assay, change)
            )
        else:
            self.edit(what, change(self.recipe))

    def edited_assay(self) -> Study:
        """The one that is shown, with the user's edits and with all its injections and features."""
        assert self.study
        study, recipe = one_assay(self.study, self.recipe, self.assay)
        return apply_edits(study, recipe.edits, ()).study

    def undo(self) -> None:
        self._travel(self.history, self.undone, "Undo")

    def redo(self) -> None:
        self._travel(self.undone, self.history, "Redo")

    def _travel(self, source: list[Earlier], target: list[Earlier], verb: str) -> None:
        if source:
            state = source.pop()
            self._move(f"{verb}: {state.what}", state, target)

    def add_analysis(self, analysis: Analysis) -> None:
        self.edit(f"Add {analysis.title}", self.recipe.adding(analysis))
        self.activate(self.recipe.analyses[-1])

    def set_look(self, look: Look) -> None:
        self.look = look
        self._announce()

    def set_raw_files(self, files: RawFiles) -> None:
        self.raw_files = files
        self._announce()

    def show_stage(self, index: int | None) -> None:
        self.shown_stage = index
        self._announce()

    def show_assay(self, name: str) -> None:
        if name != self.assay:
            self.assay = name
            self._announce()

    def activate(self, analysis: Analysis) -> None:
        self._recent = list(dict.fromkeys([analysis.table_name(), *self._recent]))
        self.activated.emit(analysis)
        self._announce()

    # Results

    @property
    def is_current(self) -> bool:
        return self.processed is not None and self.processed.recipe == self.recipe.processing

    @property
    def shown(self) -> Processed | None:
        """The results up to the selected step; None while they are out of date."""
        if (processed := self.processed) is None or not self.is_current:
            return None
        return processed if self.shown_stage is None else processed.up_to(self.shown_stage)

    def in_assay(self, processed: Processed) -> Processed:
        """The share of these results that belongs to the assay that is shown."""
        return processed.assays.get(self.assay, processed)

    @property
    def shows_final(self) -> bool:
        return self.shown_stage in (None, len(self.recipe.steps))

    @property
    def waiting_text(self) -> str:
        return "Stopped: out of date" if self.paused else "Updating…"

    def analysis_for(self, kinds: Iterable[type[Analysis]]) -> Analysis | None:
        """The recipe's analysis of one of these kinds, last clicked first; else an implicit one."""
        kinds = tuple(kinds)
        named = {a.table_name(): a for a in self.recipe.analyses if isinstance(a, kinds)}
        for name in (*self._recent, *named):
            if name in named:
                return named[name]
        return next((kind() for kind in kinds if kind.implicit), None)

    def analysed(self, analysis: Analysis, *, start: bool = True) -> Analysed | None:
        """Its result at the selected step, or its preview's. `changed` tells when one arrives."""
        if (processed := self.shown) is None:
            return None
        analysis = analysis.among(self.recipe.analyses)
        analysis = analysis if self.shows_final else analysis.midway()
        processed = self.in_assay(processed) if analysis.per_assay else processed
        preview = analysis.preview()
        slow = analysis.slow or preview is not None
        wanted = {analysis: Lane.BACKGROUND if slow else Lane.INTERACTIVE}
        if preview is not None and not self._analysed.get((processed.key, analysis)):
            wanted = {preview: Lane.INTERACTIVE} | wanted
        for version, lane in wanted.items():
            if start and not self.paused and (processed.key, version) not in self._analysed:
                self._start(processed, version, lane)
        found = (self._analysed.get((processed.key, version)) for version in reversed(wanted))
        return next(filter(None, found), None)

    @property
    def _running(self) -> list[tuple[str, Analysis]]:
        return [key for key, found in self._analysed.items() if found is None]

    def is_running(self, analysis: Analysis) -> bool:
        return any(other.table_name() == analysis.table_name() for _, other in self._running)

    def cancel(self) -> None:
        self.worker.cancel(lambda job: job.lane is not Lane.DRAW)
        self.paused = not self.is_current or bool(self._running)
        self._forget(self._running)
        self.worker.changed.emit()
        self._announce()

    def resume(self) -> None:
        self._set_recipe(self.recipe)

    def _set_recipe(self, recipe: Recipe) -> None:
        before, self.recipe, self.paused = self.recipe, recipe, False
        if self.shown_stage is not None and self.shown_stage > len(recipe.steps):
            self.shown_stage = None
        if self.is_current:
            self._stop_processing()
            known = {analysis for _, analysis in self._analysed}
            gone = {a for a in known if a.among(recipe.analyses) != a}
            gone |= set(before.analyses) - set(recipe.analyses)
            gone |= {preview for analysis in gone if (preview := analysis.preview())}
            self._forget([key for key in self._analysed if key[1] in gone])
        else:
            self._process()
        self._announce()

    def _process(self, delay: float = 0.0) -> None:
        study, recipe, pipeline = self.study, self.recipe, self.pipeline
        if study is not None:
            self._stop_processing()
            self._forget(list(self._analysed))

            def work(progress: Progress) -> Processed:
                time.sleep(delay)
                return pipeline.process(study, recipe, progress)

            self.worker.submit(self.recipe, work, self._arrived, self._crashed)

    def _stop_processing(self) -> None:
        self.worker.cancel(lambda job: isinstance(job.key, Recipe))

    def _forget(self, keys: list[tuple[str, Analysis]]) -> None:
        self.worker.cancel(lambda job: job.key in keys)
        for key in keys:
            del self._analysed[key]

    def _arrived(self, processed: Processed) -> None:
        self.processed = processed
        self._announce()

    def _crashed(self, error: Exception) -> None:
        self.paused = True
        self._announce()
        self.worker.failed.emit(error)

    def _start(self, processed: Processed, analysis: Analysis, lane: Lane) -> None:
        # What is still running for another step would only delay this.
        shown = self.shown or processed
        wanted = shown.key, self.in_assay(shown).key
        self._forget([key for key in self._running if key[0] not in wanted])
        key = (processed.key, analysis)
        self._analysed[key] = None

        def arrived(found: Analysed) -> None:
            self._analysed[key] = found
            self._announce()

        def crashed(error: Exception) -> None:
            why = str(error) if isinstance(error, MetaboDeskError) else "It stopped unexpectedly."
            arrived(Analysed(analysis, Status.FAILED, AnalysisResult(outcome=why)))
            self.worker.failed.emit(error)

        work = partial(self.pipeline.analyse, processed, analysis)
        self.worker.submit(key, work, arrived, crashed, lane)
