"""What `standard` does to a test that someone runs on its exported table, and to a model.

    python -m tests.benchmarks.score_export [--runs 40] [--seed 0] [STUDY ...]

The injections are drawn as in `score_defaults`. The yardstick is `standard` with `qc_rsc` and plain
PQN in place of its own correction and normalization.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

import metabodesk as md
from metabodesk.core.analyses.models.pls import PlsDa
from metabodesk.core.steps.correct.qc_rsc import QcRsc
from metabodesk.core.steps.normalize.pqn import NormalizePqn
from tests.benchmarks import score_defaults as drawn
from tests.support import SHARED

STANDARD = replace(md.Recipe.preset("standard"), analyses=())
PLAIN = {"auto_correct": QcRsc(), "normalize_pqn": NormalizePqn()}
YARDSTICK = replace(STANDARD, steps=tuple(PLAIN.get(step.kind, step) for step in STANDARD.steps))
DESIGNS = {  # the share of features that change, by how much in log2, and in which directions
    "nothing changes": (0, 0, (1,)),
    "a tenth change twofold": (0.1, 1, (-1, 1)),
    "a quarter rise by 23%": (0.25, 0.3, (1,)),
    "a third double": (0.33, 1, (1,)),
}


def welch_hits(recipe, values, sheet, effect):
    """The false and the true ones."""
    study = md.run(md.Study.from_frames(values, sheet), recipe).study
    a, b = (np.log2(study.linear(study.labels("group") == name)) for name in "AB")
    hits = stats.false_discovery_control(stats.ttest_ind(a, b, equal_var=False).pvalue) <= 0.05
    changed = pd.Series(effect != 0, values.columns)[study.features.index].to_numpy()
    return (hits & ~changed).sum(), (hits & changed).sum()


def one_run(share, size, signs):
    values, sheet = drawn.draw("AB" * 20)
    effect = drawn.plant(values, sheet, share, size, signs)
    return [
        *welch_hits(STANDARD, values, sheet, effect),
        *welch_hits(YARDSTICK, values, sheet, effect),
    ]


def shuffled_model():
    recipe = replace(STANDARD, analyses=(PlsDa(permutations=0, repeats=2),))
    result = md.run(md.Study.from_frames(*drawn.draw("AB" * 20)), recipe)
    return result.tables["plsda_summary"][["auc", "q2"]].iloc[0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=["man_qc", "sacurine", "amide"])
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for study in args.studies:
        drawn.load(SHARED / "studies" / study)
        drawn.rng = np.random.default_rng(args.seed)
        for name, design in DESIGNS.items():
            means = np.mean([one_run(*design) for _ in range(args.runs)], 0)
            line = "false {:.1f}, true {:.1f}; yardstick false {:.1f}, true {:.1f}".format(*means)
            print(f"{study}, {name}: {line}", flush=True)
        auc, q2 = np.mean([shuffled_model() for _ in range(args.runs)], 0)
        print(f"{study}, PLS-DA of shuffled labels: AUC {auc:.2f}, Q2 {q2:.2f}", flush=True)
