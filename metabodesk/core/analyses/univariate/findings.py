"""What the feature-by-feature analyses hand to their views."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from metabodesk.core.analyses.univariate.observations import Observations, Units
from metabodesk.core.analyses.univariate.series import Series
from metabodesk.core.numerics.arrays import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class ContrastUnits:
    """The units behind a contrast, as a plot lays them out: in groups, or along a number."""

    units: Units
    subjects: Ints
    column: str  # the sample column that defines the groups, or the name of the number
    groups: Ints | None = None
    names: tuple[str, ...] = ()
    numbers: Floats | None = None
    cells: tuple[tuple[str, str], ...] = ()  # each group's levels, if two factors are crossed
    second_column: str = ""


@dataclass(frozen=True, eq=False)
class Design:
    """The plain linear model nearest to a test, for checks of its residuals."""

    matrix: Floats  # (units, terms); (pairs, terms) if paired
    hypothesis: Floats  # (contrasts, terms)
    paired: bool = False  # the model is of the second half of the units minus the first
    series: Series | None = None  # where errors may be correlated over time

    def response(self, values: Floats) -> Floats:
        """What is modelled, from the units' values."""
        return pair_differences(values) if self.paired else values


def pair_differences(values: Floats) -> Floats:
    half = len(values) // 2
    return values[half:] - values[:half]


@dataclass(frozen=True, eq=False)
class Contrast:
    """One question put to every feature."""

    name: str
    table: pd.DataFrame  # by feature, with `p`, `q`, `note` and the column `effect`
    effect: str
    axis: str  # what `effect` means
    hits: Mask
    sparse: Mask  # mostly not detected in a group
    layout: ContrastUnits
    design: Design  # with a row for each unit, even where they are paired
    null_share: float  # pi0
    pair: tuple[int, int] | None = None  # the groups of a post-hoc test

    def strongest(self) -> Ints:
        """The tested features' places: hits first, and then by p."""
        p = self.table["p"].to_numpy()
        return np.lexsort((p, ~self.hits))[: np.count_nonzero(~np.isnan(p))]


@dataclass(frozen=True)
class Procedure:
    short: str  # for the card
    long: str  # for the methods text
    ranked: bool = False
    own_variances: bool = False
    on_logs: bool = False  # whatever the study's scale
    remark: str = ""
    warnings: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Comparison:
    contrasts: tuple[Contrast, ...]  # the main one first
    design: Design  # of the main one
    cohort: Observations  # with the values that were tested
    test: Procedure
    q_limit: float
    fold_limit: float

    @property
    def main(self) -> Contrast:
        return self.contrasts[0]

    @property
    def p_limit(self) -> float:
        """The p that the weakest hit could rise to and still pass; NaN without hits."""
        passing = self.main.table[self.main.table["q"] <= self.q_limit]
        if passing.empty:
            return np.nan
        p, q = passing["p"].max(), passing["q"].max()
        return float(p * self.q_limit / q if q else self.q_limit / self.main.table["p"].count())
