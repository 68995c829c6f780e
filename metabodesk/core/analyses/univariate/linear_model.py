"""Tests a group or a number while allowing for other columns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np

from metabodesk.core.analyses.univariate.base import (
    DEFAULT_SOURCES,
    MODERATION_SOURCE,
    Univariate,
    model_parameter,
)
from metabodesk.core.analyses.univariate.factors import (
    Crossed,
    Factor,
    as_groups_parameter,
    holds_numbers,
    require_distinct,
    require_groups,
    varying,
    with_all_of,
)
from metabodesk.core.analyses.univariate.group_tests import MOST_FOR_ALL_PAIRS, pairs_of
from metabodesk.core.analyses.univariate.observations import Observations, Units
from metabodesk.core.analyses.univariate.regression import Hypothesis, ModelTest, Regression
from metabodesk.core.errors import NotApplicable
from metabodesk.core.recipe.analysis import AnalysisResult
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import IS_SET, Picks, param
from metabodesk.core.wording import count, listing

_MOST_TERMS = 150


@dataclass(frozen=True, kw_only=True)
class LinearModel(Univariate):
    """Tests each feature against a group or a number, adjusted for covariates.

    It takes a second factor with its interaction, and gives subjects that were measured under
    several conditions a random intercept.
    """

    kind: ClassVar = "linear_model"
    title: ClassVar = "Linear model"

    column: str = param(
        "group", "Outcome", "The groups or numbers to test.", picks=Picks.SAMPLE_COLUMN
    )
    groups: tuple[str, ...] = param(
        (), "Groups", "The reference first; by default all, a control first.", picks=Picks.LEVEL
    )
    covariates: tuple[str, ...] = param(
        (), "Adjust for", "Covariates, such as age or batch.", picks=Picks.SAMPLE_COLUMN
    )
    second: str | None = param(
        None,
        "Second factor",
        "Groups that are crossed with the outcome.",
        picks=Picks.SAMPLE_COLUMN,
    )
    interaction: bool = param(
        True,
        "Interaction",
        "Lets the outcome's effect differ by the second factor.",
        when={"second": IS_SET},
    )
    test: Literal["auto", "ordinary"] = model_parameter(when={"moderated": (False,)})
    moderated: bool = param(
        False,
        "Moderated",
        "Use limma's test instead, which shares variances across features; not in a mixed model.",
    )
    as_groups: tuple[str, ...] = as_groups_parameter()

    @property
    def adjusted_for(self) -> tuple[str, ...]:
        return self.covariates

    def examine(self, cohort: Observations, context: Context) -> AnalysisResult:
        warnings: dict[str, str] = {}
        used, outcome, second, covariates = self._factors(cohort, warnings)
        grouped = [factor for factor in (second, *covariates) if factor and factor.levels]
        keys = [outcome.labels, *(factor.labels for factor in grouped)]
        units = used.units(*keys)
        name, tested = f"'{self.column}'", outcome.coded(units)
        if second:
            crossed = Crossed(outcome, second, self.interaction)
            name, tested = f"{name} and '{second.column}'", crossed.coded(units)
            questions = list(_two_factor_questions(crossed, used, units))
        else:
            questions = list(_one_factor_questions(outcome, used, units))
        others = {f"'{factor.column}'": factor.coded(units)[:, 1:] for factor in covariates}
        start = tested.shape[1]
        for factor, columns in zip(covariates, others.values(), strict=True):
            if len(factor.levels) <= MOST_FOR_ALL_PAIRS:
                changes = {key: np.pad(row[1:], (start, 0)) for key, row in factor.changes.items()}
                questions.append(Hypothesis(factor.column, changes, factor.layout(used, units)))
            start += columns.shape[1]
        if start > _MOST_TERMS:
            raise NotApplicable(
                f"{listing([name, *others])} make {start} terms, and at most {_MOST_TERMS} can be "
                "fitted. Leave out the column with the most groups."
            )
        test: ModelTest = "moderated" if self.moderated else self.test
        random_intercept = used.subject_column not in (self.second, *self.covariates)
        main = questions[0]
        model = Regression(used, name, tested, others, main, context, test, random_intercept)
        if self.moderated and model.mixed:
            warnings["not_moderated"] = "Variances are not moderated in a mixed model."
        timeless = replace(used, time_column=None).units(*keys)
        if len(timeless) < len(units) and used.time_column not in self.covariates:
            warnings["over_time"] = (
                f"Subjects were followed over '{used.time_column}', which is not in the model, so "
                "effects are averages over time. A time course tests each time point."
            )
        contrasts = [model.answer(self, q) for q in questions if model.can_answer(q)]
        terms = f", crossed with {second.column}" if second else ""
        terms += " and their interaction" if second and self.interaction else ""
        terms += f", adjusted for {listing(f.column for f in covariates)}" if covariates else ""
        scale = "log2" if model.procedure.on_logs else used.study.scale.name
        sentence = (
            f"Each feature was related to {self.column}{terms} by {model.procedure.long}, on the "
            f"{scale} scale ({count(used.subjects_in(used.rows), 'subject')})."
        )
        return self.result(cohort, contrasts, model.design, model.procedure, [sentence], warnings)

    def _factors(
        self, cohort: Observations, warnings: dict[str, str]
    ) -> tuple[Observations, Factor, Factor | None, list[Factor]]:
        """The samples for which every column is filled, and the columns among those samples."""
        columns = [self.column, *filter(None, [self.second]), *dict.fromkeys(self.covariates)]
        require_distinct(columns)

        def factor(among: Observations, column: str) -> Factor:
            chosen = self.groups if column == self.column else ()
            labels_only = bool(chosen) or column in (self.second, *self.as_groups)
            numeric = holds_numbers(among.study, column) and not labels_only
            return Factor.of(among, column, numeric, chosen)

        outcome = factor(cohort, self.column)
        if self.groups:
            cohort = cohort.only(outcome.known)
        used = with_all_of(cohort, [factor(cohort, name) for name in columns], warnings)
        outcome, *others = (factor(used, name) for name in columns)
        second = others.pop(0) if self.second else None
        for needed in filter(None, (outcome, second)):
            require_groups(needed, used)
        return used, outcome, second, varying(used, others, warnings)

    def _test_sources(self) -> tuple[str, ...]:
        return (MODERATION_SOURCE,) if self.moderated else DEFAULT_SOURCES * (self.test == "auto")

    def sentence(self) -> str:
        return f"Each feature was related to '{self.column}' by a linear model."


def _one_factor_questions(
    outcome: Factor, cohort: Observations, units: Units
) -> Iterator[Hypothesis]:
    layout = outcome.layout(cohort, units)
    yield Hypothesis(outcome.title, outcome.changes, layout)
    for pair in pairs_of(len(outcome.levels)) if len(outcome.levels) > 2 else ():
        name, weights = outcome.change(*pair)
        yield Hypothesis(name, {name: weights}, layout, among=pair, post_hoc=True)


def _two_factor_questions(
    crossed: Crossed, cohort: Observations, units: Units
) -> Iterator[Hypothesis]:
    """Main effects give each level of the other factor equal weight (type III)."""
    first, second = crossed.first, crossed.second
    cells = crossed.layout(cohort, units)
    if crossed.interact and (empty := crossed.empty_cells(cells)):
        raise NotApplicable(
            f"The interaction of '{first.column}' and '{second.column}' cannot be estimated: no "
            f"sample has the combination {listing((f'({name})' for name in empty), 3)}. Switch the "
            "interaction off, or choose other groups."
        )
    changes = {name: crossed.weights(row, second.average) for name, row in first.changes.items()}
    yield Hypothesis(first.title, changes, first.layout(cohort, units))
    changes = {name: crossed.weights(first.average, row) for name, row in second.changes.items()}
    yield Hypothesis(second.column, changes, second.layout(cohort, units))
    if not crossed.interact:
        return
    whole = Hypothesis(f"{first.column} × {second.column}", crossed.interaction, cells)
    yield replace(whole, axis="log2 ratio of fold changes")
    for place, level in enumerate(second.levels[:MOST_FOR_ALL_PAIRS]):
        only = np.eye(len(second.levels))[place]
        changes = {name: crossed.weights(row, only) for name, row in first.changes.items()}
        among = range(place * len(first.levels), (place + 1) * len(first.levels))
        yield Hypothesis(f"{first.title} in {level}", changes, cells, among=among)
