"""The linear model behind ComBat and `remove_batch`: a level for each batch, and covariates."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.inference.linear_model import Basis, Solution, indicators
from metabodesk.core.numerics.parallel.blocks import map_blocks
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import Picks, param
from metabodesk.core.recipe.step import Fit, StepResult
from metabodesk.core.steps.correct.drift import Drift, in_batches
from metabodesk.core.steps.correct.protected import PROTECT_HELP, FromSamples, rank
from metabodesk.core.steps.correct.removed_terms import RemovedTerms
from metabodesk.core.study.design_check import check_groups
from metabodesk.core.study.levels import time_column
from metabodesk.core.study.qc_metrics import measured_log2
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing

_USE_QCS = "Use a correction that learns from QCs."


@dataclass(frozen=True, eq=False)
class BatchDesign:
    names: list[str]  # the batches that are corrected
    members: list[Ints]  # each one's injections
    fitted: list[Ints]  # and those among them that enter the fit
    protected: Floats  # (injections, terms)
    warnings: dict[str, str]

    def indicators(self) -> Floats:
        """(injections, batches)"""
        found = np.zeros((len(self.protected), len(self.names)))
        for batch, rows in enumerate(self.members):
            found[rows, batch] = 1
        return found


@dataclass(frozen=True, eq=False)
class BatchLevels:
    """In log2. But for the coefficients, arrays are (batches, features)."""

    coefficients: Floats  # (covariates, features)
    seen: Floats
    level: Floats  # NaN where a batch lacks the feature
    squares: Floats  # of the residuals
    spread: Floats  # the range of the values themselves
    confounded: Mask  # (features,): gaps leave no way to tell batch from protected terms


def fit_levels(
    study: Study, design: BatchDesign, covariates: Floats, context: Context
) -> BatchLevels:
    """Least squares for each feature, on the samples in which it was measured."""
    rows, features = np.concatenate(design.fitted), study.values.shape[1]
    sizes = [len(fitted) for fitted in design.fitted]
    starts, batch = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(sizes)), sizes)
    terms = covariates[rows]
    basis = Basis(np.hstack([terms, indicators(batch)])) if terms.size else None
    seen, level, squares, spread = np.empty((4, len(sizes), features))
    coefficients, confounded = np.zeros((terms.shape[1], features)), np.zeros(features, bool)

    def fit_block(block: slice) -> None:
        logs = measured_log2(study, (rows, block))
        for number, values in enumerate(np.split(logs, starts[1:])):
            spread[number, block] = nanstats.maximum(values) - nanstats.minimum(values)
        if basis:
            # Centred, so that a term which gaps leave open takes no share of the feature's level.
            solution = basis.solve(logs - nanstats.mean(logs))
            coefficients[:, block] = basis.to_terms[: terms.shape[1]] @ solution.coefficients.T
            logs -= terms @ coefficients[:, block]
            if design.protected.size:
                confounded[block] = _levels_are_open(basis, solution, starts)
                logs[:, confounded[block]] = np.nan
        for number, values in enumerate(np.split(logs, starts[1:])):
            gaps = np.isnan(values)
            values[gaps] = 0
            seen[number, block] = len(values) - gaps.sum(0)
            level[number, block] = nanstats.ratio(values.sum(0), seen[number, block])
            values -= level[number, block]
            values[gaps] = 0
            squares[number, block] = np.einsum("ij,ij->j", values, values)

    size = basis.block_size if basis else max(400_000 // len(rows), 64)
    map_blocks(fit_block, features, size, context.progress)
    return BatchLevels(coefficients, seen, level, squares, spread, confounded)


def _levels_are_open(basis: Basis, solution: Solution, starts: Ints) -> Mask:
    """Whether a feature's fit would be as good with other differences between its batches."""
    present = np.logical_or.reduceat(solution.seen, starts).T  # (features, batches)
    freedom = basis.to_terms[-len(starts) :] @ solution.null
    first = freedom[np.arange(len(present)), present.argmax(1)]
    found: Mask = ((np.abs(freedom - first[:, None]).max(2) > 1e-6) & present).any(1)
    return found


