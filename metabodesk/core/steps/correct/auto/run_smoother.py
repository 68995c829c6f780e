"""Gaussian-process smoothing along a run, for thousands of features at once.

Each batch's injections form a chain. Every covariance considered is a function of the chain's
Laplacian, so one change of basis makes them all diagonal: a setting is then only a gain for each
mode. Mode 0 of a batch is its offset, and the others are ever quicker waves.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.inference.mixtures import mixture_weights

_FEATURES_FOR_PRIOR = 600
_PRIOR_ROUNDS = 10
_OFFSETS = (0, 0.01, 0.04, 0.16, 0.6, 3, 20, 400)  # their variance, in noise variances
_WAVE_STEPS = 9
_PASSES = 2
_CLIP_SDS = 3.0


@dataclass(frozen=True, eq=False)
class Run:
    """Injections sorted by batch number, then by position, which is NaN where unknown."""

    batch: Ints
    position: Floats

    def __len__(self) -> int:
        return len(self.batch)

    def take(self, rows: Ints) -> Run:
        return Run(self.batch[rows], self.position[rows])

    def stretches(self) -> dict[int, slice]:
        numbers, starts = np.unique(self.batch, return_index=True)
        spans = pairwise([*starts, len(self)])
        return {int(number): slice(*span) for number, span in zip(numbers, spans, strict=True)}

    def read(self, fitted: Floats, at: Run) -> Floats:
        """A curve known at these injections, read at others: straight between neighbours, held
        beyond the ends, its mean where there is no position, and 0 in a batch that it lacks."""
        curve = np.zeros((len(at), fitted.shape[1]), fitted.dtype)
        known = self.stretches()
        for number, rows in at.stretches().items():
            if number not in known:
                continue
            x, y = self.position[known[number]], fitted[known[number]]
            curve[rows] = y.mean(0)
            if not np.isnan(x).any():
                placed = np.flatnonzero(~np.isnan(at.position[rows])) + rows.start
                place = np.interp(at.position[placed], x, np.arange(len(x)))
                below, above = np.floor(place).astype(int), np.ceil(place).astype(int)
                low, rise = y[below], y[above]
                rise -= low
                rise *= (place - below).astype(y.dtype)[:, None]
                curve[placed] = np.add(low, rise, out=low)
        return curve


class Smoother:
    """Smooths columns of centred float32 values, one row for each injection of `run`.

    A batch has up to `most_modes` modes. If any of its positions is unknown it has only an offset.
    """

    def __init__(self, run: Run, most_modes: int) -> None:
        steps = np.diff(run.position)[np.diff(run.batch) == 0]
        spacing = float(steps[steps > 0].mean()) if (steps > 0).any() else 1.0
        self._parts: list[tuple[slice, slice, Floats]] = []
        roughness, sizes = np.zeros((2, 0))
        for rows in run.stretches().values():
            size = rows.stop - rows.start
            wanted = min(most_modes, size)
            rough, basis = _chain_modes(run.position[rows] / spacing, wanted)
            modes = slice(len(roughness), len(roughness) + len(rough))
            self._parts.append((rows, modes, basis.astype(np.float32)))
            roughness = np.append(roughness, rough)
            sizes = np.append(sizes, np.full(len(rough), size))
        # (settings, modes): the share of each mode's variance that is noise.
        noise = 1 / (1 + _signal_to_noise(roughness, sizes))
        # The second term pays for the estimated mean, as in restricted maximum likelihood.
        evidence = np.log(noise).sum(1) - np.log(noise @ np.where(roughness == 0, sizes, 0))
        self._signal = (1 - noise).T.astype(np.float32)
        # The evidence is spread over the degrees of freedom, so that a likelihood is the power of
        # one weighted sum. Its last term is for what the modes leave.
        fine = np.exp((evidence.max() - evidence) / max(len(run) - 1, 1))[:, None]
        self._misfit = np.hstack([noise * fine, fine], dtype=np.float32)

    def to_modes(self, values: Floats) -> Floats:
        return np.concatenate([basis.T @ values[rows] for rows, _, basis in self._parts])

    def to_rows(self, amplitudes: Floats) -> Floats:
        return np.concatenate([basis @ amplitudes[modes] for _, modes, basis in self._parts])

    def leverage(self, gains: Floats) -> Floats:
        """Each value's weight in its own fitted value."""
        return np.concatenate([basis**2 @ gains[modes] for _, modes, basis in self._parts])

    def gains(self, amplitudes: Floats, squares: Floats, seen: Ints) -> Floats:
        """(modes, features): the share of each amplitude that is signal.

        `squares` is each feature's sum of squares, and `seen` its number of real values. Settings
        are averaged by their marginal likelihood, under a prior learnt from the first features.
        """
        power = np.empty((len(amplitudes) + 1, len(seen)), np.float32)
        power[-1] = np.maximum(squares - np.square(amplitudes, out=power[:-1]).sum(0), 0) + 1e-12
        likelihood = self._misfit @ power
        np.log(likelihood, out=likelihood)
        likelihood -= likelihood.min(0)
        likelihood *= -np.maximum(seen - 1, 0).astype(np.float32) / 2
        np.exp(likelihood.clip(-40, 0, out=likelihood), out=likelihood)
        telling = np.flatnonzero((seen > 2) & (squares > 1e-9))
        prior = mixture_weights(likelihood.take(telling[:_FEATURES_FOR_PRIOR], 1), _PRIOR_ROUNDS)
        gains: Floats = (self._signal * prior) @ likelihood / (prior @ likelihood)
        return gains

    def robust_fit(self, values: Floats) -> tuple[Floats, Floats]:
        """The curve through values with gaps, and each value's prediction from the others.

        Between passes, gaps take their prediction and outliers are drawn in towards it.
        """
        gaps = np.isnan(values)
        seen = len(values) - nanstats.how_many(gaps)
        filled = nanstats.zeroed(values, gaps)
        for rows, _, _ in self._parts:
            known = nanstats.how_many(~gaps[rows]).astype(np.float32)
            filled[rows] += gaps[rows] * (filled[rows].sum(0) / np.maximum(known, 1))
        for done in range(1, _PASSES + 1):
            mean = filled.mean(0)
            centred = filled - mean
            amplitudes = self.to_modes(centred)
            gains = self.gains(amplitudes, np.einsum("ij,ij->j", centred, centred), seen)
            curve = self.to_rows(gains * amplitudes) + mean
            others = np.maximum(1 - self.leverage(gains), 1e-3)
            predicted = filled - (filled - curve) / others
            if done < _PASSES:
                miss, precision = values - predicted, np.sqrt(others)
                noise = nanstats.MAD_TO_SD * nanstats.median(np.abs(miss) * precision)
                limit = (_CLIP_SDS * noise).astype(np.float32) / precision
                filled = predicted + nanstats.zeroed(
                    np.maximum(np.minimum(miss, limit), -limit), gaps
                )
        return curve, predicted


