"""How many samples a comparison of two groups needs, at a false discovery rate.

Power is the expected share of the truly changed features that are found. Benjamini and
Hochberg's cut-off for p depends on how many features pass it, and that number on the cut-off;
the two are solved together (after Jung 2005, Bioinformatics 21:3097).
"""

from bisect import bisect_left
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd

from metabodesk.core.analyses.univariate.compare import Compare
from metabodesk.core.analyses.univariate.findings import Comparison
from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.inference.linear_model import fit_linear
from metabodesk.core.numerics.inference.moderation import moderate
from metabodesk.core.planning.peaks import log2_sd, rsd_of
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.recipe.parameters import Settings, param
from metabodesk.core.recipe.processed import Processed
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.wording import count

MOST_SAMPLES = 10_000
_TYPED = {"variances": ("typed",)}
_SD_NODES, _WELCH_NODES, _POINTS = 40, 5, 24
_WELCH_IS_STUDENT = 30  # from this size of equal groups


@dataclass(frozen=True, kw_only=True)
class PowerQuestion(Settings):
    variances: Literal["typed", "from_the_study"] = param(
        "typed", "Variances", "One typed RSD, or each feature's own in the processed study."
    )
    fold_change: float = param(
        1.5, "Fold change", "The change to be found, up or down.", low=1.001, high=1000
    )
    fdr: float = param(
        5.0, "False discoveries", "The false discovery rate.", low=0.001, high=50, unit="%"
    )
    power: float = param(
        80.0, "Power", "The share of the changed features to be found.", low=1, high=99, unit="%"
    )
    changed: float = param(
        10.0, "Changed", "The features that truly change.", low=0.001, high=100, unit="%"
    )
    rsd: float = param(
        35.0,
        "RSD",
        "Biological and technical together, within a group or, if paired, within a subject.",
        low=0.1,
        high=1000,
        unit="%",
        when=_TYPED,
    )
    features: int = param(1000, "Features", "How many are tested.", low=1, high=10**7, when=_TYPED)
    paired: bool = param(False, "Paired", "Each subject is measured in both groups.", when=_TYPED)


@dataclass(frozen=True, eq=False)
class FeatureSds:
    """Equally likely standard deviations of log2 values. If paired, of differences / √2."""

    sds: Floats
    features: int
    paired: bool
    source: str  # a sentence


@dataclass(frozen=True, eq=False)
class PowerCurves:
    question: PowerQuestion
    spread: FeatureSds
    needed: int | None  # in each group; None if over MOST_SAMPLES
    table: pd.DataFrame  # fold_change, samples, power

    @property
    def unit(self) -> str:
        return "pairs" if self.spread.paired else "samples a group"

    @property
    def summary(self) -> str:
        asked = self.question
        size = f"{self.needed:,}" if self.needed else f"Over {MOST_SAMPLES:,}"
        return (
            f"{size} {self.unit} are needed to find {asked.power:g}% of "
            f"{asked.fold_change:g}-fold changes at a false discovery rate of {asked.fdr:g}%"
        )


def comparison_of(recipe: Recipe) -> Compare:
    """The recipe's first comparison of groups, else the default one."""
    own = (each for each in recipe.analyses if isinstance(each, Compare) and each.enabled)
    return replace(next(own, Compare()), optional=False)


