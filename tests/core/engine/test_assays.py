from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import metabodesk as md
from metabodesk.core.analyses.models.refit import Refitter
from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.recipe.assays import changed_in
from metabodesk.core.recipe.catalogue import analysis_kinds, step_kinds
from metabodesk.core.recipe.edits import Edit, Exclusion
from metabodesk.core.study.study import Origin
from tests.assay_support import CHANGED, GROUPS, mode, mode_frames, two_modes

STANDARD = md.Recipe.preset("standard")


def step(kind, **settings):
    return step_kinds()[kind](**settings)


def analysis(kind, **settings):
    return analysis_kinds()[kind](**settings)


def own_part(table, name):
    """The rows of one assay, under the ids that it has alone."""
    own = table[table.index.str.startswith(f"{name}:")]
    return own.set_axis(own.index.str.removeprefix(f"{name}:"))


def assert_as_alone(result, name, alone):
    expected = alone.study.to_frame()
    found = own_part(result.study.to_frame().T, name).T.dropna(how="all")
    assert set(found.index) == set(expected.index)
    np.testing.assert_allclose(found.loc[expected.index, expected.columns], expected, atol=1e-9)


@pytest.mark.parametrize("preset", ["standard", "lcms", "gcms"])
def test_each_mode_gets_the_values_that_it_gets_alone(preset):
    modes, recipe = two_modes(lacking=("S03", "S08")), md.Recipe.preset(preset)
    result = md.run(md.combine(**modes), recipe)
    for name, study in modes.items():
        assert_as_alone(result, name, md.run(study, recipe))


def test_each_feature_is_tested_as_in_its_own_mode_and_adjusted_among_all():
    modes = two_modes(lacking=("S03", "S08"))
    table = md.run(md.combine(**modes)).tables["compare"]
    for name, study in modes.items():
        alone = md.run(study).tables["compare"]
        for column in ("log2_fc", "p", "n_control", "n_treated"):
            np.testing.assert_allclose(own_part(table, name)[column], alone[column], rtol=1e-6)
    np.testing.assert_allclose(table["q"], stats.false_discovery_control(table["p"]))
    planted = {f"{name}:M{number + 1}" for name in modes for number in range(CHANGED)}
    assert planted <= set(table.index[table["q"] <= 0.05])


@pytest.mark.parametrize("how", ["lacking", "excluded", "failed"])
def test_a_sample_that_one_mode_lacks_is_kept_and_never_imputed_there(how):
    values, sheet, features = mode_frames(2, 40, lacking=["S03"] * (how == "lacking"))
    if how == "failed":
        values.loc["S03"] /= 1000
    both = md.combine(pos=mode(1, 120), neg=md.Study.from_frames(values, sheet, features))
    recipe = STANDARD.excluding([Exclusion(sample="S03", assay="neg")] * (how == "excluded"))
    result = md.run(both, recipe)
    row, study = result.study.to_frame().loc["S03"], result.study
    assert own_part(row, "neg").isna().all() and own_part(row, "pos").notna().all()
    origins = study.origin[study.samples.index.get_loc("S03"), study.features_of("neg")]
    assert Origin.BELOW_LIMIT not in origins and Origin.IMPUTED not in origins
    assert own_part(result.tables["compare"], "neg")["n_control"].max() == 19
    assert "S03" in result.tables["pca"].index and "S03" in result.warnings["pca.lacking"]


def test_an_exclusion_without_an_assay_is_from_all():
    result = md.run(md.combine(**two_modes()), STANDARD.excluding([Exclusion(sample="S03")]))
    assert "S03" not in result.study.samples.index
    assert list(result.removed.query("id == 'S03'")["assay"]) == ["pos", "neg"]


@pytest.mark.parametrize("kind", ["plsda", "classify", "kmeans", "permanova"])
def test_models_use_whole_samples_and_say_which(kind):
    quick = {} if kind == "kmeans" else {"permutations": 0}
    recipe = replace(STANDARD, analyses=(analysis(kind, **quick),))
    result = md.run(md.combine(**two_modes(lacking=("S03", "S08"))), recipe)
    said = result.warnings[f"{kind}.lacking"]
    assert "38 of 40" in said and "neg lacks S03 and S08" in said


