"""Error rates of time courses, ASCA, predictions and survival on noise."""

from itertools import product

import numpy as np
import pandas as pd

from metabodesk.core.analyses.asca.asca import Asca
from metabodesk.core.analyses.models.pls import PlsDa
from metabodesk.core.analyses.univariate.survival.survival import Survival
from metabodesk.core.analyses.univariate.time_course import TimeCourse
from tests.core.analyses.asca.test_asca import share_found
from tests.core.analyses.univariate.simulation import log_study, noise, time_series
from tests.model_support import frames, logged
from tests.support import run

SERIES = {
    "None": {"phi": (0, 0)},
    "0.7": {},
    "0 to 0.95, by feature": {"phi": (0, 0.95)},
    "0.7, with the lowest 20% missing": {"gaps": "low"},
    "0.7, three time points": {"times": range(3)},
    "0.9, plus independent error": {"phi": (0.9, 0.9), "nugget": 0.6},
}


def cohort(seed, size):
    rng = np.random.default_rng(seed)
    until, followed = rng.exponential(12, size), rng.uniform(2, 30, size)
    return log_study(
        noise(size, 300, gaps=0.15, seed=seed + 1000),
        followed=np.ceil(np.minimum(until, followed)),
        died=until <= followed,
        age=rng.normal(60, 8, size),
    )


def flagged(size, features):
    shares = []
    for seed in range(100):
        values, sheet = frames((2 * size, 2 * size), features, effect=1.5, seed=seed)
        sheet.iloc[::2] = None
        result = run(logged(values, sheet), PlsDa(repeats=1, permutations=0))
        new = result.tables["plsda_predictions"].query("set == 'unlabelled'")
        shares.append((new["distance"] > 1).mean())
    return np.mean(shares)


if __name__ == "__main__":
    print("Time course: features with p < 0.05 for group x time; independent errors, the default")
    for name, design in SERIES.items():
        study = time_series(0, features=3000, **design)
        tables = (run(study, TimeCourse(errors=e)).tables for e in ("independent", "auto"))
        print(name, *(f"{(t['time_course']['p'] < 0.05).mean():.1%}" for t in tables), sep=" | ")
    print("ASCA: studies with p <= 0.05")
    studies = (time_series(seed, range(6), features=50) for seed in range(500))
    p = pd.DataFrame([run(study, Asca(permutations=99)).tables["asca"]["p"] for study in studies])
    print((p <= 0.05).mean().to_string())
    print("ASCA: two groups' sizes; studies with p <= 0.05 for 1.5 times the SD, and for an effect")
    for sizes in ((20, 10), (14, 4)):
        shares = share_found(sizes, spread=1.5, studies=500), share_found(sizes, 1, 1, studies=500)
        print(sizes, *(f"{share['group']:.1%}" for share in shares), sep=" | ")
    print("Predictions: samples a group, features; new samples that are wrongly flagged")
    for size, features in product((10, 30), (2, 3, 200)):
        print(size, features, f"{flagged(size, features):.1%}", sep=" | ")
    print("Survival: subjects; features with p < 0.05, and failing the check; studies with a hit")
    method = Survival(duration="followed", event="died", covariates="age")
    for size in (30, 60, 200):
        tables = [run(cohort(seed, size), method).tables["survival"] for seed in range(100)]
        rates = (pd.concat(tables)[["p", "proportional_p"]] < 0.05).mean()
        hit = np.mean([(table["q"] <= 0.05).any() for table in tables])
        print(size, *(f"{rate:.1%}" for rate in (*rates, hit)), sep=" | ")
