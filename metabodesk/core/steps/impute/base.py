"""What imputation steps share: they propose a value for each gap, and say what it means."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.parallel.blocks import by_rows
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.step import Phase, Step, StepResult
from metabodesk.core.steps.impute.table import GappyTable
from metabodesk.core.steps.intensities import ForIntensities
from metabodesk.core.study.amounts import QUANTIFIED_BY
from metabodesk.core.study.censoring import Censored
from metabodesk.core.study.feature_columns import feature_texts
from metabodesk.core.study.requirements import UNSCALED
from metabodesk.core.study.study import Origin, Study
from metabodesk.core.study.units import units_of
from metabodesk.core.wording import count

_MANY_GAPS = 0.25


@dataclass(frozen=True, eq=False)
class Filling:
    cells: tuple[Ints, Ints]
    intensities: Floats
    below_limit: Mask


@dataclass(frozen=True)
class Imputation:
    """The diagnostic of every imputation step. The study's `origin` tells which cells it filled."""

    share: float  # of the cells in the injections that count


def gap_warnings(share: float) -> dict[str, str]:
    text = (
        f"{share:.0%} of the values are missing. Check the peak picker's noise threshold, "
        "alignment tolerances and gap filling: no later step brings back what it missed."
    )
    return {"many_gaps": text} if share > _MANY_GAPS else {}


@dataclass(frozen=True, kw_only=True)
class Imputer(ForIntensities, Step[Filling]):
    """Blanks and injections of a known amount keep their gaps, and so do masked concentrations
    and area ratios, such as those whose internal standard was not found."""

    phase: ClassVar = Phase.IMPUTE
    requires: ClassVar = (UNSCALED,)

    @abstractmethod
    def fill(self, table: GappyTable, context: Context) -> tuple[Floats, Mask | bool]:
        """An intensity for each gap, and whether it stands for one below the detection limit."""

    def fit(self, study: Study, context: Context) -> Filling:
        table = GappyTable.of(study, context.part(0, 5))
        if not len(table.gap_rows):
            return Filling(table.cells, np.empty(0), np.empty(0, bool))
        intensities, below = self.fill(table, context)
        if (wrongly_low := below & table.masked).any():
            typical = table.to_linear(np.zeros(len(intensities)))
            intensities = np.where(wrongly_low, typical, intensities)
        wanted = ~(table.masked & (units_of(study) != "")[table.gap_columns])
        rows, columns = (at[wanted] for at in table.cells)
        return Filling((rows, columns), intensities[wanted], (below & ~table.masked)[wanted])

    def apply(self, study: Study, fit: Filling, context: Context) -> StepResult:
        active = study.active_rows
        counted = active[fit.cells[0]]
        share = float(counted.sum() / max(active.sum() * len(study.features), 1))
        warnings, sentence = gap_warnings(share), "" if share else "No values needed to be imputed."
        below_limit = fit.below_limit | (study.origin[fit.cells] == Origin.BELOW_LOD.value)
        if study.outside_limits(fit.cells).any():
            sentence = (
                f"{self.sentence()} Gaps below a limit of quantification got half that limit."
            )
        if len(fit.intensities):
            study = _filled(study, fit)
        gappy = np.isnan(study.values[active.argmax()]) & (
            feature_texts(study, QUANTIFIED_BY) == ""
        )
        if unseen := np.isnan(study.values[np.ix_(active, gappy)]).all(0).sum():
            warnings["never_detected"] = (
                f"Never detected, and left empty: {count(unseen, 'feature')}. "
                "The missing filter removes these."
            )
        return StepResult(
            study=study,
            outcome=_outcome(share, below_limit[counted]),
            warnings=warnings,
            diagnostics=(Imputation(share),),
            sentence=sentence,
        )


def _filled(study: Study, filling: Filling) -> Study:
    # A zero in an excluded injection has no logarithm, but is no gap.
    empty = np.isnan(study.values[filling.cells])
    cells = filling.cells[0][empty], filling.cells[1][empty]
    values, origin = by_rows(study.values.__getitem__, study.values.shape), study.origin.copy()
    values[cells] = study.scale.from_linear(filling.intensities[empty])
    causes = origin[cells] == Origin.MASKED.value, filling.below_limit[empty]
    origin[cells] = np.select(causes, (Origin.MASKED, Origin.BELOW_LIMIT), Origin.IMPUTED)
    if censored := Censored.of(study, np.arange(len(values))):
        # A concentration that was too low or too high to have a number is still known to be so.
        known = tuple(at[censored.side[cells] != 0] for at in cells)
        values[known] = study.scale.from_linear(censored.stand_ins[known])
        origin[known] = np.where(censored.side[known] < 0, Origin.BELOW_LIMIT, Origin.ABOVE_ULOQ)
    return study.with_values(values, origin=origin)


def _outcome(share: float, below_limit: Mask) -> str:
    if not share:
        return "No gaps filled"
    filled = f"{share:.1%} filled" if share >= 0.001 else f"{count(len(below_limit), 'gap')} filled"
    mixed = below_limit.any() and not below_limit.all()
    return f"{filled}, {below_limit.mean():.0%} of them low" if mixed else filled
