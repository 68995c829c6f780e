import sqlite3
import statistics
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.recipe.edits import Exclusion
from metabodesk.io.history.history import series_in
from tests.assay_support import mode
from tests.monitoring_support import filled_history, qc_study
from tests.support import shared


@pytest.fixture
def history(tmp_path):
    return md.History(tmp_path / "lab.sqlite", "Orbitrap", "HILIC")


def chart(history, measure="rt", feature="Urea"):
    table = history.table().query("material == 'QC'")
    return table[(table["measure"] == measure) & (table["feature"] == feature)]


def run_sql(history, statement):
    with closing(sqlite3.connect(history.path)) as database, database:
        return database.execute(statement).fetchall()


def test_the_baseline_is_the_mean_and_sd_of_the_first_twenty(history):
    filled_history(history.path)
    studies = qc_study(0), qc_study(1)
    for measure in ("rt", "width", "mass_error", "intensity"):
        frames = [s.to_frame() if measure == "intensity" else s.measure(measure) for s in studies]
        first = [*frames[0]["Urea"][:12], *frames[1]["Urea"][:8]]
        found = chart(history, measure)
        mean = statistics.geometric_mean if measure == "intensity" else statistics.mean
        sd = statistics.stdev(np.log10(first) if measure == "intensity" else first)
        assert found["baseline"].tolist() == [True] * 20 + [False] * 16
        np.testing.assert_allclose(found[["mean", "sd"]], [[mean(first), sd]] * 36)
    late = chart(history).query("study == 'Study 3 (2025-03-03)'")
    assert set(late["status"]) == {"fail"} and "10x" in late["rules"].iloc[-1]
    assert "fail" not in set(chart(history)["status"][:24])


def test_nothing_passes_before_the_baseline_is_full(history):
    history.add(qc_study(0, "2025-01-06"))
    assert set(history.table()["status"]) == {""}
    assert "not judged yet" in history.record("QC").headline


def test_an_older_study_does_not_move_the_baseline(history):
    before = chart(filled_history(history.path))
    history.add(qc_study(9, "2024-06-03", shift=1))
    after = chart(history)
    assert after["time"].is_monotonic_increasing and set(after["status"][:12]) == {"fail"}
    assert set(after["mean"]) == set(before["mean"])


@pytest.mark.parametrize("day", ["2025-01-06", None])
def test_adding_a_study_twice_changes_nothing(history, day):
    study = qc_study(0, day)
    assert history.add(study, name="Pilot", date="2025-01-06").new == 16
    history.add(qc_study(1, names=("Urea", "Serine")), date="2025-02-03")
    before = history.path.read_bytes()
    shuffled = md.Study.from_frames(study.to_frame().iloc[::-1, ::-1], study.samples)
    for again in (study, replace(shuffled, measures=study.measures)):
        twin = md.History(history.path, "orbitrap ", "Hilic")
        added = twin.add(again, name="Copy", date="2025-05-05")
        assert str(added) == "The history has Pilot (2025-01-06) already. Nothing changed."
    assert history.path.read_bytes() == before


def test_a_study_that_has_grown_or_was_integrated_again_is_there_once(history):
    study = qc_study(0, "2025-01-06")
    history.add(study.take_samples(np.arange(16) < 5), name="Pilot")
    assert history.add(study, name="Pilot, complete").new == 11
    added = history.add(study.with_values(study.values * 2))
    assert (added.new, added.changed) == (0, 16) and history.studies() == ["Pilot (2025-01-06)"]
    np.testing.assert_allclose(chart(history, "intensity")["value"], 2 * study.values[:12, 1])


def test_two_runs_of_one_day_keep_their_own_qcs(history):
    for seed, name in enumerate(["Morning", "Evening"]):
        assert history.add(qc_study(seed), name=name, date="2025-01-06").new == 16


def test_another_study_of_the_same_name_and_date_overwrites_nothing(history):
    history.add(qc_study(0), date="2025-01-06 09:00")
    before = history.path.read_bytes()
    with pytest.raises(md.MetaboDeskError, match="another name"):
        history.add(qc_study(1), date="2025-01-06 09:00")
    assert history.path.read_bytes() == before


def test_what_a_study_lacks_the_second_time_is_kept(history):
    history.add(study := qc_study(0), date="2025-01-06")
    before, fewer = history.table(), study.to_frame().iloc[:, 1:]
    fewer.iloc[0, 0] = np.nan
    assert history.add(md.Study.from_frames(fewer, study.samples), date="2025-01-06").new == 0
    pd.testing.assert_frame_equal(history.table().loc[:, :"value"], before.loc[:, :"value"])


