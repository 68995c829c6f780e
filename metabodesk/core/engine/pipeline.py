"""Runs recipes, and remembers each result by what went into it."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from metabodesk.core.engine.assays import handed_back, joined_analysis, joined_stage
from metabodesk.core.engine.cache import Cache, fingerprint
from metabodesk.core.engine.memory import park, require_memory
from metabodesk.core.engine.result import Result
from metabodesk.core.errors import MetaboDeskError, NotApplicable, NotEnoughMemory
from metabodesk.core.numerics.parallel.blas import one_blas_thread
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.recipe.analysis import Analysed, Analysis, AnalysisContext, AnalysisResult
from metabodesk.core.recipe.assays import by_hand, check_assays, for_assay, with_shared_ids
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.edits import Keep, Target, apply_edits
from metabodesk.core.recipe.method import Method
from metabodesk.core.recipe.processed import Processed, Stage, Status
from metabodesk.core.recipe.processing import Processing
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.recipe.repairs import repaired
from metabodesk.core.recipe.step import Step, StepResult
from metabodesk.core.study.joining import lacking_samples, split_assays
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count


class Pipeline:
    """Bad input does not raise in `process` and `analyse`: it is told by the stage's status."""

    def __init__(self, cache: Cache | None = None) -> None:
        self.cache = cache or Cache()
        # A stage that is still in use somewhere costs nothing to keep, whatever the budget.
        self._in_use = WeakValueDictionary[str, Stage]()

    def process(
        self, study: Study, recipe: Processing, progress: Progress = UNWATCHED
    ) -> Processed:
        try:
            check_assays(recipe, study)
        except MetaboDeskError as error:
            return _refused(study, recipe.processing, error)
        if study.assays:
            return self._process_assays(study, recipe.processing, progress)
        stages = [self._raw(study, recipe)]
        for index, step in enumerate(recipe.steps):
            part = progress.part(index, len(recipe.steps))
            stages.append(self._next(study, recipe, step, stages[-1], part))
        return Processed(study, recipe.processing, tuple(stages))

    def _process_assays(self, study: Study, recipe: Processing, progress: Progress) -> Processed:
        """Each assay's stages are cached by themselves, so an edit to one spares the others."""
        parts = split_assays(study)
        recipes = {name: for_assay(recipe, study, name) for name in parts}
        own = [{name: self._raw(part, recipes[name]) for name, part in parts.items()}]
        stages = [self._joined(None, own[0])]
        for index, step in enumerate(recipe.steps):
            share = progress.part(index, len(recipe.steps))
            if step.across_assays:
                across = self._next(study, recipe, step, stages[-1], share)
                latest = self.cache.get(
                    fingerprint(across.key, "assays"), partial(handed_back, across, own[-1])
                )
                stages.append(self._joined(step, latest, across.result.diagnostics))
            else:
                latest = {
                    name: self._next(
                        part,
                        recipes[name],
                        recipes[name].steps[index],
                        own[-1][name],
                        share.part(place, len(parts)),
                    )
                    for place, (name, part) in enumerate(parts.items())
                }
                stages.append(self._joined(step, latest))
            own.append(latest)
        assays = {
            name: Processed(part, recipes[name], tuple(each[name] for each in own))
            for name, part in parts.items()
        }
        processed = Processed(study, recipe, tuple(stages), assays)
        _ = processed.raw, processed.study  # joined here, and not on the window's thread
        return processed

    def _raw(self, study: Study, recipe: Processing) -> Stage:
        key = fingerprint(study.token, recipe.seed, *by_hand(recipe).values())
        return self._reuse(key, partial(_raw_stage, study, recipe, key))

    def _next(
        self,
        source: Study,
        recipe: Processing,
        step: Step[Any],
        previous: Stage,
        progress: Progress,
    ) -> Stage:
        context = Context(**self._surroundings(recipe, step, progress))
        key = fingerprint(previous.key, step)
        stage = self._reuse(key, partial(_stage, step, previous, context, key))
        in_use = source.values, stage.study.values, stage.study.unscaled
        if not any(previous.study.values is values for values in in_use):
            park(previous.study)
        return stage

    def _joined(
        self, step: Step[Any] | None, stages: dict[str, Stage], diagnostics: tuple[object, ...] = ()
    ) -> Stage:
        key = fingerprint(step, [(name, stage.key) for name, stage in stages.items()])
        return self._in_use.setdefault(key, joined_stage(step, stages, diagnostics, key))

    def rerun(
        self,
        processed: Processed,
        progress: Progress = UNWATCHED,
        *,
        restoring: Collection[Target] = (),
        without: Collection[Stage] = (),
    ) -> Processed:
        """The same study again, with what was left out put back, or with some steps off.

        An injection that a step set aside is put back by keeping it. One that the user excluded
        is treated like any other, so a step may yet set it aside.
        """
        recipe, back = processed.recipe, {item.place for item in restoring}
        kept = (Keep(sample=t.sample, assay=t.assay) for t in processed.failed if t.place in back)
        steps = zip(recipe.steps, processed.stages[1:], strict=True)
        changed = replace(
            recipe,
            exclusions=tuple(e for e in recipe.exclusions if e.place not in back),
            keeps=(*recipe.keeps, *kept),
            steps=tuple(replace(s, enabled=False) if at in without else s for s, at in steps),
        )
        return self.process(processed.source, changed, progress)

    def analyse(
        self, processed: Processed, analysis: Analysis, progress: Progress = UNWATCHED
    ) -> Analysed:
        if analysis.per_assay and (assays := processed.assays):
            each = {
                name: self.analyse(part, analysis, progress.part(place, len(assays)))
                for place, (name, part) in enumerate(assays.items())
            }
            return joined_analysis(analysis, each)
        context = AnalysisContext(
            processed=processed,
            pipeline=self,
            **self._surroundings(processed.recipe, analysis, progress),
        )
        key = fingerprint(processed.key, analysis)
        return self.cache.get(key, partial(_analysed, analysis, context))

    def run(
        self, study: Study, recipe: Recipe, progress: Progress = UNWATCHED, *, strict: bool = True
    ) -> Result:
        """Everything in the recipe. Raises if a step fails or, when `strict`, an analysis."""
        recipe = with_shared_ids(recipe, study)
        processed = self.process(study, recipe, progress)
        processed.check()
        analyses = []
        for analysis in recipe.analyses:
            done = self.analyse(processed, analysis.among(recipe.analyses), progress)
            analyses.append(done)
            if strict and done.status is Status.FAILED:
                raise MetaboDeskError(
                    f"The analysis '{analysis.table_name()}' cannot run. {done.result.outcome}"
                )
        return Result(recipe, processed, tuple(analyses))

    def _reuse(self, key: str, compute: Callable[[], Stage]) -> Stage:
        stage = self._in_use[key] = self._in_use.get(key) or self.cache.get(key, compute)
        return stage

    def _surroundings(
        self, recipe: Processing, method: Method, progress: Progress
    ) -> dict[str, Any]:
        return {
            "seed": recipe.seed,
            "progress": progress.doing(method.title),
            "recall": self.cache.recall,
            "kept_samples": frozenset(keep.sample for keep in recipe.keeps),
            "kept_features": frozenset(keep.feature for keep in recipe.keeps),
        }


