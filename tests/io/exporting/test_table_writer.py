import csv
import errno
import os
import re
import zipfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

import metabodesk as md
from metabodesk.io.exporting.table_writer import clipboard_text, write_table
from metabodesk.io.exporting.xlsx_writer import workbook
from metabodesk.io.formulas import guarded, unguarded
from metabodesk.io.output import long_path, replacing

NAMES = ["=1+1", "+H", "-ve", "@home", 'say "hi", twice', "two\nlines", "β-alanine", "a;=b"]


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("shape", [(3, 90_000), (9_000, 1)])
def test_any_double_reads_back_exactly(tmp_path, shape):
    values = np.random.default_rng(0).integers(0, 2**64, shape, np.uint64).view(float)
    values[~np.isfinite(values)] = np.nan
    values.flat[:7] = [np.nan, 0.0, 100.0, 1e22, 5e-324, 10.05, np.nan]
    write_table(pd.DataFrame(values).rename_axis("sample"), tmp_path / "t.csv")
    rows = read_csv(tmp_path / "t.csv")[1:]
    np.testing.assert_array_equal([[float(c or "nan") for c in row[1:]] for row in rows], values)


def test_mixed_columns_keep_their_order_and_look_as_typed():
    table = pd.DataFrame(
        {"a": [1.0, np.nan], "b": ["x", None], "c": [-2, 3], "d": [-0.5, 20.0], "e": [True, False]}
    ).assign(f=pd.Categorical(["=y", None]))
    expected = "a\tb\tc\td\te\tf\n1\tx\t-2\t-0.5\tTrue\t'=y\n\t\t3\t20\tFalse\t\n"
    assert clipboard_text(table) == expected


def test_names_get_an_apostrophe_in_csv_and_numbers_never_do(tmp_path):
    table = pd.DataFrame({"=x": -1.5, "note": NAMES}, pd.Index(NAMES, name="@id"))
    write_table(table, tmp_path / "t.csv")
    safe = ["'=1+1", "'+H", "'-ve", "'@home", *NAMES[4:]]
    assert read_csv(tmp_path / "t.csv") == [
        ["'@id", "'=x", "note"],
        *([name, "-1.5", name] for name in safe),
    ]


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.text("'=+-@a", max_size=4))
def test_reading_undoes_the_apostrophe(text):
    assert unguarded(guarded(text)) == text


def test_names_stay_text_in_a_workbook(tmp_path):
    names = [*NAMES, "{=SUM(1)}", "007", "https://example.org", "<r>a & b</r>"]
    names += [" spaced ", "_x0041_", "bell\a"]
    table = pd.DataFrame({"=x": -1.5, "gap": np.nan}, pd.Index(names, name="id"))
    write_table(table, path := tmp_path / "t.xlsx")
    rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()
    assert rows == [["id", "=x", "gap"], *([name, -1.5, ""] for name in names)]
    assert not re.search(b"<f[ >]", zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml"))


def test_a_workbook_holds_each_kind_of_cell_and_every_digit(tmp_path):
    values = np.random.default_rng(0).lognormal(0, 30, (700, 300))
    values[::7, ::3] = np.nan
    table = pd.DataFrame(values).add_prefix("s")
    table.insert(5, "mixed", np.resize(np.array(["a", 2.5, None, np.inf], object), 700))
    table = table.assign(count=np.arange(700), flag=np.arange(700) % 2 == 0, far=-np.inf)
    write_table(table, path := tmp_path / "t.xlsx")
    rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()
    found = [[np.nan if cell == "" else cell for cell in row[:5] + row[6:-3]] for row in rows[1:]]
    np.testing.assert_array_equal(found, values)
    assert [row[5] for row in rows[:5]] == ["mixed", "a", 2.5, "", "inf"]
    assert rows[-1][-3:] == [699, False, "-inf"]


def test_sheets_get_names_that_excel_accepts(tmp_path):
    names = ["a/b", "a?b", "x" * 40, "x" * 41]
    with workbook(tmp_path / "t.xlsx") as book:
        for name in names:
            book.add_table(name, pd.DataFrame({"a": [1]}))
    found = CalamineWorkbook.from_path(tmp_path / "t.xlsx").sheet_names
    assert found == ["a_b", "a_b 2", "x" * 31, "x" * 27 + " 2"]


def test_a_table_too_wide_for_excel_is_refused_not_cut(tmp_path):
    with pytest.raises(md.MetaboDeskError, match="Export it as CSV"):
        write_table(pd.DataFrame(np.ones((1, 16_385))), tmp_path / "t.xlsx")
    assert not list(tmp_path.iterdir())


def test_an_input_is_not_overwritten_under_another_name(tmp_path):
    (source := tmp_path / "in.csv").write_text("precious")
    os.link(source, tmp_path / "alias.csv")
    with pytest.raises(md.MetaboDeskError, match="one of the input files"):
        write_table(pd.DataFrame({"a": [1]}), tmp_path / "alias.csv", inputs=[source])
    assert source.read_text() == "precious"


def test_a_drive_whose_files_all_have_inode_0_saves_twice_and_keeps_its_inputs(
    tmp_path, monkeypatch
):
    def without_inode(*arguments, stat=os.stat, **options):
        real = stat(*arguments, **options)
        named = {name: getattr(real, name) for name in dir(real) if name.startswith("st_")}
        return SimpleNamespace(**named | {"st_ino": 0})

    (source := tmp_path / "in.csv").write_text("precious")
    os.link(source, alias := tmp_path / "alias.csv")
    monkeypatch.setattr("os.stat", without_inode)
    for value in (1, 2):
        write_table(pd.DataFrame({"a": [value]}), tmp_path / "out.csv", inputs=[source])
    assert (tmp_path / "out.csv").read_text() == "a\n2\n"
    for name in (source, alias):
        with pytest.raises(md.MetaboDeskError, match="one of the input files"):
            write_table(pd.DataFrame({"a": [1]}), name, inputs=[source])


def test_a_long_path_with_any_letters_can_be_written(tmp_path):
    path = tmp_path.joinpath("Müller 实验 " + "d" * 100, "e" * 120, "f" * 240 + ".csv")
    write_table(pd.DataFrame({"a": [1]}), path)
    assert long_path(path).read_text() == "a\n1\n"


def test_a_file_locked_by_another_program_stays_and_the_message_says_so(tmp_path, monkeypatch):
    def locked(self, target):
        raise PermissionError(errno.EACCES, "Access is denied")

    (path := tmp_path / "t.csv").write_text("old")
    monkeypatch.setattr("pathlib.Path.replace", locked)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with pytest.raises(md.MetaboDeskError, match="Close it in any other"), replacing(path) as file:
        file.write(b"new")
    assert [p.read_text() for p in tmp_path.iterdir()] == ["old"]


def test_counts_are_written_without_a_decimal_point():
    assert clipboard_text(pd.DataFrame({"a": [1.0, -20.0], "b": [np.nan, 2.0**52]})) == (
        "a\tb\n1\t\n-20\t4503599627370496\n"
    )
    assert clipboard_text(pd.DataFrame({"a": [1.0, np.inf, 1e300]})) == "a\n1\ninf\n1e+300\n"
