"""What a layout is, and the forms that several of them share."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from metabodesk.core.numerics.arrays import Ints, Mask
from metabodesk.core.progress import Progress
from metabodesk.core.wording import count, listing
from metabodesk.io.importing.cells.feature_table import Block, FeatureTable, Lines, chosen_block
from metabodesk.io.importing.cells.files import Book
from metabodesk.io.importing.cells.grid import CellGrid
from metabodesk.io.importing.cells.numbers import MISSING, NUMBER, TEXT
from metabodesk.io.importing.cells.table_bounds import body_rows
from metabodesk.io.importing.choices import Choices
from metabodesk.io.importing.layouts.other_figures import metadata_notice, named_as_figures
from metabodesk.io.importing.sheets.joining import match_sheet
from metabodesk.io.importing.sheets.sheet import Sheet
from metabodesk.io.importing.vocabulary import best, key


@dataclass(frozen=True)
class Request:
    grid: CellGrid
    book: Book
    sheets: Sequence[Sheet]  # that came with the table

    @property
    def choices(self) -> Choices:
        return self.book.choices

    @property
    def progress(self) -> Progress:
        return self.book.progress.between(0.95, 0.99)

    def cut(self, block: Block) -> FeatureTable:
        return block.cut(self.choices, self.progress)

    def trusted(self, names: Mapping[int, str], noun: str = "sample") -> set[int]:
        """The columns that a sheet lists by name, or that the user calls intensities."""
        sheets = [sheet for sheet in self.sheets if sheet.about in (None, noun)]
        matches = (match_sheet(s, noun, list(names.values()), self.choices) for s in sheets)
        found = [match.pairs for match in matches if match]
        most = max(map(len, found), default=0)  # so that a read-me sheet is ignored
        listed = {name for pairs in found if 2 * len(pairs) > most for name in pairs}
        return {c for c, n in names.items() if n in listed or self.choices.role(n) == "intensity"}

    def cut_samples(self, block: Block) -> FeatureTable:
        """For a layout that does not mark its samples, where any column may have been added."""
        names = block.columns.data
        apart = {
            c: names[c] for c in sorted(named_as_figures(names, "sample") - self.trusted(names))
        }
        samples = {column: name for column, name in names.items() if column not in apart}
        columns = Lines(samples, {**block.columns.metadata, **apart}, block.columns.ids)
        unasked = [name for name in apart.values() if not self.choices.role(name)]
        notices = block.notices + metadata_notice(unasked)
        return self.cut(replace(block, columns=columns, notices=notices))


@dataclass(frozen=True)
class Layout:
    name: str
    title: str
    read: Callable[[Request], FeatureTable | None]  # None where the grid is not in this layout


@dataclass(frozen=True, kw_only=True)
class PerSampleHeaders:
    """Reads a layout whose headers say both what a column holds and for which sample.

    Patterns match a whole header, in any letter case; their group is the sample's name.
    """

    marks: tuple[str, ...] = ()  # headers that must be there
    blocks: Mapping[str, str]  # the kinds of intensity, best first
    ids: tuple[str, ...] = ()
    not_annotations: str = "$^"
    # Patterns of status columns, each with the statuses that mark a gap-filled value.
    gap_marks: Mapping[str, Callable[[str], bool]] = field(default_factory=dict)
    imputed_marks: Mapping[str, Callable[[str], bool]] = field(default_factory=dict)
    rt_unit: str | None = "minutes"
    meanings: Mapping[str, str] = field(default_factory=dict)

    def __call__(self, request: Request) -> FeatureTable | None:
        grid = request.grid
        header = grid.find_row(*self.marks) if self.marks else self._marked_row(grid)
        if header is None:
            return None
        headers = grid.row(header)
        found = {name: named(headers, pattern) for name, pattern in self.blocks.items()}
        if not (blocks := tuple(name for name in found if found[name])):
            return None
        chosen = chosen_block(blocks, request.choices, grid.name)
        endings = tuple(f" {name}" for name in found[chosen].values())
        annotations = [
            column
            for column, text in enumerate(headers)
            if not any(column in columns for columns in found.values())
            and not re.fullmatch(self.not_annotations, text, re.IGNORECASE)
            and not text.removesuffix(" [%]").endswith(endings)
        ]
        ids = best(grid.keys(header), tuple(map(key, self.ids)))
        block = Block.below(grid, header, found[chosen], annotations, ids=ids)
        table, kept = request.cut(block), block.with_roles(request.choices)
        return replace(
            emptied(table, _marked(block, kept, headers, self.imputed_marks), "imputed"),
            gap_filled=_marked(block, kept, headers, self.gap_marks),
            rt_unit=self.rt_unit,
            meanings=self.meanings,
            block=chosen,
            blocks=blocks,
        )

    def _marked_row(self, grid: CellGrid) -> int | None:
        marked = re.compile("|".join(self.blocks.values()), re.IGNORECASE).fullmatch
        return next((row for row in grid.header_rows[:10] if any(map(marked, grid.row(row)))), None)


def _marked(
    found: Block, kept: Block, headers: list[str], marks: Mapping[str, Callable[[str], bool]]
) -> Mask | None:
    """The values whose status is a marked one, by the first of the patterns that has columns."""
    names = [found.columns.data.get(column) for column in kept.columns.places.tolist()]
    for pattern, is_marked in marks.items():
        statuses = {name: column for column, name in named(headers, pattern).items()}
        if not (samples := [row for row, name in enumerate(names) if name in statuses]):
            continue
        mask = np.zeros((len(names), len(kept.rows.data)), bool)
        columns = [statuses[names[sample] or ""] for sample in samples]
        places, size = kept.rows.places, 200_000 // len(columns) + 1
        for start in range(0, len(places), size):
            rows = places[start : start + size]
            for sample, cells in zip(samples, kept.grid.columns(columns, rows), strict=True):
                marked = {cell for cell in set(cells) if is_marked(cell.casefold())}
                mask[sample, start : start + size] = [cell in marked for cell in cells]
        return mask
    return None


def emptied(table: FeatureTable, cells: Mask | None, reason: str) -> FeatureTable:
    """Makes these values missing, and says why. `reason` follows `The file marks 3 values as`."""
    if cells is None or not (number := int(np.sum(cells & ~np.isnan(table.values)))):
        return table
    notice = f"The file marks {count(number, 'value')} as {reason}. They were read as missing."
    values = np.where(cells, np.nan, table.values)
    return replace(table, values=values, notices=(*table.notices, notice))


def with_missing_words(
    grid: CellGrid, rows: Ints, columns: Iterable[int], pattern: str
) -> tuple[CellGrid, tuple[str, ...]]:
    """The grid with a format's own words for `no value` as missing cells, and a notice."""
    kinds, found = grid.kinds.copy(), Counter[str]()
    places, is_word = np.array(list(columns), int), re.compile(pattern, re.IGNORECASE).fullmatch
    is_text = kinds[np.ix_(rows, places)] == TEXT
    for place in np.flatnonzero(is_text.any(axis=1)):
        cells = grid.row(row := int(rows[place]))
        words = [column for column in places[is_text[place]].tolist() if is_word(cells[column])]
        kinds[row, words] = MISSING
        found.update(cells[column] for column in words)
    notice = f"Read {count(found.total(), 'cell')} with {listing(map(repr, found))} as missing."
    return replace(grid, kinds=kinds), (notice,) if found else ()


