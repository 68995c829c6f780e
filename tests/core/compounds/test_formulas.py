"""Expected masses are PubChem's; adducts are from the Fiehn laboratory's table."""

import pytest

from metabodesk.core.compounds.adducts import COMMON, parse_adduct
from metabodesk.core.compounds.formulas import monoisotopic_mass
from metabodesk.core.errors import MetaboDeskError


@pytest.mark.parametrize(
    ("formula", "mass"),
    [
        ("C6H12O6", 180.06339),
        ("C₆H₁₂O₆", 180.06339),
        (" C11 H12 N2 O2", 204.08988),
        ("C10H16N5O13P3", 506.99575),
        ("(CH3)3N", 59.07350),
        ("C15H11I4NO4", 776.6867),
        ("C3H4D3NO2", 92.06651),
        *((f, 186.08352) for f in ("[13C]6H12O6", "[13C6]H12O6", "(13)C6H12O6", "C'6H12O6")),
    ],
)
def test_masses(formula, mass):
    assert monoisotopic_mass(formula) == pytest.approx(mass, abs=5e-5)


@pytest.mark.parametrize("formula", ["", "CH3R", "c6h12o6", "C6H5O7-3", "(CH3", "CH3)", "C0"])
def test_what_has_no_mass_is_refused(formula):
    with pytest.raises(MetaboDeskError, match="not a formula"):
        monoisotopic_mass(formula)


@pytest.mark.parametrize(
    ("spellings", "mz", "polarity"),
    [
        (["[M+H]+", "M+H", "(M+H)+", "[M + H]1+", "M+H+", "[M+H]"], 101.007276, 1),
        (["[M-H]-", "M-H", "[M−H]⁻", "[M-H]-1"], 98.992724, -1),
        (["[M+NH4]+", "M+NH4"], 118.033823, 1),
        (["[M+2H]2+", "M+2H", "[M+2H]++"], 51.007276, 1),
        (["[2M+Na]+"], 222.989218, 1),
        (["[M+FA-H]-", "M+HCOO", "M+FA-H"], 144.998201, -1),
        (["[M+Hac-H]-", "M+CH3COO"], 159.013851, -1),
        (["M+H-H2O", "[M-H2O+H]+"], 82.996711, 1),
        (["[M]+", "M+", "[M]+."], 99.999451, 1),
    ],
)
def test_adducts(spellings, mz, polarity):
    for adduct in map(parse_adduct, spellings):
        assert adduct.mz(100) == pytest.approx(mz, abs=1e-5)
        assert adduct.polarity == polarity


def test_common_adducts_have_their_polarity():
    assert all(parse_adduct(a).polarity == sign for sign in COMMON for a in COMMON[sign])
    tryptophan = parse_adduct(COMMON[1][0]).mz(monoisotopic_mass("C11H12N2O2"))
    assert tryptophan == pytest.approx(205.0972, abs=1e-4)


@pytest.mark.parametrize("name", ["", "M", "H+", "[M+Xx]+", "M+H2O"])
def test_what_is_no_adduct_is_refused(name):
    with pytest.raises(MetaboDeskError, match="not an adduct"):
        parse_adduct(name)
