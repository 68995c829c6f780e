"""How the user wants things coloured. It changes no number, so it is not part of the recipe."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from metabodesk.charts.palette import CATEGORIES, SEQUENTIAL, category_colours
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.study.metadata import as_texts
from metabodesk.core.study.study import Study
from metabodesk.core.wording import capitalised, natural_key


@dataclass(frozen=True, eq=False)
class Category:
    name: str
    colour: str
    members: Mask
    of: str = ""  # its column, if its name alone would not say what it is

    @property
    def in_legend(self) -> str:
        column = capitalised(self.of) if self.of.islower() else self.of
        return f"{column} {self.name}" if column else self.name


def hit_sides(
    hits: Mask, effect: Floats, names: tuple[str, str] = ("Higher", "Lower")
) -> list[Category]:
    return [
        Category(names[0], "up", hits & (effect > 0)),
        Category(names[1], "down", hits & (effect < 0)),
    ]


@dataclass(frozen=True)
class Look:
    colour_by: str = "group"
    colour_features_by: str = ""
    shape_by: str = ""  # a second factor of the study samples
    order: dict[str, list[str]] = field(default_factory=dict)  # column: its levels
    colours: dict[str, dict[str, str]] = field(default_factory=dict)  # column: level: colour

    @classmethod
    def of(cls, study: Study) -> Look:
        """Before the user has chosen anything."""
        return cls("group" if "group" in study.samples else "batch")

    @classmethod
    def stored(cls, look: Mapping[str, Any]) -> Look | None:
        """From a project, which a later version may have given further keys."""
        known = {item.name: look[item.name] for item in fields(cls) if item.name in look}
        return cls(**known) if known else None

    def categories(self, column: pd.Series[Any]) -> list[Category]:
        """A column's levels in the user's order, or ranges where it holds many numbers.

        Give it the whole column, so that a colour means the same in every panel.
        """
        name = str(column.name)
        if pd.api.types.is_numeric_dtype(column) and column.nunique() > len(CATEGORIES):
            return _ranges(column)
        labels = as_texts(column)
        natural = sorted(set(labels) - {""}, key=natural_key)
        colours = dict(zip(natural, category_colours(len(natural)), strict=True))
        # Batches also go by "A" or "B2".
        is_bare = all(sum(map(str.isalpha, level)) <= (name == "batch") for level in natural)
        chosen = [level for level in self.order.get(name, []) if level in colours]
        colours |= self.colours.get(name, {})
        return [
            Category(level, colours[level], labels == level, name * is_bare)
            for level in dict.fromkeys([*chosen, *natural])
        ]


def _ranges(column: pd.Series[Any]) -> list[Category]:
    numbers = column.to_numpy(float)
    edges = np.nanquantile(numbers, np.linspace(0, 1, len(SEQUENTIAL) + 1))
    place = np.where(np.isnan(numbers), -1, np.searchsorted(edges[1:-1], numbers))
    return [
        Category(f"{low:.4g}–{high:.4g}", SEQUENTIAL[index], place == index, str(column.name))
        for index, (low, high) in enumerate(pairwise(edges))
        if (place == index).any()
    ]
