"""Normal equations for many features at once: symmetric matrices of shape (terms, terms, features).

With the features last, each step is one long loop. That is up to three times as quick as calling
LAPACK for each small matrix.
"""

import numpy as np

from metabodesk.core.numerics.arrays import Floats

_PAIRS_AT_ONCE = 256


def cross_products(columns: Floats, weights: Floats) -> Floats:
    """Of `columns` (rows, terms), for row weights of shape (rows, features)."""
    width = columns.shape[1]
    products, pairs = np.empty((width, width, weights.shape[1])), np.array(np.triu_indices(width))
    for start in range(0, pairs.shape[1], _PAIRS_AT_ONCE):
        one, other = pairs[:, start : start + _PAIRS_AT_ONCE]
        products[one, other] = products[other, one] = (columns.T[one] * columns.T[other]) @ weights
    return products


def diagonal(matrices: Floats) -> Floats:
    """(terms, features), as a view that may be written to."""
    view: Floats = np.einsum("iif->if", matrices)
    return view


def cholesky(matrices: Floats, rows: int | None = None) -> Floats:
    """The upper factor's first `rows`, in place. Below the diagonal, the input stays."""
    for row in range(len(matrices) if rows is None else rows):
        own = matrices[row, row:]
        own -= np.einsum("kif,kf->if", matrices[:row, row:], matrices[:row, row])
        own /= np.sqrt(own[0])
    return matrices[:rows]


def eliminated(matrices: Floats, count: int) -> Floats:
    """What is left of the other terms, given the first `count`. Overwrites the input."""
    beside = cholesky(matrices, count)[:, count:]
    left: Floats = matrices[count:, count:] - np.einsum("kif,kjf->ijf", beside, beside)
    return left


def regression(matrices: Floats) -> tuple[Floats, Floats]:
    """Of the last term on the others: the coefficients (terms - 1, features), and the residual
    sum of squares. Overwrites the input."""
    factor = cholesky(matrices, len(matrices) - 1)
    solved = factor[:, -1]
    squares = matrices[-1, -1] - np.einsum("kf,kf->f", solved, solved)
    for row in reversed(range(len(factor))):
        solved[row] /= factor[row, row]
        solved[:row] -= factor[:row, row] * solved[row]
    return solved, squares
