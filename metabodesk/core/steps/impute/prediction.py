"""Predicts every cell of a table from all the others."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from metabodesk.core.arrays import Floats
from metabodesk.core.numerics.blocks import map_blocks

# The cost of a cell grows with the shorter side of the table, so long runs are cut into stretches.
_LONGEST_SIDE = 400
_PENALTY = 0.6


def predict_cells(values: Floats, fitted: int, progress: Callable[[float], None]) -> Floats:
    """Each cell by the ridge regression of its feature on all others, fitted without its row.

    `values` are autoscaled and complete; rows from `fitted` on are predicted but not learned from.
    """
    predicted = np.empty_like(values)
    stretches = 1 if values.shape[1] <= 2 * _LONGEST_SIDE else -(-fitted // _LONGEST_SIDE)

    def predict(stretch: slice) -> None:
        others = slice(fitted, None) if stretch.start == 0 else slice(0)
        errors, other_errors = _left_out_errors(values[stretch], values[others])
        np.subtract(values[stretch], errors, out=predicted[stretch])
        predicted[others] = values[others] - other_errors

    map_blocks(predict, fitted, -(-fitted // stretches), progress)
    return predicted


def _left_out_errors(training: Floats, others: Floats) -> tuple[Floats, Floats]:
    """One inverse serves all n x p regressions.

    With R = Z - Z (Z'Z + λI)⁻¹ Z'Z, and h and g the leverages of rows and columns, taking out
    both row i and column j leaves the error R_ij / ((1 - h_i)(1 - g_j) + R_ij² / λ).
    """
    n, p = training.shape
    penalty = _PENALTY * float(np.sqrt(n * p))
    centre = training.mean(0)
    centred, others = training - centre, others - centre
    if n <= p:
        shrink = _shrinker(centred @ centred.T, penalty)
        residuals = shrink @ centred
        row_room = np.diag(shrink)
        column_room = 1 - np.einsum("ij,ij->j", centred, residuals) / penalty
        other_residuals = others - (others @ centred.T) @ residuals / penalty
    else:
        shrink = _shrinker(centred.T @ centred, penalty)
        residuals = centred @ shrink
        row_room = 1 - np.einsum("ij,ij->i", centred, residuals) / penalty
        column_room = np.diag(shrink)
        other_residuals = others @ shrink
    row_room = np.maximum(row_room - 1 / n, 1e-6)  # the intercept's leverage
    room = np.square(residuals, out=centred)
    room /= penalty
    room += row_room[:, None] * column_room
    residuals /= room
    return residuals, other_residuals / column_room


def _shrinker(gram: Floats, penalty: float) -> Floats:
    """λ (G + λI)⁻¹."""
    inverse: Floats = np.linalg.inv(gram / penalty + np.eye(len(gram)))
    return inverse.astype(gram.dtype)
