"""Runs every correction on the data as it reaches the recipe's own, and measures each."""

import time
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from metabodesk.core.analyses.quality.corrections import measures
from metabodesk.core.analyses.quality.corrections.candidates import (
    NONE,
    Candidate,
    Steps,
    candidates,
    correction_kinds,
    correction_place,
    current_steps,
    qc_choice,
)
from metabodesk.core.analyses.quality.corrections.ranking import Ranking, judged, recommendation
from metabodesk.core.analyses.univariate.compare import Compare
from metabodesk.core.analyses.univariate.findings import Comparison
from metabodesk.core.engine.cache import Cache
from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.errors import MetaboDeskError, NotApplicable
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.recipe.analysis import Analysis, AnalysisContext, AnalysisResult
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import Picks, param
from metabodesk.core.recipe.processing import Processing
from metabodesk.core.recipe.step import Phase
from metabodesk.core.study.standards import internal_standards
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, suggestion


@dataclass(frozen=True, eq=False)
class _Trial:
    figures: dict[str, float]
    rsds: dict[str, Floats]
    hits: frozenset[str] | None
    seconds: float


@dataclass(frozen=True, eq=False)
class _Inputs:
    """What every candidate is given."""

    study: Study
    qcs: Mask
    pair: measures.GroupPair
    later: Steps  # the rest of the recipe, which runs before the hits are counted


