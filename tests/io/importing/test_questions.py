"""A doubtful file is asked about, each answer gives its reading, and a clean file just opens."""

import shlex

import numpy as np
import pytest

import metabodesk as md
from metabodesk.cli import main
from tests.io.importing.files import (
    MADE_UP,
    answers,
    assert_values,
    column,
    refusal,
    rows_of,
    save,
    says,
    turned,
)
from tests.support import REAL_STUDIES, study_files

RANDOM = np.random.default_rng(0)
COMPOUNDS = ["Alanine", "Citrate", "Taurine", "Urea"]
RUNS = ["rat_1", "rat_2", "rat_3"]
AREAS = (np.array([1e3, 1e4, 1e5, 1e6]) * RANDOM.uniform(1, 1.5, (3, 4))).round()
WIDE = [["compound", *RUNS], *([name, *AREAS[:, n]] for n, name in enumerate(COMPOUNDS))]
LONG = [
    ["Probe", "Substanz", "Flaeche", "Breite"],
    *([r, c, AREAS[i, j], 0.1] for i, r in enumerate(RUNS) for j, c in enumerate(COMPOUNDS)),
]


@pytest.fixture
def table(tmp_path):
    return lambda rows, name="t.csv": save(tmp_path / name, rows)


def test_a_long_table_with_unknown_headers_offers_its_long_reading(table):
    assert "repeat in blocks" in refusal(table(LONG))
    found = answers(table(LONG), samples_in="rows")
    study = found["'Probe' names the samples, 'Substanz' the features"]
    assert_values(study, AREAS)
    assert list(study.features.index) == COMPOUNDS
    assert found["Each row is one sample"].values.shape == (12, 2)


def test_a_long_table_is_found_behind_a_column_of_row_numbers(table):
    rows = [[n or "", *row] for n, row in enumerate(LONG)]
    assert "repeat in blocks" in refusal(table(rows), samples_in="rows")


def test_features_named_like_measures_are_asked_about(table):
    text = "sample|Area|RT|FWHM\nS1|1000|1.2|0.1\nS2|1100|1.3|0.1\nS3|1200|1.2|0.2"
    assert "features named Area, RT and FWHM" in refusal(path := table(text))
    assert md.read(path, accept="measures").values.shape == (3, 3)


def test_numbered_measures_are_asked_about_only_if_there_are_several_kinds(table):
    assert md.read(table("sample|m/z 101.2 @ 1.5|mz102\nS1|1|2\nS2|3|4")).values.shape == (2, 2)
    assert "measures of a peak" in refusal(table("sample|Area1|RT1|Area2\nS1|1|2|3\nS2|4|5|6"))


def test_a_sample_named_like_a_measure_opens_if_a_sheet_lists_it(table):
    rows = [["compound", "rat_1", "Signal", "rat_3"], *WIDE[1:]]
    assert "samples named Signal" in refusal(table(rows))
    sheet = table("sample|group\nrat_1|a\nSignal|b\nrat_3|b", "s.csv")
    assert_values(md.read(table(rows), sheet), AREAS)


def test_a_row_of_limits_is_not_taken_for_a_sample(table):
    found = answers(table([*turned(WIDE), ["LOD (calc.)", *AREAS[0] / 10]]), samples_in="rows")
    assert_values(found["Read as metadata"], AREAS)


def test_stacked_tables_are_asked_about(table):
    assert "occurs 2 times" in refusal(table([*WIDE, [], *WIDE]))
    other = [["compound", *RUNS[::-1]], ["Glycine", 1, 2, 3], ["Serine", 4, 5, 6]]
    assert "in another order" in refusal(table([*WIDE, [], *other]))
    other[0][1:] = ["rat_4", "rat_5", "rat_6"]
    assert "began a second table" in refusal(table([*WIDE, [], *other]))


def test_tables_side_by_side_with_their_own_names_are_asked_about(table):
    right = [["compound", "rat_4", "rat_5", "rat_6"], *WIDE[:0:-1]]
    assert "in another order" in refusal(table([a + b for a, b in zip(WIDE, right, strict=True)]))


