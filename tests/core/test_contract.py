"""What every step and analysis must do, found by discovery.

A method whose defaults are slow, or name nothing in the contract study, has a file
`contract_settings/<kind>.toml` with the parameters to use here. Installed plug-ins are tested too;
a plug-in's module gives such parameters as `CONTRACT_SETTINGS = {kind: {name: value}}`.
"""

import math
import time
import tomllib
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.charts.chart import Chart, Points
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import views
from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.errors import Cancelled, NotApplicable
from metabodesk.core.progress import Progress
from metabodesk.core.recipe.analysis import AnalysisContext
from metabodesk.core.recipe.catalogue import analysis_kinds, plugin_of, plugins, step_kinds
from metabodesk.core.recipe.edits import Exclusion
from metabodesk.core.recipe.parameters import parameters
from metabodesk.core.study.scale import LOG2, Scale
from tests.support import small_frames

KINDS = step_kinds() | analysis_kinds()
FOR_PANELS = ("calibrate", "quantify", "mark_limits", "filter_dilution", "quantification")
every_kind = pytest.mark.parametrize("kind", KINDS)
every_step = pytest.mark.parametrize("kind", step_kinds())


def method(kind):
    for plugin in plugins():
        if settings := getattr(plugin.module, "CONTRACT_SETTINGS", {}).get(kind):
            return KINDS[kind](**settings)
    path = Path(__file__).parent / "contract_settings" / f"{kind}.toml"
    return KINDS[kind](**(tomllib.loads(path.read_text("utf-8")) if path.exists() else {}))


def recipe(kind):
    if kind in step_kinds():
        return md.Recipe(steps=(method(kind),))
    steps = tuple(KINDS[name]() for name in ("impute_knn", "log", "scale"))
    return md.Recipe(steps=steps, analyses=(method(kind),))


def study_of(values, sheet, kind=""):
    place = np.arange(values.shape[1])
    features = pd.DataFrame(
        {"mz": 100.0 + 7 * place, "rt": 1 + place / 4, "class": [f"c{j % 4}" for j in place]},
        values.columns,
    )
    sheet = sheet.assign(subject=sheet.index.where(sheet["type"] == "sample"))
    if kind in FOR_PANELS:
        values, sheet, features = as_panel(values, sheet, features)
    return md.Study.from_frames(values, sheet, features)


def as_panel(values, sheet, features):
    """With calibrants, controls, a dilution series, a known standard and one concentration."""
    amounts = np.array([0.25, 0.5, 1, 2, 0.7, 0.7, 0.2, 0.5, 1])
    types = np.repeat(["calibrant", "control", "dilution"], [4, 2, 3])
    names, level = [f"known{n}" for n in range(9)], small_frames()[0].median()[values.columns]
    known = pd.DataFrame(np.outer(amounts**0.98, level), names, values.columns)
    known.iloc[:6, -1] = level.iloc[-1]
    known *= np.sign(np.nanmin(values.fillna(1)))
    rows = pd.DataFrame({"type": types, "batch": 1, "order": 100 + np.arange(9)}, names)
    rows["concentration"] = np.where(types != "dilution", amounts, np.nan)
    rows["dilution"] = np.where(types == "dilution", amounts, np.nan)
    first, last = values.columns[[0, -1]]
    features = features.assign(standard=last, concentration=pd.Series({last: 5.0}))
    features = features.assign(unit=pd.Series({first: "nM"}), lloq=pd.Series({first: level[first]}))
    return pd.concat([values, known]), pd.concat([sheet, rows]), features


@cache
def first_run(kind):
    study = study_of(*small_frames(), kind)
    return study, md.run(study, recipe(kind))


def assert_same(result, other, **tolerance):
    assert result.tables.keys() == other.tables.keys()
    pairs = [(result.study.to_frame(), other.study.to_frame())]
    pairs += [(table, other.tables[name]) for name, table in result.tables.items()]
    for ours, theirs in pairs:
        if "seconds" in ours:
            ours, theirs = ours.drop(columns="seconds"), theirs.drop(columns="seconds")
        pd.testing.assert_frame_equal(ours, theirs, check_like=True, **tolerance)


@every_kind
def test_is_fully_declared(kind):
    owner = KINDS[kind]
    assert owner.title
    assert not owner.__doc__.startswith(owner.__name__ + "(")  # the dataclass's stand-in
    assert method(kind).sentence().endswith(".")
    assert all(p.label and p.help.endswith(".") for p in parameters(owner).values())
    assert md.Recipe.from_toml(recipe(kind).to_toml()) == recipe(kind)


