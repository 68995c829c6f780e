"""RRmix: hidden factors and group effects in one model."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.step import StepResult
from metabodesk.core.steps.correct.effect_mixture import fit_effect_mixture
from metabodesk.core.steps.correct.factor_model import inverse_lengths
from metabodesk.core.steps.correct.hidden_trends import (
    HiddenTrends,
    Trends,
    can_define,
    orthonormal_in,
)
from metabodesk.core.steps.correct.protected import rank
from metabodesk.core.steps.correct.surrogates import projector
from metabodesk.core.steps.intensities import as_logs
from metabodesk.core.study.qc_metrics import measured_log2
from metabodesk.core.study.study import Study
from metabodesk.core.wording import listing

PROBABILITY = "rrmix_probability"
_FEWEST_DF = 2


@dataclass(frozen=True, eq=False)
class EffectProbabilities:
    """A diagnostic."""

    by_feature: pd.Series[float]
    of: str  # the protected columns


@dataclass(frozen=True, kw_only=True)
class Rrmix(HiddenTrends):
    """Fits hidden factors and group effects together, and removes the factors.

    It adds them as sample columns, and each feature's probability of an effect as a feature column.
    """

    kind: ClassVar = "rrmix"
    title: ClassVar = "RRmix"
    citations: ClassVar = ("Salerno S et al. (2017) PLoS ONE 12:e0179530",)
    noun: ClassVar = "hidden factor"
    prefix: ClassVar = "RRmix"

    def scores(
        self,
        centred: Floats,
        left: Floats,
        rows: Ints,
        known: Floats,
        trends: int,
        context: Context,
    ) -> Floats:
        unit = left * inverse_lengths(left)  # or a feature that varies much would become a factor
        start = unit @ projector(unit, trends, context.progress.at(0))
        mixture = fit_effect_mixture(centred[rows], known, start, context.progress)
        return orthonormal_in(rows, centred @ mixture.scoring)

    def apply(self, study: Study, fit: Trends, context: Context) -> StepResult:
        result = super().apply(study, fit, context)
        probability = self._probability(as_logs(study), fit, context)
        features = result.study.features.assign(**{PROBABILITY: probability})
        found = EffectProbabilities(features[PROBABILITY], listing(self.protect))
        return replace(
            result,
            study=replace(result.study, features=features),
            diagnostics=(*result.diagnostics, found),
        )

    def _probability(self, study: Study, fit: Trends, context: Context) -> Floats:
        """From the same model of the subjects' means, since repeats add no evidence."""
        protected = self.protected(study)
        rows, subjects = protected.rows, study.labels("subject")
        terms = protected.terms[rows]
        subjects = np.where(subjects == "", study.samples.index, subjects)[rows]
        cells = np.unique(terms, axis=0, return_inverse=True)[1]

        def means(table: Floats) -> Floats:
            return pd.DataFrame(table).groupby([subjects, cells]).mean().to_numpy()

        logs, start = means(measured_log2(study, rows)), means(fit.scores.to_numpy()[rows])
        known = np.column_stack([np.ones(len(logs)), means(terms)])
        usable, probability = can_define(logs), np.full(logs.shape[1], np.nan)
        if usable.any() and len(logs) - rank(known, start) >= _FEWEST_DF:
            centred = np.nan_to_num(logs - nanstats.mean(logs))[:, usable]
            mixture = fit_effect_mixture(centred, known, start - start.mean(0), context.progress)
            probability[usable] = mixture.probability
        return probability

    def sentence(self) -> str:
        return (
            f"The RRmix mixture model{self.protect_phrase()}, was used to remove {self.amount()} "
            "from the log intensities."
        )
