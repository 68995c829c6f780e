"""MetaboDesk's own correction. docs/auto-correct.md describes it; auto_model.py has the stages."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask, Texts
from metabodesk.core.numerics.parallel.blocks import BLOCK_CELLS, map_blocks
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import param
from metabodesk.core.recipe.step import StepResult
from metabodesk.core.steps.correct.auto.description import Coverage, Stages, fallback_warnings
from metabodesk.core.steps.correct.auto.model import (
    FEWEST_FOR_FACTORS,
    Removal,
    Residuals,
    fit_qcs,
    level_batches,
)
from metabodesk.core.steps.correct.auto.run_smoother import Run
from metabodesk.core.steps.correct.auto.veto import groupings
from metabodesk.core.steps.correct.drift import Corrected, Drift
from metabodesk.core.steps.correct.qc_choice import QcValues, UsesQcs
from metabodesk.core.steps.correct.removed_terms import RemovedTerms
from metabodesk.core.steps.intensities import INTENSITIES, ForIntensities
from metabodesk.core.study.design_check import check_groups
from metabodesk.core.study.levels import time_column
from metabodesk.core.study.qc_metrics import measured_log2
from metabodesk.core.study.requirements import UNSCALED
from metabodesk.core.study.study import Study

_MOST_FACTOR = 100  # in log2; its power must fit single precision
_ADJACENT_REPEATS = 0.2  # the share of neighbours from one subject that would pass for drift


@dataclass(frozen=True, eq=False)
class AutoFit:
    drift: Drift  # the smooth part alone
    factor: Floats  # (injections, features): all that is divided out, in log2
    stages: Stages
    terms: dict[str, Floats]  # indicators of the batches that the samples levelled


@dataclass(frozen=True, kw_only=True)
class AutoCorrect(ForIntensities, UsesQcs[AutoFit]):
    """Removes batch effects, drift and each injection's own error, with nothing to tune."""

    kind: ClassVar = "auto_correct"
    title: ClassVar = "Automatic correction"
    requires: ClassVar = (UNSCALED, INTENSITIES)

    injection_error: bool = param(
        True,
        "Injection error",
        "Also remove the error that the features of one injection share, as learnt from the QCs.",
        advanced=True,
    )
    sample_drift: bool = param(
        True,
        "Drift from samples",
        "Let the study samples refine the drift, if the groups are spread evenly over the run.",
        advanced=True,
    )

    def fit(self, study: Study, context: Context) -> AutoFit:
        if (self.qc_column, self.qc_levels) != ("type", ("qc",)):
            self.check_qcs(study)  # QCs that were asked for by name must be there
        work = _Work(study, self.qc_values(study), context.part(0, 2))
        context = context.part(1, 2)
        removal, no_factors = Removal(), self._against_factors(work)
        if not (veto := self._against_samples(work)):
            work.level_batches(context.part(0, 4))
        if not (no_factors and veto):
            residuals = Residuals(work.left, work.samples, work.qcs, work.model, context.part(1, 4))
            if not no_factors:
                removal = work.remove_shared_error(residuals, context.part(2, 4))
            if not veto:
                veto = work.follow_samples(residuals, context.part(3, 4))
            del residuals
        context.progress(1.0)
        stages = Stages(len(work.qcs), removal.factors, no_factors, veto, removal.vetoed_by)
        return work.finish(stages)

    def _against_factors(self, work: _Work) -> str:
        """Why the error of single injections cannot be learnt; empty if it can."""
        if not self.injection_error:
            return "It is switched off."
        if min(len(work.qcs), len(work.samples)) < FEWEST_FOR_FACTORS:
            return f"It needs {FEWEST_FOR_FACTORS} QCs and as many study samples."
        return ""

    def _against_samples(self, work: _Work) -> str:
        """Why no drift may be learnt from the study samples; empty if it may."""
        study, run = work.study, work.sample_run
        if not self.sample_drift:
            return "Drift from samples is switched off."
        if len(run) < FEWEST_FOR_FACTORS:
            return "There are too few study samples."
        if len(run.stretches()) == 1 and np.isnan(run.position).all():
            return "There are neither batches nor an order to follow."
        findings = [found for found in check_groups(study) if found.level != "good"]
        if time := time_column(study):
            findings += [f for f in check_groups(study, time) if f.level in ("warn", "bad")]
        return findings[0].sentence if findings else ""

    def apply(self, study: Study, fit: AutoFit, context: Context) -> StepResult:
        changed = fit.stages.did_anything
        corrected = study.divided_by(fit.factor) if changed else study
        context.progress(0.5)
        change = Corrected.between(study, corrected, self.qc_rows(study))
        diagnostics: list[object] = [fit.drift, change, fit.stages]
        if fit.terms:
            terms = pd.DataFrame(fit.terms, study.samples.index)
            covered = terms.to_numpy()[study.study_rows].any(1).all()
            diagnostics.append(RemovedTerms(terms.iloc[:, 1:] if covered else terms))
        return StepResult(
            study=corrected,
            outcome=change.outcome("Corrected from samples") if changed else "Not corrected",
            warnings=change.warnings | fit.drift.warnings,
            diagnostics=tuple(diagnostics),
            sentence=fit.stages.sentence() + self.qc_sentence(),
        )

    def sentence(self) -> str:
        return "Batch effects and drift were corrected with MetaboDesk's automatic correction."


