"""Each injection's raw QC metrics, against the acceptance limits."""

from dataclasses import replace
from functools import partial

import numpy as np

from metabodesk.charts.chart import (
    Axis,
    Chart,
    Facet,
    Guide,
    Image,
    Layer,
    Line,
    Numbering,
    Points,
    Shape,
)
from metabodesk.charts.marks import named_axis, strokes
from metabodesk.charts.palette import SEQUENTIAL
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.charts.views.quality.arrangement import (
    arrange,
    by_order,
    injection_groups,
    row_axis,
    sample_labels,
)
from metabodesk.core.analyses.quality.acceptance import FAIL, PASS, STATUSES, WARN, Acceptance
from metabodesk.core.analyses.quality.verdict import Quality
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.study.design_check import check_groups
from metabodesk.core.study.requirements import BLANKS, ORDER
from metabodesk.core.study.standards import STANDARDS
from metabodesk.core.wording import count

_GRADE_MARKS: dict[int, tuple[str, Shape, float]] = {
    PASS: ("good", "circle", 3.5),
    WARN: ("warn", "triangle", 8),
    FAIL: ("bad", "square", 8),
}
_LOWEST_RATIO = 2.0**-10  # where an injection with no signal is drawn
_injection_view = partial(view, source=(Quality,), places={Workspace.QUALITY: 1})


def _metric(acceptance: Acceptance, name: str) -> Floats:
    return acceptance.figures.table[name].to_numpy(float)


def _flagged(acceptance: Acceptance, *parameters: str) -> Mask:
    grades = [check.grade for check in acceptance.checks if check.parameter in parameters]
    flagged: Mask = np.max([0 * acceptance.grade, *grades], axis=0) > PASS
    return flagged


def _limit(acceptance: Acceptance, parameter: str) -> list[Guide]:
    value = getattr(acceptance.limits, parameter)
    return [] if value is None else [Guide("y", value, "Limit", parameter, colour="bad")]


@_injection_view("Total signal", rank=10, in_report=True)
def total_signal(scene: Scene, acceptance: Acceptance) -> Chart:
    raw = scene.processed.raw
    layout, total = arrange(scene, raw), _metric(acceptance, "total_signal")
    ratio = nanstats.ratio(total, nanstats.median(total[raw.active_rows]))
    if np.isnan(_metric(acceptance, "signal_ratio")).all():
        raise NotApplicable("These values are not intensities, so they have no total signal.")
    # Blanks lie far below, and have a plot of their own.
    y = np.where(raw.types == "blank", np.nan, np.log2(ratio.clip(_LOWEST_RATIO)))
    flagged = _flagged(acceptance, "max_signal_fold", "max_qc_signal")
    layers: tuple[Layer, ...] = (
        *scene.sample_points(raw, layout.x, y, size=6),
        sample_labels(raw, layout.x, y, flagged, np.abs(y)),
    )
    caption = "Raw values"
    if not np.isnan(rsd := nanstats.rsd(total[raw.rows("qc")])):
        caption += f"; the QCs' totals vary by {rsd:.1f}%"
    up = Axis("% of run median", numbering=Numbering.LOG2_AS_PERCENT)
    return layout.chart(up, layers, caption)


@_injection_view("Missing values", rank=12, in_report=True)
def missing_values(scene: Scene, acceptance: Acceptance) -> Chart:
    raw = scene.processed.raw
    layout, missing = arrange(scene, raw), _metric(acceptance, "missing")
    missing = np.where(raw.types == "blank", np.nan, missing)  # they lack most, by design
    if not (missing > 0).any():
        raise NotApplicable("No sample or QC lacks a value.")
    layers: tuple[Layer, ...] = (
        *scene.sample_points(raw, layout.x, missing, size=6),
        sample_labels(raw, layout.x, missing, _flagged(acceptance, "max_missing"), missing),
    )
    usual = np.nan_to_num(nanstats.median(missing[raw.active_rows]))
    caption = f"The typical injection lacks {usual:,.0f} of {count(len(raw.features), 'feature')}"
    return layout.chart(Axis("Missing features"), layers, caption)


@_injection_view("Pass, warn, fail", rank=11, in_report=True)
def acceptance(scene: Scene, acceptance: Acceptance) -> Chart:
    raw, checks = scene.processed.raw, acceptance.checks
    if not checks:
        raise NotApplicable("No acceptance limit applies: set one under Run quality.")
    layout, ids = arrange(scene, raw, blanks=True), raw.samples.index.to_numpy(object)
    grades = np.where(np.isnan(layout.x), -1, [check.grade for check in checks])
    marks = [
        ((grades == grade) & ~raw.excluded, *mark, STATUSES[grade].capitalize())
        for grade, mark in _GRADE_MARKS.items()
    ]
    marks.append(((grades >= PASS) & raw.excluded, "muted", "cross", 7, "Excluded"))
    layers = []
    for cells, colour, shape, size, name in marks:
        check_rows, at = np.nonzero(cells)
        if len(at):
            x, y = layout.x[at], check_rows.astype(float)
            layers.append(Points(x, y, ids[at], "sample", colour, shape, size, name=name))
    down = row_axis(check.title for check in checks)
    return layout.chart(down, layers, f"Raw values: {acceptance.tally(raw)}")


