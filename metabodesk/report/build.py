"""Puts a report together."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from metabodesk.charts.look import Look
from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.engine.result import Result
from metabodesk.core.numerics.parallel.blas import one_blas_thread
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.study.study import Study
from metabodesk.core.wording import listing
from metabodesk.io.output import FilePath, input_paths, replacing, source_name, write_text
from metabodesk.io.project.log import LogEntry
from metabodesk.report.author import Author, section
from metabodesk.report.details import TEXTS, ReportDetails
from metabodesk.report.document import Heading, Paragraph, Remarks, Report, without_advice
from metabodesk.report.exclusions import exclusions_section
from metabodesk.report.figure_choice import (
    Draft,
    laid_out,
    namer,
)
from metabodesk.report.front import masthead, sign_off, typed_text
from metabodesk.report.html import report_html
from metabodesk.report.methods_text import methods_text
from metabodesk.report.panel import concentrations
from metabodesk.report.provenance import provenance_section
from metabodesk.report.summary import summary_section


def write_report(
    result: Result,
    path: FilePath,
    *,
    remember: bool = False,
    progress: Progress = UNWATCHED,
    **details: Any,
) -> None:
    """Write the report as one HTML file that needs no other file, or as a PDF.

    result, path: What `run` returned, and the file to write. A name in `.pdf` gives a PDF.
    details: `template` ("full" or "client"), `sections` (a list), `logo` (a picture's file), and
        the texts `title`, `client`, `lab`, `analyst`, `instrument_method`, `comments` and
        `approved_by`. `**project.report` gives those that a project remembers.
    remember: Use `lab`, `analyst` and `logo` in later reports too.
    progress: A `metabodesk.core.progress.Progress`, to follow or cancel the work.

    >>> result = md.run(md.read("table.csv", "samples.csv"))
    >>> md.write_report(result, "report.html", template="client", title="Pilot", client="Ward 4")
    """
    chosen = ReportDetails.of({}).given(**details)
    inputs = input_paths(result.processed.source)
    save_report(build_report(result, chosen, progress=progress), path, inputs, progress)
    if remember:
        chosen.remember_lab()


def save_report(
    report: Report, path: FilePath, inputs: Iterable[FilePath] = (), progress: Progress = UNWATCHED
) -> None:
    if Path(path).suffix.lower() != ".pdf":
        write_text(report_html(report), path, inputs)
        return
    from metabodesk.report.pdf import report_pdf

    with replacing(path, inputs) as file:
        file.write(report_pdf(report, progress.doing("Setting the pages")))


@one_blas_thread()
def build_report(
    result: Result,
    details: ReportDetails | None = None,
    *,
    look: Look | None = None,
    log: Sequence[LogEntry] = (),
    pipeline: Pipeline | None = None,
    progress: Progress = UNWATCHED,
) -> Report:
    """Give it the `pipeline` that made the result, so that nothing is computed twice."""
    processed, pipeline = result.processed, pipeline or Pipeline()
    details = details or ReportDetails()
    author = Author(result, look or Look.of(processed.raw), pipeline, progress, details.for_client)
    runs = [replace(author, result=result.of_assay(n), assay=n) for n in processed.assays] or [
        author
    ]
    asked = author.asked
    # Generators, so that only the chosen sections are worked out.
    sections: dict[str, Iterable[Draft]] = {
        "summary": _summary(author, runs),
        "results": section("Results", chain(concentrations(processed.study), author.results())),
        "quality": (draft for run in runs for draft in run.quality()),
        "processing": (draft for run in runs for draft in run.processing()),
        "exclusions": chain(
            exclusions_section(result, [] if details.for_client else asked, pipeline, progress),
            author.exclusion_views(),
        ),
        "methods": _methods(result, details.instrument_method),
        "quality_detail": (draft for run in runs for draft in run.quality_in_detail()),
        "steps_detail": (draft for run in runs for draft in run.steps_in_detail()),
        "provenance": provenance_section(result, log),
    }
    parts = [sections[name] for name in details.shown]
    parts.insert("summary" in details.shown, typed_text(Heading("Comments"), details.comments))
    if "methods" not in details.shown:
        parts.append(typed_text(Heading(TEXTS["instrument_method"]), details.instrument_method))
    drafts = [*chain(*parts), *sign_off(details)]
    if details.for_client:
        drafts = list(map(_without_advice, drafts))
    names = namer([*(part.raw for part in processed.each.values()), processed.study])
    blocks = tuple(laid_out(drafts, names, progress.doing("Drawing the report")))
    return Report(masthead(details, details.title.strip() or study_name(processed.source)), blocks)


def _summary(author: Author, runs: list[Author]) -> Iterator[Draft]:
    checks = {run.assay: run.judgement for run in runs}
    yield from summary_section(author.result.processed, author.asked, checks, author.for_client)


def _methods(result: Result, instrument_method: str) -> Iterator[Draft]:
    methods = methods_text(result)
    yield Heading("Methods")
    if measuring := list(typed_text(Heading(TEXTS["instrument_method"], 3), instrument_method)):
        yield from (*measuring, Heading("Data processing and statistics", 3))
    yield from map(Paragraph, methods.paragraphs)
    yield from (Paragraph(reference, "reference") for reference in methods.references)


def _without_advice(draft: Draft) -> Draft:
    if not isinstance(draft, Remarks):
        return draft
    return Remarks(tuple(replace(note, text=without_advice(note.text)) for note in draft.notes))


def study_name(study: Study) -> str:
    if not study.sources:
        return "Study"
    tables = [each.sources[0] for each in study.assays.values() if each.sources]
    names = (source_name(table).removesuffix(".gz") for table in tables or study.sources[:1])
    return listing(dict.fromkeys(Path(name).stem for name in names))
