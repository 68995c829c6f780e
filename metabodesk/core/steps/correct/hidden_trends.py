"""What SVA and its kin share: count the trends, score each injection on them, and subtract."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.inference.linear_model import Basis, residuals
from metabodesk.core.numerics.parallel.blocks import map_blocks
from metabodesk.core.progress import UNWATCHED
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import Picks, param
from metabodesk.core.recipe.step import StepResult
from metabodesk.core.steps.correct.protected import PROTECT_HELP, FromSamples
from metabodesk.core.steps.correct.removed_terms import RemovedTerms
from metabodesk.core.steps.correct.surrogates import count_trends, projector, variance_shares
from metabodesk.core.steps.intensities import as_logs
from metabodesk.core.study.design_check import check_groups
from metabodesk.core.study.levels import time_column
from metabodesk.core.study.qc_metrics import measured_log2
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing

_SEEN_TO_DEFINE = 0.5  # the share of samples that a feature needs, to help define the trends
_FEWEST_FEATURES = 3
_DF_TO_SPARE = 2


@dataclass(frozen=True, eq=False)
class TrendCount:
    """How many trends there are and, unless the user set that, the grounds for it."""

    found: int
    by_chance: Floats | None = None  # the share of the variance that each had to exceed
    inflation: Floats | None = None  # FAMT's criterion, with 0, 1, 2 ... of them


@dataclass(frozen=True, eq=False)
class Trends:
    """Also a diagnostic."""

    scores: pd.DataFrame  # (injections, trends), with unit variance in the fitted samples
    effects: Floats  # (trends, features), in log2
    explained: Floats  # each component's share of the residual variance
    number: TrendCount
    warnings: dict[str, str]


def trends_parameter(rule: str) -> int | None:
    return param(None, "Trends", f"How many to remove; auto {rule}.", low=0, high=100, unset="auto")


@dataclass(frozen=True, kw_only=True)
class HiddenTrends(FromSamples[Trends]):
    noun: ClassVar[str]
    prefix: ClassVar[str]  # of each trend's name
    alpha: ClassVar[float] = 0.05
    chosen_by: ClassVar[str] = "permutation"

    protect: tuple[str, ...] = param(("group",), "Protect", PROTECT_HELP, picks=Picks.SAMPLE_COLUMN)
    trends: int | None = trends_parameter("keeps those that stand out from shuffled data")

    def number(
        self, left: Floats, explained: Floats, known: Floats, most: int, context: Context
    ) -> TrendCount:
        """`explained` is each component's share of `left`. The study has room for `most`."""
        rng = context.rng()
        return TrendCount(*count_trends(left, explained, known, self.alpha, rng, context.progress))

    @abstractmethod
    def scores(
        self,
        centred: Floats,
        left: Floats,
        rows: Ints,
        known: Floats,
        trends: int,
        context: Context,
    ) -> Floats:
        """(injections, trends), of unit length in the fitted `rows`.

        `centred` is (injections, features), and `left` the residuals of its `rows` from the
        orthonormal columns `known`. Gaps are zero in both.
        """

    def memory_needed(self, study: Study) -> float:
        return 7.0 * study.values.nbytes

    def fit(self, study: Study, context: Context) -> Trends:
        study = as_logs(study)
        protected = self.protected(study)
        rows, warnings = protected.rows, dict(protected.warnings)
        time = time_column(study)
        if time and time not in self.protect and len(study.levels(time)) > 1:
            warnings["time_not_protected"] = (
                f"Changes over '{time}' can be taken for trends and removed: protect it too."
            )
        for column in self.protect:
            for finding in check_groups(study, column):
                if finding.level in ("warn", "bad"):
                    warnings[finding.name] = (
                        f"{finding.sentence} A trend that follows '{column}' cannot be told from "
                        "its effect: both are kept, or both are removed. Correct by QCs."
                    )
        design = np.column_stack([np.ones(len(protected.terms)), protected.terms])
        known, logs = Basis(design[rows]), measured_log2(study)
        fitted = logs[rows]
        defining = can_define(fitted)
        most = min(len(rows) - known.rank - _DF_TO_SPARE, int(defining.sum()) - 1)
        self._check_room(known.rank, int(defining.sum()), most)
        centred = logs[:, defining] - nanstats.mean(fitted)[defining]
        del logs

        standing = context.part(0, 100).progress
        left = np.nan_to_num(residuals(design[rows], centred[rows], standing))
        explained = variance_shares(left, standing)
        if self.trends is None:
            number = self.number(left, explained, known.columns, most, context.part(0, 3))
        else:
            number = TrendCount(self.trends)
        np.nan_to_num(centred, copy=False)
        scores: Floats = np.empty((len(design), 0))
        if wanted := min(number.found, most):
            scores = self.scores(centred, left, rows, known.columns, wanted, context.part(1, 3))
            scores *= np.sqrt(len(rows) - 1)
        # Blanks hold no sample, and so have no place on a trend.
        scores[study.types == "blank"] = 0
        effects, sparse = _effects(fitted, design[rows], scores[rows], context.part(2, 3))
        if sparse:
            warnings["too_sparse"] = f"Too many gaps, so not corrected: {count(sparse, 'feature')}."
        names = [f"{self.prefix}{number + 1}" for number in range(scores.shape[1])]
        table = pd.DataFrame(scores, study.samples.index, names)
        return Trends(table, effects, explained, number, warnings)

    def _check_room(self, terms: int, features: int, most: int) -> None:
        if terms < 2:
            raise NotApplicable(
                "Nothing is protected, so the differences of interest would be removed too. "
                "Choose a column with two or more groups."
            )
        if features < _FEWEST_FEATURES:
            raise NotApplicable(
                f"Fewer than {_FEWEST_FEATURES} features vary and are seen in half of the samples."
            )
        if most < 1:
            raise NotApplicable(f"Too few study samples for each value of {listing(self.protect)}.")
        if self.trends is not None and self.trends > most:
            raise NotApplicable(f"This study allows {count(most, self.noun)} at most.")

    def apply(self, study: Study, fit: Trends, context: Context) -> StepResult:
        found = fit.scores.shape[1]
        outcome = f"{count(found, self.noun)} removed" if found else f"No {self.noun} found"
        factor, as_run = fit.scores.to_numpy() @ fit.effects, replace(self, trends=found)
        result = as_run.corrected(
            study, factor, outcome, fit.warnings, fit, RemovedTerms(fit.scores)
        )
        if not self.needs_labels_to_apply:
            result = replace(result, study=_with_columns(result.study, fit.scores))
        if self.trends is not None:
            return result
        how = f"intensities; the number was chosen by {self.chosen_by}."
        return replace(result, sentence=result.sentence.replace("intensities.", how))

    def amount(self) -> str:
        """For the methods text."""
        if self.trends is None:
            return f"the significant {self.noun}s"
        return count(self.trends, self.noun)


