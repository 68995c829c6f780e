"""A scene for every view, from the contract's runs and a few studies that have more to them."""

from dataclasses import replace

import numpy as np
import pandas as pd

import metabodesk as md
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import views
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.planning.example import example_study
from metabodesk.report.publishing import linked_files
from tests.assay_support import two_modes
from tests.core.steps.quantify.panels import panel
from tests.core.test_contract import KINDS, first_run
from tests.raw_support import picked, raw_folder
from tests.support import small_frames

_OF_LIPIDS = """
step = [{kind = "annotate"}, {kind = "impute_min"}, {kind = "log"}]
analysis = [
    {kind = "compare", test = "welch"},
    {kind = "compare", test = "welch", name = "again", q_limit = 0.3},
    {kind = "overlap"},
    {kind = "pca"},
    {kind = "quality"},
    {kind = "time_course"},
    {kind = "classify", model = "tree", repeats = 1, folds = 3},
    {kind = "panel", features = ["f00", "f01"], repeats = 1, folds = 3},
]
"""


def _lipids(timed=True):
    """With long names, a standard, and three visits or repeats of each subject."""
    values, sheet = small_frames(gaps=0)
    rows = sheet.index[sheet["type"] == "sample"]
    sheet["subject"] = pd.Series([f"p{n % 12}" for n in range(len(rows))], rows)
    if timed:
        sheet["time"] = pd.Series(np.arange(len(rows)) // 12, rows)
    sheet["group"] += " for twelve weeks"
    names = [f"{kind} {c}:{d}" for kind in ("PC", "TG") for c in (32, 34, 36) for d in range(4)]
    names[:2] = "Dehydroepiandrosterone 3-glucuronide isomer 2", "4-Acetamidobutanoic acid"
    features = pd.DataFrame({"name": names}, values.columns)
    features["internal_standard"] = features.index == "f23"
    return md.Study.from_frames(values, sheet, features)


def _drug():
    """With a retention time and a qualifier for each peak."""
    study = panel([3.0, 8.0, 30.0])
    areas = study.to_frame()
    return replace(study, measures={"rt": 0 * areas + 2.5, "qualifier": 0.4 * areas})


def _scenes_of(result, **more):
    whole = result.processed
    ids = {"feature": whole.study.features.index[0], "sample": whole.study.samples.index[3]}
    yield (scene := Scene(whole, **ids | more))
    yield from (replace(scene, analysed=done) for done in result.analyses)
    yield from (replace(scene, processed=whole.up_to(n)) for n in range(1, len(whole.stages) - 1))


def _all_scenes(folder):
    yield from _scenes_of(md.run(_lipids(), md.Recipe.from_toml(_OF_LIPIDS)))
    yield from _scenes_of(md.run(example_study(), md.Recipe.preset("standard")))
    for methods in ('step = [{kind = "average_replicates"}]', 'analysis = [{kind = "precision"}]'):
        yield from _scenes_of(md.run(_lipids(timed=False), md.Recipe.from_toml(methods)))
    yield from _scenes_of(md.run(_drug(), md.Recipe.preset("targeted")))
    for kind in KINDS:
        yield from _scenes_of(first_run(kind)[1])
    yield from _scenes_of(md.run(md.combine(**two_modes()), md.Recipe()))
    linked = md.link_raw(picked(gaps=[("S003", "F0001")]), raw_folder(folder))
    result = md.run(linked, md.Recipe(analyses=(KINDS["quality"](),)))
    yield from _scenes_of(result, raw_files=linked_files(result.processed))


def every_view(folder):
    """What each view shows of the first scene that suits it, with that scene."""
    found = {}
    for scene in _all_scenes(folder):
        for view in views().values():
            if view.id in found or bool(view.source) != bool(scene.analysed):
                continue
            try:
                found[view.id] = view.build(scene), scene
            except MetaboDeskError:
                continue
    return found
