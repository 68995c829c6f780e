"""What normalizations share: each tells by how much it divided every injection."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

import numpy as np

from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.inference.linear_model import fit_linear, indicators
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import param
from metabodesk.core.recipe.step import Fit, Phase, Step, StepResult
from metabodesk.core.steps.intensities import INTENSITIES, ForIntensities, by_feature, by_injection
from metabodesk.core.study.amounts import is_panel
from metabodesk.core.study.divisor import Divisor
from metabodesk.core.study.qc_metrics import measured_linear
from metabodesk.core.study.requirements import UNSCALED, Requirement
from metabodesk.core.study.study import Study
from metabodesk.core.wording import listing

EXTREME = 5.0  # times above or below the usual factor


@dataclass(frozen=True, eq=False)
class Factors:
    """What each injection was divided by, relative to the usual; a typical one where it varies."""

    log2: Floats  # NaN for blanks, and where none could be found
    group_ratio: float  # between the highest and the lowest group's
    group_p: float

    @classmethod
    def of(cls, study: Study, log2_factors: Floats) -> Factors:
        logs = np.where(study.types == "blank", np.nan, log2_factors)
        logs -= nanstats.median(logs[study.active_rows])
        labels = study.labels("group")
        rows = study.study_rows & (labels != "") & ~np.isnan(logs)
        if not 1 < len(set(labels[rows])) < rows.sum():
            return cls(logs, np.nan, np.nan)
        design = indicators(labels[rows])
        fit = fit_linear(design, logs[rows, None])
        differences = np.diff(np.eye(design.shape[1]), axis=0)
        ratio = float(np.exp2(np.ptp(fit.coefficients)))
        return cls(logs, ratio, float(fit.joint(differences).p[0]))

    def warnings(self, study: Study) -> dict[str, str]:
        ids, found = study.samples.index, {}
        if len(unknown := ids[study.active_rows & np.isnan(self.log2)]):
            found["no_factor"] = (
                f"No factor could be found for {listing(unknown)}: left as they are."
            )
        if len(extreme := ids[study.active_rows & (np.abs(self.log2) > np.log2(EXTREME))]):
            found["extreme_factor"] = (
                f"Rescaled over {EXTREME:g}-fold: {listing(extreme)}. Check these injections."
            )
        if self.group_p < 0.01 and self.group_ratio > 1.1:
            found["factors_differ"] = (
                f"Factors differ {self.group_ratio:.2f}-fold between groups (p = "
                f"{self.group_p:.1g}), which shifts every fold change by as much."
            )
        return found


@dataclass(frozen=True, kw_only=True)
class Normalization(ForIntensities, Step[Fit]):
    """Blanks pass through unchanged."""

    phase: ClassVar = Phase.NORMALIZE
    requires: ClassVar[tuple[Requirement, ...]] = (UNSCALED, INTENSITIES)

    def check(self, study: Study) -> None:
        super().check(study)
        if self.optional and self.from_the_values and is_panel(study):
            raise NotApplicable(
                "This is a targeted panel, in which most compounds may change. Use the preset "
                "targeted, or add this step yourself."
            )
        if self.optional and self.from_the_values and len(study.features) < 3:
            raise NotApplicable(
                "With under three features, a change in one cannot be told from a dilution."
            )

    def reshaped(self, after: Study, log2_factors: Floats) -> StepResult:
        """For a step without a single factor: a typical one still tells how limits have moved."""
        typical = Divisor.of(np.nan_to_num(log2_factors)[:, None], after.values.shape)
        return self.result(replace(after, divisors=(*after.divisors, typical)), log2_factors)

    def result(self, after: Study, log2_factors: Floats) -> StepResult:
        factors = Factors.of(after, log2_factors)
        if np.isnan(shown := np.exp2(factors.log2[after.active_rows])).all():
            raise NotApplicable("There are no positive intensities to normalize by.")
        return StepResult(
            study=after,
            outcome=f"Factors {nanstats.minimum(shown):.2f} to {nanstats.maximum(shown):.2f}",
            warnings=factors.warnings(after),
            diagnostics=(factors,),
        )


@dataclass(frozen=True, kw_only=True)
class Division(Normalization[Floats]):
    """Divides each injection by one number: its divisor, which `fit` gives."""

    def apply(self, study: Study, fit: Floats, context: Context) -> StepResult:
        logs = np.log2(np.where((fit > 0) & (study.types != "blank"), fit, np.nan))
        return self.result(study.divided_by(np.nan_to_num(logs)[:, None], context.progress), logs)


@dataclass(frozen=True, kw_only=True)
class AgainstReference(Normalization[Floats]):
    reference: Literal["qcs", "samples"] = param(
        "qcs", "Reference", "The median spectrum of these. Without QCs, of the study samples."
    )

    def as_run(self, study: Study) -> Self:
        """With the other reference, where the study lacks the chosen one."""
        wants_qcs = self.reference == "qcs" or not study.study_rows.any()
        return replace(self, reference="qcs" if wants_qcs and study.rows("qc").any() else "samples")

    def spectrum(self, study: Study, context: Context) -> Floats:
        rows = study.rows("qc") if self.as_run(study).reference == "qcs" else study.study_rows
        return by_feature(
            lambda block: nanstats.median(positive(study, rows, block)), study, context
        )

    def against(self) -> str:
        injections = "QCs" if self.reference == "qcs" else "study samples"
        return f"against the median spectrum of the {injections}"


def positive(
    study: Study, rows: Mask | Ints | slice, columns: slice | Ints = slice(None)
) -> Floats:
    """Measured intensities, with zeros as gaps."""
    values = measured_linear(study, (rows, columns))
    values[values <= 0] = np.nan
    return values


def typical_factors(before: Study, after: Study, context: Context) -> Floats:
    """Log2 of the median ratio in each injection, for a step that has no single factor."""

    def median_ratio(block: slice) -> Floats:
        return nanstats.median(positive(before, block) / positive(after, block), axis=1)

    return np.log2(by_injection(median_ratio, before, context))
