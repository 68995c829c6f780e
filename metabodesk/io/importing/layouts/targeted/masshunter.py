"""Agilent MassHunter Quantitative Analysis: the sample table and the compound table."""

import re
from dataclasses import replace

import numpy as np

from metabodesk.io.importing.cells.feature_table import FeatureTable, no_intensities
from metabodesk.io.importing.cells.grid import CellGrid
from metabodesk.io.importing.cells.table_bounds import body_rows
from metabodesk.io.importing.layouts.base import Request
from metabodesk.io.importing.layouts.long import LongForm
from metabodesk.io.importing.layouts.stacking import Part, column_groups
from metabodesk.io.importing.layouts.targeted.panel import (
    COMPOUND_TYPE,
    EXPORTED_TYPE,
    LEVEL,
    STANDARD,
    as_panel,
)

_TITLE = re.compile(r"(.+) (Method|Results)")
_QUALIFIER = re.compile(r"Qualifier (\(.*\)|[0-9]+)")
_METHOD_HEADERS = {"RT": "Expected RT", "Name": "Compound", "Type": COMPOUND_TYPE}
_VALUES = ("Area", "Resp.", "Final Conc.", "Calc. Conc.", "Height")
_form = LongForm(
    samples="Data File|Name|Sample",
    features="Compound|Transition",
    values="|".join(_VALUES),
    measures={
        "rt": "RT",
        "width": "FWHM",
        "nominal": "Exp. Conc.",
        "standard_area": "ISTD Area|ISTD Resp.",
        "qualifier": "Qualifier 1 Area|Qualifier 1 Resp.",
        **{f"qualifier_{n}": f"Qualifier {n} Area|Qualifier {n} Resp." for n in range(2, 6)},
        "qualifier_ratio": "Qualifier 1 Ratio",
    },
    sample_columns={EXPORTED_TYPE: "Type", LEVEL: "Level", "Name": "Name"},
    feature_columns={
        COMPOUND_TYPE: "Compound type|ISTD Flag",
        STANDARD: "ISTD Name|ISTD Compound Name",
        "Precursor m/z": "Precursor Ion|MZ",
        "unit": "Units",
    },
    rt_unit="minutes",
)


def read(request: Request) -> FeatureTable | None:
    grid = request.grid
    top = next((row for row in grid.used_rows[:-2][:5].tolist() if _is_top(grid, row)), None)
    if top is None:
        return None
    if len(found := list(column_groups(grid, top))) < 2:
        raise no_intensities(grid.name)
    (title, shared), *groups = found
    rows, notices = body_rows(grid, top + 1, int(grid.used_columns[0]))
    if title == "Compound Method":
        first = Part(grid, top + 1, rows, _of_method(shared))
        table = _form.stacked(request, _sample_parts(first, groups), "sample")
    else:
        parts = _compound_parts(Part(grid, top + 1, rows, shared), groups)
        table = _form.stacked(request, _with_standards(parts), "feature")
    return as_panel(replace(table, notices=notices + table.notices))


def _is_top(grid: CellGrid, row: int) -> bool:
    titles, headers = grid.keys(row), grid.keys(row + 1)
    if "compoundmethod" in titles:
        return True
    names_samples = "datafile" in headers or ("sample" in titles and "name" in headers)
    return names_samples and any(t.endswith("results") and column for t, column in titles.items())


def _of_method(columns: dict[str, int]) -> dict[str, int]:
    return {_METHOD_HEADERS.get(header, header): column for header, column in columns.items()}


def _prefixed(prefix: str, columns: dict[str, int]) -> dict[str, int]:
    return {f"{prefix} {header}": column for header, column in columns.items()}


