"""Finds each view of a report its place."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from metabodesk.charts.look import Look
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import View, Workspace, views
from metabodesk.core.analyses.models.pca import Pca
from metabodesk.core.analyses.quality.precision import FeatureQuality
from metabodesk.core.analyses.quality.quantification import PanelQuality
from metabodesk.core.analyses.quality.verdict import RunVerdict
from metabodesk.core.analyses.univariate.exclusion_effect import ExclusionEffect
from metabodesk.core.analyses.univariate.findings import Comparison
from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.engine.result import Result
from metabodesk.core.progress import Progress
from metabodesk.core.raw.linked import raw_paths
from metabodesk.core.recipe.analysis import Analysed, Analysis
from metabodesk.core.recipe.processed import Processed, Status
from metabodesk.core.study.assay import in_assay
from metabodesk.io.raw.linking import open_files
from metabodesk.report.analysis_section import analysis_part
from metabodesk.report.before_after import before_and_after
from metabodesk.report.document import Heading, Paragraph, Remarks
from metabodesk.report.figure_choice import (
    FOR_THE_ANALYST,
    Draft,
    ReportFigure,
    shown,
)
from metabodesk.report.processing import design_blocks, import_notes, step_blocks
from metabodesk.report.summary import RunChecks

_PRECISION = ("qc_rsd", "reference_rsd")  # the findings that a client gets, good or not


def section(title: str, drafts: Iterable[Draft]) -> Iterator[Draft]:
    """An empty one is left out."""
    if found := list(drafts):
        yield from (Heading(title), *found)


def _report_views() -> list[View]:
    """In the order in which the window shows them."""
    marked = (view for view in views().values() if view.in_report)
    return sorted(marked, key=lambda view: list(view.places.values())[-1])


def _views_of(analysis: Analysis) -> list[View]:
    return [view for view in _report_views() if isinstance(analysis, view.source)]


def _quality_kinds() -> Iterable[type[Analysis]]:
    """The analyses that the Quality workspace runs unasked, panel by panel."""
    placed = [view for view in _report_views() if Workspace.QUALITY in view.places]
    placed.sort(key=lambda view: view.places[Workspace.QUALITY])
    return dict.fromkeys(kind for view in placed for kind in view.source if kind.implicit)


@dataclass(frozen=True, eq=False)
class Author:
    """Finds each report view a place: with the quality, with its step, or with its analysis."""

    result: Result
    look: Look
    pipeline: Pipeline
    progress: Progress
    for_client: bool
    assay: str = ""  # the one that the result is of

    @cached_property
    def scene(self) -> Scene:
        processed = self.result.processed
        scene = Scene(processed, self.look, feature=processed.study.features.index[0])
        paths = [] if processed.assays else raw_paths(processed.raw).values()
        return replace(scene, raw_files=open_files(paths, self.progress))

    @cached_property
    def judgement(self) -> RunChecks:
        found = [done.result for done in self.checks]
        return RunChecks(
            next(filter(None, (each.diagnostic(FeatureQuality) for each in found)), None),
            next(filter(None, (each.diagnostic(RunVerdict) for each in found)), None),
        )

    @cached_property
    def asked(self) -> list[Analysed]:
        """The analyses whose results are reported. A client gets tests and models first."""
        kinds = _quality_kinds()
        unwanted = (Status.OFF, Status.SKIPPED) if self.for_client else (Status.OFF,)
        found = [
            done
            for done in self.result.analyses
            if done.status not in unwanted and type(done.analysis) not in kinds
        ]
        late = (Pca, PanelQuality) if self.for_client else ()
        return sorted(found, key=lambda done: isinstance(done.analysis, late))

    def quality(self) -> Iterator[Draft]:
        """The verdict stands near the front, and the figures behind it follow the results."""
        yield Heading(self._titled("Design and quality"))
        yield from design_blocks(self.result.processed)
        if not self.for_client:
            yield from import_notes(self.result.processed)
            yield from self._quality[0]
            return
        verdict = self.judgement.verdict
        findings = [f for f in verdict.findings if f.name in _PRECISION] if verdict else []
        yield from (Paragraph(finding.sentence) for finding in findings)
        if findings:
            yield from islice(before_and_after(self.scene, self.judgement.features), 1)

    def processing(self) -> Iterator[Draft]:
        yield Heading(self._titled("Processing"))
        yield from step_blocks(self.result.processed)
        if not self.for_client:
            yield from before_and_after(self.scene, self.judgement.features)

    def quality_in_detail(self) -> Iterator[Draft]:
        yield from section(self._titled("Quality in detail"), self._quality[1])

    def steps_in_detail(self) -> Iterator[Draft]:
        yield from section(self._titled("Steps in detail"), self.step_views())

    def _titled(self, title: str) -> str:
        return in_assay(title, self.assay) if self.assay else title

    @cached_property
    def _quality(self) -> tuple[list[Draft], list[Draft]]:
        """The verdict's remarks, and the rest."""
        drafts = list(self.quality_views(self.checks))
        first = int(bool(drafts) and isinstance(drafts[0], Remarks))
        return drafts[:first], drafts[first:]

    @cached_property
    def checks(self) -> list[Analysed]:
        found = []
        for kind in _quality_kinds():
            if own := [done for done in self.result.analyses if type(done.analysis) is kind]:
                found += own
            elif not kind.slow:
                found.append(
                    self.pipeline.analyse(
                        self.result.processed,
                        kind().among(self.result.recipe.analyses),
                        self.progress,
                    )
                )
        return found

    def quality_views(self, analyses: list[Analysed]) -> Iterator[Draft]:
        for done in analyses:
            yield from shown(_views_of(done.analysis), replace(self.scene, analysed=done))
        yield from shown((v for v in _report_views() if v.takes is Processed), self.scene)

    def step_views(self) -> Iterator[Draft]:
        processed = self.result.processed
        diagnostic = [v for v in _report_views() if not v.source and v.takes is not Processed]
        for index, stage in enumerate(processed.stages):
            if stage.status is Status.DONE and stage.study is not processed.before(stage):
                scene = replace(self.scene, processed=processed.up_to(index))
                for draft in shown(diagnostic, scene):
                    if isinstance(draft, ReportFigure):
                        draft = ReportFigure(f"{stage.title}: {draft.title}", draft.chart)
                    yield draft

    def exclusion_views(self) -> Iterator[Draft]:
        result, review = self.result, ExclusionEffect().among(self.result.recipe.analyses)
        compares = any(done.result.diagnostic(Comparison) for done in result.analyses)
        is_asked = any(isinstance(analysis, ExclusionEffect) for analysis in result.recipe.analyses)
        if result.recipe.exclusions and compares and not is_asked and not self.for_client:
            done = self.pipeline.analyse(result.processed, review, self.progress)
            yield from shown(_views_of(review), replace(self.scene, analysed=done))

    def results(self) -> Iterator[Draft]:
        for done in self.asked:
            self.progress.doing("Writing the report")()
            hidden = FOR_THE_ANALYST if self.for_client else ()
            own_views = [view for view in _views_of(done.analysis) if view.id not in hidden]
            if not done.assays:
                yield from analysis_part(done, self.scene, own_views)
            for name, own in done.assays.items():
                scene = replace(self.scene, processed=self.result.processed.assays[name])
                yield from analysis_part(own, scene, own_views, name)
