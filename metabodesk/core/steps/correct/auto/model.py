"""The stages of `auto_correct`, on float32 log2 values whose rows are in the order of a `Run`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.parallel.blocks import map_blocks
from metabodesk.core.progress import Progress
from metabodesk.core.recipe.context import Context
from metabodesk.core.steps.correct.auto.effect_leakage import BlockedFactor, carries_over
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
FEWEST_IN_BATCH = 4  # samples, to say anything of their batch
_QC_MODES = 200
_SAMPLE_MODES = 100
_BLOCK_FEATURES = 1500
_FITS_IN_A_STACK = 3
_CLIP_SDS = 4.0
_LEAST_SD = 1e-4
_DRIFT_SHARE = 0.2  # of the QCs' spread: features that drift together also err together
_LEEWAY = 1.25  # standard errors of a batch's QC level, by which samples may move the curve
_MOST_LOSS = 0.04  # of a difference between groups, to drift that is learnt from the samples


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
    everyone, fits = np.arange(len(run)), []
    folds = [everyone[start::FOLDS] for start in range(min(FOLDS, len(run)))]
    for number, held_out in enumerate([everyone[:0], *folds]):
        used = np.delete(everyone, held_out)
        progress = context.progress.at(number / (len(folds) + 1))
        fitted, noise, spread = _fit_curve(run.take(used), qcs[used], progress)
        fits.append(QcFit(noise, spread, held_out))
        if len(held_out):
            # The overall level is arbitrary: folds that differed in it would only add noise.
            unseen = run.take(used).read(fitted, run)
            unseen_curve[held_out] = unseen[held_out] - (unseen - curve).mean(0)
        else:
            curve[:] = fitted
    outlying = nanstats.count(qcs, 1) < nanstats.count(logs, 1) / 2
    return QcModel(level, usable, outlying, curve, unseen_curve, tuple(fits))


def _fit_curve(
    run: Run, qcs: Floats, progress: Progress
) -> tuple[Floats, Floats, LowRankCovariance]:
    qcs = np.where(nanstats.count(qcs) >= FEWEST_QCS, qcs, np.nan)
    smoother, (curve, predicted) = Smoother(run, _QC_MODES), np.empty((2, *qcs.shape), np.float32)
    noise = np.empty(qcs.shape[1], np.float32)

    def fit(block: slice) -> None:
        curve[:, block], predicted[:, block] = smoother.robust_fit(qcs[:, block])
        noise[block] = _clipped_sd(qcs[:, block] - predicted[:, block])

    _by_features(fit, len(noise), progress)
    drift = (predicted - predicted.mean(0)) / noise
    drift *= np.sqrt(_DRIFT_SHARE / max(float((drift**2).mean()), 1.0))
    errors = _standardised(qcs - predicted, noise) * (1 - _DRIFT_SHARE) ** 0.5
    return curve, noise, LowRankCovariance.of(np.vstack([errors, drift]), len(run), progress)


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
        seen[list(stretches), block] = [nanstats.count(values[span]) for span in stretches.values()]
        levels[list(stretches), block] = smoother.robust_fit(values)[0][starts]

    _by_features(fit, len(wanted), context.progress)
    weights = np.where((seen * anchored).any(0), seen * anchored, seen)
    target = nanstats.ratio((weights * levels).sum(0), weights.sum(0))
    adrift = ~anchored & (seen >= FEWEST_IN_BATCH) & ((seen > 0).sum(0) > 1)
    offsets[:, wanted] = np.where(adrift, levels - target, 0)
    return offsets


@dataclass(frozen=True, eq=False)
class Removal:
    """What came of looking for error that an injection's features share."""

    error: Floats | None = None  # of each value, in log2
    factors: int = 0
    vetoed_by: str = ""  # a sample column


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
            centre = np.nan_to_num(nanstats.median(own)).astype(np.float32)
            self._seen[block] = nanstats.count(own)
            self._sd[block] = sd = np.maximum(_clipped_sd(own - centre), self._sd[block])
            values -= centre
            values -= _standardised(values, sd)[samples].mean(0)
            values[qcs] = _standardised(of_qcs, sd)

        _by_features(standardise, len(self._sd), context.progress)

    def remove_shared_error(self, groupings: dict[str, BlockedFactor], context: Context) -> Removal:
        """The `groupings` can veto this, but have no part in the fit."""
        fits = [fit for fit in self._model.fits if technical_start(fit.spread).size]
        if not fits or len(fits[0].held_out):
            return Removal()
        spread = LowRankCovariance.of(
            self._values[self._samples], len(self._samples), context.progress.at(0)
        )
        stacks = map_blocks(
            lambda some: self._shared_errors(fits[some], spread),
            *(len(fits), _FITS_IN_A_STACK, context.progress),
        )
        whole, *folds = chain(*stacks)
        error, technical = whole.predict(self._values), whole.technical_patterns()
        left, columns = self._values - error, list(groupings)
        vetoes = map_blocks(
            lambda one: carries_over(left, error, technical, groupings[columns[one.start]]),
            *(len(columns), 1, context.progress.at(1.0)),
        )
        if any(vetoes):
            return Removal(vetoed_by=columns[vetoes.index(True)])
        error[self._qcs] = 0
        for fit, shared in zip(fits[1:], folds, strict=True):
            rows = self._qcs[fit.held_out]
            error[rows] = shared.predict(self._values[rows])
        self._values -= error
        error *= self._sd
        return Removal(error, technical.shape[1])

    def _shared_errors(self, fits: list[QcFit], samples: LowRankCovariance) -> list[SharedError]:
        return fit_shared_errors(
            [fit.spread.scaled(fit.noise / self._sd) for fit in fits],
            [technical_start(fit.spread) * (fit.noise / self._sd) for fit in fits],
            samples,
        )

    def missed_drift(
        self, run: Run, groupings: dict[str, BlockedFactor], context: Context
    ) -> Floats | None:
        """The samples' own course along `run` in log2, within what the QCs leave uncertain.

        If that would take a part of the difference between groups with it, the samples only
        serve where QCs are lacking, and without any such batch there is nothing to return.
        """
        features, leeway, stretches = len(self._sd), self._model.leeway, run.stretches()
        smoother, unbounded = Smoother(run, _SAMPLE_MODES), np.isinf(leeway)
        # With no QC to bound it, a handful of samples would only be pulled to the mean.
        too_few = np.bincount(run.batch, minlength=len(leeway))[:, None] < FEWEST_IN_BATCH
        drift, allowed = np.empty((len(run), features), np.float32), np.empty_like(leeway)
        # (groups, modes): how each group's difference from the rest is spread over the modes.
        shares = smoother.to_modes(self._contrasts(groupings)).T ** 2
        lost = np.empty((len(shares), features))

        def fit(block: slice) -> None:
            values, seen = self._values[self._samples, block], self._seen[block]
            curve, gains = smoother.gentle_fit(values, seen)
            drift[:, block] = curve = (curve - curve.mean(0)) * self._sd[block]
            size = np.einsum("ij,ij->j", curve, curve) / len(curve) + np.float32(1e-12)
            allowed[:, block] = np.minimum(leeway[:, block] ** 2 / size, 1)
            optional = (allowed[:, block] * ~unbounded[:, block]).astype(np.float32)
            lost[:, block] = shares @ (gains * optional[smoother.batch_of_mode])

        _by_features(fit, features, context.progress)
        allowed *= ~(too_few & unbounded)
        if (lost.mean(1) > _MOST_LOSS).any():
            allowed *= unbounded
            if not allowed[list(stretches)].all(1).any():
                return None
        for number, rows in stretches.items():
            drift[rows] *= allowed[number].astype(np.float32)
        return drift

    def _contrasts(self, groupings: dict[str, BlockedFactor]) -> Floats:
        """(samples, groups), of all the groupings together."""
        columns = [np.zeros((len(self._samples), 0), np.float32)]
        for grouping in (each for each in groupings.values() if not each.is_amount):
            contrasts = grouping.contrasts()
            columns.append(np.zeros((len(self._samples), contrasts.shape[1]), np.float32))
            columns[-1][np.searchsorted(self._samples, grouping.rows)] = contrasts
        return np.hstack(columns)


def _by_features(work: Callable[[slice], None], features: int, progress: Progress) -> None:
    """In blocks of equal size, each wide enough to learn a prior of its own."""
    blocks = -(-features // _BLOCK_FEATURES)
    map_blocks(work, features, -(-features // blocks), progress)


def _clipped_sd(centred: Floats) -> Floats:
    size = np.abs(centred)
    limit = (_CLIP_SDS * nanstats.MAD_TO_SD * nanstats.median(size)).astype(np.float32)
    seen = nanstats.count(size)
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
