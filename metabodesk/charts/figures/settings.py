"""A figure as data: what each panel shows and how. It holds no result, so it follows the data."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import partial
from typing import Any, Literal, TypeVar

from metabodesk.charts.layout.page import TALLEST_MM
from metabodesk.charts.palette import ROLES
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.parameters import Settings, param

S = TypeVar("S", bound=Settings)
MOST_PANELS = 26  # one for each letter
_Count = Literal[1, 2, 3, 4, 5, 6]
_kept = partial(param, label="", help="", stored=True)
_limit = partial(param, None, unset="auto", help="In the numbers that the axis shows.")
_text = partial(param, "", unset="auto", help="Leave it empty for the plot's own words.")


@dataclass(frozen=True, kw_only=True)
class Tiles(Settings):
    """How a view of many small plots fills its panel."""

    across: _Count = param(3, "Plots across", "How many small plots stand side by side.")
    down: _Count = param(4, "Plots down", "How many rows of small plots a page has.")
    first: int = param(1, "Start at plot", "The number of the first one to show.", low=1)
    every_page: bool = param(
        True, "All pages in a PDF", "A figure of this panel alone continues on further pages."
    )


@dataclass(frozen=True, kw_only=True)
class Panel(Settings):
    """One view in a figure. docs/figures.md has the values that each setting takes.

    view: The view's id, such as `volcano`. `metabodesk figures --views` lists them.
    analysis: The name of its analysis in the recipe. It may be left out if only one fits.
    implicit: The recipe need not have that analysis, which is then run with its defaults.
    assay, step: The assay, and the step after which the data is shown; by default the last.
    feature, sample, time: The ids, and the minutes, for a view that shows a single one.
    angles: The azimuth and the elevation of a plot in three dimensions, in radians.
    removed: The feature may be one that a step removed.
    choices: The view's drop-down lists, each with its option.
    colour_by, shape_by, colour_features_by: Columns; by default, those of the project.
    heading, title, caption, x_label, y_label, legend: The texts.
    x_low, x_high, y_low, y_high: The ranges of the axes.
    own_labels, labelled: Whether the view labels points, and the ids of further ones to label.
    qcs, excluded: Whether these injections are drawn.
    mark_size, colour_scale: The size of points in percent, and the colours of a heat map.
    span, tiles: How many columns it takes, and the grid of a view of many small plots.

    >>> panel = md.Panel(view="box_plot", feature="f01", qcs=False)
    """

    view: str = _kept("")
    analysis: str = _kept("")
    implicit: bool = _kept(False)
    assay: str = _kept("")
    step: str = _kept("")
    feature: str = param("", "Feature", "The one to show.", stored=True)
    removed: bool = _kept(False)
    sample: str = param("", "Sample", "The one to show.", stored=True)
    time: float | None = _kept(None)
    choices: Mapping[str, str] = field(default_factory=dict)
    colour_by: str | None = _kept(None, unset="\0")
    shape_by: str | None = _kept(None, unset="\0")
    colour_features_by: str | None = _kept(None, unset="\0")
    labelled: tuple[str, ...] = param(
        (), "Labelled points", "The first have the best places.", stored=True
    )
    angles: tuple[float, ...] = _kept(())
    tiles: Tiles = field(default_factory=Tiles)

    heading: Literal["title_and_caption", "title", "caption", "none"] = param(
        "title_and_caption", "Above the plot", "The caption has the plot's facts, such as its AUC."
    )
    title: str = _text("Title")
    caption: str = _text("Caption")
    x_label: str = _text("X axis label")
    y_label: str = _text("Y axis label")
    x_low: float | None = _limit("X from")
    x_high: float | None = _limit("X to")
    y_low: float | None = _limit("Y from")
    y_high: float | None = _limit("Y to")
    legend: Literal["below", "right", "none"] = param("below", "Legend", "Where it stands.")
    mark_size: Literal[50, 75, 100, 125, 150, 200] = param(
        100, "Point size (%)", "Of the usual size."
    )
    colour_scale: Literal["auto", "blue_to_red", "purple_to_green", "viridis", "grey"] = param(
        "auto", "Heat map colours", "For a plot with a colour scale."
    )
    span: _Count = param(1, "Columns wide", "How many of the figure's columns it takes.")
    own_labels: bool = param(
        True, "The plot's own labels", "The names that it writes beside points, such as top hits."
    )
    qcs: bool = param(True, "Show QCs", "Hiding their points changes no result.")
    excluded: bool = param(True, "Show excluded samples", "They are the grey crosses.")

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "choices", _texts(self.choices, "choices"))
        object.__setattr__(self, "tiles", _made(Tiles, self.tiles))
        if len(self.angles) not in (0, 2):
            raise MetaboDeskError("'angles' must be an azimuth and an elevation.")

    @property
    def subject(self) -> tuple[object, ...]:
        """What it shows, whatever its style."""
        return self.view, self.analysis, self.assay, self.step, self.feature, self.choices


@dataclass(frozen=True, kw_only=True)
class Figure(Settings):
    """Panels on one page. Write it with `write_figure`; a project keeps what `stored` gives.

    name, panels: Its name in the project, and its Panels, row by row.
    width, height: In millimetres. Without a height, it takes what its panels need.
    columns, letters: How many panels stand side by side, and how they are lettered.
    font, font_size: `arial`, `helvetica`, `times` or `dejavu`, and the smallest text in points.
    dpi: The resolution of a PNG or TIFF, and of heat maps in the other formats.
    colours: Colours to replace in all panels, such as `{"up": "#aa0000"}`.

    >>> figure = md.Figure(panels=[md.Panel(view="pca_scores"), md.Panel(view="volcano")])
    """

    name: str = param("Figure 1", "Name", "Its name in the project, and that of its files.")
    width: float = param(183.0, "Width", "As it will be printed.", low=40, high=600, unit="mm")
    height: float | None = param(
        None,
        "Height",
        "Leave it empty to get what the panels need.",
        low=30,
        high=TALLEST_MM,
        unit="mm",
        unset="auto",
    )
    columns: _Count = param(2, "Panels across", "How many stand side by side.")
    letters: Literal["upper", "lower", "none"] = param(
        "upper", "Panel letters", "A single panel gets none."
    )
    font: Literal["arial", "helvetica", "times", "dejavu"] = param(
        "arial", "Font", "If it is not installed, a similar one is used."
    )
    font_size: Literal[5, 6, 7, 8, 9, 10, 12, 14, 18] = param(
        7, "Font size", "Of ticks and labels. Axis labels and titles are 1 larger.", unit="pt"
    )
    dpi: Literal[150, 300, 600, 1200] = param(
        300, "Resolution", "For PNG and TIFF, and for heat maps.", unit="dpi"
    )
    colours: Mapping[str, str] = field(default_factory=dict)
    panels: Sequence[Panel] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.name.strip():
            raise MetaboDeskError("A figure needs a name.")
        if not isinstance(self.panels, list | tuple) or len(self.panels) > MOST_PANELS:
            raise MetaboDeskError(f"A figure has a list of at most {MOST_PANELS} panels.")
        object.__setattr__(self, "panels", tuple(_made(Panel, panel) for panel in self.panels))
        object.__setattr__(self, "colours", _texts(self.colours, "colours"))
        for colour in (*self.colours, *self.colours.values()):
            if not re.fullmatch("#[0-9a-fA-F]{6}", colour) and colour not in ROLES:
                raise MetaboDeskError(f"'{colour}' is no colour. Write it like #1669b5.")

    def stored(self) -> dict[str, Any]:
        """Return it as JSON values, for `Project.figures`.

        >>> md.Figure(name="Hits", panels=[md.Panel(view="volcano")]).stored()["name"]
        'Hits'
        """
        return dict(json.loads(json.dumps(asdict(self))))


def restored(stored: Mapping[str, Any]) -> Figure:
    try:
        return _made(Figure, stored)
    except MetaboDeskError as error:
        raise MetaboDeskError(
            f"The figure '{stored.get('name')}' cannot be read by this version. {error}"
        ) from error


def _made(owner: type[S], given: object) -> S:
    """A setting that is not known is refused: without it, the figure might show something else."""
    if isinstance(given, owner):
        return given
    if not isinstance(given, Mapping):
        raise MetaboDeskError(f"{given!r} is not the settings of a {owner.__name__.lower()}.")
    if unknown := given.keys() - {declared.name for declared in fields(owner)}:
        raise MetaboDeskError(f"'{min(unknown)}' is not a known setting.")
    return owner(**given)


def _texts(given: object, name: str) -> dict[str, str]:
    if not isinstance(given, Mapping):
        raise MetaboDeskError(f"'{name}' must be a dictionary of texts.")
    return {str(key): str(value) for key, value in given.items()}
