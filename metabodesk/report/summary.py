"""The report's first page, in plain sentences."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from metabodesk.charts.notes import Note
from metabodesk.core.analyses.models.pca import Pca
from metabodesk.core.analyses.quality.precision import FeatureQuality
from metabodesk.core.analyses.quality.verdict import RunVerdict
from metabodesk.core.analyses.univariate.findings import Comparison
from metabodesk.core.numerics.multivariate.principal_components import PcaModel
from metabodesk.core.recipe.analysis import Analysed
from metabodesk.core.recipe.processed import Processed, Status
from metabodesk.core.study.design_check import Finding
from metabodesk.core.study.joining import lacking_samples
from metabodesk.core.study.metadata import type_counts
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing
from metabodesk.report.analysis_section import analysis_title, why_not
from metabodesk.report.document import (
    Block,
    Heading,
    Headlines,
    Paragraph,
    Remarks,
    sentence,
    shortened,
)

_UNCHECKED = ("no_qcs", "no_order")  # without these, "no problem" would promise too much


class RunChecks(NamedTuple):
    """What the quality analyses found in one assay."""

    features: FeatureQuality | None
    verdict: RunVerdict | None


def summary_section(
    processed: Processed, asked: list[Analysed], checks: Mapping[str, RunChecks], for_client: bool
) -> Iterator[Block]:
    rsds = {name: _qc_rsd(found.features) for name, found in checks.items()}
    lead = {name: f"{name}: " * bool(name) for name in checks}
    yield Heading("Summary")
    yield Headlines(tuple(_headlines(processed, rsds, asked)))
    results = [Paragraph(_finding(done, processed.study)) for done in asked]
    data = [Paragraph(_assays(processed))] if processed.assays else []
    for name, part in processed.each.items():
        data.append(Paragraph(lead[name] + _design(part, "assay" if name else "study")))
        data.append(Paragraph(lead[name] + " ".join(_processing(part, rsds[name]))))
    yield from results + data if for_client else data + results

    doubts, sentences = [], []
    for name, (_, judged) in checks.items():
        if judged:
            own = [f for f in judged.findings if f.level in ("bad", "warn")]
            study = processed.each[name].study
            doubts += [replace(f, sentence=lead[name] + f.sentence + _fate(f, study)) for f in own]
            checked = f"The quality checks of {name}" if name else "The quality checks"
            sentences.append(f"{checked} found {judged.headline if own else 'no problems'}.")
    findings = [*(stage.result for stage in processed.done), *(done.result for done in asked)]
    if cautions := sum(len(found.warnings) for found in findings):
        sentences.append(f"Processing and analysis raised {count(cautions, 'caution')}.")
    if doubts or cautions:
        sentences.append("Read what is marked in this record before you rely on the results.")
    problems = tuple(Note(f.sentence, "bad") for f in doubts if f.level == "bad")
    if for_client:
        found = count(len(problems), "problem") if problems else "no serious problem"
        is_judged = all(judged for _, judged in checks.values())
        sentences = [f"The quality checks found {found}."] * is_judged
        sentences += [f.sentence for f in doubts if f.name in _UNCHECKED]
        if len(doubts) > len(problems) or any(s.result.warnings for s in processed.done):
            sentences.append(
                "Further notes on the run and its processing are in the full QC record."
            )
    yield Paragraph(" ".join(sentences))
    if problems:
        yield Remarks(problems)


def _fate(finding: Finding, study: Study) -> str:
    """Whether the injections that failed are in the results."""
    if finding.name != "limits_failed":
        return ""
    used = study.samples.index[~study.excluded].intersection(list(finding.samples))
    return f" Still in the analysis: {listing(used, 3) or 'none'}."


def _qc_rsd(quality: FeatureQuality | None) -> tuple[float, ...]:
    """The median before and after; one figure if no step changed a value, none without QCs."""
    if quality is None:
        return ()
    medians = quality.medians("qc_rsd")[quality.processed is None :]
    return () if np.isnan(medians).any() else medians


def _headlines(
    processed: Processed, rsds: Mapping[str, tuple[float, ...]], asked: list[Analysed]
) -> Iterator[tuple[str, str]]:
    study = processed.study
    noun = "study samples" if study.rows("sample").any() else "references"
    yield f"{study.study_rows.sum():,}", f"{noun} analysed"
    kept, total = len(study.features), len(processed.source.features)
    yield f"{kept:,}", "features" + f", from {total:,}" * (kept != total)
    for name, rsd in rsds.items():
        if rsd:
            before = f", from {rsd[0]:.1f}%" * (len(rsd) > 1)
            yield f"{rsd[-1]:.1f}%", "median QC RSD" + f" in {name}" * bool(name) + before
    for found in [found for done in asked if (found := done.result.diagnostic(Comparison))][:1]:
        yield f"{found.main.hits.sum():,}", shortened(f"hits, {found.main.name}", 48)


def _assays(processed: Processed) -> str:
    text = (
        f"The samples were measured in the assays {listing(processed.assays)}. Each was processed "
        "by itself, and the results are of all together."
    )
    if lacking := lacking_samples(processed.study)[1]:
        text += f" Some samples have only part of the features: {lacking}."
    return text


def _design(processed: Processed, whole: str) -> str:
    raw = processed.raw
    kinds = type_counts(raw.types)
    batches = len(set(raw.labels("batch")) - {""})
    text = f"The {whole} has {count(len(raw.samples), 'injection')}"
    text += f" in {batches} batches" if batches > 1 else ""
    if len(raw.samples) > 1 and (raw.types == "sample").all():
        kinds = ["all are study samples"]
    text += f": {listing(kinds, len(kinds))}."
    rows = raw.types == ("sample" if (raw.types == "sample").any() else "reference")
    if groups := raw.levels("group", rows):
        labels = raw.labels("group")[rows]
        sizes = listing([f"{name} ({(labels == name).sum()})" for name in groups], 8)
        text += f" The groups are {sizes}." if len(groups) > 1 else f" The one group is {sizes}."
    if 0 < (subjects := len(raw.levels("subject", rows))) < rows.sum():
        text += f" The samples come from {count(subjects, 'subject')}."
    return text


def _processing(processed: Processed, rsd: tuple[float, ...]) -> Iterator[str]:
    study, total = processed.study, len(processed.source.features)
    if not processed.done:
        yield "The values are as imported: no processing step was run."
    elif len(study.features) == total:
        yield f"Processing kept all {count(total, 'feature')}."
    else:
        yield f"Processing kept {len(study.features):,} of {count(total, 'feature')}."
    if rsd:
        change = " to ".join(f"{figure:.1f}%" for figure in rsd)
        verb = "went from" if len(rsd) > 1 else "is"
        yield (
            f"Their median QC RSD, the variation between repeated injections of the QC, "
            f"{verb} {change}."
        )
    if imputed := study.imputed(study.active_rows).sum():
        share = imputed / (study.active_rows.sum() * len(study.features))
        amount = f"{share:.1%}" if share >= 0.001 else "under 0.1%"
        yield f"Of the values, {amount} were missing and were imputed."
    stages = [stage for stage in processed.stages if stage.result.removed_samples]
    for stage in stages:
        names = stage.result.removed_samples
        who = f"The step '{stage.title}' set aside" if stage.step else "The analyst excluded"
        yield f"{who} {count(len(names), 'injection')}: {listing(names)}."
    if not stages:
        yield "No injection was excluded."


def _finding(done: Analysed, study: Study) -> str:
    title = analysis_title(done.analysis)
    if done.status is not Status.DONE:
        return f"{title} was not done. {why_not(done.result.outcome)}"
    if isinstance(done.analysis, Pca) and (model := done.result.diagnostic(PcaModel)):
        first = "first two components hold" if len(model.explained) > 1 else "one component holds"
        share = model.explained[:2].sum()
        return f"In the {title}, the {first} {share:.0%} of the variation between samples."
    if (figures := done.result.tables.get("summary")) is not None and "verdict" in figures:
        return f"{title}: {sentence(figures['verdict'].iloc[0])}"
    if (found := done.result.diagnostic(Comparison)) is None:
        return f"{title}: {sentence(done.result.outcome)}"
    main = found.main
    effects, tested = main.table[main.effect][main.hits], main.table["p"].count()
    limits = f"q, the adjusted p, at most {found.q_limit:g}"
    limits += f", effect at least {found.fold_limit:g}" if found.fold_limit else ""
    text = f"{title}, {main.name}: "
    if effects.empty:
        return text + f"none of the {count(tested, 'feature')} tested is a hit ({limits})."
    verb = "is a hit" if len(effects) == 1 else "are hits"
    text += f"{len(effects):,} of the {count(tested, 'feature')} tested {verb} ({limits})."
    if main.effect == "log2_fc" and len(names := main.name.split(" / ")) == 2:
        higher, lower = (effects > 0).sum(), (effects < 0).sum()
        sides = f"{higher:,} higher and {lower:,} lower in {names[0]} than in {names[1]}"
        text = f"{text[:-1]}: {sides}."
    leading = main.table.index[main.strongest()[: min(len(effects), 3)]]
    return text + f" The evidence is strongest for {listing(study.feature_names(leading))}."
