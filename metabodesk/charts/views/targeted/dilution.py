"""How a feature follows the dilution series."""

import numpy as np

from metabodesk.charts.chart import Axis, Chart, Layer, Points
from metabodesk.charts.layout.text import elided
from metabodesk.charts.marks import trend
from metabodesk.charts.palette import CATEGORIES
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.charts.views.preprocessing.shared import step_input
from metabodesk.core.errors import NotApplicable
from metabodesk.core.steps.filter.dilution import DilutionResponse
from metabodesk.core.study.qc_metrics import measured_linear
from metabodesk.core.study.units import quantity
from metabodesk.core.wording import capitalised, natural_key


@view("Dilution series", places={Workspace.STEP: 2}, rank=10, follows="feature")
def dilution_series(scene: Scene, response: DilutionResponse) -> Chart:
    study = step_input(scene)
    if scene.feature not in response.r.index:
        raise NotApplicable("Select a feature that reached this step, in any plot or table.")
    column = study.features.index.get_loc(scene.feature)
    x, y = response.amounts, measured_linear(study, (response.rows, column))
    ids, layers = study.samples.index.to_numpy(object)[response.rows], list[Layer]()
    for place, name in enumerate(sorted(set(response.series), key=natural_key)):
        at, colour = (response.series == name) & ~np.isnan(y), CATEGORIES[place % len(CATEGORIES)]
        title = f"Series {name}" if name else ""
        layers += trend(x[at], y[at], colour)
        layers.append(Points(x[at], y[at], ids[at], "sample", colour, "diamond", 8, name=title))
    r = response.r.iloc[column]
    caption = f"{elided(str(study.features['label'].iloc[column]), 40)} · "
    caption += "too rare to judge" if np.isnan(r) else f"r = {r:.3f}"
    caption += " (removed)" * (scene.feature not in scene.study.features.index)
    up = Axis(capitalised(quantity(study, scene.feature)))
    return Chart.single(Axis("Relative amount"), up, layers, caption)
