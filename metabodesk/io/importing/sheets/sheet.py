"""Sheets that describe samples or features, and the sequences that instruments run."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.progress import UNWATCHED
from metabodesk.core.wording import numbered
from metabodesk.io.importing import vocabulary as words
from metabodesk.io.importing.cells import delimited
from metabodesk.io.importing.cells.feature_table import Columns
from metabodesk.io.importing.cells.files import Book
from metabodesk.io.importing.cells.grid import CellGrid
from metabodesk.io.importing.cells.numbers import TEXT, find_notation
from metabodesk.io.importing.cells.shifted_rows import check_shifts
from metabodesk.io.importing.cells.table_bounds import header_row
from metabodesk.io.importing.choices import Choices
from metabodesk.io.importing.vocabulary import bare, key
from metabodesk.io.name_matching import base_name

SEQUENCE_ORDER = "Run order"
_ISA_IGNORED = ("termsourceref", "termaccessionnumber", "protocolref")
_MOST_COLUMNS = 3000


@dataclass(frozen=True, eq=False)
class Sheet:
    name: str
    columns: Columns
    rows: list[int]  # as the file numbers them
    is_sequence: bool = False
    grid: CellGrid | None = None

    @property
    def about(self) -> str | None:
        """`sample` or `feature`, where the headers tell."""
        keys = {key(bare(header)) for header in self.columns} - words.EITHER_SIDE
        keys -= set(words.SAMPLE_SPELLINGS["group"])  # a legend has groups of compounds
        lead = len(keys & words.SAMPLE_WORDS) - len(keys & words.FEATURE_WORDS)
        return "sample" if lead > 0 or self.is_sequence else "feature" if lead < 0 else None

    def run_places(self) -> list[float]:
        """Each row's place in the run; none unless one column counts through the whole of it."""
        headers = {key(bare(header)): header for header in self.columns}
        orders = [headers[word] for word in words.SAMPLE_SPELLINGS["order"] if word in headers]
        if not orders:
            return []
        cells = self.columns[SEQUENCE_ORDER if self.is_sequence else orders[0]]
        places = pd.to_numeric(pd.Series(cells, dtype=object), errors="coerce")
        return places.tolist() if places.dropna().is_unique else []


def sheets_of(book: Book) -> list[Sheet]:
    """Every sheet of a file that has a header and a row."""
    if book.contents.is_xml and b"<WorklistManager" in book.contents.xml:
        return [_worklist(book)]
    found = [sheet for name in book.visible_sheets if (sheet := as_sheet(book.grid(name)))]
    if not found:
        raise MetaboDeskError(
            f"{book.name} is not a sample sheet, which has a header row and a row for each sample."
        )
    return found


def pasted_sheet(text: str) -> Sheet:
    """Cells as a spreadsheet puts them on the clipboard."""
    name = "The pasted text"
    lines = text.replace("\0", "").encode(errors="replace").splitlines() or [b""]
    separator = delimited.find_separator(lines)
    lines = delimited.separate(name, lines, separator, UNWATCHED)
    sheet = as_sheet(CellGrid.parse(name, lines, find_notation(lines, separator)))
    if sheet is None or len(sheet.columns) < 2:
        raise MetaboDeskError(
            "The clipboard holds no sheet. Copy the cells with their header row, and with a "
            "column of sample names: rows are matched by name, never by position."
        )
    return sheet


def id_column(sheet: Sheet, choices: Choices) -> str:
    """The column that names the samples, where there is no table to match it with."""
    ranks = {word: rank for rank, word in enumerate((*words.SAMPLE_IDS, *words.ANY_IDS, "name"))}
    named = sorted((h for h in sheet.columns if key(h) in ranks), key=lambda h: ranks[key(h)])
    chosen = [header for header in sheet.columns if choices.role(header) == "sample"]
    others = [h for h in sheet.columns if key(h) not in words.SAMPLE_WORDS.union(words.ROW_NUMBERS)]
    headers = chosen or named + others[:1] or list(sheet.columns)
    for header in headers:
        if len(set(sheet.columns[header]) - {""}) == len(sheet.rows):
            return header
    cells = sheet.columns[headers[0]]
    if sheet.is_sequence and all(cells):  # washes may well share a name
        return headers[0]
    row = next(row for row, cell in enumerate(cells) if not cell or cell in cells[:row])
    fault = f"'{cells[row]}' is listed twice" if cells[row] else "the sample has no name"
    raise MetaboDeskError(
        f"{sheet.name}, row {sheet.rows[row]}, column '{headers[0]}': {fault}. "
        "Give each sample a name of its own."
    )


