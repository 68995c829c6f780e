"""Correction by what each batch's QCs predict. Subclasses supply only the prediction."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.smoothing.leave_one_out import median_of_others
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.step import StepResult
from metabodesk.core.steps.correct.drift import Corrected, Drift, in_batches, outlier_warning
from metabodesk.core.steps.correct.qc_choice import QcValues, UsesQcs
from metabodesk.core.steps.correct.qc_outliers import without_outliers
from metabodesk.core.study.requirements import UNSCALED, Requirement
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count


@dataclass(frozen=True, eq=False)
class Batch:
    rows: Ints  # in run order
    is_qc: Mask  # among those rows
    qcs: Floats  # (QCs, features): log2 departures from the run's level, without outliers


@dataclass(frozen=True, kw_only=True)
class QcCorrection(UsesQcs[Drift]):
    requires: ClassVar[tuple[Requirement, ...]] = (UNSCALED,)
    reads_samples: ClassVar[bool] = False
    # Each way of stepping down, from the lowest: its name, the QCs that it stays under, its words.
    fallbacks: ClassVar[tuple[tuple[str, int, str], ...]] = ()

    @abstractmethod
    def predict(self, study: Study, batch: Batch, context: Context) -> Floats:
        """Each injection's departure, (rows, features); a QC's comes from the other QCs.

        Cells that are left NaN get the QCs' median.
        """

    def check(self, study: Study) -> None:
        self.check_qcs(study)
        super().check(study)

    def fit(self, study: Study, context: Context) -> Drift:
        qcs = self.qc_values(study)
        layout = (study.position, study.labels("batch"), study.run_order)
        drift, usable, ignored = context.cached(
            lambda: self._fit(study, qcs, context),
            *(self, qcs.logs, qcs.rows, *layout, self.reads_samples and study.token),
        )
        warnings = qcs.warnings | self._fallback_warnings(study, qcs, usable)
        return replace(drift, warnings=warnings | outlier_warning(study, ignored))

    def _fit(self, study: Study, qcs: QcValues, context: Context) -> tuple[Drift, Ints, Mask]:
        """The drift, each batch's number of usable values, and the QCs with hardly any."""
        level = np.nan_to_num(nanstats.median(qcs.logs))
        members = list(study.batches.values())
        # Rounded, so that linear and logged input break the solvers' ties alike.
        measured: list[Floats] = [(qcs.of(rows) - level).round(9) for rows in members]
        cleaned = without_outliers(measured)
        ignored = np.zeros(len(qcs.rows), bool)
        curve = level + np.zeros((len(ignored), 1))  # `np.tile` would hold the window up
        for index, (rows, raw, clean) in enumerate(zip(members, measured, cleaned, strict=True)):
            if not len(clean):
                continue
            batch = Batch(rows, qcs.rows[rows], clean)
            departure = self.predict(study, batch, context.part(index, len(members)))
            _fill_with_median(departure, batch)
            curve[rows] += departure
            ignored[rows[batch.is_qc]] = nanstats.count(clean, 1) < nanstats.count(raw, 1) / 2
        return Drift(curve, level), np.array([nanstats.count(clean) for clean in cleaned]), ignored

    def apply(self, study: Study, fit: Drift, context: Context) -> StepResult:
        corrected = study.divided_by(fit.curve - fit.level, context.progress)
        change = Corrected.between(study, corrected, self.qc_rows(study))
        return StepResult(
            study=corrected,
            outcome=change.outcome(),
            warnings=change.warnings | fit.warnings,
            diagnostics=(fit, change),
            sentence=self._as_run(fit.warnings),
        )

    def _as_run(self, warnings: dict[str, str]) -> str:
        """The methods sentence, with every case in which something simpler took its place."""
        names = ("batch_without_qcs", "uncorrected", *(f[0] for f in self.fallbacks), "no_order")
        told = "; ".join(text[0].lower() + text[1:-1] for n in names if (text := warnings.get(n)))
        if never := warnings.get("too_few_qcs"):
            return f"{never} Instead: {told}.{self.qc_sentence()}"
        return self.sentence() + (f" Exceptions: {told}." if told else "")

    def _fallback_warnings(self, study: Study, qcs: QcValues, usable: Ints) -> dict[str, str]:
        names, active = np.array(list(study.batches), object), study.active_rows
        members = [rows[active[rows]] for rows in study.batches.values()]
        has_qcs = np.array([qcs.rows[rows].any() for rows in members])
        warnings = {}
        if len(bare := names[~has_qcs & [len(rows) > 0 for rows in members]]):
            warnings["batch_without_qcs"] = f"No QCs, so no correction{in_batches(study, bare)}."
        # A feature that a batch lacks altogether needs no correction there.
        unreported = has_qcs[:, None] & ~qcs.unlike
        for index, rows in enumerate(members):
            lacking = np.flatnonzero(usable[index] == 0)
            unreported[index, lacking] &= study.measured(np.ix_(rows, lacking)).any(0)
        for name, under, what in (("uncorrected", 1, "no correction"), *self.fallbacks):
            if (hit := unreported & (usable < under)).any():
                cause = f"Under {under} usable QCs" if under > 1 else "No usable QC"
                which = count(hit.any(0).sum(), "feature") + in_batches(study, names[hit.any(1)])
                warnings[name] = f"{cause}, so {what} for {which}."
            unreported &= ~hit
        if warnings and not unreported.any() and "few_qcs" not in warnings:
            warnings["too_few_qcs"] = f"No batch had enough QCs for {self.title}."
        return warnings


def _fill_with_median(departure: Floats, batch: Batch) -> None:
    """A lone QC has no other to be corrected by, and stays as it is."""
    if not len(wanted := np.flatnonzero(np.isnan(departure).any(0))):
        return
    qcs, predicted = batch.qcs[:, wanted], departure[:, wanted]
    median = np.tile(np.nan_to_num(nanstats.median(qcs)), (len(departure), 1))
    median[batch.is_qc] = np.nan_to_num(median_of_others(qcs))
    departure[:, wanted] = np.where(np.isnan(predicted), median, predicted)
