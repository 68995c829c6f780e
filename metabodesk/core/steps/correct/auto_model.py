"""The stages of `auto_correct`, on float32 log2 values whose rows are in the order of a `Run`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from metabodesk.core.arrays import Floats, Ints, Mask
from metabodesk.core.context import Context
from metabodesk.core.numerics import gappy
from metabodesk.core.numerics.run_smoother import Run, Smoother
from metabodesk.core.numerics.shared_error import Spread, fit_shared_error, technical_start

FOLDS = 5
FEWEST_QCS = 3  # values of a feature in the whole run, to tell drift from noise
FEWEST_FOR_FACTORS = 6  # QCs, and likewise samples
FEWEST_IN_BATCH = 4  # samples, to say anything of their batch
_QC_MODES = 200
_SAMPLE_MODES, _SAMPLES_PER_MODE = 60, 2
_CLIP_SDS = 4.0
_LEAST_SD = 1e-4
_DRIFT_SHARE = 0.3  # of the QCs' spread: features that drift together also err together
_LEEWAY = 1.25  # standard errors of a batch's QC level, by which samples may move the curve
_BIOLOGICAL_COMPONENTS = 15
Tick = Callable[[], None]


@dataclass(frozen=True, eq=False)
class QcFit:
    """All that is learnt from one set of QCs."""

    noise: Floats  # (features,), the SD with which a QC is predicted by the others
    spread: Spread  # of those errors, in units of `noise`
    held_out: Ints  # the QCs that this fit did not see


@dataclass(frozen=True, eq=False)
class QcModel:
    curve: Floats  # (QCs, features), through all of them
    unseen_curve: Floats  # at each QC, from the fit that did not see it
    whole: QcFit
    folds: tuple[QcFit, ...]


def fit_qcs(run: Run, qcs: Floats, context: Context) -> QcModel:
    """Fit all the QCs, and then again without each fold, so that no QC corrects itself."""
    everyone = np.arange(len(run))
    folds = [everyone[start::FOLDS] for start in range(min(FOLDS, len(run)))]
    unseen_curve, fits, curves = np.zeros_like(qcs), [], []
    for number, held_out in enumerate([everyone[:0], *folds]):
        used = np.delete(everyone, held_out)
        tick = _ticker(context, number / (len(folds) + 1))
        curve, noise, spread = _fit_curve(run.take(used), qcs[used], tick)
        unseen_curve[held_out] = run.take(used).read(curve, run.take(held_out))
        fits.append(QcFit(noise, spread, held_out))
        curves = curves or [curve]
    return QcModel(curves[0], unseen_curve, fits[0], tuple(fits[1:]))


def _fit_curve(run: Run, qcs: Floats, tick: Tick) -> tuple[Floats, Floats, Spread]:
    qcs = np.where(gappy.count(qcs) >= FEWEST_QCS, qcs, np.nan)
    curve, predicted = Smoother(run, _QC_MODES).robust_fit(qcs, tick)
    noise = _clipped_sd(qcs - predicted)
    drift = (predicted - predicted.mean(0)) / noise
    drift *= np.sqrt(_DRIFT_SHARE / max(float((drift**2).mean()), 1.0))
    errors = _standardised(qcs - predicted, noise) * (1 - _DRIFT_SHARE) ** 0.5
    return curve, noise, Spread.of(np.vstack([errors, drift]), len(run), tick)


def level_batches(run: Run, samples: Floats, anchored: Mask, context: Context) -> Floats:
    """(batches, features): the offsets of batches that no QC `anchored`, from their samples."""
    offsets = np.zeros(anchored.shape, np.float32)
    stretches = run.stretches()
    seen = np.zeros(anchored.shape, int)
    for number, rows in stretches.items():
        seen[number] = gappy.count(samples[rows])
    adrift = ~anchored & (seen >= FEWEST_IN_BATCH)
    if len(stretches) < 2 or not len(wanted := np.flatnonzero(adrift.any(0))):
        return offsets
    values = samples[:, wanted]
    values -= gappy.median(values).astype(np.float32)
    curve = Smoother(run, 1).robust_fit(values, _ticker(context, 0))[0]
    levels = np.zeros((len(offsets), len(wanted)))
    levels[list(stretches)] = curve[[rows.start for rows in stretches.values()]]
    weights = (seen * anchored)[:, wanted]
    weights = np.where(weights.any(0), weights, seen[:, wanted])
    offsets[:, wanted] = (levels - np.average(levels, 0, weights)) * adrift[:, wanted]
    return offsets


class Residuals:
    """What the curve leaves of every injection, in units of the samples' SD."""

    def __init__(
        self, left: Floats, is_sample: Mask, is_qc: Mask, noise: Floats, context: Context
    ) -> None:
        """Takes over `left`. QCs are centred already; all else is centred on the samples."""
        self.samples = np.flatnonzero(is_sample)
        self.qcs = np.flatnonzero(is_qc)
        left[~is_qc] -= np.nan_to_num(gappy.median(left[is_sample])).astype(np.float32)
        self.seen = gappy.count(left[is_sample])
        self.sd = np.maximum(_clipped_sd(left[is_sample]), noise)
        self.values = _standardised(left, self.sd)
        self.values[~is_qc] -= self.values[is_sample].mean(0)
        self.spread = Spread.of(self.values[is_sample], len(self.samples), _ticker(context, 0))

    def remove_shared_error(self, model: QcModel, context: Context) -> tuple[Floats, int]:
        """The error of each value in log2, and the number of factors behind it."""
        error, factors = np.zeros_like(self.values), 0
        for number, fit in enumerate((model.whole, *model.folds)):
            context.progress(number / (len(model.folds) + 1))
            if not (start := technical_start(fit.spread)).size:
                if fit is model.whole:
                    break
                error[self.qcs[fit.held_out]] = 0
                continue
            units = fit.noise / self.sd
            shared = fit_shared_error(fit.spread.scaled(units), start * units[:, None], self.spread)
            if fit is model.whole:
                error, factors = shared.predict(self.values), shared.technical
            else:
                rows = self.qcs[fit.held_out]
                error[rows] = shared.predict(self.values[rows])
        self.values -= error
        error *= self.sd
        return error, factors

    def missed_drift(self, run: Run, leeway: Floats, context: Context) -> Floats:
        """The samples' own course along `run`, in log2, kept within (batches, features) `leeway`.

        Their main components are mostly biology, so only what is smooth in them is kept; the
        drift of each feature then stands out against far less variation.
        """
        values = self.values[self.samples]
        smoother = Smoother(run, _SAMPLE_MODES, _SAMPLES_PER_MODE)
        count = min(_BIOLOGICAL_COMPONENTS, len(values) // 5, values.shape[1] // 8)
        axes = np.linalg.qr(self.spread.components[:, :count])[0]
        if count:
            scores = values @ axes
            values -= (scores - _smoothed(smoother, scores, np.full(count, len(values)))) @ axes.T
        context.progress(0.5)
        drift = _smoothed(smoother, values, self.seen) * self.sd
        drift -= drift.mean(0)
        size = np.einsum("ij,ij->j", drift, drift) / len(drift) + np.float32(1e-12)
        for number, rows in run.stretches().items():
            drift[rows] *= np.minimum(leeway[number] ** 2 / size, 1)
            if rows.stop - rows.start < 2:
                drift[rows] = 0
        return drift


def leeway(noise: Floats, usable: Ints) -> Floats:
    """How far the samples may move each batch's curve: without limit where it has no QCs."""
    allowed: Floats = np.where(usable > 0, _LEEWAY * noise / np.sqrt(usable.clip(1)), np.inf)
    return allowed


def _smoothed(smoother: Smoother, values: Floats, seen: Ints) -> Floats:
    amplitudes = smoother.to_modes(values)
    gains = smoother.gains(amplitudes, np.einsum("ij,ij->j", values, values), seen)
    return smoother.to_rows(gains * amplitudes)


def _clipped_sd(centred: Floats) -> Floats:
    size = np.abs(centred)
    limit = (_CLIP_SDS * gappy.MAD_TO_SD * gappy.median(size)).astype(np.float32)
    seen = gappy.count(size)
    size = np.fmax(np.minimum(size, limit, out=size), 0, out=size)
    sd = np.sqrt(np.einsum("ij,ij->j", size, size) / np.maximum(seen, 1))
    return np.maximum(sd, _LEAST_SD).astype(np.float32)


def _standardised(centred: Floats, sd: Floats) -> Floats:
    """In place; gaps become 0."""
    centred /= sd
    np.clip(centred, -_CLIP_SDS, _CLIP_SDS, out=centred)
    centred[np.isnan(centred)] = 0
    return centred


def _ticker(context: Context, fraction: float) -> Tick:
    return lambda: context.progress(fraction)
