"""Shows what excluding samples and features did to the hits."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from metabodesk.core.analyses.univariate.base import Univariate
from metabodesk.core.analyses.univariate.findings import Comparison, Contrast
from metabodesk.core.analyses.univariate.fragility import weakest_link
from metabodesk.core.analyses.univariate.review import Review, comparison_on, keyed_tables
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.analysis import AnalysisContext, AnalysisResult
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.processed import Processed
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing, numbered


@dataclass(frozen=True, eq=False)
class HitChanges:
    """`table` has `status` (gained, lost, kept or empty), `q`, `q_nothing_excluded`, `p`,
    `hangs_on` and `p_without_it`."""

    name: str
    table: pd.DataFrame
    q_limit: float
    p_limit: float  # the p that a hit needs
    excluded: str  # in words; empty if nothing is
    refusal: str  # why the recipe cannot run with nothing excluded

    def number(self, status: str) -> int:
        return int((self.table["status"] == status).sum())

    @property
    def fragile(self) -> int:
        return int((self.table["hangs_on"] != "").sum())

    @property
    def summary(self) -> str:
        if self.refusal:
            return f"Without the exclusions, the comparison cannot run. {self.refusal}"
        if not self.excluded:
            return "Nothing is excluded by hand."
        gained, lost, kept = (self.number(status) for status in ("gained", "lost", "kept"))
        return (
            f"Excluding {self.excluded}: {count(gained, 'hit')} gained, {lost} lost, {kept} kept."
        )


@dataclass(frozen=True, eq=False)
class ExclusionEffects:
    by_analysis: dict[str, HitChanges]


@dataclass(frozen=True, kw_only=True)
class ExclusionEffect(Review):
    """Runs the recipe again with nothing excluded, and lists the hits that were gained and lost.

    It also flags each hit that is lost if a single sample is left out.
    """

    kind: ClassVar = "exclusion_effect"
    title: ClassVar = "Effect of exclusions"

    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult:
        comparisons, processed = self.comparisons(context), context.processed
        whole = context.pipeline.rerun(
            processed, context.progress.part(0, 2), restoring=processed.recipe.exclusions
        )
        found = {}
        for place, (analysis, comparison) in enumerate(comparisons.items()):
            main = comparison.main
            try:
                whole.check()
                earlier = comparison_on(whole, analysis, context).contrasts
                # An exclusion can move the main time point.
                before, refusal = next((c for c in earlier if c.name == main.name), earlier[0]), ""
            except MetaboDeskError as error:
                before = replace(main, table=main.table[:0], hits=main.hits[:0])
                refusal = str(error)
            part = context.part(1, 2).part(place, len(comparisons))
            table = _changes(main, before).join(_fragility(analysis, comparison, part))
            found[analysis.table_name()] = HitChanges(
                main.name,
                table.fillna({"hangs_on": ""}),
                comparison.q_limit,
                comparison.p_limit,
                _excluded(processed),
                refusal,
            )
        first = next(iter(found.values()))
        changed = f"{first.number('gained')} gained, {first.number('lost')} lost"
        titles = numbered([analysis.shown_name for analysis in comparisons])
        titled = dict(zip(titles, found.values(), strict=True))
        said = [f"{title}: {changes.summary}" for title, changes in titled.items()]
        return AnalysisResult(
            outcome=f"{changed}; {count(first.fragile, 'hit')} on one sample",
            tables=keyed_tables({name: changes.table for name, changes in found.items()}),
            diagnostics=(ExclusionEffects(titled),),
            sentence=" ".join(
                [self.sentence(), *(said if said[1:] and first.excluded else [first.summary])]
            ),
        )

    def sentence(self) -> str:
        return "Hits were checked against the same recipe with nothing excluded."


def _changes(now: Contrast, before: Contrast) -> pd.DataFrame:
    """Features that an exclusion or a filter has since removed are listed too."""
    features = now.table.index.union(before.table.index, sort=False)
    is_hit, was_hit = (features.isin(side.table.index[side.hits]) for side in (now, before))
    status = np.select([is_hit & was_hit, is_hit, was_hit], ["kept", "gained", "lost"], "")
    columns = {
        "status": pd.Series(status, features),
        "q": now.table["q"],
        "q_nothing_excluded": before.table["q"],
        now.effect: now.table[now.effect],
        f"{before.effect}_nothing_excluded": before.table[before.effect],
        "p": now.table["p"],
    }
    return pd.DataFrame(columns, features)


def _fragility(analysis: Univariate, comparison: Comparison, context: Context) -> pd.DataFrame:
    main = comparison.main
    unit, p = weakest_link(analysis, comparison, context)
    rows = main.layout.units.first
    samples = comparison.cohort.study.samples.index.to_numpy(object)[rows]
    hangs_on = np.where(p > comparison.p_limit, samples[unit], "")
    return pd.DataFrame({"p_without_it": p, "hangs_on": hangs_on}, main.table.index)


def _excluded(processed: Processed) -> str:
    nouns = [exclusion.noun for exclusion in processed.recipe.exclusions]
    return listing(count(nouns.count(noun), noun) for noun in sorted(set(nouns)))
