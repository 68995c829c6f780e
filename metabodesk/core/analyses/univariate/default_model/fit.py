"""Fits the default model to every feature."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from metabodesk.core.analyses.univariate.autocorrelation import SerialLikelihood
from metabodesk.core.analyses.univariate.default_model.detection import Detection
from metabodesk.core.analyses.univariate.default_model.random_effects import MixedBlock, Terms
from metabodesk.core.analyses.univariate.default_model.shared_variation import HiddenFactors
from metabodesk.core.analyses.univariate.default_model.variances import GroupSpreads, VarianceTrend
from metabodesk.core.analyses.univariate.findings import Design
from metabodesk.core.analyses.univariate.series import Whitening
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.inference.linear_model import Basis, LinearFit, indicators
from metabodesk.core.numerics.inference.mixtures import mixture_weights, relative
from metabodesk.core.numerics.parallel.blocks import equal_size, map_blocks
from metabodesk.core.progress import Progress

_BLOCK_FEATURES = 1000
_BLOCK_CELLS = 4_000_000
_WEAK_PRIOR = 1.0  # in degrees of freedom


@dataclass(frozen=True, eq=False)
class DefaultFit:
    linear: LinearFit  # of the design's first terms
    plain_unscaled: Floats  # what its covariance would be without random effects
    factors: HiddenFactors
    variance_left: Floats  # the residual variance, and its degrees, once those are allowed for
    df_left: Floats
    random: tuple[str, ...]  # the names of its random effects
    group_df: Floats  # behind each group's own variance


def fit_default(
    design: Design,
    wanted: int,
    values: Floats,
    lots: Floats,
    groups: Ints,
    subjects: Ints,
    random: Callable[[Floats], dict[str, Floats]],
    detect: Callable[[], Detection | None],
    progress: Progress,
) -> DefaultFit:
    """`lots` picks the features to learn from. `random` gives the run's terms for the tested
    columns. `detect` is asked late, since another core may still be at it."""
    basis, (count, features) = Basis(design.matrix), values.shape
    _, sizes, directions = np.linalg.svd(design.hypothesis @ basis.to_terms)
    turn, tested = directions[::-1], int((sizes > 1e-9 * sizes[0]).sum())
    fixed = basis.columns @ turn.T
    repeated = subjects if subjects.max() + 1 < count else None
    terms = Terms(fixed, tested, random(fixed[:, -tested:]), repeated)
    width = terms.columns.shape[1]
    kept = np.pad(basis.to_terms[:wanted] @ turn.T, ((0, 0), (width - basis.rank, 0)))
    cells = width * (count if repeated is not None else width) + count
    size = int(np.clip(_BLOCK_CELLS // cells, 100, _BLOCK_FEATURES))

    level = np.nan_to_num(nanstats.mean(values))
    by_lot = np.argsort(lots, kind="stable")
    priors: dict[str, Any] = {}
    coefficients, left = np.empty((features, wanted)), np.empty(values.shape)
    unscaled, plain_unscaled, undetermined = np.empty((3, features, wanted, wanted))
    series = design.series if design.series and design.series.is_long else None
    wobble = np.empty((features, 2 if series else 1, wanted, wanted))
    squares, df, phi = np.empty((3, features))

    def autocorrelate(likelihood: SerialLikelihood, own: Ints, usable: Mask) -> Whitening:
        """The shorter the series, the more a feature's phi is that of all features."""
        evidence, back = relative(-likelihood.on_grid() / 2), kept[:, terms.fixed_place]
        if "phi" not in priors:
            priors["phi"] = mixture_weights(evidence[:, usable])
        phi[own], moved = likelihood.averaged(evidence * priors["phi"][:, None])
        wobble[own, 1] = back @ moved @ back.T
        return likelihood.whitening(phi[own])

    def fit_block(start: int, stop: int) -> None:
        own, watched = np.sort(by_lot[start:stop]), progress.at(start / features)
        plain = basis.solve(values.take(own, 1))
        if "spreads" not in priors:
            priors["spreads"] = GroupSpreads.of(plain, groups)
        precision = priors["spreads"].weights(plain)
        null = turn @ plain.null @ turn.T
        weights, whitening = precision * plain.seen, None
        if series:
            likelihood = SerialLikelihood(series, fixed, plain, weights, null, watched)
            whitening = autocorrelate(likelihood, own, plain.squares > 0)
        block = MixedBlock(terms, plain.residuals, weights, plain.df, null, whitening)
        for name in block.ratios:
            watched()
            block.estimate(name, priors, plain.coefficients @ turn[-tested:].T)
        if "variance" not in priors:
            observed = block.solve()[1] * (plain.squares > 0)
            priors["variance"] = VarianceTrend.of(observed, block.df, level[own])
        trend = priors["variance"]
        watched()
        if detection := detect():
            # A group without any value would sink without end, and has a test of its own.
            anchored = (indicators(groups).T @ plain.seen > 0)[groups]
            gaps = np.divmod(np.flatnonzero(detection.undetected.take(own, 1) & anchored), len(own))
            in_table = gaps[0], own[gaps[1]]
            # The block holds what least squares leaves, which loses no digits.
            taken = np.vecdot(basis.columns[gaps[0]], plain.coefficients[gaps[1]])
            bounds = detection.limits[in_table] - taken, level[in_table[1]] - taken
            known = 0 * taken if detection.side is None else detection.side[in_table]
            censor = partial(
                block.censor,
                *(gaps, *bounds, known, detection.limited[own], detection.rate, precision[gaps]),
            )
            if start == 0 and known.any():
                # The values within the limits spread less than all, so the prior is learnt again.
                whole = censor((trend.at(level[own]), _WEAK_PRIOR))[1] * (plain.squares > 0)
                trend = priors["variance"] = VarianceTrend.of(whole, block.df, level[own])
            fitted, found = censor((trend.at(level[own]), trend.df))
        else:
            fitted, found = block.solve()
        watched()
        left[:, own] = block.errors_left(fitted)
        squares[own], df[own] = found * (plain.squares > 0), block.df
        shift, unscaled[own], wobble[own, 0] = block.covariance(kept, trend.df)
        least_squares = basis.fit(plain, wanted)
        coefficients[own] = least_squares.coefficients + shift
        undetermined[own] = least_squares.undetermined
        plain_unscaled[own] = block.plain_covariance(kept)

    fit_block(0, size)  # a fair sample of the features, which teaches all the priors
    if (rest := features - size) > 0:
        equal = equal_size(rest, size)
        map_blocks(lambda at: fit_block(size + at.start, size + at.stop), rest, equal, progress)
    variance, total_df = priors["variance"].moderate(squares, df, level)
    # Random effects take their share of the residuals' dimensions.
    share = nanstats.median(nanstats.ratio(np.einsum("ij,ij->j", left, left), squares))
    free = (count - basis.rank) * min(np.nan_to_num(share, nan=1), 1)
    factors = HiddenFactors.of(left, np.sqrt(variance), round(free), groups, lots)
    squares, df = squares * factors.left * factors.df_left, df * factors.df_left
    return DefaultFit(
        LinearFit(
            coefficients,
            unscaled,
            undetermined,
            variance,
            total_df,
            wobble,
            phi if series else None,
        ),
        plain_unscaled,
        factors,
        *VarianceTrend.of(squares, df, level).moderate(squares, df, level),
        terms.names,
        priors["spreads"].df,
    )
