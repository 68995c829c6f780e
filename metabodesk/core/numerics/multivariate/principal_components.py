"""Exact principal components, with each row's Hotelling T² and distance to the model."""

from dataclasses import dataclass

import numpy as np

from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.parallel.blocks import by_rows, map_blocks
from metabodesk.core.progress import UNWATCHED, Progress

_FILL_RANK = 5  # fixed, so that asking for more components does not move the first ones
_FILL_ROUNDS = 40
_FLOPS_FOR_THREADS = 4e7
_FLOPS_BETWEEN_CHECKS = 4e9


@dataclass(frozen=True, eq=False)
class Projection:
    """Rows on uncorrelated components that were fitted to some of them, and what is left over."""

    scores: Floats  # (rows, components)
    variance: Floats  # of each component's scores among the fitted rows
    rows: Mask  # those that were fitted
    residual_sd: Floats  # (rows,), over the row's observed cells; 0 if nothing is left over

    @property
    def fitted(self) -> int:
        return int(self.rows.sum())

    @property
    def t2(self) -> Floats:
        """Hotelling's T² over all components: how far out a row lies within the model."""
        t2: Floats = (self.scores**2 / self.variance).sum(1)
        return t2

    def t2_limit(self, components: int | None = None, beyond: float = 0.05) -> float:
        """The limit for rows that took part in the fit (Tracy, Young and Mason 1992).

        The F limit is for new rows: in a small study no fitted row could ever reach it.
        """
        from scipy.special import betaincinv

        fitted, components = self.fitted, components or len(self.variance)
        if fitted - components < 2:
            return np.nan
        share = betaincinv(components / 2, (fitted - components - 1) / 2, 1 - beyond)
        return float((fitted - 1) ** 2 / fitted * share)

    @property
    def distance(self) -> Floats:
        """DModX: the residual SD, as a multiple of that of the median fitted row."""
        return nanstats.ratio(self.residual_sd, float(nanstats.median(self.residual_sd[self.rows])))

    def distance_limit(self, confidence: float = 0.95) -> float:
        return residual_limit(self.distance[self.rows], confidence)

    @property
    def distances(self) -> dict[str, Floats | float]:
        """The columns of a table by row."""
        return {
            "t2": self.t2,
            "t2_limit": self.t2_limit(),
            "distance": self.distance,
            "distance_limit": self.distance_limit(),
        }


@dataclass(frozen=True, eq=False)
class PcaModel(Projection):
    """Fitted on some rows, with all projected in. A row without any value has NaN throughout."""

    loadings: Floats  # (features, components)
    explained: Floats  # as a share of the total
    centre: Floats  # (features,)
    feature_explained: Floats  # (features,), the share of each one's variance

    @property
    def names(self) -> list[str]:
        return [f"PC{number + 1}" for number in range(len(self.variance))]

    def residuals(self, values: Floats, row: int) -> Floats:
        """What the model leaves unexplained of one row of the values that it was given."""
        left: Floats = values[row] - self.centre - self.loadings @ self.scores[row]
        return left

    def t2_contributions(self, values: Floats, row: int) -> Floats:
        """Each feature's part of one row's T². Without gaps they add up to it."""
        pull = self.loadings @ (self.scores[row] / self.variance)
        parts: Floats = (values[row] - self.centre) * pull
        return parts


def residual_limit(distances: Floats, confidence: float) -> float:
    """Distances to the power 2/3 are near normal, and outliers cannot widen a median and MAD
    (Hubert, Rousseeuw and Vanden Branden 2005)."""
    from scipy.special import ndtri

    normal = distances ** (2 / 3)
    return float((nanstats.median(normal) + ndtri(confidence) * nanstats.robust_sd(normal)) ** 1.5)


