"""Removes a bias that depends on intensity."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np

from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import param
from metabodesk.core.recipe.step import StepResult
from metabodesk.core.steps.intensities import by_injection
from metabodesk.core.steps.normalize.base import AgainstReference, positive
from metabodesk.core.study.study import Study

_KNOTS = 40
_FEWEST_FEATURES = 10


@dataclass(frozen=True, kw_only=True)
class NormalizeRegression(AgainstReference):
    """Fits each injection's log ratio to a reference against intensity, and subtracts the fit."""

    kind: ClassVar = "normalize_regression"
    title: ClassVar = "Regression normalization"
    citations: ClassVar = ("Callister SJ et al. (2006) Journal of Proteome Research 5:277",)

    method: Literal["linear", "local"] = param("local", "Fit", "A straight line, or LOWESS.")
    span: float = param(
        0.7,
        "Span",
        "Share of the features in each local fit.",
        low=0.1,
        high=1,
        when={"method": ("local",)},
    )
    robust: bool = param(True, "Robust", "Features that really changed get little weight.")

    def fit(self, study: Study, context: Context) -> Floats:
        level = np.log2(self.spectrum(study, context))
        if len(np.unique(level[~np.isnan(level)])) < _FEWEST_FEATURES:
            raise NotApplicable(
                f"A regression needs {_FEWEST_FEATURES} features of varied intensity."
            )
        return level

    def apply(self, study: Study, fit: Floats, context: Context) -> StepResult:
        known = ~np.isnan(fit)
        centre = fit[known].mean()
        x = fit[known] - centre
        knots, nearness = self._neighbourhoods(x)
        # A feature that the reference lacks is placed by its level in the other injections.
        elsewhere = np.log2(nanstats.median(positive(study, study.active_rows)[:, ~known]))
        place = fit - centre
        place[~known] = np.nan_to_num(elsewhere - centre)
        hats = np.array([np.interp(place, knots, unit) for unit in np.eye(len(knots))])
        values = np.empty_like(study.values)

        def normalize(block: slice) -> Floats:
            ratios = np.log2(positive(study, block)[:, known]) - fit[known]
            bias = self._smooth(x, ratios, knots, nearness, hats[:, known]) @ hats
            bias[study.types[block] == "blank"] = np.nan
            divided = study.scale.from_linear(study.linear(block) / np.exp2(bias))
            values[block] = np.where(np.isnan(bias), study.values[block], divided)
            return nanstats.mean(bias, axis=1)

        factors = by_injection(normalize, study, context)
        result = self.reshaped(study.with_values(values), factors)
        return replace(result, sentence=self.as_run(study).sentence())

    def _neighbourhoods(self, x: Floats) -> tuple[Floats, Floats]:
        """Where lines are fitted, and each feature's tricube weight there: (knots, features)."""
        if self.method == "linear":
            return np.array([x.min(), x.max()]), np.ones((2, len(x)))
        half = np.linspace(0, 1, _KNOTS // 2)
        knots = np.union1d(np.quantile(x, half), x.min() + half[1:-1] * np.ptp(x))
        distance = np.abs(x - knots[:, None])
        reach = np.sort(distance)[:, max(int(self.span * len(x)), _FEWEST_FEATURES) - 1, None]
        return knots, (1 - np.minimum(distance / (reach + 1e-12), 1) ** 3) ** 3

    def _smooth(
        self, x: Floats, ratios: Floats, knots: Floats, nearness: Floats, hats: Floats
    ) -> Floats:
        """Cleveland's LOWESS for all injections at once, since they share x: (rows, knots)."""
        seen, y = ~np.isnan(ratios), np.nan_to_num(ratios)
        offset = x - knots[:, None]
        moments = np.stack([nearness, nearness * offset, nearness * offset**2]).mT
        weight, usual = seen.astype(float), nanstats.median(ratios, axis=1)[:, None]
        for _ in range(4 if self.robust else 1):
            (s0, s1, s2), (t0, t1) = weight @ moments, (weight * y) @ moments[:2]
            determinant = s0 * s2 - s1**2
            fitted = nanstats.ratio(s2 * t0 - s1 * t1, determinant)
            # Where the injection has next to nothing, its median ratio stands in.
            curve: Floats = np.where((s0 > 1) & (determinant > 1e-9 * s0 * s2), fitted, usual)
            misfit = np.abs(ratios - curve @ hats)
            misfit /= 6 * nanstats.median(misfit, axis=1)[:, None] + 1e-9
            weight = np.nan_to_num((1 - np.minimum(misfit, 1) ** 2) ** 2)
        return curve

    def sentence(self) -> str:
        fit = "linear regression" if self.method == "linear" else f"LOWESS (span {self.span:g})"
        return (
            f"Intensity-dependent bias was removed by {'robust ' * self.robust}{fit} of each "
            f"injection's log ratios {self.against()}."
        )
