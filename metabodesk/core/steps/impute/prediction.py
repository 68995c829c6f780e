"""Predicts every cell of a table from all the others."""

from typing import Any

import numpy as np

from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.multivariate.principal_components import gram
from metabodesk.core.numerics.parallel.blocks import block_size, map_blocks
from metabodesk.core.progress import UNWATCHED, Progress

# The cost of a cell grows with the shorter side of the table, so long runs are cut into stretches.
_LONGEST_SIDE = 400
_PENALTY = 0.6


def predict_cells(values: Floats, fitted: int, progress: Progress) -> Floats:
    """Each cell by the ridge regression of its feature on all others, fitted without its row.

    `values` are autoscaled and complete; rows from `fitted` on are predicted but not learned from.
    """
    predicted = np.empty_like(values)
    stretches = 1 if values.shape[1] <= 2 * _LONGEST_SIDE else -(-fitted // _LONGEST_SIDE)

    def predict(stretch: slice) -> None:
        others = slice(fitted, None) if stretch.start == 0 else slice(0)
        other_errors = _leave_out(values[stretch], values[others], predicted[stretch])
        predicted[others] = values[others] - other_errors

    map_blocks(predict, fitted, -(-fitted // stretches), progress)
    return predicted


def _leave_out(training: Floats, others: Floats, predicted: Floats) -> Floats:
    """Fills `predicted` for the training rows, and returns the errors of the others.

    One inverse serves all n x p regressions. With R = Z - Z (Z'Z + λI)⁻¹ Z'Z, and h and g the
    leverages of rows and columns, taking out both row i and column j leaves the error
    R_ij / ((1 - h_i)(1 - g_j) + R_ij² / λ).
    """
    n, p = training.shape
    penalty = _PENALTY * float(np.sqrt(n * p))
    centre = training.mean(0)
    centred, others = training - centre, others - centre

    def finish(cells: Any, residuals: Floats, row_room: Floats, column_room: Floats) -> None:
        row_room = np.maximum(row_room - 1 / n, 1e-6)  # the intercept's leverage
        room = np.square(residuals, out=centred[cells])
        room /= penalty
        room += np.einsum("i,j->ij", row_room, column_room)
        np.subtract(training[cells], np.divide(residuals, room, out=room), out=predicted[cells])

    shrink = _shrinker(gram(centred if n <= p else centred.T), penalty)
    if n > p:
        residuals = centred @ shrink
        finish(..., residuals, 1 - np.vecdot(centred, residuals) / penalty, np.diag(shrink))
        errors: Floats = others @ shrink / np.diag(shrink)
        return errors

    likeness = others @ centred.T / penalty

    def of_columns(block: slice) -> Floats:
        residuals = shrink @ centred[:, block]
        column_room = 1 - np.einsum("ij,ij->j", centred[:, block], residuals) / penalty
        finish((slice(None), block), residuals, np.diag(shrink), column_room)
        errors: Floats = (others[:, block] - likeness @ residuals) / column_room
        return errors

    return np.hstack(map_blocks(of_columns, p, block_size(p, n), UNWATCHED))


def _shrinker(product: Floats, penalty: float) -> Floats:
    """λ (G + λI)⁻¹."""
    matrix = product / penalty + np.eye(len(product))
    _invert(matrix)
    return matrix.astype(product.dtype)


def _invert(matrix: Floats) -> None:
    """A positive definite matrix in place, by halves: products are far quicker than `inv`."""
    if len(matrix) <= 48:
        matrix[:] = np.linalg.inv(matrix)
        return
    half = len(matrix) // 2
    first, corner, second = matrix[:half, :half], matrix[:half, half:], matrix[half:, half:]
    _invert(first)
    slopes = first @ corner
    second -= corner.T @ slopes
    _invert(second)
    corner[:] = -slopes @ second
    first -= corner @ slopes.T
    matrix[half:, :half] = corner.T
