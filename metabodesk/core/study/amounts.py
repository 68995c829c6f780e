"""The known amounts: in calibrants and controls, of internal standards, and of diluted pools."""

from __future__ import annotations

import re
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics.arrays import Floats, Mask, Texts
from metabodesk.core.study.feature_columns import feature_texts
from metabodesk.core.study.metadata import as_texts
from metabodesk.core.study.standards import ASSIGNED, internal_standards
from metabodesk.core.study.study import Study
from metabodesk.core.study.units import spelled

NOMINAL = "nominal "  # with a level after it, the feature column of that level's concentrations
QUANTIFIED_BY = "quantified_by"  # the feature column that names the step
NOMINAL_UNIT = "concentration_unit"
BATCH_LEVEL = "batch_level"  # the sample column that names a level of an appended batch's own
CONCENTRATION = r"(?:(?:istd|is|standard|nominal|exp(?:ected)?)[\W_]*)?conc(?:entration)?"
SAMPLE_AMOUNT = r"sample[\W_]*(?:amount|(?:weight|mass)(?=[\W_]+[uµμm]?g\b))"
STANDARD_VOLUME = r"(?:istd|is|standard)[\W_]*vol(?:ume)?"
EXTRACT_VOLUME = r"(?:extract|final)[\W_]*vol(?:ume)?"
_DILUTION_FACTOR = r"(?:dil(?:ution)?[\W_]*(?:factor|fold)|fold[\W_]*dilution|dil\.)"
_MAYBE_FACTOR = r"(?:df|dil|dilution)"
SERIES = r"(?:dilution[\W_]*)?(?:series|curve)(?:[\W_]*id)?"
_RELATIVE_AMOUNT = r"(?:analy[sz]ed|relative)[\W_]*amount"
# The sample columns that steps find by themselves. They tell how an injection was prepared.
_OF_THE_PREPARATION = (
    *(CONCENTRATION, SAMPLE_AMOUNT, STANDARD_VOLUME, EXTRACT_VOLUME, _DILUTION_FACTOR, SERIES),
    *(_RELATIVE_AMOUNT, _MAYBE_FACTOR, "level", BATCH_LEVEL),
)
_UNIT_IN_HEADER = r"(?:[\W_]*[(\[](.+)[)\]]|[ _]([afpnuµμmk]?(?:molar|mol|g|l|m)(?:[/_]\w+)?))?\.?"
_EXTENSION = r"(?<=.)\.(?:d|raw|mzml|mzxml|wiff|lcd)$"
_REPLICATE = r"(?i)[\s_-]+(?:(?:r|rep|inj)?[0-9]+|[a-c])$"
_NEVER_LEVELS = ("type", "batch", "order", BATCH_LEVEL)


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
    beside = unit_columns(table, header)[::-1]
    units = as_texts(table[beside[0]]) if beside else np.full(len(table), "", object)
    units = np.array([spelled(unit or own) for unit in units], object)
    return Amounts(found.string, numbers_in(table, found.string), units)


def unit_columns(table: pd.DataFrame, header: str) -> list[str]:
    names = map(str, table.columns)
    return [name for name in names if re.fullmatch(rf"{header}[\W_]*units?", name, re.I)]


def stated_dilutions(study: Study) -> Amounts:
    """The dilution factors. A header that could mean something else needs numbers to prove it."""
    if (plain := amounts_in(study.samples, _DILUTION_FACTOR)).name:
        return plain
    for name in map(str, study.samples.columns[::-1]):
        if not re.fullmatch(_MAYBE_FACTOR, name, re.IGNORECASE):
            continue
        numbers = pd.to_numeric(study.samples[name].dropna(), errors="coerce")
        are_factors = bool(len(numbers) and (numbers >= 1).all())
        if name.casefold() == "dilution":  # also the header of percentages, and of a series
            has_series = (study.types == "dilution").any() or study.levels(name, study.rows("qc"))[
                1:
            ]
            are_factors = are_factors and numbers.min() == 1 and not has_series
        if are_factors:
            return amounts_in(study.samples[[name]], _MAYBE_FACTOR)
    return plain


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
        """A table of levels overrules the export, and both the sample column `concentration`.

        An injection that has a level of its batch takes no part in that.
        """
        rows, own = np.isin(study.types, ("calibrant", "control")), study.labels(BATCH_LEVEL)
        common, apart = rows & (own == ""), rows & (own != "")
        shared = amounts_in(study.samples[common], CONCENTRATION)
        values = np.full(study.values.shape, np.nan)
        values[common] = shared.numbers[:, None]
        levels, tabled = _tabled_levels(study, common), np.full(values.shape, np.nan)
        for level in set(levels) - {""}:
            tabled[levels == level] = numbers_in(study.features, NOMINAL + level)
        # Sources may differ in their unit, so one curve never takes its levels from two.
        for source in (study.measure("nominal").to_numpy(), tabled):
            for kind in (common & (study.types == name) for name in ("calibrant", "control")):
                values[kind] = np.where(np.isnan(source[kind]).all(0), values[kind], source[kind])
        for level in set(own[apart]):
            values[apart & (own == level)] = numbers_in(study.features, NOMINAL + level)
        levels[apart] = _tabled_levels(study, apart)[apart]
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


def table_of_levels(study: Study) -> list[str]:
    """The levels that have a column in the feature table."""
    headers = map(str, study.features.columns)
    return [name.removeprefix(NOMINAL) for name in headers if name.startswith(NOMINAL)]


def _tabled_levels(study: Study, among: Mask) -> Texts:
    """Each injection's level among those of the feature table, from the column that fits best."""
    left = {level_key(level): level for level in table_of_levels(study)}
    levels = np.full(len(study.samples), "", object)
    if not left:
        return levels
    names = sorted(map(str, study.samples.columns), key=lambda name: "level" not in name.lower())
    columns = [study.labels(name) for name in names if name not in _NEVER_LEVELS]
    ids = study.samples.index.to_numpy(object)
    for kind in ("calibrant", "control"):
        rows = among & (study.types == kind)
        found = [
            [left.get(level_key(cell), "") for cell in cells[rows]] for cells in (ids, *columns)
        ]
        stems = (
            re.sub(_REPLICATE, "", re.sub(f"(?i){_EXTENSION}", "", name)) for name in ids[rows]
        )
        found.append(
            [
                whole or left.get(level_key(stem), "")
                for whole, stem in zip(found[0], stems, strict=True)
            ]
        )
        levels[rows] = max(found, key=lambda each: (len(set(each) - {""}), -each.count("")))
        left = {key: level for key, level in left.items() if level not in levels[rows]}
    return levels


def level_key(level: str) -> str:
    """What `CAL-A` and `CalA.d` have in common. `Cal1_1` is not `Cal11`."""
    key = re.sub(r"(?<=[0-9])[\s_-]+(?=[0-9])", "/", normalize("NFKC", level).casefold())
    return re.sub(rf"{_EXTENSION}|[\s_-]|\.$", "", key)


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


def from_curves(study: Study) -> Mask:
    found: Mask = feature_texts(study, QUANTIFIED_BY) == "calibrate"
    return found


def calibrated(study: Study) -> Mask:
    """The compounds that were read from a curve or, before that step, are in the calibrants."""
    if QUANTIFIED_BY in study.features:
        return from_curves(study)
    if not (rows := study.rows("calibrant")).any():
        return np.zeros(len(study.features), bool)
    return np.asarray(((Nominal.of(study).values[rows] > 0) & study.measured(rows)).any(0))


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
