"""Fold changes by compound class and, of lipids, by chain length and double bonds."""

import numpy as np
import pandas as pd

from metabodesk.charts.chart import Axis, Bars, Chart, Guide, Image, Layer, Line, Points
from metabodesk.charts.comparisons import chosen_contrast, comparison_view
from metabodesk.charts.look import hit_sides
from metabodesk.charts.marks import jitter, named_axis, strokes
from metabodesk.charts.palette import DIVERGING, ROLES
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace
from metabodesk.core.analyses.univariate.findings import Comparison, Contrast
from metabodesk.core.errors import Need, NotApplicable
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.study.standards import internal_standards

_MOST_CLASSES = 30


def _classified(scene: Scene, contrast: Contrast) -> pd.DataFrame:
    """The features that have a class and an effect."""
    features = scene.study.features
    if "compound_class" not in features:
        raise NotApplicable("The features have no compound classes.", Need.COMPOUNDS)
    table = features.filter(["compound_class", "carbons", "double_bonds"])
    table = table.assign(effect=contrast.table[contrast.effect], is_hit=contrast.hits)
    table = table[~internal_standards(scene.study)].dropna(subset=["compound_class", "effect"])
    if table.empty:
        raise NotApplicable("No tested feature has a name that tells its class.")
    return table


@comparison_view("Fold changes by class", places={Workspace.BIOLOGY: 2}, rank=10, in_report=True)
def class_changes(scene: Scene, comparison: Comparison) -> Chart:
    contrast, choices = chosen_contrast(scene, comparison)
    table = _classified(scene, contrast)
    every = table["compound_class"].value_counts()
    most, how_many = scene.choose("Classes", {f"Largest {n}": n for n in (12, _MOST_CLASSES)})
    table = table[table["compound_class"].isin(every.index[:most])]
    medians = table.groupby("compound_class")["effect"].median().sort_values(ascending=False)
    x, hits = table["effect"].to_numpy(), table["is_hit"].to_numpy()
    y = medians.index.get_indexer(pd.Index(table["compound_class"])) + jitter(table.index)
    sides = hit_sides(hits, x)
    middle, rows = medians.to_numpy(), np.arange(float(len(medians)))
    layers: tuple[Layer, ...] = (
        Guide("x", 0),
        *scene.feature_points(table.index, x, y, sides),
        Line(*strokes(middle, rows - 0.4, middle, rows + 0.4), width=2, name="Median"),
    )
    names = named_axis((f"{name} ({every[name]})" for name in medians.index), inverted=True)
    caption = f"The largest {most} of {len(every)} classes" * (len(every) > most)
    return Chart.single(
        Axis(contrast.axis), names, layers, caption, choices + how_many * (len(every) > 12)
    )


@comparison_view("Lipid chains", places={Workspace.BIOLOGY: 3}, rank=20, in_report=True)
def lipid_chains(scene: Scene, comparison: Comparison) -> Chart:
    contrast, choices = chosen_contrast(scene, comparison)
    table = _classified(scene, contrast)
    if "carbons" not in table or (table := table.dropna(subset="carbons")).empty:
        raise NotApplicable("No feature is named like a lipid, such as PC 34:1.")
    classes = table["compound_class"].value_counts().index
    name, which = scene.choose("Lipid class", {name: name for name in classes})
    cells = (
        table[table["compound_class"] == name].reset_index().groupby(["carbons", "double_bonds"])
    )
    found = cells.agg(effect=("effect", "mean"), is_hit=("is_hit", "any"), ids=("feature", tuple))
    carbons, bonds = (found.index.get_level_values(level).to_numpy(int) for level in (0, 1))
    columns, rows = carbons - carbons.min(), bonds - bonds.min()
    values = np.full((rows.max() + 1, columns.max() + 1), np.nan)
    values[rows, columns] = found["effect"]
    reach, hits = float(found["effect"].abs().max()) or 1, found["is_hit"].to_numpy()
    x, y = columns.astype(float), rows.astype(float)
    layers: list[Layer] = [
        Image(values, -reach, reach, DIVERGING, name=contrast.axis.partition(",")[0]),
        # A frame, or a cell without a change could not be told from one without a lipid.
        Line(*_frames(x, y), "line", 1),
        Bars(x - 0.5, x + 0.5, y - 0.5, y + 0.5, found["ids"].to_numpy(), opacity=0),
        Points(
            x[hits], y[hits], colour=ROLES["ink"][0], size=4
        ),  # the cells are light in any theme
    ]
    across = named_axis(range(carbons.min(), carbons.max() + 1), "Carbons in the chains")
    up = named_axis(range(bonds.min(), bonds.max() + 1), "Double bonds")
    return Chart.single(
        across, up, layers, f"{name}, {contrast.name}. A dot marks a hit", which + choices
    )


def _frames(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    corners = np.array([[-1, 1, 1, -1, -1, np.nan], [-1, -1, 1, 1, -1, np.nan]]) / 2
    return (x[:, None] + corners[0]).ravel(), (y[:, None] + corners[1]).ravel()
