"""The models whose numerics are our own, beside scikit-learn and statsmodels on as many fits.

The peers only fit and predict. Our times also hold the importances and their intervals.
"""

import time

import numpy as np
import statsmodels.api as sm
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_predict
from threadpoolctl import threadpool_limits

import metabodesk as md
from metabodesk.core.analyses.models.classify import Regress
from metabodesk.core.analyses.models.logistic import firth
from metabodesk.core.analyses.models.pls import Opls, PlsDa
from metabodesk.core.engine.pipeline import Pipeline
from tests.benchmarks.inputs import simulated

_TIMED_SHUFFLES = 5  # the peer's time is scaled to all of them


def cpu(work):
    start = time.process_time()
    with threadpool_limits(1, "blas"):
        work()
    return time.process_time() - start


def growth_of_plsda(seed):
    """From 300 to 3,000 injections of 3,000 features, with and without the permutation test."""
    studies = (simulated(size, seed) for size in ("typical", "long"))
    processed = [Pipeline().process(study, md.Recipe.preset("standard")) for study in studies]

    def timed(each, analysis):
        return cpu(lambda: Pipeline().analyse(each, analysis).tables.popitem())

    timed(processed[0], PlsDa(permutations=1, repeats=1))  # imports
    for name, permutations in (("The model", 0), ("With 999 permutations", 999)):
        few, many = (timed(each, PlsDa(permutations=permutations)) for each in processed)
        yield name, few, many, many / few, 12


def against_scikit_learn(study):
    processed = Pipeline().process(study, md.Recipe.preset("standard"))
    rows = processed.study.study_rows
    x, y = processed.study.values[rows], processed.study.numbers("age")[rows]
    once = {"column": "age", "repeats": 1, "permutations": 0}
    pls, rng = PLSRegression(3), np.random.default_rng(0)

    def ours(analysis):
        return cpu(lambda: Pipeline().analyse(processed, analysis).tables.popitem())

    def theirs(model, folds=None):
        return cpu(lambda: (cross_val_predict(model, x, y, cv=folds or KFold(7)), model.fit(x, y)))

    def bootstrap():
        for drawn in rng.integers(len(y), size=(120, len(y))):
            pls.fit(x[drawn], y[drawn]).predict(x)

    ours(Regress(model="forest", trees=10, **once))  # compiles
    forest = RandomForestRegressor(500, max_features="sqrt", min_samples_split=4)
    boosting = GradientBoostingRegressor(max_features="sqrt")
    inner = 3 * 8 * cpu(lambda: boosting.fit(x[: len(y) * 4 // 7], y[: len(y) * 4 // 7]))
    opls = {"components": 3, **once}
    design, cases = sm.add_constant(x[:, :5]), (y > np.median(y)).astype(float)
    jobs = {
        "Regression forest, 7 folds": (Regress(model="forest", **once), lambda: theirs(forest)),
        "Boosting, 7 folds with 3 inner ones": (
            Regress(model="boosting", **once),
            lambda: theirs(boosting) + inner,
        ),
        "OPLS, 999 permutations": (
            Opls(**opls | {"permutations": 999}),
            lambda: 1000 / _TIMED_SHUFFLES * sum(theirs(pls) for _ in range(_TIMED_SHUFFLES)),
        ),
        "OPLS, leave-one-out": (
            Opls(validation="leave_one_out", **opls),
            lambda: theirs(pls, LeaveOneOut()),
        ),
        "OPLS, bootstrap": (
            Opls(validation="bootstrap", **opls | {"repeats": 10}),
            lambda: cpu(bootstrap),
        ),
    }
    times = {name: (ours(analysis), peer()) for name, (analysis, peer) in jobs.items()}
    times["100 logistic fits of 5 features"] = (
        cpu(lambda: [firth(design, cases) for _ in range(100)]),
        cpu(lambda: [sm.Logit(cases, design).fit(disp=False) for _ in range(100)]),
    )
    return [(name, own, peer, peer / own) for name, (own, peer) in times.items()]
