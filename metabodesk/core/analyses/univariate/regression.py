"""Fits one design to every feature, and turns hypotheses about its terms into contrasts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from metabodesk.core.analyses.univariate.autocorrelation import fit_serial
from metabodesk.core.analyses.univariate.base import Univariate
from metabodesk.core.analyses.univariate.columns import (
    Change,
    Columns,
    change_columns,
    mostly_undetected,
    too_few,
    undetected,
)
from metabodesk.core.analyses.univariate.default_model.assays import DefaultModel
from metabodesk.core.analyses.univariate.estimable import is_estimable, require_estimable
from metabodesk.core.analyses.univariate.findings import Contrast, ContrastUnits, Design, Procedure
from metabodesk.core.analyses.univariate.grouping import MIXED_MODEL, moderated
from metabodesk.core.analyses.univariate.mixed_model import fit_mixed
from metabodesk.core.analyses.univariate.observations import Counts, Observations, OnBothScales
from metabodesk.core.analyses.univariate.series import Series
from metabodesk.core.analyses.univariate.studentized_range import tukey_test
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.inference.group_means import moments
from metabodesk.core.numerics.inference.linear_model import LinearFit, fit_linear
from metabodesk.core.recipe.context import Context

ModelTest = Literal["auto", "ordinary", "moderated"]
_SERIAL_MODEL = Procedure(
    "mixed model, AR(1)",
    "a linear model with a random subject intercept and continuous-time AR(1) errors (REML, "
    "Satterthwaite's degrees of freedom)",
)


@dataclass(frozen=True, eq=False)
class Hypothesis:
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
        name: str,
        tested: Floats,
        others: Mapping[str, Floats],
        main: Hypothesis,
        context: Context,
        test: ModelTest,
        random_intercept: bool = True,
        series: Series | None = None,
    ) -> None:
        units, moderate = main.layout.units, test == "moderated"
        self.cohort, self.units, self.study = cohort, units, cohort.study
        subjects = main.layout.subjects
        self.mixed = random_intercept and subjects.max() + 1 < len(units)
        self.moderated = moderate and not self.mixed
        self.width = tested.shape[1] + sum(columns.shape[1] for columns in others.values())
        others = {**others, cohort.removed.phrase: cohort.terms(units)}
        require_estimable(name, tested, main.hypothesis, others, subjects if self.mixed else None)
        matrix = np.column_stack([tested, *others.values()])
        self.design = Design(matrix, padded(main.hypothesis, matrix.shape[1]), series=series)

        def fit(values: Floats) -> LinearFit:
            if series and series.is_long:
                return fit_serial(matrix, values, series, self.width, context.progress)
            if self.mixed:
                return fit_mixed(matrix, values, subjects, self.width, context.progress)
            plain = fit_linear(matrix, values, self.width, context.progress)
            return moderated(plain) if moderate else plain

        self.values = units.values(self.study)
        self.default = None
        self.fits: OnBothScales[LinearFit | DefaultModel]
        if test == "auto":
            are_groups = np.isin(tested, (0, 1)).all()
            cells = np.unique(tested * are_groups, axis=0, return_inverse=True)[1]
            each = subjects if self.mixed else np.arange(len(units))
            self.default = found = DefaultModel(
                cohort, units, self.design, self.width, cells, each, context.progress
            )
            plain = fit_linear(matrix, self.values, self.width, context.progress)
            self.fits = OnBothScales(plain, found, found.to_log2)
        else:
            self.fits = OnBothScales.of(cohort, units, fit(self.values), fit)
        self._autocorrelation = (self.default or self.fits.tested).autocorrelation
        self._counted: dict[ContrastUnits, Counts] = {}

    @property
    def procedure(self) -> Procedure:
        if self.default:
            return self.default.procedure(self.design.hypothesis[:, : self.width])
        if self._autocorrelation is not None:
            return _SERIAL_MODEL
        if self.mixed:
            return MIXED_MODEL
        if self.moderated:
            return Procedure("moderated model", "a linear model with moderated variances")
        return Procedure("linear model", "a linear model")

    def _counts(self, layout: ContrastUnits) -> Counts:
        if layout not in self._counted:
            groups = np.zeros(len(self.units), int) if layout.groups is None else layout.groups
            self._counted[layout] = self.cohort.counts(
                self.units, groups, None if self.default else self.values
            )
        return self._counted[layout]

    def answer(self, owner: Univariate, question: Hypothesis) -> Contrast:
        fits, layout = self.fits, question.layout
        hypothesis = padded(question.hypothesis, self.width)
        changes = [
            Change(
                name,
                fits.tested.contrast(row),
                fits.logs.contrast(row).times(fits.to_log2),
                self._plain(row, layout),
            )
            for name, row in zip(question.changes, hypothesis, strict=True)
        ]
        counts, names = self._counts(layout), layout.names or ("samples",)
        among = question.among or range(len(names))
        post_hoc_p = None
        if self.default or changes[1:]:
            evidence = (self.default or fits.tested).joint(hypothesis)
        else:
            evidence = changes[0].tested.t_test()
            if question.post_hoc:
                post_hoc_p = tukey_test(changes[0].tested, (counts.used > 0).sum(1)).p
        axis = f"Largest {question.axis}" if changes[1:] else f"{question.axis}, {changes[0].name}"
        details: Columns = {f"n_{names[g]}": counts.measured[:, g].astype(int) for g in among}
        if self._autocorrelation is not None:
            details["autocorrelation"] = self._autocorrelation
        return owner.contrast(
            question.name,
            self.cohort,
            layout,
            Design(self.design.matrix, padded(hypothesis, self.design.matrix.shape[1])),
            evidence,
            change_columns(self.study, changes),
            axis,
            details=details,
            reasons=undetected(counts, among) if self.default else too_few(counts, names, among),
            flags=mostly_undetected(counts, names, among),
            pair=(among[0], among[1]) if question.post_hoc else None,
            post_hoc_p=post_hoc_p,
        )

    def _plain(self, weights: Floats, layout: ContrastUnits) -> Floats | None:
        """The same change in the groups' plain means. A slope has none."""
        if layout.groups is None:
            return None
        by_unit = weights @ np.linalg.pinv(self.design.matrix)[: self.width]
        by_group = np.bincount(layout.groups, by_unit).round(9)
        if not len(used := np.flatnonzero(by_group)) or abs(by_group[used].sum()) > 1e-6:
            return None
        found: Floats = moments(self._plain_logs, layout.groups).mean[:, used] @ by_group[used]
        return found

    @cached_property
    def _plain_logs(self) -> Floats:
        return self.cohort.plain_logs(self.units)

    def can_answer(self, question: Hypothesis) -> bool:
        return is_estimable(self.design.matrix, question.hypothesis)


def padded(hypothesis: Floats, width: int) -> Floats:
    return np.pad(hypothesis, ((0, 0), (0, width - hypothesis.shape[1])))
