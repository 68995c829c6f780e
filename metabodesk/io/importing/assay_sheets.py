"""Tells which of several tables each sheet describes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from metabodesk.io.assay_names import words_of
from metabodesk.io.importing.cells.feature_table import FeatureTable
from metabodesk.io.importing.cells.files import Book
from metabodesk.io.importing.choices import Choices
from metabodesk.io.importing.sheets.joining import Match, Names, best_matches
from metabodesk.io.importing.sheets.sheet import Sheet


@dataclass
class Dealt:
    """The sheets of one table, by file."""

    sheets: dict[Book, list[Sheet]] = field(default_factory=dict)
    shares_order: bool = False  # the first table's sheet is as much its own


def deal(
    tables: Mapping[str, FeatureTable],
    files: Mapping[Book, Sequence[Sheet]],
    follows: Mapping[Book, str],
    choices: Choices,
) -> dict[str, Dealt]:
    """By the file's name, else by the names in it, else to the table that it `follows`."""
    dealt = {name: Dealt() for name in tables}
    for book, sheets in files.items():
        if len(named := _named_in(book, list(tables))) == 1:
            dealt[named[0]].sheets[book] = list(sheets)
            continue
        own = {name: [_columns_of(s, name, list(tables)) for s in sheets] for name in tables}
        fits = {name: _best(own[name], table, choices) for name, table in tables.items()}
        most = max(len(match.pairs) if match else 0 for match in fits.values())
        matches = {name: m for name, m in fits.items() if m and 2 * len(m.pairs) > most}
        used = {(id(m.sheet), m.column, row) for m in matches.values() for row in m.pairs.values()}
        # Nearer to having no row in common than to having all, as a few shared blanks leave it.
        if matches and 2 * len(used) >= most + sum(len(m.pairs) for m in matches.values()):
            for name, match in matches.items():  # each has its own rows or columns
                others = [other for other in matches.values() if other is not match]
                dealt[name].sheets[book] = [_rows_of(match, others)] if others else own[name]
            continue
        owner = follows[book] if follows[book] in matches or not matches else next(iter(matches))
        dealt[owner].sheets[book] = list(sheets)
        for name, match in matches.items():
            dealt[name].shares_order |= match.noun == "sample" and bool(match.sheet.run_places())
    return dealt


def _named_in(book: Book, assays: list[str]) -> list[str]:
    """The assays whose names the file has, or else its folder."""
    path = PurePath(book.contents.source.path)
    found = ([a for a in assays if _has(text, a)] for text in (path.stem, path.parent.name))
    return next(filter(None, found), [])


def _has(text: str, assay: str) -> bool:
    return set(words_of(assay.casefold())) <= {word.casefold() for word in words_of(text)}


def _columns_of(sheet: Sheet, assay: str, assays: list[str]) -> Sheet:
    """Of `order_pos` and `order_neg`, it gets its own as `order`."""
    theirs = {h: [a for a in assays if _has(h, a)] for h in sheet.columns}
    if len({names[0] for names in theirs.values() if len(names) == 1}) < 2:
        return sheet
    tag = set(words_of(assay.casefold()))
    columns = {h: cells for h, cells in sheet.columns.items() if len(theirs[h]) != 1}
    for header, cells in sheet.columns.items():
        if theirs[header] == [assay]:
            plain = " ".join(word for word in words_of(header) if word.casefold() not in tag)
            columns[plain or header] = cells
    return replace(sheet, columns=columns)


def _best(sheets: Sequence[Sheet], table: FeatureTable, choices: Choices) -> Match | None:
    names = Names("", table.sample_ids, table.feature_ids, table.samples, table.features)
    return max(best_matches(sheets, names, choices), key=lambda m: m.noun == "sample", default=None)


def _rows_of(match: Match, others: list[Match]) -> Sheet:
    """Without the other assays' rows, which would count as injections still to come."""
    sheet = match.sheet
    theirs = {row for o in others if o.sheet is sheet for row in o.pairs.values()}
    theirs -= set(match.pairs.values())
    rows = [row for row, name in enumerate(sheet.columns[match.column]) if name not in theirs]
    columns = {header: [cells[row] for row in rows] for header, cells in sheet.columns.items()}
    return replace(sheet, columns=columns, rows=[sheet.rows[row] for row in rows])
