"""Refuses a design that cannot answer its question, and names the columns at fault."""

from collections.abc import Iterable, Mapping

import numpy as np

from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.inference.linear_model import Basis, fit_linear, residuals
from metabodesk.core.wording import count, listing


def is_estimable(matrix: Floats, hypothesis: Floats) -> bool:
    """The hypothesis is about the matrix's first columns."""
    fit = fit_linear(matrix, np.zeros((len(matrix), 1)), hypothesis.shape[1])
    return not any(np.isnan(fit.contrast(row).value[0]) for row in hypothesis)


def require_estimable(
    name: str,
    tested: Floats,
    hypothesis: Floats,
    others: Mapping[str, Floats],
    subjects: Ints | None = None,
) -> None:
    """`tested` are the columns that the hypothesis is about, and `others` the rest, under names
    that fit in a sentence. `subjects` are given where they get a random intercept."""

    def with_terms(names: Iterable[str]) -> Floats:
        return np.column_stack([tested, *(others[other] for other in names)])

    others = {other: columns for other, columns in others.items() if columns.size}
    rank = Basis(matrix := with_terms(others)).rank
    everything = listing([name, *others])
    if rank >= len(matrix):
        raise NotApplicable(
            f"{count(len(matrix), 'independent value')} cannot carry {everything}: nothing is left "
            "to estimate the error from. Use fewer terms, or more samples."
        )
    if not is_estimable(matrix, hypothesis):
        at_fault = list(others)
        for other in others:
            rest = [kept for kept in at_fault if kept != other]
            if not is_estimable(with_terms(rest), hypothesis):
                at_fault = rest
        rivals = f" from {listing(at_fault)}" if at_fault else ""
        raise NotApplicable(
            f"{name} cannot be told apart{rivals}: the samples that differ in one also differ in "
            "the other. Leave one of them out."
        )
    if subjects is not None and subjects.max() < rank:
        each = np.eye(subjects.max() + 1)[subjects]
        if np.abs(residuals(matrix, each)).max() < 1e-7:
            raise NotApplicable(
                f"{count(each.shape[1], 'subject')} cannot carry {everything}: nothing is left to "
                "estimate their variation from. Use fewer terms, or more subjects."
            )
