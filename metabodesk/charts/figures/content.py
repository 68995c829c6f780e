"""Finds what a panel shows in today's data. What is gone is said, and never stood in for."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from metabodesk.charts.chart import Chart, Noun, Points
from metabodesk.charts.figures.settings import Panel
from metabodesk.charts.gallery import Gallery
from metabodesk.charts.look import Look
from metabodesk.charts.notes import Notes
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import View, Workspace, views
from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.errors import MetaboDeskError, NotApplicable
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.raw.linked import RawFiles
from metabodesk.core.recipe.analysis import Analysis
from metabodesk.core.recipe.processed import Processed, Status
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.recipe.step import Step
from metabodesk.core.study.assay import in_assay
from metabodesk.core.study.study import Study
from metabodesk.core.wording import listing, suggestion

RAW = "raw"
_LOOK = ("colour_by", "shape_by", "colour_features_by")


@dataclass(frozen=True, eq=False)
class Sources:
    """All that figures are drawn from. The pipeline computes only what a panel asks for."""

    study: Study
    recipe: Recipe
    look: Look
    pipeline: Pipeline = field(default_factory=Pipeline)
    raw_files: Callable[[Processed], RawFiles] = lambda _: RawFiles()


@dataclass(frozen=True, eq=False)
class Shown:
    content: Chart | Gallery
    scene: Scene
    title: str  # says what it is of
    subject: str = ""  # the name of its one feature

    def points(self) -> dict[str, Noun]:
        """The ids of the points that could be labelled."""
        facets = self.content.facets if isinstance(self.content, Chart) else ()
        return {
            name: layer.of
            for facet in facets
            for layer in facet.layers
            if isinstance(layer, Points) and layer.ids is not None
            for name in layer.ids.tolist()
            if isinstance(name, str)
        }


def step_keys(steps: Sequence[Step[Any]]) -> list[str]:
    """A name for each stage, which other kinds of step coming or going do not change."""
    total, seen, keys = Counter(step.kind for step in steps), Counter[str](), [RAW]
    for kind in (step.kind for step in steps):
        seen[kind] += 1
        keys.append(kind if total[kind] == 1 else f"{kind} {seen[kind]} of {total[kind]}")
    return keys


def is_of_a_step(view: View) -> bool:
    """Such a view shows what the last step did, so its panel must name that step."""
    return not view.source and (view.takes is not Processed or set(view.places) == {Workspace.STEP})


def view_of(panel: Panel) -> View:
    if panel.view not in views():
        raise MetaboDeskError(f"There is no view '{panel.view}'. {suggestion(panel.view, views())}")
    return views()[panel.view]


def shown(
    panel: Panel, sources: Sources, progress: Progress = UNWATCHED, *, strict: bool = True
) -> Shown:
    """Unless `strict`, a drop-down list falls back on its first option, as in the window."""
    view, recipe = view_of(panel), sources.recipe
    whole = sources.pipeline.process(sources.study, recipe, progress)
    processed, after = _at_step(panel, view, whole)
    analysis = _analysis(panel, view, recipe)
    assay = _assay(panel, processed) if view.per_assay else ""
    own, analysed = processed.assays.get(assay, processed), None
    if analysis:
        run = analysis.among(recipe.analyses)
        run = run if len(processed.stages) == len(whole.stages) else run.midway()
        analysed = sources.pipeline.analyse(own if run.per_assay else processed, run, progress)
    look = _look(panel, sources.look, processed)
    scene = Scene(own, look, panel.feature or None, panel.sample or None, panel.choices, analysed)
    scene = replace(scene, time=panel.time, strict=strict, qc_boxes=panel.qcs)
    scene = replace(scene, hidden=_hidden_samples(panel, own.study))
    if Workspace.CHROMATOGRAMS in view.places or view.follows == "cell":
        scene = replace(scene, raw_files=sources.raw_files(whole))
    content, subject = _built(panel, view, scene)
    title = subject or view.title
    title = in_assay(title, assay) if assay else title
    if analysis and sum(isinstance(other, view.source) for other in recipe.analyses) > 1:
        title += f": {analysis.shown_name}"
    return Shown(content, scene, title + after, subject)


def pinned(panel: Panel, found: Shown) -> Panel:
    """With all that the view chose by itself written down, so that it stays the same picture."""
    look: dict[str, Any] = {name: getattr(found.scene.look, name) for name in _LOOK}
    look = {n: column for n, column in look.items() if _has(found.scene.processed, n, column)}
    choices = {choice.name: choice.current for choice in found.content.choices}
    return replace(panel, choices=choices, **look)


def _hidden_samples(panel: Panel, study: Study) -> frozenset[str]:
    rows = ((study.types == "qc") & (not panel.qcs)) | (study.excluded & (not panel.excluded))
    return frozenset(study.samples.index[rows])


def _at_step(panel: Panel, view: View, processed: Processed) -> tuple[Processed, str]:
    keys = step_keys(processed.recipe.steps)
    if not panel.step:
        if is_of_a_step(view):
            raise NotApplicable(f"'{view.title}' shows one step. Choose from {listing(keys, 30)}.")
        processed.check()
        return processed, ""
    if panel.step not in keys:
        raise NotApplicable(f"The step '{panel.step}' is not in the recipe. Choose another.")
    processed = processed.up_to(keys.index(panel.step))
    processed.check()
    if (stage := processed.stages[-1]).status is not Status.DONE:
        raise NotApplicable(f"The step {stage.title} did not run. {stage.headline}")
    if stage.step is None:
        return processed, ", raw data"
    return processed, f": {stage.title}" if is_of_a_step(view) else f", after {stage.title}"


def _analysis(panel: Panel, view: View, recipe: Recipe) -> Analysis | None:
    if not view.source:
        return None
    fitting = {a.table_name(): a for a in recipe.analyses if isinstance(a, view.source)}
    if panel.implicit or not (panel.analysis or fitting):
        fitting = {kind.kind: kind() for kind in view.source if kind.implicit} | fitting
    if panel.analysis in fitting:
        return fitting[panel.analysis]
    if panel.analysis:
        raise NotApplicable(
            f"Its analysis, '{panel.analysis}', is not in the recipe. Add it again, or choose "
            "another."
        )
    if len(fitting) == 1:
        return next(iter(fitting.values()))
    if fitting:
        raise NotApplicable(f"Choose its analysis from {listing(fitting, 30)}.")
    raise NotApplicable(f"'{view.title}' needs an analysis such as {view.source[0].title}.")


def _assay(panel: Panel, processed: Processed) -> str:
    if panel.assay and panel.assay not in processed.assays:
        raise NotApplicable(f"The study has no assay '{panel.assay}'. Choose another.")
    if processed.assays and not panel.assay:
        raise NotApplicable(f"Choose its assay from {listing(processed.assays, 30)}.")
    return panel.assay


def _look(panel: Panel, look: Look, processed: Processed) -> Look:
    own = {name: column for name in _LOOK if (column := getattr(panel, name)) is not None}
    for name, column in own.items():
        if not _has(processed, name, column):
            raise NotApplicable(
                f"The column '{column}', which gave its colours or shapes, is gone."
            )
    return replace(look, **own)


def _has(processed: Processed, setting: str, column: str) -> bool:
    studies = processed.raw, processed.study, *(part.raw for part in processed.assays.values())
    tables = (s.features if setting == "colour_features_by" else s.samples for s in studies)
    return not column or any(column in table for table in tables)


def _built(panel: Panel, view: View, scene: Scene) -> tuple[Chart | Gallery, str]:
    """With the name of its feature, if it is of one."""
    if panel.sample and panel.sample not in scene.study.samples.index:
        raise NotApplicable(f"The sample '{panel.sample}' is not in the data. Choose another.")
    needs_one = view.follows in ("feature", "cell") or (view.follows and bool(panel.feature))
    try:
        content = view.build(scene)
    except MetaboDeskError:
        if needs_one:  # the likelier cause, and the clearer message
            _feature_name(panel, scene)
        raise
    if isinstance(content, Notes):
        raise NotApplicable(f"'{view.title}' is text, not a plot.")
    if isinstance(content, Chart) and panel.angles:
        content = content.seen_from(*panel.angles)
    if not needs_one or (isinstance(content, Chart) and content.of_all_features):
        return content, ""
    return content, _feature_name(panel, scene)


def _feature_name(panel: Panel, scene: Scene) -> str:
    if not panel.feature:
        raise NotApplicable("Choose its feature.")
    try:
        study, _ = scene.feature_place()
    except NotApplicable:
        message = f"The feature '{panel.feature}' is not in the data. Choose another."
        raise NotApplicable(message) from None
    (name,) = study.feature_names(pd.Index([panel.feature]))
    if study is scene.study:
        return name
    if panel.removed:
        return f"{name} (removed)"
    stages = (s for s in scene.processed.stages if panel.feature in s.result.removed_features)
    by = next((f" by {stage.title}" for stage in stages if stage.step), "")
    raise NotApplicable(f"{name} has been removed{by}. Keep that feature, or choose another.")