def fit_pca(
    values: Floats, rows: Mask, components: int, progress: Progress = UNWATCHED
) -> PcaModel:
    """Up to `components` components of `values[rows]`, which may have gaps."""
    holed = np.isnan(values.sum(1))
    gaps = np.isnan(values) if holed.any() else None
    empty = np.zeros(len(values), bool) if gaps is None else gaps.all(1)
    rows = rows & ~empty
    if (fitted := int(rows.sum())) < 3:
        raise NotApplicable("PCA needs at least three study samples with values.")
    centre: Floats
    if gaps is None:
        centre = (rows / fitted) @ values
        centred = by_rows(lambda block: values[block] - centre, values.shape)
        seen = np.full(len(values), values.shape[1])
    else:
        centre = nanstats.mean(values[rows])
        gaps |= np.isnan(centre)
        centred, seen = np.where(gaps, 0, values - centre), (~gaps).sum(1)
        centre = centre + _fill_gaps(centred, gaps, rows, progress)

    feature_squares = np.einsum("ij,ij,i->j", centred, centred, rows.astype(float))
    constant = feature_squares <= 1e-24 * fitted * np.nan_to_num(centre) ** 2
    if constant.all():
        raise NotApplicable("PCA needs features that vary between study samples.")
    loadings, squares = leading_loadings(centred, min(components, fitted - 1), rows, progress)
    scores, count = centred @ loadings, len(squares)

    row_squares = np.einsum("ij,ij->i", centred, centred)
    left = row_squares - (scores**2).sum(1)
    if gaps is not None:
        misfit = np.where(gaps[holed], 0, centred[holed] - scores[holed] @ loadings.T)
        left[holed] = np.einsum("ij,ij->i", misfit, misfit)
    left[left < 1e-10 * row_squares[rows].mean()] = 0
    # A fitted row drew the model towards itself; this makes it comparable with a projected one.
    left[rows] *= fitted / max(fitted - count - 1, 1)
    scores[empty] = left[empty] = np.nan
    return PcaModel(
        scores=scores,
        loadings=loadings,
        variance=squares / (fitted - 1),
        explained=squares / feature_squares.sum(),
        rows=rows,
        centre=centre,
        residual_sd=np.sqrt(left / np.maximum(seen - count, 1)),
        feature_explained=nanstats.ratio(loadings**2 @ squares, feature_squares * ~constant),
    )