def named(headers: Sequence[str], pattern: str) -> dict[int, str]:
    """The columns whose header fits the pattern, each with the name that its group catches."""
    matches = map(re.compile(pattern, re.IGNORECASE).fullmatch, headers)
    return {column: match[1].strip() for column, match in enumerate(matches) if match}


def filled_rightwards(labels: Sequence[str]) -> list[str]:
    """A merged cell has its text in its first column only."""
    filled = list(labels)
    for place in range(1, len(filled)):
        filled[place] = filled[place] or filled[place - 1]
    return filled


def text_columns(grid: CellGrid, rows: Ints) -> Mask:
    """The columns with more text than numbers. A stray word does not make a column text."""
    kinds = grid.kinds[rows[0] : rows[-1] + 1] if len(rows) else grid.kinds[:0]
    wordy: Mask = kinds.max(axis=0, initial=0) == TEXT
    kinds = grid.kinds[np.ix_(rows, np.flatnonzero(wordy))]
    wordy[wordy] = 2 * (kinds == TEXT).sum(axis=0) > (kinds >= NUMBER).sum(axis=0)
    return wordy


def trailing_samples(
    grid: CellGrid, header: int, start: int, is_annotation: Callable[[str], object], ids: int | None
) -> Block:
    """From `start` on, every column of numbers is a sample, unless its header says otherwise."""
    headers, rows = grid.row(header), body_rows(grid, header, int(grid.used_columns[0]))[0]
    wordy = text_columns(grid, rows)
    has_numbers = (grid.kinds[np.ix_(rows, np.flatnonzero(wordy))] == NUMBER).any(axis=0)
    wordy[wordy] = ~has_numbers  # a sample that is mostly text must be refused, not dropped
    samples = {
        column: headers[column]
        for column in grid.used_columns.tolist()
        if column >= start and not wordy[column] and not is_annotation(headers[column])
    }
    annotations = [column for column in grid.used_columns.tolist() if column not in samples]
    return Block.below(grid, header, samples, annotations, ids=ids)
