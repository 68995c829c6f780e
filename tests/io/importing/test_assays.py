import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.cli import main
from metabodesk.core.recipe.assays import only_in
from metabodesk.core.recipe.edits import Edit, Exclusion
from metabodesk.core.study.joining import split_assays
from metabodesk.io.assay_names import assay_names, common_names
from metabodesk.io.project.update.append import append_batch
from metabodesk.io.project.update.assays import SampleMatching, add_assay
from metabodesk.io.project.update.feature_matching import Tolerances
from metabodesk.io.project.update.replace import replace_table
from tests.assay_support import SAMPLES, mode_files, two_modes

POSITIVE = "id,mz,a_pos,b_pos,c_pos\n1,90.1,1,2,3\n2,91.1,4,5,6"
NEGATIVE = "id,mz,b_NEG,a_NEG\n1,88.1,20,10\n2,89.1,50,40"


@pytest.fixture
def save(tmp_path):
    def write(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def orders(study):
    parts = split_assays(study).items()
    return {name: part.samples.get("order", pd.Series()).to_dict() for name, part in parts}


def true_orders(lacking=()):
    return {name: study.samples["order"].to_dict() for name, study in two_modes(lacking).items()}


def says(study, *words):
    return any(all(word in notice for word in words) for notice in study.notices)


def test_two_modes_are_joined_by_sample_name(save):
    positive, negative = save("run_pos.csv", POSITIVE), save("run_neg.csv", NEGATIVE)
    sheet = save("s.csv", "id,group\nb_pos,y\na_pos,x")
    for study in (md.read(positive, sheet, combine=[negative]), md.read(positive, negative, sheet)):
        np.testing.assert_equal(
            study.values, [[1, 4, 10, 40], [2, 5, 20, 50], [3, 6, np.nan, np.nan]]
        )
        assert list(study.features.index) == ["pos:1", "pos:2", "neg:1", "neg:2"]
        assert list(study.samples.index) == ["a", "b", "c"] and len(study.sources) == 3
        assert split_assays(study)["neg"].samples["group"].to_dict() == {"b": "y", "a": "x"}
        assert says(study, "neg has no injection of 1 sample: c")


def test_tables_of_other_samples_are_not_combined(save):
    first, other = save("t.csv", POSITIVE), save("o.csv", NEGATIVE.replace("_NEG", "2"))
    for files, options in (([first], {"combine": [other]}), ([first, other], {})):
        with pytest.raises(md.MetaboDeskError, match="share no sample"):
            md.read(*files, **options)


@pytest.mark.parametrize("suffix", [True, False])
@pytest.mark.parametrize("places", [(0, 1, 2, 3), (0, 2, 3, 1), (0, 3, 1, 2)])
def test_each_mode_finds_its_own_sheet(tmp_path, places, suffix):
    files = mode_files(tmp_path, ("S03",), suffix)
    assert orders(md.read(*(files[place] for place in places))) == true_orders(("S03",))


def test_sheets_without_a_mode_in_their_name_go_by_their_rows_or_their_place(tmp_path):
    for suffix, places in ((True, (0, 2, 3, 1)), (False, (0, 1, 2, 3))):
        files = mode_files(tmp_path, suffix=suffix)
        files[1], files[3] = (
            files[1].replace(tmp_path / "x.csv"),
            files[3].replace(tmp_path / "y.csv"),
        )
        assert orders(md.read(*(files[place] for place in places))) == true_orders()


def test_one_sheet_may_list_the_injections_of_both(tmp_path):
    pos, first, neg, second = mode_files(tmp_path)
    pd.concat(map(pd.read_csv, (first, second))).to_csv(sheet := tmp_path / "s.csv", index=False)
    study = md.read(pos, neg, sheet)
    assert orders(study) == true_orders() and not study.not_acquired


def test_one_sheet_may_have_columns_for_each(tmp_path):
    pos, first, neg, second = mode_files(tmp_path, suffix=False)
    tables = [pd.read_csv(path, index_col=0) for path in (first, second)]
    runs = [
        t[["order", "batch"]].add_suffix(m) for t, m in zip(tables, ("_pos", "_neg"), strict=True)
    ]
    both = pd.concat([tables[0][["type", "group"]], *runs], axis=1)
    both.to_csv(sheet := tmp_path / "s.csv")
    assert orders(md.read(pos, sheet, combine=neg)) == true_orders()


def test_another_modes_order_is_taken_only_if_it_is_given_for_both(tmp_path):
    pos, sheet, neg, _ = mode_files(tmp_path, suffix=False)
    study, first = md.read(pos, sheet, combine=neg), true_orders()["pos"]
    assert orders(study) == {"pos": first, "neg": {}} and says(study, "No injection order for neg")
    assert set(split_assays(study)["neg"].types) == {"qc", "sample"}
    said = md.read(pos, sheet, combine=neg, same_order=True)
    for_both = md.read(pos, sheet.rename(tmp_path / "samples.csv"), combine=neg)
    for study in (said, for_both):
        assert orders(study)["neg"].items() <= first.items() and says(study, "same order")


def test_samples_are_matched_by_a_chosen_column():
    modes = two_modes()
    runs = {}
    for name, study in modes.items():
        ids = [f"{name[0]}{place}" for place in range(len(study.samples))]
        sheet = study.samples.assign(Tube=study.samples.index.where(study.study_rows, "pool"))
        runs[name] = md.Study.from_frames(study.to_frame().set_axis(ids), sheet.set_axis(ids))
    with pytest.raises(md.MetaboDeskError, match="share no sample"):
        md.combine(**runs)
    with pytest.raises(md.MetaboDeskError, match="several study samples have the group"):
        md.combine(**runs, match_by="group")
    table = md.combine(**runs, match_by="tube").to_frame()
    np.testing.assert_array_equal(
        table.loc["S07"].filter(like="neg:"), modes["neg"].to_frame().loc["S07"]
    )


def test_names_that_pair_other_samples_are_refused():
    modes = two_modes()
    sheet = modes["neg"].samples.copy()
    sheet.loc["S01", "group"] = "treated"
    with pytest.raises(md.MetaboDeskError, match="group of 1 sample: S01 has 'control' and 'tre"):
        md.combine(pos=modes["pos"], neg=md.Study.from_frames(modes["neg"].to_frame(), sheet))


def test_a_word_like_a_mode_in_a_samples_name_stays():
    ours, theirs = ([f"HER2_{s}_1_{mode}" for s in ("pos", "neg")] for mode in ("pos", "neg"))
    assert common_names(ours, theirs[::-1]) == (
        ["HER2_pos_1", "HER2_neg_1"],
        ["HER2_neg_1", "HER2_pos_1"],
    )
    assert common_names(["ER_pos", "x"], ["ER_pos", "ER_neg"])[1] == ["ER_pos", "ER_neg"]


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["0301_liver_POS.csv", "0302_liver_NEG.csv"], ["POS", "NEG"]),
        (["pos/table.csv", "neg/table.csv"], ["pos", "neg"]),
        (["hilic_pos.csv", "rp_pos.csv", "rp_neg.csv"], ["hilic_pos", "rp_pos", "rp_neg"]),
        (["lipids.csv", "polar.csv"], ["lipids", "polar"]),
    ],
)
def test_assays_are_named_after_their_files(paths, names):
    assert assay_names(paths) == names


