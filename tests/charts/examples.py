"""An example of every view, drawn from made-up studies."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import metabodesk as md
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import views
from metabodesk.core.errors import NotApplicable
from metabodesk.core.planning.example import example_study
from metabodesk.core.raw.linked import raw_paths
from metabodesk.core.recipe.catalogue import step_kinds
from metabodesk.io.raw.linking import open_files
from tests.assay_support import two_modes
from tests.core.analyses.univariate.simulation import time_series
from tests.core.steps.quantify.panels import panel
from tests.core.test_contract import KINDS, first_run
from tests.raw_support import picked, raw_folder
from tests.support import small_study

STANDARD = md.Recipe.preset("standard")


def _with(recipe, *kinds, **settings):
    for kind, chosen in ({kind: {} for kind in kinds} | settings).items():
        method = KINDS[kind](**chosen)
        if kind in step_kinds():
            recipe = replace(recipe, steps=(method, *recipe.steps))
        else:
            recipe = recipe.adding(method)
    return recipe


def _lipids():
    """Three groups, of which the third is made by doubling one class."""
    study = example_study(90, 120, 1)
    classes = ("PC", "PE", "TG", "SM")
    names = [f"{c} {n}:{d}" for c in classes for n in range(32, 44, 2) for d in range(5)]
    third, values = study.rows("sample") & (np.arange(90) % 3 == 0), study.values.copy()
    values[third, :30] *= 2
    return replace(
        study.with_values(values),
        features=study.features.assign(label=names, name=names),
        samples=study.samples.assign(group=study.samples["group"].mask(third, "other")),
    )


def _replicates():
    study = small_study()
    pairs = study.samples.groupby("group").cumcount() // 2
    subjects = study.samples["group"] + pairs.astype(str)
    return replace(study, samples=study.samples.assign(subject=subjects))


def _steroids():
    study = panel([3, 8, 14, 30, 41, 7, 12])
    noise = 0 * study.to_frame() + np.random.default_rng(0).normal(1, 0.02, study.values.shape)
    return replace(
        study.with_values(study.values * noise.to_numpy()),
        measures={"rt": 3 * noise**0.2, "qualifier": 0.4 * noise**3},
    )


def _runs(folder):
    """Each result, with the raw files that it needs. The first that can show a view does."""
    example = example_study(120, 400, 3)
    quality = [kind for kind, owner in KINDS.items() if getattr(owner, "implicit", False)]
    yield (
        md.run(example, _with(STANDARD, *(k for k in quality if k not in ("pca", "compare")))),
        None,
    )
    yield md.run(_lipids(), _with(STANDARD, "annotate", "overlap")), None
    yield from ((first_run(kind)[1], None) for kind in KINDS)
    series = time_series(0, range(5), features=30, changed=10)
    yield md.run(series, _with(md.Recipe(), "time_course", "pca")), None
    pairs = time_series(0, range(2), features=30, changed=10)
    yield md.run(pairs, md.Recipe()), None
    yield md.run(_replicates(), _with(md.Recipe(), "average_replicates", "precision")), None
    yield md.run(md.combine(**two_modes()), STANDARD), None
    rules = {
        "classify": {"model": "tree"},
        "panel": {"features": tuple(small_study().features.index[:3])},
    }
    yield md.run(small_study(), _with(STANDARD, **rules)), None
    yield md.run(_steroids(), _with(md.Recipe.preset("targeted"), "quality")), None
    linked = md.link_raw(picked(gaps=[("S003", "F0001")]), raw_folder(folder))
    yield (
        md.run(linked, _with(md.Recipe(), "quality", "precision")),
        open_files(raw_paths(linked).values()),
    )


def _scenes(result, raw_files):
    processed = result.processed
    ids = {"feature": processed.study.features.index[0], "sample": processed.study.samples.index[5]}
    scene = Scene(processed, **ids, **({"raw_files": raw_files} if raw_files else {}))
    yield from (replace(scene, analysed=analysed) for analysed in result.analyses)
    for stage in reversed(range(len(processed.stages))):
        yield replace(scene, processed=processed.up_to(stage))


def shown_in(runs):
    """What each view shows of the first scene that suits it, with that scene."""
    found = {}
    for run in runs:
        for scene in _scenes(*run):
            analysis = scene.analysed and scene.analysed.analysis
            for view in views().values():
                fits = isinstance(analysis, view.source) if analysis else not view.source
                if fits and view.id not in found:
                    with suppress(NotApplicable):
                        found[view.id] = view.build(scene), scene
    return found


def every_view(folder):
    return shown_in(_runs(folder))


def examples():
    """What each view shows, by its id."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        return {name: content for name, (content, _) in every_view(Path(folder)).items()}
