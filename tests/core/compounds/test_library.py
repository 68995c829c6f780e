import subprocess
import sys

import pytest

from metabodesk.core.compounds.formulas import monoisotopic_mass
from metabodesk.core.compounds.identities import Match, by_name, is_named
from metabodesk.core.compounds.library import library, organisms, pathways
from metabodesk.core.compounds.names import read_name
from metabodesk.core.compounds.suggestions import suggestions

ONE_COMPOUND = {
    "C6H8O7": [
        *("Citric acid", "citrate", "CITRIC  ACID", "Citric acid, 4TMS derivative", "citrate_2"),
        *("Trisodium citrate dihydrate", "Citric acid [M-H]-", "Citrate_M+Na", "Citrate (neg)"),
        *("HMDB0000094", "HMDB00094", "C00158", "CHEBI:30769", "KRKNYBCHXYNGOX-UHFFFAOYSA-N"),
    ],
    "C3H7NO2": [
        "L-Alanine",
        "alanine",
        "DL-alanine",
        "D-Alanine",
        "Alanine (2TMS)",
        "M14 L-Alanine",
        "RPOS-001.1 Alanine",
        "Ala",
    ],
    "C5H6O5": [
        "\u03b1-Ketoglutaric acid",
        "alpha-ketoglutarate",
        "2-Oxoglutarate",
        "2-ketoglutaric acid",
    ],
    "C4H8O3": ["β-Hydroxybutyrate", "(R)-3-Hydroxybutanoate", "3-hydroxybutyric acid"],
    "C6H12O6": [
        "D-(+)-Glucose",
        "alpha-D-glucose",
        "Glucose (1MEOX) (5TMS) MP",
        "glucose meox1 5TMS",
    ],
    "C8H11NO2": ["Dopamine", "Dopamine hydrochloride", "dopamine HCl"],
    "C12H24N2O3": ["Leu-Leu", "L-leucyl-L-leucine"],
    "C9H17NO4": ["O-acetylcarnitine", "Acetyl-L-carnitine", "L-Acetylcarnitine"],
}
DIFFERENT = [
    ("glucose", "galactose", "mannose", "fructose"),
    ("leucine", "isoleucine", "alloisoleucine", "norleucine"),
    ("alanine", "β-alanine", "sarcosine"),
    ("oleic acid", "elaidic acid", "cis-vaccenic acid", "HMDB0003231"),
    ("mannitol", "iditol", "sorbitol", "myo-inositol", "C06153", "HMDB0001976", "HMDB0006528"),
    ("1-methylhistidine", "3-methylhistidine", "butyrate", "isobutyrate", "maleate", "fumarate"),
    ("ribose 5-phosphate", "ribulose 5-phosphate", "xylulose 5-phosphate"),
    ("chenodeoxycholic acid", "ursodeoxycholic acid", "deoxycholic acid"),
    ("NAD+", "NADH", "NADP+", "NADPH"),
    ("1,7-dimethyluric acid", "3,7-dimethyluric acid"),
    ("o-hydroxyphenylacetic acid", "m-hydroxyphenylacetic acid", "p-hydroxyphenylacetic acid"),
]


@pytest.mark.parametrize("formula", ONE_COMPOUND)
def test_a_compound_is_found_however_it_is_written(formula):
    found = {name: by_name(name) for name in ONE_COMPOUND[formula]}
    assert {name: each.formula for name, each in found.items()} == dict.fromkeys(found, formula)
    assert len({each.compound for each in found.values()}) == 1


@pytest.mark.parametrize("names", DIFFERENT, ids=lambda names: names[0])
def test_isomers_and_relatives_stay_apart(names):
    assert len({by_name(name).compound for name in names} - {""}) == len(names)


@pytest.mark.parametrize(
    "name",
    [
        *("M1", "F12", "A9", "X-12345", "Unknown 3", "M123T45", "m/z 180.0634 @ 1.20", "1"),
        *("Alanine-d4", "13C6-glucose", "Ethyl malonate", "Leucine/Isoleucine", "Glucoes"),
        *("DPA", "palmitate (18:1)", "Phosphatidylcholine (34:1)"),
        *("met_1", "pro_12", "lipid_3", "protein_7", "peptide_1", "sugar_2", "Fatty acid_4"),
        *("1,3-Dimethyluric acid", "Asp-Leu/Ile", "9-Methylxanthine", "Citric acid lactone"),
    ],
)
def test_a_code_or_a_near_name_is_no_match(name):
    assert by_name(name).compound == ""


