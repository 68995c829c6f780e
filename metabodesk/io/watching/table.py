"""A table that another program exports again, or adds to, after each injection."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics import nanstats
from metabodesk.core.progress import Progress
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing
from metabodesk.io.importing.choices import Choices
from metabodesk.io.importing.importer import Importer, Reading
from metabodesk.io.importing.saved_choices import options_of
from metabodesk.io.output import input_paths
from metabodesk.io.watching.feed import Delivery, Feed, refuse_assays, require, sheets_at_hand
from metabodesk.io.watching.growth import lost_features
from metabodesk.io.watching.settling import Settling

DOUBTFUL_SECONDS = 30.0  # a table that looks cut short is believed once it has stayed so


class TableFeed(Feed):
    def __init__(self, table: Path, sheets: Sequence[Path], choices: Choices) -> None:
        self.name, self._table, self.sheets, self._choices = table.name, table, sheets, choices
        self._settling = Settling([table, *sheets])
        self._ends_its_lines = False

    @classmethod
    def of(cls, study: Study, table: Path | None = None) -> Self:
        """The study's own files, read as they were. `table` is where its table is now."""
        # What the template said is among the options, and the template may be gone.
        choices = Choices.of(options_of(study) | {"template": None})
        return cls(table or input_paths(study)[0], sheets_at_hand(study), choices)

    def check(self) -> None:
        require(self._table.absolute().parent, *self.sheets)  # the table may be yet to come

    def deliver(self, known: Study | None, recipe: Recipe, progress: Progress) -> Delivery | None:
        if not self._settling.is_due():
            return None
        try:
            reading, problem = self._read(known, progress)
            refuse_assays(reading.study)
            ends_its_lines = _ends_a_line(self._table)
            if not self._settling.is_unchanged():
                return None
            if known:
                self._check_whole(known, recipe, reading.study, ends_its_lines)
        except MetaboDeskError as error:
            self.problem = str(error)
            self._settling.retry()
            return None
        self.problem, self._ends_its_lines = problem, ends_its_lines
        (self._settling.retry if problem else self._settling.done)()
        if known and set(reading.study.sources) <= set(known.sources):
            return None
        names, ids = reading.table.sample_ids, reading.study.samples.index
        pairs = zip(ids, names, strict=True) if len(ids) == len(names) else ()
        again = _remeasured(known, reading.study) if known else []
        if known and 2 * len(again) > len(known.samples):
            again = []  # the peaks were integrated again
        return Delivery(reading.study, {own: name for own, name in pairs if own != name}, again)

    def _read(self, known: Study | None, progress: Progress) -> tuple[Reading, str]:
        """The questions about a table are asked once, and not again when it has grown."""
        read = partial(Importer().read, choices=self._choices, progress=progress, asks=not known)
        if not known:
            return read([self._table, *self.sheets]), ""
        return self._with_sheets(lambda sheets: read([self._table, *sheets]))

    def _check_whole(self, known: Study, recipe: Recipe, new: Study, ends_its_lines: bool) -> None:
        if len(gone := known.samples.index.difference(new.samples.index, sort=False)):
            raise MetaboDeskError(
                f"{self.name} lacks {count(len(gone), 'injection')} of the study "
                f"({listing(gone, 3)}). It is still being written, or holds another run."
            )
        if _is_read_otherwise(known, new):
            raise MetaboDeskError(
                f"{self.name} gives other values than the study has for its injections. "
                "Import it again with File > Update Data > Replace the Table."
            )
        lost = lost_features(known, recipe, new, self.name)
        looks_cut = len(lost) or (self._ends_its_lines and not ends_its_lines)
        if looks_cut and self._settling.quiet_seconds < DOUBTFUL_SECONDS:
            raise MetaboDeskError(f"{self.name} seems to be half-written.")


def _is_read_otherwise(known: Study, new: Study) -> bool:
    """An older project does not hold its import options, such as heights in place of areas."""
    if known.sources and known.sources[0].options:
        return False
    return known.scale != new.scale or 2 * len(_remeasured(known, new)) > len(known.samples)


def _remeasured(old: Study, new: Study) -> list[str]:
    """The injections in which most values have changed, and not only a peak or two."""
    rows = new.samples.index.get_indexer(old.samples.index)
    found = []
    for name, before, after in zip(old.samples.index, old.values, new.values[rows], strict=True):
        seen = after[~np.isnan(after)]
        kept = np.isin(seen, before).sum()  # by value, since features may have been renumbered
        if 2 * kept < max(len(seen), nanstats.count(before)):
            found.append(name)
    return found


def _ends_a_line(path: Path) -> bool:
    """A number that is cut short is still a number, so only this shows it."""
    with suppress(OSError), path.open("rb") as file:
        file.seek(-2, os.SEEK_END)
        return file.read().rstrip(b"\0").endswith((b"\n", b"\r"))
    return False
