import os
from datetime import datetime

import numpy as np
import pytest

import metabodesk as md
from metabodesk.core.errors import Cancelled
from metabodesk.core.planning.raw_signal import Scan
from metabodesk.core.progress import Progress
from metabodesk.io.exporting.mzml import write_mzml
from metabodesk.io.raw import index as index_module
from metabodesk.io.raw.faults import Fault
from metabodesk.io.raw.folder import list_raw_files, open_runs
from metabodesk.io.raw.index import RawIndex


def write(path, level):
    scans = [Scan(s, np.array([150.05, 205.0972]), np.array([7.0, level + s])) for s in range(9)]
    write_mzml(
        path, [*scans, Scan(9, np.array([91.05]), np.array([3.0]), 205.1)], datetime(2024, 3, 4)
    )
    return path


@pytest.fixture
def paths(tmp_path):
    return [write(tmp_path / "raw" / f"S{n}.mzML", 100 * n) for n in range(4)]


@pytest.fixture
def index(tmp_path):
    return RawIndex(tmp_path / "index")


@pytest.fixture
def reads(monkeypatch):
    names = []
    monkeypatch.setattr(
        index_module, "read_raw", lambda p, *_: names.append(p.name) or md.read_raw(p)
    )
    return names


def test_a_file_is_read_once_and_again_when_it_changes(paths, index, reads):
    open_runs(paths, index=index)
    reads.clear()
    write(paths[1], 5000)
    os.utime(paths[1], (1, 1))
    runs = open_runs(paths, index=index).runs
    assert [run.eic(205.0972).iloc[2] for run in runs.values()] == [2, 5002, 202, 302]
    assert runs[paths[0]].spectrum(9).intensity.tolist() == [3]
    assert reads == ["S1.mzML"]


def test_bad_files_are_named_and_the_rest_go_on(paths, index):
    paths[0].write_bytes(paths[0].read_bytes()[:3000])
    (vendor := paths[0].with_name("S9.wiff")).touch()
    opened = open_runs(list_raw_files(vendor.parent).values(), index=index)
    assert list(opened.runs) == paths[1:]
    assert [fault.fault for fault in opened.faults.values()] == [Fault.GROWING, Fault.VENDOR]


def test_runs_outlive_a_cleared_or_spoilt_index(paths, index):
    run = index.open(paths[2])
    assert index.size() > 0
    index.clear()
    assert index.size() == 0
    assert run.eic(205.0972).iloc[0] == 200
    index.entry(paths[2]).write_bytes(index.entry(paths[2]).read_bytes()[:-8])
    assert index.open(paths[2]).spectrum(9).mz == pytest.approx([91.05])


def test_the_budget_drops_the_oldest_of_other_studies_and_is_never_passed(paths, index):
    open_runs(paths[:2], index=index)
    index.set_budget(1.2 * index.size())
    os.utime(index.entry(paths[1]), (1, 1))
    open_runs(paths[2:3], index=index)
    assert [index.entry(path).exists() for path in paths] == [True, False, True, False]
    opened = open_runs(paths, index=index)
    assert list(opened.runs) == paths[::2]
    assert [fault.fault for fault in opened.faults.values()] == [Fault.NO_ROOM] * 2
    assert index.size() <= index.budget


def test_progress_rises_and_cancel_stops_the_reading(paths, index, monkeypatch):
    def endless(path, progress):
        while True:
            progress(0.5)

    def cancel(_, fraction):
        if fraction:
            raise Cancelled

    shares = []
    open_runs(paths[:2], Progress(lambda _, fraction: shares.append(fraction)), index)
    assert shares == sorted(shares)
    assert shares[-1] == 1
    monkeypatch.setattr(index_module, "read_raw", endless)
    with pytest.raises(Cancelled):
        open_runs(paths, Progress(cancel), index)
    assert len(list(index.folder.iterdir())) == 2


def test_a_folder_lists_each_injection_once(tmp_path):
    names = "S10.mzML S2.MZXML S2.mzML.gz S2.raw ._S2.mzML notes.txt a/QC.cdf b/QC.cdf"
    for name in [*names.split(), "vendor/S10.raw", "S3.d/AcqData/x.cdf", "S4.wiff", "S4.wiff.scan"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert [(name, path.name) for name, path in list_raw_files(tmp_path).items()] == [
        ("a/QC", "QC.cdf"),
        ("b/QC", "QC.cdf"),
        ("S2", "S2.mzML.gz"),
        ("S3", "S3.d"),
        ("S4", "S4.wiff"),
        ("S10", "S10.mzML"),
    ]
