"""The spectrum where a trace was clicked, or else at the current feature's apex."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from metabodesk.charts.chart import Axis, Chart, Facet, Labels, Layer, Line
from metabodesk.charts.marks import strokes
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.charts.views.chromatograms.lines import current_peaks, current_place, linked_sample
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Mask
from metabodesk.core.raw.run import Spectrum
from metabodesk.core.raw.run_set import RunSet
from metabodesk.core.raw.traces import Ion
from metabodesk.core.recipe.processed import Processed

_MOST_LABELS = 4
_NEAR_MINUTES = 0.15  # how far from the time an MS2 scan may be


@view("Spectrum", places={Workspace.CHROMATOGRAMS: 3}, rank=10, follows="scan")
def spectrum(scene: Scene, processed: Processed) -> Chart:
    runs = scene.raw_files.of(processed.raw)
    name, time, ion = _place(scene, runs)
    run = runs.runs[name]
    signs = {"Positive": 1, "Negative": -1} if len(run.polarities) > 1 else {"": 0}
    usual = "Negative" if ion and ion.polarity < 0 else ""
    sign, choices = scene.choose("Polarity", signs, usual, shared=True)
    if (survey := run.spectrum_at(time, sign)) is None:
        raise NotApplicable(f"The file of {name} has no MS1 spectra, as is usual for SRM.")
    if not len(survey.mz):
        raise NotApplicable(f"The spectrum of {name} at {time:.2f} min is empty.")
    decimals = 1 if run.is_unit_resolution else 4
    marked = survey.mz < 0
    if ion:
        marked = np.abs(survey.mz - ion.mz) <= ion.tolerance(run.is_unit_resolution)
    facets = [_facet(survey, marked, decimals, "")]
    precursor = ion.mz if ion else float(survey.mz[survey.intensity.argmax()])
    numbers = run.fragment_scans(precursor, time - _NEAR_MINUTES, time + _NEAR_MINUTES, sign)
    if len(numbers):
        fragments = run.spectrum(numbers[np.abs(run.scans["time"][numbers] - time).argmin()])
        title = f"MS2 of {fragments.precursor:.{decimals}f}"
        facets = [
            replace(facets[0], title="MS1"),
            _facet(fragments, fragments.mz < 0, decimals, title),
        ]
    return Chart(tuple(facets), f"{name} at {survey.time:.2f} min", len(facets), choices=choices)


def _place(scene: Scene, runs: RunSet) -> tuple[str, float, Ion | None]:
    """The injection and the time; and the current feature's ion, if that lies in its peak."""
    try:
        found = current_peaks(scene)
    except NotApplicable:
        if scene.time is None:
            raise NotApplicable("Click a trace to see the spectrum there.") from None
        return linked_sample(scene, runs.names), scene.time, None
    place, peaks = current_place(scene, found), found.peaks
    start, end = peaks.start[place], peaks.end[place]
    apex = float(np.nan_to_num(peaks.rt[place], nan=(start + end) / 2))
    time = apex if scene.time is None else scene.time
    return runs.names[place], time, found.ion if start <= time <= end else None


def _facet(spectrum: Spectrum, marked: Mask, decimals: int, title: str) -> Facet:
    mz, heights = spectrum.mz, spectrum.intensity
    layers: list[Layer] = [Line(*strokes(mz, 0 * mz, mz, heights), "muted", 1)]
    tops = np.ones(len(mz), bool)
    if spectrum.is_profile:
        layers = [Line(mz, heights, "muted", 1)]
        tops = (heights > np.roll(heights, 1)) & (heights >= np.roll(heights, -1))
    if marked.any():
        own = strokes(mz[marked], 0 * mz[marked], mz[marked], heights[marked])
        layers.append(Line(*own, "highlight", 2, name="Current feature"))
    named = np.flatnonzero(tops)[np.lexsort((-heights[tops], ~marked[tops]))][:_MOST_LABELS]
    layers.append(Labels(mz[named], heights[named], tuple(f"{m:.{decimals}f}" for m in mz[named])))
    top = float(heights.max(initial=0)) or 1
    return Facet(Axis("m/z"), Axis("Intensity", limits=(0, 1.2 * top)), tuple(layers), title)
