"""Each injection's retention shift, width change and mass error, against the limits."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from metabodesk.charts.chart import Axis, Chart, Guide, Layer
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.charts.views.quality.arrangement import arrange, sample_labels
from metabodesk.core.analyses.quality.acceptance import Acceptance
from metabodesk.core.analyses.quality.verdict import Quality
from metabodesk.core.errors import Need, NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.study.peak_measures import peak_measures


@view(
    "Retention and mass",
    source=(Quality,),
    places={Workspace.QUALITY: 1},
    rank=32,
    in_report=True,
)
def peak_stability(scene: Scene, acceptance: Acceptance) -> Chart:
    raw, table = scene.processed.raw, acceptance.figures.table
    if not (measures := [m for m in peak_measures(raw) if table[m.column].notna().any()]):
        raise NotApplicable(
            "The table gives no retention time for each value. The raw files do.", Need.RAW_FILES
        )
    layout, facets = arrange(scene, raw), []
    for measure in measures:
        y, limit = table[measure.column].to_numpy(float), getattr(acceptance.limits, measure.limit)
        layers: list[Layer] = [Guide("y", 0), *scene.sample_points(raw, layout.x, y, size=5)]
        # A limit far away would flatten the drift.
        if limit and nanstats.maximum(np.abs(y)) > limit / 3:
            upper = Guide("y", limit, "Limit", measure.limit, abs, colour="bad")
            layers += [upper, replace(upper, value=-limit, label="")]
            layers.append(sample_labels(raw, layout.x, y, np.abs(y) > limit, np.abs(y)))
        facets.append(layout.facet(Axis(), layers, measure.axis))
    caption = "Each injection's median over the features"
    return Chart(tuple(facets), caption, len(facets), share_x=True, choices=layout.choices)
