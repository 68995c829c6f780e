import errno
import hashlib
import os
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.cli import main
from tests.support import small_frames

VALUES, SHEET = small_frames()
EXCLUDING = '[[exclude]]\nsample = "qc06"\nreason = "=leak"\n[[step]]\nkind = "log"\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    VALUES.rename_axis("sample").to_csv("table.csv")
    SHEET.rename_axis("sample").to_csv("samples.csv")
    (tmp_path / "mine.toml").write_text(EXCLUDING)
    return tmp_path


def run(*words):
    return main(["run", *words, "--no-report"])


def table(path):
    return pd.read_csv(path, index_col=0)


def test_the_standard_run_writes_everything_with_the_apis_numbers(folder, monkeypatch):
    monkeypatch.setattr("metabodesk.io.exporting.results._PART_CELLS", 300)  # as for a large study
    assert main(["run", "table.csv", "samples.csv", "--out", "a/b"]) == 0
    names = [
        "processed",
        "normalized",
        "samples",
        "features",
        "removed",
        "imputed",
        "pca",
        "compare",
    ]
    expected = {*(f"{name}.csv" for name in names), "recipe.toml", "project.mdesk", "report.html"}
    assert expected <= {path.name for path in (folder / "a/b").iterdir()}

    result = md.run(md.read("table.csv", "samples.csv"))
    processed = table("a/b/processed.csv")
    assert processed.index.name == "sample"
    assert list(processed.index) == list(SHEET.index[SHEET["type"] != "blank"])
    np.testing.assert_allclose(processed, result.study.values, rtol=1e-12)
    np.testing.assert_allclose(table("a/b/normalized.csv"), result.study.linear(), rtol=1e-12)
    assert list(table("a/b/features.csv").index) == list(processed.columns)
    assert list(table("a/b/samples.csv").index) == list(processed.index)
    assert {"blank01", "blank27"} <= set(table("a/b/removed.csv").index)
    gaps = VALUES.loc[processed.index, processed.columns].isna().stack()
    imputed = table("a/b/imputed.csv")["feature"]
    assert set(imputed.items()) == set(gaps.index[gaps])
    assert md.Recipe.load("a/b/recipe.toml") == md.Recipe.preset("standard")
    report = (folder / "a/b/report.html").read_text("utf-8")
    for name in ("table.csv", "a/b/recipe.toml"):
        assert hashlib.sha256((folder / name).read_bytes()).hexdigest() in report


def test_none_keeps_everything_and_import_options_apply(folder):
    VALUES.fillna(0).rename_axis("sample").to_csv("table.csv")
    assert run("table.csv", "samples.csv", "--recipe", "none", "--keep-zeros", "--out", "a") == 0
    np.testing.assert_allclose(table("a/processed.csv"), VALUES.fillna(0), rtol=1e-12)
    assert table("a/removed.csv").empty
    assert not (folder / "a/report.html").exists()


def test_a_project_runs_its_own_recipe_without_its_sources(folder):
    run("table.csv", "samples.csv", "--recipe", "mine.toml", "--out", "a")
    assert table("a/removed.csv").at["qc06", "reason"] == "'=leak"
    (folder / "table.csv").unlink()
    assert run("a/project.mdesk", "--out", "b") == 0
    assert (folder / "b/processed.csv").read_bytes() == (folder / "a/processed.csv").read_bytes()
    assert [entry.text for entry in md.load_project("b/project.mdesk").log] == [
        "Excluded qc06: =leak"
    ]
    run("a/project.mdesk", "--recipe", "none", "--out", "c")
    assert len(table("c/processed.csv")) == len(VALUES)


def test_another_projects_recipe_comes_without_its_exclusions():
    run("table.csv", "samples.csv", "--recipe", "mine.toml", "--out", "a")
    run("table.csv", "samples.csv", "--recipe", "a/project.mdesk", "--out", "b")
    assert table("b/processed.csv").at["qc06", "f00"] == pytest.approx(
        np.log2(VALUES.at["qc06", "f00"])
    )


def test_the_results_can_be_opened_again():
    run("table.csv", "samples.csv", "--recipe", "mine.toml", "--out", "a", "--export", "w4m")
    for files in (("normalized.csv", "samples.csv", "features.csv"), ("w4m_dataMatrix.tsv",)):
        study = md.read(*(f"a/{name}" for name in files))
        np.testing.assert_allclose(study.values, VALUES.loc[study.samples.index], rtol=1e-12)


@pytest.mark.parametrize(
    "words",
    [
        ("table.csv", "samples.csv", "--recipe", "none", "--out", "."),
        ("table.csv", "--recipe", "a/recipe.toml", "--out", "a"),
        ("a/project.mdesk", "--out", "a"),
        ("a/project.mdesk", "--out", "."),
    ],
)
def test_nothing_is_written_where_an_input_would_be_replaced(words, folder, capsys):
    run("table.csv", "samples.csv", "--recipe", "none", "--out", "a")
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    assert run(*words) == 2
    assert "one of the input files" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in folder.rglob("*.*")} == before


