"""A recipe as a Python script that replays it."""

import os
from pathlib import Path

from metabodesk import __version__
from metabodesk.core.recipe.recipe import Recipe

_SCRIPT = '''\
"""Replays a recipe from MetaboDesk {version}.

Without arguments it runs on the project's data. Name a table and its sheets to run it on those.
"""

import sys
from pathlib import Path

import metabodesk as md

SCRIPT = Path(__file__).resolve()
RECIPE = \'\'\'
{recipe}\'\'\'

study = md.read(*(sys.argv[1:] or [SCRIPT.parent / {project!r}]))
result = md.run(study, md.Recipe.from_toml(RECIPE))
md.write_results(result, SCRIPT.with_name(SCRIPT.stem + "_results"))
print(result.summary())
'''


def replay_script(recipe: Recipe, project: Path, script: Path) -> str:
    """The script reads the project, since only that has the import options and later updates."""
    try:
        location = Path(os.path.relpath(project.resolve(), script.resolve().parent))
    except ValueError:  # on another Windows drive
        location = project.resolve()
    literal = recipe.to_toml().replace("\\", "\\\\").replace("'''", r"\'\'\'")
    return _SCRIPT.format(version=__version__, recipe=literal, project=location.as_posix())
