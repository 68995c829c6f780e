"""Tests whether whole profiles differ by a sample column."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from metabodesk.core.analyses.models.pca import label_warning
from metabodesk.core.analyses.models.sample_split import subject_codes
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.inference.association import is_quantity
from metabodesk.core.numerics.inference.resampling import Outcome, permutation_p
from metabodesk.core.numerics.multivariate.principal_components import compact
from metabodesk.core.recipe.analysis import Analysis, AnalysisContext, AnalysisResult
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import Picks, param
from metabodesk.core.study.requirements import STUDY_SAMPLES
from metabodesk.core.study.study import Study
from metabodesk.core.wording import listing

_BATCH_CELLS = 2**19


@dataclass(frozen=True, eq=False)
class PermanovaTests:
    table: pd.DataFrame  # by sample column


@dataclass(frozen=True, kw_only=True)
class Permanova(Analysis):
    """Tests how much of the distances between samples each column accounts for, one at a time."""

    kind: ClassVar = "permanova"
    title: ClassVar = "PERMANOVA"
    implicit: ClassVar = True
    slow: ClassVar = True
    whole_samples: ClassVar = True
    requires: ClassVar = (STUDY_SAMPLES,)
    citations: ClassVar = ("Anderson MJ (2001) Austral Ecology 26:32",)

    columns: tuple[str, ...] = param(
        (),
        "Columns",
        "Group, batch and order unless given.",
        picks=Picks.SAMPLE_COLUMN,
        unset="auto",
    )
    permutations: int = param(999, "Permutations", "0 for no test.", low=0, high=100_000)

    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult:
        usual = [*study.samples.filter(["group"]), *study.run_columns]
        columns = {name: study.column(name) for name in self.columns or usual}
        if "order" in columns:
            columns["order"] = pd.Series(study.position, name="order")
        rows = study.in_run_order(study.study_rows)
        values = study.values[rows]
        values -= nanstats.mean(values)
        points = compact(np.nan_to_num(values, copy=False), context.part(0, 100).progress)
        warnings = label_warning(context.processed, " No p is given.")
        count = 0 if warnings else self.permutations
        subjects, tests = subject_codes(study)[rows], {}
        for place, (name, column) in enumerate(columns.items()):
            known = column.iloc[rows].notna().to_numpy()
            outcome = _outcome(column.iloc[rows[known]], pd.factorize(subjects[known])[0])
            if outcome and (centred := points[known] - points[known].mean(0)).any():
                tests[name] = _test(centred, outcome, count, context.part(place, len(columns)))
            elif self.columns:
                raise NotApplicable(
                    f"The column '{name}' needs values that differ, and are not all unique."
                )
        if not tests:
            raise NotApplicable(
                "PERMANOVA needs a group, batch or order that differs between samples."
            )
        table = pd.DataFrame.from_dict(tests, orient="index").rename_axis("column")
        if len(uneven := table.index[(table["dispersion_p"] <= 0.05) & (table["p"] <= 0.05)]):
            warnings["dispersion"] = (
                f"The levels of {listing(uneven)} differ in spread, which alone can give a small p."
            )
        name, first = next(iter(tests.items()))
        return AnalysisResult(
            outcome=f"{name}: R² {first['r2']:.1%}" + (f", p {first['p']:.2g}" if count else ""),
            tables={"": table},
            warnings=warnings,
            diagnostics=(PermanovaTests(table),),
            sentence=replace(self, permutations=count).sentence(),
        )

    def sentence(self) -> str:
        if not self.permutations:
            return (
                "Differences between whole profiles were described by the R² of PERMANOVA on "
                "Euclidean distances, without a permutation test."
            )
        return (
            "Differences between whole profiles were tested by PERMANOVA on Euclidean distances, "
            f"with {self.permutations:,} permutations that kept subjects intact."
        )


def _outcome(column: pd.Series[Any], subjects: Any) -> Outcome | None:
    codes, levels = pd.factorize(column)
    if is_quantity(column):
        outcome = Outcome(column.to_numpy(float), subjects, 0)
    else:
        outcome = Outcome(codes.astype(float), subjects, len(levels))
    return outcome if len(levels) > 1 and len(codes) > max(outcome.classes, 2) else None


def _test(centred: Floats, outcome: Outcome, count: int, context: Context) -> dict[str, float]:
    rng, size, terms = context.rng(), len(outcome), max(outcome.classes - 1, 1)
    labels = np.array([outcome.y, *(outcome.y[outcome.permutation(rng)] for _ in range(count))])
    shares = _between(centred, labels, outcome.classes, context) / np.vdot(centred, centred)
    r2, dispersion_p = min(float(shares[0]), 1), np.nan
    if outcome.classes:
        sizes = outcome.members.sum(0)
        centroids = outcome.members.T @ centred / sizes[:, None]
        reach = np.linalg.norm(centred - centroids[outcome.codes], axis=1)
        # A small group lies nearer to its own centroid (Stier et al. 2013).
        reach *= np.sqrt(sizes / np.maximum(sizes - 1, 1))[outcome.codes]
        reach = (reach - reach.mean()) / (reach.std() or 1)
        spread = _between(reach[:, None], labels, outcome.classes, context.part(99, 100))
        dispersion_p = permutation_p(spread[0], spread[1:])
    return {
        "r2": r2,
        "r2_by_chance": terms / (size - 1),
        "statistic": float(nanstats.ratio(r2 / terms, (1 - r2) / (size - terms - 1))),
        "df": terms,
        "p": permutation_p(r2, shares[1:]),
        "dispersion_p": dispersion_p,
    }


def _between(centred: Floats, labels: Floats, classes: int, context: Context) -> Floats:
    """The sum of squares that each row of `labels` accounts for."""
    size, sums = labels.shape[1], []
    step = _BATCH_CELLS // (size * max(classes, 1)) + 1
    for start in range(0, len(labels), step):
        context.progress(start / len(labels))
        batch = labels[start : start + step, None]
        design = batch - batch.mean(2, keepdims=True)
        if classes:
            design = (batch == np.arange(classes)[:, None]).astype(float)
        totals = design.reshape(-1, size) @ centred
        squares = np.vecdot(totals, totals).reshape(len(batch), -1)
        sums.append((squares / np.vecdot(design, design).clip(1e-300)).sum(1))
    return np.concatenate(sums)
