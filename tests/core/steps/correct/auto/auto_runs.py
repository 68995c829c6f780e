"""What the tests of the automatic correction add to simulated runs, and measure on them."""

import numpy as np
from scipy import stats

from tests.core.steps.correct.runs import correct, simulated


def auto(logs, sheet, **options):
    return correct("auto_correct", logs, sheet, **options)


def with_injection_error(logs, seed=0, size=0.2):
    """Three causes of error, each of which moves all of an injection's features."""
    rng = np.random.default_rng([seed, 1])
    return logs + size * rng.normal(size=(len(logs), 3)) @ rng.normal(0, 0.6, (3, logs.shape[1]))


def biology(logs, sheet, size, seed=0):
    rng = np.random.default_rng([seed, 2])
    own = rng.normal(size=logs.shape) + rng.normal(size=(len(logs), 4)) @ rng.normal(
        0, 0.5, (4, logs.shape[1])
    )
    return size * own * (sheet["type"] == "sample").to_numpy()[:, None]


def difference(logs, sheet):
    return logs[sheet["group"] == "b"].mean() - logs[sheet["group"] == "a"].mean()


def p_values(logs, sheet):
    groups = (logs[sheet["group"] == name] for name in "ab")
    return stats.ttest_ind(*groups).pvalue


def lopsided(sheet, share=0.8):
    samples = sheet.index[sheet["type"] == "sample"]
    chance = np.where(np.arange(len(samples)) < len(samples) / 2, 1 - share, share)
    sheet.loc[samples, "group"] = np.where(
        np.random.default_rng(0).random(len(samples)) < chance, "b", "a"
    )


def without_qcs(logs, sheet):
    samples = sheet["type"] == "sample"
    return logs[samples], sheet[samples].copy()


def keeping_qcs(logs, sheet, number):
    """The second batch keeps this many of its QCs."""
    qcs = sheet.index[(sheet["batch"] == 2) & (sheet["type"] == "qc")]
    dropped = qcs.difference(qcs[np.linspace(0, len(qcs) - 1, number).astype(int)])
    return logs.drop(dropped), sheet.drop(dropped)


def batch_gap(logs, sheet):
    means = logs[sheet["type"] == "sample"].groupby(sheet["batch"]).mean()
    return (means.loc[2] - means.loc[1]).std()


def loud_run(seed, size=81, batches=2, features=200):
    """Injection volume, and other shared error, are large beside each feature's own noise."""
    logs, sheet = simulated(size, batches, features, drift=0.3, seed=seed)
    rng = np.random.default_rng([seed, 3])
    samples = sheet["type"] == "sample"
    sheet.loc[samples, "group"] = rng.permutation(sheet.loc[samples, "group"])
    volume = np.outer(rng.normal(0, 0.2, len(logs)), rng.normal(1, 0.4, features))
    return with_injection_error(logs, seed, 0.1) + volume, sheet


def shifted(logs, rows, effect):
    """The first features, one for each value of `effect`, change in these rows."""
    return logs + np.outer(rows, np.pad(effect, (0, logs.shape[1] - len(effect))))


def plates(seed):
    """Twenty small batches, in each of which the samples have an offset that the QCs lack."""
    logs, sheet = loud_run(seed, 9, 20)
    offsets = np.random.default_rng([seed, 4]).normal(0, 0.3, (20, logs.shape[1]))
    return logs + offsets[sheet["batch"] - 1] * (sheet[["type"]] == "sample").to_numpy(), sheet


def with_a_trend(logs, sheet, seed, effect):
    """A quarter of the features rise by this much for each SD of age."""
    samples = (sheet["type"] == "sample").to_numpy()
    age = np.random.default_rng([seed, 5]).normal(size=len(sheet)) * samples
    sheet["age"] = np.where(samples, 50 + 10 * age, np.nan)
    return shifted(logs, age, np.full(50, effect)), sheet
