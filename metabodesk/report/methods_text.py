"""The methods text: what really ran, with its parameters and its references."""

from collections import Counter
from dataclasses import dataclass

from metabodesk import __version__
from metabodesk.core.engine.result import Result
from metabodesk.core.recipe.method import Findings, Method
from metabodesk.core.recipe.processed import Processed, Status
from metabodesk.core.recipe.step import Phase
from metabodesk.core.wording import count, listing

_TOPICS = {Phase.CORRECT: 1, Phase.NORMALIZE: 2, Phase.QUANTIFY: 2, Phase.IMPUTE: 3}


@dataclass(frozen=True)
class MethodsText:
    paragraphs: tuple[str, ...]  # the processing, phase by phase, and then each analysis
    references: tuple[str, ...]  # numbered

    def __str__(self) -> str:
        return "\n\n".join([*self.paragraphs, "\n".join(self.references)]).strip()


def methods_text(result: Result) -> MethodsText:
    processed, references = result.processed, list[str]()

    def told(method: Method, findings: Findings) -> str:
        text = findings.sentence or method.sentence()
        references.extend(c for c in method.citations if c not in references)
        numbers = ", ".join(str(references.index(c) + 1) for c in method.citations)
        return f"{text.removesuffix('.')} [{numbers}]." if numbers else text

    injections, features = processed.source.values.shape
    opening = [
        f"The table of {count(features, 'feature')} in {count(injections, 'injection')} was "
        f"processed with MetaboDesk {__version__}."
        if not processed.assays
        else _of_assays(processed),
        *_by_hand(processed),
    ]
    # Steps keep their order. A new paragraph starts where the work moves on to a later stage.
    paragraphs, reached = [opening], 0
    for stage in processed.done:
        if stage.step:
            if (topic := _TOPICS.get(stage.step.phase, 0)) > reached:
                paragraphs.append([])
                reached = topic
            paragraphs[-1].append(told(stage.step, stage.result))
    if processed.done or processed.recipe.exclusions:
        study = processed.study
        paragraphs[-1].append(
            f"This left {count(len(study.features), 'feature')} in "
            f"{count(study.study_rows.sum(), 'study sample')}."
        )
    analyses = (told(a.analysis, a.result) for a in result.analyses if a.status is Status.DONE)
    texts = (*map(" ".join, paragraphs), *dict.fromkeys(analyses))
    numbered = (f"[{n}] {text.removesuffix('.')}." for n, text in enumerate(references, 1))
    return MethodsText(texts, tuple(numbered))


def _of_assays(processed: Processed) -> str:
    sizes = (
        "{} ({:,} injections, {:,} features)".format(name, *part.source.values.shape)
        for name, part in processed.assays.items()
    )
    return (
        f"The assays {listing(sizes)} were processed with MetaboDesk {__version__}, each by itself "
        "and in its own injection order, and then joined by sample."
    )


def _by_hand(processed: Processed) -> list[str]:
    recipe, sentences = processed.recipe, []
    reasons: dict[str, Counter[str]] = {}
    for exclusion in recipe.exclusions:
        reasons.setdefault(exclusion.noun, Counter())[exclusion.reason or "no reason given"] += 1
    for noun, counted in reasons.items():
        why = "; ".join(r if len(counted) == 1 else f"{r}: {n}" for r, n in counted.most_common(6))
        verb = "was" if counted.total() == 1 else "were"
        more = "; and other reasons" if len(counted) > 6 else ""
        sentences.append(
            f"On inspection, {count(counted.total(), noun)} {verb} excluded ({why}{more})."
        )
    if redone := sum(repair.action == "integrate" for repair in recipe.repairs):
        sentences.append(
            f"The peaks of {count(redone, 'feature')} were integrated again in the raw files, "
            "between bounds set by hand and moved with each injection's retention shift."
        )
    if filled := sum(len(r.samples) for r in recipe.repairs if r.action == "fill"):
        sentences.append(
            f"The raw signal was integrated to fill {count(filled, 'gap')} that held a peak, "
            "and scaled to the table's values of the same feature."
        )
    if recipe.keeps:
        names = listing(keep.named for keep in recipe.keeps)
        sentences.append(f"The filters were not applied to {names}.")
    return sentences
