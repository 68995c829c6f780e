import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.io.exporting.other_tools import EXPORT_LAYOUTS, write_layout
from tests.support import small_frames


@pytest.mark.parametrize("layout", EXPORT_LAYOUTS)
def test_our_reader_takes_each_layout_back(layout, tmp_path):
    values, sheet = small_frames()
    names = {"sample03": '=odd, "one"', "sample04": "-20°C"}
    values = values.rename(index=names, columns={"f00": "+H adduct", "f01": "@5 min"})
    sheet = sheet.rename(index=names).replace({"control": "-drug", "treated": "+drug"})
    study = md.Study.from_frames(values, sheet)
    logged = md.run(study, md.Recipe.from_toml('[[step]]\nkind = "log"')).processed.study
    again = md.read(*write_layout(logged, layout, tmp_path / "out"))

    pd.testing.assert_frame_equal(again.to_frame(), study.to_frame(), rtol=1e-12)
    assert again.types.tolist() == study.types.tolist()
    samples = study.study_rows
    assert again.labels("group")[samples].tolist() == study.labels("group")[samples].tolist()
    if layout != "metaboanalyst":
        assert again.labels("batch").tolist() == study.labels("batch").tolist()
        np.testing.assert_array_equal(again.position, study.position)


@pytest.fixture
def awkward():
    names = ["5'-AMP", "peak #2", '=say "x"', "-H2O", "a\\b"]
    values = pd.DataFrame(np.arange(1.0, 16).reshape(3, 5), ["O'Neil", "#2", "+ctl"], names)
    sheet = pd.DataFrame({"group": ["-/-", "+/+", "it's"]}, values.index)
    return md.Study.from_frames(values, sheet)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_r_reads_the_w4m_files_as_their_check_does(awkward, tmp_path):
    def in_r(path, what):
        code = (
            "t <- read.table(commandArgs(TRUE)[1], header=TRUE, row.names=1, sep=intToUtf8(9), "
            f"check.names=FALSE); writeLines(as.character({what}))"
        )
        done = subprocess.run(["Rscript", "-e", code, path], capture_output=True, check=True)
        return done.stdout.decode().splitlines()

    matrix, samples, features = write_layout(awkward, "w4m", tmp_path / "out")
    ids, names = list(awkward.samples.index), list(awkward.features.index)
    assert in_r(matrix, "c(rownames(t), colnames(t), sum(t))") == [*names, *ids, "120"]
    assert in_r(samples, "c(rownames(t), t$group)") == [*ids, "-/-", "+/+", "it's"]
    assert in_r(features, "rownames(t)") == names


def test_only_the_layout_for_spreadsheets_guards_against_formulas(awkward, tmp_path):
    for layout in EXPORT_LAYOUTS:
        paths = write_layout(awkward, layout, tmp_path / layout)
        assert ("'-H2O" in paths[0].read_text()) == (layout == "table")
        pd.testing.assert_frame_equal(md.read(*paths).to_frame(), awkward.to_frame())


def test_metaboanalyst_gets_unique_names(awkward, tmp_path):
    awkward.features["label"] = ["Hexose", "Urea", "Hexose", "Ala", "Gly"]
    (path,) = write_layout(awkward, "metaboanalyst", tmp_path / "out")
    names = pd.read_csv(path, index_col=0).index[1:].tolist()
    assert names == ["Hexose_5'-AMP", "Urea", 'Hexose_=say "x"', "Ala", "Gly"]
