"""The simulated study behind `metabodesk --example`."""

from metabodesk.core.planning.scenario import Scenario
from metabodesk.core.planning.simulation import simulate
from metabodesk.core.study.study import Study

# Here both outliers lie on one side, for one lasso, and without them the groups split on PC1.
_SEED = 28


def example_study(
    injections: int = Scenario.injections,
    features: int = Scenario.features,
    batches: int = Scenario.batches,
    seed: int = _SEED,
) -> Study:
    """Batches, drift, blanks, gaps, true differences and two outliers (see `planted`)."""
    scenario = Scenario(injections=injections, features=features, batches=batches, seed=seed)
    return simulate(scenario).with_outliers_marked
