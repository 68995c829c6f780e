import csv

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.cli import main
from metabodesk.io.importing.reader import read_sheet
from metabodesk.io.project.project_file import Project, save_project
from tests.support import small_frames


@pytest.fixture(autouse=True)
def sheet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{n:03d},{'ab'[n % 2]},p{n // 2},A{n},é {n}" for n in range(30)]
    (tmp_path / "sheet.csv").write_text(
        "\n".join(["sample,group,subject,well,note", *rows]), "utf-8"
    )


def command(line):
    return main(line.split())


@pytest.mark.parametrize("name", ["plan.csv", "plan.xlsx"])
def test_the_importer_reads_a_plan_back(name):
    assert command(f"plan sheet.csv --out {name} --batch-size 16 --references 1") == 0
    planned = read_sheet(name)
    intensities = pd.DataFrame(np.random.default_rng(0).random((len(planned), 3)), planned.index)
    intensities.add_prefix("f").sort_index().to_csv("table.csv")
    samples = md.read("table.csv", name).samples.sort_values("order")
    assert samples.index.tolist() == planned.index.tolist()
    assert samples["order"].tolist() == list(range(1, len(samples) + 1))
    counts = {"sample": 30, "qc": 21, "blank": 2, "reference": 2}
    assert samples["type"].value_counts().to_dict() == counts
    assert samples.loc["007", ["group", "subject", "note"]].tolist() == ["b", "p3", "é 7"]
    assert set(samples["batch"]) == {"1", "2"}


def test_the_xcalibur_sequence_is_the_same_run(tmp_path):
    more = r"--position well --qc-position B1 --path D:\data --volume 2.5"
    assert command(f"plan sheet.csv --out plan.csv --xcalibur run.csv {more}") == 0
    assert (tmp_path / "plan.csv").read_text("utf-8").startswith("sample,type,batch,order,group,")
    first, *lines = (tmp_path / "run.csv").read_bytes().decode("ascii").split("\r\n")
    assert first.startswith("Bracket Type=4,")
    rows = {row["File Name"]: row for row in csv.DictReader(lines)}
    wanted = ("Sample Type", "Position", "Path", "Inj Vol")
    assert [rows["007"][key] for key in wanted] == ["Unknown", "A7", r"D:\data", "2.5"]
    assert [rows["QC_001"][key] for key in wanted[:2]] == ["QC", "B1"]
    columns = ["type", "order"]
    assert read_sheet("run.csv")[columns].equals(read_sheet("plan.csv")[columns])


@pytest.mark.parametrize("name", ["a/b", "=1+1", "S1"])
def test_a_name_that_no_raw_file_can_have_is_refused(name, tmp_path, capsys):
    (tmp_path / "odd.csv").write_text(f"sample,group\ns1,a\ns2,a\ns3,b\n{name},b\n")
    assert command("plan odd.csv --out plan.csv --xcalibur run.csv") == 2
    assert "Rename it in the sheet" in capsys.readouterr().err
    assert not (tmp_path / "plan.csv").exists()


def test_a_simulation_reads_back_and_serves_as_a_pilot(tmp_path, capsys):
    assert command("simulate --out s --injections 60 --features 80 --batches 2 --seed 3") == 0
    study, truth = md.read("s/intensities.csv", "s/samples.csv"), pd.read_csv("s/truth.csv")
    assert study.values.shape == (60, 80) and list(study.batches) == ["1", "2"]
    assert truth["feature"].tolist() == study.features.index.tolist()
    pilot = "s/intensities.csv s/samples.csv"
    assert command(f"simulate --out t --like {pilot} --copy peaks_and_run --features 80") == 0
    assert read_sheet("t/samples.csv").equals(study.samples)
    assert command(f"simulate --out s --like {pilot}") == 2
    assert command(f"power {pilot} --fold-change 2 --out power.csv") == 0
    assert pd.read_csv("power.csv")["power"].between(0, 1).all()
    assert command(f"trial {pilot} --repeats 1 --corrections= --against none --out r") == 0
    assert pd.read_csv("r/trial.csv")["recipe"].tolist() == ["This recipe", "No correction", "none"]
    assert "samples a group are needed" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("plan sheet.csv --out sheet.csv", "would be overwritten"),
        ("plan absent.csv --out plan.csv", "absent.csv"),
        ("plan sheet.csv --out plan.csv --batch-size 1", "sheet.csv: 'p0'"),
        ("simulate --out sheet.csv", "is a file"),
        ("simulate --out s --copy peaks", "--like"),
        ("simulate --out s --drift none --drifting 50", "--drifting has no effect"),
    ],
)
def test_bad_input_ends_with_one_message(line, message, capsys):
    assert command(line) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("command", ["simulate", "power"])
def test_the_files_behind_a_project_are_not_overwritten(command, tmp_path):
    values, sheet = small_frames()
    files = [tmp_path / "table.csv", tmp_path / "samples.csv"]
    values.rename_axis("sample").to_csv(files[0])
    sheet.rename_axis("sample").to_csv(files[1])
    project, before = tmp_path / "study.mdesk", files[1].read_bytes()
    save_project(Project(md.read(*files), md.Recipe()), project)
    words = ["--like", project, "--out", tmp_path]
    words = words if command == "simulate" else [project, "--out", files[1]]
    assert main([command, *map(str, words)]) == 2
    assert files[1].read_bytes() == before


def test_a_value_out_of_range_names_its_option(capsys):
    with pytest.raises(SystemExit, match="2"):
        command("simulate --out s --features 0")
    assert "--features: '0' must be a whole number from 1" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["plan", "simulate", "power", "trial"])
def test_help_lists_the_options(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        command(f"{name} --help")
    assert ("--fdr X" if name == "power" else "--seed N") in capsys.readouterr().out