def test_an_isomer_is_not_taken_for_the_compound_itself():
    found = by_name("Glycocholic acid isomer 2")
    assert (found.match, found.formula) == (Match.ISOMER, "C26H43NO6")
    assert found.compound != by_name("Glycocholic acid").compound
    assert by_name(found.compound) == found


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("Tryptophane", "Tryptophan"),
        ("Hipuric acid", "Hippuric acid"),
        ("Leucine/Isoleucine", "Isoleucine"),
        ("L-lysine (interference)", "Lysine"),
        ("Methylxanthine", "1-Methylxanthine"),
    ],
)
def test_a_near_name_is_suggested(name, meant):
    assert meant in [compound.name for compound in suggestions(read_name(name))]


@pytest.mark.parametrize(
    "label", ["a" * 5000, "1" * 5000, "M+" * 2000, " (" * 2000, "ala" * 99 + "x"]
)
def test_a_strange_label_is_no_match(label):
    assert not by_name(label).compound


def test_names_are_told_from_codes():
    assert all(map(is_named, ["Urea", "AMP", "M3 L-Tryptophan"]))
    assert not any(map(is_named, ["FT0012", "Unknown_12", "pos:17", "3.52_180.0634m/z", "w/o MS2"]))


def test_the_stored_keys_are_those_that_names_give_today():
    known = library()
    assert [c.name for c in known.compounds if known.find(c.name) != c] == []
    assert all(monoisotopic_mass(c.formula) > 12 for c in known.compounds if c.formula)


def test_pathways_hold_their_compounds_and_no_currency_or_transport():
    human = {p.title: set(p.members) for p in pathways() if p.organism == organisms()[0]}
    acids = ("citric acid", "succinic acid", "fumaric acid", "malic acid")
    assert {by_name(name).compound for name in acids} <= human[
        "TCA cycle (aka Krebs or citric acid cycle)"
    ]
    assert "Transport reactions" not in human
    assert not {by_name("ATP").compound, by_name("water").compound} & set().union(*human.values())


def test_finding_the_methods_reads_no_library():
    code = (
        "from metabodesk.charts.view import views; views()\n"
        "from metabodesk.core.recipe.catalogue import built_in_methods; built_in_methods()\n"
        "from metabodesk.core.compounds.library import library, pathways\n"
        "assert not library.cache_info().currsize + pathways.cache_info().currsize"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("formula", "names"),
    [
        ("C4H4O5", ("oxaloacetate", "OAA", "C00036")),
        ("C3H5O6P", ("phosphoenolpyruvate", "PEP", "HMDB0000263")),
        ("C15H22N6O5S", ("S-adenosylmethionine", "SAM", "C00019")),
        ("C20H32N6O12S2", ("GSSG", "glutathione disulfide")),
        ("C20H30O", ("retinol", "all-trans-retinol")),
        ("C19H26O2", ("androstenedione", "4-androstene-3,17-dione")),
        ("C21H30O3", ("17-hydroxyprogesterone", "17alpha-hydroxyprogesterone")),
        ("C4H8O3", ("3-hydroxybutyrate", "HMDB0000011", "C01089")),
        ("C6H14O6", ("mannitol", "HMDB0000765")),
        ("C6H12O6", ("scyllo-inositol", "C06153")),
        ("C40H80NO8P", ("DPPC", "HMDB0000564")),
        ("C18H34O2", ("trans-vaccenate", "HMDB0003231")),
        ("C22H34O2", ("DPA n6", "HMDB0001976")),
        ("C22H34O2", ("DPA n3", "HMDB0006528")),
        ("C6H5NO2", ("niacin", "nicotinate")),
        ("C21H36N7O16P3S", ("Coenzyme A", "CoA")),
        ("C16H32O2", ("palmitate (16:0)", "palmitic acid")),
    ],
)
def test_what_the_sources_split_or_confuse_is_one_compound(formula, names):
    (found,) = {library().find(by_name(name).compound) for name in names}
    assert found.formula == formula


def test_the_models_abbreviated_metabolites_are_in_its_pathways():
    modelled = {p.title: p.members for p in pathways() if p.source == "Human-GEM"}
    assert "Phosphoenolpyruvate" in modelled["Glycolysis / Gluconeogenesis"]
    assert "Oxaloacetate" in modelled["Pyruvate metabolism"]
    assert "S-Adenosylmethionine" in modelled["Cysteine and methionine metabolism"]
