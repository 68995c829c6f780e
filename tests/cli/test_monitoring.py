import pandas as pd
import pytest

import metabodesk as md
from metabodesk.cli import main
from tests.assay_support import mode, mode_frames
from tests.monitoring_support import FAILED, GrowingFolder, GrowingTable, filled_history


def command(*words):
    return main([str(word) for word in words])


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("metabodesk.io.watching.settling.QUIET_SECONDS", 0)
    monkeypatch.setattr("metabodesk.io.watching.watch.LOOK_SECONDS", 0)
    return GrowingTable(tmp_path)


def feed(run, monkeypatch):
    """An injection comes at every third pause of the watch."""
    pauses = iter(range(15, 200))

    def pause(_):
        if (turn := next(pauses)) % 3 == 0:
            run.export(turn // 3)

    monkeypatch.setattr("metabodesk.io.watching.watch.time.sleep", pause)


def test_run_tells_a_failed_limit_by_its_exit_status_only_if_asked(run, capsys, tmp_path):
    run.export(21)
    words = "run", run.table, run.sheet, "--out", "results", "--no-report"
    assert command(*words, "--check-limits") == 3
    assert f"{FAILED} failed: total signal" in capsys.readouterr().out
    assert (tmp_path / "results" / "normalized.csv").exists()
    assert command(*words) == 0
    for text in (
        f'[[exclude]]\nsample = "{FAILED}"',
        '[[analysis]]\nkind = "quality"\nmax_signal_fold = 500',
    ):
        (tmp_path / "mine.toml").write_text(f"format = 1\n{text}")
        assert command(*words, "--check-limits", "--recipe", "mine.toml") == 0


def test_each_assay_is_held_to_the_limits_and_none_is_watched(run, capsys):
    values, sheet, features = mode_frames(2, 20)
    values.loc["S07"] /= 100
    both = md.combine(pos=mode(1, 20), neg=md.Study.from_frames(values, sheet, features))
    md.save_project(md.Project(both, md.Recipe()), "both.mdesk")
    assert command("run", "both.mdesk", "--out", "results", "--no-report", "--check-limits") == 3
    before, _, after = capsys.readouterr().out.partition("Acceptance limits of neg")
    assert "S07 failed" in after and "S07 failed" not in before
    assert command("watch", "both.mdesk") == 2 and "several assays" in capsys.readouterr().err


def test_a_control_far_from_its_concentration_is_a_failed_limit(run, capsys):
    rows = pd.DataFrame({"type": ["calibrant"] * 6 + ["control"] * 2 + ["sample"] * 3})
    rows["concentration"] = [1, 2, 5, 10, 20, 50, 8, 8, None, None, None]
    rows = rows.set_axis([*"ABCDEF", "Low1", "Low2", *"XYZ"]).rename_axis("sample")
    rows.to_csv(run.sheet)
    for found, status in ((8.1, 0), (12, 3)):
        amounts = pd.Series([1, 2, 5, 10, 20, 50, found, found - 0.1, 6, 7, 9], rows.index)
        pd.DataFrame({"Urea": 1000 * amounts, "Alanine": 300 * amounts}).to_csv(run.table)
        words = "run", run.table, run.sheet, "--recipe", "targeted", "--out", "results"
        assert command(*words, "--no-report", "--check-limits") == status, capsys.readouterr()


@pytest.mark.parametrize(("until", "injections"), [("fail", 13), ("complete", 21)])
def test_watch_waits_for_the_table_and_ends_as_asked(run, monkeypatch, capsys, until, injections):
    feed(run, monkeypatch)
    assert command("watch", run.table, run.sheet, "--until", until, "--save", "run.mdesk") == 3
    lines = [line[9:] for line in capsys.readouterr().out.splitlines()]
    assert [line[:9] for line in lines if "fail" in line.split(" (")[0][-4:]] == [f"{FAILED}: fail"]
    assert sum(line.endswith(": pass") for line in lines) == injections - 1
    assert len(md.load_project("run.mdesk").study.samples) == injections


def test_watch_goes_on_with_a_project_and_a_good_run_gives_0(run, monkeypatch):
    run.values = run.good
    run.export(4)
    md.save_project(md.Project(md.read(run.table, run.sheet), md.Recipe(seed=7)), "run.mdesk")
    feed(run, monkeypatch)
    assert command("watch", "run.mdesk", "--until", "complete", "--save", "run.mdesk") == 0
    project = md.load_project("run.mdesk")
    assert len(project.study.samples) == 21 and project.recipe.seed == 7
    assert "New: q21." in project.log[-1].text


def test_watch_takes_a_folder(run, tmp_path, capsys):
    raw = GrowingFolder(tmp_path)
    for name in raw.names:
        raw.acquire(name)
    words = "watch", raw.folder, raw.sheet, "--compounds", raw.compounds, "--ppm", 12
    assert command(*words, "--until", "complete") == 3
    assert f"{raw.failed}: fail" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["table.csv", "--until", "fail"], "needs a sheet"),
        (["table.csv", "sheet.csv"], "sheet.csv does not exist"),
        (["gone/table.csv"], "does not exist"),
        (["."], "needs a compound list"),
        ([".", "--compounds", "samples.csv"], "needs a column mz"),
        ([".", "--compounds", "samples.csv", "--keep-zeros"], "does not apply to raw files"),
        (["table.csv", "--save", "samples.csv"], "ends in .mdesk"),
        (["table.csv", "--save", "other.mdesk"], "exists already"),
    ],
)
def test_watch_refuses_what_it_would_wait_for_in_vain(run, tmp_path, capsys, words, message):
    (tmp_path / "other.mdesk").touch()
    assert command("watch", *words) == 2
    assert message in capsys.readouterr().err


def test_history_adds_notes_shows_and_removes(run, tmp_path, capsys):
    filled_history(tmp_path / "lab.sqlite")
    run.export(21)
    series = "lab.sqlite", "--instrument", "Q-TOF", "--method", "C18"
    adding = "history", "add", *series, run.table, run.sheet
    assert command(*adding) == 2 and "--date" in capsys.readouterr().err
    for day, answer in (("04", "Added 5"), ("05", "Updated 5"), ("05", "Nothing changed")):
        assert command(*adding, "--date", f"2025-05-{day}") == 0
        said = capsys.readouterr().out
        assert answer in said and f"table.csv (2025-05-{day})" in said
    assert command("history", "note", *series, "2025-05-07", "New column", "--new-baseline") == 0
    assert command("history", "show", "lab.sqlite") == 0
    said = capsys.readouterr().out
    assert "Note 1: 2025-05-07, New column (new baseline)" in said
    assert "In Study 3 (2025-03-03), 3 of 3 features failed" in said

    files = "--out", "all.csv", "--chart", "urea.svg", "--feature", "Urea"
    assert command("history", "show", "lab.sqlite", *files) == 2
    assert command("history", "remove", *series, "--study", "table.csv (2025-05-05)") == 0
    assert command("history", "remove", *series, "--note", 1) == 0
    assert command("history", "show", "lab.sqlite", *files) == 0
    assert len(pd.read_csv("all.csv")) == 4 * (36 * 3 + 12)
    assert "Mass error" in (tmp_path / "urea.svg").read_text("utf-8")