class _Work:
    """The correction as it builds up. Rows go batch by batch in run order, however the table was
    sorted; `left` holds the log2 values less their level and the curve."""

    def __init__(self, study: Study, chosen: QcValues, context: Context) -> None:
        self.study, self._chosen = study, chosen
        self._rows = rows = np.concatenate(list(study.batches.values()))
        sizes = [len(members) for members in study.batches.values()]
        self._run = run = Run(np.repeat(np.arange(len(sizes)), sizes), study.position[rows])
        self.qcs = _placed(run, chosen.rows[rows])
        self.samples = _placed(run, (study.rows("sample") & ~chosen.rows)[rows])
        self._groupings = groupings(study, rows, self.samples)
        self.sample_run = run.take(self.samples)
        if _repeats_are_adjacent(study.labels("subject")[rows[self.samples]]):
            self.sample_run = Run(self.sample_run.batch, np.full(len(self.samples), np.nan))

        qc_run, logs = run.take(self.qcs), chosen.of(rows[self.qcs])
        self.model = context.cached(
            lambda: fit_qcs(qc_run, logs, len(sizes), context),
            *(AutoCorrect.kind, logs, qc_run.batch, qc_run.position, len(sizes)),
        )
        self._level = self.model.level.copy()
        absent = np.flatnonzero(np.isnan(self._level))
        others = measured_log2(study, np.ix_(rows[study.active_rows[rows]], absent))
        self._level[absent] = np.nan_to_num(nanstats.median(others))
        self.left = np.empty(study.values.shape, np.float32)

        def read(block: slice) -> None:
            self.left[block] = measured_log2(study, rows[block]) - self._level

        map_blocks(read, len(rows), BLOCK_CELLS // len(self._level), context.progress.at(1))
        seen = ~np.isnan(self.left) & study.active_rows[rows, None]
        self._measured = np.array([seen[span].any(0) for span in run.stretches().values()])
        self._levelled = np.zeros(self._measured.shape, bool)
        self._drift = qc_run.read(self.model.curve, run)
        self._drift[self.qcs] = self.model.unseen_curve
        self._error: Floats | None = None
        self.left -= self._drift

    def level_batches(self, context: Context) -> None:
        anchored = self.model.usable > 0
        offsets = level_batches(self.sample_run, self.left, self.samples, anchored, context)
        self._levelled = offsets != 0
        for number, rows in self._run.stretches().items():
            self._drift[rows] += offsets[number]
            self.left[rows] -= offsets[number]

    def remove_shared_error(self, residuals: Residuals, context: Context) -> Removal:
        removal = residuals.remove_shared_error(self._groupings, context)
        self._error = removal.error
        if self._error is not None:
            self._error[self.study.types[self._rows] == "blank"] = 0
        return removal

    def follow_samples(self, residuals: Residuals, context: Context) -> str:
        """Mends what the QCs' curve misses of the samples, or says why not. QCs keep their own."""
        if (missed := residuals.missed_drift(self.sample_run, self._groupings, context)) is None:
            return "It would have taken a part of the difference between groups with it."
        missed = self.sample_run.read(missed, self._run)
        context.progress(1.0)
        missed[self.qcs] = 0
        self._drift += missed
        return ""

    def finish(self, stages: Stages) -> AutoFit:
        del self.left
        study, back = self.study, np.argsort(self._rows)
        curve = self._drift[back]
        factor = np.zeros_like(curve) if self._error is None else self._error[back]
        factor += curve
        curve += self._level.astype(np.float32)
        coverage = Coverage(self.model.usable, self._measured, self._levelled)
        outlying = self._rows[self.qcs[self.model.outlying]]
        warnings = fallback_warnings(study, stages, self._chosen, coverage, outlying)
        terms = {
            f"batch {name}": (self._run.batch == number)[back].astype(float)
            for number, name in enumerate(study.batches)
            if self._levelled[number].mean() > 0.5
        }
        factor.clip(-_MOST_FACTOR, _MOST_FACTOR, out=factor)
        return AutoFit(Drift(curve, self._level, warnings), factor, stages, terms)


def _placed(run: Run, wanted: Mask) -> Ints:
    """The wanted injections that have a position, or all of them in a batch where none has."""
    placed = wanted & ~np.isnan(run.position)
    return np.flatnonzero(placed | (wanted & ~np.isin(run.batch, run.batch[placed])))


def _repeats_are_adjacent(subjects: Texts) -> bool:
    repeats = (subjects[1:] == subjects[:-1]) & (subjects[1:] != "")
    return bool(repeats.sum() > _ADJACENT_REPEATS * len(repeats))
