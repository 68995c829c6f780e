"""Tests a term of a design on whole profiles, where subjects may differ in their spread.

A term's sum of squares adds up the products of all pairs of rows. A subject's products with itself
measure only its spread, and with many features they swamp the rest. So only those between subjects
count (Chen and Qin 2010), and they are compared with what flipping each subject's sign gives.
"""

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.inference.linear_model import indicators
from metabodesk.core.numerics.inference.resampling import permutation_p
from metabodesk.core.numerics.multivariate.principal_components import gram
from metabodesk.core.progress import Progress

_BATCH_CELLS = 2**20


class SubjectPairs:
    """`others` has orthonormal columns for the terms to adjust for. With `means_gone`, they and
    the values were centred in each subject."""

    def __init__(self, subjects: Ints, others: Floats, means_gone: bool) -> None:
        self._members, self._others = indicators(subjects), others
        self._own = np.nonzero(subjects[:, None] == subjects)
        self._df = np.bincount(subjects) - means_gone

    def _adjusted(self, products: Floats) -> Floats:
        half = products - self._others @ (self._others.T @ products)
        adjusted: Floats = half - half @ self._others @ self._others.T
        return adjusted

    def _between(self, products: Floats, progress: Progress) -> Floats:
        """Adjusting leaks each subject's own products into the others. This takes them out of
        all, as U-centring does for a mean (Székely and Rizzo 2014)."""
        from scipy.sparse.linalg import LinearOperator, cg

        def leaked(own: Floats) -> Floats:
            progress(0.0)
            placed = np.zeros(products.shape)
            placed[self._own] = own
            return self._adjusted(placed)

        products, size = self._adjusted(products), len(self._own[0])
        leak = LinearOperator((size, size), lambda own: leaked(own)[self._own], dtype=float)
        return products - leaked(cg(leak, products[self._own], rtol=1e-9, maxiter=200)[0])

    def p(
        self,
        term: Floats,
        values: Floats,
        rounds: int,
        rng: np.random.Generator,
        progress: Progress,
    ) -> float:
        """`term` has orthonormal columns, which are adjusted for the others."""
        weights = self._between(term @ term.T, progress).round(9)
        products = self._between(gram(values, progress.at(0)), progress)
        products /= np.abs(products).max() or 1
        effect = weights * np.vdot(weights, products) / (np.vdot(weights, weights) or 1)
        pairs, noise = (
            self._members.T @ (weights * part) @ self._members
            for part in (products, products - effect)
        )
        # Fitting shrinks a subject's noise by its leverage, most in a small group. The effect is
        # not stretched with it, or no difference would be large enough for a group of three.
        leverage = (np.vecdot(term, term) + np.vecdot(self._others, self._others)) @ self._members
        left = (1 - leverage / self._df.clip(1)).clip(0.01)
        stretched, flipped = pairs + noise * (1 / np.outer(left, left) - 1), []
        for start in range(0, rounds, step := _BATCH_CELLS // len(pairs)):
            progress(start / rounds)
            signs = rng.choice([-1.0, 1.0], (min(step, rounds - start), len(pairs)))
            flipped.append(np.vecdot(signs @ stretched, signs))
        return permutation_p(float(pairs.sum()), np.concatenate(flipped))
