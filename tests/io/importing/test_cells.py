"""Numbers, text and limits: nothing is misread silently."""

import gzip
import hashlib
import zipfile
from pathlib import Path

import numpy as np
import pytest
import xlsxwriter

import metabodesk as md
from metabodesk.core.errors import Cancelled
from metabodesk.core.progress import Progress
from metabodesk.io.importing.cells import files, limits
from tests.io.importing.files import assert_values, refusal, save, says


@pytest.fixture
def text(tmp_path):
    def write(content, name="t.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "cell", ["sat.", "inf", "1e999", "12 mg", "1.2.3", "0x1F", "#DIV/0!", "1_0"]
)
def test_text_among_the_intensities_is_refused_by_file_cell_and_cause(text, cell):
    message = refusal(text(f"feature,S1,S2,S3\nUrea,1.5,2,3\n\nAla,4,{cell},6.5\n"))
    assert message.startswith("t.csv, cell C4") and f"'{cell}'" in message


def test_a_column_of_mostly_words_is_not_taken_for_metadata(text):
    assert "cell C2" in refusal(text("sample,M1,M2,M3\nS1,1,sat,3\nS2,4,sat,6\nS3,7,8,9\n"))


def test_further_words_can_be_declared_missing(text):
    study = md.read(text("feature;S1;S2\nUrea;1,5;Sat.\nAla;4;5\n"), missing=["sat."])
    assert_values(study, [[1.5, 4], [None, 5]])


def test_numbers_are_read_to_the_last_bit(tmp_path):
    values = np.random.default_rng(0).lognormal(0, 30, (20, 50))
    rows = [["sample", *(f"M{j}" for j in range(50))]]
    rows += [[f"S{i}", *row] for i, row in enumerate(values.tolist())]
    assert_values(md.read(save(tmp_path / "t.csv", rows)), values)


@pytest.mark.parametrize(
    "content",
    [
        "feature;S1;S2\nUrea;1.234;12.500\nAla;4.100;567\n",
        "feature\tS1\tS2\nUrea\t1,234\t12,500\nAla\t4,100\t567\n",
        "feature\tS1\tS2\nUrea\t1.234\t12.500\nAla\t4.100\t567\n",
        "feature;S1;S2\nUrea;1,234;12,500\nAla;4,100;567\n",
    ],
)
def test_a_mark_that_could_be_either_is_asked_about(text, content):
    message = refusal(text(content))
    assert "cell B2" in message and "1.234 or 1234" in message and "--decimal" in message
    first = {md.read(text(content), decimal=mark).values[0, 0] for mark in ("point", "comma")}
    assert first == {1.234, 1234}


def test_one_clear_cell_settles_the_mark(text):
    study = md.read(text("feature;S1;S2\nUrea;1.234;1.212.500\nAla;4.100;567\n"))
    assert_values(study, [[1234, 4100], [1212500, 567]])


@pytest.mark.parametrize("cell", ["1.5", "1.234"])
def test_a_lone_point_among_decimal_commas_is_refused(text, cell):
    assert "cell C3" in refusal(text(f"feature;S1;S2\nUrea;1234,5;2222,25\nAla;4,5;{cell}\n"))


def test_masses_as_names_have_no_say_in_the_decimal_mark(text):
    study = md.read(text("sample;70.0336;71.0412;72.1\nS1;1,5;2;3\nS2;4;5;6\n"))
    assert list(study.features.index) == ["70.0336", "71.0412", "72.1"]
    assert study.values[0, 0] == 1.5


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("feature,S1,S2,S3\nUrea,1,2\nAla,4,5,6\n", "row 2: it has 3 cells"),
        ("feature,S1,S2,S3\nUrea,1,,3\nAla,4,5", "cut short"),
        ("feature,S1,S2\nUrea,1,2\nAla,4,5,6\nGly,7,8\n", "cell D1"),
        ('feature,S1,S2\n"Urea,1,2\nAla,4,5\n', "row 2: a quotation mark"),
        ("S1,1.5,2.5\nS2,3.5,4.5\nS3,5.5,6.5\n", "a header is expected"),
        ("S1,S2,S3\n1.5,2.5,3\n3.5,4.5,5\n", "no other column names the rows"),
        ("", "is empty"),
        ("sample,M1,M2\n", "no table of intensities"),
        ("sample,type,batch\nS1,qc,1\nS2,sample,1\n", "no table of intensities"),
        ('<?xml version="1.0"?>\n<mzML></mzML>', "raw data"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "binary"),
        (gzip.compress(b"feature,S1,S2\nUrea,1,2\n" * 99)[:-20], "cut short"),
        (b"PK\x03\x04 not really", "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "file",
)
def test_a_broken_file_is_refused_with_its_cause(text, content, words):
    message = refusal(text(content))
    assert "t.csv" in message and words in message


