"""The stages of `auto_correct`, on float32 log2 values whose rows are in the order of a `Run`."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.lots import draw_lots
from metabodesk.core.numerics.parallel.blocks import block_size, equal_size, map_blocks
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.recipe.context import Context
from metabodesk.core.steps.correct.auto.run_smoother import Run, Smoother
from metabodesk.core.steps.correct.auto.shared_error import (
    LowRankCovariance,
    SharedError,
    fit_shared_errors,
    technical_start,
)
from metabodesk.core.steps.correct.qc_outliers import without_outliers

FOLDS = 5
FEWEST_QCS = 3  # values of a feature, to tell drift from noise
FEWEST_FOR_FACTORS = 6  # QCs, and likewise samples
_QC_MODES = 200
_BLOCK_FEATURES = 3000
_FITS_IN_A_STACK = 3
_CLIP_SDS = 4.0
_LEAST_SD = 1e-4
_DRIFT_SHARE = 0.2  # of the QCs' spread: features that drift together also err together


@dataclass(frozen=True, eq=False)
class QcFit:
    """All that is learnt from one set of QCs."""

    noise: Floats  # (features,), the SD with which a QC is predicted by the others
    spread: LowRankCovariance  # of those errors, in units of `noise`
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


def fit_qcs(run: Run, logs: Floats, batches: int, context: Context) -> QcModel:
    """Fit all the QCs, and then again without each fold, so that no QC corrects itself."""
    level, usable = nanstats.median(logs), np.zeros((batches, logs.shape[1]), int)
    curve, unseen_curve = np.zeros((2, *logs.shape), np.float32)
    if len(run) < FEWEST_QCS:
        return QcModel(level, usable, np.zeros(len(run), bool), curve, unseen_curve, ())
    stretches = run.stretches()
    context.progress(0.0)
    cleaned = without_outliers([logs[rows] - level for rows in stretches.values()])
    usable[list(stretches)] = [nanstats.count(values) for values in cleaned]
    usable *= usable.sum(0) >= FEWEST_QCS
    qcs = np.vstack(cleaned, dtype=np.float32)
    everyone, by_lot = np.arange(len(run)), np.argsort(draw_lots(np.exp2(level)), kind="stable")
    folds = [everyone[:0], *(everyone[start::FOLDS] for start in range(min(FOLDS, len(run))))]

    def fit_without(fold: slice) -> tuple[Floats, QcFit]:
        used = np.delete(everyone, held_out := folds[fold.start])
        progress = context.progress.at(fold.start / len(folds))
        fitted, noise, spread = _fit_curve(run.take(used), qcs[used], by_lot, progress)
        return fitted, QcFit(noise, spread, held_out)

    curves, fits = zip(*map_blocks(fit_without, len(folds), 1, UNWATCHED), strict=True)
    curve[:] = curves[0]
    for fitted, held_out in zip(curves[1:], folds[1:], strict=True):
        # The overall level is arbitrary: folds that differed in it would only add noise.
        unseen = run.take(np.delete(everyone, held_out)).read(fitted, run)
        unseen_curve[held_out] = unseen[held_out] - (unseen - curve).mean(0)
    outlying = nanstats.count(qcs, 1) < nanstats.count(logs, 1) / 2
    return QcModel(level, usable, outlying, curve, unseen_curve, fits)


def _fit_curve(
    run: Run, qcs: Floats, by_lot: Ints, progress: Progress
) -> tuple[Floats, Floats, LowRankCovariance]:
    """The features are smoothed in the order `by_lot`, so that their own has no say."""
    qcs = np.where(nanstats.count(qcs) >= FEWEST_QCS, qcs, np.nan).take(by_lot, 1)
    smoother, (curve, predicted) = Smoother(run, _QC_MODES), np.empty((2, *qcs.shape), np.float32)
    noise = np.empty(qcs.shape[1], np.float32)

    def fit(block: slice) -> None:
        curve[:, block], predicted[:, block] = smoother.robust_fit(qcs[:, block])
        noise[block] = _clipped_sd(qcs[:, block] - predicted[:, block])

    # Each block is wide enough to learn a prior of its own.
    map_blocks(fit, len(noise), equal_size(len(noise), _BLOCK_FEATURES), progress)
    back = np.argsort(by_lot)
    qcs, curve, predicted, noise = (a.take(back, -1) for a in (qcs, curve, predicted, noise))
    drift = (predicted - predicted.mean(0)) / noise
    drift *= np.sqrt(_DRIFT_SHARE / max(float((drift**2).mean()), 1.0))
    errors = _standardised(qcs - predicted, noise) * (1 - _DRIFT_SHARE) ** 0.5
    return curve, noise, LowRankCovariance.of(np.vstack([errors, drift]), len(run), progress)


def shared_error(
    left: Floats, samples: Ints, qcs: Ints, model: QcModel, context: Context
) -> tuple[Floats | None, int]:
    """Each value's share in its injection's error, in log2, and the number of technical factors.

    `left` is what the curve leaves of every injection, and is overwritten.
    """
    fits = [fit for fit in model.fits if technical_start(fit.spread).size]
    if not fits or len(fits[0].held_out):
        return None, 0
    sd = fits[0].noise.copy()

    def standardise(block: slice) -> None:
        """QCs are centred already; all else is centred on the samples."""
        values, of_qcs, own = left[:, block], left[qcs, block], left[samples, block]
        centre = np.nan_to_num(nanstats.median(own)).astype(np.float32)
        sd[block] = np.maximum(_clipped_sd(own - centre), sd[block])
        values -= centre
        scaled = _standardised(values, sd[block])
        np.subtract(scaled, scaled[samples].mean(0), out=values)
        values[qcs] = _standardised(of_qcs, sd[block])

    map_blocks(standardise, len(sd), block_size(len(sd), len(left)), context.progress.part(0, 2))
    of_samples = LowRankCovariance.of(left[samples], len(samples), context.progress.at(0.5))

    def fit_stack(some: slice) -> list[SharedError]:
        return fit_shared_errors(
            [fit.spread.scaled(fit.noise / sd) for fit in fits[some]],
            [technical_start(fit.spread) * (fit.noise / sd) for fit in fits[some]],
            of_samples,
        )

    stacks = map_blocks(fit_stack, len(fits), _FITS_IN_A_STACK, context.progress.part(1, 2))
    whole, *folds = chain(*stacks)
    error = whole.predict(left)
    error[qcs] = 0
    for fit, shared in zip(fits[1:], folds, strict=True):
        error[qcs[fit.held_out]] = shared.predict(left[qcs[fit.held_out]])
    error *= sd
    return error, whole.active_factors()


def _clipped_sd(centred: Floats) -> Floats:
    size = np.abs(centred)
    limit = (_CLIP_SDS * nanstats.MAD_TO_SD * nanstats.median(size)).astype(np.float32)
    seen = len(size) - nanstats.how_many(gaps := np.isnan(size))
    size = nanstats.zeroed(np.minimum(size, limit, out=size), gaps)
    sd = np.sqrt(np.einsum("ij,ij->j", size, size) / np.maximum(seen, 1))
    floored: Floats = np.maximum(sd, _LEAST_SD, dtype=np.float32)
    return floored


def _standardised(centred: Floats, sd: Floats) -> Floats:
    """Also divides and clips the input. Gaps become 0."""
    centred /= sd
    np.clip(centred, -_CLIP_SDS, _CLIP_SDS, out=centred)
    return nanstats.zeroed(centred, np.isnan(centred))
