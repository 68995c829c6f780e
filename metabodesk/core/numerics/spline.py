"""Weighted cubic smoothing splines for many features at once.

A smoothing spline is the posterior mean of an integrated random walk (Wahba 1978). One
information filter from each side therefore gives the fit, and every leave-one-out prediction,
in time linear in the knots. A gap is a weight of zero.
"""

from __future__ import annotations

import numpy as np

from metabodesk.core.arrays import Floats

_TINY = 1e-9  # prior precision, which keeps a knot with too few neighbours solvable


def _information_from_left(x: Floats, y: Floats, weight: Floats, roughness: Floats) -> Floats:
    """What the earlier knots say of each knot's level and slope.

    Shape (5, knots, *roughness.shape): the precision [[a, b], [b, c]] and its product (u, v)
    with the mean.
    """
    known = np.zeros((5, len(x), *np.broadcast_shapes(roughness.shape, weight.shape[1:])))
    for knot, gap in enumerate(np.diff(x)):
        a, b, c, u, v = known[:, knot]
        a, u = a + weight[knot], u + weight[knot] * y[knot]
        shifted = b - gap * a
        b, c, v = shifted, c - gap * (b + shifted), v - gap * u
        q11, q12, q22 = roughness * (gap**3 / 3), roughness * (gap**2 / 2), roughness * gap
        det = a * c - b * b
        shared = b * q12 + 1
        m11, m22 = a * q11 + shared, c * q22 + shared
        m12, m21 = a * q12 + b * q22, b * q11 + c * q12
        shrink = 1 / (m11 * m22 - m12 * m21)
        moved = (a + det * q22, b - det * q12, c + det * q11, m22 * u - m12 * v, m11 * v - m21 * u)
        for part, value in enumerate(moved):
            np.multiply(value, shrink, out=known[part, knot + 1])
    return known


def _information_from_others(x: Floats, y: Floats, weight: Floats, roughness: Floats) -> Floats:
    known = _information_from_left(x, y, weight, roughness)
    mirrored = _information_from_left(-x[::-1], y[::-1], weight[::-1], roughness)[:, ::-1]
    for part, sign in enumerate((1, -1, 1, 1, -1)):
        (np.add if sign > 0 else np.subtract)(known[part], mirrored[part], out=known[part])
    known[[0, 2]] += _TINY
    return known


def left_out(x: Floats, y: Floats, weight: Floats, roughness: Floats) -> Floats:
    """Each knot's value predicted from the others.

    x is sorted, with shape (knots,). y and weight are (knots, ..., features) without NaN, and
    roughness, the inverse of the curvature penalty, broadcasts against (..., features).
    """
    a, b, c, u, v = _information_from_others(x, y, weight, roughness)
    predicted: Floats = (c * u - b * v) / (a * c - b * b)
    return predicted


def fit(x: Floats, y: Floats, weight: Floats, roughness: Floats) -> tuple[Floats, Floats]:
    """The spline's level and slope at each knot. Shapes as for `left_out`."""
    a, b, c, u, v = _information_from_others(x, y, weight, roughness)
    a, u = a + weight, u + weight * y
    det = a * c - b * b
    return (c * u - b * v) / det, (a * v - b * u) / det


def evaluate(x: Floats, level: Floats, slope: Floats, at: Floats) -> Floats:
    """The spline at the points `at`, (points, features), held flat outside the knots."""
    at = np.clip(at, x[0], x[-1])
    left = np.clip(np.searchsorted(x, at, side="right") - 1, 0, len(x) - 2)
    gap = (x[left + 1] - x[left])[:, None]
    t = np.divide((at - x[left])[:, None], gap, out=np.zeros_like(gap), where=gap > 0)
    curve: Floats = (1 + 2 * t) * (1 - t) ** 2 * level[left]
    curve += t**2 * (3 - 2 * t) * level[left + 1]
    curve += gap * t * (1 - t) ** 2 * slope[left]
    curve += gap * t**2 * (t - 1) * slope[left + 1]
    return curve
