from dataclasses import replace

import pandas as pd
import pytest

import metabodesk as md
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import views
from metabodesk.core.analyses.quality.corrections.candidates import candidates
from metabodesk.core.analyses.quality.corrections.compare_corrections import CompareCorrections
from metabodesk.core.analyses.univariate.compare import Compare
from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.recipe.catalogue import step_kinds
from metabodesk.core.recipe.step import Phase
from tests.core.steps.correct.runs import correct, simulated, step
from tests.support import run

QUICK = ("auto_correct", "qc_median", "remove_batch")


def compared(logs, sheet, *steps, features=None, methods=QUICK, **options):
    study = md.Study.from_frames(2**logs, sheet, features)
    result = run(study, *steps, CompareCorrections(methods=methods, **options))
    return result.tables["compare_corrections"], result


def advice(result):
    scene = Scene(result.processed, analysed=result.analyses[0])
    return views()["best_correction"].build(scene).notes


def winner(table):
    return list(table.index[table["recommended"]])


def test_every_correction_is_a_candidate():
    kinds = {kind for kind, owner in step_kinds().items() if owner.phase is Phase.CORRECT}
    assert {found.name for found in candidates(md.Recipe(), ())} == kinds | {"none"}


def test_the_figures_are_those_of_running_the_method_on_uncorrected_values():
    logs, sheet = simulated(biology=0.3)
    table = compared(logs, sheet, step("qc_rsc"), step("log"), step("scale"))[0]
    for name in ("none", "qc_median", "qc_rsc"):
        values = 2 ** (logs if name == "none" else correct(name, logs, sheet)[0])
        qcs, samples = (values[sheet["type"] == kind] for kind in ("qc", "sample"))
        rsd = 100 * qcs.std() / qcs.mean()
        expected = [
            rsd.median(),
            100 * (rsd < 20).mean(),
            100 * (qcs.std() / samples.std()).median(),
        ]
        assert list(table.loc[name, ["qc_rsd", "under_20", "d_ratio"]]) == pytest.approx(expected)
    assert table.loc["none", "batch_variance"] > 25
    assert table.loc["remove_batch", "batch_variance"] == 0
    assert table.loc["qc_median", "effect_kept"] == pytest.approx(100)


def test_references_and_replicates_are_judged_where_there_are_any():
    logs, sheet = simulated()
    sheet.loc[sheet.index[1::8], ["type", "group"]] = "reference", None
    sheet["subject"] = sheet["group"]
    table = compared(logs, sheet)[0]
    references = 2 ** logs[sheet["type"] == "reference"]
    rsd = 100 * (references.std() / references.mean()).median()
    assert table.loc["none", "reference_rsd"] == pytest.approx(rsd)
    assert table.loc["auto_correct", "replicate_rsd"] < 10 < table.loc["none", "replicate_rsd"]


def test_a_click_puts_the_recommendation_in_the_place_of_the_correction():
    steps = step("filter_missing"), step("qc_median"), step("remove_batch"), step("log")
    table, result = compared(*simulated(), *steps)
    assert winner(table) == ["auto_correct"]
    assert "recipe" in table.index
    note = advice(result)[0]
    assert f"QC RSD {table.loc['none', 'qc_rsd']:.1f}% →" in note.text
    kinds = [chosen.kind for chosen in note.offer.change(result.recipe).steps]
    assert kinds == ["filter_missing", "auto_correct", "log"]


def test_taking_the_advice_runs_no_trial_again(monkeypatch):
    logs, sheet = simulated()
    study, pipeline = md.Study.from_frames(2**logs, sheet), Pipeline()
    recipe = md.Recipe(steps=(step("log"),), analyses=(CompareCorrections(methods=QUICK),))
    changed = advice(pipeline.run(study, recipe))[0].offer.change(recipe)
    monkeypatch.setattr(CompareCorrections, "_try", None)
    note = advice(pipeline.run(study, changed))[0]
    assert note.text.startswith("Keep the recipe: Automatic correction")
    assert note.offer is None


def test_without_drift_no_correction_is_recommended():
    table = compared(*simulated(drift=0, features=100))[0]
    assert winner(table) == ["none"]


def test_a_method_that_removes_the_groups_difference_is_ruled_out():
    logs, sheet = simulated()
    samples = sheet.index[sheet["type"] == "sample"]
    sheet.loc[samples, "group"] = [*"aaaab" * 6, *"bbbba" * 6]
    table, result = compared(logs, sheet, methods=("remove_batch", "sva"))
    assert table.loc["remove_batch", "effect_kept"] == pytest.approx(100 * (1 - 0.6**2))
    assert table.loc["sva", "objection"] == "using the group labels"
    assert winner(table) == ["none"]
    assert any("removing real differences" in note.text for note in advice(result))


def test_hits_are_counted_against_no_correction():
    logs, sheet = simulated()
    logs.loc[sheet["group"] == "b", logs.columns[:8]] += 0.2
    table = compared(logs, sheet, step("log"))[0]
    ours, raw = table.loc["auto_correct"], table.loc["none"]
    plain = md.run(md.Study.from_frames(2**logs, sheet), md.Recipe(analyses=(Compare(),)))
    assert raw["hits"] == (plain.tables["compare"]["q"] <= 0.05).sum()
    assert 8 <= ours["hits"] <= 9
    assert ours["hits"] == raw["hits"] + ours["hits_gained"] - ours["hits_lost"]


@pytest.mark.parametrize("mark", ["yes", 4])
def test_spiked_compounds_are_recovered(mark):
    logs, sheet = simulated()
    logs.loc[sheet["group"] == "b", ["f0", "f1"]] += 1.5  # of a true 2
    features = pd.DataFrame({"spiked": [mark, mark] + [None] * 38}, logs.columns)
    if mark == "yes":
        sheet["spike"] = sheet["group"].map({"a": 5, "b": 20})
    table = compared(logs, sheet, features=features)[0]
    assert table.loc["auto_correct", "spike_recovery"] == pytest.approx(75, abs=3)


def test_without_qcs_batch_variance_decides_and_refusals_are_told():
    logs, sheet = simulated()
    samples = sheet["type"] == "sample"
    table, result = compared(logs[samples], sheet[samples], methods=("qc_rsc", "remove_batch"))
    assert winner(table) == ["remove_batch"]
    assert any(note.text.startswith("Not tried: QC spline") for note in advice(result))


def test_the_recipes_choice_of_qcs_goes_to_every_method():
    logs, sheet = simulated()
    expected = compared(logs, sheet)[0]["qc_rsd"]
    sheet["type"] = sheet["type"].replace("qc", "reference")
    table = compared(logs, sheet, step("qc_median", qc_levels=("reference",)))[0]
    pd.testing.assert_series_equal(table["qc_rsd"], expected, check_like=True)


def test_a_wide_table_is_judged_on_some_features_and_says_so():
    logs, sheet = simulated()
    study = md.Study.from_frames(2**logs, sheet)
    result = run(study, replace(CompareCorrections(methods=("qc_median",)), features=20))
    assert result.warnings["compare_corrections.some_features"] == "Judged on 20 of 40 features."


def test_bad_requests_get_a_message():
    logs, sheet = simulated()
    with pytest.raises(md.MetaboDeskError, match="Did you mean 'serrf'"):
        compared(logs, sheet, methods=("serf",))
    with pytest.raises(md.MetaboDeskError, match="No correction can run"):
        compared(logs, sheet[["group"]])
