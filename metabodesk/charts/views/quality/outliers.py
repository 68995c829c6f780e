"""Suggested outliers, and the evidence for each."""

from functools import partial

import numpy as np

from metabodesk.charts.chart import Axis, Chart, Guide, Layer
from metabodesk.charts.marks import jitter
from metabodesk.charts.notes import Note, Notes
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.charts.views.quality.arrangement import row_axis, sample_labels
from metabodesk.core.analyses.quality.outliers import Outliers, Suggestions
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.wording import count

_MOST_LISTED = 60
_outlier_view = partial(view, source=(Outliers,))


def _caption(found: Suggestions) -> str:
    if not found.reasons:
        return "No injection stands out from the rest"
    return f"{count(len(found.reasons), 'injection')} suggested, not excluded"


@_outlier_view("Suggested outliers", places={Workspace.QUALITY: 1}, rank=15, in_report=True)
def suggested_outliers(scene: Scene, found: Suggestions) -> Chart:
    study = scene.study
    tests = [each for each in found.evidence.values() if not np.isnan(each.excess).all()]
    if not tests:
        raise NotApplicable("There are too few injections to detect outliers.")
    # The root keeps one far outlier from squeezing the rest against the axis.
    excess, offset = np.sqrt([test.excess for test in tests]), jitter(study.samples.index, 0.6)
    layers: list[Layer] = [Guide("x", 1, colour="bad")]
    for row, x in enumerate(excess):
        layers += scene.sample_points(study, x, row + offset, size=5.5)
    worst, row_of_worst = nanstats.maximum(excess), np.nan_to_num(excess).argmax(0)
    suggested = study.samples.index.isin(list(found.reasons))
    layers.append(sample_labels(study, worst, row_of_worst + offset, suggested, worst))
    end = 1.25 * max(float(nanstats.maximum(worst)), 1.1)
    marked = (0, 0.5, 2, 4) if end < 2.5 else (0, 4, 10, 25, 50, 100)
    ticks = ((1.0, "Limit"), *((float(np.sqrt(times)), f"{times:g}×") for times in marked))
    axis = Axis("Against the limit", ticks, (-0.05, end))
    return Chart.single(axis, row_axis(test.title for test in tests), layers, _caption(found))


@_outlier_view("Outlier evidence", places={Workspace.QUALITY: 3}, rank=60, in_report=True)
def outlier_evidence(scene: Scene, found: Suggestions) -> Notes:
    if not found.reasons:
        raise NotApplicable("No injection stands out from the rest.")
    notes = [
        Note(f"{name}: {why}.", "warn", "suggested_outliers", (name,))
        for name, why in list(found.reasons.items())[:_MOST_LISTED]
    ]
    if rest := tuple(found.reasons)[_MOST_LISTED:]:
        notes.append(Note(f"The table of outliers has {len(rest):,} more.", samples=rest))
    return Notes(tuple(notes), _caption(found))
