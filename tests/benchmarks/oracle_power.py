"""The power that a study allows, in the designs of `score_defaults` that ask for a fixed power.

    python -m tests.benchmarks.oracle_power [STUDY ...]

The oracle gets the values as `standard` leaves them before any effect is planted, so its
normalization is never misled. It is told each feature's true standard error.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

import metabodesk as md
from tests.benchmarks import score_defaults as drawn
from tests.support import SHARED

RUNS = 60
STANDARD = replace(md.Recipe.preset("standard"), analyses=())
DESIGNS = {  # the groups, whether they are shuffled, the share that changes, and by how much
    "a_third_rise_three_v_three": ("AB" * 3, True, 0.35, 2),
    "a_third_rise_in_a_panel": ("AB" * 10, True, 0.3, 1),
    "groups_in_blocks": ("A" * 30 + "B" * 30, False, 0.1, 1),
}


def difference_by_chance(groups, shuffle):
    """NaN for a feature that is filtered out, which no test can find."""
    values, sheet = drawn.draw(groups, shuffle=shuffle)
    study = md.run(md.Study.from_frames(values, sheet), STANDARD).study
    a, b = (study.log2(study.labels("group") == name).mean(0) for name in "AB")
    return pd.Series(b - a, study.features.index).reindex(values.columns)


def power(groups, shuffle, share, size):
    runs = [difference_by_chance(groups, shuffle) for _ in range(RUNS)]
    error, found = np.sqrt((pd.DataFrame(runs) ** 2).mean()), []
    for by_chance in runs:
        changed = drawn.rng.random(len(by_chance)) < share
        z = (by_chance + size * changed) / error[by_chance.index]
        p = 2 * stats.norm.sf(z.abs())
        hits = np.zeros(len(p), bool)
        hits[~np.isnan(p)] = stats.false_discovery_control(p[~np.isnan(p)]) <= 0.05
        found.append(hits[changed].mean())
    return np.mean(found)


if __name__ == "__main__":
    for study in sys.argv[1:] or ["sacurine", "amide"]:
        drawn.load(SHARED / "studies" / study)
        drawn.rng = np.random.default_rng(0)
        batches = drawn.SHEET.query("type == 'sample'").groupby("batch").size()
        for name, design in DESIGNS.items():
            if batches.max() >= len(design[0]):
                print(f"{study}, {name}: {power(*design):.2f}", flush=True)
