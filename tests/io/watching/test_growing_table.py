from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.recipe.edits import Edit, Exclusion
from metabodesk.core.recipe.repairs import Repair
from metabodesk.io.importing.choices import Choices
from metabodesk.io.watching.table import TableFeed
from metabodesk.io.watching.watch import Watch
from tests.monitoring_support import FAILED, GrowingTable
from tests.support import shared


def watching(run, wait, injections, **choices):
    run.export(injections)
    study = md.read(run.table, run.sheet, **choices)
    wait(watch := Watch(TableFeed.of(study), study))
    return watch


def alarms(looks):
    return [verdict.injection for news in looks for verdict in news.failures]


@pytest.mark.parametrize("in_columns", [False, True])
@pytest.mark.parametrize("sheet_stays", [True, False])
def test_a_run_fed_one_by_one_ends_as_if_it_was_read_whole(tmp_path, wait, in_columns, sheet_stays):
    run = GrowingTable(tmp_path, samples_in_columns=in_columns)
    watch, heard = watching(run, wait, 2), {}
    if not sheet_stays:
        run.sheet = run.sheet.rename(tmp_path / "moved.csv")
        watch = Watch(TableFeed.of(watch.study), watch.study)
    for n in range(3, 22):
        run.export(n)
        heard[n] = alarms(looks := wait(watch))
        assert looks[-1].is_complete == (n == 21) and not looks[-1].problem
    assert {n: names for n, names in heard.items() if names} == {13: [FAILED]}
    whole = md.read(run.table, run.sheet)
    pd.testing.assert_frame_equal(watch.study.to_frame(), run.values, check_names=False)
    pd.testing.assert_frame_equal(watch.study.samples, whole.samples, check_like=True)


