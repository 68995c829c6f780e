"""Joining sheets, the meaning of their columns, and combining tables."""

from datetime import datetime

import pytest

import metabodesk as md
from metabodesk.io.importing.reader import read_sheet
from tests.io.importing.files import column, refusal, rows_of, save, says, turned


@pytest.fixture
def files(tmp_path):
    """A table of these samples, and these sheets."""

    def write(names, *sheets):
        rows = [["feature", *names], ["f1", *range(1, len(names) + 1)], ["f2", *[9] * len(names)]]
        table = save(tmp_path / "t.csv", rows)
        return [table, *(save(tmp_path / f"s{n}.csv", rows) for n, rows in enumerate(sheets))]

    return write


@pytest.mark.parametrize(
    ("names", "listed"),
    [
        (["a.mzML", "b.raw"], ["a", "b.d"]),
        (["a", "b"], [r"D:\run 1\A.RAW", "/data/b.mzML"]),
        (["s1", "S1"], ["s1.raw", "S1.raw"]),
        (["1.5", "1.7"], ["1.5.d", "1.7.d"]),
        (["007", "S02"], ["7", "s2"]),
        (["7", "007"], ["7", "007"]),
        (["1", "a-b"], ["X1", "a.b"]),
    ],
)
def test_a_sheet_is_joined_by_name_never_by_position(files, names, listed):
    study = md.read(*files(names, [["group", "whatever"], ["y", listed[1]], ["x", listed[0]]]))
    assert list(study.samples.index) == names and column(study, "group") == ["x", "y"]


def test_names_that_differ_in_more_than_spelling_stay_unmatched_on_both_sides(files):
    study = md.read(*files(["a", "b+", "c.1", "dd", "DD"], "id|group\na|x\nb-|y\nc.2|y\nDd|y"))
    assert column(study, "group") == ["x", "", "", "", ""]
    assert study.not_acquired == ("b-", "c.2", "Dd")
    assert says(study, "no row for 4 samples", "b+") and says(study, "table lacks", "b-")


def test_numbered_samples_are_not_joined_to_an_order_or_a_row_number(files):
    sheet = "No|Order|Tube|Group\n1|2|3|c\n2|3|1|a\n3|1|9|z"
    assert column(md.read(*files(["1", "2", "3"], sheet), columns={"Tube": "sample"}), "group") == [
        "a",
        "",
        "c",
    ]
    assert column(md.read(*files(["1", "2", "3"], sheet.replace("Tube", "Sample"))), "group") == [
        "a",
        "",
        "c",
    ]


def test_a_sheet_that_fits_nothing_or_contradicts_itself_is_refused(files):
    assert "the table has a and b, the sheet has p and q" in refusal(
        *files("ab", "id|group\np|x\nq|y")
    )
    assert "rows 2 and 4" in refusal(*files("ab", "id|group\na|x\nb|y\na|y"))


def test_sheets_may_be_turned_split_by_batch_or_keyed_by_subject(files):
    first, second = "id|batch|subject\na|1|p\nb|1|q", turned(rows_of("id|batch|subject\nc|2|p"))
    study = md.read(*files("abc", "Subject|age\nq|41\np|30", first, second))
    assert (column(study, "batch"), column(study, "age")) == (["1", "1", "2"], ["30", "41", "30"])
    assert not study.not_acquired


def test_a_later_sheet_overrules_an_earlier_one_with_a_notice(files):
    study = md.read(*files("ab", "id|group\na|x\nb|y", "id|Group\na|x\nb|z"))
    assert column(study, "group") == ["x", "z"] and says(study, "differs", "1 sample")


def test_the_usual_spellings_are_recognised(files):
    sheet = """
Name|sampleType|Plate|run_order|Treatment|Patient ID|Time Point
a|Pooled QC|P1|4|NA|NA|NA
b|Process Blank|P1|3|||
c|Std Bracket|P2|2|||
d|Plasma|P2|1|None|007|1
e|Unknown|P2|5|None|007|2
f|Sample|P2|6|Drug|008|1
"""
    study = md.read(*files("abcdef", sheet))
    assert list(study.types) == ["qc", "blank", "reference", "sample", "sample", "sample"]
    meant = study.samples.loc["d", ["batch", "order", "group", "subject", "time"]]
    assert meant.tolist() == ["P2", 1, "None", "007", 1]
    assert says(study, "'Plasma'", "study sample") and "Treatment" in study.samples


