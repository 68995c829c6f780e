import numpy as np

import metabodesk as md
from metabodesk.charts.chart import Bars
from metabodesk.core.analyses.clusters.partitions import KMeans
from metabodesk.core.analyses.models.pca import Pca
from metabodesk.core.analyses.models.pls import PlsDa
from metabodesk.core.recipe.edits import Exclusion
from metabodesk.gui.commands.models import COMMANDS
from tests.gui.driver import click, marks, pixel, settle, show
from tests.model_support import frames, logged, simulated

COMMAND = {command.id: command for command in COMMANDS}


def opened(window, study, *analyses):
    window.open_study(study, md.Recipe(analyses=analyses), "Simulated")
    settle(window)


def test_the_verdict_stands_beside_fitted_and_cross_validated_scores(window):
    opened(window, simulated(effect=3), PlsDa(permutations=39, repeats=1))
    panel = show(window, "pls_scores")
    assert panel.content.caption.startswith("The separation is real")
    assert (
        marks(panel, 0).keys() == marks(panel, 1).keys() == set(window.document.study.samples.index)
    )
    assert marks(panel, 0)["s000"] != marks(panel, 1)["s000"]


def test_a_selection_becomes_the_test_set_and_can_be_released(window):
    opened(window, simulated(effect=3), PlsDa(permutations=0, repeats=1))
    window.selection.select(samples=["s000", "s001", "s028", "s029"])
    COMMAND["hold_out"].run(window)
    notes = show(window, "model_verdict").content.notes
    assert notes[1].text.startswith("Cross-validated on 26 samples")
    assert notes[2].samples == ("s000", "s001", "s028", "s029")
    assert COMMAND["release_test_set"].enabled(window)
    COMMAND["release_test_set"].run(window)
    assert "30 samples" in show(window, "model_verdict").content.notes[1].text
    assert not window.document.recipe.edits


def test_clicking_a_branch_selects_its_samples(window):
    opened(window, simulated(8, 22, features=3, effect=12))
    panel = show(window, "heat_map")
    layers = panel.content.facets[0].layers
    branches = next(x for x in layers if isinstance(x, Bars) and x.of == "sample" and not x.opacity)
    group = frozenset(f"s{row:03d}" for row in range(8))
    at = next(place for place, ids in enumerate(branches.ids) if frozenset(ids) == group)
    click(panel, pixel(panel, (branches.x0[at] + branches.x1[at]) / 2, branches.y0[at]))
    assert window.selection.samples == group


def test_clusters_become_a_sample_column(window):
    opened(window, simulated(8, 22, features=3, effect=12), KMeans())
    show(window, "kmeans_plane")
    COMMAND["keep_clusters"].run(window)
    settle(window)
    assert list(window.document.processed.raw.labels("cluster_kmeans")) == ["C2"] * 8 + ["C1"] * 22


def test_contributions_explain_the_selected_sample_and_an_excluded_one_stops_squeezing(window):
    values, sheet = frames()
    values.loc["s007", "f11"] *= 2.0**60
    opened(window, logged(values, sheet), Pca(components=2))
    window.selection.select(samples=["s007"])
    chart = show(window, "pca_contributions").content
    assert chart.caption.startswith("s007")
    assert chart.facets[0].y.ticks[0][1] == "f11"
    window.document.edit("Exclude", window.document.recipe.excluding([Exclusion(sample="s007")]))
    heights = {name: y for name, (_, y, _) in marks(show(window, "pca_distances")).items()}
    assert max(heights, key=heights.get) == "s007"
    assert heights["s007"] < 2 * np.median(list(heights.values()))
