"""`metabodesk run`."""

from __future__ import annotations

from argparse import ArgumentParser
from pathlib import Path

from metabodesk.cli import COMMANDS
from metabodesk.core.pipeline import run
from metabodesk.core.recipe import Recipe
from metabodesk.io.reader import read
from metabodesk.io.results import write_results


def main(arguments: list[str]) -> int:
    parser = ArgumentParser("metabodesk run", description=COMMANDS["run"])
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="a table, then its sheets"
    )
    parser.add_argument("--recipe", metavar="PRESET_OR_FILE", default="standard")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR")
    options = parser.parse_args(arguments)
    is_preset = options.recipe in Recipe.preset_names()
    recipe = Recipe.preset(options.recipe) if is_preset else Recipe.load(options.recipe)
    result = run(read(*options.files), recipe)
    write_results(result, options.out)
    print(result.summary())
    return 0
