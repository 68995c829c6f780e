"""A table that another program exports again, or adds to, after each injection."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics import nanstats
from metabodesk.core.progress import Progress
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.study.metadata import sample_table
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing
from metabodesk.io.importing.choices import Choices
from metabodesk.io.importing.importer import Importer, Reading
from metabodesk.io.importing.saved_choices import options_of
from metabodesk.io.output import input_paths
from metabodesk.io.watching.feed import Delivery, Feed, refuse_assays, require, sheets_at_hand
from metabodesk.io.watching.growth import lost_features, work_in
from metabodesk.io.watching.identity import with_ids_kept
from metabodesk.io.watching.settling import Settling

DOUBTFUL_SECONDS = 30.0  # a table that looks cut short is believed once it has stayed so
_TEXT = (".csv", ".tsv", ".txt", ".tab", ".mztab")  # other formats cannot be read if cut short


class TableFeed(Feed):
    def __init__(self, table: Path, sheets: Sequence[Path], choices: Choices) -> None:
        self.name, self._table, self.sheets, self._choices = table.name, table, sheets, choices
        self._settling = Settling([table, *sheets])
        self._ends_its_lines = table.suffix.lower() in _TEXT  # until a whole table shows otherwise
        self._to_come: set[str] | None = None  # the table lists them ahead of their values

    @classmethod
    def of(cls, study: Study, table: Path | None = None) -> Self:
        """The study's own files, read as they were. `table` is where its table is now."""
        # What the template said is among the options, and the template may be gone.
        choices = Choices.of(options_of(study) | {"template": None})
        feed = cls(table or input_paths(study)[0], sheets_at_hand(study), choices)
        feed.holds_verdicts = bool(_empty_at_the_end(study))
        with suppress(OSError), feed._table.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == study.sources[0].sha256:
                feed._ends_its_lines = _ends_a_line(feed._table)
        return feed

    def check(self) -> None:
        require(self._table.absolute().parent, *self.sheets)  # the table may be yet to come

    def deliver(self, known: Study | None, recipe: Recipe, progress: Progress) -> Delivery | None:
        if not self._settling.is_due():
            return None
        self.holds_verdicts = False
        try:
            reading, problem = self._read(known, self._choices, progress)
            refuse_assays(study := reading.study)
            names, ids = reading.table.sample_ids, study.samples.index
            if len(names) != len(ids):
                names = ids.tolist()
            if known:
                study = with_ids_kept(study, names, known)
            to_come = self._still_to_come(study, known, recipe, progress)
            ends_its_lines = _ends_a_line(self._table)
            if not self._settling.is_unchanged():
                return None
            lost = self._check_same_run(known, recipe, study) if known else []
            looks_cut = lost or (self._ends_its_lines and not ends_its_lines)
            if looks_cut and self._settling.quiet_seconds < DOUBTFUL_SECONDS:
                raise MetaboDeskError(f"{self.name} seems to be half-written.")
        except MetaboDeskError as error:
            self.problem = str(error)
            self._settling.retry()
            return None
        self.problem, self._ends_its_lines, self._to_come = problem, ends_its_lines, to_come
        (self._settling.retry if problem else self._settling.done)()
        again = _remeasured(known, study) if known else []
        if known and 2 * len(again) > len(known.samples):
            again = []  # the peaks were integrated again
        study = _awaiting(study, to_come)
        is_known = known and set(study.sources) <= set(known.sources)
        if known and is_known and len(study.samples) == len(known.samples):
            return None
        pairs = zip(ids, names, strict=True)
        repeats = {
            own: name for own, name in pairs if own != name and to_come.isdisjoint([own, name])
        }
        return Delivery(study, repeats, again)

    def _read(
        self, known: Study | None, choices: Choices, progress: Progress
    ) -> tuple[Reading, str]:
        """The questions about a table are asked once, and not again when it has grown."""
        read = partial(Importer().read, choices=choices, progress=progress, asks=not known)
        if not known:
            return read([self._table, *self.sheets]), ""
        return self._with_sheets(lambda sheets: read([self._table, *sheets]))

    def _still_to_come(
        self, new: Study, known: Study | None, recipe: Recipe, progress: Progress
    ) -> set[str]:
        """Empty from the first look on. One that is added empty, or has zeros, has been run."""
        empty = _empty_at_the_end(new) - {each.sample for each in work_in(recipe)}
        if self._to_come is not None:
            empty &= self._to_come
        if known:
            empty -= set(known.samples.index[nanstats.count(known.values, 1) > 0])
        if empty:
            with_zeros, _ = self._read(new, replace(self._choices, keep_zeros=True), progress)
            empty &= _empty_at_the_end(with_zeros.study)
        return empty

    def _check_same_run(self, known: Study, recipe: Recipe, new: Study) -> list[str]:
        """Returns the features that it has lost."""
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
        return lost_features(known, recipe, new, self.name)


def _empty_at_the_end(study: Study) -> set[str]:
    """The injections after the last one that has a value."""
    filled = np.flatnonzero(nanstats.count(study.values, 1)[study.run_order])
    return set(study.samples.index[study.run_order[filled.max(initial=0) + 1 :]])


def _awaiting(study: Study, names: set[str]) -> Study:
    if not names:
        return study
    rows = study.samples.index.isin(names)
    tables = (table for table in (study.samples[rows], study.awaited) if table is not None)
    return replace(
        study.take_samples(~rows),
        not_acquired=(*study.samples.index[rows], *study.not_acquired),
        awaited=sample_table(pd.concat([table.astype(object) for table in tables])),
    )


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
