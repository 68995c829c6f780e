"""What the corrections that learn from study samples share: the differences that they keep."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.inference.linear_model import Basis, indicators
from metabodesk.core.recipe.step import Fit, Phase, Step, StepResult
from metabodesk.core.steps.correct.drift import Corrected
from metabodesk.core.steps.intensities import INTENSITIES
from metabodesk.core.study.levels import MOST_CODES, is_amount
from metabodesk.core.study.requirements import STUDY_SAMPLES, UNSCALED, Requirement
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing

PROTECT_HELP = "Sample columns whose differences must stay, such as the group."


@dataclass(frozen=True, eq=False)
class Protected:
    rows: Ints  # the study samples that enter the fit, in run order
    terms: Floats  # (injections, terms), centred; every other injection counts as average
    warnings: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class FromSamples(Step[Fit]):
    """Fitted on study samples alone, so that the QCs remain an independent judge."""

    phase: ClassVar = Phase.CORRECT
    requires: ClassVar[tuple[Requirement, ...]] = (STUDY_SAMPLES, UNSCALED)
    judged_by_qcs: ClassVar[bool] = False  # its card then gives the QC RSD, if there is one

    protect: tuple[str, ...] = ()

    @property
    def outcome_columns(self) -> tuple[str, ...]:
        return self.protect

    def protected(self, study: Study) -> Protected:
        labelled = study.study_rows.copy()
        for name in self.protect:
            labelled &= study.column(name).notna().to_numpy()
        rows = study.in_run_order(labelled)
        if not len(rows):
            raise NotApplicable(f"No study sample has a value for {listing(self.protect)}.")
        coded = np.hstack(
            [np.empty((len(rows), 0)), *(_coded(study, n, rows) for n in self.protect)]
        )
        terms = np.zeros((len(labelled), coded.shape[1]))
        terms[rows] = coded - coded.mean(0)
        warnings = {}
        if unlabelled := (study.study_rows & ~labelled).sum():
            warnings["unlabelled"] = (
                f"Corrected, but left out of the fit: {count(unlabelled, 'sample')} without "
                f"{' or '.join(self.protect)}."
            )
        if not study.rows("sample").any():
            warnings["fitted_to_references"] = (
                "Without study samples the references were fitted, so their RSD is too optimistic."
            )
        if study.scale.kind != "log" and (not_positive := (study.linear() <= 0)[rows].sum()):
            warnings["not_positive"] = (
                f"Left out of the fit: {count(not_positive, 'value')} at or below zero."
            )
        return Protected(rows, terms, warnings)

    def corrected(
        self,
        study: Study,
        factor: Floats,
        outcome: str,
        warnings: dict[str, str],
        *diagnostics: object,
    ) -> StepResult:
        """The study with `factor` taken from the values that `as_logs` gave."""
        sentence = self.sentence()
        if INTENSITIES.is_met(study):
            after = study.divided_by(factor) if factor.any() else study
            change = Corrected.between(study, after)
            outcome = change.outcome(outcome) if self.judged_by_qcs else outcome
            warnings, diagnostics = change.warnings | warnings, (*diagnostics, change)
        else:
            after = study.with_values(study.values - factor)
            why = "Many values were negative, so they were taken as logarithms already."
            sentence, warnings = f"{sentence} {why}", {"taken_as_logs": why} | warnings
        return StepResult(
            study=after,
            outcome=outcome,
            warnings=warnings,
            diagnostics=diagnostics,
            sentence=sentence,
        )

    def protect_phrase(self) -> str:
        return f", protecting {listing(self.protect)}" if self.protect else ""


def rank(*parts: Floats) -> int:
    return Basis(np.hstack(parts)).rank


def _coded(study: Study, name: str, rows: Ints) -> Floats:
    if is_amount(study, name, MOST_CODES):
        return study.numbers(name)[rows, None]
    return indicators(study.labels(name)[rows])[:, 1:]
