"""Runs the test that was asked for, in the form that the groups' design needs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Literal

import numpy as np

from metabodesk.core.analyses.univariate.base import Univariate
from metabodesk.core.analyses.univariate.bayes_factor import log10_bayes_factor
from metabodesk.core.analyses.univariate.columns import (
    Change,
    Columns,
    change_columns,
    mostly_undetected,
    too_few,
    undetected,
)
from metabodesk.core.analyses.univariate.estimable import require_estimable
from metabodesk.core.analyses.univariate.findings import Contrast, Procedure
from metabodesk.core.analyses.univariate.grouping import (
    MIXED_MODEL,
    Estimated,
    Fitted,
    Grouping,
    GroupModel,
    Variances,
)
from metabodesk.core.analyses.univariate.observations import OnBothScales
from metabodesk.core.analyses.univariate.studentized_range import tukey_test
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.numerics.inference.estimates import Significance
from metabodesk.core.numerics.inference.group_means import Pooled, Welch, moments
from metabodesk.core.numerics.inference.linear_model import LinearFit
from metabodesk.core.numerics.inference.multiple_testing import holm
from metabodesk.core.numerics.inference.ranks import RankedGroups, auc, ranks, signed_rank
from metabodesk.core.recipe.context import Context

MOST_FOR_ALL_PAIRS = 12


def pairs_of(groups: int) -> list[tuple[int, int]]:
    """All pairs or, among very many groups, those with the reference."""
    every = combinations(range(groups), 2)
    return [pair for pair in every if groups <= MOST_FOR_ALL_PAIRS or pair[0] == 0]


@dataclass(frozen=True)
class Approach:
    variances: Variances | None = "own"  # None is the default test
    ranked: bool = False
    statistic: Literal["t", "F"] = "t"  # of two groups
    prior_width: float | None = None  # asks for a Bayes factor
    expected: float = 1.0  # the intensity that a single group is tested against


class GroupTest:
    def __init__(self, grouping: Grouping, method: Approach, context: Context) -> None:
        self.grouping, self.method, self.study = grouping, method, grouping.cohort.study
        self.k, self.progress = len(grouping.names), context.part(2, 3).progress
        self._require_estimable()
        self.values = values = grouping.units.values(self.study, context.part(0, 3).progress)
        counted = values if method.variances else None
        self.counts = grouping.cohort.counts(grouping.units, grouping.groups, counted)
        fitting = context.part(1, 3).progress
        self.moments = moments(values, grouping.groups, fitting)
        log2_expected = 0.0
        if self.k == 1:
            values -= self.study.scale.from_linear(np.array([method.expected]))
            log2_expected = np.log2(method.expected)
        self.default, variances = None, method.variances
        if variances is None:
            self.default = grouping.default_model(fitting)
            self.model: GroupModel = Fitted(self.default, np.eye(self.k))
            self.models = OnBothScales[GroupModel](
                Pooled.of(self.moments), self.model, self.default.to_log2
            )
        else:
            self.model = grouping.model(values, variances, fitting, self.moments)
            self.models = OnBothScales.of(
                grouping.cohort,
                grouping.units,
                self.model,
                lambda logs: grouping.model(logs - log2_expected, variances, fitting),
            )
        # The classical rank tests have no place for covariates or for partial pairing.
        self.classical = not grouping.terms.size and grouping.pairing != "mixed"
        self.ranked = None
        if method.ranked and not self.classical:
            self.model = grouping.model(ranks(values, fitting), "pooled", fitting)
        elif method.ranked and grouping.pairing == "independent":
            self.ranked = RankedGroups(moments(ranks(values, fitting), grouping.groups, fitting))

    def _require_estimable(self) -> None:
        grouping, design = self.grouping, self.grouping.design
        if grouping.terms.size:
            split = design.matrix.shape[1] - grouping.terms.shape[1]
            require_estimable(
                f"'{grouping.column}'",
                design.matrix[:, :split],
                design.hypothesis[:, :split],
                {grouping.cohort.removed.phrase: design.matrix[:, split:]},
                grouping.subjects if grouping.pairing == "mixed" else None,
            )

    @property
    def procedure(self) -> Procedure:
        if self.default:
            return self.default.procedure(np.eye(self.k)[1:] - np.eye(self.k)[0])
        short, long = self._names()
        return Procedure(short, long, self.method.ranked, self._own_variances)

    @property
    def _own_variances(self) -> bool:
        return isinstance(self.model, Welch | Estimated) and not self.method.ranked

    def _names(self) -> tuple[str, str]:
        method, pairing, many = self.method, self.grouping.pairing, self.k > 2
        if method.ranked and self.classical:
            if pairing != "independent":
                return "Wilcoxon", "the Wilcoxon signed-rank test"
            if many:
                return "Kruskal-Wallis", "the Kruskal-Wallis test, then Dunn's test (Holm-adjusted)"
            if method.statistic == "F":
                return "Kruskal-Wallis", "the Kruskal-Wallis test"
            return "Mann-Whitney", "the Mann-Whitney U test"
        moderation = "moderated " if method.variances == "moderated" else ""
        if pairing == "mixed":
            short, long = MIXED_MODEL.short, MIXED_MODEL.long
        elif pairing != "independent":
            form = moderation + ("paired" if pairing == "paired" else "one-sample")
            short, long = f"{form} t", f"a {form} t-test"
        elif self._own_variances and (many or method.statistic == "F"):
            short, long = "Welch's ANOVA", "Welch's analysis of variance"
        elif many or method.statistic == "F":
            short, long = f"{moderation}ANOVA", f"{moderation}analysis of variance"
        elif moderation:
            short, long = "moderated t", "the moderated t-test"
        else:
            short = "Welch" if self._own_variances else "Student"
            long = f"{short}'s t-test"
        if method.ranked:
            short, long = f"{short} on ranks", f"{long}, applied to ranks"
        if many:
            after = "the Games-Howell" if self._own_variances else "Tukey's"
            long += f", then {after} test"
        return short, long

    def change(self, first: int, second: int) -> Change:
        names, models = self.grouping.names, self.models
        if self.k == 1:
            name = f"{names[0]} / {self.method.expected:g}"
        else:
            name = f"{names[second]} / {names[first]}"
        log2 = models.logs.difference(first, second).times(models.to_log2)
        plain = None
        if self.k > 1 and (self.default or not self.classical):
            plain = self._plain_means[:, second] - self._plain_means[:, first]
        return Change(name, models.tested.difference(first, second), log2, plain)

    @cached_property
    def _plain_means(self) -> Floats:
        logs = self.grouping.cohort.plain_logs(self.grouping.units)
        if self.grouping.pairing == "paired":  # only complete pairs
            logs += 0 * np.roll(logs, len(logs) // 2, axis=0)
        return moments(logs, self.grouping.groups).mean

    def main(self, owner: Univariate, suffix: str = "") -> Contrast:
        """Two groups' difference, one group's mean, or whether any of several groups differ."""
        names, everyone = self.grouping.names, range(self.k)
        changes = [self.change(0, other) for other in range(1, max(self.k, 2))]
        if self.k > 2:
            evidence = self.ranked.kruskal_wallis() if self.ranked else self.model.overall()
            name, axis = f"{self.k} groups", f"Largest log2 fold change against {names[0]}"
        else:
            evidence = self._two_group_evidence()
            name, axis = changes[0].name, f"log2 fold change, {changes[0].name}"
        details = self._effect_sizes()
        if self.method.prior_width:
            details = self._bayes_factor(self.method.prior_width) | details
        details |= {f"mean_{names[g]}": self.moments.mean[:, g] for g in everyone}
        details |= {f"n_{names[g]}": self.counts.measured[:, g].astype(int) for g in everyone}
        return owner.contrast(
            name + suffix,
            self.grouping.cohort,
            self.grouping.layout,
            self.grouping.design_of(everyone),
            evidence,
            change_columns(self.study, changes),
            axis + suffix,
            details=details,
            reasons=self._reasons(everyone),
            flags=mostly_undetected(self.counts, names, everyone),
        )

    def post_hoc(self, owner: Univariate, suffix: str = "") -> list[Contrast]:
        """Each pair of three or more groups."""
        pairs = pairs_of(self.k) if self.k > 2 else []
        contrasts: list[Contrast] = []
        for pair, (evidence, post_hoc_p) in zip(pairs, self._pair_evidence(pairs), strict=True):
            self.progress(len(contrasts) / len(pairs))
            change = self.change(*pair)
            contrasts.append(
                owner.contrast(
                    change.name + suffix,
                    self.grouping.cohort,
                    self.grouping.layout,
                    self.grouping.design_of(pair),
                    evidence,
                    change_columns(self.study, [change]),
                    f"log2 fold change, {change.name}{suffix}",
                    reasons=self._reasons(pair),
                    flags=mostly_undetected(self.counts, self.grouping.names, pair),
                    pair=pair,
                    post_hoc_p=post_hoc_p,
                )
            )
        return contrasts

    def _two_group_evidence(self) -> Significance:
        if self.default:
            return self.model.overall()
        as_f = self.method.statistic == "F" and self.grouping.pairing == "independent"
        if self.ranked:
            return self.ranked.kruskal_wallis() if as_f else self.ranked.mann_whitney()
        if self.method.ranked and self.classical:
            return signed_rank(self.grouping.design.response(self.values), self.progress)
        return self.model.overall() if as_f else self.model.difference(0, 1).t_test()

    def _pair_evidence(
        self, pairs: list[tuple[int, int]]
    ) -> Iterator[tuple[Significance, Floats | None]]:
        """Each pair's own test and, of a named test, the p that allows for the other pairs."""
        if self.ranked and pairs:
            tests = [self.ranked.dunn(*pair) for pair in pairs]
            yield from zip(tests, holm(np.array([test.p for test in tests])), strict=True)
            return
        each, groups = np.eye(self.k), (self.counts.used >= 1 + self._own_variances).sum(1)
        for first, second in pairs:
            if self.default:
                yield self.default.joint(each[[second]] - each[first]), None
            else:
                difference = self.model.difference(first, second)
                yield difference.t_test(), tukey_test(difference, groups).p

    def _reasons(self, among: Sequence[int]) -> dict[str, Mask]:
        if self.default:
            return undetected(self.counts, among)
        reasons = {
            "its values do not vary": self.moments.between + self.moments.squares.sum(1) == 0
        }
        if self.grouping.pairing == "paired":
            pairs = nanstats.count(self.grouping.design.response(self.values))
            reasons["fewer than two complete pairs"] = pairs < 2
        return reasons | too_few(self.counts, self.grouping.names, among)

    def _effect_sizes(self) -> Columns:
        """Cohen's d and the AUC; for several groups, eta squared. Neither is adjusted."""
        groups = self.moments
        if self.k > 2:
            total = groups.between + groups.squares.sum(1)
            return {"effect_size": nanstats.ratio(groups.between, total)}
        if self.grouping.pairing in ("paired", "single"):
            differences = self.grouping.design.response(self.values)
            groups = moments(differences, np.zeros(len(differences), int))
            shift: Floats = groups.mean[:, 0]
        else:
            shift = groups.mean[:, 1] - groups.mean[:, 0]
        sizes: Columns = {"effect_size": nanstats.ratio(shift, np.sqrt(Pooled.of(groups).variance))}
        if self.k == 2:
            sizes["auc"] = auc(self.values, self.grouping.groups == 1, self.progress)
        if self.grouping.pairing == "paired":
            sizes["pairs"] = groups.count[:, 0].astype(int)
        return sizes

    def _bayes_factor(self, width: float) -> Columns:
        fit = self.model.fit if isinstance(self.model, Fitted) else self.model
        assert isinstance(fit, Pooled | LinearFit)
        estimate = self.model.difference(0, 1)
        size = nanstats.ratio(fit.variance, estimate.error**2)
        test = estimate.t_test()
        log10 = log10_bayes_factor(
            test.statistic, np.where(size > 0, estimate.df, np.nan), size, width
        )
        return {"bayes_factor": 10 ** np.minimum(log10, 300), "log10_bayes_factor": log10}
