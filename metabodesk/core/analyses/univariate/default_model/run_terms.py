"""The columns that stand for what a correction has left of batches and drift."""

import numpy as np

from metabodesk.core.analyses.univariate.observations import Units
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.inference.linear_model import Basis, indicators
from metabodesk.core.study.study import Study

_MOST_WAVES = 8
_MOST_BATCHES = 40  # beyond this, neighbours share an offset


def run_terms(study: Study, units: Units, tested: Floats) -> dict[str, Floats]:
    """Offsets for the batches, and a random walk along each: (units, terms), with a variance of 1.

    The walk is kept in its slowest waves, and in all of it that bears on the `tested` columns.
    """
    rows = units.rows
    number = np.empty(len(study.samples), int)
    for place, members in enumerate(study.batches.values()):
        number[members] = place
    batch, position = np.unique(number[rows], return_inverse=True)[1], study.position[rows]
    tested = tested[:, :_MOST_WAVES].repeat(units.sizes, axis=0)
    placed = [np.flatnonzero((batch == b) & ~np.isnan(position)) for b in range(batch.max() + 1)]
    chains = [own[np.argsort(position[own], kind="stable")] for own in placed if len(own) > 1]
    slowest = sorted(
        (wave / len(chain), place, wave)
        for place, chain in enumerate(chains)
        for wave in range(1, min(len(chain), _MOST_WAVES + 1))
    )[:_MOST_WAVES]
    waves = np.zeros((len(rows), len(slowest)))
    for column, (frequency, place, _) in enumerate(slowest):
        waves[chains[place], column] = np.cos(
            np.pi * frequency * (np.arange(len(chains[place])) + 0.5)
        )
    steps, walk = np.zeros((2, len(rows), len(slowest) + tested.shape[1]))
    lengths = [
        np.sqrt(np.diff(position[chain], prepend=position[chain[0]]))[:, None] for chain in chains
    ]
    for chain, length in zip(chains, lengths, strict=True):
        wanted = np.hstack([waves[chain], tested[chain]])
        steps[chain] = length * (wanted - wanted.mean(0))[::-1].cumsum(0)[::-1]
    steps = Basis(steps.round(12)).columns
    walk = walk[:, : steps.shape[1]]
    for chain, length in zip(chains, lengths, strict=True):
        course = (length * steps[chain]).cumsum(0)
        walk[chain] = course - course.mean(0)
    offsets = indicators(batch * min(_MOST_BATCHES, len(placed)) // len(placed))
    found = {}
    for name, columns in (("batch", offsets), ("drift", walk)):
        columns = units.mean(columns - columns.mean(0))
        if (size := np.sqrt((columns**2).sum() / len(columns))) > 1e-9:
            found[name] = columns / size
    return found
