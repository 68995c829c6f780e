"""Molecular formulas and their monoisotopic masses."""

import re
from collections import Counter
from unicodedata import normalize

from metabodesk.core.errors import MetaboDeskError

ELECTRON, PROTON = 0.00054858, 1.007276
# Each element's most abundant isotope, then the heavy isotopes that standards are labelled with.
_MASSES = {
    **{"H": 1.00782503, "Li": 7.01600344, "B": 11.0093054, "C": 12.0, "N": 14.00307400},
    **{"O": 15.99491462, "F": 18.99840316, "Na": 22.98976928, "Mg": 23.98504170},
    **{"Al": 26.98153853, "Si": 27.97692653, "P": 30.97376200, "S": 31.97207117},
    **{"Cl": 34.96885268, "K": 38.96370649, "Ca": 39.96259086, "Cr": 51.9405062},
    **{"Mn": 54.9380439, "Fe": 55.9349363, "Co": 58.9331943, "Ni": 57.9353424},
    **{"Cu": 62.9295977, "Zn": 63.9291420, "As": 74.9215946, "Se": 79.9165218},
    **{"Br": 78.9183376, "Mo": 97.9054048, "Ag": 106.9050916, "Sn": 119.9022016},
    **{"I": 126.9044719, "Cs": 132.9054520, "Pt": 194.9647917, "Hg": 201.9706434},
    **{"2H": 2.01410178, "3H": 3.01604928, "13C": 13.00335484, "14C": 14.00324199},
    **{"15N": 15.00010890, "17O": 16.99913176, "18O": 17.99915961, "33S": 32.97145891},
    **{"34S": 33.96786700, "37Cl": 36.96590260, "81Br": 80.9162897},
}
_HEAVY = {"D": "2H", "T": "3H", "H'": "2H", "C'": "13C", "N'": "15N", "O'": "18O"}
_ISOTOPE = re.compile(r"[\[(]([0-9]+)(?:([A-Z][a-z]?)([0-9]*)[\])]|[\])]([A-Z][a-z]?))")
_PART = re.compile(r"(?:<(\w+)>|([A-Z][a-z]?'?)|(\()|(\)))([0-9]{0,4})")


def atoms_in(formula: str) -> Counter[str]:
    """How many of each atom: `C3H7NO2`, `(CH3)3N`, or labelled, as `C3H4D3NO2` or `[13C]3H7NO2`.

    A heavy isotope's key has its mass number, as `13C` or `2H`.
    """
    text = _ISOTOPE.sub(r"<\1\2\4>\3", "".join(normalize("NFKC", formula).split()))
    groups, place = [Counter[str]()], 0
    while part := _PART.match(text, place):
        isotope, element, opening, closing, number = part.groups()
        atom = isotope or _HEAVY.get(element, element)
        if opening and not number:
            groups.append(Counter())
        elif closing and len(groups) > 1:
            inner = groups.pop()
            groups[-1].update({name: n * int(number or 1) for name, n in inner.items()})
        elif atom in _MASSES:
            groups[-1][atom] += int(number or 1)
        else:
            break
        place = part.end()
    if place < len(text) or len(groups) > 1 or not groups[0].total():
        raise MetaboDeskError(
            f"'{formula}' is not a formula that has a mass. Write it without a charge, "
            "as C3H7NO2, C3H4D3NO2 or [13C]3H7NO2."
        )
    return groups[0]


def monoisotopic_mass(formula: str) -> float:
    """The neutral mass in daltons. Raises MetaboDeskError for a text such as `CH3R`."""
    return sum(_MASSES[atom] * number for atom, number in atoms_in(formula).items())
