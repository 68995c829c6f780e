"""Whether removing shared error would move a difference between groups into other features.

A shift in some features resembles, in part, a technical factor. That part is then taken out of
every feature that the factor moves, so that the unchanged ones shift the other way.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Ints

_CHANCE = 0.01
_HARMLESS = 0.2  # standard errors: a shift that takes a 5% test to 5.5%
_UNCHANGED = 1.25  # standard errors: the width of the weight that picks out unchanged features
_ROUNDS = 12
_FREE_PER_SCORE = 3  # degrees of freedom, for a test with some power
_MOST_GROUPS = 12
_TINY = 1e-6


@dataclass(frozen=True, eq=False)
class BlockedFactor:
    """Some rows, with a column's meaning for each and the block within which they are compared."""

    rows: Ints
    coded: Floats  # (rows, groups): indicators, the largest group first; or a quantity alone
    block: Ints
    rivals: int = 1  # how many columns share one chance of a false alarm

    @property
    def is_amount(self) -> bool:
        return bool(self.coded.shape[1] == 1)

    def centred(self, values: Floats) -> Floats:
        """In place, within each block."""
        if not self.block.any():
            values -= values.mean(0)
            return values
        from scipy.sparse import csr_array

        share = (1 / np.bincount(self.block)).astype(values.dtype)[self.block]
        values -= (csr_array((share, (self.block, np.arange(len(share))))) @ values)[self.block]
        return values

    def contrasts(self) -> Floats:
        """(rows, groups): each group against the rest, of unit length."""
        members = self.centred(self.coded.astype(np.float32))
        scaled: Floats = members / np.maximum(np.linalg.norm(members, axis=0), _TINY)
        return scaled


def carries_over(left: Floats, error: Floats, loadings: Floats, grouping: BlockedFactor) -> bool:
    """Two signs, for each group against the rest; `left` is what removing `error` leaves.

    The error, which lies along the technical `loadings`, may itself differ between the groups,
    although an instrument cannot know them. Or, once it is removed, the features that differ least
    may together differ along the loadings, which shows a carry-over that is small beside the error
    but large beside what is left.
    """
    contrasts = grouping.contrasts()
    axes, strength, _ = np.linalg.svd(contrasts, full_matrices=False)
    between = axes[:, strength > 1e-3]
    free = len(contrasts) - int(grouping.block.max()) - 1 - between.shape[1]
    if free < _FREE_PER_SCORE:
        return False
    left = grouping.centred(left[grouping.rows])
    within = np.einsum("ij,ij->j", left, left) - ((between.T @ left) ** 2).sum(0)
    sd = np.sqrt(within.clip(0) / free + _TINY)[:, None]
    # Scaled so that a score of 1 moves the typical feature by 1 SD.
    patterns = np.linalg.svd(loadings / sd, full_matrices=False)[0] * len(sd) ** 0.5
    removed = grouping.centred((error @ (patterns / sd))[grouping.rows])
    tested = contrasts.T[: 1 if contrasts.shape[1] == 2 else _MOST_GROUPS]
    chance = _CHANCE / len(tested) / grouping.rivals
    for contrast in tested:
        remaining = left @ (_fit_to_unchanged(patterns, contrast @ left / sd[:, 0]).T / sd)
        suspects = [removed, remaining][: 1 + (np.linalg.norm(contrast @ remaining) > _HARMLESS)]
        if min(_hotelling(s, contrast, between, free) for s in suspects) < chance:
            return True
    return False


def _fit_to_unchanged(patterns: Floats, t: Floats) -> Floats:
    """The matrix that regresses on `patterns`, with Welsch weights that drop outlying `t`."""
    miss, ridge = t, np.eye(patterns.shape[1], dtype=np.float32)
    for _ in range(_ROUNDS):
        weighted = patterns.T * np.exp(-0.5 * np.minimum((miss / _UNCHANGED) ** 2, 60))
        inverse = np.linalg.inv(weighted @ patterns + ridge)
        miss = t - patterns @ (inverse @ (weighted @ t))
    regression: Floats = inverse @ weighted
    return regression


def _hotelling(scores: Floats, contrast: Floats, between: Floats, free: int) -> float:
    """The p-value of a `contrast` in as many of the leading scores as the rows can bear."""
    from scipy.special import fdtrc

    scores = scores[:, : free // _FREE_PER_SCORE].astype(float)
    within, k = scores - between @ (between.T @ scores), scores.shape[1]
    difference = contrast @ scores
    ratio = difference @ np.linalg.solve(within.T @ within + _TINY * np.eye(k), difference)
    return float(fdtrc(k, free - k + 1, ratio * (free - k + 1) / k))
