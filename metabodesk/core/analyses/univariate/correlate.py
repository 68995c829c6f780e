"""Correlates every feature with a sample column, or with another feature."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Literal

import numpy as np

from metabodesk.core.analyses.univariate.base import Univariate
from metabodesk.core.analyses.univariate.columns import mostly_undetected
from metabodesk.core.analyses.univariate.estimable import require_estimable
from metabodesk.core.analyses.univariate.findings import Contrast, ContrastUnits, Design, Procedure
from metabodesk.core.analyses.univariate.observations import Observations, Units, codes
from metabodesk.core.analyses.univariate.times import per_time_point, time_point_parameter
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.inference.estimates import Z_95, Estimate
from metabodesk.core.numerics.inference.linear_model import BLOCK_CELLS, in_blocks, residuals
from metabodesk.core.numerics.inference.ranks import ranks
from metabodesk.core.recipe.analysis import AnalysisResult
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import Picks, param
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, suggestion

_FEWEST = 4


@dataclass(frozen=True, kw_only=True)
class Correlate(Univariate):
    """Correlates each feature with a numeric sample column, or with one chosen feature."""

    kind: ClassVar = "correlate"
    title: ClassVar = "Correlation"

    column: str = param(
        "", "Column", "The numbers to correlate with.", picks=Picks.NUMERIC_COLUMN, unset="choose…"
    )
    feature: str = param("", "Or feature", "Takes the column's place.", picks=Picks.FEATURE)
    method: Literal["pearson", "spearman"] = param(
        "pearson", "Method", "Spearman's uses ranks, which resists outliers."
    )
    at: str = time_point_parameter()

    def examine(self, cohort: Observations, context: Context) -> AnalysisResult:
        name, numbers = self._numbers(cohort.study)
        known = cohort.only(np.isfinite(numbers))

        def is_enough(part: Observations) -> bool:
            return part.subjects_in(part.rows) >= _FEWEST and bool(np.ptp(numbers[part.rows]) > 0)

        if not is_enough(known):
            raise NotApplicable(
                f"A correlation needs four subjects whose '{name}' is known and varies."
            )
        points = per_time_point(known, np.full(len(numbers), "", object), self.at, is_enough)
        found = [
            self._correlated(name + suffix, part, numbers, context.part(place, len(points)))
            for place, (suffix, part) in enumerate(points.items())
        ]
        (main, design), short = found[0], self.method.capitalize()
        method = Procedure(short, f"{short}'s correlation", self.method == "spearman")
        sentence = (
            f"{method.long} of each feature with {main.name} was computed over "
            f"{count(len(main.layout.units), 'subject')}, on the {cohort.study.scale.name} scale."
        )
        return self.result(
            cohort, [contrast for contrast, _ in found], design, method, [sentence], {}
        )

    def _numbers(self, study: Study) -> tuple[str, Floats]:
        """What is correlated with, by row of the study."""
        if self.feature:
            if self.feature not in study.features.index:
                raise NotApplicable(
                    f"No feature '{self.feature}' is left after the steps. "
                    f"{suggestion(self.feature, study.features.index)}"
                )
            one = study.take_features(study.features.index == self.feature)
            each = np.arange(len(study.samples))
            return str(one.features["label"].iloc[0]), Units(each, each).values(one)[:, 0]
        if not self.column:
            raise NotApplicable("Choose a numeric column or a feature to correlate with.")
        return self.column, study.numbers(self.column)

    def _correlated(
        self, name: str, cohort: Observations, numbers: Floats, context: Context
    ) -> tuple[Contrast, Design]:
        study, units = cohort.study, cohort.units()
        x, terms = units.mean(numbers[units.rows]), cohort.terms(units)
        line = np.column_stack([x - x.mean(), np.ones(len(x))])
        require_estimable(f"'{name}'", line, np.eye(1, 2), {cohort.removed.phrase: terms})
        design = Design(np.hstack([line, terms]), np.eye(1, 2 + terms.shape[1]))
        values = units.values(study, context.progress)
        counts = cohort.counts(units, np.zeros(len(units), int), values)
        ranked = self.method == "spearman"
        work = partial(_partial_r, x=x, nuisance=design.matrix[:, 1:], ranked=ranked)
        r: Estimate = in_blocks(work, values, BLOCK_CELLS // len(x), context.progress)
        # Fisher's z; ranks make its variance about 6% larger (Fieller et al. 1957).
        reach = Z_95 * np.sqrt(nanstats.ratio(1.06 if ranked else 1, r.df - 1))
        z = np.arctanh(r.value)
        contrast = self.contrast(
            name,
            cohort,
            ContrastUnits(units, codes(cohort.subjects[units.first]), name, numbers=x),
            design,
            r.t_test(),
            {"r": r.value, "r_low": np.tanh(z - reach), "r_high": np.tanh(z + reach)},
            f"{self.method.capitalize()}'s r with {name}",
            details={"n_samples": counts.measured[:, 0].astype(int)},
            reasons={
                "fewer than four values": counts.used[:, 0] < _FEWEST,
                "it is the chosen feature": study.features.index == self.feature,
            },
            flags=mostly_undetected(counts, ["samples"], [0]),
        )
        return contrast, design

    def sentence(self) -> str:
        return f"Each feature was correlated with '{self.feature or self.column}'."


def _partial_r(values: Floats, x: Floats, nuisance: Floats, ranked: bool) -> Estimate:
    """x is taken afresh over the rows that each feature has."""
    sides = [np.where(np.isnan(values), np.nan, x[:, None]), values]
    if ranked:
        sides = [ranks(side) for side in sides]
    a, b = (np.nan_to_num(residuals(nuisance, side), copy=False) for side in sides)
    products = [np.einsum("ij,ij->j", *pair) for pair in ((a, b), (a, a), (b, b))]
    r = nanstats.ratio(products[0], np.sqrt(products[1] * products[2])).clip(-1 + 1e-16, 1 - 1e-16)
    df = nanstats.count(values) - 1.0 - np.linalg.matrix_rank(nuisance)
    return Estimate(r, np.sqrt(nanstats.ratio(1 - r**2, df)), df)
