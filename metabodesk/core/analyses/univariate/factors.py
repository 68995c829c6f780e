"""Sample columns as terms of a linear model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from metabodesk.core.analyses.univariate.findings import ContrastUnits
from metabodesk.core.analyses.univariate.observations import Observations, Units, codes
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Floats, Mask, Texts
from metabodesk.core.recipe.parameters import Picks, param
from metabodesk.core.study.levels import is_amount
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing


def holds_numbers(study: Study, column: str) -> bool:
    """A column with two values marks groups, whether or not they are written as numbers."""
    return is_amount(study, column, 2)


@dataclass(frozen=True, eq=False)
class Factor:
    """A column of groups, coded by indicators, or of numbers, coded as 1 and the centred value."""

    column: str
    labels: Texts  # by row of the study
    levels: tuple[str, ...]  # none for numbers
    numbers: Floats | None = None

    @classmethod
    def of(
        cls, cohort: Observations, column: str, numeric: bool, chosen: Sequence[str] = ()
    ) -> Factor:
        labels = cohort.study.labels(column)
        if numeric:
            return cls(column, labels, (), cohort.study.numbers(column))
        return cls(column, labels, tuple(cohort.levels(column, chosen)))

    def only(self, levels: Sequence[str]) -> Factor:
        return replace(self, levels=tuple(levels))

    @property
    def known(self) -> Mask:
        return (
            np.isin(self.labels, self.levels) if self.numbers is None else np.isfinite(self.numbers)
        )

    def coded(self, units: Units) -> Floats:
        if self.numbers is None:
            return np.eye(len(self.levels))[codes(self.labels[units.first], self.levels)]
        numbers = units.mean(self.numbers[units.rows])
        return np.column_stack([np.ones(len(units)), numbers - numbers.mean()])

    @property
    def average(self) -> Floats:
        """Weights on the coding that give every group an equal say, or the mean number."""
        return (
            np.full(len(self.levels), 1 / len(self.levels)) if self.levels else np.array([1.0, 0])
        )

    def change(self, first: int, second: int) -> tuple[str, Floats]:
        each = np.eye(len(self.levels))
        return f"{self.levels[second]} / {self.levels[first]}", each[second] - each[first]

    @property
    def changes(self) -> dict[str, Floats]:
        """Each group against the reference, or the slope."""
        if not self.levels:
            return {f"per unit of {self.column}": np.array([0, 1.0])}
        return dict(self.change(0, other) for other in range(1, len(self.levels)))

    @property
    def title(self) -> str:
        return next(iter(self.changes)) if len(self.levels) == 2 else self.column

    def layout(self, cohort: Observations, units: Units) -> ContrastUnits:
        subjects = codes(cohort.subjects[units.first])
        if self.numbers is not None:
            numbers = units.mean(self.numbers[units.rows])
            return ContrastUnits(units, subjects, self.column, numbers=numbers)
        groups = codes(self.labels[units.first], self.levels)
        return ContrastUnits(units, subjects, self.column, groups, self.levels)


def as_groups_parameter() -> tuple[str, ...]:
    return param(
        (),
        "Numbers as groups",
        "Columns whose numbers are only labels, such as a plate's.",
        picks=Picks.NUMERIC_COLUMN,
        advanced=True,
    )


def require_distinct(columns: Sequence[str]) -> None:
    if repeated := [name for name in columns if columns.count(name) > 1]:
        raise NotApplicable(f"'{repeated[0]}' is in the model twice. Choose it only once.")


def require_groups(factor: Factor, cohort: Observations) -> None:
    if len(set(factor.labels[cohort.rows])) < 2:
        raise NotApplicable(
            f"'{factor.column}' has one value in these samples. Choose another column."
        )
    large = cohort.with_two_subjects(factor.labels, factor.levels)
    if small := [level for level in factor.levels if level not in large]:
        raise NotApplicable(
            f"A model needs two independent subjects a group, and '{factor.column}' has only one "
            f"in {listing(small, 3)}. Choose other groups, or a subset without these."
        )


def with_all_of(
    cohort: Observations, factors: Sequence[Factor], warnings: dict[str, str]
) -> Observations:
    """The samples that have a value in every one of these columns."""
    gaps = {factor.column: cohort.rows & ~factor.known for factor in factors}
    used = cohort.only(~np.any(list(gaps.values()), axis=0))
    lacking = listing(f"'{name}'" for name, rows in gaps.items() if rows.any())
    if not used.rows.any():
        raise NotApplicable(f"No study sample has a value in all of {lacking}. Fill them in.")
    if left_out := cohort.rows.sum() - used.rows.sum():
        warnings["incomplete"] = f"Left out, for gaps in {lacking}: {count(left_out, 'sample')}."
    return used


def varying(
    cohort: Observations, factors: Sequence[Factor], warnings: dict[str, str]
) -> list[Factor]:
    if constant := [f for f in factors if len(set(f.labels[cohort.rows])) < 2]:
        names = listing(f"'{f.column}'" for f in constant)
        warnings["constant"] = f"Left out, with one value in these samples: {names}."
    return [f for f in factors if f not in constant]


@dataclass(frozen=True, eq=False)
class Crossed:
    """Two factors, each combination with a mean of its own if they interact, or else added."""

    first: Factor
    second: Factor
    interact: bool

    def coded(self, units: Units) -> Floats:
        a, b = self.first.coded(units), self.second.coded(units)
        if self.interact:
            return (a[:, :, None] * b[:, None, :]).reshape(len(units), -1)
        return np.hstack([a, b])

    def weights(self, on_first: Floats, on_second: Floats) -> Floats:
        if self.interact:
            return np.kron(on_first, on_second)
        constant = on_first.sum() if self.first.levels else on_first[0]
        return np.concatenate([on_first * on_second.sum().round(9), on_second * round(constant, 9)])

    @property
    def interaction(self) -> dict[str, Floats]:
        return {
            f"({a}) in ({b})": self.weights(on_first, on_second)
            for a, on_first in self.first.changes.items()
            for b, on_second in self.second.changes.items()
        }

    def layout(self, cohort: Observations, units: Units) -> ContrastUnits:
        """The combinations that occur, those of one level of the second factor side by side."""
        first, second = self.first.layout(cohort, units), self.second.layout(cohort, units)
        if first.groups is None or second.groups is None:
            return first
        cells, groups = np.unique(
            second.groups * len(first.names) + first.groups, return_inverse=True
        )
        places = [divmod(cell, len(first.names))[::-1] for cell in cells]
        return replace(
            first,
            groups=groups,
            names=tuple(self.cell(*place) for place in places),
            cells=tuple((first.names[a], second.names[b]) for a, b in places),
            second_column=second.column,
        )

    def cell(self, first: int, second: int) -> str:
        return f"{self.first.levels[first]}, {self.second.levels[second]}"

    def empty_cells(self, layout: ContrastUnits) -> list[str]:
        every = product(range(len(self.first.levels)), range(len(self.second.levels)))
        return [name for cell in every if (name := self.cell(*cell)) not in layout.names]
