"""Plain tables: orientation, metadata inside them, and the choices that overrule both."""

from argparse import ArgumentParser

import numpy as np
import pytest

import metabodesk as md
from metabodesk.cli.import_options import add_import_arguments, import_choices
from metabodesk.core.study.scale import LOG2
from metabodesk.io.exporting.table_writer import write_table
from metabodesk.io.project.project_file import Project, save_project
from tests.io.importing.files import (
    answers,
    assert_values,
    column,
    refusal,
    rows_of,
    save,
    says,
    turned,
)
from tests.support import small_study


@pytest.fixture
def table(tmp_path):
    return lambda rows, name="t.csv": save(tmp_path / name, rows)


@pytest.mark.parametrize("turn", [list, turned])
@pytest.mark.parametrize(
    "text",
    [
        "id|x|y\nQC_1|1|2\nb|1|2",
        "id|x|y\na.mzML|1|2\nb.mzML|1|2",
        "id|batch|x|y\na|1|1|2\nb|1|1|2",
        "id|x|y\nm/z|90.1|61.2\na|1|2\nb|1|2",
        "|Alanine|Citrate\na|1|2\nb|1|2",
    ],
)
def test_the_words_of_a_table_tell_its_orientation(table, text, turn):
    assert_values(md.read(table(turn(rows_of(text)))), [[1, 2], [1, 2]])


@pytest.mark.parametrize("turn", [list, turned])
def test_the_values_alone_do_not_tell_it(table, turn):
    rows = rows_of("|x|y|z\na|10|2000|300000\nb|12|2500|280000\nc|9|1900|310000")
    assert "two ways" in refusal(table(turn(rows)))


def test_a_table_that_could_be_either_way_is_asked_about(table):
    path = table("|x|y\na|1|2\nb|2|1")
    assert "two ways" in refusal(path)
    assert list(md.read(path, samples_in="columns").samples.index) == ["x", "y"]
    assert list(md.read(path, table("id|diet\nb|fat\na|lean", "s.csv")).samples.index) == ["a", "b"]


def test_numeric_metadata_is_never_a_feature(table):
    study = md.read(table("|Sample|Crp|Sex|Age|M1|M2|Order\n1|a|4|f|30|5|6|2\n2|b|3|m|41|7|8|1"))
    assert study.to_frame().to_dict() == {"M1": {"a": 5, "b": 7}, "M2": {"a": 6, "b": 8}}
    assert column(study, "Crp") == ["4", "3"] and says(study, "Read as metadata", "Crp")


def test_annotations_and_summaries_are_never_samples(table):
    study = md.read(table("m/z|RT (s)|Name|S1|S2|Mean\n90.055|90|Ala|1|3|2\n61.04|135||5|7|6"))
    assert_values(study, [[1, 5], [3, 7]])
    assert list(study.features["label"]) == ["Ala", "m/z 61.0400 @ 2.25"]
    assert says(study, "Read as metadata", "Mean")


def test_the_unit_of_retention_time_is_never_guessed_from_its_range(table):
    path = table("feature|mz|rt|S1|S2\nf1|90.1|600|1|3\nf2|61.2|900|5|7")
    assert says(md.read(path), "unit", "900")
    assert list(md.read(path).features["rt"]) == [600, 900]
    assert list(md.read(path, rt_unit="seconds").features["rt"]) == [10, 15]


def test_merged_cells_above_the_header_are_groups(table):
    study = md.read(table("|control||treated|\nmetabolite|a|b|c|d\nUrea|1|2|3|4\nAla|5|6|7|8"))
    assert column(study, "group") == ["control", "control", "treated", "treated"]


def test_repeated_names_are_numbered_and_none_is_lost(table):
    study = md.read(table("feature|QC|QC_2|QC|qc\nUrea|1|2|3|4\nUrea|5|6|7|8"))
    assert list(study.samples.index) == ["QC", "QC_2", "QC_3", "qc"]
    assert list(study.features.index) == ["Urea", "Urea_2"]
    assert says(study, "sample name", "more than once")


def test_zeros_are_gaps_unless_kept_or_logged_or_among_negatives(table):
    path = table("feature|S1|S2\nUrea|0|2\nAla|3|4")
    assert np.isnan(md.read(path).values[0, 0]) and says(md.read(path), "1 zero")
    assert md.read(path, keep_zeros=True).values[0, 0] == 0
    logged = md.read(path, log_base=2)
    assert logged.scale == LOG2 and logged.linear()[0].tolist() == [1, 8]
    assert md.read(table("feature|S1|S2\nUrea|0|-2\nAla|3|4")).values[0, 0] == 0


