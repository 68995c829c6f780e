"""Fits one design to every feature, and turns hypotheses about its terms into contrasts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from metabodesk.core.analyses.univariate.base import (
    Change,
    Univariate,
    change_columns,
    mostly_imputed,
    too_few,
)
from metabodesk.core.analyses.univariate.default_model.model import DefaultModel
from metabodesk.core.analyses.univariate.estimable import is_estimable, require_estimable
from metabodesk.core.analyses.univariate.findings import Contrast, ContrastUnits, Design, Procedure
from metabodesk.core.analyses.univariate.grouping import MIXED_MODEL, moderated
from metabodesk.core.analyses.univariate.mixed_model import fit_mixed
from metabodesk.core.analyses.univariate.observations import (
    Counts,
    Observations,
    OnBothScales,
    Units,
    codes,
)
from metabodesk.core.analyses.univariate.studentized_range import tukey_test
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.inference.linear_model import LinearFit, fit_linear
from metabodesk.core.recipe.context import Context


@dataclass(frozen=True, eq=False)
class Question:
    """Whether all of some changes are zero. Each is a weighted sum of the design's first terms."""

    name: str
    changes: Mapping[str, Floats]
    layout: ContrastUnits
    axis: str = "log2 fold change"
    among: Sequence[int] = ()  # the layout's groups that it is about
    post_hoc: bool = False  # one pair among all of the layout's groups

    @property
    def hypothesis(self) -> Floats:
        return np.array(list(self.changes.values()))


class Regression:
    """`tested` are the columns of the main question, and `others` the named covariates."""

    def __init__(
        self,
        cohort: Observations,
        units: Units,
        name: str,
        tested: Floats,
        others: Mapping[str, Floats],
        main: Question,
        context: Context,
        *,
        default: bool = True,
        moderate: bool = False,
        random_intercept: bool = True,
    ) -> None:
        self.cohort, self.units, self.study = cohort, units, cohort.study
        subjects = codes(cohort.subjects[units.first])
        self.mixed = random_intercept and subjects.max() + 1 < len(units)
        self.moderated = moderate and not self.mixed
        self.width = tested.shape[1] + sum(columns.shape[1] for columns in others.values())
        others = {**others, cohort.removed.phrase: cohort.terms(units)}
        require_estimable(name, tested, main.hypothesis, others, subjects if self.mixed else None)
        matrix = np.column_stack([tested, *others.values()])
        self.design = Design(matrix, padded(main.hypothesis, matrix.shape[1]))

        def fit(values: Floats) -> LinearFit:
            if self.mixed:
                return fit_mixed(matrix, values, subjects, self.width, context.progress)
            plain = fit_linear(matrix, values, self.width, context.progress)
            return moderated(plain) if moderate else plain

        self.values = units.values(self.study)
        self.default = None
        self.fits: OnBothScales[LinearFit | DefaultModel]
        if default:
            are_groups = np.isin(tested, (0, 1)).all()
            cells = np.unique(tested * are_groups, axis=0, return_inverse=True)[1]
            each = subjects if self.mixed else np.arange(len(units))
            self.default = found = DefaultModel(
                cohort, units, self.design, self.width, cells, each, context.progress
            )
            plain = (
                found if np.isnan(found.to_log2) else fit_linear(matrix, self.values, self.width)
            )
            self.fits = OnBothScales(plain, found, found.to_log2)
        else:
            self.fits = OnBothScales.of(cohort, units, fit(self.values), fit)
        self._counted: dict[ContrastUnits, Counts] = {}

    @property
    def procedure(self) -> Procedure:
        if self.default:
            return self.default.procedure
        if self.mixed:
            return MIXED_MODEL
        if self.moderated:
            return Procedure("moderated model", "a linear model with moderated variances")
        return Procedure("linear model", "a linear model")

    def _counts(self, layout: ContrastUnits) -> Counts:
        if layout not in self._counted:
            groups = np.zeros(len(self.units), int) if layout.groups is None else layout.groups
            self._counted[layout] = self.cohort.counts(self.units, groups, self.values)
        return self._counted[layout]

    def answer(self, owner: Univariate, question: Question) -> Contrast:
        fits, layout = self.fits, question.layout
        hypothesis = padded(question.hypothesis, self.width)
        changes = [
            Change(name, fits.tested.contrast(row), fits.logs.contrast(row).times(fits.to_log2))
            for name, row in zip(question.changes, hypothesis, strict=True)
        ]
        counts, names = self._counts(layout), layout.names or ("samples",)
        among = question.among or range(len(names))
        if self.default:
            evidence = self.default.joint(hypothesis)
        elif question.post_hoc:
            evidence = tukey_test(changes[0].tested, (counts.used > 0).sum(1))
        else:
            evidence = fits.tested.joint(hypothesis) if changes[1:] else changes[0].tested.t_test()
        axis = f"Largest {question.axis}" if changes[1:] else f"{question.axis}, {changes[0].name}"
        return owner.contrast(
            question.name,
            self.study,
            layout,
            evidence,
            change_columns(self.study, changes),
            axis,
            details={f"n_{names[g]}": counts.measured[:, g].astype(int) for g in among},
            reasons={} if self.default else too_few(counts, names, among),
            flags=mostly_imputed(counts, names, among),
            pair=(among[0], among[1]) if question.post_hoc else None,
        )

    def can_answer(self, question: Question) -> bool:
        return is_estimable(self.design.matrix, question.hypothesis)


def padded(hypothesis: Floats, width: int) -> Floats:
    return np.pad(hypothesis, ((0, 0), (0, width - hypothesis.shape[1])))
