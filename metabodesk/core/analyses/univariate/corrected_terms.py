"""Makes tests pay for what corrections regressed out."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from metabodesk.core.analyses.univariate.hidden_imbalance import with_imbalance
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.recipe.analysis import AnalysisContext
from metabodesk.core.recipe.processed import Stage
from metabodesk.core.steps.correct.hidden_trends import HiddenTrends
from metabodesk.core.steps.correct.removed_terms import RemovedTerms
from metabodesk.core.study.joining import join_assays, joined_ids
from metabodesk.core.study.qc_metrics import measured_log2
from metabodesk.core.study.study import Origin, Study
from metabodesk.core.wording import count, listing


@dataclass(frozen=True, eq=False)
class CorrectedTerms:
    study: Study  # whose values are to be tested
    terms: Floats  # (injections, terms), to be fitted with them
    steps: tuple[str, ...]  # the titles of the steps that removed them
    rescored: bool

    @property
    def phrase(self) -> str:
        return f"the {count(self.terms.shape[1], 'term')} removed by {listing(self.steps)}"


def removed_by_corrections(context: AnalysisContext, named: Collection[str] = ()) -> CorrectedTerms:
    """Trends that are among the user's `named` covariates are taken as they stand."""
    study = context.processed.study
    if context.processed.assays:
        return _of_all_assays(context, named)
    found = {
        stage: removed.covariates.reindex(study.samples.index).fillna(0)
        for stage in context.processed.done
        if (removed := stage.result.diagnostic(RemovedTerms)) and removed.covariates.size
    }
    terms = {stage: table.to_numpy(float) for stage, table in found.items()}
    # Trends that were learned from the data misjudge their own share of a group difference.
    # They are scored again, and fitted to the values that still hold them.
    hidden = {
        stage: stage.step
        for stage, table in found.items()
        if isinstance(stage.step, HiddenTrends) and not table.columns.isin(named).any()
    }
    if hidden:
        study = _as_if_without(list(hidden), context)
        rows = study.in_run_order(study.study_rows)
        logs = measured_log2(study, rows)
        for stage, step in hidden.items():
            protected = step.protected(study).terms[rows]
            scores = with_imbalance(terms[stage][rows], protected, logs, context.progress)
            terms[stage] = np.zeros((len(study.samples), scores.shape[1]))
            terms[stage][rows] = scores
    together = np.hstack([np.empty((len(study.samples), 0)), *terms.values()])
    return CorrectedTerms(study, together, tuple(stage.title for stage in found), bool(hidden))


def _of_all_assays(context: AnalysisContext, named: Collection[str]) -> CorrectedTerms:
    """One design serves all features, so it has the terms of every assay."""
    study, ids = context.processed.study, context.processed.study.samples.index
    each = {
        name: removed_by_corrections(replace(context, processed=part), named)
        for name, part in context.processed.assays.items()
    }
    studies = {name: part.study for name, part in each.items()}
    if rescored := any(part.rescored for part in each.values()):
        study = join_assays(studies, ids)
    tables = (pd.DataFrame(each[name].terms, own) for name, own in joined_ids(studies).items())
    terms = np.hstack([table.reindex(ids).fillna(table.mean()).to_numpy() for table in tables])
    steps = dict.fromkeys(title for part in each.values() for title in part.steps)
    return CorrectedTerms(study, terms, tuple(steps), rescored)


def _as_if_without(stages: list[Stage], context: AnalysisContext) -> Study:
    """The final study, with the values that the recipe gives when these steps are off."""
    final = context.processed.study
    rerun = context.pipeline.rerun(context.processed, context.progress, without=stages)
    rerun.check()
    place = rerun.study.features.index.get_indexer(pd.Index(final.features.index))
    values = np.where(place >= 0, rerun.study.unscaled[:, place], np.nan)
    origin = np.where(place >= 0, rerun.study.origin[:, place], np.uint8(Origin.MEASURED))
    return final.with_values(values, origin=origin, before_scaling=None, scale=rerun.study.scale)
