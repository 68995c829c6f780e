"""Folds, permutations and bootstrap draws that respect subjects."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Ints, Mask

INNER_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a model predicts of each row, and whose row it is."""

    y: Floats  # a class's number, or a quantity
    subjects: Ints  # numbered from 0, without holes
    classes: int  # 0 for a quantity

    def __len__(self) -> int:
        return len(self.y)

    @property
    def codes(self) -> Ints:
        return self.y.astype(int)

    @property
    def members(self) -> Mask:
        """(rows, classes)"""
        members: Mask = self.y[:, None] == np.arange(self.classes)
        return members

    @property
    def coded(self) -> Floats:
        """Indicators of the classes, or the quantity as one column."""
        return self.members.astype(float) if self.classes else self.y[:, None]

    @property
    def subject_count(self) -> int:
        return int(self.subjects.max(initial=-1)) + 1

    @property
    def class_subjects(self) -> Ints:
        """How many independent subjects each class has."""
        return np.array([len(np.unique(self.subjects[rows])) for rows in self.members.T])

    @cached_property
    def _first_rows(self) -> Ints:
        return np.unique(self.subjects, return_index=True)[1]

    @cached_property
    def varies(self) -> Mask:
        """The subjects whose rows differ in outcome, as in a paired design."""
        return np.bincount(self.subjects, self.y != self.y[self._first_rows][self.subjects]) > 0

    @cached_property
    def strata(self) -> Ints:
        """Each subject's class; those seen in several form one more. A quantity has one for all."""
        own = self.codes[self._first_rows] if self.classes else 0
        return np.where(self.varies, self.classes, own)

    def take(self, rows: Mask) -> Outcome:
        subjects = np.unique(self.subjects[rows], return_inverse=True)[1]
        return Outcome(self.y[rows], subjects, self.classes)

    def relabelled(self, donors: Ints) -> Outcome:
        return replace(self, y=self.y[donors])

    def folds(self, count: int, rng: np.random.Generator, *, stratified: bool = True) -> list[Mask]:
        """Each fold's held-out rows. A subject stays within one fold."""
        size, order = self.subject_count, rng.permutation(self.subject_count)
        # More folds than a class has subjects would only unbalance the training sets.
        count = max(min(count, np.bincount(self.strata).max() if self.classes else size), 2)
        places = np.arange(size) % count
        if stratified and self.classes:
            order = order[np.argsort(self.strata[order], kind="stable")]
        elif stratified:
            level = np.bincount(self.subjects, self.y) / np.bincount(self.subjects)
            order = order[np.argsort(level[order], kind="stable")]
            blocks = np.tile(np.arange(count), (size // count + 1, 1))
            places = rng.permuted(blocks, axis=1).ravel()[:size]
        fold = np.empty(size, int)
        fold[order] = places
        return [fold[self.subjects] == number for number in np.unique(fold)]

    def permutation(self, rng: np.random.Generator) -> Ints:
        """For each row, the row whose label it takes: whole subjects trade labels, and those
        whose label varies shuffle their own."""
        donors = np.arange(len(self))
        if self.varies.any():
            shuffled = np.lexsort((rng.random(len(self)), self.subjects))
            donors[np.argsort(self.subjects, kind="stable")] = shuffled
        partner = self._first_rows.copy()
        partner[~self.varies] = rng.permutation(partner[~self.varies])
        return np.where(self.varies[self.subjects], donors, partner[self.subjects])

    def bootstrap(self, rng: np.random.Generator, *, balanced: bool = False) -> Floats:
        """How often each row is drawn, with subjects drawn class by class. `balanced` draws
        from each class as many as the smallest has."""
        groups = [np.flatnonzero(self.strata == stratum) for stratum in np.unique(self.strata)]
        most = min(map(len, groups)) if balanced and not self.varies.any() else len(self)
        drawn = [group[rng.integers(len(group), size=min(len(group), most))] for group in groups]
        times = np.bincount(np.concatenate(drawn), minlength=self.subject_count)
        return times[self.subjects].astype(float)


def permutation_p(observed: float, shuffled: Floats) -> float:
    """(1 + as good) / (1 + permutations); NaN without any. Ties count against the model."""
    if not len(shuffled):
        return np.nan
    as_good = (shuffled >= observed - 1e-9 * max(abs(observed), 1)).sum()
    return float((1 + as_good) / (1 + len(shuffled)))


def simplest_of_the_best(figures: Floats, tolerance: float) -> Ints:
    """Along the first axis, which runs from simple to complex. A tie goes to the simpler."""
    chosen: Ints = (figures >= figures.max(0) - tolerance).argmax(0)
    return chosen
