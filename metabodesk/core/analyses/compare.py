"""Compares two groups, feature by feature."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from metabodesk.core.analysis import Analysis, AnalysisContext, AnalysisResult
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import gappy
from metabodesk.core.parameters import Picks, param
from metabodesk.core.study import Origin, Study
from metabodesk.core.wording import count


@dataclass(frozen=True, eq=False)
class Comparison:
    table: pd.DataFrame
    direction: str  # "treated / control"
    q_limit: float
    fold_limit: float


@dataclass(frozen=True, kw_only=True)
class Compare(Analysis):
    """Tests each feature for a difference between groups."""

    kind: ClassVar = "compare"
    title: ClassVar = "Compare groups"

    column: str = param("group", "Column", "Holds the groups.", picks=Picks.SAMPLE_COLUMN)
    groups: tuple[str, ...] = param((), "Groups", "The reference comes first.", picks=Picks.LEVEL)
    test: Literal["welch"] = param("welch", "Test", "The statistical test.")
    q_limit: float = param(0.05, "Highest q", "A hit's false discovery rate.", low=0, high=1)
    fold_limit: float = param(0.0, "Least |log2 FC|", "A hit's least change.", low=0)

    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult:
        from scipy.special import stdtr

        groups = self.groups or tuple(study.levels(self.column))
        members = [study.study_rows & (study.labels(self.column) == name) for name in groups[:2]]
        if len(members) < 2 or min(rows.sum() for rows in members) < 2:
            raise NotApplicable(f"The column '{self.column}' needs two groups of two samples.")
        usable = [study.origin[rows] != Origin.IMPUTED for rows in members]
        a, b = (
            np.where(ok, study.unscaled[r], np.nan) for r, ok in zip(members, usable, strict=True)
        )
        log_a, log_b = (
            np.where(ok, study.log2(r), np.nan) for r, ok in zip(members, usable, strict=True)
        )
        error_a, error_b = (gappy.ratio(gappy.variance(x), gappy.count(x)) for x in (a, b))
        t = gappy.ratio(gappy.mean(b) - gappy.mean(a), np.sqrt(error_a + error_b))
        df = gappy.ratio(
            (error_a + error_b) ** 2,
            gappy.ratio(error_a**2, gappy.count(a) - 1)
            + gappy.ratio(error_b**2, gappy.count(b) - 1),
        )
        p = 2 * stdtr(df, -np.abs(t))
        ranked = np.argsort(p)[: gappy.count(p)]
        q = np.full_like(p, np.nan)
        steps = p[ranked] * len(ranked) / np.arange(1, len(ranked) + 1)
        q[ranked] = np.minimum.accumulate(steps[::-1])[::-1]
        change = gappy.mean(log_b) - gappy.mean(log_a)
        table = pd.DataFrame(
            {"log2_fc": change, "statistic": t, "p": p, "q": q}, study.features.index
        )
        direction = f"{groups[1]} / {groups[0]}"
        hits = ((q <= self.q_limit) & (np.abs(change) >= self.fold_limit)).sum()
        return AnalysisResult(
            outcome=f"{direction}: {count(hits, 'hit')}",
            tables={"": table},
            diagnostics=(Comparison(table, direction, self.q_limit, self.fold_limit),),
        )

    def sentence(self) -> str:
        return "Groups were compared by Welch's t-test, with Benjamini-Hochberg adjustment."
