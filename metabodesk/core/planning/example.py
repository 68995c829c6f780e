"""The simulated study behind `metabodesk --example`."""

from __future__ import annotations

import numpy as np
import pandas as pd

from metabodesk.core.study import Study


def example_study(
    injections: int = 180, features: int = 900, batches: int = 3, seed: int = 0
) -> Study:
    """Batches, drift, blanks, gaps, true differences and two outliers (see `planted`)."""
    rng = np.random.default_rng(seed)
    batch = np.arange(injections) * batches // injections
    place = np.concatenate([np.arange(size) for size in np.bincount(batch)])
    is_qc = (place % 6 == 1) | (np.append(place[1:], 0) == 0)
    kind = np.where(place == 0, "blank", np.where(is_qc, "qc", "sample"))
    rows = np.flatnonzero(kind == "sample")
    group = np.full(injections, "", dtype=object)
    group[rows] = rng.permuted(np.tile(["control", "treated"], (len(rows), 1)), axis=1).ravel()[
        : len(rows)
    ]
    level = 11 + 7 * rng.weibull(2.5, features)
    effect = (
        (rng.random(features) < 0.1)
        * rng.choice([-1, 1], features)
        * rng.uniform(0.4, 1.6, features)
    )
    logs = np.tile(level, (injections, 1))
    logs[rows] += rng.normal(size=(len(rows), 6)) @ rng.normal(0, 0.12, (6, features))
    logs[rows] += rng.normal(0, 0.35, (len(rows), features)) + rng.normal(0, 0.2, (len(rows), 1))
    logs[rows] += np.where(group[rows] == "treated", 0.5, -0.5)[:, None] * effect
    outliers = rng.choice(rows, 2, replace=False)
    logs[outliers] += rng.normal(0.6, 1.8, (2, features)) * (rng.random(features) < 0.5)
    logs[kind == "blank"] -= np.where(rng.random(features) < 0.05, 0.3, 9)
    time = (place / place.max())[:, None]
    logs += rng.normal(0, 0.3, (batches, features))[batch]
    logs += rng.normal(-0.4, 0.4, (batches, features))[batch] * time
    logs += rng.normal(0, 0.15, features) * np.sin(5 * time + batch[:, None])
    logs += rng.normal(size=logs.shape) * rng.lognormal(-2.2, 0.7, features)
    logs[(logs < 12.3) | (rng.random(logs.shape) < 0.015)] = np.nan
    number = pd.Series(kind).groupby(kind).cumcount() + 1
    prefix = {"sample": "S", "qc": "QC_", "blank": "Blank_"}
    ids = [f"{prefix[k]}{n:03d}" for k, n in zip(kind, number, strict=True)]
    sheet = {"type": kind, "batch": batch + 1, "order": np.arange(injections) + 1, "group": group}
    sheet["planted"] = np.where(np.isin(np.arange(injections), outliers), "outlier", "")
    peaks = {
        "mz": rng.uniform(80, 900, features).round(4),
        "rt": rng.uniform(0.5, 14, features).round(2),
    }
    return Study.from_arrays(
        np.exp2(logs),
        pd.DataFrame(sheet, ids),
        pd.DataFrame(peaks, [f"F{n + 1:04d}" for n in range(features)]),
    )
