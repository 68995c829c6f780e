"""A Parquet file as tab-separated lines."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.progress import Progress
from metabodesk.core.wording import count, listing
from metabodesk.io.importing.cells.delimited import tab_line
from metabodesk.io.importing.cells.grid import Page
from metabodesk.io.importing.cells.limits import check_cells, check_memory

if TYPE_CHECKING:
    from metabodesk.io.polars_loader import pl

SIGNATURE = b"PAR1"
_BYTES_PER_CELL = 50  # in Polars, as text, and in the grid
_BLOCK_CELLS = 2_000_000
_MOST_ROWS = 20_000_000
_LARGE_REPORT = 2_000_000  # cells
_OF_PROTEINS = (
    *("Run", "Channel", "Protein.Group", "Protein.Names", "Genes", "First.Protein.Description"),
    *("PG.MaxLFQ", "PG.Quantity"),
)


def read_parquet(name: str, content: bytes, progress: Progress) -> tuple[Page, list[str]]:
    """The table with its header, and notices of what was left out."""
    from metabodesk.io.polars_loader import pl

    with _refusing_damage(name):
        table = pl.scan_parquet(io.BytesIO(content))
        schema, rows = table.collect_schema(), table.select(pl.len()).collect().item()
        index = _pandas_index(pl.read_parquet_metadata(io.BytesIO(content)))
    unreadable = [h for h, t in schema.items() if t.is_nested() or t in (pl.Binary, pl.Duration)]
    headers = sorted((h for h in schema if h not in unreadable), key=lambda h: h not in index)
    notices = [f"Left out of {name}, since they hold no text or numbers: {listing(unreadable)}."]
    notices *= bool(unreadable)
    # DIA-NN repeats a protein's values for each of its precursors, among some seventy columns.
    is_report = {"Run", "Protein.Group", "PG.MaxLFQ", "Precursor.Id"} <= set(headers)
    if is_reduced := is_report and rows * len(headers) > _LARGE_REPORT:
        headers = [header for header in headers if header in _OF_PROTEINS]
        notices.append(f"{name} is large, so only its columns {listing(headers, 8)} were read.")
    if rows > _MOST_ROWS:
        advice = "Open report.pg_matrix.tsv instead." if is_report else "Split it."
        raise MetaboDeskError(
            f"{name} has {count(rows, 'row')}, over the limit of {_MOST_ROWS:,}. {advice}"
        )
    check_cells(name, rows, len(headers), _BYTES_PER_CELL)
    table = table.select(pl.nth([schema.names().index(header) for header in headers]))
    progress(0.0)
    with _refusing_damage(name):
        frame = (table.unique(maintain_order=True) if is_reduced else table).collect()
    return _page(name, frame, progress), notices


def _page(name: str, frame: pl.DataFrame, progress: Progress) -> Page:
    from metabodesk.io.polars_loader import pl

    if frame.is_empty():
        return Page([])
    header = tab_line("" if h.startswith("__index_level_") else h for h in frame.columns)
    is_number = np.array([kind.is_numeric() for kind in frame.dtypes])
    frame = frame.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))
    texts = frame.select(pl.col(pl.String))
    # A text that is stored once for many rows is written out for each of them.
    check_memory(name, 2 * sum(int(c.str.len_bytes().cast(pl.Int64).sum()) for c in texts))
    lines, step = [header], _BLOCK_CELLS // frame.width + 1
    for start in range(0, frame.height, step):
        progress(start / frame.height)
        lines += _lines(frame.slice(start, step))
    named = frame.select(pl.nth([0, *(np.flatnonzero(~is_number[1:]) + 1).tolist()]))
    typed = [header, *_lines(named.gather_every(frame.height // 50_000 + 1))]
    return Page(lines, np.broadcast_to(is_number, (len(lines), frame.width)), typed)


def _lines(frame: pl.DataFrame) -> list[bytes]:
    from metabodesk.io.polars_loader import pl

    text = io.BytesIO()
    frame.with_columns(pl.col(pl.String).str.replace_all(r"\r\n|[\t\r\n]", " ")).write_csv(
        text,
        include_header=False,
        separator="\t",
        quote_style="never",
        datetime_format="%Y-%m-%d %H:%M:%S",
    )
    return text.getvalue().split(b"\n")[:-1]


def _pandas_index(metadata: dict[str, str]) -> list[object]:
    """pandas stores the names of the rows in the last columns."""
    try:
        return list(json.loads(metadata["pandas"])["index_columns"])
    except (LookupError, TypeError, ValueError):
        return []


@contextmanager
def _refusing_damage(name: str) -> Iterator[None]:
    from metabodesk.io.polars_loader import pl

    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise MetaboDeskError(
            f"{name} is damaged or cut short, and cannot be read as Parquet. Copy it again."
        ) from error
