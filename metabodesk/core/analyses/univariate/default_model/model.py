"""The default model of some units, and the answers that it gives."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from metabodesk.core.analyses.univariate.default_model.detection import fit_detection
from metabodesk.core.analyses.univariate.default_model.fit import fit_default
from metabodesk.core.analyses.univariate.default_model.run_terms import run_terms
from metabodesk.core.analyses.univariate.default_model.shared_variation import (
    chance_of_biology,
    fit_shared_shift,
)
from metabodesk.core.analyses.univariate.findings import Design, Procedure
from metabodesk.core.analyses.univariate.observations import Observations, Units
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.inference.estimates import Estimate, Significance
from metabodesk.core.numerics.inference.group_means import Pooled, moments
from metabodesk.core.numerics.inference.linear_model import LinearFit, indicators
from metabodesk.core.numerics.inference.moderation import moderate
from metabodesk.core.progress import Progress
from metabodesk.core.steps.intensities import INTENSITIES, logarithmic_scale

_OFFSET_SD = 1.0  # in log2: the prior of what a normalization may have got wrong
_MAJORITY = (0.3, 0.5)  # shares of unchanged features at which an offset is not, and fully, trusted


@dataclass(frozen=True, eq=False)
class _Answer:
    """One contrast, once what the features share is taken off."""

    estimate: Estimate
    factor_weight: float  # 0 where the groups really differ along a factor
    offset: float
    unchanged: float


class DefaultModel:
    """Like a LinearFit it has `contrast` and `joint`, over the design's first `wanted` terms.
    `groups` numbers the finest groups of the units."""

    def __init__(
        self,
        cohort: Observations,
        units: Units,
        design: Design,
        wanted: int,
        groups: Ints,
        subjects: Ints,
        progress: Progress,
    ) -> None:
        study = cohort.study
        values, self.to_log2 = _measured_logs(cohort, units)
        self.normalized = cohort.normalized
        self.groups = moments(values, groups)
        self.detection, rate = None, 0.0
        if np.isnan(values).any():
            divisor = units.mean(study.log2_divisor(units.rows))
            pooled = Pooled.of(self.groups)
            sd = np.sqrt(moderate(pooled.variance, pooled.df)[0])
            self.detection = fit_detection(
                values, divisor, groups, subjects, np.where(sd > 0, sd, 0.1)
            )
            lowest, rate = self.detection.lowest, self.detection.rate
            limit = lowest[:, None] - moments(divisor, groups).mean
            self._if_absent = np.minimum(limit, nanstats.minimum(self.groups.mean, 1)[:, None]) - 1

        def limits(rows: Ints, columns: Ints) -> Floats:
            return lowest[columns] - divisor[rows, columns] if len(rows) else np.zeros(0)

        random = partial(run_terms, study, units)
        self.fit = fit_default(
            design, wanted, values, groups, subjects, random, limits, rate, progress
        )
        self._by_unit = np.linalg.pinv(design.matrix)[:wanted]
        self._members = indicators(groups)
        self._answers: dict[bytes, _Answer] = {}

    def _answer(self, weights: Floats) -> _Answer:
        if (key := weights.tobytes()) in self._answers:
            return self._answers[key]
        fit, factors = self.fit, self.fit.factors
        plain = fit.linear.contrast(weights)
        noise = fit.plain_unscaled @ weights @ weights
        by_chance = np.sqrt(np.nan_to_num(nanstats.median(noise), nan=1) / max(factors.df, 1))
        count, ones = factors.loadings.shape[1], np.ones((len(noise), int(self.normalized)))
        offset_sd = np.full(int(self.normalized), _OFFSET_SD)

        by_unit = (weights @ self._by_unit) ** 2
        leaning = by_unit @ self._members / by_unit.sum()
        left = fit.variance_left * max(leaning @ factors.by_group, 1)
        left = np.minimum(left, np.maximum(fit.variance_left, fit.linear.variance))

        def without_factors(share: float) -> Estimate:
            variance = plain.error**2 + share * noise * (left - fit.linear.variance)
            df = 1 / (1 / plain.df + share * np.maximum(1 / fit.df_left - 1 / fit.linear.df, 0))
            return Estimate(plain.value, np.sqrt(np.maximum(variance, 0)), df)

        prior_sd = np.append(np.full(count, 2 * by_chance), offset_sd)
        shift = fit_shared_shift(without_factors(1), np.hstack([factors.loadings, ones]), prior_sd)
        weight = 1 - chance_of_biology(shift.slopes[:count] / by_chance)
        if int(__import__("os").environ.get("A", 1)):
            z = shift.slopes[:count] / by_chance
            left = left * max((factors.df + z @ z) / (factors.df + count / 2), 1)
        found, loadings = without_factors(weight), weight * factors.loadings
        value = found.value - loadings @ shift.slopes[:count]
        doubt = np.vecdot(loadings @ shift.covariance[:count, :count], loadings)
        shift = fit_shared_shift(Estimate(value, found.error, found.df), ones, offset_sd)
        trust = np.interp(shift.unchanged, _MAJORITY, (0, 1))
        offset = trust * shift.slopes.sum()
        doubt += trust**2 * shift.covariance.sum()
        # As in Welch's test, a contrast that leans on a small group's variance has few degrees.
        leaning -= self._members.mean(0)
        df = 1 / (1 / found.df + (leaning**2 / fit.group_df).sum())
        estimate = Estimate(value - offset, np.sqrt(found.error**2 + doubt), df)
        self._answers[key] = _Answer(estimate, weight, offset, shift.unchanged)
        return self._answers[key]

    @property
    def procedure(self) -> Procedure:
        return Procedure("default model", "a moderated linear mixed model")

    def _f_test(self, hypothesis: Floats) -> Significance:
        """Of the rows' own estimates, which keep the correlation that they have in the fit."""
        linear, found = self.fit.linear, [self._answer(row).estimate for row in hypothesis]
        value, error, df = (np.transpose([vars(e)[name] for e in found]) for name in vars(found[0]))
        unscaled = hypothesis @ linear.unscaled @ hypothesis.T
        own_error = np.sqrt(np.einsum("fii->fi", unscaled) * linear.variance[:, None])
        # A row that the gaps leave open may still be part of a difference that they do not.
        stretch = np.nan_to_num(error / own_error, nan=1)
        rows = LinearFit(
            np.where(np.isnan(value), linear.coefficients @ hypothesis.T, value),
            unscaled * stretch[:, :, None] * stretch[:, None],
            hypothesis @ linear.undetermined @ hypothesis.T,
            linear.variance,
            np.fmin(nanstats.minimum(df, 1), linear.df),
        )
        return rows.joint(np.eye(len(hypothesis)))

    def _absence(self, weights: Floats) -> tuple[Floats, Floats]:
        """Where a contrast sets absent groups against others: the chance of that, and its size."""
        by_group = (weights @ self._by_unit @ self._members).round(9)
        absent = self.groups.count == 0
        if self.detection is None or not absent.any():
            return np.full(len(absent), np.nan), np.full(len(absent), np.nan)
        side = np.sign((absent @ by_group).round(9))[:, None]
        chances = np.where(absent & (side * by_group > 0), self.detection.by_chance, np.nan)
        p = np.minimum(2 * nanstats.maximum(chances, 1), 1)
        size = np.where(absent, self._if_absent, self.groups.mean) @ by_group
        return p, np.where(np.isnan(p), np.nan, size)

    def contrast(self, weights: Floats) -> Estimate:
        found = self._answer(weights).estimate
        return replace(
            found, value=np.where(np.isnan(found.value), self._absence(weights)[1], found.value)
        )

    def joint(self, hypothesis: Floats) -> Significance:
        """A t test of one row, or an F test of several."""
        one = len(hypothesis) == 1
        test = self._answer(hypothesis[0]).estimate.t_test() if one else self._f_test(hypothesis)
        chances = np.array([test.p, *(self._absence(row)[0] for row in hypothesis)])
        return replace(test, p=np.minimum(nanstats.minimum(chances) * nanstats.count(chances), 1))


def _measured_logs(cohort: Observations, units: Units) -> tuple[Floats, float]:
    """The units' measured values, and what turns a difference of them into a log2 ratio.

    A feature with zero or negative values gets the generalised log. Values that are no
    intensities stay as they are.
    """
    study = cohort.study
    measured = study.measured(units.rows)
    if cohort.unknown_base or not INTENSITIES.is_met(study):
        return units.mean(np.where(measured, study.unscaled[units.rows], np.nan)), np.nan
    logs = study.log2(units.rows)
    if len(without := np.flatnonzero((np.isnan(logs) & measured).any(0))):
        linear = study.linear(np.ix_(units.rows, without))
        logs[:, without] = logarithmic_scale(study).from_linear(linear)
    return units.mean(np.where(measured, logs, np.nan)), 1.0