def _compound_parts(samples: Part, groups: list[tuple[str, dict[str, int]]]) -> list[Part]:
    """A compound has a Method and a Results group, and then the same for each qualifier."""
    parts: list[Part] = []
    previous, qualifiers = ("", ""), 0
    for title, columns in groups:
        if not (match := _TITLE.fullmatch(title)):
            sentence = f"'{title}' is neither the Method nor the Results of a compound."
            raise samples.grid.error(samples.header - 1, min(columns.values()), sentence)
        name, kind = match.groups()
        is_new = (previous, kind) != ((name, "Method"), "Results")
        previous = name, kind
        if parts and _QUALIFIER.fullmatch(name):
            qualifiers += is_new
            columns = _prefixed(f"Qualifier {qualifiers}", columns)
        elif parts and name == "ISTD":
            columns = _prefixed(name, columns)
        else:
            if is_new:
                parts.append(replace(samples, columns={}, constants={"Compound": name}))
                qualifiers = 0
            columns = _of_method(columns) if kind == "Method" else columns
        parts[-1].columns.update(columns)
    return [replace(part, columns=part.columns | samples.columns) for part in parts]


def _with_standards(parts: list[Part]) -> list[Part]:
    """MassHunter repeats a standard's columns after each compound that uses it, as `X (ISTD)`.

    Analysts also put `(ISTD)` in names. So the order counts only if every compound has such a
    follower, or if the follower has other columns than a compound has.
    """
    names = [part.constants["Compound"] for part in parts]
    is_marked = [name.endswith(" (ISTD)") for name in names]
    for place in np.flatnonzero(is_marked).tolist():  # a standard may be listed as a compound too
        plain = names[place].removesuffix(" (ISTD)")
        if plain in names and _are_alike(parts[place], parts[names.index(plain)]):
            names[place] = plain
    standards = {name for name, marked in zip(names, is_marked, strict=True) if marked}
    follows = [*is_marked[1:], False]
    is_paired = all(after or name in standards for name, after in zip(names, follows, strict=True))
    values = next((h for h in _VALUES if h in parts[0].columns), "")
    found, seen = [], set()
    for place, (part, name) in enumerate(zip(parts, names, strict=True)):
        columns, constants = part.columns, {"Compound": name}
        if name in standards:
            if name in seen or (values and values not in columns):
                continue
            seen.add(name)
            constants[COMPOUND_TYPE] = "ISTD"
        elif follows[place]:
            theirs = parts[place + 1].columns
            if is_paired or theirs.keys() != columns.keys():
                constants[STANDARD] = names[place + 1]
                columns = columns | {f"ISTD {h}": theirs[h] for h in _VALUES[:2] if h in theirs}
        found.append(replace(part, columns=columns, constants=constants))
    return found


def _are_alike(one: Part, other: Part) -> bool:
    header = next((h for h in _VALUES if h in one.columns and h in other.columns), None)
    pair = [p.grid.numbers[p.rows, p.columns[header]] for p in (one, other) if header]
    return bool(pair) and np.array_equal(pair[0], pair[1], equal_nan=True)


def _sample_parts(compounds: Part, groups: list[tuple[str, dict[str, int]]]) -> list[Part]:
    """A sample's name heads its details and its results, and its neighbour may be named alike."""
    parts: list[Part] = []
    shared, owner = dict(compounds.columns), ""
    for title, columns in groups:
        match = _TITLE.fullmatch(title)
        if match and (match[1] == "ISTD" or _QUALIFIER.fullmatch(match[1])):
            # The qualifiers that follow the standard are the standard's.
            owner = "ISTD " if match[1] == "ISTD" else owner
            prefix = match[1] if match[1] == "ISTD" else owner + match[1]
            (parts[-1].columns if parts else shared).update(_prefixed(prefix, columns))
        elif (
            parts
            and parts[-1].constants["Sample"] == title
            and not columns.keys() & parts[-1].columns
        ):
            parts[-1].columns.update(columns)
        else:
            parts.append(replace(compounds, columns=columns, constants={"Sample": title}))
            owner = ""
    return [replace(part, columns=shared | part.columns) for part in parts]
