"""The stages of `auto_correct`, on float32 log2 values whose rows are in the order of a `Run`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from metabodesk.core.arrays import Floats, Ints, Mask
from metabodesk.core.context import Context
from metabodesk.core.numerics import gappy
from metabodesk.core.numerics.blocks import map_blocks
from metabodesk.core.numerics.run_smoother import Run, Smoother
from metabodesk.core.numerics.shared_error import (
    SharedError,
    Spread,
    fit_shared_error,
    technical_start,
)
from metabodesk.core.steps.correct.qc_outliers import without_outliers

FOLDS = 5
FEWEST_QCS = 3  # values of a feature, to tell drift from noise
FEWEST_FOR_FACTORS = 6  # QCs, and likewise samples
FEWEST_IN_BATCH = 4  # samples, to say anything of their batch
_QC_MODES = 200
_SAMPLE_MODES = 100
_CLIP_SDS = 4.0
_LEAST_SD = 1e-4
_DRIFT_SHARE = 0.2  # of the QCs' spread: features that drift together also err together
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
    """All that depends on the QCs alone. With too few of them it has no `fits`."""

    level: Floats  # (features,), NaN where the QCs lack one
    usable: Ints  # (batches, features): how many QC values the curve rests on
    outlying: Mask  # (QCs,)
    curve: Floats  # (QCs, features) about the level, through all of them
    unseen_curve: Floats  # at each QC, from the fit that did not see it
    fits: tuple[QcFit, ...]  # to all QCs, and then without each fold

    @property
    def noise(self) -> Floats:
        return self.fits[0].noise if self.fits else np.zeros(len(self.level), np.float32)

    @property
    def leeway(self) -> Floats:
        """How far the samples may move each batch's curve: without limit where it has few QCs."""
        standard_error = self.noise / np.sqrt(self.usable.clip(1))
        return np.where(self.usable >= FEWEST_QCS, _LEEWAY * standard_error, np.inf)


def fit_qcs(run: Run, logs: Floats, batches: int, context: Context) -> QcModel:
    """Fit all the QCs, and then again without each fold, so that no QC corrects itself."""
    level, usable = gappy.median(logs), np.zeros((batches, logs.shape[1]), int)
    curve, unseen_curve = np.zeros((2, *logs.shape), np.float32)
    if len(run) < FEWEST_QCS:
        return QcModel(level, usable, np.zeros(len(run), bool), curve, unseen_curve, ())
    stretches = run.stretches()
    cleaned = without_outliers([logs[rows] - level for rows in stretches.values()])
    usable[list(stretches)] = [gappy.count(values) for values in cleaned]
    usable *= usable.sum(0) >= FEWEST_QCS
    qcs = np.vstack(cleaned, dtype=np.float32)
    everyone, fits = np.arange(len(run)), []
    folds = [everyone[start::FOLDS] for start in range(min(FOLDS, len(run)))]
    for number, held_out in enumerate([everyone[:0], *folds]):
        used = np.delete(everyone, held_out)
        tick = _ticker(context, number / (len(folds) + 1))
        fitted, noise, spread = _fit_curve(run.take(used), qcs[used], tick)
        fits.append(QcFit(noise, spread, held_out))
        if len(held_out):
            # The overall level is arbitrary: folds that differed in it would only add noise.
            unseen = run.take(used).read(fitted, run)
            unseen_curve[held_out] = unseen[held_out] - (unseen - curve).mean(0)
        else:
            curve[:] = fitted
    outlying = gappy.count(qcs, 1) < gappy.count(logs, 1) / 2
    return QcModel(level, usable, outlying, curve, unseen_curve, tuple(fits))


def _fit_curve(run: Run, qcs: Floats, tick: Tick) -> tuple[Floats, Floats, Spread]:
    qcs = np.where(gappy.count(qcs) >= FEWEST_QCS, qcs, np.nan)
    curve, predicted = Smoother(run, _QC_MODES).robust_fit(qcs, tick)
    noise = _clipped_sd(qcs - predicted)
    drift = (predicted - predicted.mean(0)) / noise
    drift *= np.sqrt(_DRIFT_SHARE / max(float((drift**2).mean()), 1.0))
    errors = _standardised(qcs - predicted, noise) * (1 - _DRIFT_SHARE) ** 0.5
    return curve, noise, Spread.of(np.vstack([errors, drift]), len(run), tick)


