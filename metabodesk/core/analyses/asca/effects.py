"""Splits a table by the terms of a design, and tests each part by resampling.

Terms are sum-coded and each is adjusted for all others, which suits uneven groups too (ASCA+;
Thiel et al. 2017). A term is judged against the variation within subjects if it changes within
them, and else against that between their means.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from metabodesk.core.analyses.asca.sign_flips import SubjectPairs
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.inference.linear_model import Basis, indicators
from metabodesk.core.numerics.multivariate.principal_components import leading_loadings
from metabodesk.core.progress import Progress
from metabodesk.core.recipe.context import Context


@dataclass(frozen=True, eq=False)
class TermEffect:
    squares: float
    df: int
    statistic: float  # the pseudo-F
    p: float
    within_subjects: bool
    explained: Floats  # each component's share of the term's part
    loadings: Floats  # (features, components)
    centres: Floats  # (rows, components): the scores of the term's part
    scores: Floats  # likewise, with each row's residual added (Zwanenburg et al. 2011)


class _Stratum:
    """The least-squares fit of some terms. With `means_gone`, each subject was centred."""

    def __init__(
        self, terms: Mapping[str, Floats], values: Floats, subjects: Ints, means_gone: bool
    ) -> None:
        self.terms, self.values, self.subjects = terms, values, subjects
        self.means_gone = means_gone
        self.basis = Basis(np.hstack([np.empty((len(values), 0)), *terms.values()]))
        self.df = len(values) - means_gone * (subjects.max() + 1) - self.basis.rank
        along = self.basis.columns.T @ values
        self.left = values - self.basis.columns @ along
        ends = np.cumsum([columns.shape[1] for columns in terms.values()], dtype=int)
        self.slopes = dict(zip(terms, np.split(self.basis.to_terms @ along, ends), strict=False))

    def test(
        self, name: str, rounds: int, rng: np.random.Generator, progress: Progress
    ) -> tuple[float, int, float, float]:
        """The term's sum of squares, degrees of freedom, F and p."""
        rest = [columns for other, columns in self.terms.items() if other != name]
        others = Basis(np.hstack([np.empty((len(self.values), 0)), *rest])).columns
        own = Basis((self.terms[name] - others @ (others.T @ self.terms[name])).round(9)).columns
        if not (df := own.shape[1]) or self.df < 1:
            raise NotApplicable(
                f"There are too few independent samples to test {name}. Use fewer factors, or "
                "switch Interactions off."
            )
        squares = float(((own.T @ self.values) ** 2).sum())
        error = max(float(np.vdot(self.left, self.left)), 1e-12 * squares + 1e-300)
        p = np.nan
        if rounds:
            pairs = SubjectPairs(self.subjects, others, self.means_gone)
            p = pairs.p(own, self.values, rounds, rng, progress)
        return squares, df, squares / df / error * self.df, p


def split_by_terms(
    terms: Mapping[str, Floats],
    values: Floats,
    subjects: Ints,
    components: int,
    rounds: int,
    context: Context,
) -> dict[str, TermEffect]:
    """`values` is (rows, features), centred; each term has its columns of the design."""
    members, rng, count = indicators(subjects), context.rng(), subjects.max() + 1
    averaging = (members / members.sum(0)).T

    def within(table: Floats) -> Floats:
        found: Floats = table - (averaging @ table)[subjects]
        return found

    changing = {name: c for name, term in terms.items() if (c := within(term).round(9)).any()}
    inner = _Stratum(changing, within(values), subjects, means_gone=True)
    # Or a subject that missed a visit would seem to differ from the others.
    level = values - sum(terms[name] @ inner.slopes[name] for name in changing)
    steady = {name: averaging @ term for name, term in terms.items() if name not in changing}
    steady = {"": np.ones((count, 1))} | steady
    outer = _Stratum(steady, averaging @ level, np.arange(count), means_gone=False)
    found = {}
    for place, (name, term) in enumerate(terms.items()):
        progress = context.part(place, len(terms)).progress
        if name in changing:
            squares, df, statistic, p = inner.test(name, rounds, rng, progress)
            slopes, left = inner.slopes[name], inner.left
        else:
            squares, df, statistic, p = outer.test(name, rounds, rng, progress)
            squares *= len(subjects) / count
            slopes, left = outer.slopes[name], outer.left[subjects]
        term = term - term.mean(0)
        small = np.linalg.qr(term, "r") @ slopes  # has the same components as term @ slopes
        loadings, sizes = leading_loadings(small, min(components, df))
        centres = term @ (slopes @ loadings)
        parts = sizes / (np.vdot(small, small) or 1), loadings, centres, centres + left @ loadings
        found[name] = TermEffect(squares, df, statistic, p, name in changing, *parts)
    return found
