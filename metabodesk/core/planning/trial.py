"""Tries recipes on simulations, where it is known which features truly differ."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from metabodesk.core.analyses.quality.corrections.candidates import NONE, candidates, current_steps
from metabodesk.core.analyses.univariate.compare import Compare
from metabodesk.core.analyses.univariate.findings import Comparison
from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.errors import MetaboDeskError, NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.inference.ranks import auc
from metabodesk.core.planning.power import comparison_of
from metabodesk.core.planning.scenario import Order, Scenario, order_parameter, seed_parameter
from metabodesk.core.planning.simulation import Simulated, simulate
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.recipe.edits import apply_edits
from metabodesk.core.recipe.parameters import Settings, param
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.study.design_check import Finding
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing

CURRENT = "This recipe"
_FALSE_POSITIVE_RATES = np.linspace(0, 1, 101) ** 2  # dense where discoveries are made
_BEYOND_CHANCE = 2.5  # standard errors
_MANY_UNTESTED = 0.2
_BORDERLINE_T = 3.0  # about what a hit needs
_SCORES = ("auc", "true_positive_rate", "false_discovery_rate", "hits", "untested")

Correction = Literal[
    "auto_correct", "qc_median", "qc_rlsc", "qc_rsc", "qc_svr", "qc_rfsc", "serrf", "combat",
    "remove_batch", "sva", "eigenms", "famt", "rrmix",
]  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Trial(Settings):
    corrections: tuple[Correction, ...] = param(
        ("auto_correct", "qc_rsc", "qc_median", "combat"),
        "Other corrections",
        "Each takes the place of the recipe's own. No correction is always tried.",
    )
    order: Order = order_parameter()  # noqa: RUF009
    changed: float = param(
        15.0, "Changed", "The compounds that truly differ.", low=1, high=90, unit="%"
    )
    fold_change: float | None = param(
        None,
        "Fold change",
        "Of a typical changed compound. With auto, one that this design only just finds.",
        low=1.001,
        high=100,
        unset="auto",
    )
    features: int = param(
        600, "Most features", "A wider study is imitated by this many.", low=20, high=100_000
    )
    repeats: int = param(5, "Simulations", "More give steadier figures.", low=1, high=1000)
    seed: int = seed_parameter()


@dataclass(frozen=True, eq=False)
class Tried:
    """`table` is by recipe: means over the simulations, and the standard errors of two."""

    table: pd.DataFrame  # auc, true_positive_rate, false_discovery_rate, hits, untested, ...
    roc: pd.DataFrame  # by false positive rate: each recipe's true positive rate
    q_limit: float
    findings: tuple[Finding, ...]

    @property
    def summary(self) -> str:
        own = self.table.loc[CURRENT]
        doubt = "" if np.isnan(own["fdr_se"]) else f" ± {own['fdr_se']:.1%}"
        return (
            f"{CURRENT} finds {own['true_positive_rate']:.0%} of the true changes, and "
            f"{own['false_discovery_rate']:.1%}{doubt} of its hits at q ≤ {self.q_limit:g} "
            "are false"
        )


def try_recipes(
    study: Study,
    recipe: Recipe,
    trial: Trial | None = None,
    others: Mapping[str, Recipe] | None = None,
    progress: Progress = UNWATCHED,
) -> Tried:
    """On simulations with the raw study's layout and peaks. Every recipe sees the same ones, and
    is followed by the same test: the comparison in `recipe`."""
    trial, compare = trial or Trial(), comparison_of(recipe)
    pilot = apply_edits(study, recipe.edits, recipe.exclusions).study
    recipes = _alternatives(recipe, trial) | {
        name if name != CURRENT else f"{name} 2": other for name, other in (others or {}).items()
    }
    rng = np.random.default_rng(trial.seed)
    scores: dict[str, list[Floats]] = {name: [] for name in recipes}
    refused: dict[str, str] = {}
    scenario = Scenario(
        copy="peaks_and_run",
        features=min(trial.features, len(pilot.features)),
        changed=trial.changed,
        order=trial.order,
        outliers=0,
    )

    def simulated(scenario: Scenario, watch: Progress) -> Simulated:
        scenario = replace(scenario, seed=int(rng.integers(2**32)))
        return simulate(scenario, pilot, watch, column=compare.column, groups=compare.groups)

    fold = trial.fold_change or _borderline_fold(simulated(scenario, progress), compare)
    for repeat in range(trial.repeats):
        done = repeat / trial.repeats
        made = simulated(replace(scenario, fold_change=fold), progress.doing("Simulating").at(done))
        if made.features["changed"].nunique() < 2:
            raise NotApplicable(
                f"With {count(scenario.features, 'feature')}, {trial.changed:g}% leaves none that "
                "change, or none that do not. Choose another share."
            )
        pipeline = Pipeline()  # recipes share their first steps
        for place, (name, each) in enumerate(recipes.items()):
            watch = progress.doing(name).at(done + place / len(recipes) / trial.repeats)
            try:
                if name not in refused:
                    scores[name].append(_score(made, each, compare, pipeline, watch))
            except MetaboDeskError as error:
                if name == CURRENT:
                    raise NotApplicable(f"The recipe fails on a simulation. {error}") from error
                refused[name] = str(error)
    runs = {name: np.array(rows) for name, rows in scores.items() if name not in refused}
    table = pd.DataFrame(
        [[*r[:, :5].mean(0), *nanstats.sd(r[:, 1:3]) / np.sqrt(len(r))] for r in runs.values()],
        pd.Index(list(runs), name="recipe"),
        [*_SCORES, "tpr_se", "fdr_se"],
    )
    description = (
        f"{count(trial.repeats, 'simulation')} of {count(len(made.samples), 'injection')} × "
        f"{count(scenario.features, 'feature')}, in which {trial.changed:g}% of the compounds "
        f"change, typically {fold:g}-fold."
    )
    findings = [Finding("simulations", "info", description)]
    excess = table["false_discovery_rate"] - compare.q_limit
    if len(liberal := table.index[excess > _BEYOND_CHANCE * table["fdr_se"]]):
        sentence = f"More hits are false than q promises with: {listing(liberal, 12)}."
        findings.append(Finding("too_many_false", "warn", sentence))
    if len(lossy := table["untested"][table["untested"] > _MANY_UNTESTED]):
        shares = listing((f"{name} {share:.0%}" for name, share in lossy.items()), 12)
        sentence = f"Features that are filtered out count as not found: {shares}."
        findings.append(Finding("untested", "info", sentence))
    findings += [Finding("refused", "info", f"{n} was left out. {w}") for n, w in refused.items()]
    rates = pd.Index(_FALSE_POSITIVE_RATES, name="false_positive_rate")
    roc = pd.DataFrame({name: rows[:, 5:].mean(0) for name, rows in runs.items()}, rates)
    return Tried(table, roc, compare.q_limit, tuple(findings))


def _alternatives(recipe: Recipe, trial: Trial) -> dict[str, Recipe]:
    found, own = {CURRENT: recipe}, current_steps(recipe)
    for candidate in candidates(recipe, (NONE, *trial.corrections)):
        if candidate.name == NONE or candidate.steps != own:
            # Not optional: a skipped correction would look like one that has no effect.
            changed, optional = candidate.put_in(recipe), candidate.put_in(Recipe()).steps
            steps = (replace(s, optional=False) if s in optional else s for s in changed.steps)
            found[candidate.title] = replace(changed, steps=tuple(steps))
    return found


def _borderline_fold(made: Simulated, compare: Compare) -> float:
    """A fold change that is only just detectable, so that recipes can differ in power."""
    study, truth = made.study, made.features
    groups = compare.groups if len(compare.groups) > 1 else study.levels(compare.column)
    rows = study.study_rows & np.isin(study.labels(compare.column), groups)
    labels = zip(study.labels("subject")[rows], study.labels(compare.column)[rows], strict=True)
    units = len({(subject or place, group) for place, (subject, group) in enumerate(labels)}) or 1
    sd = np.median(np.hypot(truth["biological_sd"], truth["technical_sd"]))
    fold = 2 ** (_BORDERLINE_T * (1 + 4 / units) * sd * np.sqrt(4 / units))
    return float(f"{np.clip(fold, 1.01, 100):.3g}")


def _score(
    made: Simulated, recipe: Recipe, compare: Compare, pipeline: Pipeline, progress: Progress
) -> Floats:
    """AUC, true positive rate, false share of the hits, hits, share untested, then the ROC.

    A feature that a filter removed, or that could not be tested, counts as not found.
    """
    bare = Recipe(seed=recipe.seed, steps=recipe.steps, analyses=(compare,))
    found = pipeline.run(made.study, bare, progress).analyses[0].require(Comparison)
    changed, ids, table = made.features["changed"].to_numpy(), made.features.index, found.main.table
    hits = ids.isin(table.index[found.main.hits])
    p = table["p"].reindex(ids).fillna(2.0).to_numpy()
    cutoffs = np.append(-1.0, np.unique(p))
    false_rate, true_rate = (
        np.searchsorted(np.sort(p[side]), cutoffs, "right") / side.sum()
        for side in (~changed, changed)
    )
    area = auc(-p[:, None], changed)[0]
    false_share = (hits & ~changed).sum() / max(hits.sum(), 1)
    curve = np.interp(_FALSE_POSITIVE_RATES, false_rate, true_rate)
    return np.array([area, hits[changed].mean(), false_share, hits.sum(), (p > 1).mean(), *curve])
