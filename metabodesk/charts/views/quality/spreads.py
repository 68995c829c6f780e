"""One box for each injection: its intensities, and its relative log abundance."""

from dataclasses import replace
from functools import partial

import numpy as np

from metabodesk.charts.chart import Axis, Chart, Guide, Layer
from metabodesk.charts.marks import boxes
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.charts.views.quality.arrangement import arrange, injection_groups
from metabodesk.core.analyses.quality.verdict import Quality, StageSpreads
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.study.units import quantity

_MOST_WHISKERS = 150  # more of them are a solid block
_spread_view = partial(view, source=(Quality,), places={Workspace.QUALITY: 1})


@_spread_view("Intensity boxes", rank=20)
def intensity_boxes(scene: Scene, spreads: StageSpreads) -> Chart:
    numbers = {name: stage.intensity for name, stage in spreads.stages.items()}
    # Raw and processed values share the axis.
    before, after = quantity(scene.processed.raw), quantity(scene.study)
    return _chart(
        scene, numbers, f"log2 {before if before == after else 'value'}", "Measured values", ()
    )


@_spread_view("Relative log abundance", rank=21, in_report=True)
def relative_log_abundance(scene: Scene, spreads: StageSpreads) -> Chart:
    numbers = {name: stage.relative for name, stage in spreads.stages.items()}
    caption = "Each feature against its median"
    return _chart(scene, numbers, "log2 ratio", caption, (Guide("y", 0),))


def _chart(
    scene: Scene, numbers: dict[str, Floats], unit: str, caption: str, extra: tuple[Layer, ...]
) -> Chart:
    raw = scene.processed.raw
    layout, ids = arrange(scene, raw), raw.samples.index.to_numpy(object)
    width = 0.8 * float(np.nan_to_num(nanstats.median(np.diff(np.unique(layout.x))), nan=1))
    raw_numbers, *_ = numbers.values()
    shown = scene.study.active_rows & ~np.isnan(layout.x) & ~np.isnan(raw_numbers[:, 2])
    shown &= scene.drawn(raw)
    if not shown.any():
        raise NotApplicable("There are no positive intensities to show.")
    choices = layout.choices
    if len(numbers) > 1:
        options = {"Raw and processed": numbers} | {name: {name: numbers[name]} for name in numbers}
        numbers, stages = scene.choose("Stages", options)
        choices = stages + choices
    facets = []
    for title, five in numbers.items():
        if shown.sum() > _MOST_WHISKERS:
            five = five[:, [1, 1, 2, 3, 3]]
        layers = list(extra)
        for kind in injection_groups(scene, raw):
            if (rows := kind.members & shown & ~np.isnan(five[:, 2])).any():
                # The quartiles of five sorted numbers are the middle three.
                box, *lines = boxes(layout.x[rows], five[rows], kind.colour, width, ids[rows])
                layers += [replace(box, name=kind.name, opacity=0.45), *lines]
        facets.append(layout.facet(Axis(unit), layers, title * (len(numbers) > 1)))
    return Chart(tuple(facets), caption, share_x=True, share_y=True, choices=choices)
