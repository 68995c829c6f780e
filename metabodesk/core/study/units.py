"""The unit of each feature's values, which the feature column `unit` holds, and its arithmetic."""

import re

import numpy as np

from metabodesk.core.numerics.arrays import Mask, Texts
from metabodesk.core.study.feature_columns import feature_texts
from metabodesk.core.study.study import Study

UNIT = "unit"
AREA_RATIO = "area ratio"
NO_UNIT = "concentration"  # of which nobody has given the unit
_PREFIXES = {"a": -18, "f": -15, "p": -12, "n": -9, "µ": -6, "m": -3, "d": -1, "": 0, "k": 3}
_SIMPLE = re.compile(r"([afpnµmdk]?)(mol|g|L|M)")
_AMOUNT = re.compile(rf"({_SIMPLE.pattern}|m?I?U|pp[mb]|{NO_UNIT})( ?/.+| per .+)?")


def spelled(unit: str) -> str:
    """`umol/l` as `µmol/L`."""
    unit = re.sub(r"(?<![A-Za-z])(?:u|μ|mc)(?=(mol|g|[lLM])\b)", "µ", unit.strip())
    return re.sub(r"(?<![A-Za-zµ])([nµmd]?)l\b", r"\1L", unit)


def is_concentration(unit: str) -> bool:
    """An amount counts too."""
    return bool(_AMOUNT.fullmatch(spelled(unit)))


def size_of(unit: str) -> tuple[int, str]:
    """The power of ten and the base: -6 and `L` for µL. Any other unit is its own base."""
    found = _SIMPLE.fullmatch(unit := spelled(unit))
    return (_PREFIXES[found[1]], found[2]) if found else (0, unit)


def as_fraction(unit: str) -> tuple[str, str]:
    """The amount, and what it is in: `nmol` and `L` for nM; nothing for a bare amount."""
    if size_of(unit := spelled(unit))[1] == "M":
        return f"{unit[:-1]}mol", "L"
    amount, _, within = unit.partition("/")
    return amount.strip(), within.strip()


def shifted(unit: str, power: int) -> tuple[str, float]:
    """`unit` times 10 ** power, as another unit and the factor that is left: nmol, -6 is fmol."""
    own, base = size_of(unit)
    prefix = next((p for p, size in _PREFIXES.items() if size == own + power), "d")
    return (prefix + base, 1.0) if base in ("mol", "g") and prefix != "d" else (unit, 10.0**power)


def conversion(unit: str, wanted: str) -> float:
    """1000 from µM to nmol/L; 1 if either is not stated; missing from a mass to moles."""
    if {unit, wanted} & {"", NO_UNIT}:
        return 1.0
    own, other = ([size_of(part) for part in as_fraction(each)] for each in (unit, wanted))
    if [base for _, base in own] != [base for _, base in other]:
        return np.nan
    return 10.0 ** (own[0][0] - own[1][0] - other[0][0] + other[1][0])


def units_of(study: Study) -> Texts:
    """Empty for intensities."""
    return feature_texts(study, UNIT)


def in_concentrations(study: Study) -> Mask:
    units = units_of(study)
    return np.isin(units, [unit for unit in set(units) if is_concentration(unit)])


def quantity(study: Study, feature: str | None = None, *, brief: bool = False) -> str:
    """What the values are, for an axis: `intensity`, or `concentration (nmol/L)`.

    If `brief`, the unit stands alone.
    """
    units = units_of(study)
    distinct = set(units if feature is None else units[study.features.index == feature])
    if len(distinct) > 1:
        return NO_UNIT if all(map(is_concentration, distinct)) else "value"
    if (unit := next(iter(distinct), "")) in ("", AREA_RATIO, NO_UNIT):
        return unit or "intensity"
    if brief:
        return unit
    if not is_concentration(unit):
        return f"value ({unit})"
    return f"{'concentration' if as_fraction(unit)[1] or ' ' in unit else 'amount'} ({unit})"