def test_where_no_column_is_clearly_the_group_the_candidates_are_proposed(files):
    sheet = "id|diet|sex|note\na|fat|f|1\nb|fat|m|2\nc|lean|f|3\nd|lean|m|4"
    study = md.read(*files("abcd", sheet))
    assert "group" not in study.samples and says(study, "'diet' and 'sex'")
    assert md.read(*files("abcd", sheet), columns={"diet": "group"}).levels("group") == [
        "fat",
        "lean",
    ]


def test_groups_that_differ_only_in_case_are_pointed_out(files):
    assert says(md.read(*files("ab", "id|group\na|Control\nb|control")), "'Control' and 'control'")


def test_types_come_from_clear_names_only_where_nothing_declares_them(files):
    names = ["QC_03", "Blank1", "59QC_1.raw", "QC_blank", "sysQC2", "Blanket", "AQC7", "case_pool"]
    study = md.read(*files(names))
    assert list(study.types) == ["qc", "blank", "qc", "blank", "reference", *["sample"] * 3]
    assert says(study, "sample names")
    assert set(md.read(*files(names), types_from_names=False).types) == {"sample"}
    declared = [["id", "type"], *([name, "sample"] for name in names)]
    assert set(md.read(*files(names, declared)).types) == {"sample"}


def test_order_is_taken_from_the_table_only_on_request(files):
    assert "order" not in md.read(*files("abc")).samples
    assert column(md.read(*files("abc"), row_order=True), "order") == ["1", "2", "3"]


def test_order_may_restart_in_each_batch(files):
    study = md.read(*files("abcd", "id|batch|order\na|10|1\nb|2|2\nc|2|1\nd|10|2"))
    assert list(study.samples.index[study.run_order]) == ["c", "b", "a", "d"]
    assert says(md.read(*files("ab", "id|order\na|1\nb|1")), "share their place")


@pytest.mark.parametrize(
    "times",
    [
        ["2025-02-01T00:10:00", "2025-01-31 09:00", "2025-01-31 23:50"],
        ["01/02/2025 00:10", "31/01/2025 09:00", "31/01/2025 23:50"],
        ["2/1/25 12:10 AM", "1/31/25 9:00 AM", "1/31/25 11:50 PM"],
        ["01.02.2025 00:10", "02.01.2025 09:00", "03.01.2025 23:50"],
        ["01-Feb-2025 00:10:00", "31-Jan-2025 09:00:00", "31-Jan-2025 23:50:00"],
        ["45689.007", "45688.375", "45688.993"],
    ],
)
def test_order_may_be_an_acquisition_time(files, times):
    sheet = turned([["id", *"abc"], ["Acquired Time", *times]])
    assert column(md.read(*files("abc", sheet)), "order") == ["3", "1", "2"]


def test_order_may_be_a_time_in_a_workbook(files, tmp_path):
    rows = [["id", "order"], ["a", datetime(2025, 2, 1)], ["b", datetime(2025, 1, 2, 9, 30)]]
    assert column(md.read(*files("ab"), save(tmp_path / "s.xlsx", rows)), "order") == ["2", "1"]


def test_dates_that_could_give_two_orders_are_asked_about(files):
    both = files("ab", "id|Acquired Time\na|01/02/2025 10:00\nb|02/01/2025 10:00")
    assert "--dates" in refusal(*both)
    assert column(md.read(*both, dates="day_first"), "order") == ["2", "1"]


def test_an_order_that_cannot_be_understood_blocks_only_if_it_was_chosen(files):
    both = files("ab", "id|order|Acquired Time\na|1|2025-01-02 10:00\nb|last|2025-01-02 09:00")
    study = md.read(*both)
    assert says(study, "order of b is 'last'") and column(study, "order") == ["2", "1"]
    assert "order of b is 'last'" in refusal(*both, columns={"order": "order"})


