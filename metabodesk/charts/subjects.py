"""Lines that follow each subject across groups or over time."""

from __future__ import annotations

import numpy as np

from metabodesk.core.arrays import Floats, Ints


def joined(x: Floats, y: Floats, subjects: Ints) -> tuple[Floats, Floats]:
    """The x and y of a Line that joins each subject's points from left to right."""
    known = np.flatnonzero(~np.isnan(x + y))
    order = known[np.lexsort((x[known], subjects[known]))]
    breaks = np.flatnonzero(np.diff(subjects[order])) + 1
    return np.insert(x[order], breaks, np.nan), np.insert(y[order], breaks, np.nan)


def subject_means(x: Floats, y: Floats, subjects: Ints) -> tuple[Floats, Floats, Ints]:
    """One point for each subject and x, however often it was measured there."""
    known = ~np.isnan(x + y)
    places, owner = np.unique(np.array([x[known], subjects[known]]), axis=1, return_inverse=True)
    return places[0], np.bincount(owner, y[known]) / np.bincount(owner), places[1].astype(int)
