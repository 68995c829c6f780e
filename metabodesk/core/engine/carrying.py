"""Carries later injections through a recipe as it was fitted to a study.

A step is fitted on the rows that are not excluded and applied to all, so the new rows ride along
as excluded ones. The study's own rows keep the values that they had.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from metabodesk.core.engine.cache import fingerprint
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.parallel.blas import one_blas_thread
from metabodesk.core.progress import Progress
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.processed import Processed, Stage, Status
from metabodesk.core.recipe.step import Phase, Step, StepResult
from metabodesk.core.steps.correct.batch_model import BatchModel
from metabodesk.core.steps.correct.qc_choice import UsesQcs
from metabodesk.core.steps.intensities import INTENSITIES
from metabodesk.core.steps.normalize.base import Factors
from metabodesk.core.steps.normalize.simple import NormalizeColumn
from metabodesk.core.study.joining import join_assays, split_assays
from metabodesk.core.study.study import Study


@dataclass(frozen=True, eq=False)
class Carried:
    processed: Processed  # with the new rows, all excluded
    failed: dict[str, str]  # the new injections that a step set aside, with the reason
    warnings: dict[str, str]


@one_blas_thread()
def carry(fitted: Processed, raw: Mapping[str, Study], progress: Progress) -> Carried:
    """`raw` has each assay's edited raw data, followed by the new injections."""
    carried = Carried(fitted, {}, {})
    parts = {name: _beside(own.raw, raw[name]) for name, own in fitted.each.items()}
    stages = [_with_parts(fitted.stages[0], parts)]
    for index, stage in enumerate(fitted.stages[1:], 1):
        context = Context(
            seed=fitted.recipe.seed,
            progress=progress.part(index - 1, len(fitted.stages) - 1),
            kept_samples=frozenset(keep.sample for keep in fitted.recipe.keeps),
            kept_features=frozenset(stage.study.features.index),
        )
        if fitted.assays and stage.step and stage.step.across_assays:
            if stage.status is Status.DONE:
                parts = split_assays(stage.step.run(stages[-1].study, context).study)
        else:
            for name, own in fitted.each.items():
                parts[name] = _through(own.stages[index], parts[name], context, carried)
        parts = {n: _beside(own.stages[index].study, parts[n]) for n, own in fitted.each.items()}
        stages.append(_with_parts(stage, parts))
    return replace(carried, processed=Processed(stages[0].study, fitted.recipe, tuple(stages)))


def _needs_the_new_batch(step: Step[Any]) -> bool:
    """Drift, a batch's level and its calibration curve can only be learnt from that batch.
    And an excluded sample is neither judged, nor asked for its weight."""
    by_batch = isinstance(step, UsesQcs | BatchModel) or step.phase is Phase.QUANTIFY
    return by_batch or step.judges_injections or isinstance(step, NormalizeColumn)


def _through(stage: Stage, study: Study, context: Context, carried: Carried) -> Study:
    if stage.status is not Status.DONE or not (step := stage.step):
        return study
    ids = study.samples.index
    if isinstance(step, BatchModel):
        if step.protect:
            raise MetaboDeskError(
                f"{step.title} with a protected column cannot correct a batch whose groups are "
                "unknown. Clear Protect in that step, or correct from the QCs."
            )
        carried.warnings["own_level"] = (
            f"{step.title} takes the new batch's level from its own samples. The predictions "
            "hold only if these are a mix like the project's."
        )
    known = stage.study.samples.index
    new = ~ids.isin(known) & ~ids.isin(list(carried.failed))
    if refitted := _needs_the_new_batch(step):
        study = replace(study, excluded=study.excluded & ~new)
    try:
        result = step.run(study, context)
    except MetaboDeskError as error:
        raise MetaboDeskError(f"{step.title} cannot process the new table. {error}") from error
    if step.judges_injections:
        carried.failed.update(
            {n: why for n, why in result.removed_samples.items() if n not in known}
        )
        return result.study
    warnings = result.warnings if refitted else {}
    if factors := result.diagnostic(Factors):  # a step itself says nothing of excluded rows
        warnings = factors.warnings(replace(study, excluded=~new))
    for name, text in warnings.items():
        if text != stage.result.warnings.get(name):
            carried.warnings[f"{step.kind}.{name}"] = f"{step.title}: {text}"
    if refitted:
        return _on_the_level_of(stage.study, _with_features(stage.study, result.study))
    return result.study


def _on_the_level_of(fitted: Study, study: Study) -> Study:
    """A correction brings all batches to one level, which a further batch moves."""
    own = fitted.study_rows
    rows = study.samples.index.get_indexer(fitted.samples.index[own])
    if not INTENSITIES.is_met(study):
        shift = nanstats.median(study.values[rows] - fitted.values[own])
        return study.with_values(study.values - np.nan_to_num(shift))
    return study.divided_by(np.nan_to_num(nanstats.median(study.log2(rows) - fitted.log2(own))))


def _with_features(fitted: Study, study: Study) -> Study:
    study = study.take_features(study.features.index.isin(fitted.features.index))
    if not study.features.index.equals(fitted.features.index):
        raise MetaboDeskError(
            "The recipe makes other features from the new table than from the project's. Append "
            "the table as a batch, and the model will predict its unlabelled samples."
        )
    return study


def _beside(fitted: Study, study: Study) -> Study:
    """With the fitted study's features and its own rows as they were, and the others excluded."""
    study = _with_features(fitted, study)
    rows = study.samples.index.get_indexer(fitted.samples.index)
    values, origin, excluded = study.values.copy(), study.origin.copy(), study.excluded | True
    values[rows], origin[rows], excluded[rows] = fitted.values, fitted.origin, fitted.excluded
    return study.with_values(values, origin=origin, excluded=excluded, drawn_lots=fitted.drawn_lots)


def _with_parts(stage: Stage, parts: Mapping[str, Study]) -> Stage:
    study = parts[""] if "" in parts else join_assays(parts)
    result = StepResult(study=study, outcome=stage.result.outcome)
    return Stage(stage.step, stage.status, result, fingerprint(stage.key, study.token))
