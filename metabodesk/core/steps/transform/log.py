"""The logarithm, its generalised form, and roots."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics.parallel.blocks import by_rows
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import param
from metabodesk.core.recipe.step import Phase, Step, StepResult
from metabodesk.core.steps.intensities import (
    INTENSITIES,
    ForIntensities,
    check_linear,
    glog_offset,
    looks_logged,
    lowest_intensity,
)
from metabodesk.core.study.requirements import UNSCALED
from metabodesk.core.study.scale import Scale
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count


@dataclass(frozen=True, kw_only=True)
class Transformation(ForIntensities, Step[Scale]):
    """Its diagnostic is the new Scale."""

    phase: ClassVar = Phase.TRANSFORM
    requires: ClassVar = (UNSCALED,)

    def check(self, study: Study) -> None:
        super().check(study)
        check_linear(study)
        if self.optional:
            INTENSITIES.check(study)

    def apply(self, study: Study, fit: Scale, context: Context) -> StepResult:
        warning = (
            "These values look like logarithms already. If they are, say so when you open the "
            "table: fold changes are wrong otherwise."
        )
        values = by_rows(
            lambda rows: fit.from_linear(study.values[rows]), study.values.shape, context.progress
        )
        return StepResult(
            study=study.with_values(values, scale=fit),
            outcome=f"glog, bend at {fit.offset:.3g}" if fit.kind == "glog" else fit.name,
            warnings={"looks_logged": warning} if looks_logged(study) else {},
            diagnostics=(fit,),
            sentence=_sentence(fit),
        )


@dataclass(frozen=True, kw_only=True)
class Log(Transformation):
    """Takes logarithms, so that errors are alike for weak and strong features."""

    kind: ClassVar = "log"
    title: ClassVar = "Log"

    base: float = param(2.0, "Base", "Usually 2 or 10; 2.718 gives the natural logarithm.", low=1.1)
    nonpositive: Literal["refuse", "glog"] = param(
        "refuse", "With zeros", "What to do where a value is zero or negative."
    )

    def __post_init__(self) -> None:
        if str(self.base).startswith("2.718") or str(self.base) == "e":
            object.__setattr__(self, "base", math.e)
        super().__post_init__()

    def fit(self, study: Study, context: Context) -> Scale:
        if not lowest_intensity(study) <= 0:
            return Scale("log", self.base)
        if self.nonpositive == "glog":
            return Scale("glog", self.base, glog_offset(study))
        undefined = count((study.values <= 0)[study.active_rows].sum(), "value")
        raise MetaboDeskError(
            f"Zero and negative values have no logarithm ({undefined}). Use glog, which has one "
            "for them and matches log for the rest."
        )

    def apply(self, study: Study, fit: Scale, context: Context) -> StepResult:
        result = super().apply(study, fit, context)
        warning = "Some values are zero or negative, so the generalised log was taken."
        if fit.kind == "glog":
            return replace(result, warnings=result.warnings | {"glog_instead": warning})
        return result

    def sentence(self) -> str:
        return _sentence(Scale("log", self.base))


@dataclass(frozen=True, kw_only=True)
class Glog(Transformation):
    """Takes log2((x + √(x² + bend²)) / 2): a logarithm for zeros and negative values too."""

    kind: ClassVar = "glog"
    title: ClassVar = "Generalised log"
    citations: ClassVar = ("Durbin BP et al. (2002) Bioinformatics 18:S105",)

    offset: float | None = param(
        None,
        "Bend",
        "Below it the curve is straight. By default, at the noise floor.",
        low=1e-12,
        unset="auto",
    )

    def fit(self, study: Study, context: Context) -> Scale:
        return Scale("glog", 2.0, self.offset or glog_offset(study))

    def sentence(self) -> str:
        return "Intensities were transformed by the generalised logarithm."


@dataclass(frozen=True, kw_only=True)
class Root(Transformation):
    """Takes the square or cube root: milder than the logarithm, and defined at zero."""

    kind: ClassVar = "root"
    title: ClassVar = "Root"

    degree: Literal[2, 3] = param(2, "Degree", "2 for the square root, 3 for the cube root.")

    def fit(self, study: Study, context: Context) -> Scale:
        if self.degree == 2 and lowest_intensity(study) < 0:
            raise MetaboDeskError("Negative values have no square root. Use the cube root or glog.")
        return Scale("root", self.degree)

    def sentence(self) -> str:
        return _sentence(Scale("root", self.degree))


def _sentence(scale: Scale) -> str:
    if scale.kind == "glog":
        return (
            f"Intensities were transformed by the generalised logarithm (base {scale.base:.4g}, "
            f"bend at {scale.offset:.3g})."
        )
    return f"Intensities were {scale.name.replace(' ', '-')}-transformed."
