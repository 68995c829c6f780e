"""Normalization by the injection effects of a two-way analysis of variance."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.progress import Progress
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import Picks, param
from metabodesk.core.steps.intensities import INTENSITIES
from metabodesk.core.steps.normalize.base import Division, positive
from metabodesk.core.study.requirements import STUDY_SAMPLES, UNSCALED
from metabodesk.core.study.study import Study

_MOST_ROUNDS, _SETTLED = 1000, 1e-10  # in log2


@dataclass(frozen=True, kw_only=True)
class NormalizeAnova(Division):
    """Fits injection + feature to the logarithms, and removes the injection effects.

    Unlike a mean or a median, it is not misled by which features an injection lacks. Many changes
    in one direction do mislead it.
    """

    kind: ClassVar = "normalize_anova"
    title: ClassVar = "ANOVA normalization"
    citations: ClassVar = ("Kerr MK, Martin M and Churchill GA (2000) J Comput Biol 7:819",)
    requires: ClassVar = (UNSCALED, STUDY_SAMPLES, INTENSITIES)

    column: str | None = param(
        None,
        "Group by",
        "Gives each feature a level in each group. This matters only with gaps. The step then "
        "reads the groups, so PLS-DA and other predictive models cannot be used after it.",
        picks=Picks.SAMPLE_COLUMN,
        advanced=True,
    )

    @property
    def outcome_columns(self) -> tuple[str, ...]:
        return (self.column,) if self.column else ()

    @property
    def needs_labels_to_apply(self) -> bool:
        return bool(self.column)

    def memory_needed(self, study: Study) -> float:
        return 4.0 * study.values.nbytes

    def fit(self, study: Study, context: Context) -> Floats:
        logs, progress = np.log2(positive(study, slice(None))), context.progress
        levels = _column_levels(logs[study.study_rows], progress.part(0, 2))
        effects = nanstats.mean(logs - levels, 1)
        if self.column:
            study.column(self.column)
            labels, names = study.labels(self.column), study.levels(self.column)
            groups = [study.study_rows & (labels == name) for name in names]
            own = [_column_levels(logs[rows], progress.at(0.5)) for rows in groups]
            for rows, profile in zip(groups, own, strict=True):
                # Group by feature terms add up to nothing, so a group's dilution is removed too.
                effects[rows] = nanstats.mean(logs[rows] - profile, 1)
                effects[rows] += nanstats.mean(profile - levels)
        return np.exp2(effects)

    def sentence(self) -> str:
        terms = f"injection, feature and {self.column} by feature" if self.column else ""
        return (
            "Injection effects were estimated by an analysis of variance of the log intensities, "
            f"with terms for {terms or 'injection and feature'}, and subtracted."
        )


def _column_levels(logs: Floats, progress: Progress) -> Floats:
    """Least squares of row + column on the cells that have a value, by turns. Rows average 0."""
    seen = (~np.isnan(logs)).astype(float)
    row_sums, column_sums = np.nansum(logs, 1), np.nansum(logs, 0)
    in_row, in_column = seen.sum(1), seen.sum(0)
    rows = np.zeros(len(logs))
    for done in range(_MOST_ROUNDS):
        progress(done / _MOST_ROUNDS)
        columns = (column_sums - rows @ seen) / np.maximum(in_column, 1)
        before, rows = rows, (row_sums - seen @ columns) / np.maximum(in_row, 1)
        if np.abs(rows - before).max() < _SETTLED:
            break
    return np.where(in_column > 0, columns + nanstats.mean(rows[in_row > 0]), np.nan)
