"""Nested cross-validation of PLS models, and the permutation test that repeats it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from metabodesk.core.analyses.models.pls_fit import Direction, FeatureSpace, KernelSpace, components
from metabodesk.core.analyses.models.probabilities import calibration
from metabodesk.core.analyses.models.refit import Folds, Refitter
from metabodesk.core.analyses.models.schemes import Scheme
from metabodesk.core.analyses.models.tuning import WORTHWHILE_Q2
from metabodesk.core.analyses.models.verdict import PermutationTest
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.inference.resampling import INNER_FOLDS, Outcome, simplest_of_the_best
from metabodesk.core.numerics.multivariate.principal_components import gram
from metabodesk.core.numerics.parallel.blocks import map_blocks
from metabodesk.core.progress import UNWATCHED
from metabodesk.core.recipe.context import Context

_BATCH_CELLS = 2**16  # so that a batch stays in the processor's cache
_CELLS_OF_FOLDS = 400_000
_COST_OF_SCALING = 50  # of a fold's matrix, counted in components of one fit
_ROWS_FOR_SINGLE_PRECISION = 1000  # it halves the work, and so many rows give no ties to break
_TRIAL_FOLDS = 2  # inner folds on which every size of model is tried
_NEGLIGIBLE_CHANCE = 1e-6


@dataclass(frozen=True)
class PlsCandidates:
    """The candidate models. Settings are numbered from simple to complex."""

    fewest: int  # components
    most: int
    keeps: tuple[int | None, ...] = (None,)  # features per component

    @property
    def has_choice(self) -> bool:
        return self.most > self.fewest or len(self.keeps) > 1

    def setting(self, number: int) -> tuple[int, int | None]:
        return number // len(self.keeps) + 1, self.keeps[number % len(self.keeps)]

    def choose(self, q2: Floats) -> Ints:
        """From the Q² of every setting from one component up, along the first axis."""
        skipped = (self.fewest - 1) * len(self.keeps)
        return skipped + simplest_of_the_best(q2[skipped:], WORTHWHILE_Q2)


@dataclass(frozen=True, eq=False)
class Validation:
    nested_q2: Floats  # (repeats,), each fold with the setting that it chose for itself
    predicted: Floats  # (repeats, rows, classes), likewise
    q2: Floats  # (settings, repeats), with each setting fixed
    fitted: Floats  # (settings, responses, rows), likewise, from the first repeat


@dataclass(frozen=True, eq=False)
class PlsPermutations(PermutationTest):
    """Both arrays start with the true labels."""

    r2y: Floats  # of a model as large as the final one
    correlation: Floats  # of each set of labels with the true ones, without its sign

    def intercept(self, values: Floats) -> float:
        """Of the line from the true model through the mean of the shuffled ones."""
        x, y = self.correlation[1:].mean(), values[1:].mean()
        return float(y - x * nanstats.ratio(values[:1] - y, 1 - x)[0])


class Coding:
    """An outcome as standardised responses: one for two classes, else an indicator each."""

    def __init__(self, outcome: Outcome) -> None:
        self.classes = outcome.classes
        raw = self._raw(outcome.y)
        self.mean, self.sd = raw.mean(-1, keepdims=True), raw.std(-1, keepdims=True)

    def _raw(self, y: Floats) -> Floats:
        if self.classes > 2:
            return np.equal(y[..., None, :], np.arange(self.classes)[:, None]).astype(float)
        return y[..., None, :]

    def responses(self, y: Floats) -> Floats:
        """(..., rows) to (..., responses, rows)"""
        responses: Floats = (self._raw(y) - self.mean) / self.sd
        return responses

    def predictions(self, fitted: Floats, unseen: Floats, outcome: Outcome) -> Floats:
        """(responses, rows) to (rows, classes), or back to the quantity's own unit.

        `unseen` are predictions for the rows of `outcome` by models that did not see them.
        """
        if not self.classes:
            quantity: Floats = (fitted * self.sd + self.mean).T
            return quantity
        if self.classes == 2:
            fitted, unseen = np.vstack([-fitted, fitted]), np.vstack([-unseen, unseen])
        return calibration(unseen.T, outcome.members)(fitted.T)


def folds_at_a_time(vectors: int, features: int) -> int:
    """For folds that each have so many vectors of weights."""
    return max(_CELLS_OF_FOLDS // (vectors * features), 8)


class _Fold:
    """One outer fold, on which many outcomes and inner folds are fitted. With `factors` for each
    fit, it is several."""

    def __init__(
        self,
        x: Floats,
        grid: PlsCandidates,
        fits: int,
        context: Context,
        factors: Floats | None = None,
        *,
        shuffled: bool = False,
    ) -> None:
        rows, features = x.shape
        self.grid, self.context, self.width = grid, context, rows
        self.directions: list[Direction]
        self.precision: type[np.floating] = np.float64
        # The kernel costs rows² × features once, and saves 4 × rows × features a fit.
        if (
            factors is None
            and grid.keeps == (None,)
            and rows < min(features, 16 * fits * grid.most)
        ):
            if shuffled and rows > _ROWS_FOR_SINGLE_PRECISION:
                self.precision, single = np.float32, np.empty(x.shape, np.float32)
                x = cast(Floats, np.divide(x, np.linalg.norm(x) or 1, out=single))
            self.directions = [KernelSpace(gram(x, context.part(0, 100).progress))]
        else:
            self.directions = [FeatureSpace(x, keep, factors) for keep in grid.keeps]
            self.width = max(rows, features)

    def errors(
        self, y: Floats, train: Mask, judged: Mask, context: Context, sizes: Ints | int
    ) -> Floats:
        """Squared errors on the `judged` rows, (settings, outcomes), with up to each outcome's
        number of components in `sizes`. Beyond that they are infinite."""
        errors = np.full((self.grid.most * len(self.directions), len(y)), np.inf)
        directions, sizes, rows = (
            self.directions,
            np.broadcast_to(sizes, len(y)),
            np.arange(len(train)),
        )
        if isinstance(space := directions[0], KernelSpace) and sizes.any():
            rows = np.r_[np.flatnonzero(train), np.flatnonzero(judged & ~train)]
            directions = [KernelSpace(np.take(space.kernel[train], rows, 1))]
        train, counted = train[rows], judged[rows].astype(self.precision)
        fewest = 256 if self.precision is np.float32 else 128  # to be worth reading the matrix for
        each = max(_BATCH_CELLS // self.width, fewest) // y.shape[1] + 1
        alike = (np.flatnonzero(sizes == size) for size in np.unique(sizes[sizes > 0])[::-1])
        batches = [part for same in alike for part in np.array_split(same, -(-len(same) // each))]

        def of_batch(place: slice) -> None:
            batch = batches[place.start]
            own = y[batch].astype(self.precision, copy=False).take(rows, 2)
            for setting, left in _residuals(directions, own, train[None], sizes[batch[0]]):
                context.progress(place.start / len(batches))
                errors[setting, batch] = np.vecdot(left * counted, left).sum(1)

        map_blocks(of_batch, len(batches), 1, UNWATCHED)
        return errors


def _residuals(
    directions: list[Direction], y: Floats, train: Mask, size: int
) -> Iterator[tuple[int, Floats]]:
    """Each setting's number, and what it leaves of `y`."""
    for place, direction in enumerate(directions):
        for component, (_, left) in enumerate(components(direction, y, train, size)):
            yield component * len(directions) + place, left


