import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import metabodesk as md
from metabodesk.core.analyses.clusters.heat_map import GroupHeatMap
from metabodesk.core.analyses.clusters.tsne import Tsne
from metabodesk.core.analyses.univariate.compare import Compare
from tests.model_support import simulated
from tests.support import run


@pytest.mark.parametrize(("effect", "least", "most"), [(8, 0.95, 1), (0, 0.1, 0.55)])
def test_tsne_shows_groups_only_where_there_are_some(effect, least, most):
    study = simulated(20, 20, 20, features=12, effect=effect)
    places = run(study, Tsne()).tables["tsne"]
    assert (
        least
        <= cross_val_score(KNeighborsClassifier(), places, study.labels("group")).mean()
        <= most
    )


def test_a_map_of_means_has_the_groups_mean_z_scores_of_the_hits():
    study = simulated(effect=3)
    tables = md.run(study, md.Recipe(analyses=(Compare(), GroupHeatMap(means=True)))).tables
    assert set(tables["heat_map"].index) == {"f00", "f01", "f02"}
    values = study.to_frame()[tables["heat_map"].index]
    means = ((values - values.mean()) / values.std()).groupby(study.labels("group")).mean().T
    pd.testing.assert_frame_equal(
        tables["heat_map"], means, check_names=False, check_column_type=False
    )


def test_without_hits_the_map_says_what_else_it_can_show():
    with pytest.raises(md.MetaboDeskError, match="most variable"):
        run(simulated(), GroupHeatMap())
    table = run(simulated(), GroupHeatMap(show="variable", features=7)).tables["heat_map"]
    assert table.shape == (7, 30)
    assert np.allclose(table.mean(axis=1), 0)
