"""All that a view may read, with helpers that mark samples and features alike in every plot."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
import pandas as pd

from metabodesk.charts.chart import Choice, Points, Shape
from metabodesk.charts.look import Category, Look
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.raw.linked import RawFiles
from metabodesk.core.recipe.analysis import Analysed
from metabodesk.core.recipe.processed import Processed
from metabodesk.core.study.study import Study
from metabodesk.core.wording import listing

T = TypeVar("T")
TYPE_MARKS: dict[str, tuple[str, Shape, str]] = {
    "qc": ("QC", "diamond", "ink"),
    "reference": ("Reference", "square", "muted"),
    "calibrant": ("Calibrant", "triangle", "ink"),
    "control": ("Control", "square", "ink"),
    "dilution": ("Diluted pool", "diamond", "faint"),
    "blank": ("Blank", "triangle", "faint"),
}
FACTOR_SHAPES: tuple[Shape, ...] = ("circle", "wedge", "star", "plus")  # that no type has
_MOST_CATEGORIES = 40  # past this, colours cannot be told apart and only slow the drawing


def shape_columns(study: Study) -> list[str]:
    """The sample columns whose values can each get a shape."""
    return [
        name for name in study.samples.columns if 1 < len(study.levels(name)) <= len(FACTOR_SHAPES)
    ]


@dataclass(frozen=True, eq=False)
class Scene:
    processed: Processed  # ends with the selected step
    look: Look = field(default_factory=Look)
    feature: str | None = None  # the current ones
    sample: str | None = None
    choices: Mapping[str, str] = field(default_factory=dict)
    analysed: Analysed | None = None  # the analysis behind the view, if it has one
    raw_files: RawFiles = field(default_factory=RawFiles)
    time: float | None = None  # minutes, where the current sample's trace was clicked
    strict: bool = False  # a choice that is no longer offered is refused, as a figure needs
    qc_boxes: bool = True  # whether QCs get a place of their own beside the groups
    hidden: frozenset[str] = frozenset()  # injections that a figure leaves out
    low: bool = False  # whether its panel is too low to stack plots

    @property
    def cell(self) -> tuple[str | None, str | None]:
        return self.sample, self.feature

    @property
    def scan(self) -> tuple[str | None, str | None, float | None]:
        return self.sample, self.feature, self.time

    @property
    def study(self) -> Study:
        return self.processed.study

    @property
    def warnings(self) -> Mapping[str, str]:
        """Those of the analysis behind the view."""
        return self.analysed.result.warnings if self.analysed else {}

    def drawn(self, study: Study) -> Mask:
        """For boxes and heat maps, from which a figure cannot take an injection afterwards."""
        return ~study.samples.index.isin(self.hidden)

    def choice(self, name: str, options: Iterable[str], default: str = "") -> Choice:
        """What the user picked from these options; at first `default`, or the first of them."""
        known = tuple(options)
        wanted = (self.choices.get(name), default)
        if self.strict and name in self.choices and wanted[0] not in known:
            raise NotApplicable(
                f"{name}: '{wanted[0]}' is not offered for this data. Choose from {listing(known)}."
            )
        return Choice(name, known, next((o for o in wanted if o and o in known), known[0]))

    def choose(
        self, name: str, options: Mapping[str, T], default: str = "", *, shared: bool = False
    ) -> tuple[T, tuple[Choice, ...]]:
        """The value of the option that the user picked, and the list if it has several."""
        choice = replace(self.choice(name, options, default), shared=shared)
        return options[choice.current], (choice,) if len(options) > 1 else ()

    def feature_place(self) -> tuple[Study, int]:
        """The latest study that has the current feature, which a filter may have removed."""
        studies = [self.processed.source, *(stage.study for stage in self.processed.stages)]
        for study in reversed(studies):
            if self.feature in study.features.index:
                return study, int(study.features.index.get_indexer(pd.Index([self.feature]))[0])
        raise NotApplicable("Select a feature in any plot or table.")

    def categories(self, study: Study, column: str) -> list[Category]:
        """The levels of a sample column, with their colours, as masks over the study's rows."""
        raw = self.processed.raw.samples
        if column not in raw or not study.samples.index.isin(raw.index).all():
            return self.look.categories(study.samples[column]) if column in study.samples else []
        rows = raw.index.get_indexer(study.samples.index)
        return [replace(c, members=c.members[rows]) for c in self.look.categories(raw[column])]

    def sample_points(
        self,
        study: Study,
        x: Floats,
        y: Floats,
        rows: Mask | None = None,
        *,
        colour_by: str | None = None,
        size: float = 7,
    ) -> tuple[Points, ...]:
        """One mark for each of the study's `rows`: colour by column, shape by type."""
        ids = study.samples.index.to_numpy(object)
        shown = np.isfinite(x) & np.isfinite(y) & (True if rows is None else rows)
        categories = self.categories(study, colour_by or self.look.colour_by)
        if len(categories) > _MOST_CATEGORIES:
            categories = []
        # In a run without study samples, the references stand in for them and take the colours.
        stand_in = bool(categories) and "sample" not in study.types
        samples = study.rows("reference" if stand_in else "sample")
        usual: Shape = "square" if stand_in else "circle"
        size = _thinned(size, shown.sum(), 150)
        marks = [
            (g.members, g.in_legend, usual, g.colour) for g in split_samples(samples, categories)
        ]
        factor = self.categories(study, self.look.shape_by) if self.look.shape_by else []
        if 1 < len(factor) <= len(FACTOR_SHAPES):
            levels = zip(
                split_samples(samples, factor), (*FACTOR_SHAPES[: len(factor)], usual), strict=True
            )
            marks = [
                (members & level.members, f"{name}, {level.in_legend}", shape, colour)
                for level, shape in levels
                for members, name, _, colour in marks
            ]
        marks += [(study.rows(kind) & ~samples, *mark) for kind, mark in TYPE_MARKS.items()]
        marks.append((study.excluded, "Excluded", "cross", "muted"))
        return tuple(
            Points(x[at], y[at], ids[at], "sample", colour, shape, size, name=name)
            for members, name, shape, colour in marks
            if (at := members & shown).any()
        )

    def feature_points(
        self,
        ids: pd.Index[str],
        x: Floats,
        y: Floats,
        categories: Iterable[Category] = (),
        *,
        size: float = 6,
    ) -> tuple[Points, ...]:
        """One mark a feature, coloured by the user's chosen annotation, else by `categories`."""
        features, categories = self.study.features, list(categories)
        if self.look.colour_features_by in features and ids.isin(features.index).all():
            chosen = self.look.categories(features[self.look.colour_features_by])
            if len(chosen) <= _MOST_CATEGORIES:
                rows = features.index.get_indexer(ids)
                categories = [replace(c, members=c.members[rows]) for c in chosen]
        rest = np.ones(len(ids), bool) & ~np.any([c.members for c in categories], axis=0)
        shown, names = np.isfinite(x) & np.isfinite(y), ids.to_numpy(object)
        size = _thinned(size, shown.sum(), 250)
        return tuple(
            Points(
                x[at],
                y[at],
                names[at],
                "feature",
                c.colour,
                size=size,
                opacity=0.7,
                name=c.in_legend,
            )
            for c in [Category("", "faint" if categories else "accent", rest), *categories]
            if (at := c.members & shown).any()
        )


def split_samples(samples: Mask, categories: Sequence[Category]) -> list[Category]:
    """These samples by category, and last those that are in none."""
    rest = samples & ~np.any([c.members for c in categories], axis=0)
    name, colour = ("No label", "faint") if categories else ("Sample", "accent")
    groups = [replace(c, members=c.members & samples) for c in categories]
    return [*groups, Category(name, colour, rest)]


def _thinned(size: float, marks: int, many: int) -> float:
    """Smaller marks where there are more than `many`, so that they hide each other less."""
    share = float(np.clip((many / max(marks, 1)) ** 0.2, 0.65, 1))
    return min(size, max(round(2 * size * share) / 2, 3))