def test_the_command_line_combines_and_a_recipe_may_use_the_tables_own_names(tmp_path, save):
    pos, first, neg, second = map(str, mode_files(tmp_path))
    text = '[[exclude]]\nsample = "QC2_neg"\n[[exclude]]\nfeature = "pos_M9"\n'
    recipe, out = save("r.toml", text + '[[step]]\nkind = "qc_rsc"'), tmp_path / "out"
    options = ["--recipe", str(recipe), "--out", str(out), "--export", "workbook"]
    assert main(["run", pos, first, "--combine", neg, second, *options]) == 0
    found = pd.read_csv(out / "normalized.csv", index_col=0)
    own = md.Recipe.load(recipe)
    alone = md.Recipe(steps=own.steps, exclusions=own.exclusions[:1])
    expected = md.run(md.read(neg, second), alone).study.to_frame()
    ids = expected.index.str.removesuffix("_neg")
    np.testing.assert_allclose(found.loc[ids, "neg:" + expected.columns], expected, rtol=1e-6)
    assert "pos:M9" not in found and found.loc["QC2"].filter(like="pos:").notna().any()
    report = (out / "report.html").read_text("utf-8")
    assert "Processing (pos)" in report and "Processing (neg)" in report and "QC2 (neg)" in report
    project = md.load_project(out / "project.mdesk")
    pd.testing.assert_frame_equal(
        md.run(project.study, project.recipe).study.to_frame(), found, check_names=False
    )


