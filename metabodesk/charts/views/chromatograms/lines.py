"""What the plots of chromatograms share."""

from __future__ import annotations

import re
from collections.abc import Iterable
from os.path import commonprefix
from typing import NamedTuple

import numpy as np

from metabodesk.charts.chart import Axis, Line
from metabodesk.charts.scene import Scene
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.raw.linked import FeaturePeaks, raw_paths

_LONGEST_NAME = 16
MINUTES = Axis("Retention time (min)")


class Pen(NamedTuple):
    colour: str
    name: str

    def trace(self, sample: str, x: Floats, y: Floats, among: int, lag: float = 0) -> Line:
        """The more traces it lies `among`, the paler."""
        opacity = 0.9 if among <= 20 else 0.55
        return Line(x, y, self.colour, 1, opacity=opacity, name=self.name, sample=sample, lag=lag)


def pens(scene: Scene) -> dict[str, Pen]:
    """By sample id, coloured as their points are in the other panels, and in the legend's order."""
    raw = scene.processed.raw
    zeros = np.zeros(len(raw.samples))
    return {
        name: Pen(points.colour, points.name)
        for points in scene.sample_points(raw, zeros, zeros)
        for name in (() if points.ids is None else points.ids)
    }


def short_names(samples: Iterable[str]) -> list[str]:
    """Long names often share a date and a project, and differ only where they would be cut."""
    names = list(samples)
    shared = re.sub(r"[^\W_]*$", "", commonprefix(names))  # noqa: RUF071, as they are no paths
    if not shared or max(map(len, names)) <= _LONGEST_NAME:
        return names
    return [f"…{name.removeprefix(shared)}" for name in names]


def current_peaks(scene: Scene) -> FeaturePeaks:
    processed = scene.processed
    return scene.raw_files.peaks(processed.raw, scene.feature or "", processed.recipe.repairs)


def current_place(scene: Scene, found: FeaturePeaks) -> int:
    """Of the current injection among the runs; until one is chosen, of the tallest peak."""
    if scene.sample is None:
        return int(np.nan_to_num(found.peaks.height).argmax())
    return found.runs.names.index(linked_sample(scene, found.runs.names))


def linked_sample(scene: Scene, names: list[str]) -> str:
    if scene.sample in names:
        return scene.sample
    path = raw_paths(scene.processed.raw).get(scene.sample or "", "")
    raise NotApplicable(scene.raw_files.faults.get(path, f"{scene.sample} has no raw file."))


def ion_name(scene: Scene, found: FeaturePeaks) -> str:
    label, ion = str(scene.processed.raw.features.at[found.feature, "label"]), found.ion
    if label.startswith("m/z"):
        return label
    return f"{label}, m/z {ion.mz:.4f}" + (f" → {ion.product:.4f}" if ion.product else "")