def _unseen(
    folds: Folds, inner: list[list[Mask]], y: Floats, grid: PlsCandidates, context: Context
) -> Floats:
    """Predictions of one outcome, (folds, settings, responses, rows): for each `inner` part of a
    fold's training rows by the others, and for the remaining rows by all of them."""
    trains, owners, sources = list[Mask](), list[int](), []
    for number, (held_out, parts) in enumerate(zip(folds.held_out, inner, strict=True)):
        lacking = np.array([np.zeros(len(held_out), bool), *parts])
        sources.append(len(trains) + lacking.argmax(0))
        trains += list(~held_out & ~lacking)
        owners += [number] * len(lacking)
    factors = None if folds.factors is None else folds.factors[owners]
    fold = _Fold(folds.values, grid, len(trains) * len(y), context, factors)
    fitted, each = (
        np.empty((len(inner), grid.most * len(grid.keeps), *y.shape)),
        np.tile(y, (len(trains), 1, 1)),
    )
    fits = _residuals(fold.directions, each, np.array(trains), grid.most)
    for done, (setting, left) in enumerate(fits):
        context.progress(done / fitted.shape[1])
        fitted[:, setting] = y - left[np.array(sources), :, np.arange(y.shape[1])].mT
    return fitted


def cross_validate(
    refitter: Refitter,
    outcome: Outcome,
    grid: PlsCandidates,
    repeats: list[list[Mask]],
    context: Context,
    donors: Ints | None = None,
) -> Validation:
    coding, rng = Coding(outcome), context.rng()
    y = coding.responses(outcome.y)
    tuned = grid.has_choice or bool(outcome.classes)
    vectors = (1 + INNER_FOLDS * tuned) * len(y)
    most = folds_at_a_time(vectors, refitter.feature_count)
    if grid.keeps == (None,) and vectors * grid.most > len(outcome) / 2 + _COST_OF_SCALING:
        most = 1  # as with many classes: a kernel for each fold is then quicker

    def in_turn() -> Iterator[tuple[Floats, bool]]:
        every = [held_out for folds in repeats for held_out in folds]
        for lot, part in refitter.together(every, most, context, donors):
            inner = [_inner_folds(outcome.take(t), t, rng) if tuned else [] for t in ~lot.held_out]
            yield from zip(_unseen(lot, inner, y, grid, part), map(bool, inner), strict=True)

    nested_q2, q2, fits = [], [], in_turn()
    predicted = np.empty((len(repeats), len(outcome), outcome.classes or 1))
    for repeat, folds in enumerate(repeats):
        fixed, nested = np.empty((grid.most * len(grid.keeps), *y.shape)), np.empty(y.shape)
        for held_out in folds:
            (fitted, has_inner), train = next(fits), ~held_out
            inner_q2 = _q2(((fitted - y)[..., train] ** 2).sum((1, 2)), y[:, train])
            chosen = fitted[grid.choose(inner_q2 * has_inner)]
            fixed[..., held_out], nested[:, held_out] = fitted[..., held_out], chosen[:, held_out]
            predicted[repeat, held_out] = coding.predictions(
                chosen[:, held_out], chosen[:, train], outcome.take(train)
            )
        nested_q2.append(_q2(((nested - y) ** 2).sum(), y))
        q2.append(_q2(((fixed - y) ** 2).sum((1, 2)), y))
        if not repeat:
            first = fixed
    return Validation(np.array(nested_q2), predicted, np.transpose(q2), first)


