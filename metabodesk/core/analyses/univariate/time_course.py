"""Tests how features change over time, within and between groups."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Literal

import numpy as np

from metabodesk.core.analyses.univariate.base import DEFAULT_SOURCES, Univariate, model_parameter
from metabodesk.core.analyses.univariate.factors import Crossed, Factor
from metabodesk.core.analyses.univariate.findings import Contrast, Design, Procedure
from metabodesk.core.analyses.univariate.group_tests import Approach, GroupTest
from metabodesk.core.analyses.univariate.grouping import Grouping
from metabodesk.core.analyses.univariate.observations import Observations, Units, codes
from metabodesk.core.analyses.univariate.regression import Hypothesis, Regression
from metabodesk.core.analyses.univariate.series import Series
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Floats, Texts
from metabodesk.core.recipe.analysis import AnalysisResult
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import Picks, param
from metabodesk.core.study.levels import amounts_of
from metabodesk.core.wording import listing

_MOST_GROUPS = 12


@dataclass(frozen=True, eq=False)
class _Part:
    contrasts: list[Contrast]
    design: Design
    procedure: Procedure
    sentence: str


@dataclass(frozen=True, kw_only=True)
class TimeCourse(Univariate):
    """Tests for change over time within each group, and for groups that change differently.

    Each time point is also compared with the controls, which need have no time themselves.
    """

    kind: ClassVar = "time_course"
    title: ClassVar = "Time course"

    column: str = param("group", "Group by", "Holds the groups, if any.", picks=Picks.SAMPLE_COLUMN)
    groups: tuple[str, ...] = param(
        (), "Groups", "The reference first; by default all, a control first.", picks=Picks.LEVEL
    )
    times: tuple[str, ...] = param(
        (), "Time points", "In their order; by default all.", picks=Picks.LEVEL, of="time"
    )
    test: Literal["auto", "ordinary"] = model_parameter()
    errors: Literal["auto", "ar1", "independent"] = param(
        "auto",
        "Errors over time",
        "AR(1) lets a subject's values be more alike the closer they are in time. Auto has it in "
        "the default test, and not in the textbook one.",
        advanced=True,
    )

    @property
    def _autocorrelated(self) -> bool:
        return self.errors == "ar1" or (self.errors, self.test) == ("auto", "auto")

    def examine(self, cohort: Observations, context: Context) -> AnalysisResult:
        if not cohort.time_column:
            raise NotApplicable("No time points: choose the column that holds them under Time.")
        group, time = self._group(cohort), Factor.of(cohort, cohort.time_column, False, self.times)
        members = {name: cohort.only(group.labels == name) for name in group.levels}
        visits = {
            name: part.with_two_subjects(time.labels, time.levels) for name, part in members.items()
        }
        followed = [name for name in group.levels if len(visits[name]) > 1]
        if not followed:
            raise NotApplicable("A time course needs a group with two subjects at two time points.")
        jobs: list[Callable[[Context], _Part]] = []
        shared = [t for t in time.levels if all(t in visits[name] for name in followed)]
        if len(followed) > 1 and len(shared) > 1:
            jobs.append(partial(self._interaction, cohort, group.only(followed), time.only(shared)))
        jobs += [partial(self._within, members[n], n, time.only(visits[n])) for n in followed]
        timeless = [name for name, part in members.items() if not any(time.labels[part.rows])]
        untimed = cohort.with_two_subjects(group.labels, timeless)
        control = (untimed or group.levels)[0]
        for name in group.levels:
            for point in visits[name] if name != control else ():
                if control in untimed or point in visits[control]:
                    part = cohort.only((time.labels == point) | np.isin(group.labels, untimed))
                    jobs.append(partial(self._against, part, group.only([control, name]), point))
        parts = [job(context.part(place, len(jobs))) for place, job in enumerate(jobs)]
        sparse = [
            f"{name} at {point}"
            for name, part in members.items()
            for point in time.levels
            if part.subjects_in(time.labels == point) == 1
        ]
        warnings = {"sparse": f"Left out, with one subject: {listing(sparse)}."} if sparse else {}
        contrasts = [contrast for part in parts for contrast in part.contrasts]
        sentences = list(dict.fromkeys(part.sentence for part in parts))
        return self.result(
            cohort, contrasts, parts[0].design, parts[0].procedure, sentences, warnings
        )

    def _group(self, cohort: Observations) -> Factor:
        if self.column == "group" and not cohort.study.levels("group"):
            return Factor(self.column, np.full(len(cohort.rows), "samples", object), ("samples",))
        if len((group := Factor.of(cohort, self.column, False, self.groups)).levels) > _MOST_GROUPS:
            raise NotApplicable(f"Choose up to {_MOST_GROUPS} of the groups in '{self.column}'.")
        return group

    def _interaction(
        self, cohort: Observations, group: Factor, time: Factor, context: Context
    ) -> _Part:
        cohort, crossed = cohort.only(group.known & time.known), Crossed(group, time, True)
        units, name = cohort.units(group.labels), f"{group.column} × {time.column}"
        layout = crossed.layout(cohort, units)
        question = Hypothesis(name, crossed.interaction, layout, "log2 ratio of fold changes")
        what = f"The interaction of {group.column} and {time.column} ({listing(time.levels, 12)})"
        series = self._series(cohort, units, time, group.labels)
        return self._answered(cohort, name, crossed.coded(units), [question], what, series, context)

    def _within(self, cohort: Observations, name: str, time: Factor, context: Context) -> _Part:
        cohort = cohort.only(time.known)
        units = cohort.units()
        layout = time.layout(cohort, units)
        questions = [Hypothesis(f"Time in {name}", time.changes, layout)]
        if len(time.levels) > 2:
            questions += [
                Hypothesis(f"{label} in {name}", {label: weights}, layout, among=(0, place))
                for place, (label, weights) in enumerate(time.changes.items(), 1)
            ]
        name, what = f"'{time.column}'", "Time, as a factor within each group,"
        series = self._series(cohort, units, time, cohort.subjects)
        return self._answered(cohort, name, time.coded(units), questions, what, series, context)

    def _series(
        self, cohort: Observations, units: Units, time: Factor, groups: Texts
    ) -> Series | None:
        """A subject has a series in each of its groups. Time points that are not all amounts, such
        as "baseline", count as evenly spaced."""
        if not self._autocorrelated:
            return None
        places = np.array(list(amounts_of(time.levels).values()))
        if len(set(places)) < len(time.levels):
            places = np.arange(float(len(time.levels)))
        places /= np.median(np.diff(np.sort(places)))
        subjects = codes(cohort.subjects[units.first])
        chains = np.unique(subjects * len(units) + codes(groups[units.first]), return_inverse=True)
        return Series(subjects, chains[1], places[codes(time.labels[units.first], time.levels)])

    def _answered(
        self,
        cohort: Observations,
        name: str,
        terms: Floats,
        questions: list[Hypothesis],
        what: str,
        series: Series | None,
        context: Context,
    ) -> _Part:
        model = Regression(cohort, name, terms, {}, questions[0], context, self.test, series=series)
        contrasts = [model.answer(self, question) for question in questions]
        sentence = f"{what} was tested by {model.procedure.long}."
        return _Part(contrasts, model.design, model.procedure, sentence)

    def _against(self, cohort: Observations, pair: Factor, point: str, context: Context) -> _Part:
        grouping = Grouping(cohort, pair.column, pair.labels, pair.levels)
        test = GroupTest(grouping, Approach(None if self.test == "auto" else "own"), context)
        sentence = f"Each time point was compared with {pair.levels[0]} by {test.procedure.long}."
        return _Part([test.main(self, f" at {point}")], grouping.design, test.procedure, sentence)

    def _test_sources(self) -> tuple[str, ...]:
        serial = ("Jones RH and Boadi-Boateng F (1991) Biometrics 47:161",)
        return DEFAULT_SOURCES * (self.test == "auto") + serial * self._autocorrelated

    def sentence(self) -> str:
        return "Change over time was tested feature by feature."
