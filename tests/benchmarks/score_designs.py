"""Error rates of time courses, ASCA and survival on noise."""

import numpy as np
import pandas as pd

from metabodesk.core.analyses.asca.asca import Asca
from metabodesk.core.analyses.univariate.survival.survival import Survival
from metabodesk.core.analyses.univariate.time_course import TimeCourse
from tests.core.analyses.univariate.simulation import log_study, noise, time_series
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
    print("Survival: subjects; features with p < 0.05, and failing the check; studies with a hit")
    method = Survival(duration="followed", event="died", covariates="age")
    for size in (30, 60, 200):
        tables = [run(cohort(seed, size), method).tables["survival"] for seed in range(100)]
        rates = (pd.concat(tables)[["p", "proportional_p"]] < 0.05).mean()
        hit = np.mean([(table["q"] <= 0.05).any() for table in tables])
        print(size, *(f"{rate:.1%}" for rate in (*rates, hit)), sep=" | ")