@pytest.mark.parametrize(("name", "day"), [("Second try", None), ("Pilot", "2025-01-06")])
@pytest.mark.parametrize("factors", [[1, 1.1, 1], [1, 1, 1.1]])
def test_a_study_with_one_changed_feature_is_there_once(history, name, day, factors):
    history.add(qc_study(0), name="Pilot", date="2025-01-06")
    study = qc_study(0, day)
    added = history.add(study.with_values(study.values * factors), name=name, date="2025-01-06")
    assert added.new == 0 and history.studies() == ["Pilot (2025-01-06)"]
    found = chart(history, "intensity")
    np.testing.assert_allclose(found["value"], study.values[:12, 1] * factors[1])
    assert found["time"].iloc[0].hour == (8 if day else 0)


def test_a_corrected_date_is_stored_and_replaces_no_acquisition_time(history):
    history.add(qc_study(0), name="Pilot", date="2025-01-06")
    added = history.add(qc_study(0), name="Pilot", date="2025-06-01")
    assert str(added) == "Updated 16 injections of Pilot (2025-06-01)."
    assert set(history.table()["time"]) == {pd.Timestamp("2025-06-01")}
    history.add(qc_study(0, "2025-06-02"), name="Pilot")
    assert history.add(qc_study(0), name="Pilot", date="2025-06-01").unchanged == 16
    assert history.studies() == ["Pilot (2025-06-02)"]


def test_failed_and_excluded_injections_stay_out_of_the_baseline(history):
    study = qc_study(0, "2025-01-06", qcs=24)
    values = study.values.copy()
    values[2] /= 100
    values[23, 1] = np.nan
    history.add(study.with_values(values), md.Recipe(exclusions=(Exclusion(sample="QC_04"),)))
    found = chart(history, "intensity").set_index("injection")
    assert list(found.index[~found["baseline"]]) == ["QC_02", "QC_04", "QC_22", "QC_23"]
    assert found.loc[["QC_02", "QC_04", "QC_23"], "status"].tolist() == ["fail", "excluded", "fail"]
    assert found.at["QC_23", "rules"] == "not found"


def test_times_in_steps_of_one_scan_fail_only_when_they_move(history):
    study = qc_study(0, "2025-01-06", qcs=40)
    times = 0 * study.measure("rt") + 2.3
    times.loc["QC_15", "Urea"] = times.loc["QC_25"] = 2.315
    times.loc["QC_39"] = 2.4
    history.add(replace(study, measures={"rt": times}))
    for feature in ("Urea", "Alanine"):
        failed = chart(history, "rt", feature).query("status == 'fail'")
        assert failed["injection"].tolist() == ["QC_39"]


def test_a_new_column_starts_a_new_baseline_until_its_note_is_removed(history):
    filled_history(history.path)
    history.add(qc_study(3, "2025-04-07", shift=0.05))
    for _ in range(2):
        history.note("2025-03-01", "New column", new_baseline=True)
    found = chart(history)
    np.testing.assert_allclose(found["mean"], [3] * 24 + [3.05] * 24, atol=0.007)
    history.note("2025-03-01", "New column", until="2025-04-07")
    assert chart(history)["baseline"][24:].all()
    (event,) = history.events()
    history.remove_note(event.number)
    assert set(chart(history)["status"][24:]) == {"fail"}


def test_samples_give_only_their_standards_and_instruments_stay_apart(history):
    filled_history(history.path)
    other = md.History(history.path, "Q-TOF", "HILIC")
    added = other.add(qc_study(0, "2025-01-06"))
    assert added.new == 16 and series_in(history.path) == [history, other]
    assert other.record("Standards in samples").features == ("Alanine-d4",)
    other.remove(added.study)
    assert series_in(history.path) == [history] and len(chart(history)) == 36


def test_features_without_names_are_found_again_by_mass_and_time(history):
    for seed, (mz, rt) in enumerate([([100, 200, 300], 1), ([300.001, 100, 250], 1.3)]):
        study = qc_study(seed, names=("F1", "F2", "F3"))
        features = pd.DataFrame({"mz": mz, "rt": rt}, study.features.index)
        study = md.Study.from_frames(study.to_frame(), study.samples, features)
        history.add(study, date=f"2025-01-0{seed + 1}")
    found = chart(history, "intensity", "m/z 100.0000 @ 1.00")
    np.testing.assert_allclose(found["value"][12:], study.values[:12, 1])
    assert len(history.record("QC").features) == 4