def test_rows_without_their_empty_last_cells_are_read_with_a_notice(text):
    study = md.read(text("feature,S1,S2,S3\nUrea,1,2\nAla,4\nGly,7,8,9\n"))
    assert_values(study, [[1, 4, 7], [2, None, 8], [None, None, 9]])
    assert says(study, "2 rows", "ended early")


@pytest.mark.parametrize(
    "content",
    [
        '"S1" "S2"\n"Urea acid" 1 2\n"Ala" 3 4\n',
        "sep=;\nfeature;S1;S2\nUrea acid;1;2\nAla;3;4\n\x1a",
        '# made by hand\nfeature,S1,="S2"\nunit,µM,µM\n"Urea\nacid",1,2\nAla,3,4\nTotal,4,6\n',
        "S1,S2,feature\n1,2,Urea acid\n3,4,Ala\n\nExported today\n",
    ],
)
def test_other_habits_give_the_same_table(text, content):
    frame = md.read(text(content)).to_frame()
    assert frame.to_dict() == {"Urea acid": {"S1": 1, "S2": 2}, "Ala": {"S1": 3, "S2": 4}}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("size", [62, 334])
def test_lines_and_letters_may_straddle_the_chunks(tmp_path, monkeypatch, encoding, end, size):
    monkeypatch.setattr(files, "_CHUNK", size)
    rows = [["feature", "S1", "S2"], *([f"Größe{n}", n + 1, 2] for n in range(90)), ["x", "?", 1]]
    assert "cell B92" in refusal(save(tmp_path / "t.csv", rows, ",", encoding, end))
    study = md.read(save(tmp_path / "t.csv", rows[:-1], ",", encoding, end))
    assert list(study.features.index) == [row[0] for row in rows[1:-1]]


def test_an_old_excel_file_is_read():
    """table.xls holds `sample, Urea, Ala` over `007, 1.5, 2` and `8, 3, <LOD`."""
    study = md.read(Path(__file__).with_name("table.xls"))
    assert list(study.samples.index) == ["007", "8"]
    assert_values(study, [[1.5, 2], [3, None]])


def test_a_cell_in_a_workbook_is_named_with_its_sheet(tmp_path):
    rows = [[], ["", "", "feature", "S1", "S2"], ["", "", "Urea", 1, 2], ["", "", "Ala", 3, "x"]]
    assert "sheet 'Areas', cell E4" in refusal(save(tmp_path / "t.xlsx", {"Areas": rows}))


def test_bombs_are_refused_before_they_unpack(tmp_path, text):
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", b" " * 40_000_000)
    assert "unpacks" in refusal(tmp_path / "t.xlsx")
    assert "unpacks" in refusal(text(gzip.compress(b"1," * 1_000_000) * 500, "t.csv.gz"))


def test_a_stray_cell_in_the_far_corner_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "sample")
        sheet.write("XFD1048576", 1)
    assert "over the limit" in refusal(tmp_path / "t.xlsx")


def test_the_limit_is_above_real_use_and_memory_is_checked(monkeypatch):
    assert limits.MOST_CELLS > 10_000 * 50_000
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"available": 4e9}))
    with pytest.raises(md.MetaboDeskError, match=r"4\.0 GB is free"):
        limits.check_cells("t.csv", 10_000, 50_000)


def test_absent_and_locked_files_are_refused(tmp_path, text, monkeypatch):
    assert "does not exist" in refusal(tmp_path / "absent.csv")
    assert "folder" in refusal(tmp_path)
    assert "lock" in refusal(text("x", "~$t.xlsx"))
    path = text("x")

    def locked(*arguments):
        raise PermissionError

    monkeypatch.setattr(Path, "open", locked)
    assert "open in Excel" in refusal(path)


@pytest.mark.parametrize("name", ["t.csv.gz", "t.xlsx"])
def test_progress_only_advances_and_can_cancel_at_any_point(tmp_path, name):
    path, seen = save(tmp_path / name, "feature|S1|S2\nUrea|1|2\nAla|3|4"), []
    study = md.read(path, progress=Progress(lambda task, fraction: seen.append(fraction)))
    assert seen == sorted(seen) and seen[-1] == 1
    assert study.sources[0].sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
    for calls in range(len(seen)):
        left = iter(range(calls))

        def progress(task, fraction, left=left):
            if next(left, None) is None:
                raise Cancelled

        with pytest.raises(Cancelled):
            md.read(path, progress=Progress(progress))