def test_a_models_fold_repeats_steps_in_each_assays_own_order():
    steps = step("log"), step("sva"), step("qc_rsc"), step("impute_auto"), step("scale")
    processed = Pipeline().process(md.combine(**two_modes()), md.Recipe(steps=steps))
    cohort = analysis("plsda").cohort(processed.study)
    refitter = Refitter(processed, cohort, md.Context())
    assert refitter.readers
    matrix, whole = refitter.whole(md.Context())
    np.testing.assert_allclose(matrix.values[whole], processed.study.values[cohort.rows], atol=1e-6)


@pytest.mark.parametrize("kind", ["combat", "remove_batch", "sva"])
def test_tests_pay_for_what_each_mode_regressed_out(kind):
    recipe = md.Recipe(steps=(step("log"), step(kind)), analyses=(analysis("compare"),))
    for modes in (two_modes(lacking=("S03",)), {"pos": mode(1, 60), "neg": mode(1, 40)}):
        result = md.run(md.combine(**modes), recipe)
        hits = result.tables["compare"].query("q <= 0.05").index
        true = hits.str.extract(r"M(\d+)")[0].astype(int) <= CHANGED
        assert true.sum() >= 10 and (~true).sum() <= 2


def test_a_mode_that_lacks_a_whole_group_is_not_tested_and_spoils_nothing():
    treated = [name for name, group in GROUPS.items() if group == "treated"]
    modes = two_modes(lacking=treated)
    table = md.run(md.combine(**modes)).tables["compare"]
    assert own_part(table, "neg")["p"].isna().all()
    alone = md.run(modes["pos"]).tables["compare"]
    np.testing.assert_allclose(own_part(table, "pos")["q"], alone["q"], rtol=1e-6)


def test_settings_may_differ_and_survive_toml():
    steps = step("qc_rsc", assays=("pos",)), step("qc_median", assays="neg"), step("log")
    recipe, modes = md.Recipe(steps=steps), two_modes()
    assert md.Recipe.from_toml(recipe.to_toml()) == recipe
    result = md.run(md.combine(**modes), recipe)
    for name, kind in (("pos", "qc_rsc"), ("neg", "qc_median")):
        assert_as_alone(result, name, md.run(modes[name], md.Recipe(steps=(step(kind), steps[2]))))


def test_a_step_or_an_exclusion_for_an_unknown_assay_is_refused():
    both = md.combine(**two_modes())
    for study in (both, mode(1, 20)):
        with pytest.raises(md.MetaboDeskError, match="for the assay 'hilic'"):
            md.run(study, md.Recipe(steps=(step("log", assays=("hilic",)),)))
        with pytest.raises(md.MetaboDeskError, match="names the assay hilic"):
            md.run(study, md.Recipe(exclusions=(Exclusion(sample="S01", assay="hilic"),)))
    with pytest.raises(md.MetaboDeskError, match="same for all assays"):
        step("scale", assays=("pos",))


def test_an_edit_to_one_assay_does_not_process_the_other_again():
    both, pipeline = md.combine(**two_modes()), Pipeline()
    before = pipeline.process(both, STANDARD)
    after = pipeline.process(both, STANDARD.excluding([Exclusion(sample="QC3", assay="neg")]))
    assert after.assays["pos"].study is before.assays["pos"].study
    assert after.assays["neg"].study is not before.assays["neg"].study


def test_quality_is_judged_in_each_assays_own_order():
    modes, recipe = two_modes(), replace(STANDARD, analyses=(analysis("batch_effect"),))
    table = md.run(md.combine(**modes), recipe).tables["batch_effect"]
    for name, study in modes.items():
        alone = md.run(study, recipe).tables["batch_effect"]
        found = table[table["assay"] == name].drop(columns="assay")
        np.testing.assert_allclose(
            found.select_dtypes(float), alone.select_dtypes(float), atol=1e-6
        )


