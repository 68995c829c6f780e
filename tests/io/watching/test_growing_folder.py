import os

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.raw.linked import find_feature, raw_paths
from metabodesk.core.raw.repairing import integrate_again
from metabodesk.core.recipe.repairs import repaired
from metabodesk.io.raw.linking import open_files
from metabodesk.io.watching.folder import FolderFeed
from metabodesk.io.watching.start import feed_of
from metabodesk.io.watching.watch import Watch
from tests.io.watching.test_growing_table import alarms
from tests.monitoring_support import GrowingFolder


@pytest.fixture
def run(tmp_path):
    return GrowingFolder(tmp_path)


def watching(run, wait, files=0, sheets=True):
    for name in run.names[:files]:
        run.acquire(name)
    wait(watch := Watch(FolderFeed(run.folder, run.compounds, [run.sheet] * sheets)))
    return watch


def test_a_folder_fed_file_by_file_ends_as_if_it_was_extracted_whole(run, wait):
    watch, heard = watching(run, wait), {}
    assert watch.study is None
    for name in run.names:
        run.acquire(name)
        heard[name] = alarms(looks := wait(watch))
        assert looks[-1].is_complete == (name == run.names[-1]) and not looks[-1].problem
    assert {name: names for name, names in heard.items() if names} == {run.failed: [run.failed]}
    whole = md.extract(run.folder, run.compounds, run.sheet)
    pd.testing.assert_frame_equal(watch.study.to_frame(), whole.to_frame(), check_like=True)
    pd.testing.assert_frame_equal(
        watch.study.samples.drop(columns="raw_file"), whole.samples, check_like=True
    )


def test_a_half_written_file_waits_and_holds_up_no_other(run, wait):
    watch = watching(run, wait, 4)
    content = (slow := run.acquire(run.names[4])).read_bytes()
    slow.write_bytes(content[: len(content) // 2])
    (run.folder / "next.raw").write_bytes(b"being acquired")
    run.acquire(run.names[5])
    looks = wait(watch, 5)
    assert list(watch.study.samples.index) == [*run.names[:4], run.names[5]]
    assert not alarms(looks) and not looks[-1].problem
    slow.write_bytes(content)
    assert len(wait(watch)[-1].study.samples) == 6


def test_a_file_that_stays_broken_is_reported_once(run, wait):
    watch = watching(run, wait, 4)
    (broken := run.acquire(run.names[4])).write_bytes(broken.read_bytes()[:5000])
    os.utime(broken, (0, 0))
    looks = wait(watch, 70)
    run.acquire(run.names[5])
    looks += wait(watch, 70)
    assert "cut short" in looks[-1].problem and sum(news.is_stalled for news in looks) == 1
    broken.unlink()
    assert not wait(watch)[-1].problem


def test_a_file_written_over_is_judged_anew_and_one_copied_again_is_not(run, wait):
    watch = watching(run, wait, 10)
    run.acquire(run.failed)
    assert not [verdict for news in wait(watch) for verdict in news.verdicts]
    run.acquire(run.failed, again_as=run.failed)
    assert [str(v) for news in wait(watch) for v in news.verdicts] == [f"{run.failed}: pass"]
    assert len(watch.study.samples) == 10


def test_a_reinjection_in_a_subfolder_is_the_same_sample(run, wait):
    watch = watching(run, wait, 10)
    run.acquire(run.failed, again_as=f"again/{run.failed}")
    assert not alarms(wait(watch))
    first, again = (watch.study.samples.loc[name] for name in (run.failed, f"{run.failed}_2"))
    assert again["group"] == first["group"] and again["order"] == 11
    assert watch.referee.verdicts[run.failed].status == "fail"


@pytest.mark.parametrize("sheets", [True, False])
def test_an_injection_stays_when_its_file_is_moved_away(run, wait, sheets):
    watch = watching(run, wait, 5, sheets)
    before = watch.study.to_frame().loc[run.names[2]]
    (run.folder / f"{run.names[2]}.mzML").unlink()
    run.acquire(run.names[5])
    study = wait(watch)[-1].study
    assert list(study.samples.index[study.run_order]) == run.names[:6]
    np.testing.assert_array_equal(study.to_frame().loc[run.names[2]], before)


def test_a_saved_project_goes_on_where_it_was(run, wait, tmp_path):
    md.save_project(md.Project(watching(run, wait, 5).study, md.Recipe()), tmp_path / "run.mdesk")
    study = md.load_project(tmp_path / "run.mdesk").study
    watch = Watch(feed_of(study), study)
    assert wait(watch)[-1].study is study
    run.acquire(run.names[5])
    assert len(wait(watch)[-1].study.samples) == 6


def test_a_folder_of_vendor_files_says_to_convert_them(run, wait):
    (run.folder / "QC_01.raw").write_bytes(b"\x01\xa1")
    assert "MSConvert" in wait(watching(run, wait))[-1].problem


def test_an_extracted_study_is_watched_with_its_own_tolerances(run, wait):
    for name in run.names[:5]:
        run.acquire(name)
    study = md.extract(run.folder, run.compounds, run.sheet, ppm=1)
    run.acquire(run.names[5])
    found = wait(Watch(feed_of(study), study))[-1].study.to_frame()
    narrow, usual = (md.extract(run.folder, run.compounds, ppm=ppm).to_frame() for ppm in (1, None))
    pd.testing.assert_frame_equal(found, narrow, check_like=True)
    assert not narrow.equals(usual)


@pytest.mark.parametrize("new_place", ["again/", ""])
@pytest.mark.parametrize("moved_to", ["away", "raw/failed"])
def test_a_reinjection_never_takes_the_id_of_a_file_that_was_moved(run, wait, new_place, moved_to):
    watch, again = watching(run, wait, 10), f"{run.failed}_2"
    order = watch.study.samples["order"]
    if new_place:
        run.acquire(run.failed, again_as=new_place + run.failed)
        wait(watch)
    (aside := run.folder.parent / moved_to).mkdir()
    (run.folder / f"{run.failed}.mzML").rename(aside / f"{run.failed}.mzML")
    wait(watch)
    run.acquire(run.failed, again_as=new_place + run.failed)
    for each in (watch, None):  # and once more after a new start
        looks = wait(each := each or Watch(feed_of(watch.study), watch.study))
        assert [each.referee.verdicts[n].status for n in (run.failed, again)] == ["fail", "pass"]
        assert each.study.samples["order"].to_dict() == {**order, again: 11}
        assert not looks[-1].problem and len(set(raw_paths(each.study).values())) >= 10


def test_new_files_are_integrated_between_the_bounds_that_were_set(run, wait):
    study = (watch := watching(run, wait, 6)).study
    runs, feature = open_files(raw_paths(study).values()).of(study), study.to_frame().min().idxmax()
    peak = find_feature(runs, study, feature)
    processed = Pipeline().process(study, md.Recipe())
    half = integrate_again(processed, runs, feature, peak.start, float(np.nanmedian(peak.peaks.rt)))
    run.acquire(new := run.names[6])
    news = wait(watch, recipe=md.Recipe(repairs=(half,)))[-1]
    shares = (repaired(news.study, news.recipe.repairs).to_frame() / news.study.to_frame())[feature]
    assert 0.2 < shares[new] < 0.7 and not news.problem
    assert shares[new] == pytest.approx(shares.drop(new).median(), rel=0.25)
