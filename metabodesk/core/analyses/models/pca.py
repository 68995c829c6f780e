"""Principal component analysis."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.inference.association import adjusted_r2
from metabodesk.core.numerics.multivariate.principal_components import PcaModel, fit_pca
from metabodesk.core.recipe.analysis import Analysis, AnalysisContext, AnalysisResult
from metabodesk.core.recipe.parameters import param
from metabodesk.core.recipe.processed import Processed
from metabodesk.core.steps.intensities import INTENSITIES
from metabodesk.core.study.joining import lacking_samples
from metabodesk.core.study.study import Study
from metabodesk.core.wording import listing


@dataclass(frozen=True, eq=False)
class Associations:
    """The adjusted R² of each component (columns) on each sample column (rows)."""

    table: pd.DataFrame


def label_warning(processed: Processed, remark: str = "") -> dict[str, str]:
    """For results without cross-validation, which cannot undo a step's use of the labels."""
    titles = [stage.title for stage in processed.done if stage.step and stage.step.outcome_columns]
    text = f"{listing(titles)} read the labels, so groups can look apart here even if they are not."
    return {"labels_read": text + remark} if titles else {}


@dataclass(frozen=True, kw_only=True)
class Pca(Analysis):
    """Finds the main directions of variation among study samples. QCs are then projected."""

    kind: ClassVar = "pca"
    title: ClassVar = "PCA"

    components: int = param(5, "Components", "How many to compute, at most.", low=1, high=100)

    takes_logs: bool = False  # of intensities that a later step is yet to transform

    def midway(self) -> Self:
        """Before the Log step, the few largest peaks would make outliers of ordinary samples."""
        return replace(self, takes_logs=True)

    def is_on_logs(self, study: Study) -> bool:
        is_raw = study.scale.kind == "linear" and study.before_scaling is None
        return self.takes_logs and is_raw and bool(INTENSITIES.is_met(study))

    def values(self, study: Study) -> Floats:
        return study.log2() if self.is_on_logs(study) else study.values

    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult:
        model = fit_pca(self.values(study), study.study_rows, self.components, context.progress)
        names = pd.Index(model.names)
        samples, features, shown = study.samples.index, study.features.index, study.active_rows
        variance = {
            "variance": model.variance,
            "explained": model.explained,
            "cumulative": model.explained.cumsum(),
        }
        associations = _associations(study, model, names)
        has_gaps = np.isnan(study.values.sum(1)[model.rows]).any()
        filled = " Gaps were estimated by regularised iterative PCA." if has_gaps else ""
        warnings = label_warning(context.processed)
        if lacking := lacking_samples(study)[1]:
            warnings["lacking"] = (
                f"Some samples are placed by part of the features only: {lacking}."
            )
        return AnalysisResult(
            outcome=", ".join(
                f"{n} {share:.0%}" for n, share in zip(names[:2], model.explained, strict=False)
            ),
            tables={
                "": pd.DataFrame(model.scores, samples, names)[shown],
                "loadings": pd.DataFrame(model.loadings, features, names),
                "variance": pd.DataFrame(variance, names.rename("component")),
                "distances": pd.DataFrame(model.distances, samples)[shown],
                "associations": associations,
            },
            warnings=warnings,
            diagnostics=(model, Associations(associations)),
            sentence=self.sentence() + filled,
        )

    def sentence(self) -> str:
        return "Principal components were fitted to the study samples; QCs were projected in."


def _associations(study: Study, model: PcaModel, names: pd.Index[str]) -> pd.DataFrame:
    sheet = study.samples.assign(order=study.position)[model.rows]
    shares = [adjusted_r2(model.scores[model.rows], sheet[name]) for name in sheet]
    return pd.DataFrame(shares, sheet.columns.rename("column"), names).dropna(how="all")