XCALIBUR = "Bracket Type=4\nSample Type|File Name|Sample Name\nUnknown|b|x\nBlank|wash|x\nQC|a|x"


def test_a_sequence_gives_the_order_with_its_washes_counted(files):
    study = md.read(*files(["a.raw", "b.raw"], XCALIBUR))
    assert column(study, "order") == ["3", "1"] and list(study.types) == ["qc", "sample"]
    assert not study.not_acquired


def test_only_what_follows_the_last_injection_is_not_yet_acquired(files):
    assert md.read(*files("ab", XCALIBUR + "\nUnknown|c|x")).not_acquired == ("c",)
    assert md.read(*files("ab", "id|order\nc|9\na|1\nlost|2\nb|3")).not_acquired == ("c",)
    restarting = "id|batch|order\na|1|1\nb|1|2\nc|2|1"
    assert md.read(*files("ab", restarting)).not_acquired == ("c",)


def test_several_sequences_are_several_batches(files):
    study = md.read(*files("abc", XCALIBUR, "Bracket Type=4\nFile Name|Position\nc|A1"))
    assert (column(study, "batch"), column(study, "order")) == (["s0", "s0", "s1"], ["3", "1", "1"])


def test_a_worklist_is_joined_on_its_data_files(files, tmp_path):
    job = (
        "<JobData><SampleInfo><Name>x</Name><DataFileName>{}</DataFileName></SampleInfo></JobData>"
    )
    jobs = "".join(job.format(name) for name in (r"D:\Data\b.d", " ", r"D:\Data\a.d"))
    (worklist := tmp_path / "run.wkl").write_text(f"<WorklistManager>{jobs}</WorklistManager>")
    assert column(md.read(*files("ab"), worklist), "order") == ["2", "1"]
    with pytest.raises(md.MetaboDeskError, match="sequence after it"):
        md.run(md.read(worklist))


def test_a_sheet_can_be_read_by_itself(files):
    _, sheet, twice = files("a", "Class|Sample ID|Age\nNone|007|30\nQC|Q|", "id|group\na|x\na|y")
    found = read_sheet(sheet)
    assert found.loc["007"].to_dict() == {"type": "sample", "group": "None", "Age": 30}
    assert found.at["Q", "type"] == "qc"
    with pytest.raises(md.MetaboDeskError, match="row 3"):
        read_sheet(twice)


def test_a_sheet_without_a_header_is_refused(files):
    assert "a header is expected" in refusal(*files("abc", "a|x\nb|y\nc|x"))


def test_a_time_of_day_gives_the_order_only_with_its_date(files):
    sheet = "id|Acq. Date|Time\na|2025-01-02|01:10\nb|2025-01-01|23:20\nc|2025-01-02|00:05"
    assert column(md.read(*files("abc", sheet)), "order") == ["3", "1", "2"]
    study = md.read(*files("ab", "id|Time\na|23:10\nb|01:20"))
    assert not {"order", "time"} & set(study.samples) and says(study, "no date")


def test_a_flag_column_marks_the_qcs_unless_it_says_who_passed(files):
    assert list(md.read(*files("abc", "id|is_qc\na|no\nb|yes\nc|no")).types) == [
        "sample",
        "qc",
        "sample",
    ]
    assert set(md.read(*files("abc", "id|QC\na|1\nb|1\nc|0")).types) == {"sample"}


@pytest.mark.parametrize(
    ("words", "types"),
    [
        ("BQC TQC RQC SBLK SPL", "qc reference dilution blank sample"),
        ("TQC TQC LTR PBLK SPL", "qc qc reference blank sample"),
        ("LQC HQC CAL UBLK SPL", "control control calibrant blank sample"),
    ],
)
def test_only_one_material_is_the_qc(files, words, types):
    sheet = turned([["id", *"abcde"], ["Sample_Type", *words.split()]])
    assert list(md.read(*files("abcde", sheet)).types) == types.split()


def test_a_type_in_full_width_letters_is_that_type(files):
    sheet = [["sample", "type"], ["a", "\uff31\uff23"], ["b", "Sample"]]
    assert column(md.read(*files(["a", "b"], sheet)), "type") == ["qc", "sample"]