@every_kind
def test_leaves_its_input_untouched(kind):
    used, result = first_run(kind)
    fresh = study_of(*small_frames(), kind)
    pd.testing.assert_frame_equal(used.to_frame(), fresh.to_frame())
    pd.testing.assert_frame_equal(used.samples, fresh.samples)
    pd.testing.assert_frame_equal(used.features, fresh.features)
    assert all(stage.result.outcome for stage in result.processed.stages)


@every_kind
def test_gives_the_same_result_twice_and_through_toml(kind):
    study, result = first_run(kind)
    again = md.run(study, md.Recipe.from_toml(recipe(kind).to_toml()))
    assert_same(result, again, check_exact=True)


@every_kind
def test_does_not_depend_on_row_order(kind):
    values, sheet = small_frames()
    shuffled = study_of(values.sample(frac=1, random_state=1), sheet, kind)
    assert_same(first_run(kind)[1], md.run(shuffled, recipe(kind)), rtol=1e-6, atol=1e-7)


def own_reports(method, study, cancel_at=math.inf):
    """How often the method's own code reports progress. `run` itself does so for every step,
    which proves nothing, so this calls `fit` and `apply` directly."""
    reports = []

    def watch(task, fraction):
        reports.append(fraction)
        if len(reports) > cancel_at:
            raise Cancelled

    if isinstance(method, md.Step):
        context = md.Context(progress=Progress(watch))
        method.apply(study, method.fit(study, context), context)
    else:
        pipeline = Pipeline()
        processed = pipeline.process(study, recipe(method.kind))
        context = AnalysisContext(progress=Progress(watch), processed=processed, pipeline=pipeline)
        method.run(processed.study, context)
    return len(reports)


