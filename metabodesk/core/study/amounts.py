"""The known amounts: in calibrants and controls, of internal standards, and of diluted pools."""

from __future__ import annotations

import re
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics.arrays import Floats, Mask, Texts
from metabodesk.core.study.metadata import as_texts
from metabodesk.core.study.standards import ASSIGNED, internal_standards
from metabodesk.core.study.study import Study
from metabodesk.core.study.units import spelled

NOMINAL = "nominal "  # with a level after it, the feature column of that level's concentrations
QUANTIFIED_BY = "quantified_by"  # the feature column that names the step
NOMINAL_UNIT = "concentration_unit"
CONCENTRATION = r"(?:(?:istd|is|standard|nominal|exp(?:ected)?)[\W_]*)?conc(?:entration)?"
SAMPLE_AMOUNT = r"sample[\W_]*amount"
STANDARD_VOLUME = r"(?:istd|is|standard)[\W_]*vol(?:ume)?"
EXTRACT_VOLUME = r"(?:extract|final)[\W_]*vol(?:ume)?"
DILUTION_FACTOR = r"(?:dil(?:ution)?[\W_]*factor|dil\.)"
SERIES = r"(?:dilution[\W_]*)?(?:series|curve)(?:[\W_]*id)?"
_RELATIVE_AMOUNT = r"(?:analy[sz]ed|relative)[\W_]*amount"
# The sample columns that steps find by themselves. They tell how an injection was prepared.
_OF_THE_PREPARATION = (
    *(CONCENTRATION, SAMPLE_AMOUNT, STANDARD_VOLUME, EXTRACT_VOLUME, DILUTION_FACTOR, SERIES),
    *(_RELATIVE_AMOUNT, "dilution", "level"),
)
_UNIT_IN_HEADER = r"(?:[\W_]*[(\[](.+)[)\]]|[ _]([afpnuµμmk]?(?:molar|mol|g|l|m)(?:[/_]\w+)?))?\.?"
_EXTENSION = r"(?<=.)\.(?:d|raw|mzml|mzxml|wiff|lcd)$"
_NEVER_LEVELS = ("type", "batch", "order")


@dataclass(frozen=True, eq=False)
class Amounts:
    """A column of numbers, with the unit that its header or a column beside it gives."""

    name: str  # empty if the table has no such column
    numbers: Floats
    units: Texts


def tells_preparation(header: str) -> bool:
    pattern = rf"(?:{'|'.join(_OF_THE_PREPARATION)})(?:[\W_]*units?|{_UNIT_IN_HEADER})"
    return bool(re.fullmatch(pattern, header, re.IGNORECASE))


def amounts_in(table: pd.DataFrame, header: str) -> Amounts:
    """From the last column that fits the pattern, as `Conc. (nM)` and `istd_conc_nmolar` do."""
    headers = [str(name) for name in table.columns[::-1]]
    matches = (re.fullmatch(header + _UNIT_IN_HEADER, name, re.IGNORECASE) for name in headers)
    found = next((m for m in matches if m and table[m.string].notna().any()), None)
    if found is None:
        return Amounts("", np.full(len(table), np.nan), np.full(len(table), "", object))
    own = (found[1] or found[2] or "").replace("molar", "mol/L").replace("_", "/")
    beside = [name for name in headers if re.fullmatch(rf"{header}[\W_]*units?", name, re.I)]
    units = as_texts(table[beside[0]]) if beside else np.full(len(table), "", object)
    units = np.array([spelled(unit or own) for unit in units], object)
    return Amounts(found.string, numbers_in(table, found.string), units)


def numbers_in(table: pd.DataFrame, column: str) -> Floats:
    """Missing throughout if there is no such column."""
    if column not in table:
        return np.full(len(table), np.nan)
    numbers = pd.to_numeric(table[column], errors="coerce")
    if len(wrong := table.index[(numbers.isna() & table[column].notna()) | (numbers < 0)]):
        raise MetaboDeskError(
            f"The column '{column}' has '{table.at[wrong[0], column]!s}' for {wrong[0]}. Use a "
            "positive number without its unit, or leave the cell empty."
        )
    return numbers.to_numpy(float)