def test_roles_overrule_what_is_detected(table):
    path = table("Sample|Code|Class|Weight|Crp|M1|M2\na|k|x|1|2|3|4\nb|l|y|5|6|7|8")
    roles = {
        "Code": "sample",
        "class": "batch",
        "Weight": "intensity",
        "Crp": "order",
        "M2": "ignore",
    }
    study = md.read(path, columns=roles)
    assert study.to_frame().to_dict() == {"Weight": {"k": 1, "l": 5}, "M1": {"k": 3, "l": 7}}
    assert (column(study, "batch"), column(study, "order")) == (["x", "y"], ["2", "6"])
    assert "group" not in study.samples


@pytest.mark.parametrize(
    ("choices", "words"),
    [
        ({"columns": {"Clas": "group"}}, "Did you mean 'Class'"),
        ({"columns": {"Class": "grupo"}}, "Did you mean 'group'"),
        ({"keep_zero": True}, "Did you mean 'keep_zeros'"),
        ({"layout": "msdial"}, "lacks the headers"),
        ({"sheet": "Data"}, "no sheet"),
        ({"header_row": 9}, "no header in row 9"),
        ({"log_base": 1}, "above 1"),
    ],
)
def test_a_mistaken_choice_is_refused(table, choices, words):
    assert words in refusal(table("Sample|Class|M1\na|x|1\nb|y|2"), **choices)


def test_a_workbook_finds_its_table_and_its_sheet(table):
    sheets = {
        "About": "Made up|\nfor|tests",
        "Samples": "Name|Group\nS2|b\nS1|a",
        "Areas": "feature|S1|S2|S3\nUrea|1|2|3\nAla|4|5|6",
        "Heights": "feature|S1|S2|S3\nUrea|7|8|9\nAla|4|5|6",
    }
    areas, heights = answers(path := table(sheets, "t.xlsx")).values()
    assert areas.values[0, 0] == 1 and column(areas, "group") == ["a", "b", ""]
    assert heights.values[0, 0] == 7
    assert md.read(path, sheet="heights").values[0, 0] == 7


def test_the_command_line_has_the_same_choices(table):
    add_import_arguments(parser := ArgumentParser())
    assert import_choices(parser.parse_args([])) == {}
    words = "--samples-in columns --column x=y=ignore --keep-zeros --row-order --name-parts ,group"
    choices = import_choices(parser.parse_args(words.split()))
    study = md.read(table("|1_a|2_b|x=y\nf|0|2|9\ng|3|4|9"), **choices)
    assert_values(study, [[0, 3], [2, 4]])
    assert says(study, "Import options", "keep_zeros=True")
    assert (column(study, "group"), column(study, "order")) == (["a", "b"], ["1", "2"])


def test_what_the_program_writes_reads_back(tmp_path):
    study = small_study()
    frame = study.to_frame().rename(columns={"f00": "=1+1", "f01": "-OH", "f02": "'@x"})
    write_table(frame, tmp_path / "t.csv")
    write_table(study.samples, tmp_path / "s.csv")
    back = md.read(tmp_path / "t.csv", tmp_path / "s.csv")
    assert back.to_frame().equals(frame) and not back.notices
    assert column(back, "group") == column(study, "group")
    save_project(Project(back, md.Recipe()), tmp_path / "p.mdesk")
    assert md.read(tmp_path / "p.mdesk").to_frame().equals(frame)


def test_a_class_written_as_numbers_is_not_a_feature(table):
    rows = [
        ["Sample", "Wasting", "Alanine", "Glycine"],
        *([f"p{n}", n % 2, n + 0.5, 300] for n in range(6)),
    ]
    study = md.read(table(rows))
    assert list(study.features.index) == ["Alanine", "Glycine"] and study.levels("group") == [
        "0",
        "1",
    ]


@pytest.mark.parametrize(
    "rows", ["S1|x|y|2\nS2|3|4|5\nS3|3|4|5", "S1|1|2|3\nS2|lost|lost|lost\nS3|3|4|5"]
)
def test_a_row_of_mostly_words_is_refused_rather_than_dropped(table, rows):
    assert "not a finite number" in refusal(table("sample|Alanine|Glycine|Serine\n" + rows))


def test_of_several_measures_only_one_is_read(table):
    path = table(
        "Sample|Ala RT|Ala Area|Ala Height|Gly RT|Gly Area\nS1|1.1|10|3|2.1|20\nS2|1.2|30|4|2.2|40"
    )
    assert md.read(path).to_frame().to_dict("list") == {"Ala": [10, 30], "Gly": [20, 40]}
    assert md.read(path, block="Height").to_frame().to_dict("list") == {"Ala": [3, 4]}
