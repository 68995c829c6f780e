"""Linking raw files to a table, and the values that they then give."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.cli import main
from metabodesk.core.analyses.quality.verdict import Quality
from metabodesk.core.raw.linked import raw_paths
from metabodesk.core.raw.repairing import fill_missed, integrate_again
from metabodesk.io.raw.linking import match_files, open_files
from tests.raw_support import MASS_DRIFT, RT_DRIFT, picked, raw_folder, small_signal, two_columns
from tests.support import shared

TRUTH = small_signal().truth("area")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return raw_folder(tmp_path_factory.mktemp("raw"))


def opened(study, folder):
    study = md.link_raw(study, folder)
    return md.run(study, md.Recipe()).processed, open_files(raw_paths(study).values()).of(study)


def test_a_planted_drift_in_time_and_mass_is_recovered(folder):
    study = md.link_raw(picked(), folder)
    table = (
        md.run(study, md.Recipe(analyses=(Quality(),))).tables["quality"].dropna(subset="rt_shift")
    )
    rise = 15 * np.polyfit(table["order"], table[["rt_shift", "mass_error"]], 1)[0]
    assert rise == pytest.approx([RT_DRIFT, MASS_DRIFT], rel=0.06)


def test_what_did_not_match_or_cannot_be_read_is_named(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "raw")
    (tmp_path / "raw/S001.mzML").rename(tmp_path / "raw/wash.mzML")
    (tmp_path / "raw/S002.mzML").write_bytes((folder / "S002.mzML").read_bytes()[:9000])
    said = " ".join(md.link_raw(picked(), tmp_path / "raw", order=True).notices)
    for part in ("15 of 16", "here (1): S001", "(1): wash.mzML", "S002.mzML is incomplete"):
        assert part in said
    assert "no acquisition time for S00" in said


def test_a_column_of_file_names_serves_and_the_times_give_the_order(folder):
    study = picked()
    ids = [f"mouse {n}" for n in range(16)]
    samples = pd.DataFrame({"raw_file": study.samples.index + ".raw"}, ids)
    linked = md.link_raw(
        md.Study.from_frames(study.to_frame().set_axis(ids), samples, study.features), folder
    )
    assert linked.samples["order"].tolist() == study.samples["order"].tolist()
    with pytest.raises(md.MetaboDeskError, match="is named like an injection"):
        match_files(replace(linked, samples=linked.samples[["type"]]), folder)


@pytest.mark.parametrize("normalized", [False, True])
def test_repairs_are_on_the_table_s_scale(folder, normalized):
    factor = np.linspace(0.5, 2, 16)[:, None] ** normalized / 60
    processed, runs = opened(picked(factor, [("S003", "F0005")]), folder)
    rt = processed.raw.features.at["F0009", "rt"]
    filling = fill_missed(processed, runs, list(TRUTH))
    whole = integrate_again(processed, runs, "F0009", rt - 0.25, rt + 0.25)
    repaired = md.run(processed.source, md.Recipe(repairs=(*filling.repairs, whole))).study
    assert filling.summary == "Filled 1 of 1 gap."
    np.testing.assert_allclose(repaired.values, TRUTH * factor, rtol=0.03)
    # The bounds move with each injection, or its share would follow the drift.
    half = integrate_again(processed, runs, "F0009", rt - 0.25, rt)
    np.testing.assert_allclose(np.divide(half.values, whole.values), 0.5, atol=0.06)


def test_a_table_that_does_not_follow_the_files_is_not_repaired(folder):
    noise = np.random.default_rng(0).lognormal(0, 0.6, TRUTH.shape)
    processed, runs = opened(picked(noise, [("S003", "F0005")]), folder)
    with pytest.raises(md.NotApplicable, match="do not follow the peak areas"):
        fill_missed(processed, runs, ["F0005"])


def test_each_assay_has_its_own_files_and_drift(tmp_path):
    both, _ = two_columns(tmp_path)
    both = md.link_raw(both, tmp_path / "rp", tmp_path / "hilic")
    table = (
        md.run(both, md.Recipe(analyses=(Quality(),))).tables["quality"].dropna(subset="rt_shift")
    )
    for assay, drift in (("rp", RT_DRIFT), ("hilic", -RT_DRIFT)):
        own = table[table["assay"] == assay]
        assert 15 * np.polyfit(own["order"], own["rt_shift"], 1)[0] == pytest.approx(
            drift, rel=0.06
        )


def test_the_command_links_and_its_report_shows_the_chromatograms(folder, tmp_path, capsys):
    md.save_project(md.Project(picked(), md.Recipe()), tmp_path / "in.mdesk")
    assert (
        main(["run", str(tmp_path / "in.mdesk"), "--raw", str(folder), "--out", str(tmp_path)]) == 0
    )
    assert "Found the raw files of 16 of 16 injections." in capsys.readouterr().out
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "Base peak chromatograms of 16 injections" in report and "Retention and mass" in report
    assert str(folder) not in report
    assert md.load_project(tmp_path / "project.mdesk").study.measure("rt").notna().any().all()


def test_values_taken_out_of_xcms_s_table_are_filled_close_to_what_it_had():
    folder = shared("raw", "faahko")
    study = md.read(folder / "xcms_features.csv", folder / "samples.csv")  # its times are seconds
    hidden = (np.arange(12)[:, None] == np.arange(206) % 12) & study.measured()
    processed, runs = opened(study.with_values(np.where(hidden, np.nan, study.values)), folder)
    repairs = fill_missed(processed, runs, list(study.features.index)).repairs
    filled = md.run(processed.source, md.Recipe(repairs=repairs)).study.values
    errors = np.abs(filled / study.values - 1)[hidden]
    # The rest are left as gaps, since XCMS chose other bounds from file to file.
    assert np.isfinite(errors).mean() > 0.5 and np.nanmedian(errors) < 0.1
