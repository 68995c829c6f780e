"""Runs recipes, and remembers each result by what went into it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from metabodesk.core.analysis import Analysis, AnalysisContext, AnalysisResult
from metabodesk.core.cache import Cache, fingerprint
from metabodesk.core.context import Context, Progress, no_progress
from metabodesk.core.edits import apply_edits
from metabodesk.core.errors import MetaboDeskError, NotApplicable, NotEnoughMemory
from metabodesk.core.memory import park, require_memory
from metabodesk.core.method import Method
from metabodesk.core.numerics.blas import one_blas_thread
from metabodesk.core.processed import Processed, Stage, Status
from metabodesk.core.recipe import Recipe
from metabodesk.core.result import Analysed, Result
from metabodesk.core.step import Step, StepResult
from metabodesk.core.study import Study

_SWITCHED_OFF = "Switched off"
_BLOCKED = "Waiting for an earlier step"


class Pipeline:
    """Bad input does not raise in `process` and `analyse`: it is told by the stage's status."""

    def __init__(self, cache: Cache | None = None) -> None:
        self.cache = cache or Cache()
        # A stage that is still in use somewhere costs nothing to keep, whatever the budget.
        self._in_use = WeakValueDictionary[str, Stage]()

    def process(self, study: Study, recipe: Recipe, progress: Progress = no_progress) -> Processed:
        key = fingerprint(study.token, recipe.seed, recipe.edits, recipe.exclusions, recipe.keeps)
        stages = [self._reuse(key, partial(_raw_stage, study, recipe, key))]
        for index, step in enumerate(recipe.steps):
            context = Context(**self._surroundings(recipe, step, progress))
            context = context.part(index, len(recipe.steps))
            key = fingerprint(stages[-1].key, step)
            stages.append(self._reuse(key, partial(_stage, step, stages[-1], context, key)))
            earlier, latest = stages[-2].study, stages[-1].study
            if not any(
                earlier.values is used for used in (study.values, latest.values, latest.unscaled)
            ):
                park(earlier)
        return Processed(study, recipe, tuple(stages))

    def analyse(
        self, processed: Processed, analysis: Analysis, progress: Progress = no_progress
    ) -> Analysed:
        analysis = analysis.among(processed.recipe.analyses)
        context = AnalysisContext(
            processed=replace(processed, recipe=replace(processed.recipe, analyses=())),
            pipeline=self,
            **self._surroundings(processed.recipe, analysis, progress),
        )
        key = fingerprint(processed.key, analysis)
        return self.cache.get(key, partial(_analysed, analysis, context))

    def run(self, study: Study, recipe: Recipe, progress: Progress = no_progress) -> Result:
        """Everything in the recipe. Raises MetaboDeskError if any of it fails."""
        processed = self.process(study, recipe, progress)
        processed.check()
        analyses = []
        for analysis in recipe.analyses:
            analyses.append(done := self.analyse(processed, analysis, progress))
            if done.status is Status.FAILED:
                raise MetaboDeskError(
                    f"The analysis '{analysis.table_name()}' cannot run. {done.result.outcome}"
                )
        return Result(processed, tuple(analyses))

    def _reuse(self, key: str, compute: Callable[[], Stage]) -> Stage:
        stage = self._in_use[key] = self._in_use.get(key) or self.cache.get(key, compute)
        return stage

    def _surroundings(self, recipe: Recipe, method: Method, progress: Progress) -> dict[str, Any]:
        return {
            "seed": recipe.seed,
            "progress": partial(progress, method.title),
            "cache": self.cache,
            "kept_samples": frozenset(keep.sample for keep in recipe.keeps),
            "kept_features": frozenset(keep.feature for keep in recipe.keeps),
        }


def run(study: Study, recipe: Recipe | None = None, progress: Progress = no_progress) -> Result:
    """Take a study through a recipe, by default the `standard` preset."""
    return Pipeline().run(study, recipe or Recipe.preset("standard"), progress)


def _refusal(method: Method, error: MetaboDeskError) -> tuple[Status, str]:
    if isinstance(error, NotEnoughMemory):
        raise error  # so that it is not cached
    if method.optional and isinstance(error, NotApplicable):
        return Status.SKIPPED, f"Skipped. {error}"
    return Status.FAILED, str(error)


def _is_stuck(stage: Stage) -> bool:
    return stage.status in (Status.FAILED, Status.BLOCKED)


def _raw_stage(study: Study, recipe: Recipe, key: str) -> Stage:
    try:
        return Stage(None, Status.DONE, apply_edits(study, recipe.edits, recipe.exclusions), key)
    except MetaboDeskError as error:
        return Stage(None, Status.FAILED, StepResult(study=study, outcome=str(error)), key)


@one_blas_thread()
def _stage(step: Step[Any], previous: Stage, context: Context, key: str) -> Stage:
    if _is_stuck(previous):
        status, why = Status.BLOCKED, _BLOCKED
    elif not step.enabled:
        status, why = Status.OFF, _SWITCHED_OFF
    else:
        require_memory(step.memory_needed(previous.study), step.title)
        try:
            return Stage(step, Status.DONE, step.run(previous.study, context), key)
        except MetaboDeskError as error:
            status, why = _refusal(step, error)
    return Stage(step, status, StepResult(study=previous.study, outcome=why), key)


@one_blas_thread()
def _analysed(analysis: Analysis, context: AnalysisContext) -> Analysed:
    if _is_stuck(context.processed.stages[-1]):
        status, why = Status.BLOCKED, _BLOCKED
    elif not analysis.enabled:
        status, why = Status.OFF, _SWITCHED_OFF
    else:
        require_memory(analysis.memory_needed(context.processed.study), analysis.title)
        try:
            analysis.check(context.processed.study)
            context.progress(0.0)
            return Analysed(analysis, Status.DONE, analysis.run(context.processed.study, context))
        except MetaboDeskError as error:
            status, why = _refusal(analysis, error)
    return Analysed(analysis, status, AnalysisResult(outcome=why))
