"""Tells which of several tables each sheet describes, and which part of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.wording import listing, numbered
from metabodesk.io.assay_names import name_spellings, names_assay, word_key, words_of
from metabodesk.io.importing.cells.feature_table import FeatureTable
from metabodesk.io.importing.cells.files import Book
from metabodesk.io.importing.choices import Choices
from metabodesk.io.importing.sheets.joining import Match, Names, best_matches
from metabodesk.io.importing.sheets.sheet import Sheet
from metabodesk.io.importing.vocabulary import ACQUISITION_TIMES, SAMPLE_SPELLINGS, bare, key
from metabodesk.io.name_matching import match_names

_OF_THE_RUN = {*SAMPLE_SPELLINGS["order"], *SAMPLE_SPELLINGS["batch"], *ACQUISITION_TIMES}


@dataclass
class Dealt:
    """The sheets of one table, by file. A later one overrules an earlier."""

    sheets: dict[Book, list[Sheet]] = field(default_factory=dict)
    shares_order: bool = False  # the first table's sheet is as much its own


def deal(
    tables: Mapping[str, FeatureTable],
    given: Mapping[str, Mapping[Book, Sequence[Sheet]]],
    loose: Mapping[Book, Sequence[Sheet]],
    follows: Mapping[Book, str],
    choices: Choices,
) -> dict[str, Dealt]:
    """A `loose` sheet goes by its file's name, else by what it lists, else by the table that it
    `follows`. A table that was `given` sheets of its own gets no other."""
    assays = list(tables)

    def share(sheets: Sequence[Sheet], name: str) -> list[Sheet]:
        return [_with_names_of(s, tables[name]) for s in _part_for(sheets, name, assays)]

    dealt = {name: Dealt({b: share(s, name) for b, s in given[name].items()}) for name in assays}
    wanting = [name for name in assays if not given[name]]
    ambiguous: dict[Book, dict[str, Match]] = {}
    for book, sheets in loose.items():
        named = [name for name in _named_in(book, assays) if name in wanting]
        own = {name: share(sheets, name) for name in (named if len(named) == 1 else wanting)}
        fits = {name: _best(own[name], tables[name], choices) for name in own}
        most = max(len(match.pairs) if match else 0 for match in fits.values())
        matches = {name: m for name, m in fits.items() if m and 2 * len(m.pairs) > most}
        rows = [_rows(match) for match in matches.values()]
        # Nearer to having no row in common than to having all, as a few shared blanks leave it.
        is_apart = 2 * len(set().union(*rows)) >= most + sum(map(len, rows))
        if len(matches) < 2:
            owner = next(iter(matches), follows[book] if follows[book] in own else next(iter(own)))
            dealt[owner].sheets[book] = own[owner] or list(sheets)
        elif is_apart or _part_for(sheets, assays[0], assays) != list(sheets):
            for name, match in matches.items():
                theirs = set().union(*rows) - _rows(match)
                dealt[name].sheets[book] = [_without(sheet, theirs) for sheet in own[name]]
        else:
            ambiguous[book] = matches
    _deal_ambiguous(ambiguous, follows, dealt, choices)
    return dealt


def _deal_ambiguous(
    fits: Mapping[Book, Mapping[str, Match]],
    follows: Mapping[Book, str],
    dealt: Mapping[str, Dealt],
    choices: Choices,
) -> None:
    """Sheets that fit several tables are for all of them, unless each table has its own."""
    followed, ordering = {follows[book] for book in fits}, []
    for book, matches in fits.items():
        first, *others = matches
        if followed >= matches.keys() or matches[first].noun == "feature":
            owner = follows[book] if follows[book] in matches else first
            dealt[owner].sheets[book] = [matches[owner].sheet]
            continue
        ordering += [book.name] * (has_order := bool(matches[first].sheet.run_places()))
        for name, match in matches.items():
            sheet = _without_run(match, choices) if name in others else match.sheet
            dealt[name].sheets = {book: [sheet]} | dealt[name].sheets
            dealt[name].shares_order |= has_order and first == next(iter(dealt))
    if len(ordering) > 1:
        raise MetaboDeskError(
            f"{listing(ordering)} each give an injection order, and fit the same tables. Put its "
            f"assay's name ({listing(dealt)}) into each file's name, or add them one at a time."
        )


def _named_in(book: Book, assays: list[str]) -> list[str]:
    """The assays whose names the file has, or else its folder."""
    path = PurePath(book.contents.source.path)
    found = ([a for a in assays if names_assay(text, a)] for text in (path.stem, path.parent.name))
    return next(filter(None, found), [])


def _owners(texts: Sequence[str], assays: list[str]) -> list[str]:
    """The assay that each text names. None, unless the texts tell two assays apart."""
    named = ([assay for assay in assays if names_assay(text, assay)] for text in texts)
    owners = [each[0] if len(each) == 1 else "" for each in named]
    return owners if len(set(owners) - {""}) > 1 else [""] * len(texts)


def _part_for(sheets: Sequence[Sheet], assay: str, assays: list[str]) -> list[Sheet]:
    """Without the worksheets, columns and rows that are marked as another assay's."""
    owners = _owners([sheet.name.partition(", sheet ")[2] for sheet in sheets], assays)
    own = (sheet for sheet, owner in zip(sheets, owners, strict=True) if owner in ("", assay))
    return [_rows_for(_columns_for(sheet, assay, assays), assay, assays) for sheet in own]


