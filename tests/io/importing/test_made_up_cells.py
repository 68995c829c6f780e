"""The right result for each made-up file about bytes, cells or exports."""

import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

import metabodesk as md
from metabodesk.io.exporting.other_tools import write_layout
from metabodesk.io.importing.questions import Question
from tests.io.importing.files import MADE_UP, assert_values, column, refusal, save, says


def test_gbk_is_read_when_chosen_and_else_gets_a_notice():
    path = MADE_UP / "encoding/gbk.csv"
    assert says(md.read(path), "Windows-1252", "'¦Â-Alanine'", "--encoding")
    study = md.read(path, encoding="gbk")
    assert list(study.features.index) == ["β-Alanine", "\N{GREEK SMALL LETTER ALPHA}-KG", "Citrate"]
    assert not says(study, "Windows-1252")


@pytest.mark.parametrize("decimal", [None, "comma"])
@pytest.mark.parametrize(
    ("name", "sample"), [("thousands_points", "S_00001"), ("text_thousands_mixed", "S2")]
)
def test_text_in_a_workbook_gives_what_it_gives_as_csv(tmp_path, name, sample, decimal):
    path = MADE_UP / f"xlsx-text-thousands/{name}.xlsx"
    frame = md.read(path, decimal=decimal).to_frame()
    assert frame.loc[sample].filter(like="Cit").item() == 247375
    sheet = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False)
    rows = [[f"{c:g}" if isinstance(c, float) else c for c in row] for row in sheet.to_python()]
    pd.testing.assert_frame_equal(frame, md.read(save(tmp_path / "t.csv", rows, ";")).to_frame())


def test_text_in_a_workbook_that_reads_both_ways_is_asked_about():
    path = MADE_UP / "xlsx-text-thousands/text_thousands_all.xlsx"
    with pytest.raises(Question) as asked:
        md.read(path)
    readings = [md.read(path, **answer.options).values[0] for answer in asked.value.answers]
    assert [row.tolist() for row in readings] == [[1.958, 117.713, 850], [1958, 117713, 850]]


def test_merged_cells_of_a_sheet_fill_their_range():
    study = md.read(MADE_UP / "xlsx-merged/t6.csv", MADE_UP / "xlsx-merged/sheet.xlsx")
    assert column(study, "group") == ["WT"] * 3 + ["KO"] * 3
    assert column(study, "batch") == ["B1"] * 2 + ["B2"] * 4


def test_a_workbook_with_a_macro_entry_opens():
    study = md.read(MADE_UP / "xlsx-with-macro-sheet-called-damaged/table.xlsx")
    assert study.values.shape == (6, 3)
    assert (study.rows("blank").sum(), study.rows("qc").sum()) == (1, 2)
    assert study.to_frame().loc["cell_1", "Alanine"] == 44038


def test_a_stray_cell_is_refused_before_the_sheet_is_loaded():
    assert "stray cell in row 1048576" in refusal(MADE_UP / "xlsx-stray-cell/stray_cell.xlsx")


def test_an_overlong_row_is_blamed_and_not_the_header():
    assert "row 3 has more cells" in refusal(MADE_UP / "overlong-row-blamed-on-header/table.csv")


def test_a_diann_report_in_parquet_opens():
    study = md.read(MADE_UP / "diann-parquet/report.parquet")
    assert (list(study.samples.index), list(study.features.index)) == (list("ab"), list("PQR"))
    assert_values(study, [[1, 3, 5], [2, 4, 6]])


def test_the_w4m_export_quotes_apostrophes_and_keeps_genotypes(tmp_path):
    study = md.read(MADE_UP / "w4m-quotes/w4m_in.csv", MADE_UP / "w4m-quotes/w4m_sheet.csv")
    matrix, samples, features = write_layout(study, "w4m", tmp_path / "out")
    for path in (matrix, features):
        names = [line.split("\t")[0] for line in path.read_text().splitlines()[1:]]
        assert len(names) == 14
        assert [name for name in names if "'" in name] == ['"5\'-AMP"', '"2\'-Deoxyuridine"']
    assert pd.read_csv(samples, sep="\t")["group"].tolist() == ["-/-"] * 3 + ["+/+"] * 3


def test_the_metaboanalyst_export_has_names_and_no_class_of_references(tmp_path):
    folder = MADE_UP / "metaboanalyst-export"
    study = md.read(folder / "ma.csv", folder / "ma_sheet.csv")
    (path,) = write_layout(study, "metaboanalyst", tmp_path / "out")
    table = pd.read_csv(path, index_col=0)
    assert table.index.tolist() == ["Label", "Alanine", "Citrate", "Valine"]
    assert table.loc["Label"].tolist() == list("AAABBB")
    assert table.loc["Citrate"].tolist() == ["8000", "8037", "8074", "8111", "8148", "8185"]
