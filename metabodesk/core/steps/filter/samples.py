"""Sets failed injections aside."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metabodesk.core.arrays import Floats
from metabodesk.core.context import Context
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import gappy
from metabodesk.core.parameters import param
from metabodesk.core.step import Phase, Step, StepResult
from metabodesk.core.study import Study
from metabodesk.core.wording import count, listing


@dataclass(frozen=True, kw_only=True)
class FilterSamples(Step[Floats]):
    """Sets aside an injection whose typical intensity is far below the run's."""

    kind: ClassVar = "filter_samples"
    title: ClassVar = "Failed injections"
    phase: ClassVar = Phase.FILTER

    max_drop: float = param(
        30.0, "Times too low", "How far below the run an injection may be.", low=1, unit="×"
    )

    def fit(self, study: Study, context: Context) -> Floats:
        typical = gappy.median(study.log2(study.active_rows))
        if np.isnan(typical).all():
            raise NotApplicable("There are no positive intensities to judge injections by.")
        return typical

    def apply(self, study: Study, fit: Floats, context: Context) -> StepResult:
        drop = np.exp2(gappy.median(fit - study.log2(), axis=1))
        ids = study.samples.index
        failed = ~(drop <= self.max_drop) & study.active_rows & ~ids.isin(context.kept_samples)
        removed = {
            name: "no signal" if np.isnan(times) else f"signal {times:,.0f} times below the run's"
            for name, times in zip(ids[failed], drop[failed], strict=True)
        }
        return StepResult(
            study=study.excluding(failed),
            outcome=f"{count(len(removed), 'injection')} set aside" if removed else "None failed",
            removed_samples=removed,
            warnings={"failed_injections": f"Set aside: {listing(removed)}."} if removed else {},
        )

    def sentence(self) -> str:
        return (
            f"Injections whose typical intensity was over {self.max_drop:g} times below that of "
            "the run were set aside."
        )
