"""Levey-Jennings charts: one feature over time, with a facet for each measure."""

from collections.abc import Iterator

import numpy as np

from metabodesk.charts.chart import (
    Area,
    Axis,
    Chart,
    Facet,
    Guide,
    Layer,
    Line,
    Numbering,
    Points,
    Shape,
)
from metabodesk.charts.marks import strokes
from metabodesk.core.analyses.quality.acceptance import FAIL, PASS, WARN
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.monitoring.control_chart import (
    BASELINE_SIZE,
    MEASURES,
    NOT_FOUND,
    UNJUDGED,
    Record,
)
from metabodesk.core.monitoring.events import when_in_words
from metabodesk.core.monitoring.westgard import RULES, WARNING_RULE
from metabodesk.core.numerics import nanstats
from metabodesk.core.wording import listing, suggestion

_UNITS = {"rt": " min", "width": " min", "mass_error": " ppm"}
_MOST_DATES = 7
_MARKS: dict[int, tuple[str, str, Shape, float]] = {
    UNJUDGED: ("Not judged", "muted", "circle", 5),
    PASS: ("Pass", "good", "circle", 5),
    WARN: ("Warn", "warn", "triangle", 8),
    FAIL: ("Fail", "bad", "square", 6),
}


def levey_jennings(record: Record, feature: str) -> Chart:
    """Injections are evenly spaced, since a run takes hours and weeks lie between runs.

    A point's id is its row in the record.
    """
    if feature not in record.features:
        raise MetaboDeskError(
            f"{record.material} has no feature '{feature}'. {suggestion(feature, record.features)}"
        )
    column, across = record.features.index(feature), _dates(record)
    shown = [
        name
        for name, control in record.controls.items()
        if name == "intensity" or not np.isnan(control.values[:, column]).all()
    ]
    facets = tuple(_facet(record, name, column, across, name == shown[0]) for name in shown)
    return Chart(
        facets, f"{feature} in {record.material}: {_verdict(record, column)}", share_x=True
    )


def _facet(record: Record, measure: str, column: int, across: Axis, is_first: bool) -> Facet:
    marks = *_limits(record, measure, column), *_values(record, measure, column)
    heights = np.concatenate([mark.y for mark in marks])
    low, high = float(nanstats.minimum(heights)), float(nanstats.maximum(heights))
    for_notes = 0.15 * (is_first and bool(record.events))
    up = Axis(
        limits=(low - 0.07 * (high - low), high + (0.07 + for_notes) * (high - low)),
        numbering=Numbering.LOG10 if measure == "intensity" else Numbering.LINEAR,
    )
    return Facet(across, up, (*_events(record, is_first), *marks), _title(record, measure, column))


def describe_point(record: Record, feature: str, row: int) -> str:
    column, injection = record.features.index(feature), record.injections.iloc[row]
    lines = [f"{injection['injection']}, {when_in_words(injection['time'])}", injection["study"]]
    for name, control in record.controls.items():
        value, z, rules = (
            of[row, column] for of in (record.measures[name], control.z, control.rules)
        )
        parts = [
            f"{_number(value)}" * bool(np.isfinite(value)),
            f"{z:+.1f} SD" * bool(np.isfinite(z)),
        ]
        parts += [f"{r}: {RULES[r]}" if r in RULES else r for r in rules.split(", ")]
        if said := ", ".join(filter(None, parts)):
            lines.append(f"{MEASURES[name]} {said}")
    return "\n".join(lines)


def _title(record: Record, measure: str, column: int) -> str:
    """With the latest baseline."""
    control, title, unit = record.controls[measure], MEASURES[measure], _UNITS.get(measure, "")
    mean, sd = control.mean[-1, column], control.sd[-1, column]
    if np.isnan(sd):
        still = "" if np.isnan(mean) else ": not judged, since it does not vary in the baseline"
        return title + f" ({unit.strip()})" * bool(unit) + still
    if measure == "intensity":
        return f"{title}: mean {_number(10**mean)}, SD {10**sd - 1:.1%}"
    return f"{title}: mean {mean:.4g}{unit}, SD {sd:.2g}{unit}"


def _verdict(record: Record, column: int) -> str:
    """Of the latest study."""
    failures = []
    for name, control in record.controls.items():
        broken = [r for r, at in control.broken.items() if at[record.latest, column].any()]
        if rules := [rule for rule in broken if rule != WARNING_RULE]:
            failures.append(f"{MEASURES[name].lower()} ({', '.join(rules)})")
    if failures:
        return f"the latest study fails in {listing(failures)}"
    if any((c.grade[record.latest, column] > UNJUDGED).any() for c in record.controls.values()):
        return "the latest study is in control"
    if not record.sought[record.latest, column].any():
        return "it is not in the latest study"
    taken = record.controls["intensity"].baseline[record.periods[-1][0], column].sum()
    return f"not judged; the baseline has {taken} of {BASELINE_SIZE} injections"


def _dates(record: Record) -> Axis:
    days = np.datetime_as_string(record.times, "D")
    ticks: list[tuple[float, str]] = []
    for row in np.unique(days, return_index=True)[1]:
        if not ticks or row - ticks[-1][0] >= len(days) / _MOST_DATES:  # a shortened date is none
            ticks.append((float(row), str(days[row])))
    margin = 0.5 + 0.03 * len(days)
    return Axis("Injections in time order", tuple(ticks), (-margin, len(days) - 1 + margin))


def _events(record: Record, with_notes: bool) -> Iterator[Layer]:
    notes: dict[int, list[str]] = {}
    for event in record.events:
        notes.setdefault(record.first_row_from(event.time), []).append(event.note)
    for row, texts in notes.items():
        yield Guide("x", row - 0.5, "; ".join(texts) * with_notes, colour="accent")


def _limits(record: Record, measure: str, column: int) -> Iterator[Area | Line]:
    control = record.controls[measure]
    for rows, _ in record.periods:
        mean, sd = control.mean[rows.start, column], control.sd[rows.start, column]
        if np.isnan(sd):
            continue
        x = np.array([rows.start, rows.stop]) - 0.5
        taken = rows.start + np.flatnonzero(control.baseline[rows, column])
        left, right = taken[0] - 0.5, taken[-1] + 0.5
        corners = np.array([left, right, right, left]), mean + sd * np.array([-3, -3, 3, 3])
        yield Area(*corners, "accent", 0.1, "Baseline")
        yield Line(x, np.full(2, mean), "muted", 1, name="Mean")
        for times, colour in ((1, "faint"), (2, "warn"), (3, "bad")):
            y = mean + sd * np.array([-times, times])
            yield Line(*strokes(x[[0, 0]], y, x[[1, 1]], y), colour, 1, True, name=f"±{times} SD")


def _values(record: Record, measure: str, column: int) -> Iterator[Line | Points]:
    control = record.controls[measure]
    y, grade = control.values[:, column], control.grade[:, column]
    x, ids = np.arange(len(y), dtype=float), np.arange(len(y)).astype(str).astype(object)
    known = ~np.isnan(y)
    yield Line(x[known], y[known], "faint", 1)
    for level, (name, colour, shape, size) in _MARKS.items():
        if (at := known & (grade == level)).any():
            yield Points(x[at], y[at], ids[at], "sample", colour, shape, size, name=name)
    if (lost := control.broken[NOT_FOUND][:, column]).any():
        floor = nanstats.minimum(np.append(y, (control.mean - 4 * control.sd)[:, column]))
        yield Points(
            x[lost], 0 * x[lost] + floor, ids[lost], "sample", "bad", "cross", 9, name="Not found"
        )


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.4g}"
