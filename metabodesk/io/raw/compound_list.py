"""Reads a list of compounds to extract, as people write it."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import TypeVar

import numpy as np
import pandas as pd

from metabodesk.core.compounds.adducts import COMMON, parse_adduct
from metabodesk.core.compounds.formulas import monoisotopic_mass
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.raw.extraction import Target
from metabodesk.core.raw.linked import TOLERANCE
from metabodesk.core.raw.traces import Ion
from metabodesk.core.study.assay import Source
from metabodesk.core.study.metadata import as_text, as_texts
from metabodesk.core.wording import count, listing, numbered
from metabodesk.io.importing.cells.table_bounds import body_rows, header_row
from metabodesk.io.importing.choices import Choices
from metabodesk.io.importing.importer import Importer
from metabodesk.io.importing.sheets.columns import NOT_AVAILABLE, Description
from metabodesk.io.importing.sheets.features import SECONDS, describe_features
from metabodesk.io.importing.sheets.sheet import Sheet, as_sheet
from metabodesk.io.importing.vocabulary import ANY_IDS, FEATURE_IDS, FEATURE_SPELLINGS, key
from metabodesk.io.output import FilePath

T = TypeVar("T")
_HEADERS = {
    "name": (*FEATURE_SPELLINGS["name"], "analytename", "target", *FEATURE_IDS, *ANY_IDS),
    "mz": (
        *(word for word in FEATURE_SPELLINGS["mz"] if word != "mass"),
        *("q1", "q1mz", "q1mass", "q1massda", "precursor", "precursorion", "precursorionmz"),
        *("parent", "parentmz", "parention", "massmz", "targetmz", "theoreticalmz", "exactmz"),
    ),
    "product_mz": (
        *("productmz", "product", "production", "productionmz", "q3", "q3mz", "q3mass"),
        *("q3massda", "fragment", "fragmentmz", "daughter", "daughtermz", "daughterion"),
    ),
    "mass": ("neutralmass", "neutralmassda", "monoisotopicmass", "exactmass", "mass"),
    "formula": ("formula", "molecularformula", "chemicalformula", "moleculeformula", "sumformula"),
    "adduct": ("adduct", "adducts", "precursoradduct", "adducttype", "iontype", "precursortype"),
    "polarity": ("polarity", "ionmode", "ionizationmode", "ionisationmode", "mode", "charge"),
    "rt": (
        *FEATURE_SPELLINGS["rt"],
        "expectedrt",
        "expectedrtmin",
        "explicitretentiontime",
        "tr",
        "trmin",
        "time",
        "timemin",
    ),
    TOLERANCE: ("toleranceppm",),
    "rt_window": ("rtwindow", "rtwindowmin", "rttolerance", "rttolerancemin"),
}
_POLARITIES = {1: r"\+[1-9]?|[1-9]\+?|pos.*|p|esi.?\+.?", -1: r"-[1-9]?|[1-9]-|neg.*|n|esi.?-.?"}
_MOST_COMPOUNDS = 20_000


@dataclass(frozen=True, eq=False)
class CompoundList:
    """`features` has a row for each target, with the list's other columns."""

    targets: tuple[Target, ...]
    features: pd.DataFrame
    notices: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()


class AdductNeeded(MetaboDeskError):
    """A formula has no adduct, and no polarity to choose the usual one by."""


def read_compound_list(given: FilePath | pd.DataFrame, polarity: int = 0) -> CompoundList:
    """From a CSV file, a workbook or a DataFrame.

    polarity: The runs'. A formula without an adduct is then [M+H]+ or [M-H]-.
    """
    if isinstance(given, pd.DataFrame):
        table = given if given.index.name is None else given.reset_index()
        columns = {str(name): as_texts(table[name]).tolist() for name in table}
        return _read(Sheet("The compound list", columns, list(range(1, len(table) + 1))), polarity)
    book = Importer().book(given, Choices())
    sheets = [sheet for name in book.visible_sheets if (sheet := as_sheet(book.grid(name)))]
    if not sheets:
        raise MetaboDeskError(f"{book.name} needs a header row, and a row for each compound.")
    sheet, remarks = _body(max(sheets, key=lambda sheet: len(_roles(sheet))))
    listed = _read(sheet, polarity)
    return replace(listed, notices=remarks + listed.notices, sources=(book.contents.source,))


def _body(sheet: Sheet) -> tuple[Sheet, tuple[str, ...]]:
    """Without a row of units, and without the remarks under the list."""
    if (grid := sheet.grid) is None:
        return sheet, ()
    rows, remarks = body_rows(grid, header_row(grid), int(grid.used_columns[0]))
    kept = np.isin(sheet.rows, rows + 1)
    columns = {header: list(compress(cells, kept)) for header, cells in sheet.columns.items()}
    return Sheet(sheet.name, columns, list(compress(sheet.rows, kept))), remarks


def _roles(sheet: Sheet) -> dict[str, str]:
    headers = {key(header): header for header in reversed(sheet.columns)}
    found = {role: [headers[w] for w in words if w in headers] for role, words in _HEADERS.items()}
    return {role: own[0] for role, own in found.items() if own}


