"""The report's account of exclusions and edits, and of what the exclusions changed."""

from collections.abc import Iterator, Sequence

from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.engine.result import Result
from metabodesk.core.progress import Progress
from metabodesk.core.recipe.analysis import Analysed
from metabodesk.core.recipe.edits import Target
from metabodesk.core.recipe.processed import Processed, Stage, Status
from metabodesk.core.study.metadata import TYPE_NOUNS, as_text
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing
from metabodesk.report.analysis_section import analysis_title, hits
from metabodesk.report.document import Block, Heading, Paragraph, text_table

_RERUN_CELLS = 3_000_000  # how much data may go through the recipe again, for single exclusions
_MOST_RERUNS = 8
_MOST_LISTED = 30


def exclusions_section(
    result: Result, asked: list[Analysed], pipeline: Pipeline, progress: Progress
) -> Iterator[Block]:
    """The effect of the exclusions is given for the `asked` analyses."""
    recipe, processed = result.recipe, result.processed
    yield Heading("Exclusions and edits")
    parts = processed.each.items()
    automatic = [row for name, part in parts for s in part.done for row in _set_aside_rows(s, name)]
    manual = [
        (
            *_described(processed.each.get(e.assay, processed).raw, e),
            "Analyst",
            e.reason or "no reason given",
        )
        for e in recipe.exclusions
    ]
    if manual or automatic:
        header = ("Excluded", "What it is", "By", "Reason")
        yield text_table(header, manual + automatic, widths=(20, 38, 14, 28))
    else:
        yield Paragraph("No injection was excluded, and no feature or value was removed by hand.")
    if recipe.exclusions or processed.failed_injections:
        yield from _effects(result, asked, pipeline, progress)
    if recipe.keeps:
        names = listing((keep.named for keep in recipe.keeps), 1000)
        yield Paragraph(f"Kept by hand, whatever the filters said: {names}.")
    if recipe.repairs:
        yield Heading("Values from the raw files", 3)
        yield text_table(
            ("Feature", "Repair", "Injections"), _repairs(processed), widths=(25, 35, 40)
        )
    if edits := _edits(processed):
        yield Heading("Edits to the sheets", 3)
        yield text_table(("Column", "Was", "Is", "For"), edits, widths=(15, 15, 15, 55))


def _set_aside_rows(stage: Stage, assay: str) -> list[tuple[str, ...]]:
    """Averaging replicates or taking a subset can set hundreds aside."""
    removed = stage.result.removed_samples
    if len(removed) > _MOST_LISTED:
        reason = f"For the first: {next(iter(removed.values()))}"
        what = count(len(removed), "injection") + f" of {assay}" * bool(assay)
        return [(what, listing(removed), stage.title, reason)]
    return [
        (*_described(stage.study, Target(sample=name, assay=assay)), stage.title, reason)
        for name, reason in removed.items()
    ]


def _described(study: Study, target: Target) -> tuple[str, str]:
    if not target.sample:
        return target.feature, target.noun
    if target.feature:
        return f"{target.feature} in {target.sample}", target.noun
    known = {name: as_text(column.get(target.sample)) for name, column in study.samples.items()}
    facts = [f"{name} {known[name]}" for name in ("group", "batch", "order") if known.get(name)]
    return target.named, ", ".join([TYPE_NOUNS.get(known["type"], "not in this assay"), *facts])


def _repairs(processed: Processed) -> list[tuple[str, str, str]]:
    source, repairs, rows = processed.source, processed.recipe.repairs, []
    fills = [repair for repair in repairs if repair.action == "fill"]
    for repair in repairs:
        which = listing(repair.samples, 12)
        if repair.action == "integrate":
            lacking = source.samples.index.difference(list(repair.samples), sort=False)
            which = f"All but {listing(lacking, 12)}, now masked" if len(lacking) else "All"
        elif len(fills) > _MOST_LISTED:
            continue
        rows.append((str(source.features.at[repair.feature, "label"]), repair.summary, which))
    if len(fills) > _MOST_LISTED:
        peaks = count(sum(len(repair.samples) for repair in fills), "missed peak")
        rows.append((count(len(fills), "feature"), f"{peaks} filled", "Listed in the recipe"))
    return rows


def _edits(processed: Processed) -> list[tuple[str, str, str, str]]:
    """Like edits share a row, and a column that was filled in as a whole takes one."""
    alike: dict[str, dict[tuple[str, str], list[str]]] = {}
    for edit in processed.recipe.edits:
        source = processed.each.get(edit.assay, processed).source
        table, name = source.samples if edit.sample else source.features, edit.named
        was = as_text(table[edit.column].get(edit.sample or name)) if edit.column in table else ""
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
    for name, items in _alternatives(result.processed).items():
        other = pipeline.rerun(result.processed, progress, restoring=items)
        name += _set_aside_anyway(result.processed, other)
        for done, lines in zip(reported, rows, strict=True):
            again = pipeline.analyse(other, done.analysis, progress)
            lines.append(("", name, again.headline + _difference(done, again)))
    yield Heading("Effect on the results", 3)
    note = "The recipe was run again with what was excluded put back."
    if analyses != ran:
        note += " Slow parts, such as permutation tests, were left out on both sides."
    yield Paragraph(note, "lead")
    table = [line for lines in rows for line in lines]
    yield text_table(("Analysis", "Put back", "Result"), table, widths=(17, 30, 53))


def _alternatives(processed: Processed) -> dict[str, Sequence[Target]]:
    """What to put back: each item or each reason's items, as far as the study's size allows;
    then all the analyst's exclusions, as in `exclusion_effect`; then the failed injections."""
    by_hand = processed.recipe.exclusions
    failed = processed.failed
    singly = {_described(processed.raw, item)[0]: [item] for item in (*by_hand, *failed)}
    by_reason: dict[str, list[Target]] = {}
    for item in by_hand:
        by_reason.setdefault(f"All for '{item.reason or 'no reason'}'", []).append(item)
    affordable = min(_RERUN_CELLS // processed.source.values.size, _MOST_RERUNS)
    found: dict[str, Sequence[Target]] = {}
    found |= next((split for split in (singly, by_reason) if 1 < len(split) <= affordable), {})
    for items, how in ((by_hand, "excluded by hand"), (failed, "set aside as failed")):
        if len(items) == 1:
            found[_described(processed.raw, items[0])[0]] = items
        elif items:
            found[f"All {len(items):,} {how}"] = items
    return found


def _set_aside_anyway(reported: Processed, other: Processed) -> str:
    """Or an injection that a filter removes next would seem to make no difference."""
    before, after = set(reported.failed_injections), set(other.failed_injections)
    return f" (a filter then sets {listing(sorted(after - before))} aside)" * bool(after - before)


def _difference(reported: Analysed, other: Analysed) -> str:
    ours, theirs = hits(reported), hits(other)
    if ours is None or theirs is None:
        return ""
    lost, gained = ours.difference(theirs), theirs.difference(ours)
    if lost.empty and gained.empty:
        return ". The hits are the same." if len(ours) else ""
    return f". Hits that need the exclusion: {len(lost):,}. Hits that it hides: {len(gained):,}."