def test_block_scaling_gives_each_assay_the_same_variance():
    steps = (*STANDARD.steps[:-1], step("scale", equal_assays=True))
    study = md.run(md.combine(**two_modes()), md.Recipe(steps=steps)).study
    variances = study.to_frame()[study.study_rows].var()
    assert variances.groupby(study.features["assay"]).sum().tolist() == pytest.approx([1, 1])


def test_block_scaling_lets_a_model_see_a_small_assay_beside_a_large_one():
    values, sheet, _ = mode_frames(1, 1500)
    large = md.Study.from_frames(values.iloc[:, CHANGED:], sheet)
    both, q2 = md.combine(large=large, small=mode(2, 12)), []
    for equal in (False, True):
        steps = (*STANDARD.steps[:-1], step("scale", method="auto", equal_assays=equal))
        model = analysis("plsda", permutations=0, repeats=2)
        result = md.run(both, md.Recipe(steps=steps, analyses=(model,)))
        q2.append(result.tables["plsda_summary"]["q2"].iloc[0])
    assert q2[0] < 0.4 < 0.7 < q2[1]


def test_of_a_compound_in_both_modes_the_more_precise_stays():
    pos, neg = mode_frames(1, 30), mode_frames(2, 20)
    noise = np.random.default_rng(3).normal(0, 0.2, len(neg[0]))
    pos[2].loc[["M30", "M1"], "name"] = ["Citrate", "Lactate"]
    neg[2].loc[["M20", "M9"], "name"] = ["citrate", "Lactate"]  # the second is another compound
    neg[2].loc["M19"] = [pos[2].at["M29", "mz"] - 2.01455, pos[2].at["M29", "rt"] + 0.02, None]
    neg[0]["M20"] *= 2**noise
    pos[0]["M29"] *= 2**noise
    both = md.combine(pos=md.Study.from_frames(*pos), neg=md.Study.from_frames(*neg))
    result = md.run(both, md.Recipe(steps=(step("qc_rsc"), step("merge_assays"), step("log"))))
    assert set(result.removed["id"]) == {"neg:M20", "pos:M29"}
    aliases = result.study.features["also_measured_as"].dropna().to_dict()
    assert aliases == {"pos:M30": "neg:M20", "neg:M19": "pos:M29"}


def test_assays_on_different_scales_keep_their_intensities():
    modes = two_modes()
    result = md.run(md.combine(**modes), md.Recipe(steps=(step("log", assays=("pos",)),)))
    linear = pd.DataFrame(result.study.linear(), *result.study.to_frame().axes)
    for name, study in modes.items():
        found = own_part(linear.T, name).T.loc[study.samples.index]
        np.testing.assert_allclose(found, study.values)


def test_a_repeat_in_one_mode_takes_its_originals_place_beside_the_other():
    values, sheet, features = mode_frames(2, 40)
    values.loc["S03_again"] = values.loc["S03"] * 1.01
    sheet.loc["S03_again"] = ["sample", "control", 99, "B"]
    both = md.combine(pos=mode(1, 20), neg=md.Study.from_frames(values, sheet, features))
    link = Edit(sample="S03_again", column="reinjection_of", value="S03", assay="neg")
    recipe = md.Recipe(edits=(link,), exclusions=(Exclusion(sample="S03", assay="neg"),))
    table = md.run(both, recipe).study.to_frame()
    assert "S03_again" not in table.index
    np.testing.assert_allclose(own_part(table.loc["S03"], "neg"), values.loc["S03_again"])


def test_a_change_made_in_one_assay_leaves_the_other_as_it_was():
    both = md.combine(**two_modes())
    recipe = md.Recipe(steps=(step("filter_missing"), step("auto_correct"), step("log")))

    def change(own):
        return own.replacing("steps", 1, step("qc_rsc")).excluding([Exclusion(sample="QC2")])

    changed = changed_in(recipe, both, "neg", change)
    kinds = [(each.kind, each.assays) for each in changed.steps]
    assert kinds[1:3] == [("qc_rsc", ("neg",)), ("auto_correct", ("pos",))] and len(kinds) == 4
    assert changed.exclusions == (Exclusion(sample="QC2", assay="neg"),)
