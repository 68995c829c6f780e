"""Makes tests pay for what corrections regressed out."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from metabodesk.core.analysis import AnalysisContext
from metabodesk.core.arrays import Floats
from metabodesk.core.numerics.hidden_imbalance import with_imbalance
from metabodesk.core.numerics.linear_model import indicators
from metabodesk.core.processed import Stage
from metabodesk.core.removed_terms import RemovedTerms
from metabodesk.core.study import Origin, Study
from metabodesk.core.wording import count, listing

_FOUND_IN_RESIDUALS = ("eigenms",)


@dataclass(frozen=True, eq=False)
class Removed:
    study: Study  # whose values are to be tested
    terms: Floats  # (injections, terms), to be fitted with them
    steps: tuple[str, ...]  # the titles of the steps that removed them

    @property
    def phrase(self) -> str:
        return f"the {count(self.terms.shape[1], 'term')} removed by {listing(self.steps)}"


def removed_by_corrections(context: AnalysisContext) -> Removed:
    study = context.processed.study
    found: dict[Stage, Floats] = {
        stage: removed.covariates.reindex(study.samples.index).fillna(0).to_numpy(float)
        for stage in context.processed.done
        if (removed := stage.result.diagnostic(RemovedTerms)) and removed.covariates.size
    }
    # Trends that are orthogonal to the groups took the noise away but left its share of the
    # group difference. They are completed, and fitted to the values that still hold them.
    if hidden := {s: s.step for s in found if s.step and s.step.kind in _FOUND_IN_RESIDUALS}:
        study = _as_if_without(list(hidden), context)
        rows = study.run_order[study.study_rows[study.run_order]]
        logs = np.where(study.measured(rows), study.log2(rows), np.nan)
        for stage, step in hidden.items():
            protected = np.hstack([_coded(study, name)[rows] for name in step.outcome_columns])
            completed = np.zeros(found[stage].shape)
            completed[rows] = with_imbalance(found[stage][rows], protected, logs, context.progress)
            found[stage] = completed
    terms = np.hstack([np.empty((len(study.samples), 0)), *found.values()])
    return Removed(study, terms, tuple(stage.title for stage in found))


def _coded(study: Study, column: str) -> Floats:
    return indicators(study.labels(column))


def _as_if_without(stages: list[Stage], context: AnalysisContext) -> Study:
    """The final study, with the values that the recipe gives when these steps are off."""
    processed, final = context.processed, context.processed.study
    steps = tuple(
        replace(step, enabled=False) if stage in stages else step
        for step, stage in zip(processed.recipe.steps, processed.stages[1:], strict=True)
    )
    rerun = context.pipeline.process(
        processed.source, replace(processed.recipe, steps=steps), lambda _, at: context.progress(at)
    )
    rerun.check()
    place = rerun.study.features.index.get_indexer(pd.Index(final.features.index))
    values = np.where(place >= 0, rerun.study.unscaled[:, place], np.nan)
    origin = np.where(place >= 0, rerun.study.origin[:, place], np.uint8(Origin.MEASURED))
    return final.with_values(values, origin=origin, before_scaling=None, scale=rerun.study.scale)
