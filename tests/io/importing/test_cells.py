"""Numbers, text and limits: nothing is misread silently."""

import gzip
import hashlib
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import metabodesk as md
from metabodesk.core.errors import Cancelled
from metabodesk.core.progress import Progress
from metabodesk.io.importing.cells import files, limits, parquet, workbook
from metabodesk.io.importing.choices import Choices
from metabodesk.io.importing.importer import Importer
from metabodesk.io.importing.questions import Question
from tests.io.importing.files import assert_values, column, refusal, save, says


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
        "feature\tS1\tS2\nUrea\t1.234\t980\nAla\t410\t567\n",
        "feature,S1,S2\nUrea,1.234,12.500\nAla,4.100,567\n",
        'feature,S1,S2\nUrea,"1,234","12,500"\nAla,"4,100","5,670"\n',
        'feature,S1,S2,comment\nUrea,1.234,12.500,"1,2"\nAla,4.100,5.670,none\n',
        "feature;S1;S2;comment\nUrea;1.234;12.500;1.2\nAla;4.100;567;none\n",
    ],
)
def test_a_mark_that_could_be_either_is_asked_about(text, content):
    with pytest.raises(Question, match=r"cell B2.*1\.234 or 1234") as asked:
        md.read(text(content))
    first = {a.title: md.read(text(content), **a.options).values[0, 0] for a in asked.value.answers}
    assert set(first.values()) == {1.234, 1234}
    assert all(title.endswith(f" is {value:g})") for title, value in first.items())


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), ("\t", "."), (";", ",")])
def test_three_decimals_throughout_are_not_asked_about(text, separator, mark):
    content = "feature|S1|S2\nUrea|1.234|12.500\nAla|4.100|567.000\n"
    study = md.read(text(content.replace(".", mark).replace("|", separator)))
    assert_values(study, [[1.234, 4.1], [12.5, 567]])


def test_one_doubtful_cell_in_a_large_table_is_found(tmp_path):
    rows = [["feature", *(f"S{n}" for n in range(300))]]
    rows += [[f"M{n}", *[n + 1] * 300] for n in range(400)]
    rows[202][299] = "1.234"
    assert "(row 203, column 300)" in refusal(save(tmp_path / "t.tsv", rows, "\t"))


@pytest.mark.parametrize("suffix", [".xlsx", ".ods"])
@pytest.mark.parametrize("decimal", [None, "comma"])
def test_a_workbook_s_real_numbers_are_never_reinterpreted(tmp_path, suffix, decimal):
    rows = [
        ["feature", "mz", "S1", "S2"],
        ["Urea", 61.039, 1.234, "3.584,1"],
        ["Ala", "90,055", 247.375, "247.375"],
    ]
    study = md.read(save(tmp_path / f"t{suffix}", rows), decimal=decimal)
    assert_values(study, [[1.234, 247.375], [3584.1, 247375]])
    assert study.features["mz"].tolist() == [61.039, 90.055]


def test_real_numbers_do_not_tell_the_mark_of_the_text_beside_them(tmp_path):
    rows = [["feature", "S1", "S2"], ["Urea", 1234.5, 2.25], ["Ala", 4.1, 5.678]]
    assert md.read(save(tmp_path / "t.xlsx", rows)).values[1, 1] == 5.678
    rows[2][2] = "5.678"
    assert "cell C3" in refusal(save(tmp_path / "t.xlsx", rows))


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
        ("feature,S1,S2\nUrea,1,2\nAla,4,5,6\nGly,7,8\n", "row 3 has more cells"),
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


CYRILLIC = "feature|Пилот|Фильтр\nАланин|1|2\nЦитрат|30|40"  # noqa: RUF001


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_unicode_needs_no_notice_and_ignores_the_option(tmp_path, encoding):
    study = md.read(save(tmp_path / "t.csv", CYRILLIC, ",", encoding), encoding="gbk")
    assert list(study.features.index) == ["Аланин", "Цитрат"]
    assert not says(md.read(tmp_path / "t.csv"), "encoding")


def test_a_unicode_sheet_stays_right_beside_a_table_in_another_encoding(tmp_path):
    table = save(tmp_path / "t.csv", CYRILLIC, ",", "cp1251")
    sheet = save(tmp_path / "s.csv", [["sample", "group"], ["Пилот", "мыши"], ["Фильтр", "люди"]])
    assert column(md.read(table, sheet, encoding="cp1251"), "group") == ["мыши", "люди"]


def test_each_file_that_is_not_unicode_gets_a_notice(tmp_path):
    table = save(tmp_path / "t.csv", "feature|S1|S2\nHarnsäure|1|2\nAla|30|40", ";", "cp1252")
    sheet = save(tmp_path / "s.csv", "sample|group\nS1|Mäuse\nS2|Kühe", ",", "cp1252")
    study = md.read(table, sheet)
    assert says(study, "t.csv", "'Harnsäure'", "--encoding") and says(study, "s.csv", "'Mäuse'")


