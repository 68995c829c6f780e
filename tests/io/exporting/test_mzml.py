"""Simulated raw files, read back with the standard library alone."""

import base64
import gzip
import zlib
from xml.etree import ElementTree

import numpy as np
import pytest

from metabodesk.cli import main
from metabodesk.core.planning.example import example_study
from metabodesk.core.planning.raw_signal import Instrument, simulate_signal
from metabodesk.io.exporting.mzml import write_raw_files


def ms1_ions(text):
    """Seconds, m/z and intensity of every centroid."""
    rows = []
    for spectrum in ElementTree.fromstring(text).iterfind(".//{*}spectrum"):
        terms = {term.get("name"): term.get("value") for term in spectrum.iterfind(".//{*}cvParam")}
        mz, counts = (
            np.frombuffer(zlib.decompress(base64.b64decode(array.text)), dtype)
            for array, dtype in zip(spectrum.iterfind(".//{*}binary"), ("<f8", "<f4"), strict=True)
        )
        if terms["ms level"] == "1":
            rows.append([np.full(len(mz), float(terms["scan start time"])), mz, counts])
    return np.hstack(rows)


def test_files_hold_the_table_s_areas_and_the_planted_drift(tmp_path):
    study = example_study(12, 20, 1)
    signal = simulate_signal(study, Instrument(rt_drift=20, mass_drift=8))
    paths = write_raw_files(signal, tmp_path, ".mzML.gz")
    rows = study.in_run_order(study.active_rows)[[0, -1]]
    column = np.argmax(np.nan_to_num(study.values[rows].min(0)))
    wanted, found = study.features["mz"].iloc[column], []
    for row in rows:
        seconds, mz, counts = ms1_ions(gzip.decompress(paths[row].read_bytes()))
        own = np.abs(mz / wanted - 1) < 15e-6
        assert 2 * counts[own].sum() == pytest.approx(study.values[row, column], rel=0.02)
        found.append([np.average(v[own], weights=counts[own]) for v in (seconds, mz)])
    (early, low), (late, high) = found
    share = np.ptp(study.position[rows]) / np.ptp(study.position)
    assert late - early == pytest.approx(20 * share, abs=1.5)
    assert 1e6 * (high - low) / wanted == pytest.approx(8 * share, abs=1.5)


def test_the_command_writes_a_file_for_each_injection(tmp_path, capsys):
    size = ["simulate", "--injections", "12", "--features", "9", "--batches", "1"]
    assert main([*size, "--out", str(tmp_path), "--rt-drift", "9"]) == 2
    assert "without --raw" in capsys.readouterr().err
    assert main([*size, "--out", str(tmp_path), "--rt-drift", "9", "--raw"]) == 0
    assert len(list((tmp_path / "raw").glob("*.mzML"))) == 12