def _columns_for(sheet: Sheet, assay: str, assays: list[str]) -> Sheet:
    """Of `order_pos` and `order_neg`, it gets its own as `order`."""
    owners = dict(zip(sheet.columns, _owners(list(sheet.columns), assays), strict=True))
    if not any(owners.values()):
        return sheet
    tag = set(map(word_key, words_of(assay)))
    columns = {header: cells for header, cells in sheet.columns.items() if not owners[header]}
    for header in (header for header, owner in owners.items() if owner == assay):
        plain = " ".join(word for word in words_of(header) if word_key(word) not in tag)
        columns[plain or header] = sheet.columns[header]
    return replace(sheet, columns=columns)


def _rows_for(sheet: Sheet, assay: str, assays: list[str]) -> Sheet:
    """By a column such as `mode`. Any other that says pos or neg may well be a diagnosis."""
    for header, cells in sheet.columns.items():
        if key(header) in ("mode", "ionmode", "polarity", "assay", "method"):
            owners = zip(sheet.rows, _owners(cells, assays), strict=True)
            sheet = _without(
                sheet, {(sheet.name, row) for row, o in owners if o not in ("", assay)}
            )
    return sheet


def _with_names_of(sheet: Sheet, table: FeatureTable) -> Sheet:
    """A sheet of the samples, which says `S01`, as if it named the injection `S01_pos.mzML`."""
    names = numbered(table.sample_ids)
    found = (
        (header, spelt, match_names(cells, spelt))
        for spelt in name_spellings(names)
        for header, cells in sheet.columns.items()
    )
    header, spelt, pairs = max(found, key=lambda each: len(each[2]))
    if spelt == names or 2 * len(pairs) <= min(len(names), len(sheet.rows)):
        return sheet
    own = dict(zip(spelt, names, strict=True))
    cells = [own[pairs[cell]] if cell in pairs else cell for cell in sheet.columns[header]]
    return replace(sheet, columns={**sheet.columns, header: cells})


def _best(sheets: Sequence[Sheet], table: FeatureTable, choices: Choices) -> Match | None:
    names = Names("", table.sample_ids, table.feature_ids, table.samples, table.features)
    return max(best_matches(sheets, names, choices), key=lambda m: m.noun == "sample", default=None)


def _rows(match: Match) -> set[tuple[str, int]]:
    sheet, used = match.sheet, set(match.pairs.values())
    cells = zip(sheet.rows, sheet.columns[match.column], strict=True)
    return {(sheet.name, row) for row, cell in cells if cell in used}


def _without(sheet: Sheet, rows: set[tuple[str, int]]) -> Sheet:
    """Another assay's rows would count as injections that are still to come."""
    kept = [place for place, row in enumerate(sheet.rows) if (sheet.name, row) not in rows]
    if len(kept) == len(sheet.rows):
        return sheet
    columns = {header: [cells[place] for place in kept] for header, cells in sheet.columns.items()}
    return replace(sheet, columns=columns, rows=[sheet.rows[place] for place in kept])


def _without_run(match: Match, choices: Choices) -> Sheet:
    """So that an order which the table has itself stays."""
    columns = {
        header: cells
        for header, cells in match.sheet.columns.items()
        if header == match.column
        or not (key(bare(header)) in _OF_THE_RUN or choices.role(header) in ("order", "batch"))
    }
    return replace(match.sheet, columns=columns, is_sequence=False)
