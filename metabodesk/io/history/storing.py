"""Writes a study's injections into a history, each only once."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.monitoring.control_chart import MEASURES
from metabodesk.core.study.qc_metrics import measured_linear
from metabodesk.core.study.standards import internal_standards
from metabodesk.core.study.study import Origin, Study
from metabodesk.core.wording import count
from metabodesk.io.history.entries import STANDARDS_IN_SAMPLES, features_of
from metabodesk.io.history.recognising import Entry, recognised


@dataclass(frozen=True)
class Added:
    """How many of a study's injections were new, were updated, or were known already."""

    study: str
    new: int
    changed: int
    unchanged: int

    def __str__(self) -> str:
        if not (self.new or self.changed):
            return f"The history has {self.study} already. Nothing changed."
        done = {"Added": self.new, "Updated": self.changed}
        return " ".join(
            f"{verb} {count(n, 'injection')} of {self.study}." for verb, n in done.items() if n
        )


def store(
    database: sqlite3.Connection, series: int, raw: Study, injections: pd.DataFrame, name: str
) -> Added:
    """Injections that the history has already stay in their study, and are brought up to date."""
    features = _feature_ids(database, series, raw, injections)
    entries = list(_entries(raw, injections, features))
    stored = recognised(database, series, entries)
    study = next((old.study for old in stored if old), "") or _free_title(
        database, series, name, min(entry.time for entry in entries)
    )
    first, changed, moved = study, 0, set()
    masked = (
        raw.origin[np.ix_(injections.index.to_numpy(int), features.index.to_numpy(int))]
        == Origin.MASKED.value
    )
    for entry, old, is_masked in zip(entries, stored, masked, strict=True):
        if old is None:
            _write(database, series, replace(entry, study=study))
            continue
        study = old.study
        # A typed date corrects a date, but not that of a study with another name.
        takes_time = entry.timed or (not old.timed and _name_in(study) == name)
        if updated := _updated(old, entry, takes_time, set(features[is_masked])):
            _write(database, series, updated)
            changed += 1
            if updated.time != old.time:
                moved.add(study)
    titles = {study: _retitle(database, series, study) for study in sorted(moved)}
    new = stored.count(None)
    return Added(titles.get(first, first), new, changed, len(entries) - new - changed)


def _entries(raw: Study, injections: pd.DataFrame, features: pd.Series[int]) -> Iterator[Entry]:
    is_standard = internal_standards(raw)[features.index]
    cells = np.ix_(injections.index.to_numpy(int), features.index.to_numpy(int))
    others = (raw.measure(name).to_numpy()[cells] for name in list(MEASURES)[1:])
    values = np.stack([measured_linear(raw, cells), *others], axis=-1)
    for row, measured in zip(injections.to_dict("records"), values, strict=True):
        wanted = is_standard | (row["material"] != STANDARDS_IN_SAMPLES)
        numbers = np.where(np.isfinite(measured), measured, np.array(None))[wanted].tolist()
        own = dict(zip(features[wanted].tolist(), map(tuple, numbers), strict=True))
        when = str(row["time"]), row["timed"]
        yield Entry(row["name"], row["material"], *when, row["flag"], row["checksum"], own)


def _updated(old: Entry, new: Entry, takes_time: bool, excluded: set[int]) -> Entry | None:
    """None if nothing differs. What `new` lacks is kept, unless the user has excluded it."""
    values = dict(old.values)
    for feature, row in new.values.items():
        if feature in old.values and feature not in excluded:
            pairs = zip(old.values[feature], row, strict=True)
            values[feature] = tuple(before if now is None else now for before, now in pairs)
        # A feature that a later study brought into the history is no change to this one.
        elif feature in old.values or new.checksum != old.checksum:
            values[feature] = row
    clock = new if takes_time else old
    updated = replace(
        old, material=new.material, flag=new.flag, time=clock.time, timed=clock.timed, values=values
    )
    return None if vars(updated) == vars(old) else replace(updated, checksum=new.checksum)


def _write(database: sqlite3.Connection, series: int, entry: Entry) -> None:
    """`entry` has all the values that its injection is to have."""
    details = entry.material, entry.time, entry.timed, entry.flag, entry.checksum
    number = database.execute(
        "REPLACE INTO injections VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (entry.number or None, series, entry.study, entry.name, *details),
    ).lastrowid
    database.executemany(
        "INSERT INTO measurements VALUES (?, ?, ?, ?, ?, ?)",
        [(number, feature, *row) for feature, row in entry.values.items()],
    )


def _name_in(title: str) -> str:
    return title.rpartition(" (")[0]


def _free_title(
    database: sqlite3.Connection, series: int, name: str, start: str, own: str = ""
) -> str:
    title = f"{name} ({start.split()[0]})"
    query = "SELECT 1 FROM injections WHERE series = ? AND study = ?"
    if title != own and database.execute(query, (series, title)).fetchone():
        raise MetaboDeskError(
            f"The history has a study {title} with other values. Give this one another name or, "
            "to replace that one, remove it first."
        )
    return title


def _retitle(database: sqlite3.Connection, series: int, study: str) -> str:
    """After its date has been corrected."""
    where, own = "WHERE series = ? AND study = ?", (series, study)
    (start,) = database.execute(f"SELECT min(time) FROM injections {where}", own).fetchone()
    title = _free_title(database, series, _name_in(study), start, study)
    database.execute(f"UPDATE injections SET study = ? {where}", (title, *own))
    return title


def _feature_ids(
    database: sqlite3.Connection, series: int, raw: Study, injections: pd.DataFrame
) -> pd.Series[int]:
    """The history's id for each column of the study that it keeps."""
    stored = database.execute("SELECT id, name, mz, rt FROM features WHERE series = ?", (series,))
    known = pd.DataFrame(stored, columns=["id", "name", "mz", "rt"], dtype=object).set_index("id")
    whole = injections.index[injections["material"] != STANDARDS_IN_SAMPLES].to_numpy()
    table = features_of(raw, whole, known)
    ids = [
        database.execute(
            "INSERT INTO features VALUES (NULL, ?, ?, ?, ?)", (series, name, mz, rt)
        ).lastrowid
        if np.isnan(number)
        else int(number)
        for number, name, mz, rt in table[["id", "name", "mz", "rt"]].to_numpy(object)
    ]
    return pd.Series(ids, table.index, int)
