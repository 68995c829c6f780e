"""Extracts the intensities and metadata from the rows and columns that a layout has found."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from unicodedata import normalize

import numpy as np

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.progress import Progress
from metabodesk.core.wording import count, listing, numbered
from metabodesk.io.importing.cells.grid import CellGrid
from metabodesk.io.importing.cells.intensities import gather
from metabodesk.io.importing.cells.shifted_rows import check_shifts
from metabodesk.io.importing.cells.table_bounds import body_rows
from metabodesk.io.importing.choices import Choices, remedy
from metabodesk.io.importing.vocabulary import FEATURE_SPELLINGS, best, key

Columns = dict[str, list[str]]


class Region(IntEnum):
    """A cell is in the lower region of its row's and its column's."""

    IGNORED = 0
    ID = 1
    METADATA = 2
    INTENSITY = 3


@dataclass(frozen=True)
class Regions:
    """The role of each row and column, in the file's own orientation."""

    grid: CellGrid
    rows: Ints
    columns: Ints
    row_headers: Mapping[int, str] = field(default_factory=dict)  # as roles address them
    column_headers: Mapping[int, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class FeatureTable:
    """A feature table with its headers still as the file spells them."""

    values: Floats
    sample_ids: list[str]
    feature_ids: list[str]
    samples: Columns
    features: Columns
    regions: Regions
    gap_filled: Mask | None = None
    measures: Mapping[str, Floats] = field(default_factory=dict)  # as in Study, shaped like values
    meanings: Mapping[str, str] = field(default_factory=dict)  # header -> role, by the format
    rt_unit: str | None = None
    layout: str = ""  # its name, where that is not the reading layout's own
    samples_in: str = ""  # for a plain table, which could be either way
    strays: tuple[str, ...] = ()  # intensities that other columns cut off from the rest
    block: str = ""
    blocks: tuple[str, ...] = ()
    worksheets: tuple[str, ...] = ()  # further ones that the layout has read, or knows to skip
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Lines:
    """The rows of a block, or its columns."""

    data: Mapping[int, str]  # each with its name
    metadata: Mapping[int, str]  # each with its header; these run across the other side's data
    ids: int | None = None  # the line that names the other side's data

    @property
    def places(self) -> Ints:
        return np.array(sorted(self.data), int)


@dataclass(frozen=True, kw_only=True)
class Block:
    """Where the ids, metadata and intensities are, in a grid with its features in rows."""

    grid: CellGrid
    rows: Lines
    columns: Lines
    ragged: bool = False  # the format leaves out empty cells at the end of a row
    notices: tuple[str, ...] = ()

    @classmethod
    def below(
        cls,
        grid: CellGrid,
        header: int,
        samples: Mapping[int, str],
        annotations: Iterable[int],
        *,
        ids: int | None = None,
        labels: Mapping[int, str] | None = None,
        rows: Ints | None = None,
    ) -> Block:
        """The usual form: a header row that names the samples, then a row for each feature."""
        headers = grid.row(header)
        notices: tuple[str, ...] = ()
        if rows is None:
            rows, notices = body_rows(grid, header, int(grid.used_columns[0]))
        names = [""] * len(rows) if ids is None else grid.column(ids, rows)
        described = {int(c): headers[c] for c in annotations if headers[c] and c != ids}
        return cls(
            grid=grid,
            rows=Lines(dict(zip(rows.tolist(), names, strict=True)), labels or {}, header),
            columns=Lines(samples, described, ids),
            notices=notices,
        )

    def with_roles(self, choices: Choices) -> Block:
        if not choices.columns:
            return self
        columns, rows = _renamed(self.grid, self.columns, self.rows, choices, "feature")
        rows, columns = _renamed(self.grid.T, rows, columns, choices, "sample")
        return replace(
            self,
            rows=_regrouped(self.grid.T, rows, columns, choices),
            columns=_regrouped(self.grid, columns, rows, choices),
        )

    def cut(self, choices: Choices, progress: Progress) -> FeatureTable:
        block = self.with_roles(choices)
        grid, rows, columns = self.grid, block.rows.places, block.columns.places
        if not len(rows) or not len(columns):
            raise no_intensities(grid.name)
        if not self.ragged:
            lines = block.columns if grid.flipped else block.rows
            labels = [line for line in lines.metadata if line > (lines.ids or 0)]
            check_shifts(grid.T if grid.flipped else grid, np.array(sorted([*lines.data, *labels])))
        samples = _metadata(grid.T, block.rows.metadata, columns)
        features = _metadata(grid, block.columns.metadata, rows)
        sample_ids = [block.columns.data[column] for column in columns.tolist()]
        if "" in sample_ids:
            raise grid.error(
                block.rows.ids or 0,
                columns[sample_ids.index("")],
                "a sample has values but no name. Name it, or delete it.",
            )
        values, notices = gather(grid, rows, columns, progress, ragged=self.ragged)
        feature_ids = _with_missing_ids([block.rows.data[row] for row in rows.tolist()], features)
        return FeatureTable(
            values=values,
            sample_ids=sample_ids,
            feature_ids=feature_ids,
            samples=samples,
            features=features,
            regions=block.regions(self),
            notices=self.notices + notices,
        )

    def regions(self, found: Block) -> Regions:
        """`found` is this block before any roles were given; its lines can all take one."""
        sides = []
        for grid, lines, all_lines, across in (
            (self.grid.T, self.rows, found.rows, found.columns),
            (self.grid, self.columns, found.columns, found.rows),
        ):
            headers = {**all_lines.data, **all_lines.metadata}
            if all_lines.ids is not None and across.ids is not None:
                headers.setdefault(all_lines.ids, grid.text(across.ids, all_lines.ids))
            regions = np.full(grid.kinds.shape[1], Region.IGNORED, np.uint8)
            regions[lines.places] = Region.INTENSITY
            regions[list(lines.metadata)] = Region.METADATA
            if lines.ids is not None:
                regions[lines.ids] = Region.ID
            sides.append((regions, headers))
        rows, columns = sides[::-1] if self.grid.flipped else sides
        grid = self.grid.T if self.grid.flipped else self.grid
        return Regions(grid, rows[0], columns[0], rows[1], columns[1])


def no_intensities(name: str) -> MetaboDeskError:
    return MetaboDeskError(
        f"{name} holds no table of intensities. Open the feature table first, and any sample "
        "sheet or sequence after it."
    )


def _renamed(
    grid: CellGrid, columns: Lines, rows: Lines, choices: Choices, noun: str
) -> tuple[Lines, Lines]:
    """Takes the rows' names from the column that the user has chosen for them."""
    headers = {**columns.data, **columns.metadata}
    chosen = next((c for c, header in headers.items() if choices.role(header) == noun), None)
    if chosen is None:
        return columns, rows
    metadata = {c: header for c, header in columns.metadata.items() if c != chosen}
    if columns.ids is not None and columns.ids != chosen:
        former = "" if rows.ids is None else grid.text(rows.ids, columns.ids)
        metadata.setdefault(columns.ids, former or "Name in the table")
    data = {c: name for c, name in columns.data.items() if c != chosen}
    names = dict(zip(rows.places.tolist(), grid.column(chosen, rows.places), strict=True))
    return Lines(data, metadata, chosen), replace(rows, data=names)


def _regrouped(grid: CellGrid, columns: Lines, rows: Lines, choices: Choices) -> Lines:
    """Moves the columns that have been given a role into or out of the intensities."""
    data, metadata = dict(columns.data), dict(columns.metadata)
    for column, header in {**data, **metadata}.items():
        role = choices.role(header)
        if role == "intensity" and column not in data:
            del metadata[column]
            data[column] = header if rows.ids is None else grid.text(rows.ids, column) or header
        elif role not in (None, "intensity"):
            data.pop(column, None)
            metadata[column] = header
            if role == "ignore":
                del metadata[column]
    return Lines(data, metadata, columns.ids)


def _metadata(grid: CellGrid, headers: Mapping[int, str], rows: Ints) -> Columns:
    places = sorted(headers)
    names = numbered([headers[place] for place in places])
    return dict(zip(names, grid.described(places, rows), strict=True))


def _with_missing_ids(ids: list[str], features: Columns) -> list[str]:
    """A feature without an id gets one from its mass and time, or else from its place."""
    if all(ids):
        return ids
    columns, keys = list(features.values()), {key(h): place for place, h in enumerate(features)}
    mass = best(keys, (*FEATURE_SPELLINGS["mz"], "calcmw", "molecularweight"))
    parts = [columns[p] for p in (mass, best(keys, FEATURE_SPELLINGS["rt"])) if p is not None]
    return [
        name or "_".join(filter(None, (part[row] for part in parts))) or f"F{row + 1}"
        for row, name in enumerate(ids)
    ]


def repeats_notice(names: Sequence[str], noun: str) -> list[str]:
    repeated = [name for name, times in Counter(names).items() if times > 1]
    if not repeated:
        return []
    return [
        f"{count(len(repeated), noun + ' name')} occurred more than once ({listing(repeated, 3)}). "
        "The repeats were numbered _2, _3 and so on."
    ]


def folded(name: str) -> str:
    """Without what differs by a slip of the hand: letter case, spaces and a last full stop."""
    return " ".join(normalize("NFKC", name).casefold().split()).rstrip(".")


def spelling_notice(names: Iterable[str], what: str) -> tuple[str, ...]:
    """`Control` beside `control` is usually a typo, but `Aa` beside `AA` is not, so only warn."""
    seen: dict[str, str] = {}
    for name in dict.fromkeys(names):
        if (other := seen.setdefault(folded(name), name)) != name:
            return (
                f"The {what} '{other}' and '{name}' were kept apart. "
                "If they are the same, spell them alike.",
            )
    return ()


def chosen_block(blocks: Sequence[str], choices: Choices, name: str) -> str:
    """The block that the user asked for, or else the first."""
    if choices.block is None:
        return blocks[0]
    for block in blocks:
        if key(block) == key(choices.block):
            return block
    raise MetaboDeskError(
        f"{name} has no intensities called '{choices.block}'. "
        f"Choose from {listing(blocks, 12)} {remedy('block')}."
    )
