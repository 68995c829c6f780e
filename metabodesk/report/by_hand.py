"""The report's account of exclusions and edits, and of what the exclusions changed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from metabodesk.core.context import Progress
from metabodesk.core.edits import Exclusion, Keep, Target
from metabodesk.core.metadata import as_text
from metabodesk.core.pipeline import Pipeline
from metabodesk.core.processed import Processed, Stage, Status
from metabodesk.core.recipe import Recipe
from metabodesk.core.result import Analysed, Result
from metabodesk.core.steps.filter.samples import FilterSamples
from metabodesk.core.study import Study
from metabodesk.core.wording import count, listing
from metabodesk.report.document import Block, Heading, Paragraph, text_table
from metabodesk.report.findings import analysis_title, hits

_RERUN_CELLS = 3_000_000  # how much data may go through the recipe again, for single exclusions
_MOST_RERUNS = 8
_MOST_LISTED = 30


def by_hand_section(
    result: Result, asked: list[Analysed], pipeline: Pipeline, progress: Progress
) -> Iterator[Block]:
    recipe, processed = result.recipe, result.processed
    yield Heading("Exclusions and edits")
    automatic = [row for stage in processed.done for row in _set_aside_rows(stage)]
    manual = [
        (*_described(processed.raw, e), "Analyst", e.reason or "no reason given")
        for e in recipe.exclusions
    ]
    if manual or automatic:
        header = ("Excluded", "What it is", "By", "Reason")
        yield text_table(header, manual + automatic, widths=(20, 38, 14, 28))
    else:
        yield Paragraph("No injection was excluded, and no feature or value was removed by hand.")
    if recipe.exclusions or _failed(processed):
        yield from _effects(result, asked, pipeline, progress)
    if recipe.keeps:
        names = listing((keep.sample or keep.feature for keep in recipe.keeps), 1000)
        yield Paragraph(f"Kept by hand, whatever the filters said: {names}.")
    if edits := _edits(processed):
        yield Heading("Edits to the sheets", 3)
        yield text_table(("Column", "Was", "Is", "For"), edits, widths=(15, 15, 15, 55))


def _set_aside_rows(stage: Stage) -> list[tuple[str, ...]]:
    """Averaging replicates or taking a subset can set hundreds aside."""
    removed = stage.result.removed_samples
    if len(removed) > _MOST_LISTED:
        reason = f"For the first: {next(iter(removed.values()))}"
        return [(count(len(removed), "injection"), listing(removed), stage.title, reason)]
    return [
        (*_described(stage.study, Target(sample=name)), stage.title, reason)
        for name, reason in removed.items()
    ]


def _failed(processed: Processed) -> list[str]:
    """The injections that were set aside for their quality, and not by design."""
    stages = (stage for stage in processed.done if isinstance(stage.step, FilterSamples))
    return [name for stage in stages for name in stage.result.removed_samples]


def _described(study: Study, target: Target) -> tuple[str, str]:
    if not target.sample:
        return target.feature, target.noun
    if target.feature:
        return f"{target.feature} in {target.sample}", target.noun
    known = {name: as_text(column[target.sample]) for name, column in study.samples.items()}
    kind = {"qc": "QC", "sample": "study sample"}.get(known["type"], known["type"])
    facts = [f"{name} {known[name]}" for name in ("group", "batch", "order") if known.get(name)]
    return target.sample, ", ".join([kind, *facts])


def _edits(processed: Processed) -> list[tuple[str, str, str, str]]:
    """Like edits share a row, and a column that was filled in as a whole takes one."""
    alike: dict[str, dict[tuple[str, str], list[str]]] = {}
    for edit in processed.recipe.edits:
        table = processed.source.samples if edit.sample else processed.source.features
        name = edit.sample or edit.feature
        was = as_text(table.at[name, edit.column]) if edit.column in table else ""
        if was != edit.value:
            alike.setdefault(edit.column, {}).setdefault((was, edit.value), []).append(name)
    rows = []
    for column, groups in alike.items():
        if len(groups) > 20:
            cells = count(sum(map(len, groups.values())), "cell")
            rows.append((column, "various", "various", f"{cells}, listed in the recipe"))
        else:
            rows += [(column, *change, listing(names, 12)) for change, names in groups.items()]
    return rows


def _effects(
    result: Result, asked: list[Analysed], pipeline: Pipeline, progress: Progress
) -> Iterator[Block]:
    ran = [done.analysis for done in asked if done.status is Status.DONE]
    quick = [analysis.preview() or (None if analysis.slow else analysis) for analysis in ran]
    if not (analyses := [analysis for analysis in quick if analysis]):
        return
    reported = [pipeline.analyse(result.processed, analysis, progress) for analysis in analyses]
    rows = [[(analysis_title(a.analysis), "None, as reported", a.result.outcome)] for a in reported]
    for name, recipe in _alternatives(result).items():
        other = pipeline.process(result.processed.source, recipe, progress)
        name += _set_aside_anyway(result.processed, other)
        for done, lines in zip(reported, rows, strict=True):
            again = pipeline.analyse(other, done.analysis, progress)
            lines.append(("", name, again.result.outcome + _difference(done, again)))
    yield Heading("Effect on the results", 3)
    note = "The recipe was run again with what was excluded put back."
    if analyses != ran:
        note += " Slow parts, such as permutation tests, were left out on both sides."
    yield Paragraph(note, "lead")
    table = [line for lines in rows for line in lines]
    yield text_table(("Analysis", "Put back", "Result"), table, widths=(17, 30, 53))


def _alternatives(result: Result) -> dict[str, Recipe]:
    """Recipes with everything put back and, as far as the study's size allows, with each
    exclusion, or else each reason's exclusions, put back alone."""
    recipe = result.recipe
    set_aside = _failed(result.processed)
    items = [*recipe.exclusions, *(Exclusion(sample=n, reason="set aside") for n in set_aside)]
    singly = {_described(result.processed.raw, item)[0]: [item] for item in items}
    by_reason: dict[str, list[Exclusion]] = {}
    for item in items:
        by_reason.setdefault(f"All for '{item.reason or 'no reason'}'", []).append(item)
    affordable = min(_RERUN_CELLS // result.processed.source.values.size, _MOST_RERUNS)
    groups = next((g for g in (singly, by_reason) if 1 < len(g) <= affordable), {})
    groups |= (
        singly if len(items) == 1 else {"Both" if len(items) == 2 else f"All {len(items):,}": items}
    )
    return {name: _restored(recipe, set(group), set(set_aside)) for name, group in groups.items()}


def _restored(recipe: Recipe, items: set[Exclusion], set_aside: set[str]) -> Recipe:
    keeps = sorted(set_aside & {item.sample for item in items if not item.feature})
    return replace(
        recipe,
        exclusions=tuple(e for e in recipe.exclusions if e not in items),
        keeps=(*recipe.keeps, *(Keep(sample=name) for name in keeps)),
    )


def _set_aside_anyway(reported: Processed, other: Processed) -> str:
    """Or an injection that a filter removes next would seem to make no difference."""
    before, after = set(_failed(reported)), set(_failed(other))
    return f" (a filter then sets {listing(sorted(after - before))} aside)" * bool(after - before)


def _difference(reported: Analysed, other: Analysed) -> str:
    ours, theirs = hits(reported), hits(other)
    if ours is None or theirs is None:
        return ""
    lost, gained = ours.difference(theirs), theirs.difference(ours)
    if lost.empty and gained.empty:
        return ". The hits are the same." if len(ours) else ""
    return (
        f". Of the reported hits {len(lost):,} would be lost; {len(gained):,} others would appear."
    )
