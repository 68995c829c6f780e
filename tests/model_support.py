"""Simulated studies for the tests of models and clusters."""

from pathlib import Path

import numpy as np
import pandas as pd

import metabodesk as md

FIXTURES = Path(__file__).parent / "core" / "analyses" / "models" / "fixtures"


def fixture(name):
    return pd.read_csv(FIXTURES / f"{name}.csv", index_col=0)


def fixture_study():
    table = fixture("study")
    return md.Study.from_frames(table.iloc[:, 3:], table.iloc[:, :3], log_base=2)


def frames(sizes=(15, 15), features=40, effect=0.0, seed=0, gaps=0.0, repeats=1):
    """Intensities and sheet of groups g0, g1... Group k is higher in features 3k-3 to 3k-1.

    With `repeats`, each subject is measured that often, and nearly alike.
    """
    rng = np.random.default_rng(seed)
    group = np.repeat(np.arange(len(sizes)), sizes)
    logs = rng.normal(18, 1, (len(group), features))
    logs += effect * (np.arange(features) // 3 + 1 == group[:, None])
    subject = np.repeat(np.arange(len(group)), repeats)
    logs = logs[subject] + rng.normal(0, 0.1, (len(subject), features))
    logs[rng.random(logs.shape) < gaps] = np.nan
    ids = [f"s{row:03d}" for row in range(len(subject))]
    sheet = pd.DataFrame({"group": [f"g{code}" for code in group[subject]]}, ids)
    if repeats > 1:
        sheet["subject"] = subject
    return pd.DataFrame(2**logs, ids, [f"f{j:02d}" for j in range(features)]), sheet


def logged(values, sheet):
    return md.Study.from_frames(np.log2(values), sheet, log_base=2)


def simulated(*sizes, **options):
    return logged(*frames(sizes or (15, 15), **options))


def summary(result):
    (table,) = (table for name, table in result.tables.items() if name.endswith("_summary"))
    return table.iloc[0]
