"""What processing did to the data, in three pictures."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from metabodesk.charts.chart import Axis, Chart, Facet, Line
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import views
from metabodesk.core.arrays import Floats
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.figures import measured_linear, measured_log2
from metabodesk.core.numerics import gappy
from metabodesk.core.numerics.principal import fit_pca
from metabodesk.core.processed import Processed
from metabodesk.core.step import Phase
from metabodesk.core.study import Study
from metabodesk.core.wording import count
from metabodesk.report.plates import Draft, Plate, shown

_MOST_PCA_CELLS = 1_000_000  # an even spread of features shows batches as well as all of them


@dataclass(frozen=True, eq=False)
class Precision:
    """The QC RSD of the same features, those that stay, so that filtering earns no credit."""

    before: Floats
    after: Floats
    ids: pd.Index[str]

    @property
    def medians(self) -> tuple[float, float]:
        return float(np.median(self.before)), float(np.median(self.after))


def is_adjusted(processed: Processed) -> bool:
    return any(s.step and s.step.phase in (Phase.CORRECT, Phase.NORMALIZE) for s in processed.done)


def qc_precision(processed: Processed) -> Precision | None:
    raw, final = _comparable(processed)
    if (qcs := final.rows("qc")).sum() < 3:
        return None
    before, after = (gappy.rsd(measured_linear(study, qcs)) for study in (raw, final))
    known = np.isfinite(before) & np.isfinite(after)
    ids = final.features.index[known]
    return Precision(before[known], after[known], ids) if known.any() else None


def before_and_after(scene: Scene, precision: Precision | None) -> Iterator[Draft]:
    if not is_adjusted(scene.processed):
        return
    with suppress(MetaboDeskError):  # too few samples for a PCA
        yield Plate("Overview before and after", _scores(scene))
    if precision is None:
        return
    gain = precision.before - precision.after
    typical = precision.ids[np.argsort(gain)[len(gain) // 2]]
    for plate in shown([views()["drift"]], replace(scene, feature=typical)):
        if isinstance(plate, Plate):
            caption = f"{plate.chart.caption}, the feature with the median change in QC RSD"
            yield Plate("A typical feature over the run", replace(plate.chart, caption=caption))
    yield Plate("QC precision before and after", _precision_curves(precision))


def _comparable(processed: Processed) -> tuple[Study, Study]:
    raw, final = processed.raw, processed.study
    shared = final.features.index.intersection(raw.features.index)
    raw, final = (s.take_features(s.features.index.isin(shared)) for s in (raw, final))
    return replace(raw, excluded=final.excluded), final


def _scores(scene: Scene) -> Chart:
    raw, final = _comparable(scene.processed)
    rows = final.active_rows
    if final.study_rows.sum() < 4 or len(final.features) < 3:
        raise MetaboDeskError("Too few values.")
    by_batch = len(final.levels("batch", rows)) > 1
    column = "batch" if by_batch else "order" if "order" in final.samples else scene.look.colour_by
    stride = -(-final.values.size // _MOST_PCA_CELLS)
    facets = []
    for title, study in (("Before", raw), ("After", final)):
        logs = measured_log2(study, np.s_[:, ::stride])
        model = fit_pca(logs, final.study_rows, 2)
        if len(model.explained) < 2:
            raise MetaboDeskError("Only one component.")
        x, y = model.scores.T
        across, up = (Axis(f"PC{i + 1} ({model.explained[i]:.0%})") for i in (0, 1))
        points = scene.sample_points(study, x, y, rows, colour_by=column, size=6)
        facets.append(Facet(across, up, points, title))
    caption = "PCA of the measured log2 values"
    if column in final.samples:
        caption += f", coloured by {column}"
    if final.rows("qc").any():
        caption += ". The QCs are one material, so the closer they lie together the better"
    return Chart(tuple(facets), caption, columns=2)


def _precision_curves(precision: Precision) -> Chart:
    share = 100 * np.arange(1, len(precision.ids) + 1) / len(precision.ids)
    before, after = precision.medians
    layers = (
        Line(np.sort(precision.before), share, "muted", 2, name=f"Before: median {before:.1f}%"),
        Line(np.sort(precision.after), share, "accent", 2, name=f"After: median {after:.1f}%"),
    )
    reach = max(1.1 * float(np.quantile([precision.before, precision.after], 0.97)), 1)
    facet = Facet(
        Axis("QC RSD (%)", limits=(0, reach)),
        Axis("Features at or under it (%)", limits=(0, 101)),
        layers,
    )
    caption = f"For the {count(len(share), 'feature')} that stay. Further left is more precise"
    return Chart((facet,), caption)