def test_of_a_wide_table_the_strongest_features_and_all_standards_are_kept(history):
    study = qc_study(0, "2025-01-06", names=["Urea-13C2", *(f"c{n}" for n in range(300))])
    history.add(study.with_values(study.values * 1.5 ** (np.arange(301) // 101 * 5)))
    assert set(history.record("QC").features) == {"Urea-13C2", *(f"c{n}" for n in range(100, 300))}


def test_a_study_without_a_clear_date_is_asked_for_one(history):
    study = qc_study(0)
    unclear = study.samples.assign(
        **{"Acquired Time": [f"01/02/2025 10:{n:02d}" for n in range(16)]}
    )
    for undated in (study, replace(study, samples=unclear)):
        with pytest.raises(md.MetaboDeskError, match="Give the date"):
            history.add(undated)
    with pytest.raises(md.MetaboDeskError, match="year first"):
        history.add(study, date="01/02/2025")
    assert not history.path.exists()


def test_real_exports_give_their_times_and_measures(history):
    table = shared("imports", "real", "mrmkit", "MRMkit_demo.tsv")
    history.add(md.read(table, shared("targeted", "lipids", "samples.csv")))
    export = pd.read_csv(table, sep="\t").query("feature_name == 'CE 18:1'")
    export = export.set_index(export["raw_data_filename"].str.removesuffix(".mzML"))
    found = chart(history, "rt", "CE 18:1").set_index("injection")
    assert len(found) > 20
    np.testing.assert_allclose(found["value"], export.loc[found.index, "rt_apex"])
    times = pd.to_datetime(export.loc[found.index, "time_stamp"]).dt.tz_localize(None)
    assert found["time"].tolist() == times.tolist()


def test_each_level_of_control_is_a_material_of_its_own(history):
    history.add(
        md.read(*(shared("targeted", "steroids", n) for n in ("masshunter.csv", "samples.csv")))
    )
    controls = history.table().query("material.str.startswith('Control')")
    levels = controls.groupby("material")["injection"].agg(lambda names: {n[:6] for n in names})
    assert sorted(map(list, levels)) == [["QC_Hig"], ["QC_Low"]]


def test_an_assay_is_added_as_if_it_stood_alone(history):
    pos, neg = mode(1, 12), mode(2, 10, qcs=8)
    both = md.combine(pos=pos, neg=neg)
    with pytest.raises(md.MetaboDeskError, match="pos and neg"):
        history.add(both, date="2025-01-06")
    assert history.add(both, date="2025-01-06", assay="neg").new == 8
    alone = md.History(history.path, "Orbitrap", "Alone")
    alone.add(neg, date="2025-01-06")
    pd.testing.assert_frame_equal(history.table(), alone.table())
    assert history.add(neg, date="2025-01-06").unchanged == 8


def test_two_computers_add_at_once_and_each_study_is_there_once(history):
    studies = [qc_study(seed % 3, f"2025-01-0{seed % 3 + 1}") for seed in range(6)]
    with ThreadPoolExecutor(6) as computers:
        added = list(computers.map(history.add, studies))
    assert sum(each.new for each in added) == 48 and len(chart(history)) == 36


def test_a_locked_file_is_refused_and_works_afterwards(history, monkeypatch):
    filled_history(history.path)
    monkeypatch.setattr("metabodesk.io.history.database.PATIENCE_SECONDS", 0.05)
    with closing(sqlite3.connect(history.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert len(chart(history)) == 36
        with pytest.raises(md.MetaboDeskError, match="in use by another"):
            history.note("2025-03-01", "Cleaned the source")
    history.note("2025-03-01", "Cleaned the source")
    assert len(history.events()) == 1


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda h: run_sql(h, "PRAGMA user_version = 2"), "format 2.*newer version"),
        (lambda h: run_sql(h, "PRAGMA application_id = 0"), "not a MetaboDesk history"),
        (lambda h: run_sql(h, "DROP TABLE measurements"), "damaged"),
        (lambda h: h.path.write_bytes(h.path.read_bytes()[:9000]), "damaged"),
        (lambda h: h.path.write_text("sample,type\nQC_01,qc\n"), "not a MetaboDesk history"),
    ],
)
def test_a_newer_damaged_or_foreign_file_is_refused_and_left_as_it_is(history, spoil, message):
    spoil(filled_history(history.path))
    before = history.path.read_bytes()
    for use in (history.table, lambda: history.add(qc_study(7, "2025-06-02"))):
        with pytest.raises(md.MetaboDeskError, match=message):
            use()
    assert history.path.read_bytes() == before


def test_a_missing_file_is_not_made_by_looking_at_it(history, tmp_path):
    with pytest.raises(md.MetaboDeskError, match="does not exist"):
        history.table()
    with pytest.raises(md.MetaboDeskError, match="drive is connected"):
        md.History(tmp_path / "gone" / "lab.sqlite", "a", "b").note("2025-01-01", "New column")
    assert not list(tmp_path.iterdir())


def test_the_file_states_its_format(history):
    assert run_sql(filled_history(history.path), "PRAGMA user_version") == [(1,)]
