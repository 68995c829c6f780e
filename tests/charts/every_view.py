"""A scene for every view, from the contract's runs and a few studies that have more to them."""

from dataclasses import replace

import metabodesk as md
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import views
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.planning.example import example_study
from metabodesk.report.publishing import linked_files
from tests.assay_support import two_modes
from tests.core.test_contract import KINDS, first_run
from tests.raw_support import picked, raw_folder


def scenes_of(result, **more):
    """At each step, and with each analysis, which for an implicit one is run on request."""
    whole = result.processed
    ids = {"feature": whole.study.features.index[0], "sample": whole.study.samples.index[3]}
    yield (scene := Scene(whole, **ids | more))
    yield from (replace(scene, analysed=done) for done in result.analyses)
    yield from (replace(scene, processed=whole.up_to(n)) for n in range(1, len(whole.stages) - 1))


def all_scenes(folder):
    yield from scenes_of(md.run(example_study(), md.Recipe.preset("standard")))
    for kind in KINDS:
        yield from scenes_of(first_run(kind)[1])
    yield from scenes_of(md.run(md.combine(**two_modes()), md.Recipe()))
    linked = md.run(md.link_raw(picked(gaps=[("S003", "F0001")]), raw_folder(folder)), md.Recipe())
    yield from scenes_of(linked, raw_files=linked_files(linked.processed))


def every_view(folder):
    """What each view shows of the first scene that suits it, with that scene."""
    found = {}
    for scene in all_scenes(folder):
        for view in views().values():
            if view.id in found or bool(view.source) != bool(scene.analysed):
                continue
            try:
                found[view.id] = view.build(scene), scene
            except MetaboDeskError:
                continue
    return found
