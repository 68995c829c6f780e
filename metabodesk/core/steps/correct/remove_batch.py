"""Batch effects, and linear drift, removed by least squares."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import param
from metabodesk.core.recipe.step import StepResult
from metabodesk.core.steps.correct.batch_model import (
    BatchDesign,
    BatchModel,
    batch_terms,
    feature_warnings,
    fit_levels,
)
from metabodesk.core.steps.correct.drift import Drift
from metabodesk.core.steps.intensities import as_logs
from metabodesk.core.study.requirements import BATCHES, ORDER
from metabodesk.core.study.study import Study

# A lone sample would be set to the average of all, and so lose everything that is its own.
_FEWEST_SAMPLES = 2


@dataclass(frozen=True, eq=False)
class _Fit:
    drift: Drift
    terms: pd.DataFrame


@dataclass(frozen=True, kw_only=True)
class RemoveBatch(BatchModel[_Fit]):
    """Levels the batches' study samples with a linear model, as limma does. Needs no QCs."""

    kind: ClassVar = "remove_batch"
    title: ClassVar = "Linear batch correction"
    citations: ClassVar = ("Ritchie ME et al. (2015) Nucleic Acids Research 43:e47",)

    order: Literal["none", "shared", "per_batch"] = param(
        "none",
        "Drift slope",
        "Also remove a straight line along the injection order: one for all batches, or one each.",
    )

    def check(self, study: Study) -> None:
        (BATCHES if self.order == "none" else ORDER).check(study)
        super().check(study)

    def fit(self, study: Study, context: Context) -> _Fit:
        study = as_logs(study)
        design = self.design(study, _FEWEST_SAMPLES, along_order=self.order != "none")
        slopes = self._slopes(study, design)
        along = slopes.to_numpy()
        if along.size:
            self.check_separable(design, np.hstack([design.indicators(), along]), "order")
        levels = fit_levels(study, design, np.hstack([along, design.protected]), context)
        level = np.nan_to_num(nanstats.mean(levels.level))
        curve = np.full(study.values.shape, level)
        for rows, fitted, own in zip(design.members, design.fitted, levels.level, strict=True):
            if along.size:
                slope = levels.coefficients[: along.shape[1]]
                reached = np.where(study.measured(fitted), along[fitted] @ slope, np.nan)
                # Beyond the samples that a line was fitted to, it is held.
                own = own + np.clip(
                    along[rows] @ slope, nanstats.minimum(reached), nanstats.maximum(reached)
                )
            curve[rows] = np.where(np.isnan(own), level, own)
        warnings = design.warnings | feature_warnings(levels)
        return _Fit(Drift(curve, level, warnings), batch_terms(study, design).join(slopes))

    def _slopes(self, study: Study, design: BatchDesign) -> pd.DataFrame:
        """Centred order. An injection without one lies in the middle of its batch."""
        place: Floats = np.zeros(len(study.samples))
        columns = {}
        for name, rows, fitted in zip(design.names, design.members, design.fitted, strict=True):
            middle = np.nan_to_num(nanstats.mean(study.position[fitted]))
            place[rows] = np.nan_to_num(study.position[rows], nan=float(middle))
            if self.order == "per_batch":
                columns[f"order in batch {name}"] = own = np.zeros(len(place))
                own[rows] = place[rows] - middle
        if self.order == "shared":
            centre = place[np.concatenate(design.fitted)].mean()
            columns["order"] = (place - centre) * design.indicators().sum(1)
        return pd.DataFrame(columns, study.samples.index, dtype=float)

    def apply(self, study: Study, fit: _Fit, context: Context) -> StepResult:
        return self.levelled(study, fit.drift.curve - fit.drift.level, fit.drift, fit.terms)

    def sentence(self) -> str:
        drift = {
            "none": "",
            "shared": " and a linear trend in injection order",
            "per_batch": " and each batch's linear trend in injection order",
        }[self.order]
        return (
            f"Batch means{drift} were removed per feature by a linear model of the study "
            f"samples' log intensities{self.protect_phrase()}."
        )
