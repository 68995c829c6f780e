"""Probabilistic quotient normalization."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

from metabodesk.core.arrays import Floats
from metabodesk.core.context import Context
from metabodesk.core.numerics import gappy
from metabodesk.core.step import StepResult
from metabodesk.core.steps.intensities import by_injection
from metabodesk.core.steps.normalize.base import AgainstReference, Division, positive
from metabodesk.core.study import Study


@dataclass(frozen=True, kw_only=True)
class NormalizePqn(Division, AgainstReference[Floats]):
    """Divides each injection by its median ratio to a reference spectrum.

    It removes differences in dilution, and assumes that most features do not change.
    """

    kind: ClassVar = "normalize_pqn"
    title: ClassVar = "PQN"
    citations: ClassVar = ("Dieterle F et al. (2006) Analytical Chemistry 78:4281",)

    def fit(self, study: Study, context: Context) -> Floats:
        spectrum = self.spectrum(study, context.part(0, 2))

        def quotient(block: slice) -> Floats:
            return gappy.median(positive(study, block) / spectrum, axis=1)

        return by_injection(quotient, study, context.part(1, 2))

    def apply(self, study: Study, fit: Floats, context: Context) -> StepResult:
        return replace(super().apply(study, fit, context), sentence=self.sentence(study))

    def sentence(self, study: Study | None = None) -> str:
        return f"Probabilistic quotient normalization was applied, {self.against(study)}."
