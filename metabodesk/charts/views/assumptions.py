"""Whether the data suit the test."""

from dataclasses import replace
from functools import partial

import numpy as np

from metabodesk.charts.chart import Axis, Chart, Facet
from metabodesk.charts.marks import p_value_bars
from metabodesk.charts.notes import Note, Notes
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.core.analyses.univariate.assumptions import Assumptions, Checked, CheckedAssumptions
from metabodesk.core.numerics.arrays import Ints

_CHECKS = {"normality_p": "Normality", "equal_variance_p": "Equal variances"}
_NOTABLE = 0.2  # of features; chance alone gives 0.05
_LARGE_GROUP, _SMALL_GROUP = 25, 6
_assumption_view = partial(view, source=(Assumptions,), places={Workspace.STATISTICS: 3})


@_assumption_view("Assumptions: advice", rank=30)
def assumption_advice(scene: Scene, found: CheckedAssumptions) -> Notes:
    checked, choices = scene.choose("Analysis", found.by_analysis)
    notes = []
    for column, advice in (("normality_p", _normality), ("equal_variance_p", _variances)):
        if not np.isnan(share := checked.failing(column)):
            failing = checked.table.index[checked.table[column] < 0.05]
            notes.append(replace(advice(checked, share), features=tuple(failing)))
    if _sizes(checked).max() < _SMALL_GROUP:
        notes.append(
            Note(
                "With groups this small, these checks can detect little. The default test gains "
                "power by sharing variances across features; a rank test can hardly give a hit."
            )
        )
    caption = f"{checked.comparison.main.name}; by chance alone, 5% of features fail each check"
    return Notes(tuple(notes), caption, choices)


@_assumption_view("Assumptions: p-values", rank=31)
def assumption_histograms(scene: Scene, found: CheckedAssumptions) -> Chart:
    checked, choices = scene.choose("Analysis", found.by_analysis)
    table, facets = checked.table, []
    for column, title in _CHECKS.items():
        if column in table:
            title += f": {np.nan_to_num(checked.failing(column)):.0%} fail"
            across, layers = Axis("p", limits=(0, 1)), p_value_bars(table[column])
            facets.append(Facet(across, Axis("Features"), layers, title))
    caption = "Shapiro-Wilk and Brown-Forsythe tests: flat where the assumption holds"
    return Chart(tuple(facets), caption, len(facets), share_y=True, choices=choices)


def _sizes(checked: Checked) -> Ints:
    layout = checked.comparison.main.layout
    return np.array([len(layout.units)]) if layout.groups is None else np.bincount(layout.groups)


def _normality(checked: Checked, share: float) -> Note:
    fact, comparison = f"{share:.0%} of features are not normal.", checked.comparison
    if comparison.test.ranked:
        return Note(f"{fact} A test on ranks does not need them to be.", "good")
    if share < _NOTABLE:
        return Note(f"{fact} That is few enough for this test.", "good")
    if comparison.cohort.study.scale.kind == "linear" and not comparison.test.on_logs:
        return Note(f"{fact} Intensities are skewed: add a Log step to the recipe.", "warn")
    if _sizes(checked).min() >= _LARGE_GROUP:
        return Note(
            f"{fact} With this many samples slight departures show, and the test tolerates them. "
            "Look at the values of the hits that you report."
        )
    return Note(
        f"{fact} Look for an outlying sample, or confirm the hits with a test on ranks.", "warn"
    )


def _variances(checked: Checked, share: float) -> Note:
    fact, sizes = f"{share:.0%} of features have unequal variances.", _sizes(checked)
    if checked.comparison.test.own_variances:
        return Note(f"{fact} This test allows for that.", "good")
    if share < _NOTABLE:
        return Note(f"{fact} That is few enough for this test.", "good")
    if sizes.max() <= 1.5 * sizes.min():
        return Note(f"{fact} The groups are of similar size, which limits the harm.")
    return Note(f"{fact} In groups of unequal size that misleads this test: use Welch's.", "warn")
