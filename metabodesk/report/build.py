"""Puts a report together."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from metabodesk import __version__
from metabodesk.charts.look import Look
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import View, Workspace, views
from metabodesk.core.analyses.quality.precision import FeatureQuality
from metabodesk.core.analyses.quality.verdict import RunVerdict
from metabodesk.core.analyses.univariate.exclusion_effect import ExclusionEffect
from metabodesk.core.analyses.univariate.findings import Comparison
from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.engine.result import Result
from metabodesk.core.numerics.parallel.blas import one_blas_thread
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.raw.linked import raw_paths
from metabodesk.core.recipe.analysis import Analysed, Analysis
from metabodesk.core.recipe.processed import Processed, Status
from metabodesk.core.study.assay import in_assay
from metabodesk.core.study.study import Study
from metabodesk.core.wording import listing
from metabodesk.io.output import FilePath, input_paths, source_name, write_text
from metabodesk.io.project.log import LogEntry, now
from metabodesk.io.raw.linking import open_files
from metabodesk.report.analysis_section import analysis_part
from metabodesk.report.before_after import before_and_after
from metabodesk.report.document import Heading, Paragraph, Remarks, Report
from metabodesk.report.exclusions import exclusions_section
from metabodesk.report.figure_choice import Draft, ReportFigure, laid_out, shown
from metabodesk.report.html import report_html
from metabodesk.report.methods_text import methods_text
from metabodesk.report.processing import design_blocks, step_blocks
from metabodesk.report.provenance import provenance_section
from metabodesk.report.summary import RunChecks, summary_section


def write_report(
    result: Result, path: FilePath, *, title: str = "", progress: Progress = UNWATCHED
) -> None:
    """Write the report as one HTML file that needs no other file.

    result, path: What `run` returned, and the file to write.
    title: The report's title; by default the name of the feature table's file.
    progress: A `metabodesk.core.progress.Progress`, to follow or cancel the work.

    >>> md.write_report(md.run(md.read("table.csv", "samples.csv")), "report.html", title="Pilot")
    """
    report = build_report(result, title=title, progress=progress)
    write_text(report_html(report), path, input_paths(result.processed.source))


@one_blas_thread()
def build_report(
    result: Result,
    *,
    title: str = "",
    look: Look | None = None,
    log: Sequence[LogEntry] = (),
    pipeline: Pipeline | None = None,
    progress: Progress = UNWATCHED,
) -> Report:
    """Give it the `pipeline` that made the result, so that nothing is computed twice."""
    processed, pipeline = result.processed, pipeline or Pipeline()
    look = look or Look.of(processed.raw)
    author = _Author(result, look, pipeline, progress)
    runs = [
        _Author(result.of_assay(name), look, pipeline, progress, name) for name in processed.assays
    ] or [author]
    judged = [done.analysis for run in runs for done in run.checks]
    ran = [done for done in result.analyses if done.status is not Status.OFF]
    asked = [done for done in ran if done.analysis not in judged]
    methods = methods_text(result)
    drafts: list[Draft] = [
        *summary_section(processed, asked, {run.assay: run.judgement for run in runs}),
        *(draft for run in runs for draft in run.processing()),
        *exclusions_section(result, asked, pipeline, progress),
        *author.exclusion_views(),
        *_section("Results", list(author.results(asked))),
        Heading("Methods"),
        Paragraph(methods.paragraph),
        *(Paragraph(reference, "reference") for reference in methods.references),
        *(draft for run in runs for draft in run.in_detail()),
        *provenance_section(result, log),
    ]
    blocks = tuple(laid_out(drafts, progress.doing("Drawing the report")))
    byline = f"Data report of {now()[:10]}, made with MetaboDesk {__version__}"
    return Report(title or study_name(processed.source), byline, blocks)


def study_name(study: Study) -> str:
    if not study.sources:
        return "Study"
    tables = [each.sources[0] for each in study.assays.values() if each.sources]
    names = (source_name(table).removesuffix(".gz") for table in tables or study.sources[:1])
    return listing(dict.fromkeys(Path(name).stem for name in names))


def _section(title: str, drafts: list[Draft]) -> list[Draft]:
    return [Heading(title), *drafts] if drafts else []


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
class _Author:
    """Finds each report view a place: with the quality, with its step, or with its analysis."""

    result: Result
    look: Look
    pipeline: Pipeline
    progress: Progress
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

    def processing(self) -> Iterator[Draft]:
        """The verdict stands near the front, and the figures behind it follow the results."""
        yield Heading(self._titled("Design and quality"))
        yield from design_blocks(self.result.processed)
        yield from self._quality[0]
        yield Heading(self._titled("Processing"))
        yield from step_blocks(self.result.processed)
        yield from before_and_after(self.scene, self.judgement.features)

    def in_detail(self) -> Iterator[Draft]:
        yield from _section(self._titled("Quality in detail"), self._quality[1])
        yield from _section(self._titled("Steps in detail"), list(self.step_views()))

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
        if result.recipe.exclusions and compares and not is_asked:
            done = self.pipeline.analyse(result.processed, review, self.progress)
            yield from shown(_views_of(review), replace(self.scene, analysed=done))

    def results(self, asked: list[Analysed]) -> Iterator[Draft]:
        for done in asked:
            self.progress.doing("Writing the report")()
            if not done.assays:
                yield from analysis_part(done, self.scene, _views_of(done.analysis))
            for name, own in done.assays.items():
                scene = replace(self.scene, processed=self.result.processed.assays[name])
                yield from analysis_part(own, scene, _views_of(done.analysis), name)
