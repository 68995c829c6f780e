"""The history of one instrument and method."""

from __future__ import annotations

import sqlite3
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.monitoring.control_chart import MEASURES, Record
from metabodesk.core.monitoring.events import Day, Event, moment
from metabodesk.core.recipe.assays import one_assay, with_shared_ids
from metabodesk.core.recipe.edits import apply_edits
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.recipe.repairs import repaired
from metabodesk.core.steps.intensities import INTENSITIES
from metabodesk.core.study.study import Study
from metabodesk.core.wording import listing, numbered, suggestion
from metabodesk.io.history.database import transaction
from metabodesk.io.history.entries import injections_of
from metabodesk.io.history.storing import Added, store
from metabodesk.io.output import FilePath, source_name

SUFFIX = ".sqlite"
_OF_THE_SERIES = "series = (SELECT id FROM series WHERE instrument = ? AND method = ?)"


def series_in(path: FilePath) -> list[History]:
    """Each instrument and method that a file has."""
    with transaction(Path(path)) as database:
        found = database.execute("SELECT instrument, method FROM series ORDER BY 1, 2")
        return [History(path, *names) for names in found]


@dataclass(frozen=True)
class History:
    """The QCs and standards of one instrument and method, over many studies.

    Use `add`, `note` and `table`. `remove` and `remove_note` take back a mistake.

    path: The SQLite file. It is made when something is first added, and may hold many instruments.
    instrument, method: Your names for them. Capitals make no difference.

    >>> history = md.History("lab.sqlite", "Orbitrap 2", "HILIC positive")
    """

    path: FilePath
    instrument: str
    method: str

    def __post_init__(self) -> None:
        for name in ("instrument", "method"):
            if not (text := " ".join(getattr(self, name).split())):
                raise MetaboDeskError(f"Give the {name} a name.")
            object.__setattr__(self, name, text)

    def __str__(self) -> str:
        return f"{self.instrument}, {self.method}"

    def add(
        self,
        study: Study,
        recipe: Recipe | None = None,
        *,
        name: str = "",
        date: Day | None = None,
        assay: str = "",
    ) -> Added:
        """Add a study's QCs, controls, references and internal standards, with their raw values.

        study: As it was read. Injections that the history has already are not added again.
        recipe: Its edits, exclusions and acceptance limits apply; its steps do not.
        name: What the history calls the study; by default the name of its table.
        date: The day of the run, such as `2025-03-01`, for a study without acquisition times.
        assay: The one to add, of a study with several.

        >>> history = md.History("lab.sqlite", "Orbitrap 2", "HILIC positive")
        >>> print(history.add(md.read("table.csv", "samples.csv"), name="Pilot", date="2025-03-01"))
        Added 14 injections of Pilot (2025-03-01).
        """
        if assay not in (study.assays or [""]):
            raise MetaboDeskError(
                f"Name the assay to add: {listing(study.assays)}."
                if study.assays
                else "This study has no assays. Name none."
            )
        study, recipe = one_assay(study, with_shared_ids(recipe or Recipe(), study), assay)
        raw = apply_edits(repaired(study, recipe.repairs), recipe.edits, recipe.exclusions).study
        INTENSITIES.check(raw)
        injections = injections_of(study, recipe, raw, moment(date) if date else None)
        name = name.strip() or (source_name(study.sources[0]) if study.sources else "Study")
        with transaction(Path(self.path), writing=True) as database:
            return store(database, self._series(database), raw, injections, name)

    def note(
        self, date: Day, text: str, *, new_baseline: bool = False, until: Day | None = None
    ) -> None:
        """Note an event, which the charts then show.

        date: Such as `2025-03-01`, or `2025-03-01 14:30`.
        text: What happened.
        new_baseline: Judge the injections from then on against the first 20 of them.
        until: Start a new baseline, which also takes all injections up to and on this day.

        >>> history = md.History("lab.sqlite", "Orbitrap 2", "HILIC positive")
        >>> history.note("2025-04-07", "New column", new_baseline=True)
        """
        event = Event.of(date, text, new_baseline, until)
        row = str(event.time), event.note, event.new_baseline, event.until and str(event.until)
        with transaction(Path(self.path), writing=True) as database:
            database.execute(
                "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?) ON CONFLICT (series, time, note) "
                "DO UPDATE SET new_baseline = excluded.new_baseline, until = excluded.until",
                (self._series(database), *row),
            )

    def remove(self, study: str) -> None:
        """Take a study out again.

        study: Its name in the history, with the date in brackets.

        >>> history = md.History("lab.sqlite", "Orbitrap 2", "HILIC positive")
        >>> added = history.add(md.read("table.csv", "samples.csv"), date="2025-03-01")
        >>> history.remove(added.study)
        """
        if study not in (known := self.studies()):
            raise MetaboDeskError(f"{self} has no study '{study}'. {suggestion(study, known)}")
        self._delete("injections", "study", study)

    def remove_note(self, number: int) -> None:
        """Take a note out again, and with it any baseline that it starts.

        number: The `number` of one of `events()`.

        >>> history = md.History("lab.sqlite", "Orbitrap 2", "HILIC positive")
        >>> history.note("2025-04-07", "New column")
        >>> history.remove_note(history.events()[0].number)
        """
        if number not in [event.number for event in self.events()]:
            raise MetaboDeskError(f"{self} has no note {number}.")
        self._delete("events", "id", number)

    def table(self) -> pd.DataFrame:
        """Return every value, with its baseline, its status and the rules that it breaks.

        >>> history = md.History("lab.sqlite", "Orbitrap 2", "HILIC positive")
        >>> added = history.add(md.read("table.csv", "samples.csv"), date="2025-03-01")
        >>> failures = history.table().query("status == 'fail'")
        """
        if not (materials := self.materials()):
            raise MetaboDeskError(f"{self.path} has no study of {self}. Add one.")
        return pd.concat([self.record(name).table() for name in materials], ignore_index=True)

    def studies(self) -> list[str]:
        return self._distinct("study", "min(time)")

    def materials(self) -> list[str]:
        return self._distinct("material", "material != 'QC', count(*) DESC, material")

    def events(self) -> tuple[Event, ...]:
        with transaction(Path(self.path)) as database:
            return self._events(database)

    def record(self, material: str) -> Record:
        where, given = f"WHERE i.{_OF_THE_SERIES} AND material = ?", (*self._names, material)
        with transaction(Path(self.path)) as database:
            injections = pd.DataFrame(
                database.execute(
                    f"SELECT id, time, study, name, flag FROM injections i {where} ORDER BY 2, 1",
                    given,
                ),
                columns=["id", "time", "study", "injection", "flag"],
            ).set_index("id")
            cells = database.execute(
                f"SELECT m.* FROM injections i JOIN measurements m ON injection = id {where}", given
            ).fetchall()
            names = dict(database.execute("SELECT id, name FROM features"))
            events = self._events(database)
        if not cells:
            raise MetaboDeskError(
                f"{self} has no values of '{material}'. {suggestion(material, self.materials())}"
            )
        stored = np.array(cells, float)
        features, columns = np.unique(stored[:, 1].astype(int), return_inverse=True)
        rows = injections.index.get_indexer(pd.Index(stored[:, 0].astype(int)))
        matrices = np.full((1 + len(MEASURES), len(injections), len(features)), np.nan)
        matrices[:, rows, columns] = stored[:, 1:].T
        return Record(
            material,
            injections.astype({"time": "datetime64[s]"}),
            tuple(numbered([names[feature] for feature in features.tolist()])),
            dict(zip(MEASURES, matrices[1:], strict=True)),
            ~np.isnan(matrices[0]),
            events,
        )

    @property
    def _names(self) -> tuple[str, str]:
        return self.instrument, self.method

    def _series(self, database: sqlite3.Connection) -> int:
        database.execute("INSERT OR IGNORE INTO series VALUES (NULL, ?, ?)", self._names)
        found = "SELECT id FROM series WHERE instrument = ? AND method = ?"
        return int(database.execute(found, self._names).fetchone()[0])

    def _distinct(self, column: str, order: str) -> list[str]:
        query = (
            f"SELECT {column} FROM injections WHERE {_OF_THE_SERIES} GROUP BY 1 ORDER BY {order}"
        )
        with transaction(Path(self.path)) as database:
            return [name for (name,) in database.execute(query, self._names)]

    def _events(self, database: sqlite3.Connection) -> tuple[Event, ...]:
        query = (
            "SELECT id, time, note, new_baseline, until FROM events "
            f"WHERE {_OF_THE_SERIES} ORDER BY time, id"
        )
        return tuple(
            Event(moment(start), note, bool(is_new), moment(end) if end else None, number)
            for number, start, note, is_new, end in database.execute(query, self._names)
        )

    def _delete(self, table: str, column: str, value: object) -> None:
        """With what only it needed, so that a mistyped instrument goes with its last study."""
        with transaction(Path(self.path), writing=True) as database:
            query = f"DELETE FROM {table} WHERE {_OF_THE_SERIES} AND {column} = ?"
            database.execute(query, (*self._names, value))
            database.execute(
                "DELETE FROM features WHERE id NOT IN (SELECT feature FROM measurements)"
            )
            database.execute(
                "DELETE FROM series WHERE id NOT IN "
                "(SELECT series FROM injections UNION SELECT series FROM events)"
            )
