"""Simulated runs whose truth is known."""

from pathlib import Path

import numpy as np
import pandas as pd

import metabodesk as md
from metabodesk.core.recipe.catalogue import step_kinds
from metabodesk.core.recipe.context import Context

CURVES = ["qc_rlsc", "qc_rsc", "qc_svr", "qc_rfsc"]
WITH_QCS = ["qc_median", *CURVES, "serrf"]
HIDDEN = ["sva", "eigenms", "famt", "rrmix"]
WITHOUT_QCS = ["combat", "remove_batch", *HIDDEN]
NOISE = 0.1


def simulated(size=41, batches=2, features=40, drift=1.0, biology=0.0, gaps=0.0, seed=0):
    """Log2 values and sheet. Every fourth injection is a QC; without biology all are alike."""
    rng = np.random.default_rng(seed)
    place, batch = np.tile(np.arange(size), batches), np.repeat(np.arange(batches), size)
    is_qc = place % 4 == 0
    sheet = pd.DataFrame(
        {"type": np.where(is_qc, "qc", "sample"), "batch": batch + 1},
        [f"i{number:03d}" for number in range(len(place))],
    )
    sheet["order"] = np.arange(len(place)) + 1.0
    sheet.loc[~is_qc, "group"] = np.resize(["a", "b"], (~is_qc).sum())
    logs = rng.uniform(12, 20, features) + rng.normal(0, NOISE, (len(place), features))
    logs[~is_qc] += biology * rng.normal(size=((~is_qc).sum(), features))
    time = (place / size)[:, None]
    logs += drift * rng.normal(0, 0.5, (batches, features))[batch]
    logs += drift * rng.normal(0, 0.5, (batches, features))[batch] * np.cos(4 * time)
    logs[rng.random(logs.shape) < gaps] = np.nan
    return pd.DataFrame(logs, sheet.index, [f"f{j}" for j in range(features)]), sheet


def fixture(name):
    return pd.read_csv(Path(__file__).parent / "fixtures" / f"{name}.csv", index_col=0)


def step(kind, **options):
    fewer_trees = {"trees": 100} if kind in ("serrf", "qc_rfsc") else {}
    return step_kinds()[kind](**fewer_trees | options)


def correct(kind, logs, sheet, **options):
    """The corrected log2 values, and the step's result."""
    result = step(kind, **options).run(md.Study.from_frames(2**logs, sheet), Context())
    return np.log2(result.study.to_frame()), result


def spread(logs, sheet, kind):
    return np.sqrt(logs[sheet["type"] == kind].var().mean())