def _read(sheet: Sheet, polarity: int) -> CompoundList:
    roles, notices = _roles(sheet), []
    if key(roles.get("mass", "")) == "mass" and not roles.keys() & {"mz", "adduct", "formula"}:
        roles["mz"] = roles.pop("mass")
        notices.append(
            f"'{roles['mz']}' was taken as m/z. For neutral masses, add a column adduct."
        )
    if not roles.keys() & {"mz", "formula", "mass"}:
        raise MetaboDeskError(
            f"{sheet.name} needs a column mz, or formula and adduct. "
            f"It has {listing(sheet.columns, 8)}."
        )
    if not 0 < len(sheet.rows) <= _MOST_COMPOUNDS:
        raise MetaboDeskError(f"{sheet.name} must list from 1 to {_MOST_COMPOUNDS:,} compounds.")
    rows = [_Row(sheet, roles, place) for place in range(len(sheet.rows))]
    is_seconds = SECONDS.search(roles.get("rt", ""))
    targets = [row.target(polarity, 1 / 60 if is_seconds else 1) for row in rows]
    if assumed := sum(row.is_adduct_assumed for row in rows):
        notices.append(f"Took {count(assumed, 'compound')} without an adduct as [M+H]+ or [M-H]-.")
    kept = _with_qualifiers(targets)
    if untimed := sum(target.rt is None for target in kept.values()):
        notices.append(
            f"Took the tallest peak of {count(untimed, 'compound')} without a time (rt)."
        )
    ids = numbered([target.name for target in kept.values()])
    named = tuple(replace(t, name=name) for t, name in zip(kept.values(), ids, strict=True))
    others = {
        {roles.get("formula"): "formula", roles.get("adduct"): "adduct"}.get(header, header): [
            cells[place] for place in kept
        ]
        for header, cells in sheet.columns.items()
        if header
        not in (roles[role] for role in roles if role not in ("formula", "adduct", "mass"))
    }
    return CompoundList(
        named, _features(sheet.name, list(kept.values()), ids, others), tuple(notices)
    )


class _Row:
    def __init__(self, sheet: Sheet, roles: dict[str, str], place: int) -> None:
        self.sheet, self.roles, self.place = sheet, roles, place
        self.is_adduct_assumed = False
        self.where = f"{sheet.name}, row {sheet.rows[place]}"

    def cell(self, role: str, parse: Callable[[str], T]) -> T | None:
        text = (
            self.sheet.columns[self.roles[role]][self.place].strip() if role in self.roles else ""
        )
        if text in NOT_AVAILABLE or not text or (text == "-" and role != "polarity"):
            return None
        try:
            return parse(text)
        except MetaboDeskError as error:
            raise MetaboDeskError(f"{self.where}, column '{self.roles[role]}': {error}") from None

    def target(self, runs_polarity: int, minutes: float) -> Target:
        mz, sign = self.cell("mz", _number), self.cell("polarity", _polarity) or 0
        try:
            adduct = self.cell("adduct", parse_adduct)
        except MetaboDeskError:
            if mz is None:  # else it is only a remark
                raise
            adduct = None
        if adduct and sign == -adduct.polarity:
            raise MetaboDeskError(
                f"{self.where}: the adduct and the polarity disagree. Correct one."
            )
        if mz is None:
            mass = self.cell("formula", monoisotopic_mass) or self.cell("mass", _number)
            if mass is None:
                raise MetaboDeskError(f"{self.where} has no m/z and no formula. Add one.")
            if not (adduct or sign or runs_polarity):
                raise AdductNeeded(f"{self.where} needs an adduct, such as [M+H]+ or [M-H]-.")
            self.is_adduct_assumed = adduct is None
            adduct = adduct or parse_adduct(COMMON[sign or runs_polarity][0])
            mz = round(adduct.mz(mass), 6)
        product = self.cell("product_mz", _number) or None
        ppm = self.cell(TOLERANCE, _number) or None
        try:
            ion = Ion(mz, adduct.polarity if adduct else sign, product, ppm)
        except MetaboDeskError as error:
            raise MetaboDeskError(f"{self.where}: {error}") from None
        rt = self.cell("rt", _number)
        rt = None if rt is None else rt * minutes
        unnamed = f"{mz:g}" + (f">{product:g}" if product else "") + (f"@{rt:.2f}" if rt else "")
        return Target(
            self.cell("name", str) or unnamed, ion, rt, self.cell("rt_window", _number) or None
        )


def _number(text: str) -> float:
    try:
        if 0 <= (number := float(text)) < math.inf:
            return number
    except ValueError:
        pass
    raise MetaboDeskError(f"'{text}' is not a positive number. Write the number alone.")


def _polarity(text: str) -> int:
    for sign, pattern in _POLARITIES.items():
        if re.fullmatch(pattern, text.replace("−", "-"), re.IGNORECASE):
            return sign
    raise MetaboDeskError(f"'{text}' is not a polarity. Write + or -.")


def _with_qualifiers(targets: Sequence[Target]) -> dict[int, Target]:
    """By place in the list. Later transitions of the same name and time qualify the first."""
    kept: dict[int, Target] = {}
    latest: dict[str, int] = {}
    for place, target in enumerate(targets):
        first = latest.get(target.name, place) if target.ion.product else place
        if first == place or target.rt not in (None, kept[first].rt):
            kept[place], latest[target.name] = target, place
        else:
            kept[first] = replace(kept[first], qualifiers=(*kept[first].qualifiers, target.ion))
    return kept


def _features(
    source: str, targets: Sequence[Target], ids: list[str], others: dict[str, list[str]]
) -> pd.DataFrame:
    """With the list's other columns understood as a feature sheet's are, such as its standards."""
    own = {
        "name": ids,
        "mz": [as_text(target.ion.mz) for target in targets],
        "rt": [as_text(target.rt) for target in targets],
        "product_mz": [as_text(target.ion.product) for target in targets],
        "polarity": [("", "positive", "negative")[target.ion.polarity] for target in targets],
    }
    known = Description([(source, others | own)], {}, Choices(), "feature")
    return pd.DataFrame(describe_features(known, ids, "minutes", Choices()), ids, dtype=object)
