"""Principal component analysis."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from metabodesk.core.analysis import Analysis, AnalysisContext, AnalysisResult
from metabodesk.core.arrays import Floats
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import gappy
from metabodesk.core.parameters import param
from metabodesk.core.study import Study


@dataclass(frozen=True, eq=False)
class PcaModel:
    scores: Floats  # (injections, components), for every row of the study
    loadings: Floats  # (features, components)
    variance: Floats  # of each component's scores among the fitted samples
    explained: Floats  # as a share of the total
    fitted: int  # how many samples


def leading_loadings(centred: Floats, components: int) -> tuple[Floats, Floats]:
    """Exact loadings and their sums of squares, from the smaller of the two Gram matrices."""
    from scipy.linalg import eigh

    wide = len(centred) < centred.shape[1]
    gram = centred @ centred.T if wide else centred.T @ centred
    squares, vectors = eigh(gram, subset_by_index=(len(gram) - components, len(gram) - 1))
    real = np.flatnonzero(squares > 1e-12 * max(squares[-1], 1e-12))[::-1]
    squares, vectors = squares[real], vectors[:, real]
    loadings = centred.T @ vectors / np.sqrt(squares) if wide else vectors
    largest = loadings[np.abs(loadings).round(9).argmax(0), np.arange(len(real))]
    return loadings * np.sign(largest), squares


@dataclass(frozen=True, kw_only=True)
class Pca(Analysis):
    """Finds the main directions of variation among study samples, and projects the rest in."""

    kind: ClassVar = "pca"
    title: ClassVar = "PCA"

    components: int = param(5, "Components", "How many to compute, at most.", low=1, high=100)

    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult:
        rows = study.study_rows
        if (fitted := int(rows.sum())) < 3:
            raise NotApplicable("PCA needs at least three study samples.")
        centred = np.nan_to_num(study.values - gappy.mean(study.values[rows]), copy=False)
        most = min(self.components, fitted - 1, centred.shape[1])
        loadings, squares = leading_loadings(centred[rows], most)
        if not len(squares):
            raise NotApplicable("PCA needs features that vary between study samples.")
        explained = squares / np.einsum("ij,ij->i", centred, centred)[rows].sum()
        model = PcaModel(centred @ loadings, loadings, squares / (fitted - 1), explained, fitted)
        names = pd.Index([f"PC{number + 1}" for number in range(len(squares))])
        variance = {
            "variance": model.variance,
            "explained": explained,
            "cumulative": explained.cumsum(),
        }
        return AnalysisResult(
            outcome=", ".join(
                f"{n} {share:.0%}" for n, share in zip(names[:2], explained, strict=False)
            ),
            tables={
                "": pd.DataFrame(model.scores, study.samples.index, names)[study.active_rows],
                "loadings": pd.DataFrame(loadings, study.features.index, names),
                "variance": pd.DataFrame(variance, names.rename("component")),
            },
            diagnostics=(model,),
        )

    def sentence(self) -> str:
        return "Principal components were fitted to the study samples; QCs were projected in."