@pytest.mark.parametrize("in_columns", [False, True])
def test_a_half_written_table_waits_wherever_it_is_cut(tmp_path, wait, in_columns):
    run = GrowingTable(tmp_path, samples_in_columns=in_columns)
    watch, text = watching(run, wait, 8), run.text(run.values[:9])
    before, last_line = watch.study, text.rindex("\n", 0, -1) + 1
    for cut in (0, 30, len(text) // 2, last_line, last_line + 12, len(text) - 4):
        run.table.write_text(text[:cut], newline="")
        assert not alarms(wait(watch, 4))
        np.testing.assert_array_equal(watch.study.values, before.values)
    run.table.write_text(text, newline="")
    assert not wait(watch)[-1].problem
    np.testing.assert_array_equal(watch.study.values, run.values[:9])


def test_exclusions_and_edits_survive_and_follow_renumbered_features(tmp_path, wait):
    run = GrowingTable(tmp_path)
    table = run.values.T.rename_axis("feature")
    table.insert(0, "mz", 100.0 + np.arange(40))
    table.insert(1, "rt", 2.5)
    table.iloc[:, :10].to_csv(run.table)
    study = md.read(run.table, run.sheet)
    recipe = md.Recipe(
        exclusions=(Exclusion(sample="s3"), Exclusion(feature="f0")),
        edits=(Edit(sample="s2", column="group", value="c"),),
    )
    table.iloc[:, :11].set_axis(table.index[::-1]).to_csv(run.table)
    news = wait(Watch(TableFeed.of(study), study), recipe=recipe)[-1]
    assert len(news.study.samples) == 9
    assert news.recipe == replace(
        recipe, exclusions=(Exclusion(sample="s3"), Exclusion(feature="f39"))
    )


def test_a_table_without_an_excluded_feature_is_never_taken(tmp_path, wait):
    run = GrowingTable(tmp_path)
    watch, recipe = watching(run, wait, 8), md.Recipe(exclusions=(Exclusion(feature="f39"),))
    run.values = run.values.drop(columns="f39")
    run.export(9)
    news = wait(watch, 70, recipe)[-1]
    assert news.recipe == recipe and len(news.study.samples) == 8 and "f39" in news.problem
    assert wait(watch, 70)[-1].study.values.shape == (9, 39)


def test_another_run_under_the_same_name_replaces_nothing_and_is_reported_once(tmp_path, wait):
    run = GrowingTable(tmp_path)
    before = (watch := watching(run, wait, 8)).study
    run.values[8:].to_csv(run.table)
    looks = wait(watch, 150)
    assert watch.study is before and "holds another run" in looks[-1].problem
    assert sum(news.is_stalled for news in looks) == 1


def test_a_drive_that_comes_back_is_followed_again(tmp_path, wait):
    (folder := tmp_path / "drive").mkdir()
    watch = watching(run := GrowingTable(folder), wait, 8)
    folder.rename(tmp_path / "away")
    assert "does not exist" in wait(watch)[-1].problem
    (tmp_path / "away").rename(folder)
    run.export(13)
    assert alarms(looks := wait(watch)) == [FAILED] and not looks[-1].problem


@pytest.mark.parametrize("listed_twice", [False, True])
def test_a_reinjection_under_the_same_name_is_added_where_it_was_run(tmp_path, wait, listed_twice):
    run = GrowingTable(tmp_path)
    watch = watching(run, wait, 14)
    if listed_twice:
        run.sheet.write_text(run.sheet.read_text() + f"{FAILED},sample,1,22,b\n")
    for n in (14, 15):
        run.export(n, (FAILED, run.good.loc[FAILED]))
        assert not alarms(looks := wait(watch))
    again = watch.study.samples.loc[f"{FAILED}_2"]
    assert (again["group"], again["order"], again["batch"]) == (
        run.rows.at[FAILED, "group"],
        14.5,
        "1",
    )
    assert [watch.referee.verdicts[n].status for n in (FAILED, f"{FAILED}_2")] == ["fail", "pass"]
    assert ("listed twice" in looks[-1].problem) == listed_twice


def test_a_reinjection_with_a_name_of_its_own_comes_after_the_latest(tmp_path, wait):
    run = GrowingTable(tmp_path)
    watch = watching(run, wait, 14)
    run.export(14, ("s13 again", run.values.loc[FAILED] * 1.1))
    assert alarms(wait(watch)) == ["s13 again"]
    assert watch.study.samples.loc["s13 again", ["batch", "order"]].tolist() == ["1", 14.5]


def test_values_written_over_a_failure_are_judged_anew(tmp_path, wait):
    run = GrowingTable(tmp_path)
    watch = watching(run, wait, 14)
    run.values.loc[FAILED, "f3"] *= 2  # one peak, integrated by hand
    run.export(14)
    assert not alarms(wait(watch))
    run.values *= 1.5  # all of them
    run.export(14)
    assert not alarms(wait(watch))
    run.values.loc[FAILED] *= 1.1  # injected again, and no better
    run.export(14)
    assert alarms(wait(watch)) == [FAILED]
    run.values.loc[FAILED] = run.good.loc[FAILED]
    run.export(14)
    assert [str(v) for news in wait(watch) for v in news.verdicts] == [f"{FAILED}: pass"]


def test_a_saved_project_reads_its_table_as_it_was_imported(tmp_path, wait):
    run = GrowingTable(tmp_path)
    run.values = np.log2(run.values).round(4)
    study = watching(run, wait, 8, log_base=2).study
    md.save_project(md.Project(study, md.Recipe()), tmp_path / "run.mdesk")
    study = md.load_project(tmp_path / "run.mdesk").study
    run.export(13)
    assert alarms(wait(Watch(TableFeed.of(study), study))) == [FAILED]
    older = replace(study, sources=tuple(replace(s, options="") for s in study.sources))
    assert "other values" in wait(Watch(TableFeed.of(older), older))[-1].problem


def test_a_vendors_export_grows_line_by_line(tmp_path, wait):
    export, sheet = (shared("targeted", "steroids", n) for n in ("masshunter.csv", "samples.csv"))
    lines, table = export.read_bytes().splitlines(keepends=True), tmp_path / "export.csv"
    table.write_bytes(b"".join(lines[:8]).rstrip())  # it ends without a line break
    study = md.read(table, sheet)
    watch = Watch(TableFeed.of(study), study)
    for n in range(9, len(lines) + 1):
        table.write_bytes(b"".join(lines[:n]).rstrip())
        assert len(wait(watch)[-1].study.samples) == n - 2
    whole = md.read(export, sheet)
    pd.testing.assert_frame_equal(watch.study.measure("rt"), whole.measure("rt"))
    pd.testing.assert_frame_equal(watch.study.samples, whole.samples, check_like=True)


@pytest.mark.parametrize("integrated_again", [1, 1.02])
def test_ids_stay_with_their_injections_in_a_table_newest_first(tmp_path, wait, integrated_again):
    run = GrowingTable(tmp_path)
    watch, good = watching(run, wait, 14), run.good.loc[[FAILED]]
    for n, factor in ((14, 1), (15, integrated_again)):
        (pd.concat([run.values[:n], good])[::-1] * factor).to_csv(run.table)
        assert not alarms(wait(watch))
        found = watch.study.to_frame() / factor
        np.testing.assert_allclose(found.loc[FAILED], run.values.loc[FAILED])
        np.testing.assert_allclose(found.loc[f"{FAILED}_2"], run.good.loc[FAILED])
        assert watch.study.samples.loc[[FAILED, f"{FAILED}_2"], "order"].tolist() == [13, 14.5]


def test_a_table_that_is_cut_at_the_first_look_waits(tmp_path, wait):
    run = GrowingTable(tmp_path)
    run.table.write_text(run.text(run.values[:9])[:-4], newline="")
    news = wait(watch := Watch(TableFeed(run.table, [run.sheet], Choices())), 20)[-1]
    assert news.study is None and "half-written" in news.problem
    run.table.write_text(run.text(run.values[:9]).rstrip(), newline="")  # as some programs end it
    np.testing.assert_array_equal(wait(watch, 35)[-1].study.values, run.values[:9])


@pytest.mark.parametrize("is_open", [False, True])
def test_empty_columns_for_injections_to_come_are_awaited(tmp_path, wait, is_open):
    run = GrowingTable(tmp_path, samples_in_columns=True)

    def export(n):
        run.table.write_text(run.text(run.values[:n].reindex(run.values.index)), newline="")

    export(7)
    study = md.read(run.table, run.sheet) if is_open else None
    feed = TableFeed.of(study) if is_open else TableFeed(run.table, [run.sheet], Choices())
    watch = Watch(feed, study)
    for n, failed in ((7, []), (13, [FAILED]), (21, [])):
        export(n)
        assert alarms(looks := wait(watch)) == failed and looks[-1].is_complete == (n == 21)
        assert watch.study.not_acquired == tuple(run.values.index[n:])
    whole = md.read(run.table, run.sheet)
    pd.testing.assert_frame_equal(watch.study.samples, whole.samples, check_like=True)


def test_an_injection_of_zeros_or_one_that_is_added_empty_has_failed(tmp_path, wait):
    run = GrowingTable(tmp_path)
    run.values.iloc[7], run.values.iloc[8] = 0, np.nan
    run.export(8)
    assert alarms(wait(watch := Watch(TableFeed(run.table, [run.sheet], Choices())))) == ["s8"]
    run.export(9)
    assert alarms(wait(watch)) == ["s9"]


def test_new_rows_that_a_repair_cannot_reach_are_named(tmp_path, wait):
    watch = watching(run := GrowingTable(tmp_path), wait, 8)
    ids = tuple(watch.study.samples.index)
    repair = Repair(feature="f3", action="integrate", end=1, samples=ids, values=(9.0,) * 8)
    run.export(9)
    problem = wait(watch, recipe=md.Recipe(repairs=(repair,)))[-1].problem
    assert "f3 again, so it has no value in s9" in problem
