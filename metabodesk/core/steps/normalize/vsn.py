"""Variance-stabilising normalization."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import param
from metabodesk.core.recipe.step import StepResult
from metabodesk.core.steps.intensities import check_linear, glog_offset
from metabodesk.core.steps.normalize.base import Normalization
from metabodesk.core.study.qc_metrics import measured_linear
from metabodesk.core.study.scale import Scale
from metabodesk.core.study.study import Study

_FEWEST_FEATURES = 20
_MOST_CELLS = 200_000  # two parameters an injection need no more than a few hundred features
_TRIMMINGS = 3


@dataclass(frozen=True, eq=False)
class Calibration:
    """Injection i becomes glog((x + shift[i]) / factor[i]); NaN where there is too little."""

    shift: Floats
    factor: Floats
    scale: Scale


@dataclass(frozen=True, kw_only=True)
class NormalizeVsn(Normalization[Calibration]):
    """Shifts and scales each injection, then takes the glog that makes variance constant.

    It replaces both the normalization and the log step, and assumes that most features do not
    change.
    """

    kind: ClassVar = "normalize_vsn"
    title: ClassVar = "VSN"
    citations: ClassVar = ("Huber W et al. (2002) Bioinformatics 18:S96",)

    steady_share: float = param(
        0.9, "Steady share", "Of the features, taken not to change.", low=0.5, high=1
    )

    def fit(self, study: Study, context: Context) -> Calibration:
        check_linear(study)
        order = study.in_run_order(study.types != "blank")
        unit = glog_offset(study)
        x = measured_linear(study, np.ix_(order, _fitted_features(study))) / unit
        enough = nanstats.count(x, axis=1) >= _FEWEST_FEATURES / 2
        fitted, projected = enough & ~study.excluded[order], enough & study.excluded[order]
        if x.shape[1] < _FEWEST_FEATURES or fitted.sum() < 2:
            raise NotApplicable(
                f"VSN needs two injections and {_FEWEST_FEATURES} features that vary."
            )
        ratios = nanstats.ratio(np.where(x > 0, x, np.nan), nanstats.median(x[fitted]))
        start = np.nan_to_num(-np.log(nanstats.median(ratios, axis=1)))
        found = np.where(enough, np.stack([0 * start, start]), np.nan)
        steady = np.ones(x.shape[1], bool)
        for number in range(_TRIMMINGS):
            part = context.part(number, _TRIMMINGS)
            found[:, fitted] = _most_likely(x[fitted][:, steady], found[:, fitted], None, part)
            stabilised = _stabilised(x[fitted], found[:, fitted])
            steady = _steadiest(stabilised, self.steady_share)
        if projected.any():
            spread = nanstats.mean(nanstats.variance(stabilised)[steady])
            known = nanstats.mean(stabilised)[steady], float(spread) + 1e-12
            found[:, projected] = _most_likely(
                x[projected][:, steady], found[:, projected], known, context
            )
        usual = found[1, fitted].mean()
        shift, factor = np.full((2, len(study.samples)), np.nan)
        shift[order], factor[order] = found[0] * unit, np.exp(usual - found[1])
        return Calibration(shift, factor, Scale("glog", 2.0, unit * float(np.exp(-usual))))

    def apply(self, study: Study, fit: Calibration, context: Context) -> StepResult:
        linear = study.values + np.nan_to_num(fit.shift)[:, None]
        linear /= np.nan_to_num(fit.factor, nan=1)[:, None]
        after = study.with_values(fit.scale.from_linear(linear), scale=fit.scale)
        result = self.reshaped(after, np.log2(fit.factor))
        return replace(result, diagnostics=(*result.diagnostics, fit.scale))

    def sentence(self) -> str:
        return (
            "Variance-stabilising normalization was applied, fitted to the "
            f"{self.steady_share:.0%} steadiest features."
        )


def _fitted_features(study: Study) -> Ints:
    """Features that vary, evenly spread from the weakest to the strongest, in that order."""
    rows = study.in_run_order(study.active_rows)
    values = measured_linear(study, rows)
    varied = np.flatnonzero(nanstats.maximum(values) > nanstats.minimum(values))
    ordered = varied[np.argsort(nanstats.mean(values)[varied], kind="stable")]
    return ordered[:: 1 + len(ordered) // max(_MOST_CELLS // max(len(rows), 1), 300)]


def _stabilised(x: Floats, parameters: Floats) -> Floats:
    shift, log_gain = parameters[:, :, None]
    stabilised: Floats = np.arcsinh(np.exp(log_gain) * (x + shift))
    return stabilised


def _steadiest(stabilised: Floats, share: float) -> Mask:
    """Trimmed within fifths of the intensity range, so that weak features are not singled out."""
    variance = np.nan_to_num(nanstats.variance(stabilised), nan=np.inf)
    steady = np.zeros(len(variance), bool)
    for fifth in np.array_split(np.arange(len(variance)), 5):
        steady[fifth[np.argsort(variance[fifth])[: int(np.ceil(share * len(fifth)))]]] = True
    return steady


def _most_likely(
    x: Floats, start: Floats, known: tuple[Floats, float] | None, context: Context
) -> Floats:
    """Shifts and log gains, (2, injections), under normal errors of one variance.

    The features' means and that variance are profiled out, unless they are `known`.
    """
    from scipy.optimize import minimize

    seen, values = ~np.isnan(x), np.nan_to_num(x)
    cells, per_row, per_feature = seen.sum(), seen.sum(1), np.maximum(seen.sum(0), 1)
    # Shifts move in steps of the weak features' size, which evens out the two curvatures.
    weak = np.sqrt(1 / np.mean(seen / (1 + values**2)))
    steps = np.array([[weak], [1.0]])

    def misfit(flat: Floats) -> tuple[float, Floats]:
        context.progress(0.5)
        shift, log_gain = (flat.reshape(2, -1) * steps)[:, :, None]
        y = np.exp(log_gain) * (values + shift)
        slope = seen / np.sqrt(1 + y * y)
        h = np.arcsinh(y) * seen
        residuals = (h - (known[0] if known else h.sum(0) / per_feature)) * seen
        squares = float(np.vdot(residuals, residuals)) + 1e-12
        variance = known[1] if known else squares / cells
        cost = squares / variance / 2 + cells * np.log(variance) / 2
        cost += (np.log1p(y * y) * seen).sum() / 2 - per_row @ log_gain[:, 0]
        pull = slope * (residuals / variance + y * slope)
        gradient = np.stack([pull.sum(1) * np.exp(log_gain[:, 0]), (pull * y).sum(1) - per_row])
        return cost / x.shape[1], (gradient * steps).ravel() / x.shape[1]

    # Beyond these gains the curve is a plain line or logarithm over all the data.
    bounds = [(None, None)] * len(x) + [(-12, 6)] * len(x)
    options = {"maxiter": 150, "maxcor": 30}
    best = minimize(misfit, (start / steps).ravel(), jac=True, bounds=bounds, options=options)
    parameters: Floats = best.x.reshape(2, -1) * steps
    return parameters
