"""The current feature's ion: in all injections together, in each, and in the current one."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from metabodesk.charts.chart import Area, Axis, Chart, Facet, Guide, Layer, Line, Offer, Span
from metabodesk.charts.gallery import Gallery
from metabodesk.charts.notes import Note, Notes
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.charts.views.chromatograms.lines import (
    MINUTES,
    Pen,
    current_peaks,
    current_place,
    ion_name,
    pens,
    short_names,
)
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.raw.linked import FeaturePeaks
from metabodesk.core.raw.repairing import NO_SCALE, fill_missed, integrate_again
from metabodesk.core.raw.traces import Trace
from metabodesk.core.recipe.processed import Processed
from metabodesk.core.study.design_check import Level
from metabodesk.core.study.study import Origin
from metabodesk.core.wording import count, listing


@view("Extracted ion", places={Workspace.CHROMATOGRAMS: 1}, follows="feature")
def extracted_ion(scene: Scene, processed: Processed) -> Chart:
    found = current_peaks(scene)
    aligned, choices = scene.choose("Times", {"Aligned": True, "As acquired": False})
    traces = dict(
        zip(found.runs.names, zip(found.traces, found.shifts * aligned, strict=True), strict=True)
    )
    lines = []
    for name, pen in pens(scene).items():
        if name in traces:
            trace, lag = traces[name]
            lines.append(pen.trace(name, trace.times - lag, trace.intensity, len(traces), lag))
    if not any(line.y.any() for line in lines):
        raise NotApplicable(f"No raw file has any signal for {ion_name(scene, found)}.")
    seen = f"a peak in {found.peaks.found.sum():,} of {len(lines):,}"
    caption = f"{ion_name(scene, found)}: {'integrated again' if found.is_by_hand else seen}"
    if missed := found.missed(processed.raw).sum():
        caption += f", {missed:,} missed"
    layers: list[Layer] = [Span(found.start, found.end), *lines, *_bounds(scene, found, 0)]
    return Chart.single(MINUTES, Axis("Intensity"), layers, caption, choices)


def _bounds(scene: Scene, found: FeaturePeaks, shift: float) -> tuple[Guide, Guide]:
    """To drag, in an injection whose bounds come `shift` minutes after the median one's."""

    def offer(other: float, dropped: float) -> Offer:
        start, end = sorted((other, dropped - shift))
        repair = integrate_again(scene.processed, found.runs, found.feature, start, end)
        return Offer(f"Integrate {found.feature} again", lambda recipe: recipe.repairing([repair]))

    def bound(at: float, other: float) -> Guide:
        live = "{:.2f} min".format
        return Guide(
            "x", at + shift, while_dragging=live, colour="accent", offer=partial(offer, other)
        )

    return bound(found.start, found.end), bound(found.end, found.start)


def _states(processed: Processed, found: FeaturePeaks) -> list[str]:
    """What the table makes of each injection's peak, where that is not just a value."""
    raw, source = processed.raw, processed.source
    cells = found.rows(raw), raw.features.index.get_loc(found.feature)
    was_gap = np.isnan(
        source.values[found.rows(source), source.features.index.get_loc(found.feature)]
    )
    states = {
        "masked": raw.origin[cells] == Origin.MASKED,
        "missed peak": found.missed(raw),
        "no peak": np.isnan(raw.values[cells]),
        "filled": was_gap,
        "no clear peak": ~found.peaks.found & (not found.is_by_hand),
    }
    return list(np.select(list(states.values()), list(states), ""))


def _peak_layers(found: FeaturePeaks, place: int, trace: Trace, pen: Pen) -> list[Layer]:
    """The trace, over the area that is integrated."""
    peaks = found.peaks
    start, end, baseline = peaks.start[place], peaks.end[place], peaks.baselines[place]
    layers: list[Layer] = [Span(start, end)]
    if peaks.area[place] > 0:
        x = np.r_[start, trace.between(start, end).times, end]
        base = np.asarray(np.interp(x, baseline.times, baseline.intensity))
        y = np.interp(x, trace.times, trace.intensity).clip(base)
        layers.append(Area(np.r_[x, x[::-1]], np.r_[y, base[::-1]], pen.colour, 0.3))
    return [*layers, Line(trace.times, trace.intensity, pen.colour, 1.2)]