def test_bytes_that_windows_1252_lacks_do_not_stop_the_preview(tmp_path):
    path = save(tmp_path / "t.csv", "feature|S1|S2\nšťavelan|1|2\nAla|30|40", ",", "cp1250")
    assert says(md.read(path), "Windows-1252")
    assert md.read(path, encoding="cp1250").features.index[0] == "šťavelan"
    assert "cannot be read as utf-8" in refusal(path, encoding="utf-8")


@pytest.mark.parametrize("name", ["klingon", "hex"])
def test_an_unknown_encoding_is_refused(tmp_path, name):
    path = save(tmp_path / "t.csv", CYRILLIC)
    assert "not the name of an encoding" in refusal(path, encoding=name)


def test_one_importer_reads_again_only_what_the_encoding_changes(tmp_path):
    importer, chosen = Importer(), Choices(encoding="cp1251")
    old, new = (save(tmp_path / f"{e}.csv", CYRILLIC, ",", e) for e in ("cp1251", "utf-8"))
    contents = [importer.book(path, Choices()).contents for path in (old, new)]
    assert [each.is_unicode for each in contents] == [False, True]
    assert importer.read([old], chosen).study.features.index[0] == "Аланин"
    assert importer.read([old], Choices()).study.features.index[0] == "Àëàíèí"
    assert importer.book(new, chosen).contents is contents[1]


@pytest.mark.parametrize(
    "content",
    [
        "sample,M1,M2\nS1,1,2\nS2,3,4,5\nS3,6,7\nS4,8,9\n",
        "sample,S1,S2,S3\nbatch,1,1,2\ngroup,a,b, treated,c\nUrea,1,2,3\nAla,4,5,6\n",
        "feature,S1,S2\nUrea,1,\nAla,12,5,\nGly,7,8\nSer,9,10\n",
        "feature,S1,S2,\nUrea,1,2,\n1,3-diol,4,5\nGly,7,8,\nSer,9,10,\n",
        "row ID,row m/z,a Peak area,b Peak area,\n1,70,1,2,\n2,80,5,3,4,\n3,90,5,6,\n",
        "sample,compound,area\nS1,Urea,1\nS1,Ala,2,5\nS2,Urea,3\nS2,Ala,4\n",
    ],
)
def test_a_shifted_row_is_named_in_any_layout(text, content):
    assert "row 3 has more cells than the header" in refusal(text(content))


@pytest.mark.parametrize("note", ["", "late"])
def test_a_shifted_row_of_a_sheet_is_named(text, note):
    sheet = f"sample,by,group,note\nS1,Li,a,\nS2,Smith, J,b,{note}\nS3,Li,b,\n"
    table = text("feature,S1,S2,S3\nUrea,1,2,3\nAla,4,5,6\n")
    assert "row 3 has more cells" in refusal(table, text(sheet, "s.csv"))


@pytest.mark.parametrize("ends", [("", ",", ","), (",", ",", ","), ("", ",,", "")])
def test_separators_at_the_ends_of_rows_shift_nothing(text, ends):
    study = md.read(text("feature,S1,S2{}\nUrea,1,2{}\nAla,4,5{}\n".format(*ends)))
    assert_values(study, [[1, 4], [2, 5]])


def merged(path, rows, *ranges):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for cells in ranges:
            sheet.merge_range(cells, "")
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return path


GROUPED = [
    ["Liver study"],
    [],
    ["sample", "group", "batch", "Urea", "Ala"],
    ["S1", "WT", 1, 10, 200],
    ["S2", "", "", 11, 210],
    ["S3", "KO", "", 12, 220],
    ["S4", "", 2, "", 230],
]


def test_merged_cells_beside_the_intensities_are_filled_but_no_intensity_is(tmp_path):
    ranges = "A1:E2", "B4:B5", "B6:B7", "C4:C6", "D6:D7"
    study = md.read(merged(tmp_path / "t.xlsx", GROUPED, *ranges))
    assert column(study, "group") == ["WT", "WT", "KO", "KO"]
    assert column(study, "batch") == ["1", "1", "1", "2"]
    assert_values(study, [[10, 200], [11, 210], [12, 220], [None, 230]])
    assert says(study, "merged cells among the intensities", "D6")


@pytest.mark.parametrize("place", [0, 1])
def test_merged_labels_above_or_below_the_header_are_filled(tmp_path, place):
    rows = [["sample", "S1", "S2", "S3", "S4"], ["Urea", 1, 2, 3, 4], ["Ala", 50, 60, 70, 80]]
    rows.insert(place, ["group" * place, "WT", "", "KO", ""])
    ranges = (f"{a}{place + 1}:{b}{place + 1}" for a, b in ("BC", "DE"))
    study = md.read(merged(tmp_path / "t.xlsx", rows, *ranges))
    assert column(study, "group") == ["WT", "WT", "KO", "KO"]
    assert_values(study, [[1, 50], [2, 60], [3, 70], [4, 80]])


