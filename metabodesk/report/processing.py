"""The report's tables of the design, and of what each step did."""

from collections.abc import Iterator

import numpy as np

from metabodesk.charts.notes import Note
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.recipe.processed import Processed, Stage, Status
from metabodesk.core.steps.correct.drift import Corrected
from metabodesk.core.study.metadata import TYPE_NOUNS
from metabodesk.core.study.study import Study
from metabodesk.core.wording import capitalised, count, listing
from metabodesk.report.analysis_section import warnings_of, why_not
from metabodesk.report.document import Block, Paragraph, Remarks, sentence, text_table

_MOST_GROUPS, _MOST_BATCHES = 8, 40
_TYPE_TITLES = {
    kind: capitalised(noun) + "s" for kind, noun in TYPE_NOUNS.items() if kind != "sample"
}


def design_blocks(processed: Processed) -> Iterator[Block]:
    raw = processed.raw
    columns = _kinds(raw)
    batches = raw.batches if 1 < len(raw.batches) <= _MOST_BATCHES else {}
    members = {name or "None": rows for name, rows in batches.items()}
    rows = [
        (name, _order_range(raw.position[at]), *(int(kind[at].sum()) for kind in columns.values()))
        for name, at in [*members.items(), ("All", np.arange(len(raw.samples)))]
    ]
    yield Paragraph("Injections as they were run, before any exclusion:", "lead")
    yield text_table(("Batch", "Order", *columns), rows, range(2, 2 + len(columns)))


def import_notes(processed: Processed) -> Iterator[Block]:
    notes = [Note(f"Import: {notice}") for notice in processed.source.notices]
    if waiting := processed.source.not_acquired:
        notes.append(Note(f"Listed in the sheet, but without data: {listing(waiting, 12)}."))
    if notes:
        yield Remarks(tuple(notes))


def _kinds(study: Study) -> dict[str, Mask]:
    samples, labels = study.types == "sample", study.labels("group")
    groups = study.levels("group", samples)
    kinds = {"Study samples": samples}
    if 0 < len(groups) <= _MOST_GROUPS:
        kinds = {f"Group {name}": samples & (labels == name) for name in groups}
        kinds["No group"] = samples & (labels == "")
    kinds |= {title: study.types == kind for kind, title in _TYPE_TITLES.items()}
    return {title: rows for title, rows in kinds.items() if rows.any()}


def _order_range(position: Floats) -> str:
    known = position[~np.isnan(position)]
    return f"{known.min():.0f}–{known.max():.0f}" if len(known) else "unknown"


def step_blocks(processed: Processed) -> Iterator[Block]:
    stages = [stage for stage in processed.stages if stage.status is not Status.OFF]
    rows = [("Imported", "", *processed.source.values.shape)]
    rows += [
        (
            stage.title if stage.step else "Excluded by hand",
            _account(stage),
            int((~stage.study.excluded).sum()),
            len(stage.study.features),
        )
        for stage in stages
        if stage.step or stage.result.removed_samples or stage.result.removed_features
    ]
    yield text_table(("Step", "Outcome", "Injections", "Features"), rows, (2, 3), (22, 56, 11, 11))
    if notes := [n for stage in stages for n in warnings_of(stage.result, f"{stage.title}: ")]:
        yield Remarks(tuple(notes))


def _account(stage: Stage) -> str:
    """The outcome, with the first few of the features that left."""
    result = stage.result
    if not stage.step:
        parts = ((result.removed_samples, "injection"), (result.removed_features, "feature"))
        return sentence(listing(count(len(names), noun) for names, noun in parts if names))
    if stage.status is Status.SKIPPED:
        return stage.status.headline(why_not(result.outcome))
    # Its card gives the QC RSD of all features around this one step. A report has one QC RSD.
    if (change := result.diagnostic(Corrected)) and result.outcome == change.outcome():
        return f"{count(len(stage.study.features), 'feature')} corrected."
    text = sentence(result.outcome)
    if removed := result.removed_features:
        name, reason = next(iter(removed.items()))
        text += f" {name}: {reason}." if len(removed) == 1 else f" For example {name}: {reason}."
    return text