def permutation_test(
    refitter: Refitter,
    grid: PlsCandidates,
    final: PlsCandidates,
    scheme: Scheme,
    count: int,
    context: Context,
) -> PlsPermutations:
    """`final` has the one setting of the final model."""
    outcome, rng = refitter.cohort.outcome(), context.rng().spawn(1)[0]
    donors = np.array([np.arange(len(outcome)), *(outcome.permutation(rng) for _ in range(count))])
    y, everyone = Coding(outcome).responses(outcome.y[donors]), np.ones(len(outcome), bool)

    def fitted(some: Floats, order: Ints | None, part: Context) -> Floats:
        x = refitter.fold(~everyone, part, order).values
        fold = _Fold(x, final, len(some), part, shuffled=True)
        return _q2(fold.errors(some, everyone, everyone, part, final.most)[-1], some)

    q2: Floats
    r2y: Floats
    if refitter.readers:
        q2, r2y = np.empty((2, len(donors)))
        for number, order in enumerate(donors):
            shuffled, part = outcome.relabelled(order), context.part(number, len(donors))
            dealt = [scheme.once(shuffled, rng)]
            q2[number] = cross_validate(refitter, shuffled, grid, dealt, part, order).nested_q2[0]
            (r2y[number],) = fitted(y[[number]], order, replace(part, progress=part.progress.at(1)))
    else:
        r2y = fitted(y, None, context.part(0, 100))
        q2 = _on_shared_folds(refitter, outcome, y, grid, scheme, rng, context)
    sd = y.std(-1)
    covariance = np.vecdot(y - y.mean(-1, keepdims=True), y[0]) / len(outcome)
    correlation = np.abs(nanstats.ratio(covariance, sd * sd[0])).mean(1)
    return PlsPermutations("Q²", float(q2[0]), q2[1:], r2y, correlation)