def run(study: Study, recipe: Recipe | None = None, progress: Progress = UNWATCHED) -> Result:
    """Run a recipe on a study, and return a Result. The study is not changed.

    study: The raw data, from `read` or `Study.from_frames`.
    recipe: The steps and analyses; by default the preset `standard`, or for a panel `targeted`.
    progress: A `metabodesk.core.progress.Progress`, to follow or cancel the work.

    >>> result = md.run(md.read("table.csv", "samples.csv"), md.Recipe.preset("lcms"))
    >>> hits = result.tables["compare"].query("q <= 0.05")
    """
    return Pipeline().run(study, recipe or Recipe.default_for(study), progress)


def _refusal(method: Method, error: MetaboDeskError) -> tuple[Status, str]:
    if isinstance(error, NotEnoughMemory):
        raise error  # so that it is not cached
    if method.optional and isinstance(error, NotApplicable):
        return Status.SKIPPED, str(error)
    return Status.FAILED, str(error)


def _reason_not_to_run(method: Method, previous: Stage) -> tuple[Status, str] | None:
    if previous.status in (Status.FAILED, Status.BLOCKED):
        return Status.BLOCKED, "Waiting for an earlier step"
    return None if method.enabled else (Status.OFF, "Switched off")


def _refused(study: Study, recipe: Processing, error: MetaboDeskError) -> Processed:
    """The raw data fails, and every step waits for it."""
    key = fingerprint(study.token, recipe)
    stages = [Stage(None, Status.FAILED, StepResult(study=study, outcome=str(error)), key)]
    stages += [_stage(step, stages[0], Context(), key) for step in recipe.steps]
    return Processed(study, recipe, tuple(stages))


def _raw_stage(study: Study, recipe: Processing, key: str) -> Stage:
    try:
        edited = apply_edits(repaired(study, recipe.repairs), recipe.edits, recipe.exclusions)
        return Stage(None, Status.DONE, replace(edited, study=edited.study.with_lots()), key)
    except MetaboDeskError as error:
        return Stage(None, Status.FAILED, StepResult(study=study, outcome=str(error)), key)


@one_blas_thread()
def _stage(step: Step[Any], previous: Stage, context: Context, key: str) -> Stage:
    if idle := _reason_not_to_run(step, previous):
        status, why = idle
    else:
        require_memory(step.memory_needed(previous.study), step.title)
        try:
            return Stage(step, Status.DONE, step.run(previous.study, context), key)
        except MetaboDeskError as error:
            status, why = _refusal(step, error)
    return Stage(step, status, StepResult(study=previous.study, outcome=why), key)


@one_blas_thread()
def _analysed(analysis: Analysis, context: AnalysisContext) -> Analysed:
    if idle := _reason_not_to_run(analysis, context.processed.stages[-1]):
        status, why = idle
        return Analysed(analysis, status, AnalysisResult(outcome=why))
    study = context.processed.study
    require_memory(analysis.memory_needed(study), analysis.title)
    try:
        context.progress(0.0)
        return Analysed(analysis, Status.DONE, _run(analysis, study, context))
    except MetaboDeskError as error:
        status, why = _refusal(analysis, error)
        need = error.need if isinstance(error, NotApplicable) else None
        return Analysed(analysis, status, AnalysisResult(outcome=why), need)


def _run(analysis: Analysis, study: Study, context: AnalysisContext) -> AnalysisResult:
    """One that needs whole samples gets only those, and says so."""
    lacking, told = lacking_samples(study)
    whole = study.excluding(lacking) if analysis.whole_samples and lacking.any() else study
    note = ""
    if told and analysis.whole_samples:
        note = (
            f"Only the {whole.study_rows.sum():,} of {count(study.study_rows.sum(), 'sample')} "
            f"that every assay has could be used: {told}."
        )
    try:
        analysis.check(whole)
        result = analysis.run(whole, context)
    except NotApplicable as error:
        raise NotApplicable(f"{error} {note}".strip(), error.need) from error
    if not note:
        return result
    sentence = f"{result.sentence or analysis.sentence()} {note}"
    return replace(result, warnings={"lacking": note} | result.warnings, sentence=sentence)
