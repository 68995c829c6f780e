"""Removes features whose signal does not follow the amount injected."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError, Need, NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Texts
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import param
from metabodesk.core.recipe.step import StepResult
from metabodesk.core.steps.filter.base import Criterion, FeatureFilter, Judgement
from metabodesk.core.steps.intensities import INTENSITIES, ForIntensities
from metabodesk.core.study.amounts import SERIES, relative_amounts
from metabodesk.core.study.qc_metrics import measured_linear
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count

_FEWEST_AMOUNTS = 3
_CLEARLY_FALLING = 0.5


@dataclass(frozen=True, eq=False)
class DilutionResponse:
    rows: Ints  # of the study that went into the step
    amounts: Floats
    series: Texts
    r: pd.Series[float]  # by feature


@dataclass(frozen=True, kw_only=True)
class FilterDilution(ForIntensities, FeatureFilter):
    """Keeps a feature whose intensity rises with the amount of a diluted pool.

    The sample column dilution has the relative amounts. Background and saturated peaks do not
    follow them. A feature too rare to judge is kept, and internal standards are never removed.
    """

    kind: ClassVar = "filter_dilution"
    title: ClassVar = "Dilution filter"
    requires: ClassVar = (INTENSITIES,)
    citations: ClassVar = ("Lewis MR et al. (2016) Analytical Chemistry 88:9004",)
    spares_standards: ClassVar = True

    min_r: float = param(
        0.7, "Minimum r", "Pearson's r of intensity and relative amount.", low=-1, high=1
    )

    def _rows(self, study: Study) -> tuple[Ints, Floats]:
        """A study sample's `dilution` may well be its dilution factor, so a preset ignores it."""
        pools = ~study.excluded & (study.types != "sample")
        for rows in (
            study.rows("dilution"),
            pools,
            pools | (~study.excluded & (not self.optional)),
        ):
            if rows.any():
                try:
                    amounts = relative_amounts(study.take_samples(rows))
                except MetaboDeskError as error:  # such as 1:10, which a preset must pass over
                    raise NotApplicable(str(error), Need.SAMPLE_DETAILS) from error
                known = np.full(len(rows), np.nan)
                known[rows] = amounts
                if len(set(amounts[~np.isnan(amounts)])) >= _FEWEST_AMOUNTS:
                    found = study.in_run_order(~np.isnan(known))
                    return found, known[found]
        raise NotApplicable(
            f"No dilution series: give at least {_FEWEST_AMOUNTS} relative amounts of a diluted "
            "pool in a sample column dilution.",
            Need.SAMPLE_DETAILS,
        )

    def response(self, study: Study) -> DilutionResponse:
        rows, amounts = self._rows(study)
        named = [name for name in study.samples if re.fullmatch(SERIES, str(name), re.I)]
        series = study.labels(str(named[0]) if named else "")[rows]
        y = measured_linear(study, rows)
        x = np.where(np.isnan(y), np.nan, amounts[:, None])
        levels = (np.diff(np.sort(x, axis=0), axis=0) > 0).sum(0) + 1
        # The instrument's sensitivity may have changed between two series.
        for members in (series == name for name in set(series)):
            y[members] *= nanstats.ratio(nanstats.mean(x[members]), nanstats.mean(y[members]))
        x, y = x - nanstats.mean(x), y - nanstats.mean(y)
        spread = np.sqrt(nanstats.mean(x**2) * nanstats.mean(y**2))
        r = np.where(
            spread > 1e-12 * nanstats.mean(x**2), nanstats.ratio(nanstats.mean(x * y), spread), 0
        )
        r = np.where(levels >= _FEWEST_AMOUNTS, r, np.nan)
        return DilutionResponse(rows, amounts, series, pd.Series(r, study.features.index))

    def fit(self, study: Study, context: Context) -> Judgement:
        r, ids = self.response(study).r.to_numpy(), study.features.index
        if nanstats.median(r) < -_CLEARLY_FALLING:
            raise NotApplicable(
                "Most features fall as the dilution rises, so these look like dilution factors. "
                "Give relative amounts, such as 25 for a fourfold dilution."
            )
        test = Criterion("correlation with dilution", "", ids, r, self.min_r, "above", "min_r")
        warning = (
            f"Too rare in the series to judge, and kept: {count(np.isnan(r).sum(), 'feature')}."
        )
        return Judgement((test,), {"linearity_unknown": warning} if np.isnan(r).any() else {})

    def apply(self, study: Study, fit: Judgement, context: Context) -> StepResult:
        response = self.response(study)
        study = replace(study, features=study.features.assign(dilution_r=response.r))
        result = super().apply(study, fit, context)
        return replace(result, diagnostics=(*result.diagnostics, response))

    def sentence(self) -> str:
        return (
            "Features were removed if their intensity in a dilution series of the pool correlated "
            f"with the relative amount by less than r = {self.min_r:g}."
        )
