"""Biocrates MetIDQ and WebIDQ: a row for each sample, below rows of classes and limits."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from metabodesk.core.numerics.arrays import Ints
from metabodesk.core.study.metadata import as_text
from metabodesk.core.wording import count, listing
from metabodesk.io.importing import vocabulary as words
from metabodesk.io.importing.cells.feature_table import (
    Block,
    FeatureTable,
    Lines,
    chosen_block,
    no_intensities,
)
from metabodesk.io.importing.cells.grid import CellGrid
from metabodesk.io.importing.cells.numbers import EMPTY, NUMBER, TEXT
from metabodesk.io.importing.choices import Choices
from metabodesk.io.importing.layouts.base import Request, emptied, named, with_missing_words
from metabodesk.io.importing.layouts.targeted.panel import EXPORTED_TYPE, as_panel
from metabodesk.io.importing.questions import Answer, Question
from metabodesk.io.importing.vocabulary import best, key

_SIGNATURES = (
    ("Plate Bar Code", "Sample Bar Code", "Measurement Time"),
    ("Sample Identification", "Submission Name"),
)
_DETAILS = re.compile(
    r"(plate|sample)(barcode|type|identification|description|volume|note|productionno)|op|species|"
    r"submissionname|collectiondate|material|orginfo|wellposition|(run|injection)number|"
    r"measurementtime"
)
_LABEL = re.compile(r"(class$|op |lod\b|lloq\b|uloq\b|(low|high)est cs\b)", re.IGNORECASE)
_TITLE = re.compile(
    r"(Concentration|Accuracy|(Analyte|Internal Std\.) [A-Za-z ]+) \[.*?\]|(Intensity|Area) Ratio"
)
_LIMITS = {
    "lod": (r"LOD \(calc", "LOD"),
    "lloq": ("LLOQ", "Lowest CS"),
    "uloq": ("ULOQ", "Highest CS"),
}
_MEASURES = {
    "rt": "Analyte Retention Time [min]",
    "standard_area": "Internal Std. Peak Area [area]",
}
_NO_VALUE = ("Invalid", "No Intercept", "Missing Measurement", "Incomplete", "Smaller Zero")


def read(request: Request) -> FeatureTable | None:
    grid = request.grid
    if (header := _header(grid)) is None:
        return None
    keys, headers = grid.keys(header), grid.row(header)
    start = max(column for word, column in keys.items() if _DETAILS.fullmatch(word)) + 1
    start = max([start, *(grid.keys(r).get("class", 0) + 1 for r in grid.rows_after(header)[:1])])
    tables, labels = _rows(grid, header, start)
    if not tables:
        raise no_intensities(grid.name)
    chosen = chosen_block(list(tables), request.choices, grid.name)
    rows = np.array(list(tables[chosen]))
    statuses = {name: column for column, name in named(headers, "(.+) Status").items()}
    rest = [c for c in grid.used_columns.tolist() if c not in statuses.values()]
    classes = next((row for row, label in labels.items() if key(label) == "class"), None)
    _ask_about_high_values(request, grid, rows, [c for c in rest if c >= start])
    no_values = "|".join((*_NO_VALUE, "-?Infinity", "-?∞"))
    grid, notices = with_missing_words(grid, rows, [c for c in rest if c >= start], no_values)

    def is_compound(column: int) -> bool:
        """Labs add columns of their own, which have no class."""
        kinds = grid.kinds[rows, column]
        is_own = key(headers[column]) in words.SAMPLE_WORDS or (
            TEXT in kinds and NUMBER not in kinds
        )
        return bool(classes and grid.kinds[classes, column] == TEXT) or not is_own

    features = {c: headers[c] for c in rest if c >= start and is_compound(c)}
    ids = best(keys, ("sampleidentification", "samplebarcode"))
    details = {c: headers[c] for c in rest if c not in features and c != ids and headers[c]}
    block = Block(
        grid=grid.T,
        rows=Lines(features, details, ids),
        columns=Lines(tables[chosen], {} if classes is None else {classes: "Class"}, header),
        notices=notices,
    )
    table = replace(request.cut(block), block=chosen, blocks=tuple(tables))
    kept = block.with_roles(request.choices)
    samples, columns = kept.columns.places, kept.rows.places
    if chosen.startswith("Concentration"):
        table = _with_limits(table, grid, labels, columns, chosen)
    table = _with_statuses(table, grid, samples, [statuses.get(headers[c]) for c in columns])
    measures = {
        name: grid.numbers[np.ix_(np.array(list(tables[title]))[np.isin(rows, samples)], columns)]
        for name, title in _MEASURES.items()
        if list(tables.get(title, {}).values()) == list(tables[chosen].values())
    }
    # Beside the sheet Data Export, the others repeat one class of compounds each.
    sheets = request.book.sheets if grid.name.endswith("'Data Export'") else []
    repeats = tuple(name for name in sheets if _header(request.book.grid(name)) is not None)
    table = replace(table, measures=measures, worksheets=repeats)
    return as_panel(_with_details(table, request.choices))


def _header(grid: CellGrid) -> int | None:
    rows = (grid.find_row(*headers) for headers in _SIGNATURES)
    return next((row for row in rows if row is not None), None)


def _rows(
    grid: CellGrid, header: int, start: int
) -> tuple[dict[str, dict[int, str]], dict[int, str]]:
    """The samples of each stacked table, and the label of each row that describes the features."""
    keys, title = grid.keys(header), "Concentration"
    naming = [keys[word] for word in ("sampleidentification", "samplebarcode") if word in keys]
    tables: dict[str, dict[int, str]] = defaultdict(dict)
    labels = {}
    rows = grid.used_rows
    for row, *cells in zip(rows.tolist(), *grid.columns(range(start), rows), strict=True):
        last = next(filter(None, reversed(cells)), "")  # a legend may stand left of a label
        name = next(filter(None, (cells[column] for column in naming)), "")
        if (grid.kinds[row, start:] <= EMPTY).all():
            text = " ".join(cells).strip()
            if (match := _TITLE.search(text)) or (text.startswith("#") and row > header):
                title = match[0] if match else text
        elif row <= header:
            continue
        elif cells == grid.row(header)[:start]:
            if grid.row(row) != grid.row(header):
                sentence = "a second table has other compounds. Save each as a file of its own."
                raise grid.error(row, 0, sentence)
        elif sum(map(bool, cells)) <= 3 and (_LABEL.match(last) or not name):
            labels[row] = last
        else:
            tables[title][row] = name
    return tables, labels


def _ask_about_high_values(
    request: Request, grid: CellGrid, rows: Ints, features: Iterable[int]
) -> None:
    """A missing value is later taken for a low one, so the user must know of these."""
    without, notices = with_missing_words(grid, rows, features, "> ULOQ")
    if notices:
        row, column = np.argwhere(without.kinds != grid.kinds)[0].tolist()
        raise Question(
            f"{grid.name} has '> ULOQ' in place of values that are too high to quantify. As "
            "missing values they may be filled in as low ones, so it is better to export the "
            "numbers instead.",
            [Answer("Read them as missing", {"missing": (*request.choices.missing, "> ULOQ")})],
            (grid.name, row, column),
        )


def _with_limits(
    table: FeatureTable, grid: CellGrid, labels: dict[int, str], columns: Ints, title: str
) -> FeatureTable:
    """Each plate has its own limits, and 0 for the compounds that it lacks. The narrowest count."""
    features, notices = dict(table.features), table.notices
    for name, patterns in _LIMITS.items():
        limits = np.full(len(columns), np.nan)
        for pattern in patterns:
            rows = [row for row, label in labels.items() if re.match(pattern, label, re.IGNORECASE)]
            found = grid.numbers[np.ix_(np.array(rows, int), columns)]
            narrowest = np.fmin if name == "uloq" else np.fmax
            found = narrowest.reduce(np.where(found > 0, found, np.nan), initial=np.nan)
            limits = np.where(np.isnan(limits), found, limits)
        features[name] = list(map(as_text, limits.tolist()))
        if name == "lod" and (low := int(np.sum((table.values > 0) & (table.values < limits)))):
            notices += (f"Kept {count(low, 'value')} below the file's limit of detection (LOD).",)
    units = re.findall(r"\[(.+?)\]", " ".join([title, *labels.values()]))
    is_derived = ["indicator" in key(name) for name in features.get("Class", [""] * len(columns))]
    features["unit"] = ["" if derived or not units else units[0] for derived in is_derived]
    if any(is_derived):
        notices += (
            f"Of the features, {sum(is_derived):,} are sums and ratios of the others. They have "
            "the class 'Metabolism Indicators'.",
        )
    return replace(table, features=features, notices=notices)


def _with_statuses(
    table: FeatureTable, grid: CellGrid, rows: Ints, columns: list[int | None]
) -> FeatureTable:
    if not (places := [place for place, column in enumerate(columns) if column]):
        notice = "The file has no Status columns, and statuses in cell colours are not read."
        return replace(table, notices=(*table.notices, notice))
    statuses = np.full(table.values.shape, "", object)
    statuses[:, places] = np.array(grid.columns(filter(None, columns), rows), object).T
    is_invalid = np.isin(statuses, [s for s in set(statuses.flat) if s.title() in _NO_VALUE])
    if table.block.startswith("Concentration"):  # a peak may be good where its curve is not
        table = emptied(table, is_invalid, "invalid or not measured")
    doubtful = Counter(statuses[table.values > 0].tolist())
    counts = [
        f"{n:,} '{status}'" for status, n in doubtful.most_common() if status not in ("", "Valid")
    ]
    notice = f"Values with another status than Valid were kept: {listing(counts, 12)}."
    return replace(table, notices=(*table.notices, notice)) if counts else table


def _with_details(table: FeatureTable, choices: Choices) -> FeatureTable:
    samples, meanings = {}, {"injectionnumber": "metadata", "runnumber": "metadata"}
    is_grouped = {*map(key, table.samples)} & {
        *words.SAMPLE_SPELLINGS["group"],
        *words.STAND_INS["group"],
    }
    for header, cells in table.samples.items():
        if key(header) == "measurementtime":  # a sample is injected once for each method
            cells = [min(cell.split(" | ")) for cell in cells]
        if key(header) == "sampledescription" and not is_grouped:
            sizes = Counter(filter(None, cells)).values()
            meanings |= {key(header): "group"} if len(sizes) > 1 and min(sizes) > 1 else {}
        is_type = key(header) == "sampletype" and not choices.role(header)
        samples[EXPORTED_TYPE if is_type else header] = cells
    return replace(table, samples=samples, meanings=meanings)
