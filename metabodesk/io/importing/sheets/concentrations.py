"""Tables of nominal concentrations, which become a feature column for each level."""

import re
from collections.abc import Sequence
from unicodedata import normalize

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.study.amounts import CONCENTRATION, NOMINAL, NOMINAL_UNIT, level_key
from metabodesk.core.study.units import is_concentration, spelled
from metabodesk.io.importing.cells.feature_table import Columns
from metabodesk.io.importing.sheets.columns import NOT_AVAILABLE
from metabodesk.io.importing.sheets.sheet import Sheet
from metabodesk.io.importing.vocabulary import key
from metabodesk.io.name_matching import match_names

_LEVEL = re.compile(
    r"(?i)(cal|std|standard|level|l(?=[\W_]*[0-9])|[hml]?qc|control|cs(?=[\W_]*[0-9]))"
    r"(ibra[a-z]+)?([\W_0-9].*|[a-k]|low.*|mid.*|med.*|high.*)?(\.d)?|(low|mid|high)[\W_]*qc.*"
)
_LEVEL_HEADERS = ("level", "calibrant", "calibrator", "calibrationlevel", "callevel")
_UNIT = re.compile(r"(conc(entration)?)?units?")
_COMPOUND = "Compound"


def as_levels(sheet: Sheet, features: Sequence[str]) -> Sheet:
    """A sheet of the features, if this one gives their concentrations by level; else itself.

    It may have a row for each level and compound, or the compounds along either side.
    """
    columns = dict(sheet.columns)
    if any(header.startswith(NOMINAL) for header in columns):
        return sheet
    unit_header = next((header for header in columns if _UNIT.fullmatch(key(header))), "")
    units = columns.pop(unit_header, [""] * len(sheet.rows))
    amounts = [h for h in columns if re.match(rf"(?i){CONCENTRATION}(?![a-z])|nominal", h)]
    levels = [header for header in columns if _LEVEL.fullmatch(header) and key(header) != "level"]
    entries: list[tuple[int, str, str, str, str]] = []  # row, compound, level, amount, unit
    first, *others = columns or [""]
    if (amounts or levels) and (named := _naming_compounds(columns, features)):
        compounds = columns.pop(named)
        rest = [header for header in columns if header not in amounts]
        if amounts and rest and len(set(compounds)) < len(compounds):
            by = max(rest, key=lambda h: len(set(zip(compounds, columns[h], strict=True))))
            units = [unit or _unit_in(amounts[0]) for unit in units]
            entries += zip(
                sheet.rows, compounds, columns[by], columns[amounts[0]], units, strict=True
            )
        elif len(levels) > 1 and 2 * len(levels) >= len(columns):
            for level in levels:
                cells = zip(sheet.rows, compounds, columns[level], units, strict=True)
                entries += ((row, name, level, cell, unit) for row, name, cell, unit in cells)
    elif others and _are_levels(first, columns[first]):
        names = {header: _without_unit(header, features) for header in others}
        if 2 * len(match_names(features, list(names.values()))) > len(others):
            for header, name in names.items():
                own = _unit_in(header) if name != header else ""
                cells = zip(sheet.rows, columns[first], columns[header], units, strict=True)
                entries += (
                    (row, name, level, cell, unit or own) for row, level, cell, unit in cells
                )
    return _by_compound(sheet.name, entries, set(features)) if entries else sheet


def _naming_compounds(columns: Columns, features: Sequence[str]) -> str:
    for header, cells in columns.items():
        names = {cell for cell in cells if not cell.replace(".", "").isdigit()} - {""}
        if names and 2 * len(match_names(features, list(names))) > min(len(names), len(features)):
            return header
    return ""


def _are_levels(header: str, cells: list[str]) -> bool:
    return key(header) in _LEVEL_HEADERS or all(map(_LEVEL.fullmatch, filter(None, cells)))


def _without_unit(header: str, features: Sequence[str]) -> str:
    has_unit = header not in features and is_concentration(_unit_in(header))
    return re.sub(r"\s*[(\[][^(\[]*$", "", header) if has_unit else header


def _unit_in(header: str) -> str:
    found = re.search(r"[(\[]([^(\[]+)[)\]]$", header)
    return found[1] if found else ""


def _spelling(compound: str) -> str:
    return normalize("NFKC", compound).casefold().rstrip(".")


def _by_compound(
    source: str, entries: list[tuple[int, str, str, str, str]], features: set[str]
) -> Sheet:
    rows: dict[str, int] = {}
    compounds, levels = {_spelling(name): name for name in sorted(features)}, dict[str, str]()
    cells: dict[str, dict[str, str]] = {}
    for row, compound, level, amount, unit in entries:
        if not (compound and level) or amount in ("", "-", *NOT_AVAILABLE):
            continue
        if not re.fullmatch(r"\+?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", amount):
            raise MetaboDeskError(
                f"{source}, row {row}: the concentration of {compound} in {level} is '{amount}'. "
                "Use a positive number, and give its unit in a column of its own."
            )
        if compound not in features:
            compound = compounds.setdefault(_spelling(compound), compound)
        level = levels.setdefault(level_key(level), level)
        rows.setdefault(compound, row)
        for header, cell in ((NOMINAL + level, amount), (NOMINAL_UNIT, spelled(unit))):
            if (
                cell
                and (earlier := cells.setdefault(header, {}).setdefault(compound, cell)) != cell
            ):
                raise MetaboDeskError(
                    f"{source}, row {row}: {compound} has '{cell}' in {level}, where an earlier "
                    f"row has '{earlier}'. Give a compound one unit, and one value for each level."
                )
    headers = sorted(cells, key=lambda header: header != NOMINAL_UNIT)
    columns = {header: [cells[header].get(name, "") for name in rows] for header in headers}
    return Sheet(source, {_COMPOUND: list(rows), **columns}, list(rows.values()))