@dataclass(frozen=True, kw_only=True)
class CompareCorrections(Analysis):
    """Tries every correction, and recommends the one under which repeats agree best."""

    kind: ClassVar = "compare_corrections"
    title: ClassVar = "Compare corrections"
    per_assay: ClassVar = True
    slow: ClassVar = True

    column: str = param(
        "group",
        "Groups",
        "A difference is added between its two largest groups, to see how much is kept.",
        picks=Picks.SAMPLE_COLUMN,
    )
    features: int | None = param(
        1000,
        "Most features",
        "A wider table is judged on this many of its features, evenly spread.",
        low=20,
        unset="all",
    )
    methods: tuple[str, ...] = param(
        (), "Methods", "The kinds to try beside the recipe's own; by default all.", advanced=True
    )
    spiked: str = param(
        "spiked",
        "Spiked",
        "The feature column that marks spiked compounds: with yes, or with their true fold change "
        "between the groups.",
        picks=Picks.FEATURE_COLUMN,
        advanced=True,
    )
    amounts: str = param(
        "spike",
        "Spiked amount",
        "The sample column with the amount that each sample got, for compounds marked yes.",
        picks=Picks.NUMERIC_COLUMN,
        advanced=True,
    )

    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult:
        if unknown := [kind for kind in self.methods if kind not in correction_kinds()]:
            hint = suggestion(unknown[0], correction_kinds())
            raise MetaboDeskError(f"There is no correction '{unknown[0]}'. {hint}")
        recipe = context.processed.recipe
        stage = context.processed.stages[place := correction_place(recipe)]
        inputs = self._inputs(stage.study, recipe, place)
        entrants = {candidate.name: candidate for candidate in candidates(recipe, self.methods)}
        trials, refusals = {}, {}
        for index, (name, candidate) in enumerate(entrants.items()):
            part = context.part(index, len(entrants))
            # The key leaves out the recipe's own correction, so that changing it reruns nothing.
            found = context.cached(
                lambda: self._try(candidate, inputs, part),  # noqa: B023 (called at once)
                *(stage.key, replace(self, methods=()), candidate.steps, inputs.qcs, inputs.later),
            )
            if isinstance(found, str):
                refusals[name] = found
            else:
                trials[name] = found
        if len(trials) < 2:
            raise NotApplicable(
                "No correction can run: the study needs QCs, batches or an injection order."
            )
        table = judged(_table(trials, entrants), entrants)
        own = current_steps(recipe)
        current = next(name for name, candidate in entrants.items() if candidate.steps == own)
        best, reason = recommendation(table, current)
        rsds = {name: trial.rsds for name, trial in trials.items()}
        ranking = Ranking(table, entrants, rsds, refusals, current, best, reason, inputs.pair.real)
        warnings = {}
        if (tried := len(inputs.study.features)) < len(stage.study.features):
            total = count(len(stage.study.features), "feature")
            warnings["some_features"] = f"Judged on {tried:,} of {total}."
        return AnalysisResult(
            outcome=f"Best: {entrants[best].title}" if best else "Nothing to judge by",
            tables={"": table.assign(recommended=table.index == best)},
            warnings=warnings,
            diagnostics=(ranking,),
        )

    def _inputs(self, study: Study, recipe: Processing, place: int) -> _Inputs:
        if self.column != "group":
            study.column(self.column)
        keep = measures.spiked_features(study, self.spiked) | internal_standards(study)
        most = min(self.features or len(keep), len(keep))
        keep[np.arange(most) * len(keep) // max(most, 1)] = True
        qcs = qc_choice(recipe).qc_rows(study)
        later = tuple(step for step in recipe.steps[place:] if step.phase is not Phase.CORRECT)
        pair = measures.GroupPair.of(study, self.column, qcs)
        return _Inputs(study.take_features(keep), qcs, pair, later)

    def _try(self, candidate: Candidate, inputs: _Inputs, context: Context) -> _Trial | str:
        """The candidate's figures, or why it cannot run."""
        # A pipeline of its own keeps these matrices from evicting the user's cached results.
        pipeline, study = Pipeline(Cache()), inputs.study
        alone = Processing(seed=context.seed, steps=candidate.steps)
        start = time.perf_counter()
        plain = pipeline.process(study, alone, context.progress.between(0, 0.45))
        seconds = time.perf_counter() - start
        if len(plain.done) < len(candidate.steps):
            return plain.stages[len(plain.done) + 1].result.outcome
        if candidate.steps and plain.study.values is study.values:
            said = plain.stages[-1].result
            return next(iter(said.warnings.values()), "No correction can run on this study.")
        effect = np.outer(inputs.pair.treated, measures.planted_effect(len(study.features)))
        planted = pipeline.process(
            study.divided_by(-effect), alone, context.progress.between(0.45, 0.9)
        )
        figures, rsds = measures.precision(plain.study, inputs.qcs)
        figures |= {
            "batch_variance": measures.batch_variance(plain.study, self.column),
            "effect_kept": measures.effect_kept(plain.study, planted.study, inputs.pair),
            "spike_recovery": measures.spike_recovery(
                plain.study, self.spiked, self.amounts, inputs.pair
            ),
        }
        hits = None
        if inputs.pair.real:
            whole = replace(alone, steps=(*candidate.steps, *inputs.later))
            final = pipeline.process(study, whole, context.progress.at(0.9))
            test = pipeline.analyse(final, Compare(column=self.column), context.progress.at(1))
            if comparison := test.result.diagnostic(Comparison):
                hits = frozenset(comparison.main.table.index[comparison.main.hits])
        return _Trial(figures, rsds, hits, seconds)

    def sentence(self) -> str:
        return (
            "Correction methods were compared by the RSD of left-out QCs and of any references and "
            f"replicates, and by how much of a planted {measures.PLANTED_FOLD:g}-fold difference "
            "they kept; the number of significant features played no part."
        )


def _table(trials: dict[str, _Trial], entrants: dict[str, Candidate]) -> pd.DataFrame:
    rows: list[dict[str, object]] = []
    before = trials[NONE].hits
    for name, trial in trials.items():
        hits = dict.fromkeys(("hits", "hits_gained", "hits_lost"), np.nan)
        if before is not None and trial.hits is not None:
            sets = (trial.hits, trial.hits - before, before - trial.hits)
            hits = dict(zip(hits, map(len, sets), strict=True))
        rows.append(
            {"title": entrants[name].title, **trial.figures, **hits, "seconds": trial.seconds}
        )
    return pd.DataFrame(rows, pd.Index(list(trials), name="method"))
