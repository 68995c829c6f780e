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
_BLOCK_FEATURES = 1500
_CLIP_SDS = 4.0
_LEAST_SD = 1e-4
_DRIFT_SHARE = 0.2  # of the QCs' spread: features that drift together also err together
_LEEWAY = 1.25  # standard errors of a batch's QC level, by which samples may move the curve
_BIOLOGICAL_COMPONENTS = 15
# One component may be the groups. Fitting beside it spares their chance difference but not the
# spread around it, which in a small study makes tests too bold.
_FEWEST_FOR_COMPONENTS = 40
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
    context.progress(0.0)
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
    smoother, (curve, predicted) = Smoother(run, _QC_MODES), np.empty((2, *qcs.shape), np.float32)
    noise = np.empty(qcs.shape[1], np.float32)

    def fit(block: slice) -> None:
        curve[:, block], predicted[:, block] = smoother.robust_fit(qcs[:, block])
        noise[block] = _clipped_sd(qcs[:, block] - predicted[:, block])

    _by_features(fit, len(noise), lambda _: tick())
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
    seen, anchored, smoother = seen[:, wanted], anchored[:, wanted], Smoother(run, 1)
    levels, starts = np.zeros(seen.shape), [span.start for span in stretches.values()]

    def fit(block: slice) -> None:
        values = left[np.ix_(rows, wanted[block])]
        seen[list(stretches), block] = [gappy.count(values[span]) for span in stretches.values()]
        levels[list(stretches), block] = smoother.robust_fit(values)[0][starts]

    _by_features(fit, len(wanted), context.progress)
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
        self._values, self._sd = left, model.noise.copy()
        self._seen = np.zeros(len(self._sd), int)

        def standardise(block: slice) -> None:
            values, of_qcs, own = left[:, block], left[qcs, block], left[samples, block]
            centre = np.nan_to_num(gappy.median(own)).astype(np.float32)
            self._seen[block] = gappy.count(own)
            self._sd[block] = sd = np.maximum(_clipped_sd(own - centre), self._sd[block])
            values -= centre
            values -= _standardised(values, sd)[samples].mean(0)
            values[qcs] = _standardised(of_qcs, sd)

        _by_features(standardise, len(self._sd), context.progress)
        self._spread = Spread.of(left[samples], len(samples), _ticker(context, 1))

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
        context.progress(1.0)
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
        features, leeway = len(self._sd), self._model.leeway
        count = min(_BIOLOGICAL_COMPONENTS, len(run) // 5, features // 8)
        count *= len(run) >= _FEWEST_FOR_COMPONENTS
        scores = (self._values @ np.linalg.qr(self._spread.components[:, :count])[0])[self._samples]
        smoother, unbounded = Smoother(run, _SAMPLE_MODES), np.isinf(leeway)
        drift, gently = np.empty((len(run), features), np.float32), unbounded[list(run.stretches())]

        def fit(block: slice) -> None:
            values, seen = self._values[self._samples, block], self._seen[block]
            drift[:, block] = smoother.fit_beside(values, seen, scores, gently[:, block])

        _by_features(fit, features, context.progress)
        drift -= drift.mean(0)
        drift *= self._sd
        size = np.einsum("ij,ij->j", drift, drift) / len(drift) + np.float32(1e-12)
        allowed = np.minimum(leeway**2 / size, 1).astype(np.float32)
        for number, rows in run.stretches().items():
            # With no QC to bound it, a handful of samples would only be pulled to the mean.
            too_few = rows.stop - rows.start < FEWEST_IN_BATCH
            drift[rows] *= allowed[number] * ~(too_few & unbounded[number])
        return drift


def _by_features(
    work: Callable[[slice], None], features: int, progress: Callable[[float], None]
) -> None:
    """In blocks of equal size, each wide enough to learn a prior of its own."""
    blocks = -(-features // _BLOCK_FEATURES)
    map_blocks(work, features, -(-features // blocks), progress)


def _clipped_sd(centred: Floats) -> Floats:
    size = np.abs(centred)
    limit = (_CLIP_SDS * gappy.MAD_TO_SD * gappy.median(size)).astype(np.float32)
    seen = gappy.count(size)
    size = np.fmax(np.minimum(size, limit, out=size), 0, out=size)
    sd = np.sqrt(np.einsum("ij,ij->j", size, size) / np.maximum(seen, 1))
    floored: Floats = np.maximum(sd, _LEAST_SD, dtype=np.float32)
    return floored


def _standardised(centred: Floats, sd: Floats) -> Floats:
    """In place; gaps become 0."""
    centred /= sd
    np.clip(centred, -_CLIP_SDS, _CLIP_SDS, out=centred)
    centred[np.isnan(centred)] = 0
    return centred


def _ticker(context: Context, fraction: float) -> Tick:
    return lambda: context.progress(fraction)