@view("Peak gallery", places={Workspace.CHROMATOGRAMS: 2}, rank=10, follows="feature")
def peak_gallery(scene: Scene, processed: Processed) -> Gallery:
    found = current_peaks(scene)
    names, traces, colours = found.runs.names, found.traces, pens(scene)
    states, heights = _states(processed, found), np.nan_to_num(found.peaks.tops)
    shared, scale = scene.choose("Heights", {"One scale": True, "Own scales": False})
    orders = {"By order": np.arange(len(names))}
    orders |= {"Gaps first": np.argsort([not state for state in states], kind="stable")}
    orders |= {"Tallest first": np.argsort(-heights, kind="stable")}
    places, order = scene.choose("Tiles", orders)
    titles = short_names(names)
    reach = 0.8 * (found.end - found.start)

    def tile(index: int) -> Facet:
        place = int(places[index])
        limits = found.peaks.start[place] - reach, found.peaks.end[place] + reach
        trace = traces[place].between(*limits)
        top = float(heights.max() if shared else trace.intensity.max(initial=0)) or 1
        clipped = replace(trace, intensity=trace.intensity.clip(max=1.05 * top))
        return Facet(
            replace(MINUTES, limits=limits),
            Axis(limits=(0, 1.05 * top)),
            tuple(_peak_layers(found, place, clipped, colours[names[place]])),
            " · ".join(filter(None, (states[place].capitalize(), titles[place]))),
        )

    ids = tuple(names[place] for place in places)
    return Gallery(ids, tile, ion_name(scene, found), order + scale, of="sample")


@view("Peak", places={Workspace.INSPECTOR: 1}, follows="cell")
def peak(scene: Scene, processed: Processed) -> Chart:
    found = current_peaks(scene)
    place = current_place(scene, found)
    name, trace = found.runs.names[place], found.traces[place]
    if len(trace.times) < 2:
        raise NotApplicable(f"{name} has no scans of {ion_name(scene, found)}.")
    layers = _peak_layers(found, place, trace, pens(scene)[name])
    layers += _bounds(scene, found, float(found.shifts[place]))
    apex = f"{found.peaks.rt[place]:.2f} min" if found.peaks.found[place] else "no apex"
    state = _states(processed, found)[place] or apex
    top = float(trace.intensity.max())
    if not found.peaks.found[place]:  # noise is shown beside the size of the others' peaks
        top = float(np.fmax(top, nanstats.median(found.peaks.height[found.peaks.found])))
    up = Axis("Intensity", limits=(-0.04 * top, 1.08 * top))
    return Chart.single(Axis("Minutes"), up, layers, f"{name}: {state}")


@view("Missed peaks", places={Workspace.CHROMATOGRAMS: 2}, rank=20, follows="feature")
def missed_peaks(scene: Scene, processed: Processed) -> Notes:
    found = current_peaks(scene)
    names, states = np.array(found.runs.names), np.array(_states(processed, found))
    sentences: dict[str, tuple[str, Level]] = {
        "missed peak": ("The table has a gap, but the raw signal has a peak, in", "warn"),
        "no peak": ("The table has a gap, and the raw signal has no peak, in", "info"),
        "filled": ("A gap was filled from the raw signal in", "info"),
        "no clear peak": ("The table has a value, but no peak stands out of the noise, in", "warn"),
    }
    notes = []
    for state, (sentence, level) in sentences.items():
        if samples := tuple(names[states == state].tolist()):
            text = f"{sentence} {count(len(samples), 'injection')}: {listing(samples)}."
            notes.append(Note(text, level, samples=samples))
            if state == "missed peak":
                notes[-1] = _with_filling(notes[-1], processed, found)
    all_well = Note("Every injection has a value in the table and a peak in its raw file.", "good")
    return Notes(tuple(notes) or (all_well,), ion_name(scene, found))


def _with_filling(note: Note, processed: Processed, found: FeaturePeaks) -> Note:
    try:
        filling = fill_missed(processed, found.runs, [found.feature])
    except NotApplicable as reason:
        return replace(note, text=f"{note.text} {reason}")
    if not filling.repairs:
        return replace(note, text=f"{note.text} They cannot be filled: {NO_SCALE}.")
    offer = Offer("Fill missed peaks", lambda recipe: recipe.repairing(filling.repairs))
    return replace(note, offer=offer)