def test_a_merged_header_does_not_spread_into_the_rows(tmp_path, text):
    rows = [["sample", "group", "sex"], ["S1", "", "f"], ["S2", "KO", "m"]]
    sheet = merged(tmp_path / "s.xlsx", rows, "B1:B2")
    study = md.read(text("feature,S1,S2\nUrea,1,2\nAla,4,5\n"), sheet)
    assert column(study, "group") == ["", "KO"]


def changed(path, part, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    assert old in parts[part]
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (parts | {part: parts[part].replace(old, new)}).items():
            archive.writestr(name, content)
    return path


def test_merged_cells_of_an_ods_file_are_filled(tmp_path):
    cell = "><text:p>WT"
    path = save(tmp_path / "t.ods", GROUPED[2:6])
    study = md.read(changed(path, "content.xml", cell, ' table:number-rows-spanned="2"' + cell))
    assert column(study, "group") == ["WT", "WT", "KO"]


def test_a_stray_cell_in_an_ods_file_is_refused(tmp_path):
    far = (
        '<table:table-row table:number-rows-repeated="999996"><table:table-cell/></table:table-row>'
        '<table:table-row><table:table-cell table:number-columns-repeated="900"/>'
        '<table:table-cell office:value-type="float" office:value="1"/></table:table-row>'
    )
    path, end = save(tmp_path / "t.ods", GROUPED[2:5]), "</table:table>"
    assert "stray cell in row 1000000" in refusal(changed(path, "content.xml", end, far + end))


def test_a_far_cell_with_only_a_format_or_in_a_hidden_sheet_does_no_harm(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet, hidden = book.add_worksheet(), book.add_worksheet()
        for number, row in enumerate([["feature", "S1", "S2"], ["Urea", 1, 2], ["Ala", 4, 5]]):
            sheet.write_row(number, 0, row)
        sheet.write_blank("XFD1048576", None, book.add_format({"bold": True}))
        hidden.write("XFD1048576", 1)
        hidden.hide()
    assert_values(md.read(tmp_path / "t.xlsx"), [[1, 4], [2, 5]])


def test_a_bug_of_ours_is_not_called_a_damaged_workbook(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "_texts", lambda row: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        md.read(save(tmp_path / "t.xlsx", GROUPED[2:]))


def test_a_line_that_no_table_has_is_refused(text):
    assert "line breaks" in refusal(text(b"x" * 35_000_000))
    assert "line breaks" in refusal(text(b"1," * 1_000_001))


def test_any_parquet_file_is_a_table(tmp_path):
    frame = pl.DataFrame(
        {
            "group": pl.Series(["a\tb", None], dtype=pl.Categorical),
            "Urea": pl.Series([1.234, None], dtype=pl.Float32),
            "Ala": [0.1 + 0.2, 1e20],
            "Gly": ["3.584,1", "247.375"],
            "spectrum": [[1], [2]],
            "sample": ["007", "S2"],
        }
    )
    frame.write_parquet(tmp_path / "t.parquet", metadata={"pandas": '{"index_columns":["sample"]}'})
    study = md.read(tmp_path / "t.parquet")
    assert list(study.samples.index) == ["007", "S2"] and column(study, "group") == ["a b", ""]
    assert_values(study, [[1.234, 0.1 + 0.2, 3584.1], [None, 1e20, 247375]])
    assert says(study, "Left out", "spectrum")
    (tmp_path / "t.parquet").write_bytes((tmp_path / "t.parquet").read_bytes()[:-30])
    assert "cut short" in refusal(tmp_path / "t.parquet")


def test_of_a_large_diann_report_the_proteins_are_read(tmp_path, monkeypatch):
    report = {
        "Run": list("aaabbb"),
        "Precursor.Id": ["AK2", "AK3", "GR2"] * 2,
        "Protein.Group": list("PPQPPQ"),
        "PG.MaxLFQ": [1.5, 1.5, 2.5, 3.5, 3.5, 4.5],
    }
    pl.DataFrame(report).write_parquet(path := tmp_path / "report.parquet")
    monkeypatch.setattr(parquet, "_LARGE_REPORT", 10)
    study = md.read(path)
    assert_values(study, [[1.5, 2.5], [3.5, 4.5]])
    assert says(study, "only its columns")
    monkeypatch.setattr(parquet, "_MOST_ROWS", 5)
    assert "report.pg_matrix.tsv" in refusal(path)


def test_a_text_file_may_start_as_parquet_does(text):
    assert_values(md.read(text("PAR1,S1,S2\nUrea,1,2\nAla,40,50\n")), [[1, 40], [2, 50]])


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
    assert "unpacks" in refusal(text(gzip.compress(b"1,1\n" * 500_000) * 500, "t.csv.gz"))


def test_a_stray_cell_in_the_far_corner_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "sample")
        sheet.write("XFD1048576", 1)
    assert "stray cell in row 1048576" in refusal(tmp_path / "t.xlsx")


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
