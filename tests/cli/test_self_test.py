"""`packaging/bootstrap.py wheel` and `packaging/freeze.py` run the whole self-test."""

import subprocess
import sys

from metabodesk.cli import main
from metabodesk.cli.self_test import SelfTest


def test_a_broken_part_fails_the_self_test_and_the_rest_still_runs(monkeypatch, capsys):
    monkeypatch.setattr("metabodesk.report.figure.render", lambda *_: b"")
    monkeypatch.setattr(SelfTest, "checks", lambda s: {"figures": s.figures, "import": s.importing})
    assert main(["--self-test"]) == 1
    told = capsys.readouterr().out
    assert "FAILED  figures" in told
    assert "ok      import" in told


def test_the_window_of_the_self_test_fills(tmp_path):
    script = "import sys, pathlib, metabodesk.cli.self_test as t; "
    script += "print(t.SelfTest(pathlib.Path(sys.argv[1])).window())"
    told = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    assert "panels drawn" in told
