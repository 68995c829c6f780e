"""Sets the results of several contrasts and analyses side by side."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import pandas as pd

from metabodesk.core.analyses.models.base import Model
from metabodesk.core.analyses.sets.contrasts import FeatureSets, OfContrasts
from metabodesk.core.analyses.univariate.review import Review
from metabodesk.core.errors import NotApplicable
from metabodesk.core.headings import heading
from metabodesk.core.recipe.analysis import Analysis, AnalysisContext, AnalysisResult
from metabodesk.core.recipe.parameters import param
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, numbered, suggestion


@dataclass(frozen=True, eq=False)
class Overlaps:
    hits: pd.DataFrame  # features x contrasts, true or false
    columns: pd.DataFrame  # features x every numeric result, as `compare: p`
    axes: tuple[str, str]  # the two of those to show first
    titles: dict[str, str]  # for each of the columns, as `Compare groups: p`


def intersections(hits: pd.DataFrame) -> dict[tuple[bool, ...], tuple[str, ...]]:
    """The features that are hits of exactly these contrasts, the largest group first."""
    found = defaultdict[tuple[bool, ...], list[str]](list)
    some = hits[hits.any(axis=1)]
    for feature, pattern in zip(some.index.tolist(), some.to_numpy().tolist(), strict=True):
        found[tuple(pattern)].append(feature)
    order = sorted(found, key=lambda pattern: (len(found[pattern]), pattern), reverse=True)
    return {pattern: tuple(found[pattern]) for pattern in order}


@dataclass(frozen=True, kw_only=True)
class Overlap(OfContrasts):
    """Shows which hits the recipe's contrasts share, and plots any result against another.

    A feature that is a hit of one contrast and not of another need not differ between them. An
    interaction in a linear model tests that.
    """

    kind: ClassVar = "overlap"
    title: ClassVar = "Overlap of results"
    citations: ClassVar = ("Lex A et al. (2014) IEEE Trans Vis Comput Graph 20:1983",)
    slow: ClassVar = True

    x: str = param("", "Across", "The result to plot first, such as compare: p.", advanced=True)
    y: str = param("", "Up", "The result to plot against it, such as plsda: vip.", advanced=True)
    others: tuple[Analysis, ...] = ()

    def among(self, analyses: tuple[Analysis, ...]) -> Self:
        # Slow checks of quality have no result by feature that would repay the wait.
        others = tuple(
            each
            for each in analyses
            if each.enabled
            and not isinstance(each, Review)
            and (isinstance(each, Model) or not each.slow)
        )
        return replace(super().among(analyses), others=others)

    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult:
        contrasts = self.chosen_contrasts(context)
        hits = pd.DataFrame(
            {name: contrast.hits for name, (_, contrast) in contrasts.items()}, study.features.index
        )
        groups = intersections(hits)
        names = [" & ".join(hits.columns[list(pattern)]) for pattern in groups]
        labels = study.features["label"]
        shared = pd.DataFrame(
            {
                "size": [len(features) for features in groups.values()],
                "contrasts": [sum(pattern) for pattern in groups],
                "features": ["; ".join(labels[list(features)]) for features in groups.values()],
            },
            pd.Index(names, name="hit only in"),
        )
        columns, titles = self._columns(study, context)
        times = hits.sum(axis=1)
        outcome = f"{count((times > 0).sum(), 'hit')} of {count(len(contrasts), 'contrast')}"
        return AnalysisResult(
            outcome=outcome + f", {(times > 1).sum():,} in several" * (len(contrasts) > 1),
            tables={"": hits.assign(contrasts=times), "intersections": shared},
            diagnostics=(
                Overlaps(hits, columns, self._axes(list(columns.columns)), titles),
                FeatureSets(dict(zip(names, groups.values(), strict=True))),
            ),
        )

    def _columns(
        self, study: Study, context: AnalysisContext
    ) -> tuple[pd.DataFrame, dict[str, str]]:
        titles = {}
        parts, analyses = [], dict.fromkeys([*self.comparisons(context), *self.others])
        for place, analysis in enumerate(analyses):
            progress = context.part(place, len(analyses)).progress
            done = context.pipeline.analyse(context.processed, analysis, progress)
            for name, table in done.tables.items():
                if table.index.name == "feature" and table.index.is_unique:
                    numbers = table.select_dtypes("number").dropna(axis=1, how="all")
                    parts.append(numbers.reindex(study.features.index).add_prefix(f"{name}: "))
                    source = name.replace(analysis.table_name(), "", 1).replace("_", " ")
                    for column in numbers.columns:
                        titles[f"{name}: {column}"] = (
                            f"{analysis.shown_name}{source}: {heading(column)}"
                        )
        return pd.concat(parts, axis=1), dict(
            zip(titles, numbered([*titles.values()]), strict=True)
        )

    def _axes(self, names: list[str]) -> tuple[str, str]:
        for wanted in filter(None, (self.x, self.y)):
            if wanted not in names:
                raise NotApplicable(f"No result '{wanted}'. {suggestion(wanted, names)}")

        def first(*endings: str, besides: str = "") -> str:
            others = [name for name in names if name != besides]
            return next((n for end in endings for n in others if n.endswith(end)), others[0])

        x = self.x or first(": p", besides=self.y)
        return x, self.y or first(": vip", ": importance", ": p", ": log2_fc", besides=x)

    def sentence(self) -> str:
        return "The hits of the contrasts were intersected."