def _on_shared_folds(
    refitter: Refitter,
    outcome: Outcome,
    y: Floats,
    grid: PlsCandidates,
    scheme: Scheme,
    rng: np.random.Generator,
    context: Context,
) -> Floats:
    """The nested Q² of every relabelling at once.

    The folds ignore the labels: stratified on the true ones, they would favour those.
    """
    folds, press = scheme.once(outcome, rng, stratified=False), np.zeros(len(y))
    waiting = np.ones(len(outcome), bool)  # a bootstrap leaves a row out more than once
    luck = _most_luck(y[0], outcome)
    each = folds_at_a_time(1, refitter.feature_count)
    matrices = (
        x
        for lot, _ in refitter.together(folds, each, context)
        for x in ([lot.values] if lot.factors is None else (lot.values * f for f in lot.factors))
    )
    for number, held_out in enumerate(folds):
        part, train = context.part(number, len(folds)), ~held_out
        inner = _inner_folds(outcome.take(train), train, rng, False) if grid.has_choice else []
        fold = _Fold(next(matrices), grid, (1 + len(inner)) * y[..., 0].size, part, shuffled=True)
        chosen = grid.choose(_q2(_raced(fold, y, train, inner, luck, part), y[..., train]))
        sizes, last = chosen // len(grid.keeps) + 1, replace(part, progress=part.progress.at(1))
        press += fold.errors(y, train, held_out & waiting, last, sizes)[chosen, np.arange(len(y))]
        waiting &= train
    return _q2(press, y)


def _most_luck(y: Floats, outcome: Outcome) -> float:
    """By how much, in squared error, a model can beat the mean in one fold of shuffled labels.

    The labels that it has not seen are independent of its predictions. By Hoeffding's lemma, the
    chance to gain g is then under exp(-g / 2v), whatever the model and the number of rows.
    """
    v = (np.ptp(y, axis=1) ** 2).sum() / 4 * np.bincount(outcome.subjects).max()
    return float(-2 * v * np.log(_NEGLIGIBLE_CHANCE))


def _raced(
    fold: _Fold, y: Floats, train: Mask, inner: list[Mask], luck: float, context: Context
) -> Floats:
    """The errors over all inner folds, (settings, outcomes); infinite where they cannot be least.

    In a large study, a shuffle's larger models soon lose more than `luck` could win back, and are
    not fitted in the other folds (Maron and Moore 1994). The true labels come first, and get all.
    """
    grid = fold.grid
    small = grid.fewest * len(grid.keeps)  # settings

    def over(parts: list[Mask], sizes: Ints | int, turn: int) -> Floats:
        errors = np.zeros((grid.most * len(grid.keeps), len(y)))
        for place, judged in enumerate(parts):
            share = context.part(turn, 3).part(place, len(parts))
            errors += fold.errors(y, train & ~judged, judged, share, sizes)
        return errors

    first, rest = inner[:_TRIAL_FOLDS], inner[_TRIAL_FOLDS:]
    trial = over(first, grid.most, 0)
    at_best = trial[small:].min(0, initial=np.inf) - luck * len(rest)
    behind = (at_best > trial[:small].min(0)) & (np.arange(len(y)) > 0)
    errors = trial + over(rest, np.where(behind, grid.fewest, grid.most), 1)
    # That took the small models for no worse than the mean, which they may turn out to be.
    of_mean = (y**2 @ sum(rest, np.zeros(len(train)))).sum(1)
    reopened = behind & (at_best + of_mean <= errors[small - len(grid.keeps) : small].min(0))
    return np.where(reopened, trial + over(rest, reopened * grid.most, 2), errors)


def _inner_folds(
    learning: Outcome, train: Mask, rng: np.random.Generator, stratified: bool = True
) -> list[Mask]:
    """As masks over all rows. None where a class, or everything, would then be left out."""
    fewest = learning.class_subjects.min() if stratified and learning.classes else 2
    if min(fewest, learning.subject_count) < 2:
        return []
    parts = learning.folds(INNER_FOLDS, rng, stratified=stratified)
    masks = np.zeros((len(parts), len(train)), bool)
    masks[:, train] = parts
    return list(masks)


def _q2(press: Floats, y: Floats) -> Floats:
    q2: Floats = 1 - press / (y.shape[-1] * y.var(-1).sum(-1)).clip(1e-12)
    return q2
