"""Stores a lab's own list of compounds in a recipe."""

import re
from collections import defaultdict

import pandas as pd

from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.steps.annotate.annotate import annotating
from metabodesk.io.output import FilePath
from metabodesk.io.raw.compound_list import read_compound_list


def with_compounds(recipe: Recipe, compounds: FilePath | pd.DataFrame) -> Recipe:
    """Return the recipe with a lab's own list in its step `annotate`, which is added if need be.

    recipe: Any recipe. The list is stored in it, and replaces an earlier one.
    compounds: A table with `name`, `mz` (or `formula` and `adduct`) and `rt` in minutes.

    >>> own = pd.DataFrame({"name": ["Hippuric acid"], "mz": [178.051], "rt": [4.2]})
    >>> recipe = md.with_compounds(md.Recipe.preset("standard"), own)
    """
    return annotating(recipe, **own_list(compounds))[0]


def own_list(compounds: FilePath | pd.DataFrame) -> dict[str, tuple[object, ...]]:
    """As the step's parameters. A formula without an adduct is listed in both polarities."""
    signs = defaultdict[tuple[str, float, float], set[int]](set)
    for polarity in (1, -1):
        for target in read_compound_list(compounds, polarity).targets:
            name = re.sub(r"(?<!:[0-9])_[0-9]+$", "", target.name)
            signs[name, target.ion.mz, target.rt or 0.0].add(target.ion.polarity)
    entries = [(*entry, sum(own)) for entry, own in signs.items()]
    parameters = "list_names", "list_mz", "list_rt", "list_polarity"
    return dict(zip(parameters, zip(*entries, strict=True), strict=True))
