"""Relates every feature to the time until an event."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from metabodesk.core.analyses.univariate.base import Univariate
from metabodesk.core.analyses.univariate.columns import mostly_undetected
from metabodesk.core.analyses.univariate.factors import (
    Factor,
    as_groups_parameter,
    holds_numbers,
    require_distinct,
    varying,
    with_all_of,
)
from metabodesk.core.analyses.univariate.findings import Contrast, ContrastUnits, Design, Procedure
from metabodesk.core.analyses.univariate.observations import Observations, Units, codes
from metabodesk.core.analyses.univariate.survival.cox import RiskSets, fit_cox, martingale_residuals
from metabodesk.core.analyses.univariate.survival.follow_up import (
    FollowUp,
    event_level,
    one_visit,
    require_one_value,
)
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.numerics.inference.estimates import Estimate
from metabodesk.core.recipe.analysis import AnalysisResult
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import Picks, param
from metabodesk.core.study.levels import time_column
from metabodesk.core.wording import count, listing

_FEWEST_EVENTS = 3
_EVENTS_A_TERM = 10  # the usual advice (Peduzzi et al. 1995)
_COX = Procedure("Cox", "Cox regression with Efron's method for ties", on_logs=True)


@dataclass(frozen=True, kw_only=True)
class Survival(Univariate):
    """Relates each feature to the time until an event, by Cox regression with covariates.

    It gives the hazard ratio for a doubling of the feature, and checks that it holds over time.
    """

    kind: ClassVar = "survival"
    title: ClassVar = "Survival"
    models_the_values: ClassVar = False

    duration: str = param(
        "",
        "Duration",
        "The time from the sample to the event, or to the end of follow-up.",
        picks=Picks.NUMERIC_COLUMN,
        unset="choose…",
    )
    event: str = param(
        "", "Event", "Says whether the event happened.", picks=Picks.SAMPLE_COLUMN, unset="choose…"
    )
    event_value: str | None = param(
        None,
        "Event value",
        "What that column says for an event. Auto knows words such as dead, and 1 or yes in a "
        "column with a name such as died.",
        picks=Picks.LEVEL,
        of="event",
        unset="auto",
    )
    covariates: tuple[str, ...] = param(
        (), "Adjust for", "Covariates, such as age or stage.", picks=Picks.SAMPLE_COLUMN
    )
    as_groups: tuple[str, ...] = as_groups_parameter()
    at: str = param(
        "",
        "Time point",
        "Whose samples are used, if subjects have several; by default the first.",
        picks=Picks.LEVEL,
        of="time",
        advanced=True,
    )

    @property
    def adjusted_for(self) -> tuple[str, ...]:
        return self.covariates

    def examine(self, cohort: Observations, context: Context) -> AnalysisResult:
        if not self.duration or not self.event:
            raise NotApplicable("Choose the columns that hold the duration and the event.")
        study, warnings = cohort.study, dict[str, str]()
        level = event_level(study, self.event, self.event_value)
        if cohort.time_column == self.duration:
            cohort = replace(cohort, time_column=time_column(study, besides=self.duration))
        everyone = cohort.subjects_in(cohort.rows)
        cohort, visit = one_visit(cohort, self.at)
        if absent := everyone - cohort.subjects_in(cohort.rows):
            warnings["no_visit"] = (
                f"Left out, with no sample at {visit}: {count(absent, 'subject')}."
            )
        used, factors = self._complete(cohort, warnings)
        units = used.units()
        for column in (self.duration, self.event, *(f.column for f in factors if f.levels)):
            require_one_value(used, units, column)
        others = {f"'{factor.column}'": factor.coded(units)[:, 1:] for factor in factors}
        others[cohort.removed.phrase] = used.terms(units)
        follow_up = FollowUp(
            study.numbers(self.duration)[units.first],
            study.labels(self.event)[units.first] == level,
            np.hstack(list(others.values())),
            self.duration,
            f"{self.event} = {level}",
            "unit" if cohort.unknown_base else "doubling",
        )
        events, terms = int(follow_up.event.sum()), 1 + follow_up.covariates.shape[1]
        if events < (needed := _FEWEST_EVENTS + terms - 1):
            raise NotApplicable(
                f"A model of {count(terms, 'term')} needs at least {needed} events, and there are "
                f"{events}. Check the column '{self.event}', or use fewer covariates."
            )
        if events < _EVENTS_A_TERM * terms:
            warnings["few_events"] = (
                f"Only {events} events for {count(terms, 'term')}, where {_EVENTS_A_TERM} a term "
                "are advised. Hazard ratios may be exaggerated."
            )
        contrast = self._contrast(used, units, follow_up, context)
        if changing := (contrast.hits & (contrast.table["proportional_p"] < 0.05)).sum():
            warnings["not_proportional"] = (
                f"The hazard ratio may change with time for {changing:,} of "
                f"{count(contrast.hits.sum(), 'hit')} (by chance, 5%). See Proportional hazards."
            )
        adjusted = f", adjusted for {listing((f.column for f in factors), 20)}" * bool(factors)
        when = f" at {cohort.time_column} {visit}" * bool(visit)
        sentences = [
            f"Each feature{when} was related to the duration '{self.duration}' by "
            f"{_COX.long}{adjusted} ({count(len(units), 'subject')}; {count(events, 'event')}, "
            f"marked by {follow_up.ending}).",
            f"Hazard ratios are per {follow_up.per}, with Wald tests. Proportional hazards were "
            "checked by the score test of Grambsch and Therneau.",
        ]
        result = self.result(used, [contrast], contrast.design, _COX, sentences, warnings)
        return replace(result, diagnostics=(*result.diagnostics, follow_up))

    def _complete(
        self, cohort: Observations, warnings: dict[str, str]
    ) -> tuple[Observations, list[Factor]]:
        """The samples for which every column is filled, and the covariates among those."""
        study = cohort.study
        require_distinct([self.duration, self.event, *dict.fromkeys(self.covariates)])
        duration = study.numbers(self.duration)
        if len(negative := study.samples.index[cohort.rows & (duration < 0)]):
            raise NotApplicable(f"'{self.duration}' is negative for {listing(negative, 3)}.")

        def covariates(among: Observations) -> list[Factor]:
            return [
                Factor.of(among, name, holds_numbers(study, name) and name not in self.as_groups)
                for name in dict.fromkeys(self.covariates)
            ]

        outcome = [Factor.of(cohort, self.duration, True), Factor.of(cohort, self.event, False)]
        used = with_all_of(cohort, [*outcome, *covariates(cohort)], warnings)
        return used, varying(used, covariates(used), warnings)

    def _contrast(
        self, cohort: Observations, units: Units, follow_up: FollowUp, context: Context
    ) -> Contrast:
        values, event = survival_values(cohort, units), follow_up.event
        sets, covariates = RiskSets(follow_up.duration, event), follow_up.covariates
        fit = fit_cox(sets, values, covariates, context.progress)
        estimate = Estimate(fit.log_hazard, fit.error, np.full(len(fit.error), np.inf))
        ends = dict(zip(("", "_low", "_high"), (estimate.value, *estimate.interval()), strict=True))
        # To a first order, the score test regresses a feature on these residuals.
        left = martingale_residuals(sets, covariates)
        matrix = np.column_stack([left, np.ones(len(left)), covariates])
        counts = cohort.counts(units, np.zeros(len(units), int), values)
        events = (~np.isnan(values[event])).sum(0)
        names, groups = np.unique(np.where(event, "event", "censored"), return_inverse=True)
        subjects = codes(cohort.subjects[units.first])
        return self.contrast(
            f"Hazard ({follow_up.ending})",
            cohort,
            ContrastUnits(units, subjects, self.event, groups, tuple(names.tolist())),
            Design(matrix, np.eye(1, matrix.shape[1])),
            replace(estimate.t_test(), df=None),
            {f"log2_hr{end}": logs / np.log(2) for end, logs in ends.items()}
            | {f"hazard_ratio{end}": np.exp(logs.clip(-700, 700)) for end, logs in ends.items()},
            f"log2 hazard ratio per {follow_up.per}",
            details={
                "proportional_p": fit.proportional_p,
                "n_subjects": counts.measured[:, 0].astype(int),
                "n_events": events,
            },
            reasons={
                "it orders the events perfectly, so its hazard ratio has no bound": fit.unbounded,
                "too few events have a value": events < _FEWEST_EVENTS + covariates.shape[1],
            },
            flags=mostly_undetected(counts, ["subjects"], [0]),
        )

    def _test_sources(self) -> tuple[str, ...]:
        return (
            "Cox DR (1972) J R Stat Soc B 34:187",
            "Efron B (1977) J Am Stat Assoc 72:557",
            "Grambsch PM and Therneau TM (1994) Biometrika 81:515",
        )

    def sentence(self) -> str:
        return f"Each feature was related to the time until an event by {_COX.long}."


def survival_values(cohort: Observations, units: Units, features: Mask | None = None) -> Floats:
    """(subjects, features): as log2, unless they seem to be logarithms of an unknown base."""
    study = cohort.study if features is None else cohort.study.take_features(features)
    return units.values(study, logs=not cohort.unknown_base)
