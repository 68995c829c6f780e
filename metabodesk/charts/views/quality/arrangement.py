"""The x axis that the plots of injections share: the run's order, or side by side by group."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from metabodesk.charts.chart import Axis, Chart, Choice, Facet, Labels, Layer, Span
from metabodesk.charts.look import Category
from metabodesk.charts.marks import batch_spans
from metabodesk.charts.scene import TYPE_MARKS, Scene, split_samples
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.study.study import Study

_MOST_GROUPS = 30
_MOST_LABELS = 6


@dataclass(frozen=True, eq=False)
class Arrangement:
    x: Floats  # for each injection
    axis: Axis
    spans: tuple[Span, ...]
    choices: tuple[Choice, ...]

    def chart(self, y: Axis, layers: Iterable[Layer], caption: str, *choices: Choice) -> Chart:
        return Chart((self.facet(y, layers),), caption, choices=(*choices, *self.choices))

    def facet(self, y: Axis, layers: Iterable[Layer], title: str = "") -> Facet:
        return Facet(self.axis, y, (*self.spans, *layers), title)


def arrange(scene: Scene, study: Study, *, blanks: bool = False) -> Arrangement:
    options = {} if np.isnan(study.position).all() else {"By order": True}
    in_run_order, choices = scene.choose("Arrange", options | {"By group": False})
    if in_run_order:
        return replace(by_order(study), choices=choices)
    x, spans, end = np.full(len(study.samples), np.nan), [], 0
    drawn = scene.drawn(study)
    kinds = [kind for kind in injection_groups(scene, study) if drawn[kind.members].any()]
    shown = [kind for kind in kinds if blanks or study.types[kind.members][0] != "blank"]
    for index, kind in enumerate(shown):
        rows = study.in_run_order(kind.members)
        x[rows] = end + np.arange(len(rows))
        spans.append(Span(end - 0.5, end + len(rows) - 0.5, kind.name, shaded=index % 2 == 1))
        end += len(rows)
    return Arrangement(x, Axis("Injections", (), per_injection=True), tuple(spans), choices)


def by_order(study: Study) -> Arrangement:
    """Each injection at its order or, without one, at its row."""
    x, label = study.position, "Injection order"
    if np.isnan(x).all():
        x, label = np.arange(1.0, len(x) + 1), "Row in the table"
    return Arrangement(x, Axis(label, per_injection=True), batch_spans(study), ())


def injection_groups(scene: Scene, study: Study) -> list[Category]:
    """The samples of each group, then QCs, references and blanks: every injection once."""
    groups = scene.categories(study, scene.look.colour_by)
    kinds = split_samples(study.types == "sample", groups if len(groups) <= _MOST_GROUPS else [])
    for kind, (name, _, colour) in TYPE_MARKS.items():
        kinds.append(Category(name, colour, study.types == kind))
    return [kind for kind in kinds if kind.members.any()]


def sample_labels(study: Study, x: Floats, y: Floats, named: Mask, importance: Floats) -> Labels:
    """The ids of the most important few of these injections."""
    rows = np.flatnonzero(named & np.isfinite(x) & np.isfinite(y))
    rows = rows[np.argsort(-importance[rows], kind="stable")[:_MOST_LABELS]]
    return Labels(x[rows], y[rows], tuple(study.samples.index[rows]))


def row_axis(names: Iterable[str]) -> Axis:
    """A y axis with one named row after another, from the top."""
    ticks = tuple(enumerate(names))
    return Axis(ticks=ticks, limits=(-0.7, len(ticks) - 0.25 + len(ticks) / 12), inverted=True)
