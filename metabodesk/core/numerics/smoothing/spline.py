"""Cubic smoothing splines for many gappy features at once.

A smoothing spline is the posterior mean of an integrated random walk (Wahba 1978). One
information filter from each side therefore gives the fit, and every leave-one-out prediction,
in time linear in the knots. The filter's precision depends only on where the gaps are, so
features with the same gaps share it.
"""

from dataclasses import dataclass

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.smoothing.leave_one_out import best_setting, ends, picked

_TINY = 1e-9  # prior precision, which keeps a knot with too few neighbours solvable


@dataclass(frozen=True, eq=False)
class Smooth:
    """A curve's level and slope at each knot, and each knot's level as the others predict it.

    All are (knots, features). Without its first or last value, a curve is held flat there.
    """

    level: Floats
    slope: Floats
    left_out: Floats

    def at(self, x: Floats, points: Floats) -> Floats:
        """The cubic through the knots x at sorted points, held flat outside the knots."""
        points = np.clip(points, x[0], x[-1])
        left = np.clip(np.searchsorted(x, points, side="right") - 1, 0, len(x) - 2)
        gap = x[left + 1] - x[left]
        t = np.divide(points - x[left], gap, out=np.zeros_like(gap), where=gap > 0)
        on_level = np.column_stack([(1 + 2 * t) * (1 - t) ** 2, t**2 * (3 - 2 * t)])
        on_slope = np.column_stack([t * (1 - t) ** 2, t**2 * (t - 1)]) * gap[:, None]
        weights = np.stack([on_level, on_slope], axis=2).reshape(len(t), 4)
        state = np.stack([self.level, self.slope], axis=1).reshape(2 * len(x), -1)
        curve = np.empty((len(t), state.shape[1]))
        knots, starts = np.unique(left, return_index=True)
        for knot, start, stop in zip(knots, starts, [*starts[1:], len(t)], strict=True):
            np.matmul(weights[start:stop], state[2 * knot : 2 * knot + 4], out=curve[start:stop])
        return curve


def smoothing_spline(x: Floats, values: Floats, roughness: Floats) -> Smooth:
    """For each column, the spline whose roughness does best in leave-one-out validation.

    x is sorted, and each column has three or more values. Roughness is the inverse of the
    penalty on curvature: 0 gives a straight line.
    """
    seen, features = ~np.isnan(values), np.arange(values.shape[1])
    y = np.where(seen, values, 0)
    weight, pattern = _gap_patterns(seen)
    left = _information_from_left(x, y, weight, pattern, roughness)
    mirrored = _information_from_left(-x[::-1], y[::-1], weight[::-1], pattern, roughness)
    right = [part[:, ::-1] for part in mirrored]
    a, c = left[0] + right[0] + _TINY, left[2] + right[2] + _TINY
    b, u, v = left[1] - right[1], left[3] + right[3], left[4] - right[4]

    det = a * c - b * b
    predicted = (c / det).take(pattern, -1) * u - (b / det).take(pattern, -1) * v
    best, own = best_setting(predicted, values)
    left_out = picked(predicted, own)
    for (end, inner), side in zip(ends(seen), (right, left), strict=True):
        # Without the end, its neighbour hears from one side only.
        setting = own[end, features]
        precision = [part[setting, inner, pattern] for part in side[:3]]
        heard = [part[setting, inner, features] for part in side[3:]]
        left_out[end, features] = _posterior(precision, heard, 1.0, y[inner, features])[0]

    precision = [part[best, :, pattern].T for part in (a, b, c)]
    return Smooth(*_posterior(precision, [picked(u, best), picked(v, best)], seen, y), left_out)


def _gap_patterns(seen: Mask) -> tuple[Floats, Ints]:
    """The distinct columns as weights, and which of them each column is."""
    packed = np.ascontiguousarray(np.packbits(seen, axis=0).T)
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, pattern = np.unique(keys, return_index=True, return_inverse=True)
    return np.ascontiguousarray(seen[:, first], float), pattern


def _information_from_left(
    x: Floats, y: Floats, weight: Floats, pattern: Ints, roughness: Floats
) -> list[Floats]:
    """What the earlier knots say of each knot's level and slope.

    The precision [[a, b], [b, c]], each (settings, knots, patterns), and its product (u, v)
    with the mean, each (settings, knots, features).
    """
    shapes = [weight.shape] * 3 + [y.shape] * 2
    known: list[Floats] = [np.zeros((len(roughness), *shape)) for shape in shapes]
    roughness = roughness[:, None]
    for knot, gap in enumerate(np.diff(x)):
        a, b, c, u, v = (part[:, knot] for part in known)
        a, u = a + weight[knot], u + y[knot]
        shifted = b - gap * a
        b, c, v = shifted, c - gap * (b + shifted), v - gap * u
        q11, q12, q22 = roughness * (gap**3 / 3), roughness * (gap**2 / 2), roughness * gap
        det, shared = a * c - b * b, b * q12 + 1
        m = np.array([a * q11 + shared, a * q12 + b * q22, b * q11 + c * q12, c * q22 + shared])
        shrink = 1 / (m[0] * m[3] - m[1] * m[2])
        for part, moved in zip(known, (a + det * q22, b - det * q12, c + det * q11), strict=False):
            np.multiply(moved, shrink, out=part[:, knot + 1])
        m11, m12, m21, m22 = (m * shrink).take(pattern, -1)
        np.subtract(m22 * u, m12 * v, out=known[3][:, knot + 1])
        np.subtract(m11 * v, m21 * u, out=known[4][:, knot + 1])
    return known


def _posterior(
    precision: list[Floats], heard: list[Floats], weight: Mask | float, y: Floats
) -> tuple[Floats, Floats]:
    """Level and slope, once a knot's own value joins what the others say."""
    (a, b, c), (u, v) = precision, heard
    a, c, u = a + weight, c + _TINY, u + y
    det = a * c - b * b
    return (c * u - b * v) / det, (a * v - b * u) / det