def gram(
    values: Floats, progress: Progress = UNWATCHED, rows: Ints | slice = slice(None)
) -> Floats:
    """values[rows] @ values[rows].T, in blocks of columns so that Cancel can act."""
    size, width = len(values[rows, 0]), values.shape[1]
    step = max(int(_FLOPS_BETWEEN_CHECKS / size**2), 256)

    def over(half: slice) -> Floats:
        product = np.zeros((size, size), values.dtype)
        for start in range(half.start, half.stop, step):
            progress((start - half.start) / (half.stop - half.start))
            block = values[rows, start : min(start + step, half.stop)]
            product += block @ block.T
        return product

    threads = 2 if size**2 * width > _FLOPS_FOR_THREADS else 1
    first, *others = map_blocks(over, width, -(-width // threads), UNWATCHED)
    return sum(others, first)


def leading_loadings(
    centred: Floats, components: int, rows: Mask | None = None, progress: Progress = UNWATCHED
) -> tuple[Floats, Floats]:
    """Loadings and their sums of squares, from the smaller Gram matrix of `centred[rows]`."""
    taken = np.arange(len(centred)) if rows is None else np.flatnonzero(rows)
    loadings: Floats
    if len(taken) < centred.shape[1]:
        squares, vectors = leading_eigen(gram(centred, progress, taken), components, progress)
        padded = np.zeros((len(squares), len(centred)))
        padded[:, taken] = (vectors / np.sqrt(squares)).T
        loadings = (padded @ centred).T
    else:
        squares, loadings = leading_eigen(gram(centred[taken].T, progress), components, progress)
    largest = loadings[np.abs(loadings).round(9).argmax(0), np.arange(len(squares))]
    return loadings * np.sign(largest), squares


def compact(values: Floats, progress: Progress = UNWATCHED) -> Floats:
    """The same points in no more dimensions than there are rows: lengths and angles are kept."""
    if values.shape[1] <= len(values):
        return values
    squares, vectors = leading_eigen(gram(values, progress), len(values), progress)
    return vectors * np.sqrt(squares) if len(squares) else values[:, :1]


def leading_eigen(
    product: Floats, count: int, progress: Progress = UNWATCHED
) -> tuple[Floats, Floats]:
    """The largest eigenvalues first, without those that are only rounding error."""
    size = len(product)
    if size > 400 and count < size // 10 and product.any():
        # Lanczos is as exact, quicker for a few of many, and can be cancelled.
        from scipy.sparse.linalg import LinearOperator, eigsh

        def times(vector: Floats) -> Floats:
            progress(1.0)
            return product @ vector

        operator = LinearOperator(product.shape, times, dtype=float)
        start = np.random.default_rng(0).normal(size=size)
        squares, vectors = eigsh(operator, count, which="LA", v0=start, ncv=2 * count + 30)
    elif count < size // 5:
        from scipy.linalg import eigh

        squares, vectors = eigh(product, subset_by_index=(size - count, size - 1))
    else:
        squares, vectors = np.linalg.eigh(product)
    real = np.flatnonzero(squares > 1e-12 * squares.max(initial=0))[::-1][:count]
    return squares[real], vectors[:, real]


def _fill_gaps(centred: Floats, gaps: Mask, rows: Mask, progress: Progress) -> Floats:
    """Regularised iterative PCA (Josse and Husson 2012), in place. Returns the centre's shift.

    A gap takes the value that the row's observed cells predict, shrunk by the share of each
    component that is noise. Only `rows` shape the components.
    """
    from scipy.sparse import csr_array

    fitted, width = int(rows.sum()), centred.shape[1]
    rank = min(_FILL_RANK, (fitted - 1) // 2, width // 2)
    shift = np.zeros(width)
    if not rank:
        return shift
    loadings, _ = leading_loadings(centred, rank, rows, progress)
    if not (rank := loadings.shape[1]):
        return shift
    row, column = np.nonzero(gaps)
    holes, in_fit = csr_array((np.ones(len(row)), (row, column)), gaps.shape), rows[row]
    filling, cells = np.zeros(len(row)), np.flatnonzero(gaps)
    observed_squares = np.einsum("ij,ij->i", centred, centred)[rows].sum()
    for done in range(_FILL_ROUNDS):
        progress(done / _FILL_ROUNDS)
        scores = centred @ loadings - shift @ loadings
        loadings, spread, _ = np.linalg.svd(((scores.T * rows) @ centred).T, full_matrices=False)
        total = observed_squares + filling[in_fit] @ filling[in_fit] - fitted * shift @ shift
        noise = max(total - spread.sum(), 0) / ((fitted - 1 - rank) * (width - rank))
        trust = (1 - noise * max(fitted - 1, width) / spread).clip(0, 1 - 1e-6)
        # Each row's scores and its filled cells depend on each other: solve for both at once.
        np.put(centred, cells, shift[column])
        pairs = (loadings[:, :, None] * loadings[:, None, :] * trust).reshape(width, -1)
        system = np.eye(rank) - (holes @ pairs).reshape(-1, rank, rank)
        observed_part = centred @ loadings - shift @ loadings
        scores = np.linalg.solve(system, observed_part[..., None])[..., 0] * trust
        previous = filling
        filling = shift[column] + np.einsum("ck,ck->c", scores[row], loadings[column])
        np.put(centred, cells, filling)
        shift = np.bincount(column, filling * in_fit, width) / fitted
        if ((filling - previous)[in_fit] ** 2).sum() <= 1e-7 * total:
            break
    centred -= shift
    return shift


def varimax(loadings: Floats) -> Floats:
    """The rotation of (..., factors, features) under which each factor involves as few features
    as may be (Kaiser 1958).

    The criterion is nearly flat between dense factors. So each step starts from further along the
    last one (Nesterov's momentum), and the momentum is dropped when it overshoots.
    """
    covariance = loadings @ loadings.mT / loadings.shape[-1]
    turn = previous = np.eye(loadings.shape[-2], dtype=loadings.dtype)
    streak = np.zeros((*loadings.shape[:-2], 1, 1), loadings.dtype)
    settled = np.zeros(streak.shape, bool)  # each of a stack stops by itself
    for _ in range(1000):
        ahead = turn + streak / (streak + 3) * (turn - previous)
        turned, spread = ahead @ loadings, ahead @ covariance
        cubes = np.square(turned)
        cubes *= turned
        slope = cubes @ loadings.mT / loadings.shape[-1]
        left, _, right = np.linalg.svd(slope - np.vecdot(spread, ahead)[..., None] * spread)
        previous, turn = turn, np.where(settled, turn, left @ right)
        settled |= np.abs(step := turn - ahead).max((-2, -1), keepdims=True, initial=0) < 1e-4
        if settled.all():
            break
        streak = (streak + 1) * ((step * (turn - previous)).sum((-2, -1), keepdims=True) > 0)
    return turn
