"""Finds the injections of a study that a history has already."""

from __future__ import annotations

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from metabodesk.io.history.entries import STANDARDS_IN_SAMPLES

Values = dict[int, tuple[float | None, ...]]  # by feature: the intensity, and the other measures


@dataclass(frozen=True, eq=False)
class Entry:
    """One injection, as it is stored or is to be."""

    name: str
    material: str
    time: str
    timed: bool
    flag: str
    checksum: str
    values: Values
    study: str = ""
    number: int = 0


def namesakes(database: sqlite3.Connection, series: int, name: str) -> list[Entry]:
    injections = database.execute(
        "SELECT id, study, material, time, timed, flag, checksum FROM injections "
        "WHERE series = ? AND name = ?",
        (series, name),
    ).fetchall()
    query = "SELECT feature, intensity, rt, width, mass_error FROM measurements WHERE injection = ?"
    found = []
    for number, study, material, time, timed, flag, checksum in injections:
        values = {row[0]: row[1:] for row in database.execute(query, (number,))}
        found.append(Entry(name, material, time, timed, flag, checksum, values, study, number))
    return found


def recognised(
    database: sqlite3.Connection, series: int, entries: Sequence[Entry]
) -> list[Entry | None]:
    """What is stored of each. A name and a date prove nothing: every run has its QC_01."""
    agreeing: dict[tuple[Entry, Entry], int] = {}
    balance: Counter[str] = Counter()  # by study: the intensities that agree, less the others
    for new in entries:
        for old in namesakes(database, series, new.name):
            pairs = ((old.values[f][0], new.values[f][0]) for f in old.values.keys() & new.values)
            agree = [abs(a - b) <= 1e-6 * abs(a) for a, b in pairs if a and b]
            agreeing[new, old] = sum(agree)
            if agree:
                balance[old.study] += 2 * sum(agree) - len(agree)
    alike = {study for study, surplus in balance.items() if surplus >= 0}
    candidates = defaultdict(list)
    for (new, old), agreed in agreeing.items():
        is_proven = bool(new.checksum and new.checksum == old.checksum)
        if are_timed := new.timed and old.timed:
            is_proven |= new.time == old.time
        # A few standards may all have been integrated again, and a gap cannot agree.
        says_little = new.material == STANDARDS_IN_SAMPLES or not (new.checksum or old.checksum)
        if is_proven or (old.study in alike and (agreed or (says_little and not are_timed))):
            candidates[new].append((is_proven, agreed, old))
    return [
        max(candidates[new], key=lambda found: found[:2])[2] if new in candidates else None
        for new in entries
    ]