def test_a_project_keeps_each_assays_own_sheet(tmp_path):
    study = md.read(*mode_files(tmp_path, ("S03",)))
    md.save_project(md.Project(study, md.Recipe()), tmp_path / "p.mdesk")
    again = md.load_project(tmp_path / "p.mdesk").study
    assert again.notices == study.notices
    for ours, theirs in zip(*(split_assays(s).values() for s in (study, again)), strict=True):
        pd.testing.assert_frame_equal(ours.samples, theirs.samples)
        pd.testing.assert_frame_equal(ours.to_frame(), theirs.to_frame())
        assert (ours.sources, ours.notices) == (theirs.sources, theirs.notices)


def test_an_added_assay_leaves_the_work_so_far_with_the_first(tmp_path):
    pos, first, neg, second = mode_files(tmp_path, ("S03",))
    recipe = md.Recipe(
        exclusions=(Exclusion(sample="QC2_pos"), Exclusion(feature="M3")),
        edits=(
            Edit(sample="S01_pos", column="batch", value="C"),
            Edit(sample="S01_pos", column="sex", value="f"),
        ),
    )
    update = add_assay(md.read(pos, first), recipe, md.read(neg, second), SampleMatching())
    assert orders(update.study) == true_orders(("S03",))
    assert update.recipe.exclusions == (
        Exclusion(sample="QC2", assay="pos"),
        Exclusion(feature="pos:M3"),
    )
    assert [(edit.sample, edit.assay) for edit in update.recipe.edits] == [
        ("S01", "pos"),
        ("S01", ""),
    ]
    assert "S03" in " ".join(update.changes)
    (tmp_path / "lipids.csv").write_bytes(neg.read_bytes())
    third = add_assay(
        update.study, update.recipe, md.read(tmp_path / "lipids.csv"), SampleMatching()
    )
    assert list(third.study.assays) == ["pos", "neg", "lipids"] and third.recipe == update.recipe
    assert third.study.samples.index.equals(update.study.samples.index)


def test_new_data_for_one_assay_leaves_the_other_alone(tmp_path):
    pos, first, neg, second = mode_files(tmp_path)
    table = pd.read_csv(neg, index_col=0)
    table.iloc[:, :27].to_csv(neg)
    table.to_csv(whole := tmp_path / "again.csv")
    table.drop(columns=table.columns[2:27]).to_csv(rest := tmp_path / "rest.csv")
    study = md.read(pos, first, neg, second)
    recipe = md.Recipe(exclusions=(Exclusion(feature="pos:M3"), Exclusion(feature="neg:M4")))
    with pytest.raises(md.MetaboDeskError, match="one at a time"):
        replace_table(study, recipe, md.read(whole), Tolerances())
    for merge, path in ((replace_table, whole), (append_batch, rest)):
        update = merge(study, recipe, md.read(path), Tolerances(), "neg")
        assert orders(update.study) == true_orders() and update.recipe == recipe
        for name, part in split_assays(update.study).items():
            np.testing.assert_allclose(part.values, two_modes()[name].values)


def both_sheets(files):
    return {name: pd.read_csv(path) for name, path in (("pos", files[1]), ("neg", files[3]))}