def can_define(logs: Floats) -> Mask:
    """The features that have a say in the trends."""
    varies = nanstats.maximum(logs) > nanstats.minimum(logs)
    return varies & (nanstats.count(logs) >= _SEEN_TO_DEFINE * len(logs))


def orthonormal_in(rows: Ints, scores: Floats) -> Floats:
    """The same trends, turned so that in these rows they are unrelated and the largest is first."""
    directions = projector(scores[rows], scores.shape[1], UNWATCHED)
    return scores @ directions


def _with_columns(study: Study, scores: pd.DataFrame) -> Study:
    columns = scores.copy()
    columns.loc[study.types == "blank"] = np.nan
    while columns.columns.isin(study.samples.columns).any():
        columns = columns.add_suffix("_new")
    return replace(study, samples=study.samples.join(columns))


def _effects(logs: Floats, design: Floats, scores: Floats, context: Context) -> tuple[Floats, int]:
    """Each feature's slopes on the trends, beside the design; and how many had too few values."""
    trends = scores.shape[1]
    effects, basis = np.zeros((trends, logs.shape[1])), Basis(np.hstack([scores, design]))
    needed = min(max(trends, _DF_TO_SPARE), len(logs) - basis.rank)

    def fit_block(block: slice) -> int:
        solution = basis.solve(logs[:, block])
        enough = solution.df >= needed
        effects[:, block] = basis.to_terms[:trends] @ solution.coefficients.T * enough
        return int((~enough & solution.seen.any(0)).sum())

    features = logs.shape[1] if trends else 0
    return effects, sum(map_blocks(fit_block, features, basis.block_size, context.progress))
