"""Writes a study's injections into a history, each only once."""

from __future__ import annotations

import sqlite3
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from metabodesk.core.monitoring.control_chart import MEASURES
from metabodesk.core.study.qc_metrics import measured_linear
from metabodesk.core.study.standards import internal_standards
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count
from metabodesk.io.history.entries import STANDARDS_IN_SAMPLES, features_of


@dataclass(frozen=True)
class Added:
    """How many of a study's injections were new, had other values or flags, or were known."""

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
    database: sqlite3.Connection, series: int, raw: Study, injections: pd.DataFrame, title: str
) -> Added:
    """An injection is known by its values or, once those are integrated again, by name and time."""
    features = _feature_ids(database, series, raw, injections)
    is_standard = internal_standards(raw)[features.index]
    cells = np.ix_(injections.index.to_numpy(int), features.index.to_numpy(int))
    others = (raw.measure(name).to_numpy()[cells] for name in list(MEASURES)[1:])
    values = np.stack([measured_linear(raw, cells), *others], axis=-1)
    known: dict[tuple[str, ...], tuple[int, str]] = {}
    query = "SELECT id, study, name, time, checksum FROM injections WHERE series = ?"
    for number, study, *identity in database.execute(query, (series,)).fetchall():
        known |= dict.fromkeys(_keys(study, *identity), (number, study))
    new = changed = 0
    studies: list[str] = []
    for entry, measured in zip(injections.to_dict("records"), values, strict=True):
        name, time, checksum = entry["name"], str(entry["time"]), entry["checksum"]
        found = (known[key] for key in _keys(title, name, time, checksum) if key in known)
        number, study = next(found, (None, studies[-1] if studies else title))
        studies.append(study)
        details = entry["material"], entry["flag"], checksum
        wanted = is_standard | (entry["material"] != STANDARDS_IN_SAMPLES)
        numbers = np.where(np.isfinite(measured), measured, np.array(None))[wanted].tolist()
        rows = sorted((f, *row) for f, row in zip(features[wanted].tolist(), numbers, strict=True))
        if number is None:
            new += 1
            number = database.execute(
                "INSERT INTO injections (series, study, name, time, material, flag, checksum) "
                "VALUES (?, ?, ?, ?, ?, ?, ?)",
                (series, study, name, time, *details),
            ).lastrowid
        elif not _update(database, number, details, rows):
            continue
        else:
            changed += 1
        database.executemany(f"REPLACE INTO measurements VALUES ({number}, ?, ?, ?, ?, ?)", rows)
    return Added(studies[0], new, changed, len(injections) - new - changed)


def _keys(study: str, name: str, time: str, checksum: str) -> list[tuple[str, ...]]:
    """Two runs of one day may both have a QC_01, so a date without a time needs the study too."""
    by_time = name, time, study if time.endswith("00:00:00") else ""
    return [(name, checksum), by_time] if checksum else [by_time]


def _update(
    database: sqlite3.Connection, number: int, details: tuple[str, ...], rows: list[tuple[Any, ...]]
) -> bool:
    """Whether anything that is stored differs. If so, its values are removed."""
    stored = database.execute(
        "SELECT material, flag, checksum FROM injections WHERE id = ?", (number,)
    ).fetchone()
    query = "SELECT feature, intensity, rt, width, mass_error FROM measurements WHERE injection = ?"
    before = {row[0]: row for row in database.execute(query, (number,))}
    # A feature that a later study brought into the history is no change to this one.
    if stored == details and all(before.get(row[0], row) == row for row in rows):
        return False
    database.execute(
        "UPDATE injections SET material = ?, flag = ?, checksum = ? WHERE id = ?",
        (*details, number),
    )
    database.execute("DELETE FROM measurements WHERE injection = ?", (number,))
    return True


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
