"""The simulated study behind `metabodesk --example`."""

from __future__ import annotations

from dataclasses import replace

from metabodesk.core.planning.scenario import Scenario
from metabodesk.core.planning.simulation import simulate
from metabodesk.core.study import Study

# Here both outliers lie on one side, for one lasso, and without them the groups part along PC1.
_SEED = 28


def example_study(
    injections: int = Scenario.injections,
    features: int = Scenario.features,
    batches: int = Scenario.batches,
    seed: int = _SEED,
) -> Study:
    """Batches, drift, blanks, gaps, true differences and two outliers (see `planted`)."""
    made = simulate(Scenario(injections=injections, features=features, batches=batches, seed=seed))
    planted = made.samples["outlier"].map({True: "outlier"}).astype("str")
    return replace(made.study, samples=made.study.samples.assign(planted=planted))
