"""ComBat: each batch's shift and spread, shrunk towards those of the other features."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import Picks, param
from metabodesk.core.recipe.step import StepResult
from metabodesk.core.steps.correct import combat_priors
from metabodesk.core.steps.correct.batch_model import (
    BatchDesign,
    BatchLevels,
    BatchModel,
    batch_terms,
    feature_warnings,
    fit_levels,
)
from metabodesk.core.steps.correct.drift import Drift, in_batches
from metabodesk.core.steps.intensities import as_logs
from metabodesk.core.study.requirements import BATCHES, STUDY_SAMPLES, UNSCALED
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, suggestion


@dataclass(frozen=True, eq=False)
class CombatFit:
    """Also a diagnostic. In log2; arrays are (batches, features) unless noted."""

    design: BatchDesign
    level: Floats  # (features,)
    protected: Floats  # (terms, features)
    observed: Floats  # each batch's departure from the level; NaN where it was not adjusted
    shift: Floats  # the part of it that is removed
    spread: Floats  # what departures from the batch's centre are divided by
    mean_only: bool
    warnings: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class Combat(BatchModel[CombatFit]):
    """Gives all batches' study samples the same mean and spread. Needs no QCs."""

    kind: ClassVar = "combat"
    title: ClassVar = "ComBat"
    requires: ClassVar = (BATCHES, STUDY_SAMPLES, UNSCALED)
    citations: ClassVar = ("Johnson WE et al. (2007) Biostatistics 8:118",)

    parametric: bool = param(
        True, "Parametric", "Assume the usual shapes for the batch effects across features."
    )
    mean_only: bool = param(False, "Mean only", "Shift each batch, but leave its spread alone.")
    reference: str | None = param(
        None,
        "Reference batch",
        "A batch that stays as it is, and that the others are brought to.",
        picks=Picks.LEVEL,
        of="batch",
        unset="none",
    )

    def fit(self, study: Study, context: Context) -> CombatFit:
        study = as_logs(study)
        design = self.design(study)
        sizes = np.array([len(rows) for rows in design.fitted])
        reference = self._reference(design)
        levels = fit_levels(study, design, design.protected, context.part(0, 2))
        level, sd, flat = _standardisation(levels, sizes, reference)
        warnings = design.warnings | feature_warnings(levels)
        if lone := [name for name, size in zip(design.names, sizes, strict=True) if size == 1]:
            warnings["lone_sample"] = (
                f"Only one study sample{in_batches(study, lone)}, so no batch's spread was changed."
            )
        shared = (levels.seen > 0).sum(0) > 1
        if unfit := (shared & (flat | ~(sd > 0))).sum():
            absent = " or absent from the reference" if self.reference else ""
            cause = f"Constant within a batch{absent}"
            warnings["constant"] = f"{cause}, so not corrected: {count(unfit, 'feature')}."

        mean_only = self.mean_only or bool(lone)
        observed = np.where(shared & ~flat & (sd > 0), levels.level - level, np.nan)
        shift, spread = np.zeros(observed.shape), np.ones(observed.shape)
        for batch, departure in enumerate(observed):
            known = ~np.isnan(departure)
            if batch == reference or known.sum() < 2:  # one feature has none to borrow from
                shift[batch, known] = departure[known] * (batch != reference)
                continue
            unit = sd[known]
            sums = levels.seen[batch, known], departure[known] / unit
            squares = levels.squares[batch, known] / unit**2
            if self.parametric:
                gamma, delta = combat_priors.parametric(*sums, squares, mean_only)
            else:
                progress = context.part(1, 2).part(batch, len(observed)).progress
                gamma, delta = combat_priors.nonparametric(*sums, squares, mean_only, progress)
            shift[batch, known], spread[batch, known] = gamma * unit, np.sqrt(delta)
        level, protected = np.nan_to_num(level), levels.coefficients
        return CombatFit(design, level, protected, observed, shift, spread, mean_only, warnings)

    def _reference(self, design: BatchDesign) -> int | None:
        if self.reference is None:
            return None
        if self.reference not in design.names:
            raise NotApplicable(
                f"No study samples in a batch '{self.reference}'. "
                + suggestion(self.reference, design.names)
            )
        index = design.names.index(self.reference)
        if len(design.fitted[index]) < 2:
            raise NotApplicable("The reference batch has only one study sample: choose another.")
        return index

    def apply(self, study: Study, fit: CombatFit, context: Context) -> StepResult:
        design, logged = fit.design, as_logs(study)
        curve, factor = np.full(study.values.shape, fit.level), np.zeros(study.values.shape)
        for batch, rows in enumerate(design.members):
            context.progress(batch / len(design.members))
            shift = fit.shift[batch]
            curve[rows] = centre = fit.level + shift
            departure = logged.log2(rows) - centre
            if fit.protected.size:
                departure -= design.protected[rows] @ fit.protected
            departure *= 1 - 1 / fit.spread[batch]
            # Blanks lie far below the centre, where a change of spread would move them manyfold.
            departure[np.isnan(departure) | (study.types[rows] == "blank")[:, None]] = 0
            departure += shift
            factor[rows] = departure
        drift = Drift(curve, fit.level, fit.warnings)
        as_run = replace(self, mean_only=fit.mean_only)
        return as_run.levelled(study, factor, drift, batch_terms(study, design), fit)

    def sentence(self) -> str:
        options = ["parametric priors" if self.parametric else "non-parametric priors"]
        options += ["means only"] * self.mean_only
        options += [f"reference batch {self.reference}"] * (self.reference is not None)
        return (
            f"Batch effects were corrected with ComBat ({', '.join(options)}), fitted to the "
            f"study samples' log intensities{self.protect_phrase()}."
        )


def _standardisation(
    levels: BatchLevels, sizes: Ints, reference: int | None
) -> tuple[Floats, Floats, Mask]:
    """Each feature's target level and pooled SD, and whether it is constant in a whole batch."""
    complete = levels.seen == sizes[:, None]
    flat = (complete & (levels.spread == 0) & (sizes[:, None] > 1)).any(0)
    weight = np.where(levels.seen > 0, sizes[:, None], 0)
    pooled = slice(None) if reference is None else slice(reference, reference + 1)
    level = nanstats.ratio(
        (np.nan_to_num(levels.level) * weight)[pooled].sum(0), weight[pooled].sum(0)
    )
    # R's sva divides by n in a complete table and by n - 1 in one with gaps.
    free = levels.seen[pooled].sum(0) - (not complete[:, ~flat].all())
    sd = np.sqrt(nanstats.ratio(levels.squares[pooled].sum(0), free))
    return level, np.where(sd > 1e-9, sd, np.nan), flat
