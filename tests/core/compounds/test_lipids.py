import subprocess
import sys

import pytest

from metabodesk.core.compounds.lipids import parse_lipid


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("PC 34:1", ("PC", 34, 1, "")),
        ("PC(16:0/18:1(9Z))", ("PC", 34, 1, "")),
        ("PC 34:1 [M+H]+", ("PC", 34, 1, "")),
        ("PC(34:1)+H", ("PC", 34, 1, "")),
        ("PC 34:1|PC 16:0_18:1", ("PC", 34, 1, "")),
        ("PC 16:0_18:1_pos", ("PC", 34, 1, "")),
        ("PC 33:1 d7 (ISTD)", ("PC", 33, 1, "d7")),
        ("PC 15:0-18:1(d7)", ("PC", 33, 1, "d7")),
        ("15:0-18:1(d7) PC", ("PC", 33, 1, "d7")),
        ("18:1(d7) Lyso PE", ("LPE", 18, 1, "d7")),
        ("18:1(d7) Chol Ester", ("CE", 18, 1, "d7")),
        ("LPC 18:1 (ab ) d7 (ISTD)", ("LPC", 18, 1, "d7")),
        ("Cer d18:1/25:0 (ISTD)", ("Cer", 43, 1, "")),
        ("Cer 18:1;2O/16:0", ("Cer", 34, 1, "")),
        ("PE P-16:0/18:1 [-FA-HG]", ("PE-P", 34, 2, "")),
        ("TG 48:1 d7 (ISTD) [-15:0]", ("TG", 48, 1, "d7")),
        ("TG(16:0_34:1)", ("TG", 50, 1, "")),
        ("TG 16:0_18:1_18:2", ("TG", 52, 3, "")),
        ("PC aa C34:1", ("PC", 34, 1, "")),
        ("PC ae C34:1", ("PC-O", 34, 1, "")),
        ("lysoPC a C16:0", ("LPC", 16, 0, "")),
        ("SM C16:0", ("SM", 34, 1, "")),
        ("SM (OH) C14:1", ("SM", 32, 2, "")),
        ("PC 16:0 18:1", ("PC", 34, 1, "")),
        ("TG 16:0 18:1 18:2", ("TG", 52, 3, "")),
        ("Cer d18:1 24:0", ("Cer", 42, 1, "")),
        ("PC 34:1 (16:0_18:1)", ("PC", 34, 1, "")),
        ("TAG52:2-FA16:0", ("TG", 52, 2, "")),
        ("DG 34:1 NL 16:0", ("DG", 34, 1, "")),
        ("ST 27:1;O", ("ST 27:1;O", 27, 1, "")),
        ("AcCa(16:0)", ("CAR", 16, 0, "")),
        ("ChE(18:2)", ("CE", 18, 2, "")),
    ],
)
def test_names_as_vendors_write_them(name, expected):
    lipid = parse_lipid(name)
    assert (lipid.lipid_class, lipid.carbons, lipid.double_bonds, lipid.label) == expected


@pytest.mark.parametrize(
    "name", ["glucose", "", "C18:1", "peak at 12:30", "pos:17", "3:1", "XY 34:1", "PC 1:1" * 500]
)
def test_other_names_are_no_lipids(name):
    assert parse_lipid(name) is None


@pytest.mark.parametrize("name", ["HexCer 27:6;3O(FA 22:6)", "SM(16:0)", "TG 52:2 16:0"])
def test_a_name_whose_chains_are_not_all_read_is_no_match(name):
    assert parse_lipid(name) is None


def test_one_species_has_one_spelling():
    names = ("CE 18:1", "ChE(18:1)", "CE 18:1 d7 (ISTD)", "CE(18:1) [M+NH4]+")
    assert {parse_lipid(name).species for name in names} == {"CE 18:1"}


def test_a_table_without_lipids_does_not_load_the_parser():
    code = (
        "import sys; from metabodesk.core.compounds.lipids import parse_lipid;"
        "parse_lipid('alanine'); sys.exit('pygoslin' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
