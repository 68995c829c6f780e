"""MetaboDesk's own correction. docs/auto-correct.md describes it; model.py has the stages."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.parallel.blocks import block_size, map_blocks
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import param
from metabodesk.core.recipe.step import StepResult
from metabodesk.core.steps.correct.auto.description import Stages, fallback_warnings
from metabodesk.core.steps.correct.auto.model import FEWEST_FOR_FACTORS, fit_qcs, shared_error
from metabodesk.core.steps.correct.auto.run_smoother import Run
from metabodesk.core.steps.correct.drift import Corrected, Drift
from metabodesk.core.steps.correct.qc_choice import UsesQcs
from metabodesk.core.steps.intensities import INTENSITIES, ForIntensities
from metabodesk.core.study.amounts import from_curves
from metabodesk.core.study.divisor import Divisor
from metabodesk.core.study.qc_metrics import measured_log2
from metabodesk.core.study.requirements import UNSCALED
from metabodesk.core.study.study import Study

_MOST_FACTOR = 100  # in log2; its power must fit single precision


@dataclass(frozen=True, eq=False)
class AutoFit:
    drift: Drift  # the smooth part alone
    curve: Floats  # (injections, features): what is divided out for that, in log2
    error: Floats | None  # likewise, for the error of single injections
    stages: Stages


@dataclass(frozen=True, kw_only=True)
class AutoCorrect(ForIntensities, UsesQcs[AutoFit]):
    """Removes batch effects, drift and each injection's own error, with nothing to tune.

    The QCs say what is technical. It never reads the groups, nor any other label of the samples.
    """

    kind: ClassVar = "auto_correct"
    title: ClassVar = "Automatic correction"
    requires: ClassVar = (UNSCALED, INTENSITIES)
    retired: ClassVar = ("sample_drift",)

    injection_error: bool = param(
        True,
        "Injection error",
        "Also remove the error that the features of one injection share, as learnt from the QCs.",
        advanced=True,
    )

    correct_calibrated: bool = param(
        False,
        "Calibrated too",
        "Also correct concentrations that were read from calibration curves. The QCs of all "
        "batches must then be one material.",
        advanced=True,
    )

    def _spared(self, study: Study) -> Mask:
        """A curve has put each batch on the true scale, from which QCs could only move it."""
        spared: Mask = from_curves(study) & (not self.correct_calibrated)
        return spared

    def fit(self, study: Study, context: Context) -> AutoFit:
        if (spared := self._spared(study)).all():
            raise NotApplicable("Concentrations stay as their calibration curves gave them.")
        if not self.uses_typed_qcs:
            self.check_qcs(study)  # QCs that were asked for by name must be there
        # Rows go batch by batch in run order, however the table was sorted.
        chosen, rows = self.qc_values(study), np.concatenate(list(study.batches.values()))
        sizes = [len(members) for members in study.batches.values()]
        run = Run(np.repeat(np.arange(len(sizes)), sizes), study.position[rows])
        qcs = _placed(run, chosen.rows[rows])
        samples = _placed(run, (study.rows("sample") & ~chosen.rows)[rows])
        qc_run, logs = run.take(qcs), chosen.of(rows[qcs])
        model = context.cached(
            lambda: fit_qcs(qc_run, logs, len(sizes), context.part(0, 2)),
            *(self.kind, logs, qc_run.batch, qc_run.position, len(sizes)),
        )
        level = model.level.copy()
        absent = np.flatnonzero(np.isnan(level))
        others = measured_log2(study, np.ix_(rows[study.active_rows[rows]], absent))
        level[absent] = np.nan_to_num(nanstats.median(others))
        curve = qc_run.read(model.curve, run)
        curve[qcs] = model.unseen_curve

        left = np.empty(study.values.shape, np.float32)

        def read(block: slice) -> None:
            left[block] = measured_log2(study, rows[block]) - level - curve[block]

        map_blocks(read, len(rows), block_size(len(rows), len(level)), context.progress.at(0.5))
        seen = ~np.isnan(left) & study.active_rows[rows, None]
        measured = np.array([seen[span].any(0) for span in run.stretches().values()])
        error, factors = None, 0
        if not (no_factors := self._against_factors(len(qcs), len(samples))):
            error, factors = shared_error(left, samples, qcs, model, context.part(1, 2))
        stages, back = Stages(len(qcs), factors, no_factors), np.argsort(rows)
        outlying = rows[qcs[model.outlying]]
        warnings = fallback_warnings(study, stages, chosen, model.usable, measured, outlying)
        curve = curve[back]
        curve[:, spared] = 0
        if error is not None:
            error = error[back]
            error[study.types == "blank"] = error[:, spared] = 0
        drift = Drift(curve + level.astype(np.float32), level, warnings)
        return AutoFit(drift, curve, error, stages)

    def _against_factors(self, qcs: int, samples: int) -> str:
        """Why the error of single injections cannot be learnt; empty if it can."""
        if not self.injection_error:
            return "It is switched off."
        if min(qcs, samples) < FEWEST_FOR_FACTORS:
            return f"It needs {FEWEST_FOR_FACTORS} QCs and as many study samples."
        return ""

    def apply(self, study: Study, fit: AutoFit, context: Context) -> StepResult:
        changed = fit.stages.from_qcs
        corrected, shape = study, study.values.shape
        if changed:
            divisors = [*study.divisors, Divisor.of(fit.curve, shape)]
            if fit.error is not None:
                divisors.append(Divisor.of(fit.error, shape, from_other_features=True))
            whole = fit.curve + (0 if fit.error is None else fit.error)
            corrected = study.divided_by(whole.clip(-_MOST_FACTOR, _MOST_FACTOR), context.progress)
            corrected = corrected.with_values(corrected.values, divisors=tuple(divisors))
        change = Corrected.between(study, corrected, self.qc_rows(study))
        spared = " Concentrations from calibration curves were not corrected."
        spared *= bool(self._spared(study).any())
        return StepResult(
            study=corrected,
            outcome=change.outcome() if changed else "Not corrected",
            warnings=change.warnings | fit.drift.warnings,
            diagnostics=(fit.drift, change, fit.stages),
            remark=spared.strip(),
            sentence=fit.stages.sentence() + self.qc_sentence() + spared,
        )

    def sentence(self) -> str:
        return "Batch effects and drift were corrected with MetaboDesk's automatic correction."


def _placed(run: Run, wanted: Mask) -> Ints:
    """The wanted injections that have a position, or all of them in a batch where none has."""
    placed = wanted & ~np.isnan(run.position)
    return np.flatnonzero(placed | (wanted & ~np.isin(run.batch, run.batch[placed])))