@dataclass(frozen=True, eq=False)
class Nominal:
    """What the calibrants and controls should hold."""

    values: Floats  # shaped like the study's; missing in all other injections
    levels: Texts  # of each injection
    units: Texts  # of each feature

    @classmethod
    def of(cls, study: Study) -> Nominal:
        """A table of levels overrules the export, and both the sample column `concentration`."""
        rows = np.isin(study.types, ("calibrant", "control"))
        shared = amounts_in(study.samples[rows], CONCENTRATION)
        values = np.full(study.values.shape, np.nan)
        values[rows] = shared.numbers[:, None]
        levels, tabled = _tabled_levels(study), np.full(values.shape, np.nan)
        for level in set(levels) - {""}:
            tabled[levels == level] = numbers_in(study.features, NOMINAL + level)
        # Sources may differ in their unit, so one curve never takes its levels from two.
        for source in (study.measure("nominal").to_numpy(), tabled):
            for kind in (study.types == "calibrant", study.types == "control"):
                values[kind] = np.where(np.isnan(source[kind]).all(0), values[kind], source[kind])
        if len(given := sorted(set(shared.units) - {""})) > 1:
            raise MetaboDeskError(
                f"The column '{shared.name}' has both {given[0]} and {given[1]}. Use one unit."
            )
        units = np.full(len(study.features), "".join(given), object)
        if NOMINAL_UNIT in study.features:
            own_units = np.array(list(map(spelled, as_texts(study.features[NOMINAL_UNIT]))), object)
            units = np.where(own_units == "", units, own_units)
        stated = (~np.isnan(values).all(1)).tolist()
        stems = list(map(_stem, study.samples.index, stated))
        for fallback in (study.labels("Level"), study.labels("level"), np.array(stems, object)):
            levels = np.where(levels == "", fallback, levels)
        return cls(values, np.where(rows, levels, ""), units)


def _tabled_levels(study: Study) -> Texts:
    """Each injection's level among those of the feature table, from the column that fits best."""
    headers = (name for name in map(str, study.features.columns) if name.startswith(NOMINAL))
    left = {level_key(level): level for level in (name.removeprefix(NOMINAL) for name in headers)}
    levels = np.full(len(study.samples), "", object)
    if not left:
        return levels
    names = sorted(map(str, study.samples.columns), key=lambda name: "level" not in name.lower())
    columns = [study.labels(name) for name in names if name not in _NEVER_LEVELS]
    for kind in ("calibrant", "control"):
        rows = study.types == kind
        found = (
            [left.get(level_key(cell), "") for cell in cells[rows]]
            for cells in (study.samples.index.to_numpy(object), *columns)
        )
        levels[rows] = max(found, key=lambda each: (len(set(each) - {""}), -each.count("")))
        left = {key: level for key, level in left.items() if level not in levels[rows]}
    return levels


def level_key(level: str) -> str:
    """What `CAL-A` and `CalA.d` have in common."""
    return re.sub(rf"{_EXTENSION}|[\s_-]|\.$", "", normalize("NFKC", level).casefold())


def _stem(name: str, has_nominal: bool) -> str:
    """Without the replicate's number. Only their concentrations tell if QC1 and QC2 are levels."""
    before = "" if has_nominal else r"(?:(?<=[lmh]qc|low|mid|med|igh)|[\s_-])"
    return re.sub(rf"(?i)[\s_-]*{before}[0-9]+$", "", re.sub(f"(?i){_EXTENSION}", "", name))


def standard_amounts(study: Study) -> Amounts:
    """For each feature; only an internal standard has one."""
    is_standard = internal_standards(study)
    found = amounts_in(study.features[is_standard], CONCENTRATION)
    numbers, units = np.full(len(is_standard), np.nan), np.full(len(is_standard), "", object)
    numbers[is_standard], units[is_standard] = found.numbers, found.units
    return Amounts(found.name, numbers, units)


def relative_amounts(study: Study) -> Floats:
    """Of pool in each injection: the column `dilution`, else a share in a diluted pool's name."""
    if "dilution" in study.samples:
        return numbers_in(study.samples, "dilution")
    if (given := amounts_in(study.samples, _RELATIVE_AMOUNT)).name:
        return given.numbers
    shares = study.samples.index.str.extract(r"([0-9]+(?:\.[0-9]+)?) ?%", expand=False)
    named = np.where(study.types == "dilution", np.array(shares, float), np.nan)
    given = amounts_in(study.samples[study.types == "dilution"], "dilution")
    if given.name:
        named[study.types == "dilution"] = given.numbers
    return named


def is_panel(study: Study) -> bool:
    """Whether most analytes are meant to be quantified, by calibrants or by known standards."""
    if QUANTIFIED_BY in study.features:
        return True
    calibrants: Mask = study.types == "calibrant"
    if not (calibrants.any() or study.features.columns.str.contains("conc", case=False).any()):
        return False
    try:
        if (standard_amounts(study).numbers > 0).any() and ASSIGNED in study.features:
            return True
        meant = (Nominal.of(study).values[calibrants] > 0).any(0)
    except MetaboDeskError:
        return bool(calibrants.any())  # the step will say what is wrong
    if calibrants.any() and ASSIGNED in study.features:
        meant |= study.features[ASSIGNED].notna().to_numpy()
    return bool(2 * meant.sum() > (~internal_standards(study)).sum())
