"""Probabilistic quotient normalization."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import param
from metabodesk.core.recipe.step import StepResult
from metabodesk.core.steps.intensities import by_injection
from metabodesk.core.steps.normalize.base import AgainstReference, positive
from metabodesk.core.steps.normalize.steady_majority import find_excess
from metabodesk.core.study.study import Study

_MOST_SAMPLES, _MOST_FEATURES = 200, 1500  # that are searched for a one-sided change


@dataclass(frozen=True, eq=False)
class Quotients:
    factors: Floats
    adjusted: bool = False


@dataclass(frozen=True, kw_only=True)
class NormalizePqn(AgainstReference[Quotients]):
    """Divides each injection by its median ratio to a reference spectrum.

    It removes differences in dilution, and assumes that most features do not change.
    """

    kind: ClassVar = "normalize_pqn"
    title: ClassVar = "PQN"
    citations: ClassVar = ("Dieterle F et al. (2006) Analytical Chemistry 78:4281",)

    steady_majority: bool = param(
        False,
        "Steady majority",
        "Where many features change in one direction, keep the rest level. It reads no groups.",
    )

    def fit(self, study: Study, context: Context) -> Quotients:
        spectrum = self.spectrum(study, context.part(0, 2))

        def quotient(block: slice) -> Floats:
            return nanstats.median(positive(study, block) / spectrum, axis=1)

        factors = by_injection(quotient, study, context.part(1, 2))
        return _for_the_majority(study, factors) if self.steady_majority else Quotients(factors)

    def apply(self, study: Study, fit: Quotients, context: Context) -> StepResult:
        result, sentence = self.divided(study, fit.factors, context), self.sentence(study)
        if fit.adjusted:
            result = replace(result, outcome=f"{result.outcome}, adjusted")
            sentence += (
                " Since many features changed together in one direction, the factors were "
                "adjusted, blind to groups, so that the majority of features did not vary along "
                "that principal direction."
            )
        return replace(result, sentence=sentence)

    def sentence(self, study: Study | None = None) -> str:
        return f"Probabilistic quotient normalization was applied, {self.against(study)}."


def _for_the_majority(study: Study, factors: Floats) -> Quotients:
    rows = study.in_run_order(study.study_rows)
    if len(rows) > _MOST_SAMPLES:
        # Not at even steps, which could fall in with groups that take turns.
        rows = np.random.default_rng(0).choice(rows, _MOST_SAMPLES, replace=False)
    columns = slice(None, None, -(-len(study.features) // _MOST_FEATURES))

    def normalized(rows: Ints | slice) -> Floats:
        return np.log2(positive(study, rows, columns) / factors[rows, None])

    if (excess := find_excess(normalized(rows))) is None:
        return Quotients(factors)
    return Quotients(factors / np.exp2(excess.of(normalized(slice(None)))), adjusted=True)
