"""Finds the hits that one sample carries."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from metabodesk.core.analyses.univariate.base import Univariate
from metabodesk.core.analyses.univariate.findings import Comparison
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.inference.group_means import moments
from metabodesk.core.numerics.inference.linear_model import Basis, indicators, residuals
from metabodesk.core.recipe.context import Context


def weakest_link(
    analysis: Univariate, comparison: Comparison, context: Context
) -> tuple[Ints, Floats]:
    """For each feature, the unit whose removal raises its p the most, and that p; hits only.

    The analysis itself is repeated without each hit's likeliest few. All hits lose theirs in the
    same run, since one feature's values have next to no say in another's test.
    """
    main, cohort = comparison.main, comparison.cohort
    unit, worst = np.full(len(main.hits), -1), np.full(len(main.hits), np.nan)
    if not len(hits := np.flatnonzero(main.hits)):
        return unit, worst
    study, units = cohort.study, main.layout.units
    owner = np.arange(len(units)).repeat(units.sizes)
    suspects = _suspects(comparison, units.values(study.take_features(main.hits)))
    for place, suspect in enumerate(suspects):
        rows, columns = np.nonzero(owner[:, None] == suspect)
        without = replace(cohort.removed, study=study.masking(units.rows[rows], hits[columns]))
        p = np.ones(len(hits))
        with suppress(NotApplicable):  # nothing can be tested any more
            result = analysis.examine(
                replace(cohort, removed=without), context.part(place, len(suspects))
            )
            p = result.tables[""]["p"].fillna(1).to_numpy()[hits]
        worse = ~(p <= worst[hits])
        unit[hits[worse]], worst[hits[worse]] = suspect[worse], p[worse]
    return unit, worst


def _suspects(comparison: Comparison, values: Floats) -> Ints:
    """(tries, features): the units whose removal lowers the nearest plain F statistic the most."""
    design, layout = comparison.design, comparison.main.layout
    subjects = layout.subjects
    if comparison.test.own_variances and len(layout.names) == 2 and design.matrix.shape[1] == 2:
        return _welch_suspects(values, np.asarray(layout.groups))
    response, full = design.response(values), design.matrix
    _, _, directions = np.linalg.svd(design.hypothesis)
    reduced = full @ directions[len(design.hypothesis) :].T
    models = [(full, reduced)]
    if not design.paired and subjects.max() + 1 < len(subjects):
        # An effect within subjects rests on other samples than one between them.
        each = indicators(subjects)
        response = np.hstack([response, residuals(each, response)])
        models.append((residuals(each, full).round(12), residuals(each, reduced).round(12)))
    found = []
    for (wide, narrow), part in zip(models, np.hsplit(response, len(models)), strict=True):
        remaining = nanstats.ratio(_squares_without(narrow, part), _squares_without(wide, part))
        found.append(_lowest(remaining, 3))
    return np.vstack(found)


def _welch_suspects(values: Floats, groups: Ints) -> Ints:
    """From each group, the units whose removal lowers Welch's t the most."""
    both = moments(values, groups)
    of_means = nanstats.ratio(both.squares, both.count * (both.count - 1))
    found = []
    for own, other in ((0, 1), (1, 0)):
        rows, left = np.flatnonzero(groups == own), both.count[:, own] - 1
        apart = values[rows] - both.mean[:, own]
        difference = both.mean[:, own] - apart / left - both.mean[:, other]
        squares = both.squares[:, own] - apart**2 * (left + 1) / left
        variance = squares / (left * np.maximum(left - 1, 1e-9)) + of_means[:, other]
        found.append(rows[_lowest(nanstats.ratio(difference**2, variance), 2)])
    return np.vstack(found)


def _lowest(statistics: Floats, tries: int) -> Ints:
    return np.argsort(statistics.round(9), axis=0, kind="stable")[:tries]


def _squares_without(matrix: Floats, response: Floats) -> Floats:
    """The residual sum of squares when each row in turn is left out."""
    leverage = (Basis(matrix).columns ** 2).sum(1, keepdims=True)
    squares = residuals(matrix, response) ** 2
    left: Floats = np.nansum(squares, 0) - squares / np.maximum(1 - leverage, 1e-6)
    return left