def pilot_spread(
    processed: Processed, compare: Compare, progress: Progress = UNWATCHED
) -> FeatureSds:
    """What the comparison leaves unexplained; without groups, all the variation."""
    processed.check()
    if len(processed.study.levels(compare.column)) < 2:
        compare = Compare(test="one_sample", subject=compare.subject)
    result = Pipeline().analyse(processed, compare, progress).result
    if (found := result.diagnostic(Comparison)) is None:
        raise NotApplicable(f"This study cannot serve as a pilot. {result.outcome}")
    design = found.design
    logs = design.response(found.main.layout.units.values(found.cohort.study, logs=True))
    fit = fit_linear(design.matrix, logs)
    usable = (fit.df > 0) & (fit.variance > 0)
    if not usable.any():
        raise NotApplicable("No feature of this study has a variance. Type an RSD instead.")
    # A small pilot's variances scatter more than the true ones, and the moderated ones less.
    # Draws from each feature's posterior have the right scatter.
    variance, df = moderate(fit.variance[usable], fit.df[usable])
    shape = (max(20_000 // len(df), 1), len(df))
    drawn = variance * df / np.random.default_rng(0).chisquare(df, shape) / (1 + design.paired)
    present = nanstats.count(logs)[usable] / len(logs)  # expect the same gaps again
    sds = np.quantile(np.sqrt(drawn / present), _midpoints(_SD_NODES))
    source = (
        f"From {count(len(logs), 'pair' if design.paired else 'sample')} and "
        f"{count(usable.sum(), 'feature')} after the recipe, with a median RSD of "
        f"{rsd_of(float(np.median(sds))):.0f}% within {'subjects' if design.paired else 'groups'}."
    )
    return FeatureSds(sds, int(usable.sum()), design.paired, source)


def power_curves(
    question: PowerQuestion, pilot: FeatureSds | None = None, progress: Progress = UNWATCHED
) -> PowerCurves:
    """Power against size at the fold change that was asked for, a smaller and a larger one."""
    if question.variances == "typed":
        source = (
            f"For {count(question.features, 'feature')}, each with an RSD of {question.rsd:g}%."
        )
        sds = np.array([log2_sd(question.rsd)])
        spread = FeatureSds(sds, question.features, question.paired, source)
    elif pilot is None:
        raise NotApplicable("There is no study to take variances from. Open one, or type an RSD.")
    else:
        spread = pilot

    def suffices(size: int) -> bool:
        progress.doing("Finding the size")()
        return average_power(question, spread, size) >= question.power / 100

    needed = 2 + bisect_left(range(2, MOST_SAMPLES + 1), True, key=suffices)
    largest = max(2 * min(needed, MOST_SAMPLES), 12)
    grid = np.linspace(2**0.5, largest**0.5, _POINTS) ** 2  # dense where the curves are steep
    sizes = sorted({*map(round, grid.tolist()), min(needed, MOST_SAMPLES)})
    others = (float(f"{1 + factor * (question.fold_change - 1):.4g}") for factor in (0.5, 2))
    folds = sorted({question.fold_change, *(fold for fold in others if 1.001 <= fold <= 1000)})
    rows: list[tuple[float, int, float]] = []
    for fold, size in product(folds, sizes):
        progress.doing("Computing power")(len(rows) / len(folds) / len(sizes))
        rows.append((fold, size, average_power(replace(question, fold_change=fold), spread, size)))
    table = pd.DataFrame(rows, columns=["fold_change", "samples", "power"])
    return PowerCurves(question, spread, needed if needed <= MOST_SAMPLES else None, table)


def average_power(question: PowerQuestion, spread: FeatureSds, size: int) -> float:
    """Of Welch's test with `size` samples a group, or of the paired test with as many pairs."""
    from scipy.special import betaincinv, nctdtr, stdtr, stdtrit

    df = (size - 1) * (1 if spread.paired else 2)
    assumed_df = np.array([float(df)])
    if not spread.paired and size < _WELCH_IS_STUDENT:
        # With equal groups Welch's statistic is Student's. Only its degrees of freedom vary, with
        # one group's share of the summed variances, which is independent of the statistic.
        share = betaincinv(df / 4, df / 4, _midpoints(_WELCH_NODES) / 2)
        assumed_df = (size - 1) / (share**2 + (1 - share) ** 2)
    shift = np.log2(question.fold_change) * np.sqrt(size / 2) / spread.sds[:, None]
    changed = max(spread.features * question.changed / 100, 1)
    cutoff = rate = question.fdr / 100
    for _ in range(200):
        critical = -stdtrit(assumed_df, cutoff / 2)
        missed = nctdtr(df, shift, critical)  # NaN only far in a tail
        power = float(1 - np.where(np.isnan(missed), critical > shift, missed).mean())
        false = (spread.features - changed) * 2 * stdtr(df, -critical).mean()
        # A feature that passes is itself one of the discoveries.
        previous, cutoff = cutoff, rate * (1 + (changed - 1) * power + false) / spread.features
        if cutoff > 0.999 * previous:
            break
    return power


def _midpoints(number: int) -> Floats:
    return (np.arange(number) + 0.5) / number
