"""Correlations and partial correlations among chosen features."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from metabodesk.core.analyses.sets.contrasts import FeatureSets
from metabodesk.core.analyses.univariate.compare import Compare
from metabodesk.core.analyses.univariate.factors import Factor, holds_numbers
from metabodesk.core.analyses.univariate.findings import Contrast
from metabodesk.core.analyses.univariate.observations import Observations, Units
from metabodesk.core.analyses.univariate.review import Review
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.inference.estimates import Estimate
from metabodesk.core.numerics.inference.linear_model import residuals
from metabodesk.core.numerics.inference.multiple_testing import adjust
from metabodesk.core.numerics.inference.ranks import ranks
from metabodesk.core.recipe.analysis import AnalysisContext, AnalysisResult
from metabodesk.core.recipe.parameters import Picks, param
from metabodesk.core.study.requirements import STUDY_SAMPLES
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing

MOST_FEATURES = 200
_FEWEST_DF = 2


@dataclass(frozen=True, eq=False)
class Graph:
    features: pd.Index[str]
    r: Floats  # (features, features)
    linked: Mask  # likewise
    measure: str
    contrast: Contrast | None  # whose hits colour the nodes


@dataclass(frozen=True, kw_only=True)
class Network(Review):
    """Draws the correlations or partial correlations among chosen features.

    A subject's samples are averaged first. Features that all differ between groups correlate for
    that reason alone: adjust for the group to see what remains.
    """

    kind: ClassVar = "network"
    title: ClassVar = "Correlation network"
    requires: ClassVar = (STUDY_SAMPLES,)
    implicit: ClassVar = False
    slow: ClassVar = False

    features: tuple[str, ...] = param(
        (),
        "Features",
        "By default the first test's strongest or, without a test, the most variable.",
        picks=Picks.FEATURE,
        unset="strongest",
    )
    top: int = param(
        25, "How many", "Of the strongest.", low=2, high=MOST_FEATURES, when={"features": ((),)}
    )
    method: Literal["pearson", "spearman", "partial"] = param(
        "pearson", "Method", "A partial correlation is what the other features do not explain."
    )
    covariates: tuple[str, ...] = param(
        (), "Adjust for", "Sample columns, such as the group.", picks=Picks.SAMPLE_COLUMN
    )
    min_r: float = param(0.3, "Minimum |r|", "Weaker links are not drawn.", low=0, high=1)
    q_limit: float = param(0.05, "Highest q", "Of a link.", low=0, high=1, advanced=True)

    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult:
        cohort, contrast = Compare().observations(context), None
        with suppress(NotApplicable):
            contrast = next(iter(self.comparisons(context).values())).main
        values, design = self._by_subject(cohort)
        free = len(design) - np.linalg.matrix_rank(design) - 1
        columns = self._chosen(study, cohort, values, contrast, free)
        context.progress(0.5)
        r, df = self._correlations(values[:, columns], design)
        first, second = np.triu_indices(len(columns), 1)
        pair_r, df = r[first, second], df[first, second]
        p = Estimate(pair_r, np.sqrt(nanstats.ratio(1 - pair_r**2, df)), df).t_test().p
        q = adjust(p)
        is_link = (q <= self.q_limit) & (np.abs(pair_r) >= self.min_r)
        linked = np.zeros(r.shape, bool)
        linked[first, second] = linked[second, first] = is_link
        ids = study.features.index[columns]
        pairs = {f"{a} ~ {b}": (a, b) for a, b in zip(ids[first], ids[second], strict=True)}
        figures = {"first": ids[first], "second": ids[second], "r": pair_r, "df": df, "p": p}
        table = pd.DataFrame(figures | {"q": q, "link": is_link})
        measure = f"{self.method.capitalize()} correlation"
        which = "chosen" if self.features else "most variable"
        which = f"strongest (in {contrast.name})" if contrast and not self.features else which
        adjusted = f", adjusted for {listing(self.covariates)}" * bool(self.covariates)
        return AnalysisResult(
            outcome=f"{count(is_link.sum(), 'link')} among {count(len(ids), 'feature')}",
            tables={"": table.set_axis(pd.Index(list(pairs), name="pair"))},
            warnings=self._warnings(contrast, columns),
            diagnostics=(Graph(ids, r, linked, measure, contrast), FeatureSets(pairs)),
            sentence=f"{measure}s among the {len(ids)} {which} features were computed over "
            f"{count(len(design), 'subject')}{adjusted}. Links had |r| ≥ {self.min_r:g} and a "
            f"Benjamini-Hochberg q ≤ {self.q_limit:g}.",
        )

    def _warnings(self, contrast: Contrast | None, columns: Ints) -> dict[str, str]:
        if contrast is None or contrast.layout.column in self.covariates or self.features:
            return {}
        return {
            "selected": f"These features were picked for how they vary with "
            f"{contrast.layout.column}, which alone can link them. Adjust for it to see the rest."
        }

    def _by_subject(self, cohort: Observations) -> tuple[Floats, Floats]:
        """The subjects' values, and the terms to take out of them."""
        study = cohort.study
        for name in self.covariates:
            cohort = cohort.only(Factor.of(cohort, name, holds_numbers(study, name)).known)
        if cohort.subjects_in(cohort.rows) < _FEWEST_DF + 2:
            raise NotApplicable("A correlation needs four subjects, with all covariates known.")
        units = replace(cohort, time_column=None).units()
        each = Units(units.rows, np.arange(len(units.rows)))
        factors = (Factor.of(cohort, n, holds_numbers(study, n)) for n in self.covariates)
        terms = (units.mean(factor.coded(each))[:, 1:] for factor in factors)
        design = np.column_stack([np.ones(len(units)), *terms, cohort.terms(units)])
        return units.values(study), design

    def _chosen(
        self, study: Study, cohort: Observations, values: Floats, main: Contrast | None, free: int
    ) -> Ints:
        spread = np.nan_to_num(nanstats.sd(values)).round(9)
        usable = (spread > 0) & (nanstats.count(values) > _FEWEST_DF + 1)
        columns: Ints
        if self.features:
            ids = list(dict.fromkeys(self.features))
            columns = study.features.index.get_indexer(pd.Index(ids))
            if gone := [name for name, place in zip(ids, columns, strict=True) if place < 0]:
                raise NotApplicable(f"The steps have left no feature {listing(gone)}. Choose anew.")
            columns = columns[usable[columns]]
        else:
            columns = main.strongest() if main else np.argsort(-spread, kind="stable")
            most = min(self.top, free // 2 + 1) if self.method == "partial" else self.top
            columns = columns[(usable & ~cohort.is_copy)[columns]][:most]
        if not 2 <= len(columns) <= MOST_FEATURES:
            raise NotApplicable(f"Choose from 2 to {MOST_FEATURES} features whose values vary.")
        return columns

    def _correlations(self, values: Floats, design: Floats) -> tuple[Floats, Floats]:
        """Each pair's r over the subjects that have both, and its degrees of freedom."""
        is_ranked, terms = self.method == "spearman", np.linalg.matrix_rank(design)
        left = pd.DataFrame(residuals(design, ranks(values) if is_ranked else values))
        seen = left.notna().to_numpy(float)
        df = seen.T @ seen - 1 - terms
        if self.method != "partial":
            r = left.corr("spearman" if is_ranked and terms == 1 else "pearson").to_numpy()
        else:
            # Correlations over different subjects would not fit together.
            whole = ~np.isnan(values).any(1)
            df = np.full(df.shape, whole.sum() + 1.0 - terms - values.shape[1])
            if df[0, 0] < _FEWEST_DF:
                raise NotApplicable(
                    f"Partial correlations need more subjects than features, and {whole.sum()} "
                    f"have a measured value of all {values.shape[1]}. Choose fewer features."
                )
            r = _partial(residuals(design[whole], values[whole]))
        return np.where(df >= _FEWEST_DF, r.clip(-1 + 1e-15, 1 - 1e-15), np.nan), df

    def sentence(self) -> str:
        return "Correlations among features were drawn as a network."


def _partial(left: Floats) -> Floats:
    scaled = np.nan_to_num(nanstats.ratio(left, np.linalg.norm(left, axis=0)))
    if np.linalg.matrix_rank(scaled, 1e-6) < left.shape[1]:
        raise NotApplicable("Some of these features repeat each other. Choose only one of those.")
    precision = np.linalg.inv(scaled.T @ scaled)
    partial: Floats = -precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal()))
    return partial
