"""What a normalization did to each injection."""

import numpy as np

from metabodesk.charts.chart import Axis, Chart, Facet, Guide, Layer, Line, Numbering
from metabodesk.charts.marks import strokes
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.charts.views.preprocessing.shared import some_features, step_input
from metabodesk.charts.views.quality.arrangement import arrange, sample_labels
from metabodesk.core.numerics import nanstats
from metabodesk.core.steps.normalize.base import EXTREME, Factors
from metabodesk.core.study.qc_metrics import measured_log2


@view("Factors", places={Workspace.STEP: 0}, rank=10, in_report=True)
def normalization_factors(scene: Scene, factors: Factors) -> Chart:
    study, y, extreme = scene.study, factors.log2, float(np.log2(EXTREME))
    layout = arrange(scene, study)
    layers: list[Layer] = [
        Guide("y", 0),
        *(Guide("y", side * extreme, colour="warn") for side in (-1, 1) if any(side * y > extreme)),
        *scene.sample_points(study, layout.x, y, size=5.5),
        sample_labels(study, layout.x, y, np.abs(y) > extreme, np.abs(y)),
    ]
    caption = "What each injection was divided by"
    if not np.isnan(factors.group_p):
        caption += f"; groups differ {factors.group_ratio:.2f}-fold (p = {factors.group_p:.2g})"
    axis = Axis("% of the median", numbering=Numbering.LOG2_AS_PERCENT)
    return layout.chart(axis, layers, caption)


@view("Before and after", places={Workspace.STEP: 1}, rank=10)
def normalization_spreads(scene: Scene, factors: Factors) -> Chart:
    layout, facets, scatter = arrange(scene, scene.study), list[Facet](), []
    for title, study in (("Before", step_input(scene)), ("After", scene.study)):
        logs = measured_log2(study, np.s_[:, some_features(study)])
        logs -= nanstats.median(logs[study.active_rows])
        logs[~study.active_rows] = np.nan
        _, low, middle, high, _ = nanstats.box_numbers(logs).T
        layers: tuple[Layer, ...] = (
            Line(*strokes(layout.x, low, layout.x, high), "faint", 1),
            *scene.sample_points(study, layout.x, middle, size=4),
        )
        y = Axis() if facets else Axis("log2 ratio")
        facets.append(layout.facet(y, layers, title))
        rsd = nanstats.rsd(np.exp2(logs[study.study_rows]))
        scatter.append(float(np.nan_to_num(nanstats.median(rsd))))
    before, after = scatter
    caption = f"Quartiles of each injection. Median RSD of samples {before:.0f}% → {after:.0f}%"
    return Chart(tuple(facets), caption, columns=2, share_y=True, choices=layout.choices)
