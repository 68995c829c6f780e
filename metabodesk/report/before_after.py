"""What processing did to the data, in two pictures."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from metabodesk.charts.chart import Axis, Chart, Facet
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import views
from metabodesk.core.analyses.quality.precision import FeatureQuality
from metabodesk.core.errors import MetaboDeskError, NotApplicable
from metabodesk.core.numerics.multivariate.principal_components import fit_pca
from metabodesk.core.study.qc_metrics import measured_log2
from metabodesk.core.wording import count
from metabodesk.report.figure_choice import Draft, ReportFigure, shown

_MOST_PCA_CELLS = 1_000_000  # an even spread of features shows batches as well as all of them


def before_and_after(scene: Scene, quality: FeatureQuality | None) -> Iterator[Draft]:
    if not scene.processed.adjustments:
        return
    with suppress(MetaboDeskError):
        yield ReportFigure("Overview before and after", _scores(scene))
    if quality is None or "qc_rsd" not in quality.latest or "qc_rsd" not in quality.raw:
        return
    rsds = pd.concat([quality.raw["qc_rsd"], quality.latest["qc_rsd"]], axis=1).dropna()
    from_the_middle = ((rsds.rank(pct=True) - 0.5) ** 2).sum(axis=1)
    for typical in from_the_middle.nsmallest(1).index:
        for plate in shown([views()["drift"]], replace(scene, feature=typical)):
            assert isinstance(plate, ReportFigure)
            # Its own QC RSDs would be taken for the study's.
            facets = tuple(
                replace(f, title=f.title.partition(" · ")[0]) for f in plate.chart.facets
            )
            caption = f"{plate.chart.caption}, whose QC RSD is nearest to the median"
            chart = replace(plate.chart, facets=facets, caption=caption)
            yield ReportFigure("A typical feature over the run", chart)


def _scores(scene: Scene) -> Chart:
    raw, final = scene.processed.raw, scene.study
    shared = final.features.index.intersection(raw.features.index)
    shared = shared[:: -(-final.values.size // _MOST_PCA_CELLS)]
    raw, final = (study.take_features(study.features.index.isin(shared)) for study in (raw, final))
    raw, rows = replace(raw, excluded=final.excluded), final.active_rows
    if final.study_rows.sum() < 4 or len(shared) < 3:
        raise NotApplicable("Too few values.")
    by_batch = len(final.levels("batch", rows)) > 1
    column = "batch" if by_batch else "order" if "order" in final.samples else scene.look.colour_by
    facets = []
    for title, study in (("Before", raw), ("After", final)):
        logs = measured_log2(study, np.s_[:])
        model = fit_pca(logs, final.study_rows, 2)
        if len(model.explained) < 2:
            raise NotApplicable("Only one component.")
        x, y = model.scores.T
        # Its shares of variance would be taken for those of the recipe's PCA, which is scaled.
        across, up = Axis("PC1"), Axis("PC2")
        points = scene.sample_points(study, x, y, rows, colour_by=column, size=6)
        facets.append(Facet(across, up, points, title))
    caption = f"A separate PCA of the unscaled log2 values of {count(len(shared), 'feature')}"
    if column in final.samples:
        caption += f", coloured by {column}"
    if final.rows("qc").any():
        caption += ". The QCs are one material, so the closer they lie together the better"
    return Chart(tuple(facets), caption, columns=2)
