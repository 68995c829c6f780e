"""How often `enrich` finds a set after the labels are shuffled, and finds one that is planted.

python -m tests.benchmarks.score_enrichment [RUNS]
"""

import sys
from dataclasses import replace

import numpy as np

import metabodesk as md
from metabodesk.core.analyses.sets.enrich import Enrich, Enrichment
from metabodesk.core.analyses.univariate.compare import Compare
from metabodesk.core.recipe.catalogue import step_kinds
from tests.support import real_study

TESTS = Enrich(), Enrich(name="classes", sets="classes"), Enrich(name="ora", method="ora")


def normalized(name):
    """The standard recipe's steps read no labels, so they need to run only once."""
    steps = md.Recipe.preset("standard").steps
    return md.run(real_study(name), md.Recipe(steps=steps)).processed.study


def shuffled(study, rng, each=None):
    """One sample of each subject, dealt into two groups at random; `each` limits their size."""
    rows = rng.permutation(np.flatnonzero(study.study_rows))
    subjects = np.where(study.labels("subject") == "", study.samples.index, study.labels("subject"))
    rows = rng.permutation(rows[np.unique(subjects[rows], return_index=True)[1]])
    rows = rows[: each and 2 * each]
    labels = np.full(len(subjects), None)
    labels[rows] = np.resize(["a", "b"], len(rows))
    samples = study.samples[["type", "batch", "order"]].assign(group=labels)
    return replace(study, samples=samples, values=study.unscaled, before_scaling=None)


def enriched(study, test="auto", analyses=TESTS):
    steps = (step_kinds()["normalize_pqn"](),)
    result = md.run(study, md.Recipe(steps=steps, analyses=(Compare(test=test), *analyses)))
    return [done.result.diagnostic(Enrichment).main for done in result.analyses[1:]]


def planted(study, features, size, rng, mixed=False):
    """These features moved by `size` standard deviations in group b."""
    columns = study.features.index.isin(features)
    shift = size * np.nanstd(study.values[study.study_rows], axis=0) * columns
    shift *= rng.choice([-1, 1], len(shift)) if mixed else 1
    return study.with_values(study.values + np.outer(study.labels("group") == "b", shift))


def score(name, each, test, runs):
    rng, study, rows = np.random.default_rng(1), normalized(name), []
    for _ in range(runs):
        null = shuffled(study, rng, each)
        found = enriched(null, test)
        row = [(sets.table["q"] <= 0.05).any() for sets in found]
        row.append((found[0].table["p"] <= 0.05).mean())
        target = rng.choice(found[0].table.query("size >= 5").index)
        for mixed in (False, True):
            moved = planted(null, found[0].features[target], 1.5, rng, mixed)
            (sets,) = enriched(moved, test, TESTS[:1])
            row.append(sets.table["q"].get(target, 1) <= 0.05)
        rows.append(row)
    return np.mean(rows, axis=0)


if __name__ == "__main__":
    print("| Study | Groups | Test | Pathways | Classes | ORA | p ≤ 0.05 | Planted | Mixed |")
    for name in ("sacurine", "mtbls290"):
        for each, test in ((None, "auto"), (None, "welch"), (6, "auto")):
            shares = score(name, each, test, int(sys.argv[1]) if sys.argv[1:] else 400)
            cells = [name, f"{each} each" if each else "all", test, *(f"{s:.1%}" for s in shares)]
            print(f"| {' | '.join(cells)} |", flush=True)
