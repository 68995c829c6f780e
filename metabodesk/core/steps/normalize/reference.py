"""Normalization to one chosen injection."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import Picks, param
from metabodesk.core.steps.normalize.base import Division, positive
from metabodesk.core.steps.normalize.pqn import NormalizePqn, quotients
from metabodesk.core.study.study import Study
from metabodesk.core.wording import suggestion


@dataclass(frozen=True, kw_only=True)
class NormalizeReference(Division):
    """Divides each injection by its median ratio to one injection that you choose.

    That one keeps its values. It is PQN with a single spectrum as the reference.
    """

    kind: ClassVar = "normalize_reference"
    title: ClassVar = "Reference injection"
    citations: ClassVar = NormalizePqn.citations

    sample: str = param(
        "", "Injection", "A typical one with few gaps.", picks=Picks.SAMPLE, unset="choose…"
    )

    def fit(self, study: Study, context: Context) -> Floats:
        ids = study.samples.index
        if not self.sample:
            raise NotApplicable("Choose the injection to scale the others to.")
        if self.sample not in ids:
            raise NotApplicable(f"No injection '{self.sample}'. {suggestion(self.sample, ids)}")
        if not (row := (ids == self.sample) & study.active_rows).any():
            raise NotApplicable(
                f"'{self.sample}' is excluded or a blank. Choose another injection."
            )
        return quotients(study, positive(study, row)[0], context)

    def sentence(self) -> str:
        return f"Each injection was divided by its median ratio to the injection {self.sample}."
