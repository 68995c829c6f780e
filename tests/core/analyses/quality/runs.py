"""A simulated run in which nothing is wrong, for tests to spoil."""

import numpy as np
import pandas as pd

import metabodesk as md
from tests.support import run


def clean_run(seed=0, features=150, stretches=8, batches=2):
    """log2 values and sheet. Each batch is a QC, then `stretches` of four samples and a QC."""
    rng = np.random.default_rng(seed)
    types = np.array((["qc"] + (["sample"] * 4 + ["qc"]) * stretches) * batches)
    order, samples = np.arange(len(types)) + 1, types == "sample"
    sheet = pd.DataFrame(
        {"type": types, "batch": (order - 1) * batches // len(types) + 1, "order": order},
        [f"{kind[0]}{number}" for kind, number in zip(types, order, strict=True)],
    )
    sheet.loc[samples, "group"] = np.resize(list("abba"), samples.sum())
    logs = rng.uniform(12, 17, features) + rng.normal(0, 0.08, (len(types), features))
    logs[samples] += rng.normal(size=(samples.sum(), 3)) @ rng.normal(0, 0.15, (3, features))
    logs[samples] += rng.normal(0, 0.3, (samples.sum(), features))
    return pd.DataFrame(logs, sheet.index, [f"f{j}" for j in range(features)]), sheet


def analyse(logs, sheet, *methods, **recipe):
    return run(md.Study.from_frames(2**logs, sheet), *methods, **recipe)