def test_a_workbook_may_have_a_worksheet_for_each(tmp_path):
    pos, _, neg, _ = files = mode_files(tmp_path, suffix=False)
    with pd.ExcelWriter(book := tmp_path / "samples.xlsx", engine="xlsxwriter") as writer:
        for name, sheet in both_sheets(files).items():
            sheet.to_excel(writer, sheet_name=name, index=False)
    for study in (md.read(pos, neg, book), md.read(pos, book, combine=[(neg, book)])):
        assert orders(study) == true_orders()


def test_one_sheet_may_have_a_column_for_the_mode(tmp_path):
    pos, _, neg, _ = files = mode_files(tmp_path, suffix=False)
    modes = {"pos": "ESI+", "neg": "Negative"}
    rows = pd.concat(sheet.assign(mode=modes[name]) for name, sheet in both_sheets(files).items())
    rows.to_csv(sheet := tmp_path / "s.csv", index=False)
    assert orders(md.read(pos, neg, sheet)) == true_orders()


def test_a_sheet_of_the_samples_fits_injections_with_a_mode_in_their_names(tmp_path, save):
    design = save("design.csv", "sample,diet\n" + "\n".join(f"{s},d{s}" for s in SAMPLES))
    study = md.read(*mode_files(tmp_path), design)
    assert orders(study) == true_orders() and study.samples.at["S07", "diet"] == "dS07"


@pytest.mark.parametrize("names", [("Positive", "Negative"), ("ESI+", "ESI-")])
def test_a_mode_may_be_spelt_in_several_ways(tmp_path, names):
    pos, first, neg, second = mode_files(tmp_path, suffix=False)
    tables = [
        path.rename(tmp_path / f"{name}.csv") for path, name in zip((pos, neg), names, strict=True)
    ]
    assert list(orders(md.read(*tables, second, first)).values()) == list(true_orders().values())


def test_two_orders_that_could_be_either_assays_are_refused(tmp_path):
    pos, first, neg, second = mode_files(tmp_path, suffix=False)
    with pytest.raises(md.MetaboDeskError, match=r"x\.csv and y\.csv each give an injection order"):
        md.read(pos, neg, first.rename(tmp_path / "x.csv"), second.rename(tmp_path / "y.csv"))


def test_files_named_by_their_place_in_the_run_are_not_paired():
    runs = {}
    for name, study in two_modes().items():
        ids = [f"{name}_{place:03}" for place in range(len(study.samples))]
        sheet = study.samples[["type"]].assign(**{"Sample ID": study.samples.index})
        runs[name] = md.Study.from_frames(study.to_frame().set_axis(ids), sheet.set_axis(ids))
    with pytest.raises(md.MetaboDeskError, match="Match them by 'Sample ID'"):
        md.combine(**runs)
    assert set(SAMPLES) < set(md.combine(**runs, match_by="Sample ID").samples.index)


def test_a_sample_in_one_assay_cannot_be_a_blank_in_another():
    modes = two_modes()
    sheet = modes["neg"].samples.copy()
    sheet.loc["S05", ["type", "group"]] = "blank", None
    with pytest.raises(md.MetaboDeskError, match="S05 is sample in pos and blank in neg"):
        md.combine(pos=modes["pos"], neg=md.Study.from_frames(modes["neg"].to_frame(), sheet))


def test_how_an_injection_was_prepared_is_never_taken_from_another_assay(tmp_path):
    pos, first, neg, second = mode_files(tmp_path, suffix=False)
    given = {"dilution_factor": 10, "Concentration (nM)": 5, "Sample amount (µL)": 50, "age": 30}
    pd.read_csv(first).assign(**given).to_csv(first, index=False)
    study = md.read(pos, first, neg, second)
    assert set(given) & set(split_assays(study)["neg"].samples) == {"age"}
    edit = Edit(sample="S01", column="Dilution factor", value="2")
    assert only_in(edit, study, "neg").assay == "neg"
    shared = md.read(pos, neg, first.rename(tmp_path / "samples.csv"))
    assert set(given) <= set(split_assays(shared)["neg"].samples)