def _chain_modes(position: Floats, wanted: int) -> tuple[Floats, Floats]:
    """The smallest eigenvalues of the chain's Laplacian, the first being 0, and their vectors."""
    from scipy.linalg import eigh_tridiagonal

    if wanted == 1 or not np.ptp(position) > 0:
        return np.zeros(1), np.full((len(position), 1), len(position) ** -0.5)
    link = 1 / np.clip(np.diff(position), 0.02, 50)
    degree = np.append(link, 0) + np.append(0, link)
    some = {"select": "i", "select_range": (0, wanted - 1), "lapack_driver": "stemr"}
    roughness, basis = eigh_tridiagonal(degree, -link, **(some if wanted < len(degree) else {}))
    roughness[0] = 0
    return roughness, basis


def _signal_to_noise(roughness: Floats, sizes: Floats) -> Floats:
    """(settings, modes): every size of offset with every kind and strength of drift."""
    is_wave = roughness > 0
    waves = [np.zeros(len(roughness))]
    if is_wave.any():
        rough = np.where(is_wave, roughness, np.inf)
        slowest, quickest = rough.min(), roughness.max()
        # A random walk, a smooth curve, and a walk that returns to its level.
        for power, floor in ((1, 0), (2, 0), (1, np.sqrt(slowest * quickest))):
            # `even` is the roughness at which signal and noise are as strong as each other.
            even = np.geomspace((slowest + floor) / 8, 4 * quickest, _WAVE_STEPS)
            waves.extend((even[:, None] / (rough + floor)) ** power)
    offsets = _OFFSETS if (~is_wave).sum() > 1 else (0,)
    settings = np.array(waves)[:, None] + np.outer(offsets, sizes * ~is_wave)
    return settings.reshape(-1, len(roughness))
