"""The peers' seconds on a study. NaN stands for one that is not installed."""

import shutil
import subprocess
import time
from contextlib import redirect_stdout
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

# How many features a per-feature peer is timed on; its time is scaled to all of them.
SLICES = {"spline": 1000, "standard": 1000, "loess": 100, "svr": 40, "forest": 60, "serrf": 25}
SLICES |= {"cox": 300, "nlme": 25}


def seconds(work, repeats=3, enough=4.0):
    """The median of up to `repeats` runs, stopping once they have taken `enough` seconds."""
    times = []
    time.sleep(0.3)  # BLAS threads of what ran before spin for a while
    while len(times) < repeats and sum(times) < enough:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


@cache
def in_r(job, study, folder):
    if not shutil.which("Rscript"):
        return np.nan
    study.values.tofile(folder / "values.f64")
    study.samples.to_csv(folder / "sheet.csv")
    script = Path(__file__).with_name("peers.R")
    command = ["Rscript", str(script), str(folder), job, str(SLICES.get(job, 1))]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        print(f"The peer '{job}' did not run: {done.stderr.strip()[-300:]}")
        return np.nan
    return float(done.stdout.split()[-1])


def process(*command, repeats=1):
    """From the start of a program to its exit."""
    words = list(map(str, command))
    return seconds(lambda: subprocess.run(words, check=True, capture_output=True), repeats, 12)


def r_chain(files, folder):
    if not shutil.which("Rscript"):
        return np.nan
    try:
        return process("Rscript", Path(__file__).with_name("chain.R"), *files, folder, repeats=3)
    except subprocess.CalledProcessError as error:
        print(f"The peer 'chain' did not run: {error.stderr.decode().strip()[-300:]}")
        return np.nan


@cache
def fastest_knn(study, folder):
    from sklearn.impute import KNNImputer

    logs = study.log2()
    return np.fmin(in_r("knn", study, folder), seconds(lambda: KNNImputer().fit_transform(logs), 1))


def forest_imputation(study, features=40):
    """One round, with the same trees and as many predictors, scaled to all features."""
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    forest = RandomForestRegressor(100, max_features="sqrt", min_samples_split=6)
    imputer = IterativeImputer(forest, max_iter=1, n_nearest_features=30)
    logs = study.log2()
    return seconds(lambda: imputer.fit_transform(logs[:, :features]), 1) * logs.shape[1] / features


def randomized_pca(scaled):
    from sklearn.decomposition import PCA

    matrix = scaled.values[scaled.study_rows]
    return seconds(lambda: PCA(5, svd_solver="randomized").fit_transform(matrix), 7)


def ikpls_permutations(scaled):
    """A few cross-validations by its algorithm for wide tables, scaled to 1,000."""
    if not find_spec("ikpls"):
        return np.nan
    from ikpls.fast_cross_validation.numpy import PLS

    x = scaled.values[scaled.study_rows]
    y = (scaled.labels("group")[scaled.study_rows] == "treated").astype(float)
    folds = np.arange(len(y)) % 7

    def once():
        PLS(algorithm=1).cross_validate(
            x, y, 3, folds, lambda a, b: ((a - b) ** 2).sum(), n_jobs=1, verbose=0
        )

    with redirect_stdout(None):
        return 1000 * seconds(once, 5)


def pandas_read(path):
    return seconds(lambda: pd.read_csv(path, index_col=0), 7)


def pandas_write(frame, path):
    return seconds(lambda: frame.to_csv(path))


def pandas_excel(ours, path):
    """The same cells as in the largest sheet of our workbook."""
    cells = pd.read_excel(ours, "Features", header=2, engine="calamine")
    return seconds(lambda: cells.to_excel(path, index=False, engine="xlsxwriter"), 1)