def assert_can_be_cancelled(method, study):
    reports = own_reports(method, study)
    assert reports, "It never calls context.progress, so Cancel cannot stop it."
    for cancel_at in {0, reports // 2, reports - 1}:
        with suppress(Cancelled):
            # Threads share the blocks, so a run may end with fewer reports than the first.
            assert own_reports(method, study, cancel_at) <= cancel_at, "It went on after Cancel."


@every_kind
def test_can_be_cancelled_early_midway_and_late(kind):
    assert_can_be_cancelled(method(kind), first_run(kind)[0])


@pytest.mark.parametrize("swallows", [False, True])
def test_a_step_that_sleeps_or_swallows_cancel_breaks_the_contract(swallows):
    class Deaf(md.Step):
        def fit(self, study, context):
            time.sleep(0.01)
            if swallows:
                with suppress(Exception):
                    context.progress(0.5)

        def apply(self, study, fit, context):
            return md.StepResult(study=study, outcome="")

        def sentence(self):
            return "It slept."

    with pytest.raises(AssertionError, match="Cancel"):
        assert_can_be_cancelled(Deaf(), study_of(*small_frames()))


@every_step
def test_an_excluded_injection_has_no_influence(kind):
    values, sheet = small_frames()
    names = ["qc06", "sample08"]
    without = replace(recipe(kind), exclusions=tuple(Exclusion(sample=name) for name in names))
    spoiled = values.copy()
    spoiled.loc[names] *= np.random.default_rng(0).uniform(0.01, 100, values.shape[1])
    results = [md.run(study_of(table, sheet, kind), without) for table in (values, spoiled)]
    assert_same(*results, rtol=1e-7, atol=1e-9)


@every_step
def test_a_blind_step_ignores_who_is_in_which_group(kind):
    if method(kind).outcome_columns:
        assert method(kind).refit_in_folds
        return
    values, sheet = small_frames()
    # Neighbours trade labels, so the design stays as balanced as it was.
    swapped = sheet["group"].map({"control": "treated", "treated": "control"})
    relabelled = sheet.assign(group=swapped.where(sheet["batch"] == 1, sheet["group"]))
    assert_same(
        first_run(kind)[1], md.run(study_of(values, relabelled, kind), recipe(kind)), rtol=1e-9
    )


def centred_frames():
    values, sheet = small_frames()
    return np.log2(values) - np.log2(values[sheet["type"] == "sample"]).mean(), sheet


@every_step
def test_centred_values_are_refused_or_keep_their_negative_half(kind, monkeypatch):
    lost, from_linear = [], Scale.from_linear

    def watched(scale, linear):
        lost.append((linear < 0).sum() * (scale.kind == "log"))
        return from_linear(scale, linear)

    monkeypatch.setattr(Scale, "from_linear", watched)
    values, sheet = centred_frames()
    try:
        result = md.run(study_of(values, sheet, kind), recipe(kind))
    except md.MetaboDeskError as error:
        assert "negative" in str(error).lower()
        return
    assert not any(lost), "It took the logarithm of negative values."
    assert "extreme_factor" not in result.processed.stages[-1].result.warnings
    after = result.study.to_frame()
    assert after.notna().ge(values.loc[after.index, after.columns].notna()).all(axis=None)


@pytest.mark.parametrize(
    "step",
    [
        KINDS["combat"](),
        KINDS["remove_batch"](order="per_batch"),
        KINDS["sva"](trends=2),
        KINDS["eigenms"](trends=2),
        KINDS["normalize_quantile"](),
        KINDS["filter_variance"](measure="sd", lowest=30),
        KINDS["filter_duplicates"](find="coeluting", rt_window=1, min_correlation=0.6),
    ],
    ids=lambda step: step.kind,
)
def test_a_method_for_logarithms_treats_centred_values_like_declared_logarithms(step):
    values, sheet = centred_frames()
    centred = study_of(values, sheet)
    ours, declared = (
        md.run(study, md.Recipe(steps=(step,))) for study in (centred, replace(centred, scale=LOG2))
    )
    assert not ours.study.to_frame().equals(values.loc[ours.study.samples.index])
    assert_same(ours, declared, rtol=1e-9, atol=1e-9)
    assert ours.study.scale == centred.scale and "RSD" not in ours.processed.done[0].headline


def test_the_drift_plot_shows_the_negative_half_of_centred_values():
    values, sheet = centred_frames()
    scene = Scene(md.run(study_of(values, sheet), recipe("combat")).processed, feature="f05")
    before = views()["drift"].build(scene).facets[0]
    drawn = np.concatenate([layer.y for layer in before.layers if isinstance(layer, Points)])
    assert set(values["f05"].dropna()) <= set(drawn)


def awkward_study(case, kind=""):
    values, sheet = small_frames()
    if case == "odd features":
        values["f00"], values["f01"] = 1000.0, np.nan
        values.loc[sheet["type"] == "qc", "f02"] = np.nan
        values.loc[sheet["batch"] == 2, "f03"] = np.nan
        values.loc["sample04"] = np.nan
    elif case == "constant":
        values[:] = 1000.0
    elif case == "all missing":
        values[:] = np.nan
    elif case == "one group":
        sheet["group"] = sheet["group"].where(sheet["group"].isna(), "control")
    elif case == "tiny":
        values = values.iloc[1:4, :2]
    elif case == "one cell":
        values = values.iloc[2:3, :1]
    elif case == "no sheet":
        return md.Study.from_frames(values)
    return study_of(values, sheet, kind)


@every_kind
@pytest.mark.parametrize(
    "case", ["odd features", "constant", "all missing", "one group", "tiny", "one cell", "no sheet"]
)
def test_awkward_data_gives_a_sane_result_or_a_message(kind, case):
    study = awkward_study(case, kind)
    try:
        result = md.run(study, recipe(kind))
    except md.MetaboDeskError as error:
        assert str(error).endswith((".", "?"))
        return
    assert not np.isinf(result.study.values).any()
    left = set(study.features.index) - set(result.study.features.index)
    assert left <= set(result.removed["id"])
    for table in result.tables.values():
        assert all(table[name].dropna().between(0, 1).all() for name in ("p", "q") if name in table)
    draw_views(result)


def draw_views(result):
    """Builds each view of the result's last method, with each of its choices."""
    analysed = result.analyses[0] if result.analyses else None
    study = result.processed.study
    ids = {"feature": study.features.index[0], "sample": study.samples.index[0]}
    scene = Scene(result.processed, analysed=analysed, **ids)
    drawn = []
    for view in views().values():
        if bool(view.source) != bool(analysed) or view.input(scene) is None:
            continue
        try:
            drawn.append(content := view.build(scene))
            for choice in content.choices:
                drawn.append(view.build(replace(scene, choices={choice.name: choice.options[-1]})))
        except NotApplicable as error:
            assert str(error).endswith((".", "?"))
    return drawn


@every_kind
def test_has_something_to_show(kind):
    drawn = draw_views(first_run(kind)[1])
    assert drawn or (plugin_of(method(kind)) and first_run(kind)[1].tables)
    assert all(content.facets for content in drawn if isinstance(content, Chart))
