"""Hidden factors, normalization, time courses and survival, beside other programs."""

from dataclasses import replace
from functools import partial

import numpy as np

from metabodesk.core.recipe.catalogue import analysis_kinds, step_kinds
from tests.benchmarks.inputs import simulated
from tests.benchmarks.peers import in_r, seconds
from tests.support import run


def followed_study(seed):
    """300 x 3,000: 25 subjects at 10 time points, each sample with a time to an event too."""
    study, rng = simulated("typical", seed), np.random.default_rng(seed)
    sheet, size = study.samples[study.study_rows], study.study_rows.sum()
    subject, time = np.divmod(rng.permutation(size), 10)
    sheet = sheet.assign(
        group=np.where(subject % 2, "treated", "control"),
        subject=subject.astype(str),
        time=time,
        followed=np.ceil(rng.exponential(30, size)),
        died=rng.integers(2, size=size),
    )
    return replace(study, samples=sheet.combine_first(study.samples).loc[study.samples.index])


def factor_analysis(study):
    from sklearn.decomposition import FactorAnalysis

    logs = study.log2()[study.study_rows]
    scaled = np.nan_to_num((logs - np.nanmean(logs, 0)) / np.nanstd(logs, 0))
    return seconds(lambda: FactorAnalysis(8).fit_transform(scaled))


def two_way_least_squares(study):
    from sklearn.linear_model import LinearRegression
    from sklearn.preprocessing import OneHotEncoder

    logs = study.log2()
    seen = ~np.isnan(logs)
    design = OneHotEncoder().fit_transform(np.argwhere(seen))
    return seconds(lambda: LinearRegression().fit(design, logs[seen]))


def against_peers(seed, folder, wanted):
    study, kinds = followed_study(seed), step_kinds() | analysis_kinds()
    cox = {"duration": "followed", "event": "died", "covariates": "age", "subject": None}
    jobs = {
        "famt": ({"trends": 8}, "FactorAnalysis", factor_analysis),
        "rrmix": ({"trends": 8}, "sva", None),
        "normalize_anova": ({}, "LinearRegression", two_way_least_squares),
        "normalize_reference": ({"sample": "S00000"}, "quotients", None),
        "time_course": ({}, "nlme", None),
        "time_course/ordinary": ({"test": "ordinary", "errors": "ar1"}, "nlme", None),
        "asca": ({}, "adonis", None),
        "survival": (cox, "cox", None),
    }
    for name, (options, peer, in_python) in jobs.items():
        if wanted(name):
            ours = seconds(partial(run, study, kinds[name.partition("/")[0]](**options)), 5)
            theirs = in_python(study) if in_python else in_r(peer, study, folder)
            yield name, peer, ours, theirs, theirs / ours
