"""Centring and scaling."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.parallel.blocks import by_rows
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import param
from metabodesk.core.recipe.step import Phase, Step, StepResult
from metabodesk.core.steps.intensities import by_feature
from metabodesk.core.study.requirements import STUDY_SAMPLES, UNSCALED
from metabodesk.core.study.study import Study


@dataclass(frozen=True, eq=False)
class Scaled:
    divisors: Floats


def block_size(scaled: Floats) -> float:
    """The square root of the features' summed variances."""
    return float(np.sqrt(np.nansum(nanstats.sd(scaled) ** 2))) or 1.0


@dataclass(frozen=True, kw_only=True)
class Scaling(Step[tuple[Floats, Floats]]):
    """Centres each feature on the study samples and evens out its weight in models.

    Univariate tests and fold changes read the unscaled values. A constant feature is only centred.
    """

    kind: ClassVar = "scale"
    title: ClassVar = "Scaling"
    phase: ClassVar = Phase.SCALE
    requires: ClassVar = (STUDY_SAMPLES, UNSCALED)
    citations: ClassVar = ("van den Berg RA et al. (2006) BMC Genomics 7:142",)

    method: Literal["center", "auto", "pareto", "range", "vast", "level"] = param(
        "pareto", "Method", "Divide by nothing, SD, √SD, range, SD² / mean, or mean."
    )
    equal_assays: bool = param(
        False,
        "Equal weight for each assay",
        "Block scaling: each assay then has the same total variance, however many features it has.",
        advanced=True,
    )

    def factors(self, values: Floats) -> tuple[Floats, Floats]:
        """Each column's centre and divisor. A constant column is only centred."""
        mean, sd = nanstats.mean(values), nanstats.sd(values)
        divisor = self.divisor(
            mean, sd, lambda: nanstats.maximum(values) - nanstats.minimum(values)
        )
        return np.nan_to_num(mean), divisor

    def divisor(self, mean: Floats, sd: Floats, extent: Callable[[], Floats]) -> Floats:
        divisors: dict[str, Callable[[], Floats]] = {
            "center": lambda: np.ones_like(sd),
            "auto": lambda: sd,
            "pareto": lambda: np.sqrt(sd),
            "range": extent,
            "vast": lambda: nanstats.ratio(sd**2, np.abs(mean)),
            "level": lambda: np.abs(mean),
        }
        divisor = divisors[self.method]()
        varies = (sd > 1e-12 * np.abs(mean)) & (divisor > 0)
        return np.where(varies, divisor, 1)

    def fit(self, study: Study, context: Context) -> tuple[Floats, Floats]:
        rows = study.study_rows
        centre, divisor = by_feature(
            lambda block: np.stack(self.factors(study.values[rows, block])), study, context
        )
        if self.equal_assays:
            divisor = divisor * block_size((study.values[rows] - centre) / divisor)
        return centre, divisor

    def apply(self, study: Study, fit: tuple[Floats, Floats], context: Context) -> StepResult:
        scaled = by_rows(lambda rows: (study.values[rows] - fit[0]) / fit[1], study.values.shape)
        return StepResult(
            study=study.with_values(scaled, before_scaling=study.values),
            outcome="Centred" if self.method == "center" else self.method.capitalize(),
            diagnostics=(Scaled(fit[1]),),
        )

    def sentence(self) -> str:
        names = {
            "center": "",
            "auto": " and scaled to unit variance",
            "pareto": " and Pareto-scaled",
        }
        how = names.get(self.method, f" and {self.method}-scaled")
        blocks = " Each assay was then scaled to a total variance of 1." * self.equal_assays
        return f"For multivariate analysis, features were mean-centred{how}.{blocks}"
