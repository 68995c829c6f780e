"""MetaboDesk's own correction. docs/auto-correct.md describes it; auto_model.py has the stages."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pandas as pd

from metabodesk.core.arrays import Floats, Ints, Mask
from metabodesk.core.context import Context
from metabodesk.core.design import check_groups
from metabodesk.core.figures import measured_log2
from metabodesk.core.numerics import gappy
from metabodesk.core.numerics.run_smoother import Run
from metabodesk.core.parameters import param
from metabodesk.core.removed_terms import RemovedTerms
from metabodesk.core.requirements import UNSCALED
from metabodesk.core.step import StepResult
from metabodesk.core.steps.correct import auto_model as model
from metabodesk.core.steps.correct.auto_account import Account, Stages
from metabodesk.core.steps.correct.drift import Corrected, Drift
from metabodesk.core.steps.correct.qc_choice import UsesQcs
from metabodesk.core.steps.correct.qc_outliers import without_outliers
from metabodesk.core.study import Study

_BLOCK_CELLS = 500_000
_ADJACENT_REPEATS = 0.2  # the share of neighbours from one subject that would pass for drift


@dataclass(frozen=True, eq=False)
class AutoFit:
    drift: Drift  # the smooth part alone
    factor: Floats  # (injections, features): all that is divided out, in log2
    account: Account
    terms: dict[str, Floats] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class AutoCorrect(UsesQcs[AutoFit]):
    """Removes batch effects, drift and each injection's own error, with nothing to tune."""

    kind: ClassVar = "auto_correct"
    title: ClassVar = "Automatic correction"
    requires: ClassVar = (UNSCALED,)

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
        if self.qc_column != "type" or self.qc_levels != ("qc",):
            self.check_qcs(study)
        qcs = self.qc_values(study)
        rows = np.concatenate(list(study.batches.values()))
        sizes = [len(members) for members in study.batches.values()]
        run = Run(np.repeat(np.arange(len(sizes)), sizes), study.position[rows])
        is_qc = _placed(run, qcs.rows[rows])
        is_sample = _placed(run, (study.rows("sample") & ~qcs.rows)[rows])
        qc_run, qc_logs = run.take(np.flatnonzero(is_qc)), qcs.of(rows[is_qc])
        learnt = context.cached(
            lambda: _learn(qc_run, qc_logs, len(sizes), context.part(0, 2)),
            *(self.kind, qc_logs, qc_run.batch, qc_run.position, len(sizes)),
        )
        context = context.part(1, 2)

        left = _centred_logs(study, rows, learnt.level, context)
        measured = np.array(
            [
                ~np.isnan(left[span][study.active_rows[rows[span]]]).all(0)
                for span in run.stretches().values()
            ]
        )
        drift = np.zeros_like(left)
        if learnt.qcs:
            drift = qc_run.read(learnt.qcs.curve, run)
            drift[is_qc] = learnt.qcs.unseen_curve
        left -= drift

        veto = self._veto(study, int(is_sample.sum()))
        sample_run = run.take(np.flatnonzero(is_sample))
        levelled = np.zeros(learnt.usable.shape, bool)
        if not veto:
            offsets = model.level_batches(sample_run, left[is_sample], learnt.usable > 0, context)
            if (levelled := offsets != 0).any():
                shift = offsets[run.batch]
                drift += shift
                left -= shift

        error, factors, followed = None, 0, False
        use_factors = (
            self.injection_error and min(is_qc.sum(), is_sample.sum()) >= model.FEWEST_FOR_FACTORS
        )
        if use_factors or not veto:
            residuals = model.Residuals(left, is_sample, is_qc, learnt.noise, context)
            if use_factors and learnt.qcs:
                error, factors = residuals.remove_shared_error(learnt.qcs, context)
                error[study.types[rows] == "blank"] = 0
            if not veto:
                if _repeats_are_adjacent(study.labels("subject")[rows[is_sample]]):
                    sample_run = Run(sample_run.batch, np.full(len(sample_run), np.nan))
                followed = len(sizes) > 1 or not np.isnan(sample_run.position).all()
                missed = residuals.missed_drift(
                    sample_run, model.leeway(learnt.noise, learnt.usable), context
                )
                others = np.flatnonzero(~is_qc)
                drift[others] += sample_run.read(missed, run.take(others))

        back = np.argsort(rows)
        factor = (drift if error is None else np.add(error, drift, out=error))[back]
        drift += learnt.level.astype(np.float32)
        stages = Stages(int(is_qc.sum()), factors, followed, veto)
        account = Account.of(
            study, stages, qcs, learnt.usable, measured, levelled, rows[is_qc][learnt.outlying]
        )
        terms = {
            f"batch {name}": (run.batch == number)[back].astype(float)
            for number, name in enumerate(study.batches)
            if levelled[number].mean() > 0.5
        }
        return AutoFit(Drift(drift[back], learnt.level, account.warnings), factor, account, terms)

    def _veto(self, study: Study, samples: int) -> str:
        """Why no drift may be learnt from the study samples; empty if it may."""
        if not self.sample_drift:
            return "Drift from samples is switched off."
        if samples < model.FEWEST_FOR_FACTORS:
            return "There are too few study samples."
        findings = [*check_groups(study)]
        findings += [
            found for found in check_groups(study, "time") if found.level in ("warn", "bad")
        ]
        return next((found.sentence for found in findings if found.level != "good"), "")

    def apply(self, study: Study, fit: AutoFit, context: Context) -> StepResult:
        changed = fit.account.stages.did_anything
        corrected = study.divided_by(fit.factor.astype(float)) if changed else study
        change = Corrected.between(study, corrected, self.qc_rows(study))
        diagnostics: list[object] = [fit.drift, change, fit.account]
        if fit.terms:
            terms = pd.DataFrame(fit.terms, study.samples.index)
            covered = terms.to_numpy()[study.study_rows].any(1).all()
            diagnostics.append(RemovedTerms(terms.iloc[:, 1:] if covered else terms))
        return StepResult(
            study=corrected,
            outcome=change.outcome("Corrected from samples") if changed else "Not corrected",
            warnings=change.warnings | fit.account.warnings,
            diagnostics=tuple(diagnostics),
            sentence=fit.account.stages.sentence() + self.qc_sentence(),
        )

    def sentence(self) -> str:
        return "Batch effects and drift were corrected with MetaboDesk's automatic correction."


