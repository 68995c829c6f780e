"""Finding trends that the known factors of a study do not explain."""

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.inference.estimates import f_test
from metabodesk.core.numerics.inference.linear_model import Basis
from metabodesk.core.numerics.multivariate.principal_components import gram, leading_loadings
from metabodesk.core.progress import Progress

_PERMUTATIONS = 39  # with the observed table that makes 40, so that 0.05 and 0.1 are exact
_FIRST_LOOK, _CLEAR_SDS = 10, 6
_REWEIGHTINGS = 5


def variance_shares(residuals: Floats, progress: Progress) -> Floats:
    """Each principal component's share of the sum of squares, largest first."""
    wide = residuals if len(residuals) < residuals.shape[1] else residuals.T
    squares = np.linalg.eigvalsh(gram(wide, progress))[::-1]
    return nanstats.ratio(squares, squares.sum())


def count_trends(
    residuals: Floats,
    shares: Floats,
    known: Floats,
    alpha: float,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[int, Floats]:
    """How many components stand out from shuffled residuals (Buja and Eyuboglu 1992).

    `known` holds orthonormal columns, to which the residuals are orthogonal. Also returns the
    share that each component had to exceed.
    """
    shuffled, basis = np.array(residuals.T, np.float32, order="C"), known.astype(np.float32)
    null: list[Floats] = []
    while len(null) < _PERMUTATIONS:
        rng.permuted(shuffled, axis=1, out=shuffled)
        left = shuffled - shuffled @ basis @ basis.T
        null.append(variance_shares(left, progress.at(len(null) / _PERMUTATIONS)))
        if len(null) == _FIRST_LOOK:
            # More shuffles cannot change a count that is this clear on both sides.
            z = nanstats.ratio(shares - np.mean(null, 0), np.std(null, 0, ddof=1))
            if not z[np.argmin(z > _CLEAR_SDS)] > 0:
                break
    limit = np.sort(null, axis=0)[-max(round(alpha * (len(null) + 1)), 1)]
    return int(np.argmin(np.append(shares > limit + 1e-6, False))), limit


def projector(centred: Floats, count: int, progress: Progress) -> Floats:
    """(features, trends): `centred @ projector` are its leading left singular vectors."""
    loadings, squares = leading_loadings(centred, count, progress=progress)
    return loadings / np.sqrt(squares)


def reweighted_projector(centred: Floats, known: Floats, count: int, progress: Progress) -> Floats:
    """Iteratively reweighted SVA (Leek and Storey 2008), as a map like `projector`'s.

    Features count by the probability that they follow the trends and not the `known` columns.
    """
    residuals = centred - known @ (known.T @ centred)
    found = projector(residuals, count, progress.at(0.0))
    trends, count = residuals @ found, found.shape[1]
    ones = np.ones((len(centred), 1))
    for done in range(_REWEIGHTINGS):
        follows_trends = 1 - local_fdr(_f_test(centred, ones, np.hstack([ones, trends])))
        ignores_known = local_fdr(known_p(centred, known, trends))
        weight = follows_trends * ignores_known
        if (weight > 1e-6).sum() <= count:
            break
        better = projector(centred * weight, count, progress.at(done / _REWEIGHTINGS))
        if better.shape[1] < count:
            break
        found = weight[:, None] * better
        trends = centred @ found
    return found


def known_p(centred: Floats, known: Floats, trends: Floats) -> Floats:
    """For each feature, that the `known` columns add nothing to the trends."""
    ones = np.ones((len(centred), 1))
    return _f_test(centred, np.hstack([ones, trends]), np.hstack([known, trends]))


def _f_test(centred: Floats, reduced: Floats, full: Floats) -> Floats:
    """The p of each feature, between two designs."""
    total, bases = np.einsum("ij,ij->j", centred, centred), (Basis(reduced), Basis(full))
    more, less = (
        np.maximum(total - ((basis.columns.T @ centred) ** 2).sum(0), 1e-14 * total)
        for basis in bases
    )
    terms, df = bases[1].rank - bases[0].rank, len(centred) - bases[1].rank
    statistic = nanstats.ratio((more - less).clip(0) * df, less * terms)
    return np.nan_to_num(f_test(statistic, np.array(terms), np.array(df)).p, nan=1)


def local_fdr(p: Floats) -> Floats:
    """The probability of being null at each p, from a kernel density of the probits."""
    from scipy.special import ndtri

    null_share = min(float((p >= 0.8).mean()) / 0.2, 1)
    z = ndtri(p.clip(1e-8, 1 - 1e-8))
    sd, quartiles = z.std(ddof=1), np.quantile(z, [0.25, 0.75])
    width = 1.5 * 0.9 * max(min(sd, np.ptp(quartiles) / 1.34) or sd, 1e-3) * len(z) ** -0.2
    counts, edges = np.histogram(z, 1024, (z.min() - width, z.max() + width))
    grid = (edges[1:] + edges[:-1]) / 2
    offsets = (edges[1] - edges[0]) * np.arange(1 - len(grid), len(grid)) / width
    bell = np.exp(-0.5 * np.minimum(offsets**2, 100))
    density = np.interp(z, grid, np.convolve(counts, bell, "valid")) / (len(z) * width)
    rate: Floats = np.minimum(null_share * np.exp(-0.5 * z**2) / density, 1)
    order = np.argsort(p)
    rate[order] = np.maximum.accumulate(rate[order])
    return rate