def test_a_second_run_replaces_the_first_but_not_work_saved_from_the_window(folder, capsys):
    words = ("table.csv", "--recipe", "none", "--out", "a")
    run(*words)
    (folder / "a/compare.csv").touch()
    assert run(*words) == 0
    assert "not from this run: compare.csv" in capsys.readouterr().out
    project = md.load_project("a/project.mdesk")
    md.save_project(replace(project, layout={"workspace": "QUALITY"}), "a/project.mdesk")
    assert run(*words) == 2
    assert "saved from the window" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("table.csv", "--recipe", "standart", "--out", "a"), "Did you mean 'standard'?"),
        (("table.csv", "--recipe", "lost.toml", "--out", "a"), "lost.toml: cannot be read"),
        (("table.csv", "--out", "samples.csv"), "samples.csv: is a file"),
        (("table.csv", "--recipe", "none", "--out", "samples.csv/a"), "cannot be written"),
        (("lost.mdesk", "--out", "a"), "lost.mdesk: cannot be read"),
    ],
)
def test_bad_input_ends_with_status_2_and_one_message(words, message, capsys):
    assert run(*words) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_a_column_called_sample_does_not_pass_for_the_ids():
    SHEET.assign(sample="vial").rename_axis("filename").to_csv("samples.csv")
    assert run("table.csv", "samples.csv", "--recipe", "none", "--out", "out") == 0
    assert set(table("out/samples.csv")["sample (as given)"]) == {"vial"}


def test_an_impossible_folder_and_a_project_as_a_sheet_get_a_message(capsys):
    assert run("table.csv", "--recipe", "none", "--out", "x" * 300) == 2
    assert run("table.csv", "--recipe", "none", "--out", "out") == 0
    assert run("table.csv", "out/project.mdesk", "--out", "other") == 2
    assert "is a project, not a sheet" in capsys.readouterr().err


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("locked", ["normalized.csv", "recipe.toml", "project.mdesk"])
def test_results_are_replaced_together_or_not_at_all(folder, monkeypatch, capsys, locked):
    assert run("table.csv", "samples.csv", "--recipe", "mine.toml", "--out", "out") == 0
    before, rename = contents(folder / "out"), Path.replace

    def as_on_windows(source, target):
        if locked in (source.name, target.name):
            raise PermissionError(errno.EACCES, "it is in use")
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    assert run("table.csv", "samples.csv", "--out", "out") == 2
    assert locked in capsys.readouterr().err and contents(folder / "out") == before
    monkeypatch.setattr(Path, "replace", rename)
    assert run("table.csv", "samples.csv", "--out", "out") == 0
    assert not list((folder / "out").glob(".*")) and (folder / "out/compare.csv").exists()


def test_a_project_that_cannot_be_read_is_not_overwritten(folder, capsys):
    (folder / "out").mkdir()
    with zipfile.ZipFile(folder / "out/project.mdesk", "w") as archive:
        archive.writestr("project.json", '{"format": 99}')
    before = contents(folder / "out")
    assert run("table.csv", "--out", "out") == 2
    assert "format 99" in capsys.readouterr().err and contents(folder / "out") == before


def test_running_out_of_memory_gives_a_message(monkeypatch, capsys):
    monkeypatch.setattr("metabodesk.cli.run.Pipeline", lambda: np.empty(2**57))
    assert run("table.csv", "--out", "out") == 2
    assert "more memory than is free" in capsys.readouterr().err


def test_a_look_with_a_later_versions_key_still_gives_a_report(folder):
    look = {"colour_by": "batch", "shape_by": "sex"}
    md.save_project(
        md.Project(md.read("table.csv", "samples.csv"), md.Recipe(), look=look), "p.mdesk"
    )
    assert main(["run", "p.mdesk", "--out", "out"]) == 0 and (folder / "out/report.html").exists()


@pytest.mark.parametrize("header", [b"{'descr': ('", b"{\n  1\n 2", b"\0"])
def test_a_damaged_array_header_gives_a_message(capsys, header):
    md.save_project(md.Project(md.read("table.csv"), md.Recipe()), "p.mdesk")
    with zipfile.ZipFile("p.mdesk") as good, zipfile.ZipFile("bad.mdesk", "w") as bad:
        for name in good.namelist():
            damaged = b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header
            bad.writestr(name, damaged if name == "values.npy" else good.read(name))
    assert run("bad.mdesk", "--out", "out") == 2 and "is damaged" in capsys.readouterr().err


@pytest.mark.parametrize(("sheet", "status"), [("samples.csv", 0), ("absent.csv", 2)])
def test_as_a_process_it_ends_with_its_status_and_all_that_it_printed(sheet, status, capsys):
    words = ["run", "table.csv", sheet, "--out", "out", "--no-report"]
    buffered = os.environ | {"PYTHONUNBUFFERED": "", "PYTHONIOENCODING": "utf-8"}
    buffered["PYTHONPATH"] = str(Path(md.__file__).parents[1])
    done = subprocess.run(
        [sys.executable, "-m", "metabodesk", *words],
        capture_output=True,
        encoding="utf-8",
        env=buffered,
    )
    assert done.returncode == main(words) == status
    assert (done.stdout, done.stderr) == capsys.readouterr()


@pytest.mark.parametrize("name", ["processed.csv", "normalized.csv", "pca.csv", "recipe.toml"])
def test_files_written_side_by_side_are_all_dropped_if_one_fails(folder, name, capsys):
    (folder / "out" / name).mkdir(parents=True)
    assert run("table.csv", "samples.csv", "--out", "out") == 2
    assert f"{name}: cannot be written (it is a folder)" in capsys.readouterr().err
    assert [path.name for path in (folder / "out").iterdir()] == [name]


def test_a_run_without_a_console_ends_quietly(tmp_path):
    for frame, name in zip(small_frames(), ("table.csv", "samples.csv"), strict=True):
        frame.to_csv(tmp_path / name, index_label="sample")
    code = "import sys; from metabodesk.cli import program; sys.stdout = None; program()"
    done = subprocess.run(
        [
            sys.executable,
            "-c",
            code,
            "run",
            "table.csv",
            "samples.csv",
            "--out",
            "o",
            "--no-report",
        ],
        cwd=tmp_path,
        capture_output=True,
        env=os.environ | {"PYTHONPATH": str(Path(md.__file__).parents[1])},
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert (tmp_path / "o/compare.csv").exists()
