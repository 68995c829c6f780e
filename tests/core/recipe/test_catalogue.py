import subprocess
import sys

from metabodesk.core.recipe.analysis import Analysis
from metabodesk.core.recipe.catalogue import analysis_kinds, find_kind, step_kinds
from metabodesk.core.recipe.step import Step


def test_a_kind_is_found_where_the_whole_walk_finds_it():
    assert {kind: find_kind(Step, kind) for kind in step_kinds()} == step_kinds()
    assert {kind: find_kind(Analysis, kind) for kind in analysis_kinds()} == analysis_kinds()
    assert find_kind(Step, "pca") is find_kind(Analysis, "log") is find_kind(Step, "") is None


def test_the_standard_recipe_loads_no_other_method_and_nothing_that_draws():
    code = (
        "import sys, metabodesk as md, metabodesk.cli.run\n"
        "md.Recipe.preset('standard').to_toml()\n"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    kinds = step_kinds() | analysis_kinds()
    assert kinds["compare"].__module__ in loaded
    others = [kinds[kind].__module__ for kind in ("combat", "annotate", "calibrate", "plsda")]
    assert not {*others, "metabodesk.charts", "matplotlib", "scipy", "numba"} & set(loaded)