def as_sheet(grid: CellGrid) -> Sheet | None:
    if len(grid.used_rows) < 2 or len(grid.used_columns) > _MOST_COLUMNS:
        return None
    first = key(grid.text(grid.used_rows[0], grid.used_columns[0]))
    if first.startswith("metabolomicsworkbench"):
        return workbench_samples(grid)
    header = header_row(grid)
    rows, headers = grid.rows_after(header), grid.row(header)
    if not len(rows):
        return None
    if grid.stored is None and not grid.flipped and TEXT in grid.kinds[header]:
        check_shifts(grid, rows, header)
    places = [int(c) for c in grid.used_columns if key(headers[c]) not in _ISA_IGNORED]
    names = numbered([headers[place] or f"Column {place + 1}" for place in places])
    columns = dict(zip(names, grid.described(places, rows), strict=True))
    if first.startswith("brackettype"):
        return _sequence(grid.name, columns, (rows + 1).tolist())
    return Sheet(grid.name, columns, (rows + 1).tolist(), grid=grid)


def _sequence(name: str, columns: Columns, rows: list[int]) -> Sheet:
    """Washes count in the order, since the instrument drifts through them too."""
    order = [str(place + 1) for place in range(len(rows))]
    return Sheet(name, {**columns, SEQUENCE_ORDER: order}, rows, is_sequence=True)


def _worklist(book: Book) -> Sheet:
    """MassHunter's worklist has a JobData element for each injection, in run order."""
    from xml.etree import ElementTree

    try:
        root = ElementTree.fromstring(book.contents.xml.decode(errors="replace"))
    except ElementTree.ParseError as error:
        raise MetaboDeskError(f"{book.name} is damaged ({error}). Save it again.") from None
    jobs = root.iterfind(".//JobData/SampleInfo")
    runs = [job for job in jobs if job.findtext("DataFileName", "").strip()]
    if not runs:
        raise MetaboDeskError(f"{book.name} lists no injection with a data file.")
    tags = {
        "File Name": "DataFileName",
        "Sample Name": "Name",
        "Sample Type": "SampleType",
        "Position": "SamplePosition",
        "Sample Group": "SampleGroup",
    }
    columns = {h: [run.findtext(tag, "").strip() for run in runs] for h, tag in tags.items()}
    columns["File Name"] = [base_name(path) for path in columns["File Name"]]
    return _sequence(book.name, columns, list(range(1, len(runs) + 1)))


def workbench_samples(grid: CellGrid) -> Sheet | None:
    """mwTab's SUBJECT_SAMPLE_FACTORS: subject, sample, `Name:value | ...`, `Name=value; ...`."""
    tags, *cells = grid.columns(grid.used_columns[0] + np.arange(5), grid.used_rows)
    records, rows = [], []
    for row, tag, subject, sample, factors, more in zip(grid.used_rows, tags, *cells, strict=True):
        if tag.upper() == "SUBJECT_SAMPLE_FACTORS":
            pairs = re.findall(r"([^|:]+):([^|]*)", factors)
            record = {"Sample": sample, "subject": subject.removeprefix("-")}
            record |= {f"Factor Value[{name.strip()}]": value for name, value in pairs}
            record |= {name.strip(): value for name, value in re.findall(r"([^;=]+)=([^;]*)", more)}
            records.append(record)
            rows.append(int(row) + 1)
    headers = dict.fromkeys(header for record in records for header in record)
    columns = {header: [r.get(header, "").strip() for r in records] for header in headers}
    return Sheet(grid.name, columns, rows) if records else None
