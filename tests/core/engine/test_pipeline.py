from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.engine import memory
from metabodesk.core.engine.cache import Cache
from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.errors import Cancelled
from metabodesk.core.progress import Progress
from metabodesk.core.recipe.catalogue import step_kinds
from metabodesk.core.recipe.edits import Edit, Exclusion, Keep
from metabodesk.core.recipe.processed import Status
from tests.core.tolerances import FLOAT32_LOG, FLOAT32_STATISTIC
from tests.support import real_study, run, small_frames, small_study

STANDARD = md.Recipe.preset("standard")


def step(kind, **parameters):
    return step_kinds()[kind](**parameters)


def assert_same(result, other, **tolerance):
    pd.testing.assert_frame_equal(result.study.to_frame(), other.study.to_frame(), **tolerance)
    for name in ("pca", "compare"):
        pd.testing.assert_frame_equal(result.tables[name], other.tables[name], **tolerance)


def test_an_edit_recomputes_only_what_follows_it():
    pipeline, study, ran = Pipeline(), small_study(), set()
    pipeline.run(study, STANDARD)
    edited = STANDARD.replacing("steps", len(STANDARD.steps) - 1, step("scale", method="auto"))
    result = pipeline.run(study, edited, Progress(lambda task, fraction: ran.add(task)))
    assert ran == {method.title for method in (edited.steps[-1], *edited.analyses)}
    assert_same(result, md.run(study, edited), check_exact=True)


@pytest.mark.parametrize("name", ["sample08", "qc06"])
def test_excluding_equals_never_having_measured(name):
    pipeline, study = Pipeline(), small_study()
    pipeline.run(study, STANDARD)
    cached = pipeline.run(study, STANDARD.excluding([Exclusion(sample=name, reason="spilt")]))
    values, sheet = small_frames()
    never = md.run(md.Study.from_frames(values.drop(name), sheet))
    np.testing.assert_allclose(cached.study.log2(), never.study.log2(), rtol=0, atol=FLOAT32_LOG)
    assert_same(cached, never, rtol=FLOAT32_STATISTIC, atol=FLOAT32_STATISTIC)
    assert [name, "sample", "exclude", "spilt"] in cached.removed.to_numpy().tolist()


def test_a_cancelled_run_leaves_nothing_half_done_in_the_cache():
    pipeline, study = Pipeline(), small_study()

    def cancel(task, fraction):
        if fraction > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        pipeline.run(study, STANDARD, Progress(cancel))
    assert_same(pipeline.run(study, STANDARD), md.run(study), check_exact=True)


def test_a_step_that_is_used_twice_keeps_both_warnings():
    step = step_kinds()["filter_missing"]()
    warned = run(small_study(gaps=0.4), step, step).warnings
    assert {"filter_missing.many_gaps", "filter_missing_2.many_gaps"} <= warned.keys()


def test_the_cache_keeps_within_its_budget_and_counts_a_shared_array_once():
    cache, array = Cache(budget=2000), np.zeros(100)
    for key in "abc":
        cache.get(key, lambda: (array,))
    assert cache.get("a", lambda: None)[0] is array
    for key in "de":
        cache.get(key, lambda: np.zeros(100))
    assert cache.get("a", lambda: "again") == "again"


def test_an_optional_step_is_skipped_and_a_required_one_stops_the_run():
    bare = md.Study.from_frames(small_frames()[0])
    skipped = run(bare, step("qc_rsc", optional=True), step("log")).processed.stages[1]
    assert skipped.status is Status.SKIPPED
    assert "No QC" in skipped.result.outcome
    with pytest.raises(
        md.MetaboDeskError, match=r"Step 1 \(QC spline correction\) cannot run. No QC"
    ):
        run(bare, step("qc_rsc"), step("log"))
    stages = Pipeline().process(bare, md.Recipe(steps=(step("qc_rsc"), step("log")))).stages
    assert [stage.status for stage in stages[1:]] == [Status.FAILED, Status.BLOCKED]


def test_standard_runs_on_a_table_without_a_sheet():
    result = md.run(md.Study.from_frames(small_frames()[0]))
    assert "pca" in result.tables
    assert "compare: Skipped" in result.summary()


def test_blanks_leave_the_results_except_on_import_only():
    study = small_study()
    assert "blank01" in md.run(study, md.Recipe.preset("none")).study.samples.index
    result = md.run(study)
    assert set(result.study.samples["type"]) == {"sample", "qc"}
    assert "blank01" in result.removed["id"].tolist()


def test_edits_and_masks_change_the_result_and_not_the_raw_study():
    study = small_study(gaps=0)
    result = run(
        study,
        edits=(
            Edit(sample="sample03", column="type", value="QC"),
            Edit(feature="f01", column="label", value="Gly"),
        ),
        exclusions=(Exclusion(sample="qc02", feature="f00"), Exclusion(feature="f02")),
    )
    frame = result.study.to_frame()
    assert frame.isna().sum().sum() == frame.loc[["qc02"], "f00"].isna().sum() == 1
    assert "f02" not in frame
    assert (
        result.study.samples.at["sample03", "type"],
        result.study.features.at["f01", "label"],
    ) == ("qc", "Gly")
    assert study.samples.at["sample03", "type"] == "sample"
    assert not np.isnan(study.values).any()


def test_a_mistyped_exclusion_is_an_error():
    with pytest.raises(md.MetaboDeskError, match="names the sample qc99"):
        run(small_study(), exclusions=(Exclusion(sample="qc99"),))


def test_a_failed_injection_is_set_aside_and_can_be_restored():
    values, sheet = small_frames()
    values.loc["sample04"] /= 1000
    study = md.Study.from_frames(values, sheet)
    assert "sample04" not in md.run(study).study.samples.index
    kept = replace(STANDARD, keeps=(Keep(sample="sample04"),))
    assert "sample04" in md.run(study, kept).study.samples.index


def test_men_excrete_more_testosterone_glucuronide():
    hit = md.run(real_study("sacurine")).tables["compare"].loc["Testosterone glucuronide"]
    assert hit["q"] < 1e-4
    assert hit["log2_fc"] > 0  # Male / Female


def test_large_intermediate_results_move_to_disk_unchanged(monkeypatch):
    in_memory = md.run(small_study())
    monkeypatch.setattr(memory, "PARKED_FROM_BYTES", 0)
    parked = md.run(small_study())
    assert any(isinstance(stage.study.values.base, np.memmap) for stage in parked.processed.stages)
    for ours, theirs in zip(parked.processed.stages, in_memory.processed.stages, strict=True):
        np.testing.assert_array_equal(ours.study.values, theirs.study.values)


def test_a_job_that_cannot_fit_is_refused_and_can_be_tried_again(monkeypatch):
    pipeline, study, recipe = Pipeline(), small_study(), md.Recipe(steps=(step("log"),))
    with monkeypatch.context() as patch:
        patch.setattr(step_kinds()["log"], "memory_needed", lambda *_: 1e15)
        with pytest.raises(md.MetaboDeskError, match="GB of memory"):
            pipeline.run(study, recipe)
    assert pipeline.run(study, recipe).study.scale.name == "log2"