@_injection_view("Internal standards", rank=30, in_report=True)
def internal_standards(scene: Scene, acceptance: Acceptance) -> Chart:
    raw, metrics = scene.processed.raw, acceptance.figures
    STANDARDS.check(raw)
    labels, deviations = raw.features["label"].loc[metrics.standards.columns], metrics.standards
    names = list(labels if labels.is_unique else labels.index)
    options = {"All standards": None} if len(names) > 1 else {}
    places = options | {name: place for place, name in enumerate(names)}
    layout, shown = arrange(scene, raw), scene.choice("Standard", places)
    if (place := places[shown.current]) is None:
        steady = deviations.to_numpy(float)[:, ~metrics.erratic]
        y, subject = nanstats.median(steady, 1), f"Median of {count(steady.shape[1], 'standard')}"
    else:
        y, subject = deviations.to_numpy(float)[:, place], names[place]
    if np.isnan(sd := float(nanstats.robust_sd(y[raw.active_rows]))):
        raise NotApplicable(f"{subject} was not found in most injections.")
    layers: list[Layer] = [Guide("y", 0), Guide("y", 3 * sd), Guide("y", -3 * sd)]
    for guide in _limit(acceptance, "max_standard"):
        upper = replace(guide, to_parameter=abs)
        layers += [upper, replace(upper, value=-guide.value, label="")]
    beyond = np.abs(y) > (acceptance.limits.max_standard or 3 * sd)
    layers += [
        *scene.sample_points(raw, layout.x, y, size=6),
        sample_labels(raw, layout.x, y, beyond, abs(y)),
    ]
    caption = f"{subject}: robust SD {sd:.1f}%; grey lines at ±3 SD"
    return layout.chart(Axis("% off batch median"), layers, caption, shown)


@_injection_view("QC correlation", rank=35, in_report=True)
def qc_correlation(scene: Scene, acceptance: Acceptance) -> Chart:
    raw, table = scene.processed.raw, acceptance.figures.qc_correlation
    kept = raw.samples.index[raw.rows("qc")]
    table = table.loc[table.index.isin(kept), table.index.isin(kept)]
    r, ids = table.to_numpy(float), table.index.to_numpy(object)
    pairs = r[np.triu_indices(len(r), 1)]
    if np.isnan(middle := nanstats.median(pairs)):
        raise NotApplicable("This needs two QC injections that share three or more features.")
    # One failed QC must not wash out the differences among the rest.
    low = min(max(float(nanstats.minimum(pairs)), 1 - 4 * (1 - float(middle))), 0.999)
    image = Image(r, np.floor(1000 * low) / 1000, 1, SEQUENTIAL, ids, "sample", ids, name="r")
    batches = raw.labels("batch")[raw.samples.index.get_indexer(table.index)]
    starts = np.flatnonzero(np.append(True, batches[1:] != batches[:-1]))
    middles = (starts + np.append(starts[1:], len(r)) - 1) / 2
    ticks = tuple(zip(middles.tolist(), batches[starts], strict=True)) if starts[-1] else ()
    axis = Axis("QCs in run order" + ", by batch" * bool(ticks), ticks, (-0.5, len(r) - 0.5))
    caption = f"Raw log intensities: median r {middle:.3f}, lowest {nanstats.minimum(pairs):.3f}"
    return Chart.single(axis, replace(axis, label="", inverted=True), (image,), caption)


@_injection_view("Blanks and carry-over", rank=36, in_report=True)
def blanks(scene: Scene, acceptance: Acceptance) -> Chart:
    raw = scene.processed.raw
    BLANKS.check(raw)
    rows = raw.in_run_order(raw.types == "blank")
    x, ids = np.arange(len(rows), dtype=float), raw.samples.index.to_numpy(object)[rows]
    ticks = tuple(enumerate(ids)) if len(rows) * max(map(len, ids)) <= 30 else ()
    axis = Axis("Blanks in run order", ticks, (-0.6, len(rows) - 0.4))
    facets, facts = [], []
    for column, parameter, title, unit in (
        ("blank_level", "max_blank", "Level", "% of usual"),
        ("carry_over", "max_carry_over", "Carry-over", "% of previous"),
    ):
        if np.isnan(y := _metric(acceptance, column)[rows]).all():
            continue
        flagged, guides = _flagged(acceptance, parameter)[rows], _limit(acceptance, parameter)
        layers: list[Layer] = [Line(*strokes(x, 0 * x, x, y), "faint"), *guides]
        for these, colour in ((~flagged, "accent"), (flagged, "bad")):
            these = these & ~np.isnan(y)
            layers.append(Points(x[these], y[these], ids[these], "sample", colour, "triangle", 9))
        top = max(float(nanstats.maximum(y)), *(guide.value for guide in guides), 0.01)
        up = Axis(unit, limits=(-0.08 * top, 1.25 * top))
        facets.append(Facet(axis, up, tuple(layers), title))
        facts.append(f"{title.lower()} up to {nanstats.maximum(y):.1f}%")
    if not facets:
        raise NotApplicable("There are no measured injections to compare the blanks with.")
    found = 1 - _metric(acceptance, "missing")[rows].min() / len(raw.features)
    caption = f"A blank holds up to {found:.0%} of the features; median {', '.join(facts)}"
    return Chart(tuple(facets), caption, len(facets))


@_injection_view("Run layout", rank=40, in_report=True)
def run_layout(scene: Scene, acceptance: Acceptance) -> Chart:
    raw = scene.processed.raw
    kinds, layout = injection_groups(scene, raw), by_order(raw)
    if np.isnan(raw.position).all() and len(raw.batches) > 1:
        x = np.zeros(len(raw.samples))
        for place, rows in enumerate(raw.batches.values()):
            x[rows] = place + np.linspace(-0.35, 0.35, len(rows) + 2)[1:-1]
        layout = replace(layout, x=x, axis=named_axis(raw.batches, "Batch"))
    else:
        ORDER.check(raw)
    y = np.argmax([kind.members for kind in kinds], axis=0).astype(float)
    points = (replace(p, name="") for p in scene.sample_points(raw, layout.x, y, size=6))
    down = row_axis(kind.name for kind in kinds)
    return layout.chart(down, points, check_groups(raw)[0].sentence)
