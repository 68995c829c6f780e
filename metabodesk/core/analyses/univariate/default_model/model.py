"""The default model of some units, and the answers that it gives."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from metabodesk.core.analyses.univariate.default_model.detection import fit_censoring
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
from metabodesk.core.numerics.inference.linear_model import LinearFit, indicators
from metabodesk.core.numerics.parallel.blocks import aside
from metabodesk.core.progress import Progress
from metabodesk.core.steps.intensities import INTENSITIES, logarithmic_scale
from metabodesk.core.study.derived import derived_features
from metabodesk.core.wording import listing

_OFFSET_SD = 1.0  # in log2: the prior of what a normalization may have got wrong
_MAJORITY = (0.3, 0.5)  # shares of unchanged features at which an offset is not, and fully, trusted


class _Adjusted(NamedTuple):
    estimate: Estimate  # without what the features share
    offset: float  # that was subtracted from all
    unchanged: float  # the share of the features without an effect


class AssayModel:
    """Of one assay. Like a LinearFit it has `contrast` and `joint`, over the design's first
    `wanted` terms. `groups` numbers the finest groups of the units."""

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
        study, self._normalized, self._progress = cohort.study, bool(cohort.normalized), progress
        self._scaled = ~derived_features(study, ("ratio",))  # a normalization cancels in a ratio
        restored, start = _injection_error(cohort, units), progress.at(0)
        values, self.to_log2 = _measured_logs(cohort, units, restored)
        values, detect = fit_censoring(study, units, values, restored, groups, subjects, start)
        self._members, self._lots = indicators(groups), study.lots()
        self._by_unit = np.linalg.pinv(design.matrix)[:wanted]
        terms = partial(run_terms, study, units)
        with aside(detect) as detection:
            self._fit = fit_default(
                design, wanted, values, self._lots, groups, subjects, terms, detection, progress
            )
            self._detection = detection()
        self._loadings, self._removable = self._fit.factors.rotated(self._fit.variance_left)
        self.autocorrelation = self._fit.linear.autocorrelation
        self._estimates: dict[bytes, _Adjusted] = {}

    def procedure(self, hypothesis: Floats) -> Procedure:
        """With what it allowed for, and a warning about this hypothesis."""
        found = [self._estimate(row) for row in self._by_group(hypothesis)]
        offsets = "shifts" if found[1:] else f"a {2 ** found[0].offset:.2f}-fold shift"
        censored = self._detection is not None and self._detection.side is not None
        terms = {
            "repeats of a subject": "subject" in self._fit.random,
            "autocorrelation over time": self.autocorrelation is not None,
            "batches": "batch" in self._fit.random,
            "drift along the run": "drift" in self._fit.random,
            "unequal variances": self._members.shape[1] > 1,
            "values below the detection limit": self._detection is not None and not censored,
            "values outside the limits of detection and quantification": censored,
            "variation that features share": self._removable.any(),
            f"{offsets} that normalization left in all features": self._normalized,
        }
        allowed = listing([term for term, present in terms.items() if present], len(terms))
        unchanged = min(each.unchanged for each in found)
        warning = (
            "Most features seem to differ, if changes too small to be hits are counted. "
            "Normalization assumes that most do not, so the fold changes are relative to the "
            "typical feature, and may all be too high or too low."
        )
        return Procedure(
            "default test",
            "MetaboDesk's default test, a linear mixed model with empirical Bayes variances",
            own_variances=True,
            on_logs=not np.isnan(self.to_log2),
            remark=f"The test allowed for {allowed or 'random error only'}.",
            warnings={"no_majority": warning} if unchanged < _MAJORITY[1] else {},
        )

    def contrast(self, weights: Floats) -> Estimate:
        found, bound = self._estimate(weights).estimate, self._absence(weights)[1]
        return replace(found, value=np.where(np.isnan(found.value), bound, found.value))

    def joint(self, hypothesis: Floats) -> Significance:
        """A t test of one row, or an F test of several, and the test of absent groups.
        Where a feature has both, Bonferroni's rule makes them one."""
        rows = self._by_group(hypothesis)
        test = self._f_test(rows) if len(rows) > 1 else self._estimate(rows[0]).estimate.t_test()
        absence = nanstats.minimum(np.array([self._absence(row)[0] for row in rows]))
        chances = np.array([test.p, absence])
        return replace(test, p=np.minimum(nanstats.minimum(chances) * nanstats.count(chances), 1))

    def _by_group(self, hypothesis: Floats) -> Floats:
        """The same hypothesis as each group's distance from the mean, so that it does not matter
        which one is the reference."""
        means = self._members / self._members.sum(0)
        rows = means.T @ np.linalg.pinv(hypothesis @ self._by_unit) @ hypothesis
        whole = np.linalg.matrix_rank(rows, 1e-6) == len(hypothesis) > 1
        return rows[np.abs(rows).max(1) > 1e-6] if whole else hypothesis

    def _estimate(self, weights: Floats) -> _Adjusted:
        if (key := weights.tobytes()) not in self._estimates:
            self._progress(1.0)
            self._estimates[key] = self._adjusted(weights)
        return self._estimates[key]

    def _adjusted(self, weights: Floats) -> _Adjusted:
        """Less the offset, and what the groups' chance imbalance along the hidden factors adds."""
        fit, factors, plain = self._fit, self._fit.factors, self._fit.linear.contrast(weights)
        loadings, removable, count = self._loadings, self._removable, len(self._removable)
        by_unit = (weights @ self._by_unit) ** 2
        leaning = by_unit @ self._members / by_unit.sum()  # each group's share of the variance
        variance, noise = fit.linear.variance, fit.plain_unscaled @ weights @ weights
        by_chance = np.sqrt(nanstats.median(noise) / max(factors.df, 1))
        left = fit.variance_left * np.maximum(leaning @ factors.by_group, 1)
        left = np.minimum(left, np.maximum(fit.variance_left, variance))

        def with_variance(left: Floats, share: Floats | float) -> Estimate:
            error = np.sqrt(np.maximum(plain.error**2 + share * noise * (left - variance), 0))
            lost = np.maximum(1 / fit.df_left - 1 / fit.linear.df, 0)
            return Estimate(plain.value, error, 1 / (1 / plain.df + share * lost))

        # The offset is fitted even where it is to stay, so that no factor takes it away.
        # The slopes' prior is twice as wide as chance, or it would hide a real imbalance.
        columns = np.column_stack([loadings, self._scaled])
        prior_sd = np.array([2 * by_chance] * count + [_OFFSET_SD])
        shift = fit_shared_shift(with_variance(left, 1), columns, prior_sd, self._lots)
        wide, z = shift.covariance[:-1, :-1], shift.slopes[:-1] / by_chance
        covariance = np.linalg.solve(np.eye(count) + 0.75 * wide / by_chance**2, wide)
        trust = 1 - chance_of_biology(z, removable)
        share = trust * np.nan_to_num(nanstats.ratio(loadings**2 @ removable, (loadings**2).sum(1)))
        # The loadings' own errors count in proportion to the imbalance.
        stretch = max((factors.df + z @ z) / max(factors.df + count / 2, 1), 1)
        found, loadings = with_variance(left * stretch, share), loadings * removable
        imbalance = loadings @ shift.slopes[:-1]
        unchanged = shift.unchanged if self._normalized else 1
        majority = self._normalized * np.interp(unchanged, _MAJORITY, (0, 1))
        doubt = trust**2 * np.vecdot(loadings @ covariance, loadings)
        doubt += (
            trust * (1 - trust) * imbalance**2
            + majority**2 * shift.covariance[-1, -1] * self._scaled
        )
        offset = majority * shift.slopes[-1]
        # As in Welch's test, a contrast that leans on a small group's variance has few degrees.
        uneven = ((leaning - self._members.mean(0)) ** 2 / fit.group_df).sum()
        error, df = np.sqrt(found.error**2 + doubt), 1 / (1 / found.df + uneven)
        value = found.value - trust * imbalance - offset * self._scaled
        return _Adjusted(Estimate(value, error, df), offset, unchanged)

    def _f_test(self, hypothesis: Floats) -> Significance:
        """Of the rows' own estimates, which keep the correlation that they have in the fit."""
        linear, found = self._fit.linear, [self._estimate(row).estimate for row in hypothesis]
        value, error, df = np.dstack([(e.value, e.error, e.df) for e in found])
        unscaled = hypothesis @ linear.unscaled @ hypothesis.T
        own_error = np.sqrt(np.einsum("fii->fi", unscaled) * linear.variance[:, None])
        # A row that the gaps leave open may still be part of a difference that they do not.
        stretch = np.nan_to_num(nanstats.ratio(error, own_error), nan=1)
        rows = LinearFit(
            np.where(np.isnan(value), linear.coefficients @ hypothesis.T, value),
            unscaled * stretch[:, :, None] * stretch[:, None],
            hypothesis @ linear.undetermined @ hypothesis.T,
            linear.variance,
            np.fmin(1 / nanstats.mean(1 / df, 1), linear.df),
        )
        return rows.joint(np.eye(len(hypothesis)))

    def _absence(self, weights: Floats) -> tuple[Floats, Floats]:
        """Where a contrast sets groups without any value against others: its p, and its size."""
        if (detection := self._detection) is None:
            return np.full(len(self._scaled), np.nan), np.full(len(self._scaled), np.nan)
        absent = detection.measured.count == 0
        by_group = (weights @ self._by_unit @ self._members).round(9)
        side = np.sign((absent @ by_group).round(9))[:, None]
        chances = np.where(absent & (side * by_group > 0), detection.by_chance, np.nan)
        p = np.minimum(2 * nanstats.maximum(chances, 1), 1)
        size = np.where(absent, detection.if_absent, detection.measured.mean) @ by_group
        return p, np.where(np.isnan(p), np.nan, size)


def _injection_error(cohort: Observations, units: Units) -> Floats | float:
    """What a correction predicted from an injection's other features, to be put back.

    Blind to the groups, it cannot tell a change of many features from error. The hidden factors
    take it out again, with the groups in sight. A normalization would have taken its mean.
    """
    parts = (d.at(units.rows, slice(None)) for d in cohort.study.divisors if d.from_other_features)
    error: Floats | float = sum(parts)
    if cohort.normalized and isinstance(error, np.ndarray):
        error -= nanstats.median(error, 1)[:, None]
    if isinstance(error, np.ndarray):
        error[:, derived_features(cohort.study)] = 0
    return error


def _measured_logs(
    cohort: Observations, units: Units, restored: Floats | float
) -> tuple[Floats, float]:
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
    logs += restored
    np.putmask(logs, ~measured, np.nan)
    return units.mean(logs), 1.0