def test_numbers_above_the_header_are_not_left_out_unasked(table):
    wide = [[name, "x", "y", "z", "C2H4", *values] for name, *values in WIDE]
    wide[0][1:5] = ["adduct", "mode", "note", "formula"]
    path = table([["weight", *[""] * 4, 20, 21, 22], *wide])
    assert "above the header" in refusal(path)
    assert_values(md.read(path, accept="top"), AREAS)


def test_a_table_without_names_does_not_lose_its_first_column(table):
    path = table([COMPOUNDS, *AREAS.tolist()])
    found = answers(path)
    assert_values(found["They are intensities"], AREAS)
    assert found["They name the samples"].values.shape == (3, 3)


def test_row_numbers_are_not_taken_for_samples_unasked(table):
    rows = [["", *COMPOUNDS], *([n, *row] for n, row in enumerate(AREAS.tolist()))]
    assert_values(answers(table(rows), accept="columns")["Each row is a sample"], AREAS)


def test_evidence_that_disagrees_is_asked_about(table):
    rows = [
        ["compound", "x", "y", "z", "w"],
        *([n, *row] for n, row in zip("abc", AREAS, strict=True)),
    ]
    assert_values(answers(table(rows), accept="columns")["The samples are a, b and 1 more"], AREAS)


def repeats(header, alike=True):
    """Six animals in two groups, each injected three times."""
    animals = np.repeat(RANDOM.normal(0, 0.4 * alike, (6, 30)), 3, axis=0)
    values = np.exp(np.linspace(5, 15, 30) + animals + RANDOM.normal(0, 0.1, (18, 30))).round()
    label = (lambda n: n // 3 % 3 + 1) if header == "replicate" else (lambda n: f"T{n // 3}")
    rows = ([f"inj_{n}", "ab"[n // 9], label(n), *values[n]] for n in range(18))
    return [["sample", "group", header, *(f"met{n}" for n in range(30))], *rows]


@pytest.mark.parametrize("header", ["Tier", "replicate"])
def test_a_column_that_looks_like_repeats_of_a_subject_is_asked_about(table, header):
    found = answers(table(repeats(header)))
    assert "subject" in found["They are 6 subjects"].samples
    assert "subject" not in found["They are 18 independent samples"].samples


def test_a_column_whose_injections_are_no_more_alike_than_others_is_not(table):
    assert "subject" not in md.read(table(repeats("Rack", alike=False))).samples


def test_a_mouse_column_that_names_the_strain_is_no_subject(table):
    text = "sample|group|mouse|Alanine|Urea\nS1|a|wt|1|2\nS2|a|wt|3|4\nS3|b|ko|5|6\nS4|b|ko|7|8"
    assert "subject" not in md.read(table(text)).samples


def test_unrelated_worksheets_never_block_an_import(table):
    sheets = {
        "Notes": "what|when\nrat_1|ran twice\nrat_1|leaked",
        "Data": WIDE,
        "Buffer": "salt|g\nNaCl|8\nKCl|0.2",
        "Tests": [["compound", "mean", "p-value"], *([name, 5, 0.2] for name in COMPOUNDS)],
    }
    assert_values(md.read(table(sheets, "t.xlsx")), AREAS)


def test_blanks_that_r_has_numbered_are_blanks(table):
    rows = rows_of("Sample|a|b|c|d\nLabel|BLANK|BLANK.2|QC|fed\nAlanine|1|2|3|4\nUrea|5|6|7|8")
    assert column(md.read(table(rows)), "type") == ["blank", "blank", "qc", "sample"]


def test_a_column_overrules_names_only_for_the_types_that_it_uses(table):
    text = "sample|Name|kind|Urea|Alanine\nSBLK1|x|Sample|1|2\nb|Blank|Sample|3|4\nc|y|QC|5|6"
    assert column(md.read(table(text)), "type") == ["blank", "blank", "qc"]


@pytest.mark.parametrize("name", REAL_STUDIES)
def test_a_real_study_opens_unasked_without_its_sheet(name):
    table, sheet = study_files(name)
    assert md.read(table).samples.index.equals(md.read(table, sheet).samples.index)


def test_the_command_line_exits_with_2_and_options_that_work(table, capsys, tmp_path, monkeypatch):
    monkeypatch.setenv("METABODESK_PRESETS", str(tmp_path / "lab"))
    words = ["run", str(table(repeats("Tier no."))), "--recipe", "none", "--no-report"]
    assert main([*words, "--out", str(tmp_path / "a")]) == 2
    assert not (tmp_path / "a").exists()
    flags = shlex.split(capsys.readouterr().err.splitlines()[1].partition(": ")[2])
    assert main([*words, "--out", str(tmp_path / "a"), *flags, "--save-template", "Orbi"]) == 0
    assert main([*words, "--out", str(tmp_path / "b"), "--template", "Orbi"]) == 0
    assert len(md.read(words[1], template="Orbi").levels("subject")) == 6
    # The next file may lack a column that the template names.
    study = md.read(table(turned(WIDE), "next.csv"), template="Orbi", keep_zeros=True)
    assert says(study, "template='Orbi'", "keep_zeros=True")
    assert "Did you mean 'Orbi'" in refusal(words[1], template="Orby")
    (tmp_path / "lab" / "import" / "Orbi.toml").write_text("columns = 3")
    assert "is not an import template" in refusal(words[1], template="Orbi")


def made_up(kind, name="table.csv", **choices):
    return md.read(MADE_UP / kind / name, **choices)


def test_blanks_and_references_in_a_label_row():
    study = made_up("blanks-read-as-study-samples")
    assert list(study.types) == ["sample"] * 8 + ["reference"] * 2 + ["blank"] * 2 + ["qc"] * 3
    assert study.values.shape == (15, 10) and study.to_frame().loc["K1 L"].iloc[0] == 2337261


def test_metaboanalysts_paired_labels():
    study = made_up("metaboanalyst-paired-labels")
    assert column(study, "subject") == list("12341234") and study.values[0, 0] == 381
    assert column(study, "group") == ["negative"] * 4 + ["positive"] * 4


def test_triplicate_injections_of_a_mouse_give_no_false_hits():
    study = made_up("mouse-column-not-subject")
    assert study.values.shape == (18, 40) and len(study.levels("subject")) == 6
    assert not (md.run(study, md.Recipe.preset("standard")).tables["compare"]["q"] <= 0.05).any()


def test_rows_that_start_with_no_are_samples():
    alone = made_up("rows-starting-with-no-dropped")
    chosen = answers(MADE_UP / "other-worksheet-blocks-import/table.xlsx")["The sheet 'species'"]
    for study in (alone, chosen):
        assert study.values.shape == (24, 5) and study.values[0, 0] == 31.473
        assert column(study, "infection").count("no") == 12 and len(study.levels("group")) == 4


def test_a_summary_intensity_is_no_sample():
    frame = made_up("summary-intensity-as-sample").to_frame()
    assert frame.shape == (6, 10) and frame.at["1O3_A", "CE(16:0)+H"] == 2612618


def test_a_legend_does_not_turn_the_table():
    study = made_up("transposed-by-legend-sheet", "table.xlsx")
    assert study.values.shape == (6, 8) and study.to_frame().at["16K", "Glucose"] == 5573
    assert study.levels("group") == ["sham", "treated"] and "unit" in study.features
    panel = made_up("transposed-by-legend-sheet", "lipid_panel.xlsx")
    assert panel.values.shape == (6, 10) and panel.to_frame().at["ABCD-0101", "CE(16:0)"] == 225
    assert panel.levels("group") == ["knockout", "wild type"]


def test_a_row_index_does_not_name_the_samples():
    study = made_up("wrong-id-column", "row_index.csv")
    assert study.to_frame().at["well_1", "Alanine"] == 299 and study.rows("qc").sum() == 2


def test_animals_that_are_counted_anew_in_each_group_are_asked_about(table):
    rows = [["sample", "group", "Mouse", "Alanine", "Urea"]]
    rows += [[f"S{n}", "ab"[n // 3], n % 3 + 1, 10 + n, 50 - n] for n in range(6)]
    apart, paired = answers(table(rows)).values()
    assert (len(apart.levels("subject")), len(paired.levels("subject"))) == (6, 3)


def test_namesakes_can_be_repeats_of_one_sample(table):
    rows = [["compound", *np.repeat(RUNS, 2)], *([c, *np.repeat(v, 2)] for c, *v in WIDE[1:])]
    assert answers(table(rows))["Namesakes are repeats of one sample"].levels("subject") == RUNS


@pytest.mark.parametrize(
    ("names", "types"),
    [
        ("PQC01 018_TQC_2 CalA Calf_1", "qc reference calibrant sample"),
        ("QC_Low_1 QC_High_1 QC_pool_1 S1", "control control qc sample"),
        ("CAL27_1 CAL27_2 STD_1 HFD_1", "sample sample sample sample"),
        ("TQC1 TQC2 NIST_1 S1", "qc qc reference sample"),
    ],
)
def test_names_give_qcs_of_one_material(table, names, types):
    rows = [["feature", *names.split()], ["f1", 1, 2, 3, 4], ["f2", 5, 6, 7, 9]]
    assert list(md.read(table(rows)).types) == types.split()


def test_a_group_called_pool_is_no_qc(table):
    text = "sample|Habitat|Urea|Alanine\nS1|Pool|1|2\nS2|Pool|3|4\nS3|Riffle|5|6\nS4|Riffle|7|8"
    assert set(md.read(table(text)).types) == {"sample"}


def test_two_measures_of_each_name_are_asked_about(table):
    rows = [[*WIDE[0], *(f"{run}_norm" for run in RUNS)], *([*row, 1, 2, 3] for row in WIDE[1:])]
    assert_values(answers(table(rows))["Read those like 'rat_1'"], AREAS)


@pytest.mark.parametrize("turn", [list, turned])
def test_a_summary_is_known_by_its_numbers(table, turn):
    values = (np.geomspace(1e3, 1e6, 9) * RANDOM.uniform(1, 2, (6, 9))).round()
    header = ["", *(f"M{n}" for n in range(9))]
    rows = [header, *([f"S{n}", *row] for n, row in enumerate(values))]
    means = [["satt", *values[:3].mean(axis=0)], ["hungrig", *values[3:].mean(axis=0)]]
    assert_values(answers(table(turn(rows + means)))["Read as metadata"], values)
    sums = [[*row, total] for row, total in zip(rows, ["Summe", *values.sum(axis=1)], strict=True)]
    assert "'Summe' is the mean, the median or the sum" in refusal(table(turn(sums)))
    assert_values(md.read(table(turn(sums)), columns={"Summe": "metadata"}), values)


def test_a_sheet_of_nothing_but_numbers_may_be_a_second_table(table):
    first = table(turned([["sample", *RUNS], *WIDE[1:]]))
    lipids = [["sample", *(f"PC 3{n}:1" for n in range(4))], *turned(WIDE)[1:]]
    more, described = answers(first, table(lipids, "lipids.csv")).values()
    assert (more.values.shape, described.values.shape) == ((3, 8), (3, 4))
    assert "with itself" in refusal(first, combine=first)


def test_a_long_table_may_need_two_columns_to_name_a_sample(table):
    rows = [["Sample", "Visit", "Compound", "Area"]]
    rows += [[r, v, c, 100 * n + v] for r in RUNS for v in (1, 2) for n, c in enumerate(COMPOUNDS)]
    frame = answers(table(rows))["'Visit' tells the samples apart"].to_frame()
    assert frame.shape == (6, 4) and frame.at["rat_2 2", "Taurine"] == 202


def test_a_slip_in_one_row_of_a_long_table_makes_no_new_name(table):
    rows = [["Sample", "Compound", "Area"], *(row[:3] for row in LONG[1:])]
    rows[1][:2] = "Rat_1", "ALANINE."
    study = md.read(table(rows))
    assert (list(study.samples.index), list(study.features.index)) == (RUNS, COMPOUNDS)


def test_a_column_of_flagged_numbers_is_refused_and_not_dropped(table):
    rows = [WIDE[0], *([name, a, f"{b:.0f}*", c] for name, a, b, c in WIDE[1:])]
    assert "not a finite number" in refusal(table(rows))
