"""A study as imputation sees it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.recipe.context import Context
from metabodesk.core.steps.intensities import by_feature, logarithmic_scale
from metabodesk.core.study.scale import Scale
from metabodesk.core.study.study import Origin, Study


@dataclass(frozen=True, eq=False)
class GappyTable:
    """Autoscaled logs of samples, QCs and references, in run order with the excluded ones last.

    Gaps are listed row by row. Those of a feature that no fitted row has are not among them.
    """

    study: Study
    rows: Ints  # of the study
    fitted: int  # how many rows may be learned from
    scale: Scale
    centre: Floats
    spread: Floats
    scaled: Floats  # single precision, and 0 in the gaps
    seen: Mask
    count: Floats  # of each feature's values in the fitted rows
    lowest: Floats  # each feature's least intensity there
    gap_rows: Ints
    gap_columns: Ints

    @classmethod
    def of(cls, study: Study, context: Context) -> GappyTable:
        order = study.in_run_order(study.sample_like)
        rows = order[np.argsort(study.excluded[order], kind="stable")]
        fitted, scale = int(study.active_rows.sum()), logarithmic_scale(study)
        scaled = np.empty((len(rows), len(study.features)), np.float32)
        seen = np.empty(scaled.shape, bool)

        def autoscale(block: slice) -> Floats:
            linear = study.linear((rows, block))
            logs = scale.from_linear(linear)
            gaps = np.isnan(logs)
            count = fitted - nanstats.how_many(gaps[:fitted])
            centre = nanstats.zeroed(logs, gaps)[:fitted].sum(0) / np.maximum(count, 1)
            logs -= centre
            logs = nanstats.zeroed(logs, gaps)
            squares = np.einsum("ij,ij->j", logs[:fitted], logs[:fitted])
            spread = np.sqrt(squares / np.maximum(count - 1, 1))
            spread[spread < 1e-9] = 1
            scaled[:, block], seen[:, block] = logs / spread, ~gaps
            return np.stack([centre, spread, count, nanstats.minimum(linear[:fitted])])

        centre, spread, count, lowest = by_feature(autoscale, study, context)
        gap_rows, gap_columns = np.divmod(np.flatnonzero(~seen & (count > 0)), len(count))
        return cls(
            *(study, rows, fitted, scale, centre, spread, scaled, seen, count, lowest),
            *(gap_rows, gap_columns),
        )

    @cached_property
    def cells(self) -> tuple[Ints, Ints]:
        """The gaps' places in the study."""
        return self.rows[self.gap_rows], self.gap_columns

    @cached_property
    def masked(self) -> Mask:
        """The gaps that the user made: they say nothing of the value."""
        made: Mask = self.study.origin[self.cells] == Origin.MASKED
        return made

    @cached_property
    def limits(self) -> Floats:
        """For each gap, autoscaled: the feature's lowest raw intensity, corrected and normalized
        as that injection was."""
        study, fitted, columns = self.study, self.rows[: self.fitted], self.gap_columns
        if not study.divisors:
            return self.to_scaled(self.lowest)[columns]
        divisor = np.empty(self.scaled.shape, np.float32)

        def lowest_raw(block: slice) -> Floats:
            np.exp2(study.log2_divisor(self.rows, block), out=divisor[:, block])
            return nanstats.minimum(study.linear((fitted, block)) * divisor[: self.fitted, block])

        lowest = by_feature(lowest_raw, study, Context())
        logs = self.scale.from_linear(lowest[columns] / divisor[self.gap_rows, columns])
        found: Floats = (logs - self.centre[columns]) / self.spread[columns]
        return found

    def to_scaled(self, linear: Floats) -> Floats:
        """From one intensity for each feature."""
        return (self.scale.from_linear(linear) - self.centre) / self.spread

    def to_linear(self, at_gaps: Floats) -> Floats:
        """From one autoscaled log for each gap. Only a feature with negative values gets more."""
        columns = self.gap_columns
        linear = self.scale.to_linear(at_gaps * self.spread[columns] + self.centre[columns])
        return np.where(self.lowest[columns] < 0, linear, np.maximum(linear, 0))

    def share_of_lowest(self, fraction: float) -> Floats:
        """A fraction of each feature's least intensity; of a negative one, as much further down."""
        return self.lowest * np.where(self.lowest < 0, 2 - fraction, fraction)
