import os
import subprocess
import sys

import psutil

from metabodesk.cli import precompile

LATER_WORK = """
import metabodesk as md
from metabodesk.core.planning.example import example_study
from metabodesk.core.recipe.catalogue import analysis_kinds, step_kinds
from numba.core.event import install_recorder

study, steps = example_study(90, 25, 2), step_kinds()
classify = analysis_kinds()["classify"]
models = tuple(classify(model=name, name=name).preview() for name in ("forest", "boosting"))
with install_recorder("numba:compile") as compilations:
    for kind in ("serrf", "qc_rfsc", "qc_svr"):
        chain = steps[kind](), steps["impute_forest"](), steps["log"]()
        result = md.run(study, md.Recipe(steps=chain, analyses=models * (kind == "serrf")))
        assert kind != "serrf" or {"forest", "boosting"} <= set(result.tables)
print(len(compilations.buffer))
"""


def python(script):
    return subprocess.check_output([sys.executable, "-c", script], text=True).strip()


def test_the_first_window_has_everything_compiled_and_the_next_does_nothing(tmp_path, monkeypatch):
    for name in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA", "HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    before = set(psutil.Process().children())
    with precompile.precompiling():
        started = set(psutil.Process().children()) - before
        assert [child.wait() for child in started] == [0]
    assert python(LATER_WORK) == "0"
    with precompile.precompiling():
        assert set(psutil.Process().children()) <= before


def test_finding_the_methods_does_not_load_the_compiler():
    script = "import sys, metabodesk as md; md.Recipe.preset('standard'); print(*sys.modules)"
    assert "numba" not in python(script).split()
