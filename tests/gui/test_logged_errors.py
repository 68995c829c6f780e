"""The suite's own alarm: an unexpected error fails the test in which it happens."""

import re
import subprocess
import sys
from pathlib import Path

CASES = """
import subprocess, sys
from PySide6.QtWidgets import QPushButton
from metabodesk.core.errors import MetaboDeskError
from metabodesk.gui.state.errors import explain

def test_explained():
    explain(KeyError())

def test_in_a_slot(qapp):
    button = QPushButton()
    button.clicked.connect(lambda: 1 / 0)
    button.click()

def test_in_the_hook():
    sys.excepthook(KeyError, KeyError(), None)

def test_in_another_program():
    code = "from metabodesk.gui.state.errors import explain; explain(KeyError())"
    subprocess.run([sys.executable, "-c", code], check=True)

def test_a_refusal():
    explain(MetaboDeskError("No."))

def test_on_purpose(take_logged_errors):
    explain(KeyError())
    assert "KeyError" in take_logged_errors()
"""


def test_only_unexpected_errors_fail_a_test(tmp_path):
    (cases := tmp_path / "test_cases.py").write_text(CASES)
    # macOS has no variable that moves the log of another program.
    left_out = ["-k", "not another_program"] * (sys.platform == "darwin")
    command = [sys.executable, "-m", "pytest", "-p", "tests.conftest", "-rfE", *left_out, cases]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    failed = set(re.findall(r"^(?:FAILED|ERROR) \S*::test_(\w+)", done.stdout, re.MULTILINE))
    expected = {"explained", "in_a_slot", "in_the_hook"}
    assert failed == (expected if left_out else {*expected, "in_another_program"}), done.stdout
