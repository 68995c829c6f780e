"""The verdict on a run, in plain sentences."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import pandas as pd

from metabodesk.core.analyses.quality import findings
from metabodesk.core.analyses.quality.acceptance import (
    AcceptanceLimits,
    Check,
    acceptance_table,
    judge,
    reinjection_list,
)
from metabodesk.core.analyses.quality.batch_effect import BatchEffect
from metabodesk.core.analyses.quality.injections import Spreads, figures_of, spreads_of
from metabodesk.core.analyses.quality.outliers import suggest_outliers
from metabodesk.core.analyses.quality.peers import stages_shown
from metabodesk.core.analyses.quality.precision import feature_quality
from metabodesk.core.analyses.quality.quantification import PanelQuality
from metabodesk.core.errors import MetaboDeskError, NotApplicable
from metabodesk.core.recipe.analysis import Analysis, AnalysisContext, AnalysisResult
from metabodesk.core.study.design_check import Finding, check_design
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing

_WORST_FIRST = ("bad", "warn", "info", "good")


@dataclass(frozen=True, eq=False)
class RunVerdict:
    findings: tuple[Finding, ...]  # worst first

    @property
    def headline(self) -> str:
        levels = Counter(finding.level for finding in self.findings)
        parts = [count(levels["bad"], "problem")] * bool(levels["bad"])
        parts += [f"{count(levels['warn'], 'point')} to check"] * bool(levels["warn"])
        return listing(parts) or "No problems found"


@dataclass(frozen=True, eq=False)
class StageSpreads:
    stages: dict[str, Spreads]  # "Raw" and perhaps "Processed"


@dataclass(frozen=True, kw_only=True)
class Quality(AcceptanceLimits, Analysis):
    """Judges the run, and each injection's raw values against your acceptance limits."""

    kind: ClassVar = "quality"
    title: ClassVar = "Run quality"
    per_assay: ClassVar = True
    implicit: ClassVar = True

    panel: PanelQuality | None = None  # the recipe's, whose limits the verdict follows

    def among(self, analyses: tuple[Analysis, ...]) -> Self:
        return replace(self, panel=next((a for a in analyses if isinstance(a, PanelQuality)), None))

    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult:
        raw, studies = context.processed.raw, stages_shown(context.processed)
        accuracy, of_panel = list[Check](), list[Finding]()
        with suppress(MetaboDeskError):  # its own analysis says what is wrong
            panel = (self.panel or PanelQuality()).checks(context.processed)
            accuracy, of_panel = [panel.accuracy(raw)], [*panel.findings]
        acceptance = judge(raw, figures_of(raw, context.part(0, 6)), self, *accuracy)
        found = [
            *of_panel,
            *findings.on_injections(raw, acceptance),
            *findings.on_set_aside(raw, study),
            *findings.on_features(raw, feature_quality(context.part(1, 6))),
            *findings.on_outliers(suggest_outliers(context.part(2, 6))),
            *findings.on_odd_batches(raw, acceptance),
            *findings.on_standards(raw, acceptance),
            *findings.on_peaks(raw, acceptance),
        ]
        with suppress(NotApplicable):  # the design check says what is lacking
            found += findings.on_batches(raw, BatchEffect().effects(context.part(3, 6)))
        found += check_design(raw)
        verdict = RunVerdict(tuple(sorted(found, key=lambda f: _WORST_FIRST.index(f.level))))
        spreads = {
            name: spreads_of(stage, context.part(4 + index, 6))
            for index, (name, stage) in enumerate(studies.items())
        }
        sentences = pd.DataFrame(
            [(f.name, f.level, f.sentence, "; ".join(f.samples)) for f in verdict.findings],
            columns=["finding", "level", "sentence", "samples"],
        )
        return AnalysisResult(
            outcome=acceptance.tally(raw),
            tables={
                "": acceptance_table(raw, acceptance),
                "verdict": sentences.set_index("finding"),
                "reinject": reinjection_list(raw, acceptance),
            },
            warnings={f.name: f.sentence for f in verdict.findings if f.level == "bad"},
            diagnostics=(verdict, acceptance, StageSpreads(spreads)),
        )

    def sentence(self) -> str:
        limits = {
            "total signal within {:g}-fold for samples": self.max_signal_fold,
            "total signal within {:g}% for QCs": self.max_qc_signal,
            "at most {:g}% more features missing": self.max_missing,
            "QC correlation at least {:g}": self.min_qc_correlation,
        }
        stated = [text.format(limit) for text, limit in limits.items() if limit is not None]
        return (
            "Each injection's raw values were compared with the median of its type in its batch"
            + (f" ({'; '.join(stated)})." if stated else ".")
        )
