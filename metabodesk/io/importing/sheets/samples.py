"""The sample table: which columns are the type, batch, order, group, subject and time."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from metabodesk.core.wording import count, listing
from metabodesk.io.importing import vocabulary as words
from metabodesk.io.importing.cells.feature_table import Columns, spelling_notice
from metabodesk.io.importing.choices import SAMPLE_ROLES, Choices, remedy
from metabodesk.io.importing.sheets.columns import Column, Description
from metabodesk.io.importing.sheets.run_order import (
    UnreadableOrder,
    has_dates,
    is_clock,
    is_serial,
    order_from_numbers,
    order_from_times,
)
from metabodesk.io.importing.sheets.sample_types import find_types
from metabodesk.io.name_matching import without_extension

_NEVER_GROUPS = (
    "batch",
    "injvol",
    "position",
    "path",
    "instrumentmethod",
    "dilution",
    *words.REMARKS,
)
_OR_KINDS = (*words.ANIMALS, "sourcesample")  # may name a strain or a tissue instead
_BATCH = re.compile(r"(?i)(?<![a-z])batch(?![a-z])")  # such as BATCH_LCMS or `Extraction batch`


def cut_names(ids: Sequence[str], separator: str, parts: Sequence[str]) -> Columns:
    """A column for each named part of the names. It is empty where a name has too few parts."""
    pieces = [without_extension(name).split(separator) for name in ids]
    return {
        header.strip(): [piece[place].strip() if place < len(piece) else "" for piece in pieces]
        for place, header in enumerate(parts)
        if header.strip()
    }


def describe_samples(known: Description, ids: Sequence[str], choices: Choices) -> Columns:
    known.meant["type"] = types = find_types(known, ids, choices)
    is_study = [kind == "sample" for kind in types]
    _find(known, "batch", [True] * len(ids))
    _find_order(known, ids, choices)
    for meaning in ("group", "subject", "time"):
        _find(known, meaning, is_study)
    if "group" not in known.meant:
        _propose_group(known, is_study)
    for meaning, what in (("batch", "batches"), ("group", "groups"), ("subject", "subjects")):
        if cells := known.meant.get(meaning):
            if all(re.fullmatch(r"([0-9]+\.0)?", cell) for cell in cells):  # as pandas writes them
                known.meant[meaning] = [cell.removesuffix(".0") for cell in cells]
            known.notices += spelling_notice(cells, what)
    return known.table(SAMPLE_ROLES)


def _find(known: Description, meaning: str, rows: Sequence[bool]) -> None:
    spellings = known.candidates(meaning, words.SAMPLE_SPELLINGS[meaning])
    found = list(dict.fromkeys(spellings + known.candidates(meaning, words.STAND_INS[meaning])))
    if meaning == "batch" and not found:
        found = [c for c in known.columns if not c.role and _BATCH.search(c.name)]
    found = [c for c in found if c.role or c.header != known.origins.get("type")]
    # One value throughout is a default that nobody has changed; a column that varies is better.
    varying = [c for c in found if len(_levels(c, rows)) > 1]
    if meaning == "group":  # nor is a label for each sample a grouping
        varying = [c for c in varying if c in spellings or max(_levels(c, rows).values()) > 1]
    if meaning == "subject":
        fewest = max(len(set(known.meant.get("group", ())) - {""}), 2)
        varying = [
            c
            for c in varying
            if c.key not in _OR_KINDS or fewest < len(_levels(c, rows)) < sum(rows)
        ]
    found = varying or [c for c in found if c in spellings or c.key.startswith("plate")]
    if not found:
        return
    column = found[0]
    is_spelling = column.key in words.SAMPLE_SPELLINGS[meaning]
    known.give(meaning, column, None, keep=not is_spelling)
    rivals = [c for c in varying[1:] if c in spellings and c.cells != column.cells]
    if not column.role and (rivals or not is_spelling):
        instead = f", not from '{rivals[0].name}' of {rivals[0].source}" if rivals else ""
        known.notices.append(f"The {meaning} was taken from '{column.name}'{instead}.")


def _levels(column: Column, rows: Sequence[bool]) -> Counter[str]:
    return Counter(cell for cell, wanted in zip(column.cells, rows, strict=True) if cell and wanted)


def _find_order(known: Description, ids: Sequence[str], choices: Choices) -> None:
    if choices.row_order:
        known.meant["order"] = [str(place + 1) for place in range(len(ids))]
        known.notices.append("The injection order is the table's own order, as was chosen.")
        return
    found = known.candidates("order", words.SAMPLE_SPELLINGS["order"])
    if column := next((c for c in found if _gives_order(known, c, ids, choices)), None):
        later = found[found.index(column) + 1 :]
        if rival := next((c for c in later if c.cells != column.cells), None):
            known.notices.append(
                f"The injection order was taken from '{column.name}' of {column.source}, "
                f"not from '{rival.name}' of {rival.source}."
            )
    elif not _order_from_time(known, ids, choices):
        return
    _check_order(known, ids)


def _gives_order(known: Description, column: Column, ids: Sequence[str], choices: Choices) -> bool:
    """The order is optional, so only a column that the user has chosen must be understood."""
    is_time = has_dates(column) or is_serial(column)
    if not column.role and 1 < len(column.levels) ** 2 <= len(ids) and column.key.startswith("inj"):
        return False  # it counts each sample's repeats
    try:
        order = (
            order_from_times(column, ids, choices) if is_time else order_from_numbers(column, ids)
        )
    except UnreadableOrder as error:
        if column.role:
            raise
        known.notices.append(f"{error} Until then, this column gives no order.")
        return False
    known.give("order", column, order, keep=is_time)
    return True


def _order_from_time(known: Description, ids: Sequence[str], choices: Choices) -> bool:
    """Only times that tell the injections apart will do: a date alone does not."""
    columns = known.candidates("order", (*words.ACQUISITION_TIMES, "time"))
    clocks = [column for column in columns if is_clock(column)]
    days = [column for column in columns if has_dates(column) and column.key != "time"]
    if clocks and days:
        pairs = zip(days[0].cells, clocks[0].cells, strict=True)
        times = [f"{day} {clock}" if day and clock else "" for day, clock in pairs]
        if all(":" not in day for day in days[0].levels):
            columns.insert(0, replace(days[0], written=times))
    for column in clocks:
        column.role = "metadata"  # so that `time` is not taken for a time point
    for column in columns:
        filled = [cell for cell in column.cells if cell]
        is_time = len(column.levels) > 0.9 * len(filled) and (
            is_serial(column) or has_dates(column)
        )
        if is_time and _gives_order(known, column, ids, choices):
            column.role = "order"  # so that `time` is not taken for a time point as well
            known.notices.append(
                f"The injection order was taken from the times in '{column.name}'."
            )
            return True
    if clocks:
        known.notices.append(
            f"The times in '{clocks[0].name}' have no date, and so give no injection order."
        )
    return False


def _check_order(known: Description, ids: Sequence[str]) -> None:
    order = known.meant["order"]
    if lacking := [name for name, place in zip(ids, order, strict=True) if not place]:
        known.notices.append(
            f"No injection order for {count(len(lacking), 'injection')}: {listing(lacking)}."
        )
    batches = known.meant.get("batch", [""] * len(ids))
    slots = [(batch, float(place or "nan")) for batch, place in zip(batches, order, strict=True)]
    times = Counter(slots)
    if tied := [name for name, slot in zip(ids, slots, strict=True) if times[slot] > 1]:
        known.notices.append(
            f"{count(len(tied), 'injection')} share their place in the order with another of "
            f"their batch ({listing(tied, 3)}). If the order restarts, a batch column is needed."
        )


def group_candidates(known: Description, is_study: Sequence[bool]) -> list[Column]:
    """The columns that split the study samples into a few groups of more than one."""
    found = []
    for column in known.columns:
        levels = _levels(column, is_study)
        is_free = column.header not in known.origins.values() and column.key not in _NEVER_GROUPS
        if is_free and 2 <= len(levels) <= min(levels.total() / 2, 12):
            found.append(column)
    return found


def _propose_group(known: Description, is_study: Sequence[bool]) -> None:
    candidates = group_candidates(known, is_study)
    factors = [c for c in candidates if c.header.startswith("Factor Value") and not c.role]
    if len(factors) == 1:  # the study's own design has a single factor
        known.give("group", factors[0], None, keep=True)
        known.notices.append(f"The group was taken from '{factors[0].name}'.")
    elif candidates:
        names = listing((f"'{column.name}'" for column in factors or candidates), 8)
        known.notices.append(
            f"No column is clearly the group. The candidates: {names}. "
            f"Give one the role 'group' {remedy('column')}."
        )
