"""The report's first page, in plain sentences."""

from __future__ import annotations

from collections.abc import Iterator

from metabodesk.core.processed import Processed, Status
from metabodesk.core.result import Analysed, Result
from metabodesk.core.study import Origin, Study
from metabodesk.core.wording import count, listing
from metabodesk.report.before_after import Precision, is_adjusted
from metabodesk.report.document import Block, Heading, Headlines, Paragraph, sentence
from metabodesk.report.findings import analysis_title, hits, ranked_features

TYPE_NOUNS = {"sample": "study sample", "qc": "QC", "reference": "reference", "blank": "blank"}


def summary_section(
    result: Result, precision: Precision | None, verdict: Analysed | None
) -> Iterator[Block]:
    processed = result.processed
    asked = [a for a in result.analyses if a.status is not Status.OFF and not a.analysis.implicit]
    yield Heading("Summary")
    yield Headlines(tuple(_headlines(processed, precision, asked)))
    yield Paragraph(_design(processed))
    if verdict and verdict.status is Status.DONE:
        yield Paragraph(f"Quality of the run: {sentence(verdict.result.outcome)}")
    yield Paragraph(" ".join(_processing(processed, precision)))
    yield from (Paragraph(_finding(done, processed.study)) for done in asked)
    findings = [*(stage.result for stage in processed.done), *(done.result for done in asked)]
    if cautions := sum(len(found.warnings) for found in findings):
        yield Paragraph(
            f"Processing and analysis raised {count(cautions, 'caution')}, given below. "
            "Read what is marked so before you rely on these results."
        )


def _headlines(
    processed: Processed, precision: Precision | None, asked: list[Analysed]
) -> Iterator[tuple[str, str]]:
    study = processed.study
    noun = "study samples" if study.rows("sample").any() else "references"
    yield f"{study.study_rows.sum():,}", f"{noun} analysed"
    yield f"{len(study.features):,}", f"features kept, of {len(processed.source.features):,}"
    if precision:
        before, after = precision.medians
        was = f", from {before:.1f}%" if is_adjusted(processed) else ""
        yield f"{after:.1f}%", f"median QC RSD{was}"
    tested = [(done, found) for done in asked if (found := hits(done)) is not None]
    for done, found in tested[:1]:
        yield f"{len(found):,}", f"hits: {analysis_title(done.analysis)}"


def _design(processed: Processed) -> str:
    raw = processed.raw
    kinds = [
        count(n, noun) for kind, noun in TYPE_NOUNS.items() if (n := (raw.types == kind).sum())
    ]
    batches = len(set(raw.labels("batch")) - {""})
    text = f"The study has {count(len(raw.samples), 'injection')}"
    text += f" in {batches} batches" if batches > 1 else ""
    text += f": {listing(kinds)}."
    rows = raw.types == ("sample" if (raw.types == "sample").any() else "reference")
    if groups := raw.levels("group", rows):
        labels = raw.labels("group")[rows]
        sizes = listing([f"{name} ({(labels == name).sum()})" for name in groups], 8)
        text += f" The groups are {sizes}." if len(groups) > 1 else f" The one group is {sizes}."
    if 0 < (subjects := len(raw.levels("subject", rows))) < rows.sum():
        text += f" The samples come from {count(subjects, 'subject')}."
    return text


def _processing(processed: Processed, precision: Precision | None) -> Iterator[str]:
    study, total = processed.study, len(processed.source.features)
    if not processed.done:
        yield "The values are as imported: no processing step was run."
    elif len(study.features) == total:
        yield f"Processing kept all {count(total, 'feature')}."
    else:
        yield f"Processing kept {len(study.features):,} of {count(total, 'feature')}."
    if precision:
        before, after = precision.medians
        spread = "Their variation between repeated injections of the QC (median RSD)"
        if is_adjusted(processed):
            yield f"{spread} went from {before:.1f}% to {after:.1f}%."
        else:
            yield f"{spread} is {after:.1f}%."
    if imputed := (study.origin[study.study_rows] >= Origin.IMPUTED).sum():
        share = imputed / (study.study_rows.sum() * len(study.features))
        amount = f"{share:.1%}" if share >= 0.001 else "under 0.1%"
        yield f"Of the study samples' values, {amount} were missing and were imputed."
    if len(excluded := study.samples.index[study.excluded]):
        verb = "was" if len(excluded) == 1 else "were"
        yield f"{count(len(excluded), 'injection')} {verb} excluded: {listing(excluded)}."
    else:
        yield "No injection was excluded."


def _finding(done: Analysed, study: Study) -> str:
    text = f"{analysis_title(done.analysis)} – {sentence(done.result.outcome)}"
    found, ranked = hits(done), ranked_features(done)
    if found is not None and ranked is not None and len(found):
        leading = ranked.index[ranked.index.isin(found)].unique()[:3]
        text += f" The evidence is strongest for {listing(study.features['label'][leading])}."
    return text
