import numpy as np
import pytest

import metabodesk as md
from metabodesk.core.study.metadata import as_text
from metabodesk.core.study.study import Origin
from metabodesk.io.importing.choices import Choices
from metabodesk.io.importing.importer import Importer
from tests.io.importing.exports import EXPORTS, VALUES, write_export
from tests.io.importing.files import assert_values, column, refusal, rows_of, save


def check(study, name):
    assert list(study.samples.index) == ["A1", "A2", "QC1"]
    assert_values(study, VALUES)
    assert study.types[2] == "qc"
    for header, cells in EXPORTS[name][2].items():
        found = column(study, header) if len(cells) == 3 else study.features[header].map(as_text)
        assert list(found) == cells, header


@pytest.mark.parametrize("name", EXPORTS)
def test_each_layout_is_recognised_and_read(name, tmp_path):
    reading = Importer().read(write_export(name, tmp_path), Choices())
    assert reading.layout.name == EXPORTS[name][0]
    check(reading.study, name)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize(
    "name", [n for n in EXPORTS if n not in ("cimcb", "metabolon", "metabolon_sheets")]
)
def test_an_export_survives_a_german_spreadsheet_and_a_margin(name, suffix, tmp_path):
    def resaved(cell):
        is_number = cell.replace(".", "", 1).isdigit()
        return (
            cell if not is_number else float(cell) if suffix == ".xlsx" else cell.replace(".", ",")
        )

    table, *sheets = write_export(name, tmp_path)
    rows = EXPORTS[name][1][table.name]
    rows = [["", *map(resaved, row)] for row in (rows_of(rows) if isinstance(rows, str) else rows)]
    check(md.read(save(table.with_suffix(suffix), [[], *rows], ";", "cp1252"), *sheets), name)


@pytest.mark.parametrize("name", ["mzmine_legacy", "mzmine", "compound_discoverer"])
def test_gap_filled_values_keep_their_value_and_their_mark(name, tmp_path):
    study = md.read(*write_export(name, tmp_path))
    assert np.argwhere(study.origin == Origin.GAP_FILLED).tolist() == [[1, 0]]


@pytest.mark.parametrize(
    ("name", "block", "first"),
    [
        ("mzmine_legacy", "peak height", [1, 4]),
        ("progenesis", "Normalised abundance", [1, 4]),
        ("maxquant", "Intensity", [8, 8]),
        ("mztab", "SMF", [1, 4]),
    ],
)
def test_another_block_can_be_chosen(name, block, first, tmp_path):
    files = write_export(name, tmp_path)
    assert md.read(*files, block=block).values[0].tolist() == first
    assert "Choose from" in refusal(*files, block="volume")


def test_each_transition_of_a_molecule_is_a_feature(tmp_path):
    study = md.read(*write_export("skyline", tmp_path))
    assert list(study.features.index) == ["Alanine 44", "Alanine 72"]


def test_two_values_for_one_cell_of_a_long_table_are_refused(tmp_path):
    rows = EXPORTS["long"][1]["t.csv"] + "Urea|A1|a|99"
    message = refusal(save(tmp_path / "t.csv", rows))
    assert "cell D5" in message and "'Urea'" in message and "'A1'" in message


def test_a_sample_can_be_ignored_in_any_layout(tmp_path):
    for name in ("mzmine", "progenesis", "mztab", "metaboanalyst_rows"):
        study = md.read(*write_export(name, tmp_path), columns={"A1": "ignore"})
        assert_values(study, VALUES[1:])


def test_a_cut_off_mwtab_is_refused(tmp_path):
    rows = rows_of(EXPORTS["mwtab"][1]["t.txt"])[:8]
    assert "cut short" in refusal(save(tmp_path / "t.txt", rows, "\t"))


def test_an_mwtab_serves_as_the_sheet_of_its_results_file(tmp_path):
    sheet = save(tmp_path / "ST0.txt", rows_of(EXPORTS["mwtab"][1]["t.txt"])[:4], "\t")
    table = save(tmp_path / "Results.txt", "Mass_RT|A2|A1\n90.1_1.5|5|6\n61.0_2.2|7|8", "\t")
    assert column(md.read(table, sheet), "Diet") == ["fat", "lean"]


def test_a_total_under_an_export_is_no_feature(tmp_path):
    rows = EXPORTS["mzmine_legacy"][1]["t.csv"] + "Total||||5|1121.5||2|1200||9|1323|"
    assert_values(md.read(save(tmp_path / "t.csv", rows)), VALUES)


def test_xcms_values_may_come_before_the_definitions(tmp_path):
    rows = "|A1|A2|mzmed|mzmin|rtmed|rtmin|npeaks|WT\nFT1|10|20|90.1|90|60|50|2|2"
    assert_values(md.read(save(tmp_path / "t.csv", rows)), [[10], [20]])


def test_labsolutions_has_a_block_for_each_compound(tmp_path):
    block = "ID#|1\nName|{}\n|Data Filename|Ret. Time|Area\n1|a.lcd|2.1|{}\n2|b.lcd|-----|-----\n"
    text = "|Average|2.1|7\n\n".join([block.format("Urea", 10), block.format("Gly", 30)])
    study = md.read(save(tmp_path / "t.txt", text, "\t"))
    assert_values(study, [[10, 30], [None, None]])
    assert study.measure("rt").at["a.lcd", "Gly"] == 2.1


def test_lipidsearch_gives_its_areas(tmp_path):
    text = "LipidIon|GroupArea[c]|Area[c-1]|Area[c-2]|Height[c-1]|Height[c-2]\nPC+H|15|10|20|1|2"
    assert md.read(save(tmp_path / "t.csv", text)).to_frame()["PC+H"].to_dict() == {
        "c-1": 10,
        "c-2": 20,
    }


def test_an_mwtab_without_its_sample_section_has_the_factors_of_its_table(tmp_path):
    block = "Samples|a|b|c\nFactors|Diet:fat|Diet:fat|Diet:lean\nUrea|1|2|3"
    text = f"#METABOLOMICS WORKBENCH\nMS_METABOLITE_DATA_START\n{block}\nMS_METABOLITE_DATA_END"
    assert md.read(save(tmp_path / "t.csv", text)).labels("Diet").tolist() == ["fat", "fat", "lean"]
