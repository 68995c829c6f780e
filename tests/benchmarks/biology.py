"""Annotating and enriching 5,000 features of 200 samples, each in a fresh process."""

import json
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd

HEADERS = ["Table", "Annotate", "Enrich", "Both, again", "Sets", "limma's camera alone"]
TABLES = (
    "1,000 names, 4,000 unknowns",
    "5,000 names",
    "5,000 unknowns",
    "1,000 lipids, 4,000 unknowns",
)
SAMPLES, FEATURES = 200, 5000
_CAMERA = """
suppressMessages(library(limma)); given <- as.integer(commandArgs(TRUE))
y <- matrix(rnorm(given[1] * given[2]), given[2]); design <- cbind(1, 1:given[1] %% 2)
sets <- lapply(given[-(1:2)], function(size) sample(given[2], size))
cat(system.time(camera(y, sets, design, inter.gene.cor = NA))[["user.self"]])
"""


def feature_table(table, seed):
    """A fifth of the names have a slip. Masses are those of the library's compounds."""
    from metabodesk.core.compounds.adducts import parse_adduct
    from metabodesk.core.compounds.formulas import monoisotopic_mass
    from metabodesk.core.compounds.library import library

    rng, known = np.random.default_rng(seed), [c for c in library().compounds if c.formula]
    drawn = [known[place] for place in rng.choice(len(known), FEATURES, replace=False)]
    names = [c.name[:-2] + c.name[-1] if row % 5 == 0 else c.name for row, c in enumerate(drawn)]
    if "lipids" in table:
        classes = ("PC", "PE", "PI", "PS", "PG", "TG", "DG", "PA")
        names = [f"{k} 16:0_{c}:{d}" for k in classes for c in range(12, 37) for d in range(5)]
    named = {"5,000 names": FEATURES, "5,000 unknowns": 0}.get(table, 1000)
    ion = parse_adduct("[M+H]+")
    mz = [ion.mz(monoisotopic_mass(c.formula)) for c in drawn] * rng.normal(1, 3e-6, FEATURES)
    return {"name": names[:named] + [None] * (FEATURES - named), "mz": mz.tolist()}


def timed(table, features, clock):
    """The first time, the library is read too. The test that `enrich` starts from is not timed."""
    import metabodesk as md
    from metabodesk.core.analyses.sets.enrich import Enrich, Enrichment
    from metabodesk.core.analyses.univariate.compare import Compare
    from metabodesk.core.engine.pipeline import Pipeline
    from metabodesk.core.steps.annotate.annotate import Annotate

    values = pd.DataFrame(np.random.default_rng(0).normal(15, 1, (SAMPLES, FEATURES)))
    sheet = pd.DataFrame({"group": np.resize(["a", "b"], SAMPLES)})
    study = md.Study.from_frames(values, sheet, pd.DataFrame(features), log_base=2)
    enrich = Enrich(sets="classes" if "lipids" in table else "pathways")
    enrich = replace(enrich, method="mummichog") if table == "5,000 unknowns" else enrich
    tests, times = (Compare(),), []
    for _ in range(2):
        pipeline, start = Pipeline(), clock()
        processed = pipeline.process(study, md.Recipe(steps=(Annotate(),)))
        times.append(clock() - start)
        pipeline.analyse(processed, *tests)
        start = clock()
        found = pipeline.analyse(processed, enrich.among(tests)).require(Enrichment).main
        times.append(clock() - start)
    return [*times[:2], sum(times[2:])], [found.background, *found.table["size"].tolist()]


def camera(sizes):
    if not shutil.which("Rscript"):
        return np.nan
    command = ["Rscript", "-e", _CAMERA.replace("\n", ";").strip(";"), *map(str, [SAMPLES, *sizes])]
    return float(subprocess.run(command, capture_output=True, text=True).stdout or np.nan)


def rows(seed, clock="perf_counter"):
    for table in TABLES:
        job = json.dumps([table, feature_table(table, seed), clock])
        command = [sys.executable, "-m", __name__]
        done = subprocess.run(command, input=job, stdout=subprocess.PIPE, text=True, check=True)
        times, sizes = json.loads(done.stdout)
        yield table, *times, len(sizes) - 1, camera(sizes)


if __name__ == "__main__":
    table, features, clock = json.load(sys.stdin)
    print(json.dumps(timed(table, features, getattr(time, clock))))
