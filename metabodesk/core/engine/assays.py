"""Puts the assays' own results together, and hands back what a step did across them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from metabodesk.core.engine.cache import fingerprint
from metabodesk.core.numerics.arrays import Ints
from metabodesk.core.recipe.analysis import Analysed, Analysis, AnalysisResult
from metabodesk.core.recipe.method import Method
from metabodesk.core.recipe.processed import Stage, Status
from metabodesk.core.recipe.step import Step, StepResult
from metabodesk.core.study.assay import ASSAY
from metabodesk.core.study.joining import join_assays, joined_ids
from metabodesk.core.study.study import Study

_GRAVEST_FIRST = (Status.FAILED, Status.BLOCKED, Status.DONE, Status.SKIPPED, Status.OFF)


@dataclass(frozen=True, kw_only=True, eq=False)
class _JoinedResult(StepResult):
    """Its study is joined when it is first read. Of most steps, it never is."""

    study: Study = field(init=False, repr=False)
    parts: Mapping[str, Study]

    def __getattr__(self, name: str) -> Study:
        if name != "study":
            raise AttributeError(name)
        joined: Study = vars(self).setdefault("study", join_assays(self.parts))
        return joined


def joined_stage(
    step: Step[Any] | None, stages: Mapping[str, Stage], diagnostics: tuple[object, ...], key: str
) -> Stage:
    """Its step is for those assays in which it ran."""
    status = min((stage.status for stage in stages.values()), key=_GRAVEST_FIRST.index)
    ran = tuple(name for name, stage in stages.items() if stage.status is Status.DONE)
    if step and step.can_differ_by_assay and 0 < len(ran) < len(stages):
        step = replace(step, assays=ran)
    result = _JoinedResult(
        parts={name: stage.study for name, stage in stages.items()},
        removed_samples=_union([stage.result.removed_samples for stage in stages.values()]),
        removed_features=_union([stage.result.removed_features for stage in stages.values()]),
        diagnostics=diagnostics,
        **_findings(stages, status, step),
    )
    return Stage(step, status, result, key)


def joined_analysis(analysis: Analysis, each: Mapping[str, Analysed]) -> Analysed:
    """Each table has the assays' rows one below the other, and the column `assay`."""
    status = min((done.status for done in each.values()), key=_GRAVEST_FIRST.index)
    tables = {
        suffix: pd.concat(
            done.result.tables[suffix].assign(**{ASSAY: name})
            for name, done in each.items()
            if suffix in done.result.tables
        )
        for suffix in dict.fromkeys(key for done in each.values() for key in done.result.tables)
    }
    result = AnalysisResult(tables=tables, **_findings(each, status, analysis))
    return Analysed(analysis, status, result, assays=each)


def handed_back(across: Stage, earlier: Mapping[str, Stage]) -> dict[str, Stage]:
    """Each assay's share of a step across them. A new feature goes to the first by default."""
    whole = across.study
    owners = whole.features.reindex(columns=[ASSAY])[ASSAY].fillna(next(iter(earlier)))
    found, ids = {}, joined_ids({name: stage.study for name, stage in earlier.items()})
    for name, stage in earlier.items():
        own = whole.take_features((owners == name).to_numpy())
        gone = across.result.removed_features.items()
        result = replace(
            across.result,
            study=_with_features_of(own, stage.study, whole.samples.index.get_indexer(ids[name])),
            removed_features={f: why for f, why in gone if f in stage.study.features.index},
        )
        found[name] = replace(across, result=result, key=fingerprint(across.key, name))
    return found


def _with_features_of(joined: Study, part: Study, rows: Ints) -> Study:
    """The part keeps its own values, since the joined study lacks its excluded injections'."""
    columns = part.features.index.get_indexer(joined.features.index)
    matrices = {}
    for name in ("values", "origin", "before_scaling"):
        if (own := getattr(part, name)) is not None:
            matrices[name] = np.where(columns < 0, getattr(joined, name)[rows], own[:, columns])
    divisors = tuple(divisor.placed(np.arange(len(rows)), columns) for divisor in part.divisors)
    features = joined.features.drop(columns=ASSAY).dropna(axis=1, how="all")
    return replace(part, **matrices, features=features, divisors=divisors)


def _findings(
    each: Mapping[str, Stage] | Mapping[str, Analysed], status: Status, method: Method | None
) -> dict[str, Any]:
    """The texts of all assays, each with its assay's name unless all say the same."""
    told = {
        name: done
        for name, done in each.items()
        if done.status is status or (status, done.status) == (Status.DONE, Status.SKIPPED)
    }
    results = {name: done.result for name, done in told.items()}
    outcomes = {n: d.result.outcome if d.status is status else d.headline for n, d in told.items()}
    sentences = {
        name: done.result.sentence or method.sentence()
        for name, done in told.items()
        if method and done.status is Status.DONE
    }
    warned = dict.fromkeys(key for result in results.values() for key in result.warnings)

    def said(texts: Mapping[str, str], form: str = "{}: {}", between: str = " ") -> str:
        if len(texts) == len(each) and len(distinct := set(texts.values())) == 1:
            return distinct.pop()
        return between.join(form.format(name, text) for name, text in texts.items() if text)

    return {
        "outcome": said(outcomes, between="; "),
        "remark": said({name: result.remark for name, result in results.items()}),
        "sentence": " ".join(said(texts, "In {}: {}") for texts in _side_by_side(sentences)),
        "warnings": {
            key: said({name: result.warnings.get(key, "") for name, result in results.items()})
            for key in warned
        },
    }


def _side_by_side(texts: Mapping[str, str]) -> list[dict[str, str]]:
    """Sentence by sentence where they line up, so that what all assays share is said once."""
    parts = [re.split(r"(?<=\.) (?=[A-Z])", text) for text in texts.values()]
    if len(set(map(len, parts))) != 1:
        return [dict(texts)]
    return [dict(zip(texts, row, strict=True)) for row in zip(*parts, strict=True)]


def _union(reasons: list[dict[str, str]]) -> dict[str, str]:
    return {name: why for each in reversed(reasons) for name, why in each.items()}
