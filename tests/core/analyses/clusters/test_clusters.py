import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr
from sklearn.metrics import adjusted_rand_score, silhouette_score

import metabodesk as md
from metabodesk.core.analyses.clusters import base
from metabodesk.core.analyses.clusters.base import Clusters
from metabodesk.core.analyses.clusters.hierarchical import FeatureMap, HeatMap, Hierarchical
from metabodesk.core.analyses.clusters.partitions import KMeans, SelfOrganisingMap
from metabodesk.core.analyses.models.pls import PlsDa
from metabodesk.core.numerics.multivariate.distances import pairwise
from metabodesk.core.recipe.catalogue import step_kinds
from tests.model_support import fixture, fixture_study, frames, logged, simulated, summary
from tests.support import run


def three_groups(**options):
    return simulated(12, 9, 7, features=6, effect=12, **options)


@pytest.mark.parametrize("case", ["euclidean ward", "manhattan complete", "pearson average"])
def test_trees_agree_with_hclust(case):
    distance, linkage = case.split()
    result = run(fixture_study(), Hierarchical(distance=distance, linkage=linkage))
    tree = result.analyses[0].result.diagnostic(HeatMap).samples
    np.testing.assert_allclose(tree.merges[:, 2], fixture("hclust")[case])


def test_other_distances_agree_with_scipy():
    points, ignore = np.random.default_rng(0).normal(size=(7, 9)), lambda fraction: None
    np.testing.assert_allclose(
        pairwise(points, "cosine", ignore), squareform(pdist(points, "cosine"))
    )
    np.testing.assert_allclose(
        pairwise(points, "spearman", ignore), 1 - spearmanr(points.T)[0], atol=1e-12
    )


@pytest.mark.parametrize("analysis", [Hierarchical(), KMeans()], ids=["tree", "kmeans"])
def test_planted_groups_and_their_number_are_found(analysis):
    study = three_groups()
    found = run(study, analysis).tables[analysis.kind]["cluster"]
    assert adjusted_rand_score(study.samples["group"], found[study.samples.index]) == 1


def test_features_that_move_together_are_clustered_together():
    result = run(three_groups(gaps=0.02), Hierarchical(), KMeans(of="features"))
    for name in ("cluster_features", "kmeans"):
        assert adjusted_rand_score([0, 0, 0, 1, 1, 1], result.tables[name]["cluster"]) == 1
    assert "cluster.gaps" in result.warnings


def test_elbow_and_silhouette_are_those_of_the_clusters():
    result = run(study := three_groups(), KMeans(clusters=3))
    z = study.to_frame().apply(lambda column: (column - column.mean()) / column.std())
    labels, elbow = result.tables["kmeans"]["cluster"], result.tables["kmeans_elbow"]
    within = ((z - z.groupby(labels).transform("mean")) ** 2).sum().sum() / (z**2).sum().sum()
    assert elbow.loc[3].tolist() == pytest.approx([within, silhouette_score(z, labels)])
    assert labels.value_counts().to_dict() == {"C1": 12, "C2": 9, "C3": 7}


def test_among_very_many_points_all_are_still_assigned(monkeypatch):
    monkeypatch.setattr(base, "_SILHOUETTE_POINTS", 12)
    study = three_groups()
    assert (
        adjusted_rand_score(
            study.samples["group"], run(study, KMeans()).tables["kmeans"]["cluster"]
        )
        == 1
    )


def test_noise_is_not_called_clustered():
    assert run(simulated(), KMeans()).analyses[0].result.outcome.endswith("hardly separated")


def test_a_map_keeps_a_gradient_in_order():
    values, sheet = frames((60,), features=10)
    values *= 2.0 ** np.linspace(0, 30, 60)[:, None]
    table = run(logged(values, sheet), SelfOrganisingMap(width=6, height=1)).tables["som"]
    assert abs(spearmanr(table["column"], np.arange(60))[0]) > 0.97
    assert table["column"].nunique() == 6


def test_correlations_use_measured_pairs_only():
    values, sheet = frames(effect=3, features=8, gaps=0.2)
    steps = step_kinds()["impute_min"](), step_kinds()["log"]()
    table = run(md.Study.from_frames(values, sheet), *steps, FeatureMap()).tables["feature_map"]
    np.testing.assert_allclose(table, np.log2(values).corr().loc[table.index, table.index])


def test_clusters_become_a_column_and_a_model_of_it_is_called_circular():
    study = three_groups()
    result = run(study, KMeans())
    clusters = result.analyses[0].result.diagnostic(Clusters)
    recipe = clusters.as_column(clusters.partitions[0], study, result.recipe)
    again = md.run(study, recipe.adding(PlsDa(column="cluster_kmeans", permutations=0, repeats=1)))
    pd.testing.assert_series_equal(
        again.study.samples["cluster_kmeans"], result.tables["kmeans"]["cluster"], check_names=False
    )
    assert "plsda.circular" in again.warnings
    assert summary(again)["verdict"].endswith("is built into clusters.")
