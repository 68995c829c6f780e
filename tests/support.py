"""Studies and short cuts that many tests share."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import metabodesk as md

SHARED = Path(__file__).resolve().parents[2] / "shared"
REAL_STUDIES = [
    "sacurine",
    "mtbls79",
    "amide",
    "man_qc",
    "udn",
    "ff4",
    "devset",
    "mtbls290",
    "tidyms",
]


def shared(*parts):
    """A path among the real data, which is not part of the project. Skips where it is absent."""
    path = SHARED.joinpath(*parts)
    if not path.exists():
        pytest.skip(f"needs the real data in ../shared/{'/'.join(parts)}")
    return path


def study_files(name):
    return shared("studies", name, "intensities.csv.gz"), shared("studies", name, "samples.csv")


@cache
def real_study(name):
    return md.read(*study_files(name))


def small_frames(seed=0, features=24, gaps=0.05, drift=1.0, effect=1.5):
    """Intensities and sheet: two batches of 26, each with a blank, 7 QCs and 18 samples.

    The first three features are 2 ** effect times higher in `treated`.
    """
    rng = np.random.default_rng(seed)
    types = np.array((["blank"] + ["qc", "sample", "sample", "sample"] * 6 + ["qc"]) * 2)
    n, is_sample = len(types), types == "sample"
    group = np.full(n, None)
    group[is_sample] = np.resize(["control", "treated"], is_sample.sum())
    batch, order = np.repeat([1, 2], n // 2), np.arange(1, n + 1)
    sheet = pd.DataFrame(
        {"type": types, "batch": batch, "order": order, "group": group},
        [f"{kind}{number:02d}" for kind, number in zip(types, order, strict=True)],
    )
    sheet["age"] = np.where(is_sample, rng.integers(20, 70, n), np.nan)
    sheet["weight"] = np.where(is_sample, rng.uniform(8, 12, n), np.nan)
    logs = rng.uniform(12, 20, features) + rng.normal(0, 0.08, (n, features))
    logs[is_sample] += rng.normal(0, 0.4, (is_sample.sum(), features))
    logs[group == "treated", :3] += effect
    logs += drift * np.outer(order % 26 / 26 + 0.5 * batch, rng.normal(-0.5, 0.4, features))
    logs[types == "blank"] -= 7
    logs[rng.random(logs.shape) < gaps] = np.nan
    return pd.DataFrame(2**logs, sheet.index, [f"f{j:02d}" for j in range(features)]), sheet


def small_study(**options):
    return md.Study.from_frames(*small_frames(**options))


def run(study, *methods, **recipe):
    """Run these steps and analyses, in this order."""
    from metabodesk.core.recipe.step import Step

    steps = tuple(method for method in methods if isinstance(method, Step))
    analyses = tuple(method for method in methods if not isinstance(method, Step))
    return md.run(study, md.Recipe(steps=steps, analyses=analyses, **recipe))


def groups_are_balanced(study, column="group"):
    from metabodesk.core.study.design_check import check_groups

    return any(finding.name == "groups_balanced" for finding in check_groups(study, column))
