"""A plot as plain data. The window and the report each have one renderer for all of it.

Colours are `#rrggbb` or a role from `palette.ROLES`, which follows the light or dark theme.
A layer with a `name` appears in the legend. One with `ids` is linked to the selection.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import groupby
from typing import Literal

from metabodesk.core.numerics.arrays import Floats, Texts
from metabodesk.core.recipe.recipe import Recipe

Shape = Literal["circle", "diamond", "square", "triangle", "cross", "wedge", "star", "plus"]
Noun = Literal["sample", "feature"]


@dataclass(frozen=True, eq=False)
class Points:
    """A point has one id or, if it stands for a set, a tuple of them."""

    x: Floats
    y: Floats
    ids: Texts | None = None
    of: Noun = "sample"
    colour: str = "accent"
    shape: Shape = "circle"
    size: float = 7
    opacity: float = 0.85
    name: str = ""


@dataclass(frozen=True, eq=False)
class Line:
    """NaN breaks it, so one layer can hold many strokes."""

    x: Floats
    y: Floats
    colour: str = "ink"
    width: float = 1.5
    dashed: bool = False
    opacity: float = 1.0
    name: str = ""
    sample: str = ""  # a trace of this injection, along minutes; a click selects both
    lag: float = 0.0  # what to add to x for that injection's own minutes


@dataclass(frozen=True, eq=False)
class Area:
    """A filled polygon: a confidence band, an ellipse, a violin."""

    x: Floats
    y: Floats
    colour: str = "accent"
    opacity: float = 0.15
    name: str = ""


@dataclass(frozen=True, eq=False)
class Bars:
    """Rectangles. A bar has one id or, in a histogram, a tuple of all that it counts."""

    x0: Floats
    x1: Floats
    y0: Floats
    y1: Floats
    ids: Texts | None = None
    of: Noun = "feature"
    colour: str = "accent"
    opacity: float = 0.85
    name: str = ""


@dataclass(frozen=True, eq=False)
class Image:
    """Cell (row, column) is centred on x = column, y = row. NaN is left clear."""

    values: Floats
    low: float
    high: float
    colours: tuple[str, ...]  # evenly spaced stops from low to high
    row_ids: Texts | None = None
    rows_of: Noun = "feature"
    column_ids: Texts | None = None
    columns_of: Noun = "sample"
    name: str = ""  # titles a colour scale in the legend


@dataclass(frozen=True, eq=False)
class Labels:
    """Texts beside points, most important first: one that would overlap another is left out."""

    x: Floats
    y: Floats
    texts: tuple[str, ...]
    colour: str = "ink"
    side: Literal["any", "beside", "centre"] = "any"  # beside: right of the point, or else left
    chosen: bool = False  # by the user, so they come first and have leader lines

    @property
    def needed(self) -> bool:
        """Values and the user's own choice are, unlike the names that a view volunteers."""
        return self.chosen or self.side != "any"


@dataclass(frozen=True)
class Span:
    """A band over the whole height, such as a batch."""

    start: float
    end: float
    label: str = ""
    shaded: bool = True


@dataclass(frozen=True)
class Offer:
    """An edit of the recipe that a button, or a dropped guide, makes."""

    label: str
    change: Callable[[Recipe], Recipe]


@dataclass(frozen=True)
class Guide:
    """A line across the plot. Dragging one with a `parameter` sets that in the view's method;
    dropping one with an `offer` makes the edit that this gives for its position."""

    axis: Literal["x", "y"]
    value: float
    label: str = ""
    parameter: str = ""
    to_parameter: Callable[[float], float] = float
    while_dragging: Callable[[float], str] | None = None  # the label at a position: a live count
    colour: str = "muted"
    offer: Callable[[float], Offer] | None = None

    @property
    def movable(self) -> bool:
        return bool(self.parameter or self.offer)


Mark = Points | Line | Area | Bars | Image  # what can have an entry in the legend
Layer = Mark | Labels | Span | Guide


class Numbering(Enum):
    """What the numbers along an axis say of the values plotted."""

    LINEAR = auto()
    LOG10 = auto()  # 2 reads "100"
    LOG2 = auto()  # -1 reads "0.5"
    LOG2_AS_PERCENT = auto()  # of a ratio: -1 reads "50"


@dataclass(frozen=True)
class Axis:
    label: str = ""
    ticks: tuple[tuple[float, str], ...] | None = None  # None numbers it; () leaves it bare
    limits: tuple[float, float] | None = None
    inverted: bool = False
    numbering: Numbering = Numbering.LINEAR
    per_injection: bool = False  # it has a place for each, so a report gives it the page's width
    name_room: float = 1  # for long names beside a vertical axis: so many times the usual width

    @property
    def ends(self) -> tuple[float, float]:
        """The limits from left to right, or from bottom to top, of an axis that has them."""
        assert self.limits
        return self.limits[::-1] if self.inverted else self.limits


@dataclass(frozen=True, eq=False)
class Facet:
    x: Axis
    y: Axis
    layers: tuple[Layer, ...]
    title: str = ""
    weight: float = 1.0  # its row's share of the height, and its column's of the width
    # Of a picture in three dimensions: its azimuth and elevation in radians, and it at any others.
    angles: tuple[float, float] | None = None
    seen_from: Callable[[float, float], Facet] | None = None

    def back_to_front(self) -> list[Layer]:
        """The layers as they are drawn: a large group first, so that it buries no small one."""

        def size_of_group(layer: Layer) -> int:
            if isinstance(layer, Points) and (layer.of, layer.shape) == ("sample", "circle"):
                return len(layer.x) if layer.name else 0
            return 0

        runs = groupby(self.layers, lambda layer: size_of_group(layer) > 0)
        return [layer for _, run in runs for layer in sorted(run, key=size_of_group, reverse=True)]


@dataclass(frozen=True)
class Choice:
    """A drop-down list in the panel's header. The view reads it back with `scene.choice`."""

    name: str
    options: tuple[str, ...]
    current: str
    shared: bool = False  # every panel with a list of this name follows it
    # Options that are sets of features: picking one selects it, and selecting one picks it.
    selects: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Chart:
    facets: tuple[Facet, ...]  # row by row
    caption: str = ""  # one line above the plot: what is shown, or the verdict on it
    columns: int = 1
    share_x: bool = False  # all facets have the same limits, and are zoomed together
    share_y: bool = False
    choices: tuple[Choice, ...] = ()
    hint: str = ""  # what the mouse can do; it follows the caption in the window only
    of_all_features: bool = False  # although its view follows the current one

    @classmethod
    def single(
        cls,
        x: Axis,
        y: Axis,
        layers: Iterable[Layer],
        caption: str = "",
        choices: tuple[Choice, ...] = (),
        hint: str = "",
    ) -> Chart:
        """A chart of one facet."""
        return cls((Facet(x, y, tuple(layers)),), caption, choices=choices, hint=hint)

    def seen_from(self, azimuth: float, elevation: float) -> Chart:
        facets = (f.seen_from(azimuth, elevation) if f.seen_from else f for f in self.facets)
        return replace(self, facets=tuple(facets))

    def legend(self) -> list[Mark]:
        """The first layer of each name."""
        named: dict[str, Mark] = {}
        for facet in self.facets:
            for layer in facet.layers:
                if isinstance(layer, Mark) and layer.name:
                    named.setdefault(layer.name, layer)
        return list(named.values())