def level_batches(run: Run, left: Floats, rows: Ints, anchored: Mask, context: Context) -> Floats:
    """(batches, features): the offsets of batches that no QC `anchored`.

    They come from the samples, which are these `rows` of `left` and make up `run`.
    """
    offsets, seen = np.zeros(anchored.shape, np.float32), np.zeros(anchored.shape, int)
    stretches = run.stretches()
    wanted = np.flatnonzero(~anchored[list(stretches)].all(0))
    if len(stretches) < 2 or not len(wanted):
        return offsets
    values, seen, anchored = left[np.ix_(rows, wanted)], seen[:, wanted], anchored[:, wanted]
    seen[list(stretches)] = [gappy.count(values[span]) for span in stretches.values()]
    curve = Smoother(run, 1).robust_fit(values, _ticker(context, 0))[0]
    levels = np.zeros(seen.shape)
    levels[list(stretches)] = curve[[span.start for span in stretches.values()]]
    weights = np.where((seen * anchored).any(0), seen * anchored, seen)
    target = gappy.ratio((weights * levels).sum(0), weights.sum(0))
    adrift = ~anchored & (seen >= FEWEST_IN_BATCH) & ((seen > 0).sum(0) > 1)
    offsets[:, wanted] = np.where(adrift, levels - target, 0)
    return offsets


class Residuals:
    """What the curve leaves of every injection, in units of the samples' SD."""

    def __init__(
        self, left: Floats, samples: Ints, qcs: Ints, model: QcModel, context: Context
    ) -> None:
        """Takes over `left`. QCs are centred already; all else is centred on the samples."""
        self._samples, self._qcs, self._model = samples, qcs, model
        tick, of_qcs, own = _ticker(context, 0), left[qcs], left[samples]
        centre = np.nan_to_num(gappy.median(own)).astype(np.float32)
        tick()
        own -= centre
        self._seen, self._sd = gappy.count(own), np.maximum(_clipped_sd(own), model.noise)
        tick()
        left -= centre
        self._values = _standardised(left, self._sd)
        self._values -= _standardised(own, self._sd).mean(0)
        self._values[qcs] = _standardised(of_qcs, self._sd)
        own -= own.mean(0)
        self._spread = Spread.of(own, len(samples), tick)

    def remove_shared_error(self, context: Context) -> tuple[Floats, int]:
        """The error of each value in log2, and the number of factors behind it."""
        fits = self._model.fits
        if not technical_start(fits[0].spread).size:
            return np.zeros_like(self._values), 0
        whole, *folds = map_blocks(
            lambda part: self._shared_error(fits[part.start]), len(fits), 1, context.progress
        )
        assert whole
        error = whole.predict(self._values)
        for fit, shared in zip(fits[1:], folds, strict=True):
            rows = self._qcs[fit.held_out]
            error[rows] = shared.predict(self._values[rows]) if shared else 0
        self._values -= error
        error *= self._sd
        return error, whole.technical

    def _shared_error(self, fit: QcFit) -> SharedError | None:
        if not (start := technical_start(fit.spread)).size:
            return None
        units = fit.noise / self._sd
        return fit_shared_error(fit.spread.scaled(units), start * units[:, None], self._spread)

    def missed_drift(self, run: Run, context: Context) -> Floats:
        """The samples' own course along `run` in log2, within what the QCs leave uncertain."""
        values = self._values[self._samples]
        count = min(_BIOLOGICAL_COMPONENTS, len(values) // 5, values.shape[1] // 8)
        scores = values @ np.linalg.qr(self._spread.components[:, :count])[0]
        context.progress(0.2)
        leeway = self._model.leeway
        unbounded = np.isinf(leeway)
        smoother = Smoother(run, _SAMPLE_MODES)
        drift = smoother.fit_beside(values, self._seen, scores, unbounded[list(run.stretches())])
        context.progress(0.8)
        drift -= drift.mean(0)
        drift *= self._sd
        size = np.einsum("ij,ij->j", drift, drift) / len(drift) + np.float32(1e-12)
        allowed = np.minimum(leeway**2 / size, 1).astype(np.float32)
        for number, rows in run.stretches().items():
            # With no QC to bound it, a handful of samples would only be pulled to the mean.
            too_few = rows.stop - rows.start < FEWEST_IN_BATCH
            drift[rows] *= allowed[number] * ~(too_few & unbounded[number])
        return drift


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
