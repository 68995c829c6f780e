"""Plain tables that follow a tool's template, which fixes what is otherwise detected."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from metabodesk.io.importing.cells.feature_table import Columns, FeatureTable
from metabodesk.io.importing.cells.grid import CellGrid
from metabodesk.io.importing.cells.table_bounds import header_row
from metabodesk.io.importing.layouts.base import Request
from metabodesk.io.importing.layouts.plain import read_plain
from metabodesk.io.importing.sheets.sheet import as_sheet
from metabodesk.io.importing.vocabulary import FEATURE_WORDS, SAMPLE_WORDS, key


@dataclass(frozen=True)
class Template:
    fits: Callable[[Request], object]
    samples_in: str | None = None
    meanings: Mapping[str, str] = field(default_factory=dict)
    rt_unit: str | None = None

    def __call__(self, request: Request) -> FeatureTable | None:
        if not (request.choices.layout or self.fits(request)):
            return None
        table = read_plain(request, self.samples_in)
        return replace(table, meanings=self.meanings, rt_unit=self.rt_unit)


def _has_labels(grid: CellGrid, *labels: str) -> bool:
    """Whether these words start rows near the top, all in one column."""
    rows = grid.used_rows[:12]
    starts = {int(column) for row in rows[:2] for column in list(grid.keys(row).values())[-2:]}
    return any(set(labels) <= set(map(key, cells)) for cells in grid.columns(starts, rows))


def _is_serrf(request: Request) -> bool:
    labels = ("batch", "sampletype", "time", "label")
    return _has_labels(request.grid, *labels) or request.grid.find_row(*labels) is not None


def _is_stattarget(request: Request) -> bool:
    grid = request.grid
    is_listed = any(
        set(map(key, sheet.columns)) == {"sample", "batch", "class", "order"}
        for sheet in request.sheets
    )
    return is_listed and key(grid.text(header_row(grid), grid.used_columns[0])) == "name"


def _is_metabolon(request: Request) -> bool:
    is_classic = request.grid.find_row("BIOCHEMICAL", "COMP_ID") is not None
    return is_classic or bool(request.book.find_sheet("Peak Area Data"))


def read_cimcb(request: Request) -> FeatureTable | None:
    """Only the columns that the sheet Peak lists are intensities."""
    book, grid = request.book, request.grid
    if not (book.find_sheet("Peak") and (peaks := as_sheet(book.grid("Peak")))):
        return None
    names = next((set(cells) for h, cells in peaks.columns.items() if key(h) == "name"), set())
    if names.isdisjoint(filter(None, grid.row(header_row(grid)))):
        return None
    return read_plain(request, "rows", names)


def read_metaboanalyst(request: Request) -> FeatureTable | None:
    """The second column or the second row is the class, whatever it is called."""
    table = read_plain(request)
    regions, header = table.regions, next(iter(table.samples), "")
    grid = regions.grid
    columns, rows = grid.used_columns, grid.used_rows[grid.used_rows >= header_row(grid)]
    is_second = any(
        len(used) > 1 and headers.get(used[1]) == header
        for headers, used in ((regions.column_headers, columns), (regions.row_headers, rows))
    )
    is_class = key(header) in ("class", "label", "group", "groups") or (
        key(header) not in SAMPLE_WORDS | FEATURE_WORDS and len(table.samples) == 1
    )
    if not header or not is_second or not is_class or set(map(key, table.features)) - {"name"}:
        return replace(table, layout="plain")
    if pairs := _pairs(table.samples[header]):
        return replace(table, samples=table.samples | pairs)
    is_grouping = len(set(table.samples[header])) < len(table.sample_ids)
    return replace(table, meanings={key(header): "group"} if is_grouping else {})


def _pairs(labels: list[str]) -> Columns:
    """In MetaboAnalyst's paired format, a label's sign is the group and its size the pair."""
    sizes = sorted(label.removeprefix("-") for label in labels)
    is_paired = len(set(labels)) == len(labels) > 3 and sizes[::2] == sizes[1::2]
    if not (is_paired and all(map(str.isdecimal, sizes))):
        return {}
    return {
        "group": ["negative" if label.startswith("-") else "positive" for label in labels],
        "subject": [label.removeprefix("-") for label in labels],
    }


read_metabolon = Template(_is_metabolon)
read_serrf = Template(_is_serrf, meanings={"time": "order"})
read_stattarget = Template(_is_stattarget, "columns")
read_notame = Template(
    lambda r: _has_labels(r.grid, "injectionorder", "qc"), "columns", {"qc": "type"}, "minutes"
)
read_w4m = Template(lambda r: "datamatrix" in key(r.book.name), "columns")
