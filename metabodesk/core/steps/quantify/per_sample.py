"""From the concentration that was injected to that in the sample."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.study.amounts import (
    SAMPLE_AMOUNT,
    STANDARD_VOLUME,
    Amounts,
    amounts_in,
    stated_dilutions,
)
from metabodesk.core.study.study import Study
from metabodesk.core.study.units import NO_UNIT, as_fraction, shifted, size_of
from metabodesk.core.wording import listing

# A bare Vol. is the volume that was injected.
_LOOKS_LIKE_AN_AMOUNT = re.compile(
    r"(?i)(?!vol\.?$|.*(?:body|birth|inj|unit|series|curve|relative|analy[sz]ed|(?<![a-z])kg))"
    r".*(?<![a-z])(?:df|dil|dilution|weight|wt|mass|amount|vol|volume)(?![a-z])"
)


def unused_columns(study: Study, basis: Amounts) -> dict[str, str]:
    """The warning of sample columns that look as if they should change the concentrations."""
    amount = amounts_in(study.samples, SAMPLE_AMOUNT).name
    used = {stated_dilutions(study).name, amount, amount and basis.name}
    used.add(amount and amounts_in(study.samples, STANDARD_VOLUME).name)
    names = [
        f"'{name}'"
        for name in map(str, study.samples.columns)
        if name not in used
        and _LOOKS_LIKE_AN_AMOUNT.match(name)
        and set(study.levels(name)) - {"0", "1"}
    ]
    warning = (
        f"Not used for the concentrations: {listing(names)}. To use a column, name it "
        "dilution_factor, or sample_amount with its unit, as in Sample amount (mg)."
    )
    return {"columns_unused": warning} if names else {}


def dilution_factors(study: Study) -> Floats:
    """1 where there is none, and for calibrants, whose nominal concentration is the injected."""
    factors = stated_dilutions(study).numbers
    return np.where((factors > 0) & (study.types != "calibrant"), factors, 1)


@dataclass(frozen=True, eq=False)
class PerSample:
    factors: Floats  # for each injection; missing where the new unit means nothing
    unit: str
    sentence: str = ""
    warning: str = ""

    @classmethod
    def of(cls, study: Study, unit: str, basis: Amounts) -> PerSample:
        """`basis` is how much there was, for each injection, of what `unit` is a concentration in:
        the standard's solution, the calibrants' matrix, or the extract."""
        amount, same = amounts_in(study.samples, SAMPLE_AMOUNT), np.ones(len(study.samples))
        if not (amount.numbers[study.sample_like] > 0).any():
            return cls(same, unit)
        top, within = as_fraction(unit)
        is_amount = not within and size_of(top)[1] in ("mol", "g")
        if not (is_amount or basis.name):
            warning = (
                f"The column '{amount.name}' was not used. It needs the standard_volume or, with "
                "calibrants, their own sample amount or the extract_volume."
            )
            return cls(same, unit, warning=warning)
        amounts, per = _in_one_unit(study, amount)
        told = f"Results were divided by each sample's amount ({amount.name})."
        if is_amount:
            return cls(1 / amounts, f"{top}/{_stated(per, amount)}", told)
        volumes, volume = _in_one_unit(study, basis)
        if basis.name != amount.name:
            volume, per = volume or "µL", _stated(per, amount)
            told = f"Results were multiplied by {basis.name} over {amount.name}."
        (power, base), (per_power, per_base) = size_of(volume), size_of(per)
        if base == per_base:
            factors = volumes / amounts * 10.0 ** (power - per_power)
            return cls(np.where(np.isnan(factors), 1, factors), unit, told)
        if unit == NO_UNIT or size_of(within)[1] != base:
            raise MetaboDeskError(
                f"A result per {per} of sample needs the unit of the concentrations, as an "
                "amount in a volume, such as ng/mL. Give it, or empty the sample amounts."
            )
        top, rest = shifted(top, power - size_of(within)[0])
        return cls(rest * volumes / amounts, f"{top}/{per}", told)


def _stated(unit: str, amount: Amounts) -> str:
    if not unit:
        raise MetaboDeskError(
            f"The unit of '{amount.name}' is not known. Give it, such as µL or mg, in a sample "
            "column sample_amount_unit."
        )
    return unit


def _in_one_unit(study: Study, given: Amounts) -> tuple[Floats, str]:
    """QCs, references and blanks without an amount get the median of the study samples."""
    known: Mask = given.numbers > 0
    judged = study.study_rows if study.study_rows.any() else study.sample_like
    if len(lacking := study.samples.index[judged & ~known & ~study.excluded]):
        raise MetaboDeskError(
            f"'{given.name}' is not a positive number for {listing(lacking)}. "
            "Fill it in, or exclude these samples."
        )
    unit = min(set(given.units[judged]) - {""}, default="")
    sizes = [size_of(own or unit) for own in given.units]
    alike = np.array([base == size_of(unit)[1] for _, base in sizes])
    if len(odd := given.units[judged & ~alike]):
        raise MetaboDeskError(
            f"'{given.name}' is in {unit} for some samples and in {odd[0]} for others. Results "
            "can have only one unit: open each kind of sample as a study of its own."
        )
    powers = np.array([power for power, _ in sizes]) - size_of(unit)[0]
    numbers = np.where(known & alike, given.numbers * 10.0**powers, np.nan)
    borrows = ~known & ~np.isin(study.types, ("calibrant", "control"))
    return np.where(borrows, nanstats.median(numbers[judged]), numbers), unit