@dataclass(frozen=True, eq=False)
class _Learnt:
    """What depends on the QCs alone."""

    level: Floats  # (features,)
    usable: Ints  # (batches, features): how many QC values the curve rests on
    outlying: Mask  # (QCs,)
    qcs: model.QcModel | None

    @property
    def noise(self) -> Floats:
        return self.qcs.whole.noise if self.qcs else np.zeros(len(self.level), np.float32)


def _learn(run: Run, logs: Floats, batches: int, context: Context) -> _Learnt:
    level = np.nan_to_num(gappy.median(logs))
    usable = np.zeros((batches, len(level)), int)
    if len(run) < model.FEWEST_QCS:
        return _Learnt(level, usable, np.zeros(len(run), bool), None)
    stretches = run.stretches()
    cleaned = without_outliers([logs[rows] - level for rows in stretches.values()])
    usable[list(stretches)] = [gappy.count(values) for values in cleaned]
    usable *= usable.sum(0) >= model.FEWEST_QCS
    clean = np.vstack(cleaned).astype(np.float32)
    outlying = gappy.count(clean, 1) < gappy.count(logs, 1) / 2
    return _Learnt(level, usable, outlying, model.fit_qcs(run, clean, context))


def _placed(run: Run, wanted: Mask) -> Mask:
    """The wanted injections that have a position, or all of them in a batch where none has."""
    placed = wanted & ~np.isnan(run.position)
    found: Mask = placed | (wanted & ~np.isin(run.batch, run.batch[placed]))
    return found


def _centred_logs(study: Study, rows: Ints, level: Floats, context: Context) -> Floats:
    logs = np.empty(study.values.shape, np.float32)
    step = max(_BLOCK_CELLS // len(level), 1)
    for start in range(0, len(rows), step):
        context.progress(0.0)
        logs[start : start + step] = measured_log2(study, rows[start : start + step]) - level
    return logs


def _repeats_are_adjacent(subjects: np.typing.NDArray[np.object_]) -> bool:
    return bool(np.mean((subjects[1:] == subjects[:-1]) & (subjects[1:] != "")) > _ADJACENT_REPEATS)
