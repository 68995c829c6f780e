"""The feature table: m/z, retention time in minutes, name and its confidence, and standards."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.study.metadata import as_text
from metabodesk.core.wording import count
from metabodesk.io.importing.cells.feature_table import Columns
from metabodesk.io.importing.choices import FEATURE_ROLES, Choices, remedy
from metabodesk.io.importing.sheets.columns import Column, Description
from metabodesk.io.importing.vocabulary import FEATURE_SPELLINGS

_NO_NAME = re.compile(r"unknown|no record|no name|unidentified|no match|-|", re.IGNORECASE)
_FLAG = re.compile(
    r"y(es)?|no?|t(rue)?|f(alse)?|[01](\.0)?|[-+x]|i?is|istd|internal.standard", re.I
)
_MARKS = {"-": "no", "F": "no", "0.0": "no"}
_STANDARD = ("standard", "istd", "istdname", "isname", "internalstandardname")
_MINUTES = re.compile(r"min(s|utes?)?\W*$", re.IGNORECASE)
SECONDS = re.compile(r"([\W_]s|sec(s|onds?)?)\W*$", re.IGNORECASE)


def describe_features(
    known: Description, ids: Sequence[str], rt_unit: str | None, choices: Choices
) -> Columns:
    for column in known.candidates("label", ("label",))[:1]:
        known.give("label", column, None, keep=False)
    if found := _numeric(known, "mz"):
        known.give("mz", found[0], _texts(found[1]), keep=found[2])
    _find_rt(known, rt_unit, choices)
    for column in known.candidates("name", FEATURE_SPELLINGS["name"])[:1]:
        names = ["" if _NO_NAME.fullmatch(cell) else cell for cell in column.cells]
        known.give("name", column, names, keep=False)
    for column in known.candidates("confidence", FEATURE_SPELLINGS["confidence"])[:1]:
        known.give("confidence", column, None, keep=False)
    _find_standards(known, ids)
    if {"mz", "rt"} <= known.meant.keys() and "name" not in known.meant and _are_names(ids):
        known.meant["name"] = list(ids)
    _label_by_neutral_mass(known, len(ids))
    return known.table((*FEATURE_ROLES, "label", "internal_standard", "standard"))


def _find_standards(known: Description, ids: Sequence[str]) -> None:
    """A column `Internal standard` either marks the standards, or names each feature's own."""
    columns = known.candidates("standard", (*FEATURE_SPELLINGS["internal_standard"], *_STANDARD))
    names = set(ids)
    flags = [c for c in columns if all(map(_FLAG.fullmatch, c.levels)) and not c.levels & names]
    for column in [c for c in flags if c.key in FEATURE_SPELLINGS["internal_standard"]][:1]:
        cells = [_MARKS.get(cell, cell) for cell in column.cells]
        known.give("internal_standard", column, cells, keep=False)
    for column in [c for c in columns if c.levels & names][:1]:
        pairs = zip(column.cells, ids, strict=True)
        assigned = [cell if cell in names and cell != own else "" for cell, own in pairs]
        known.give("standard", column, assigned, keep=not column.levels <= names)
        marks, standards = known.meant.get("internal_standard", [""] * len(ids)), column.levels
        known.meant["internal_standard"] = [
            mark or "yes" * (own in standards) for mark, own in zip(marks, ids, strict=True)
        ]


def _numeric(known: Description, meaning: str) -> tuple[Column, Floats, bool] | None:
    """The first candidate that is mostly numbers, those numbers, and whether any cell is not."""
    is_range = any(column.key == "rtmax" for column in known.columns)
    words = [word for word in FEATURE_SPELLINGS[meaning] if not (is_range and word == "rtmin")]
    for column in known.candidates(meaning, words):
        numbers = _numbers(column.cells)
        filled, read = sum(map(bool, column.cells)), np.isfinite(numbers).sum()
        if 2 * read > filled:
            if read < filled:
                known.notices.append(
                    f"Not a number, and so left empty: {count(filled - read, 'cell')} "
                    f"in the column '{column.name}' of {column.source}."
                )
            return column, numbers, bool(read < filled)
    return None


def _find_rt(known: Description, unit: str | None, choices: Choices) -> None:
    if not (found := _numeric(known, "rt")):
        return
    column, times, keep = found
    stated = (
        "seconds" if SECONDS.search(column.name) else _MINUTES.search(column.name) and "minutes"
    )
    is_the_formats = column.rank == 0 or column.meaning == "rt"
    unit = choices.rt_unit or stated or (unit if is_the_formats else None)
    known.give("rt", column, _texts(times / 60 if unit == "seconds" else times), keep)
    known.rt_unit = unit or "minutes"
    if not unit:
        known.notices.append(
            f"{column.source} does not give the unit of '{column.name}', which runs up to "
            f"{np.nanmax(times):.4g}. It was taken as minutes {remedy('rt_unit')}."
        )


def _are_names(ids: Sequence[str]) -> bool:
    """`Glucose, Citrate` are names; `FT001, FT002` and `M123T45` are only ids."""
    stems = {re.sub(r"[\W\d_]", "", name) for name in ids}
    return 2 * sum(len(stem) > 3 for stem in stems) > len(ids) > 1


def _label_by_neutral_mass(known: Description, length: int) -> None:
    """Compound Discoverer often gives no m/z, and a neutral mass must not be taken for one."""
    masses = known.candidates("", ("calcmw", "molecularweight", "neutralmass", "neutralmassda"))
    if masses and "rt" in known.meant and not {"mz", "label"} & known.meant.keys():
        names = known.meant.get("name", [""] * length)
        places = zip(names, _numbers(masses[0].cells), _numbers(known.meant["rt"]), strict=True)
        known.meant["label"] = [
            "" if name or np.isnan(mass + rt) else f"M {mass:.4f} @ {rt:.2f}"
            for name, mass, rt in places
        ]


def _numbers(cells: list[str]) -> Floats:
    numbers = pd.to_numeric(pd.Series(cells, dtype=object), errors="coerce").to_numpy(float)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _texts(numbers: Floats) -> list[str]:
    return [as_text(number) for number in numbers.tolist()]
