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


def aged(subjects, slope=5.0, **options):
    """A study whose column `age` follows the first three features, by this many years a log2."""
    values, sheet = frames((subjects,), **options)
    owner = np.repeat(np.arange(subjects), options.get("repeats", 1))
    noise = np.random.default_rng(options.get("seed", 0) + 100).normal(0, 3, subjects)[owner]
    return logged(
        values,
        sheet.assign(age=45 + slope * (np.log2(values) - 18).iloc[:, :3].sum(axis=1) + noise),
    )


def two_batches():
    """Intensities and sheet of a study, and of a later run with another level for each feature."""
    rng, batches = np.random.default_rng(3), []
    for prefix, size in (("old", 60), ("new", 33)):
        order = np.arange(size)
        qc, case = order % 4 == 0, rng.permutation(size) % 2
        logs = rng.normal(0, np.where(qc, 0.05, 0.5)[:, None], (size, 40))
        logs[:, :4] += 1.5 * np.where(qc, 0.5, case)[:, None]
        age = np.where(qc, np.nan, 40 + 5 * logs[:, 5])
        logs += 18 + rng.normal(0, 1, 40) + np.outer(order / size, rng.normal(0, 0.3, 40))
        ids = [f"{prefix}{place:02d}" for place in order]
        columns = {"type": np.where(qc, "qc", "sample"), "order": order + 1, "age": age}
        sheet = pd.DataFrame(
            columns | {"group": np.where(qc, None, np.take(["g0", "g1"], case))}, ids
        )
        batches.append((pd.DataFrame(2**logs, ids, [f"f{j:02d}" for j in range(40)]), sheet))
    return batches
