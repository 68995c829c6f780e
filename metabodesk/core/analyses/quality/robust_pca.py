"""Robust score and orthogonal distances, in which outliers cannot mask each other.

As in ROBPCA (Hubert, Rousseeuw and Vanden Branden 2005), components are fitted to a core of the
most ordinary rows. With more features than rows, a model always suits its own rows far better than
others, so each row is judged by a model that was fitted without it.
"""

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.numerics.multivariate.principal_components import leading_loadings
from metabodesk.core.progress import Progress

_CORE = 0.75
_FOLDS = 5
_MOST_FITTED = 400  # rows; five components need no more
_CLIP = 6  # robust SDs: a few extreme features, such as a drug, do not make a sample an outlier


def robust_distances(
    values: Floats, fitted: Mask, components: int, progress: Progress
) -> tuple[Floats, Floats, Floats]:
    """For every row: Hotelling's T², the root mean square of its scaled residuals, and their
    robust SD in the units of `values`. Gaps are ignored."""
    spread = nanstats.robust_sd(values[fitted])
    z = nanstats.ratio(values - nanstats.median(values[fitted]), spread).clip(-_CLIP, _CLIP)
    seen = ~np.isnan(z)
    z[~seen] = 0
    outlyingness = nanstats.ratio((z**2).sum(1), seen.sum(1))
    t2, distance, size = np.full((3, len(z)), np.nan)
    # Assigning folds by rank makes the folds alike, whatever order the rows came in.
    fold = np.argsort(np.lexsort((outlyingness, ~fitted))) % _FOLDS
    for sweep in range(2):
        core = np.flatnonzero(fitted)[np.argsort(outlyingness[fitted], kind="stable")]
        core = core[: int(np.ceil(_CORE * len(core)))]
        core = core[:: -(-len(core) // _MOST_FITTED)]
        for number in range(_FOLDS):
            progress((sweep * _FOLDS + number) / (2 * _FOLDS))
            train, test = z[core[fold[core] != number]], fold == number
            if len(train) < 2:
                continue
            centre = train.mean(0)
            loadings, squares = leading_loadings(train - centre, min(components, len(train) - 1))
            centred = (z[test] - centre) * seen[test]
            scores = centred @ loadings
            residuals = (centred - scores @ loadings.T) * seen[test]
            t2[test] = (scores**2 * (len(train) - 1) / squares).sum(1)
            distance[test] = np.sqrt(nanstats.ratio((residuals**2).sum(1), seen[test].sum(1)))
            sizes = np.where(seen[test], np.abs(residuals) * spread, np.nan)
            size[test] = nanstats.MAD_TO_SD * nanstats.median(sizes, axis=1)
        outlyingness = np.fmax(_relative(np.sqrt(t2), fitted) / 2, _relative(distance, fitted))
    return np.where(seen.any(1), t2, np.nan), distance, size


def _relative(values: Floats, rows: Mask) -> Floats:
    return nanstats.ratio(values, nanstats.median(values[rows]))
