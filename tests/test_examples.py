"""The examples in the public docstrings, and in the manual's page on Python, must run."""

import doctest
import inspect
import re
from datetime import datetime
from enum import Enum
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.planning.raw_signal import Scan
from metabodesk.core.resources import MANUAL
from metabodesk.io.exporting.mzml import write_mzml
from tests.support import small_frames


def public_api():
    """Each public function and class, and the methods that a class's docstring names."""
    for name in dir(md):
        item = getattr(md, name)
        if inspect.isfunction(item):
            yield name, item
        elif inspect.isclass(item) and not issubclass(item, Exception | Enum):
            yield name, item
            for word in re.findall(r"`(\w+)`", item.__doc__ or ""):
                if callable(method := getattr(item, word, None)):
                    yield f"{name}.{word}", method


def code_blocks(language, name="command-line.md"):
    page = (MANUAL / name).read_text("utf-8")
    blocks = re.findall(rf"^```{language}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert blocks
    return blocks


PUBLIC = dict(public_api())


@pytest.fixture
def study_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for frame, name in zip(small_frames(), ("table.csv", "samples.csv"), strict=True):
        frame.to_csv(name, index_label="sample")
    peak = [
        Scan(s, np.array([205.0972]), np.exp([9 - (s - 120) ** 2 / 18])) for s in range(100, 140)
    ]
    write_mzml(Path("raw/QC_01.mzML"), peak, datetime(2024, 3, 4))
    write_mzml(Path("linked/qc02.mzML"), peak, datetime(2024, 3, 4))
    Path("compounds.csv").write_text("name,mz,rt\ntryptophan,205.0972,2.1\n")


@pytest.mark.parametrize("name", PUBLIC)
def test_every_parameter_is_described(name):
    """A description starts a line with `name:`, or with `name, other:` for several."""
    starts = re.findall(r"^ *([\w, ]+): \S", PUBLIC[name].__doc__ or "", re.MULTILINE)
    described = {word for start in starts for word in start.split(", ")}
    assert set(inspect.signature(PUBLIC[name]).parameters) - {"self"} - described == set()


@pytest.mark.parametrize("name", PUBLIC)
def test_every_docstring_has_an_example_that_runs(name, study_folder):
    imported = {"md": md, "pd": pd, "Path": Path}
    test = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__ or "", imported, name, None, 0)
    assert test.examples, f"{name} has no example"
    assert not doctest.DocTestRunner(verbose=False).run(test).failed


@pytest.mark.parametrize("page", ["command-line.md", "monitoring.md", "figures.md"])
def test_the_python_in_the_manual_runs(study_folder, page):
    variables = {}
    for block in code_blocks("python", page):
        exec(block, variables)


def test_the_recipes_in_the_manual_run(study_folder):
    for block in code_blocks("toml"):
        result = md.run(md.read("table.csv", "samples.csv"), md.Recipe.from_toml(block))
        assert all(done.tables for done in result.analyses)
