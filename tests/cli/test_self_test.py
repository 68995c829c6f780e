"""`packaging/bootstrap.py wheel` and `packaging/freeze.py` run the whole self-test."""

from metabodesk.cli import main
from metabodesk.cli.self_test import SelfTest


def test_a_broken_part_fails_the_self_test_and_the_rest_still_runs(monkeypatch, capsys):
    monkeypatch.setattr("metabodesk.report.figure.render", lambda *_: b"")
    monkeypatch.setattr(SelfTest, "checks", lambda s: {"figures": s.figures, "import": s.importing})
    assert main(["--self-test"]) == 1
    told = capsys.readouterr().out
    assert "FAILED  figures" in told
    assert "ok      import" in told
