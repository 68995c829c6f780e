"""How closely the errors of a time course follow each other."""

from __future__ import annotations

import numpy as np

from metabodesk.charts.chart import Axis, Chart
from metabodesk.charts.comparisons import chosen_contrast
from metabodesk.charts.marks import histogram
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.core.analyses.univariate.findings import Comparison
from metabodesk.core.analyses.univariate.time_course import TimeCourse
from metabodesk.core.errors import NotApplicable


@view("Autocorrelation", source=(TimeCourse,), places={Workspace.STATISTICS: 3}, rank=25)
def autocorrelation(scene: Scene, comparison: Comparison) -> Chart:
    if not (fitted := [c for c in comparison.contrasts if "autocorrelation" in c.table]):
        raise NotApplicable(
            "This needs subjects with three time points, and a test with AR(1) errors."
        )
    contrast, choices = chosen_contrast(scene, comparison, fitted)
    phi = contrast.table["autocorrelation"][contrast.table["p"].notna()]
    bars = histogram(phi.to_numpy(), np.linspace(0, 1, 21), phi.index.to_numpy(object))
    across = Axis("Correlation of errors one time step apart", limits=(0, 1))
    caption = f"Median {phi.median():.2f}, beyond what all values of a subject share"
    return Chart.single(across, Axis("Features"), (bars,), caption, choices)
