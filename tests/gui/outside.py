"""Stands in for what lies outside the program: the user's files and the system's dialogs."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from PySide6.QtGui import QColor, QDesktopServices
from PySide6.QtWidgets import QColorDialog, QDialog, QFileDialog, QMessageBox

import metabodesk as md
from metabodesk.core.planning.raw_signal import Instrument, simulate_signal
from metabodesk.io.exporting.mzml import write_raw_files
from tests.core.test_contract import study_of
from tests.support import small_frames


def plain_study(seed=0):
    """It has every column whose levels a form may list, and a name to cut into parts."""
    ten_parts = {"blank01": "blank_b_c_d_e_f_g_h_i_j"}
    values, sheet = (frame.rename(ten_parts) for frame in small_frames(seed))
    sheet["time"] = sheet["batch"].where(sheet["type"] == "sample")
    study = study_of(values, sheet)
    features = study.features[["mz", "rt", "class"]].assign(name=values.columns.str.upper())
    return md.Study.from_frames(values, study.samples, features)


class Outside:
    """Every file dialog is answered, and every question with Discard or Yes."""

    def __init__(self, window, folder, monkeypatch):
        self.inputs, self.outputs, self.opened = folder / "inputs", folder / "outputs", []
        self.inputs.mkdir()
        self.clear()
        self._write_inputs()
        answers = {
            (QFileDialog, "getOpenFileName"): lambda *asked: (self._to_open(*asked)[0], ""),
            (QFileDialog, "getOpenFileNames"): lambda *asked: (self._to_open(*asked), ""),
            (QFileDialog, "getSaveFileName"): self._to_save,
            (QFileDialog, "getExistingDirectory"): self._folder,
            (QColorDialog, "getColor"): lambda *_: QColor("#123456"),
            (QDesktopServices, "openUrl"): self.opened.append,
            (QMessageBox, "exec"): lambda box: (
                QMessageBox.Yes if box.button(QMessageBox.Yes) else QMessageBox.Discard
            ),
            # As in the program: a refusal is shown, and anything else is logged too.
            (sys, "excepthook"): lambda kind, error, trace: window.report(error),
        }
        for (owner, name), answer in answers.items():
            monkeypatch.setattr(owner, name, answer)
        monkeypatch.setenv("METABODESK_PRESETS", str(self.outputs / "presets"))
        monkeypatch.setenv("METABODESK_RAW_INDEX", str(self.outputs / "index"))

    def clear(self):
        shutil.rmtree(self.outputs, ignore_errors=True)
        self.outputs.mkdir()
        self.opened.clear()

    def _write_inputs(self):
        """The plain study picked again: its features have other ids, and elute later."""
        study = plain_study()
        places = study.features[["mz", "rt"]] + np.array([0, 0.5])
        values = study.to_frame() ** 0.25  # small enough to be imported as logarithms too
        table = pd.concat([places, values.T], axis=1).rename(index=lambda f: f"new_{f}")
        table.rename_axis("feature").to_csv(self.inputs / "table.csv")
        sheet = study.samples.assign(site=["north", "south"] * 26)
        sheet.to_csv(self.inputs / "sheet.csv")
        sheet[study.study_rows][["site", "group"]].to_csv(self.inputs / "sites.csv")
        (self.inputs / "recipe.toml").write_text(md.Recipe.preset("standard").to_toml())
        Image.new("RGB", (40, 20), "navy").save(self.inputs / "logo.png")
        self._write_raw_files(study)

    def _write_raw_files(self, study):
        """Of two injections, whose peaks come some seconds after the listed times."""
        study = study.take_samples(study.samples.index.isin(["sample03", "sample04"]))
        signal = simulate_signal(study, Instrument(scan_time=8, peak_width=30, fragmented=0))
        for name in ("raw", "earlier"):
            write_raw_files(signal, self.inputs / name)
            listed = study.features[["name", "mz", "rt"]].head(2)
            listed.assign(rt=listed["rt"] - 0.2).to_csv(self.inputs / f"{name}.csv", index=False)

    def _folder(self, parent, title, folder):
        return str(self.inputs / "raw" if "raw files" in title.lower() else self.outputs)

    def _to_open(self, parent, title, folder, kinds=""):
        if title == "Compound list":
            names = ["raw.csv"]
        elif title == "Logo":
            names = ["logo.png"]
        elif isinstance(parent, QDialog) or "sequence" in title:
            names = ["sites.csv"]
        else:
            names = ["recipe.toml"] if "toml" in kinds else ["table.csv", "sheet.csv"]
        return [str(self.inputs / name) for name in names]

    def _to_save(self, parent, title, suggested, kinds):
        return str(self.outputs / Path(suggested).name), ""
