"""Simulated studies with known true effects, and the error rates of a recipe on them."""

import numpy as np
import pandas as pd

import metabodesk as md
from metabodesk.core.analyses.univariate.compare import Compare
from metabodesk.core.recipe.catalogue import step_kinds


def simulated(
    seed,
    *,
    sizes=(12, 12),
    features=300,
    true=0.2,
    gaps="random",
    hidden=0,
    repeats=1,
    shared=0.0,
    lopsided=False,
    one_sided=False,
):
    """A study with drift, two batches and 20% gaps, and the ids of the features that differ.

    `hidden` unrecorded factors act on all features. Each subject is injected `repeats` times, and
    a share `shared` of the subjects is in both groups.
    """
    rng = np.random.default_rng(seed)
    group = np.repeat(np.arange(len(sizes)), sizes)
    subject = np.arange(len(group))
    twice = int(shared * sizes[0])
    subject[sizes[0] : sizes[0] + twice] = subject[:twice]
    changed = np.arange(features) < true * features
    logs = rng.normal(0, 0.4, (len(group), features))[subject]
    logs += rng.normal(0, 0.25, logs.shape)
    logs += rng.normal(0, 1, (len(group), hidden)) @ rng.normal(0, 0.5, (hidden, features))
    signs = rng.choice([-1.0, 1.0], features)
    logs += np.outer(group == 1, changed * (1.0 if one_sided else signs))
    injected = np.repeat(np.arange(len(group)), repeats)
    lateness = rng.random(len(injected)) + 0.3 * lopsided * group[injected]
    injected = injected[np.argsort(lateness)]
    source = np.insert(injected, np.r_[0 : len(injected) : 3, len(injected)], -1)
    is_qc, order = source < 0, np.arange(len(source))
    batch = order >= len(order) / 2
    logs = np.where(is_qc[:, None], 0, logs[source]) + rng.normal(0, 0.1, (len(source), features))
    if gaps == "low":
        logs[logs < np.quantile(logs, 0.2, axis=0)] = np.nan
    elif gaps == "random":
        logs[rng.random(logs.shape) < 0.2] = np.nan
    logs += rng.uniform(14, 20, features) + np.outer(batch, rng.normal(0, 0.3, features))
    logs += np.outer(order / len(order), rng.normal(0, 0.1, features))
    sheet = pd.DataFrame(
        {
            "type": np.where(is_qc, "qc", "sample"),
            "order": order,
            "batch": batch + 1,
            "group": np.where(is_qc, None, np.char.add("g", group[source].astype(str))),
            "subject": np.where(is_qc, None, subject[source].astype(str)),
        }
    )
    study = md.Study.from_frames(pd.DataFrame(2**logs), sheet)
    return study, study.features.index[changed]


def after(*kinds):
    return md.Recipe(steps=tuple(step_kinds()[kind]() for kind in kinds), analyses=(Compare(),))


def error_rates(recipe, runs, **design):
    """The mean share of false hits, the mean power, and the share of null p-values under 0.01."""
    found = []
    for seed in range(runs):
        study, changed = simulated(seed, **design)
        table = md.run(study, recipe).tables[recipe.analyses[-1].table_name()]
        hit, real = table["q"] <= 0.05, table.index.isin(changed)
        false_share = (hit & ~real).sum() / max(hit.sum(), 1)
        power = (hit & real).sum() / max(len(changed), 1)
        found.append((false_share, power, (table["p"][~real].dropna() < 0.01).mean()))
    return np.mean(found, axis=0)


def log_study(values, **columns):
    """From log2 values (samples, features) and sample columns."""
    ids = [f"s{row:03d}" for row in range(len(values))]
    frame = pd.DataFrame(values, ids).add_prefix("f")
    return md.Study.from_frames(frame, pd.DataFrame(columns, ids), log_base=2)


def noise(rows, features=8, gaps=0.0, seed=0):
    rng = np.random.default_rng(seed)
    return np.where(
        rng.random((rows, features)) < gaps, np.nan, rng.normal(15, 1, (rows, features))
    )


def observed(column):
    return column[~np.isnan(column)]


def time_series(seed, times=range(10), subjects=12, phi=(0.7, 0.7), features=300, **design):
    """Two groups followed over time. Each feature's errors have a phi from this range.

    `changed` features rise in the second group; `nugget` is the SD of errors that are independent;
    `gaps` are "random" or "low".
    """
    rng, times = np.random.default_rng(seed), np.array(times, float)
    phi, errors = rng.uniform(*phi, features), rng.normal(size=(len(times), subjects, features))
    for step, lag in enumerate(np.diff(times), 1):
        errors[step] = phi**lag * errors[step - 1] + np.sqrt(1 - phi ** (2 * lag)) * errors[step]
    errors += rng.normal(size=(subjects, features)) * rng.uniform(0, 1.5, features)
    errors += design.get("nugget", 0) * rng.normal(size=errors.shape)
    subject, time = np.tile(np.arange(subjects), len(times)), times.repeat(subjects)
    logs = errors.reshape(-1, features) * rng.uniform(0.2, 0.5, features)
    logs[:, : design.get("changed", 0)] += (time / time.max() * (subject % 2))[:, None] * 1.5
    if design.get("gaps") == "low":
        logs[logs < np.quantile(logs, 0.2, axis=0)] = np.nan
    elif design.get("gaps") == "random":
        logs[rng.random(logs.shape) < 0.2] = np.nan
    group = np.where(subject % 2, "treated", "control")
    logs += rng.uniform(14, 20, features)
    return log_study(
        logs, group=group, subject=subject, time=time, order=rng.permutation(len(time))
    )