@dataclass(frozen=True, kw_only=True)
class BatchModel(FromSamples[Fit]):
    judged_by_qcs: ClassVar = True

    protect: tuple[str, ...] = param(
        (), "Protect", f"{PROTECT_HELP} With none, no label is read.", picks=Picks.SAMPLE_COLUMN
    )

    def design(self, study: Study, fewest: int = 1, along_order: bool = False) -> BatchDesign:
        """Batches with under `fewest` samples to fit are left out."""
        protected = self.protected(study)
        warnings = protected.warnings | self._imbalance(study, along_order)
        in_fit = np.zeros(len(study.samples), bool)
        in_fit[protected.rows] = True
        batches = {n: rows for n, rows in study.batches.items() if in_fit[rows].sum() >= fewest}
        if len(batches) < 2 - along_order:
            raise NotApplicable(
                f"Too few batches hold {count(fewest, 'study sample')} or more. {_USE_QCS}"
            )
        active = study.active_rows
        if bare := [n for n, r in study.batches.items() if n not in batches and active[r].any()]:
            warnings["small_batch"] = (
                f"Too few study samples, so no correction{in_batches(study, bare)}."
            )
        members = list(batches.values())
        fitted = [rows[in_fit[rows]] for rows in members]
        design = BatchDesign(list(batches), members, fitted, protected.terms, warnings)
        self.check_separable(design, design.indicators(), "batch")
        return design

    def levelled(
        self, study: Study, factor: Floats, drift: Drift, terms: pd.DataFrame, *more: object
    ) -> StepResult:
        outcome = f"{count(len(study.batches), 'batch', 'batches')} levelled"
        return self.corrected(
            study, factor, outcome, drift.warnings, drift, RemovedTerms(terms), *more
        )

    def check_separable(self, design: BatchDesign, removed: Floats, what: str) -> None:
        rows = np.concatenate(design.fitted)
        removed, kept, ones = removed[rows], design.protected[rows], np.ones((len(rows), 1))
        if kept.size and rank(removed, kept) < rank(removed) + rank(ones, kept) - 1:
            raise NotApplicable(
                f"Differences in {listing(self.protect)} cannot be told from those in {what}. "
                + _USE_QCS
            )

    def _imbalance(self, study: Study, along_order: bool) -> dict[str, str]:
        """Labels may veto a blind correction, though they never enter it."""
        harmful = ["groups_uneven_batches"] + ["groups_uneven_order"] * along_order
        warnings = {}
        for finding in check_groups(study):
            if finding.name == "groups_nested":
                raise NotApplicable(f"{finding.sentence} {_USE_QCS}")
            if finding.name in harmful and "group" not in self.protect:
                warnings[finding.name] = (
                    f"{finding.sentence} Part of their difference is removed too: protect 'group'."
                )
            elif finding.name in harmful:
                warnings["protected_uneven"] = (
                    f"{finding.sentence} Tests allow for that, but models can still read the "
                    "group from what is left of the run's pattern."
                )
        time = time_column(study)
        if time and time not in self.protect:
            names = {finding.name for finding in check_groups(study, time)}
            if names & {"groups_nested", *harmful}:
                warnings["time_uneven"] = (
                    f"'{time}' is spread unevenly over the run, so its effect is removed too, "
                    "in part or whole. Protect it, or correct by QCs."
                )
        return warnings


def batch_terms(study: Study, design: BatchDesign) -> pd.DataFrame:
    """Indicators that, with an intercept, give each corrected batch its own level."""
    names = [f"batch {name}" for name in design.names]
    terms = pd.DataFrame(design.indicators(), study.samples.index, names)
    covered = terms.to_numpy()[study.study_rows].any(1).all()
    return terms.iloc[:, 1:] if covered else terms


def feature_warnings(levels: BatchLevels) -> dict[str, str]:
    alone = ((levels.seen > 0).sum(0) == 1) & (len(levels.seen) > 1)
    cases = {
        "one_batch_only": (alone, "Seen in one batch only, so not levelled"),
        "confounded": (
            levels.confounded,
            "Gaps confound batch and protected columns, so not corrected",
        ),
    }
    return {
        name: f"{what}: {count(features.sum(), 'feature')}."
        for name, (features, what) in cases.items()
        if features.any()
    }
