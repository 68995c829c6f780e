"""The ions that a compound forms, such as [M+H]+, and their m/z."""

import re
from dataclasses import dataclass
from functools import lru_cache
from unicodedata import normalize

from metabodesk.core.compounds.formulas import ELECTRON, monoisotopic_mass
from metabodesk.core.errors import MetaboDeskError

COMMON = {  # by polarity, the most usual first
    1: ("[M+H]+", "[M+Na]+", "[M+NH4]+", "[M+K]+", "[M+H-H2O]+"),
    -1: ("[M-H]-", "[M+Cl]-", "[M+HCOO]-", "[M+CH3COO]-", "[M-H-H2O]-"),
}
_SHORT = {
    **{"ACN": "C2H3N", "FA": "CH2O2", "HAC": "C2H4O2", "HOAC": "C2H4O2", "MEOH": "CH4O"},
    **{"TFA": "C2HF3O2", "DMSO": "C2H6OS", "ISOPROP": "C3H8O", "FORMATE": "HCOO"},
    **dict.fromkeys(("AC", "OAC", "ACO", "ACETATE"), "CH3COO"),
}
_CHARGES = {
    **dict.fromkeys(("H", "Li", "Na", "K", "NH4", "Ag"), 1),
    **dict.fromkeys(("Cl", "Br", "HCOO", "CHO2", "HCO2", "CH3COO", "C2H3O2", "CH3CO2"), -1),
}
_TERM = re.compile(r"([-+])([0-9]?)([A-Za-z][A-Za-z0-9]{0,20})")
_ADDUCT = re.compile(
    rf"[\[(]?(?P<molecules>[1-9]?)M(?P<terms>({_TERM.pattern})*)[\])]?"
    r"(?P<charge>[1-9]?[-+]|[-+][1-9]|\+\+|--)?[.*•·]?"
)


@dataclass(frozen=True)
class Adduct:
    """An ion of `molecules` molecules, heavier than they are by `added` daltons."""

    molecules: int
    added: float
    charge: int

    @property
    def polarity(self) -> int:
        return 1 if self.charge > 0 else -1

    def mz(self, mass: float) -> float:
        return (self.molecules * mass + self.added) / abs(self.charge)


@lru_cache(256)
def parse_adduct(name: str) -> Adduct:
    """From `[M+H]+`, `M+Na`, `[2M-H]1-`, `[M+FA-H]-`, `[M+2H]2+`, `[M]+` and the like."""
    wrong = MetaboDeskError(f"'{name}' is not an adduct. Write it as [M+H]+, [M+Na]+ or [M-H]-.")
    text = re.sub("[−–—]", "-", "".join(normalize("NFKC", name).split()))
    if not (match := _ADDUCT.fullmatch(text)):
        raise wrong
    added, charge = 0.0, 0
    for sign, number, part in _TERM.findall(match["terms"]):
        times, formula = int(sign + (number or "1")), _SHORT.get(part.upper(), part)
        try:
            added += times * monoisotopic_mass(formula)
        except MetaboDeskError:
            raise wrong from None
        charge += times * _CHARGES.get(formula, 0)
    if stated := match["charge"]:
        size = int(stated.strip("+-") or len(stated))
        charge = size if "+" in stated else -size
    if not charge:
        raise wrong
    return Adduct(int(match["molecules"] or 1), added - charge * ELECTRON, charge)
