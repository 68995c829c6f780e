"""From a number to its peak, and back, in the real window."""

import shutil
from unittest.mock import patch

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog

import metabodesk as md
from metabodesk.charts.chart import Guide
from tests.gui.driver import click, drag, marks, open_dialog, pixel, save_as, settle, show
from tests.gui.gestures import click_on, named
from tests.raw_support import picked, raw_folder, small_signal, two_columns

SIGNAL = small_signal()
TRUTH, TIMES = SIGNAL.truth("area"), SIGNAL.truth("rt")


def link(window, folder):
    with patch.object(QFileDialog, "getExistingDirectory", return_value=str(folder)):
        click_on(named(show(window, "chromatograms"), "Link raw files…"))
        settle(window)
    click_on(open_dialog(window).accept_button)
    settle(window)


@pytest.fixture
def linked(window, tmp_path):
    window.open_study(picked(gaps=[("S003", "F0005")]), md.Recipe(), "Small")
    link(window, raw_folder(tmp_path / "raw"))
    return window


def values(window):
    return window.document.processed.raw.to_frame()


def test_a_click_on_a_point_shows_its_peak_and_one_on_a_trace_its_spectrum(linked):
    linked.selection.look_at("F0009")
    drift = show(linked, "drift")
    click(drift, pixel(drift, *marks(drift)["S004"][:2]))
    settle(linked)
    sample, minutes = linked.workbench.peak.content.caption.removesuffix(" min").split(": ")
    assert (sample, float(minutes)) == ("S004", pytest.approx(TIMES.at["S004", "F0009"], abs=0.01))

    # The traces are aligned, and the spectrum is at the injection's own time.
    ion, tallest = show(linked, "extracted_ion"), TRUTH["F0009"].idxmax()
    (trace,) = (a for a in ion.content.facets[0].layers if getattr(a, "sample", "") == tallest)
    click(ion, pixel(ion, trace.x[trace.y.argmax()], trace.y.max()))
    assert linked.selection.samples == {tallest}
    assert linked.selection.time == pytest.approx(TIMES.at[tallest, "F0009"], abs=0.03)
    mz = SIGNAL.study.features.at["F0009", "mz"]
    _, fragments = show(linked, "spectrum").content.facets
    assert float(fragments.title.removeprefix("MS2 of ")) == pytest.approx(mz, abs=0.005)

    gallery = show(linked, "peak_gallery").gallery
    gallery.verticalScrollBar().setValue(0)
    click_on(gallery.viewport(), gallery.tile_rect(1).center().toPoint(), Qt.LeftButton)
    assert linked.selection.samples == {SIGNAL.study.samples.index[SIGNAL.study.run_order[1]]}


def test_repairs_are_marked_undone_and_reopened_without_the_files(linked, tmp_path):
    linked.selection.look_at("F0005")
    click_on(named(show(linked, "missed_peaks"), "Fill missed peaks"))
    settle(linked)
    assert values(linked).at["S003", "F0005"] == pytest.approx(TRUTH.at["S003", "F0005"], rel=0.03)

    cells = linked.workbench.grid.table.cells
    row = TRUTH.index.get_loc("S003")
    tips = [cells.data(cells.index(row, column), Qt.ToolTipRole) for column in (3, 4)]
    assert ["from the raw file" in tip for tip in tips] == [False, True]

    linked.selection.look_at("F0009")
    ion = show(linked, "extracted_ion")
    _, end = (layer.value for layer in ion.content.facets[0].layers if isinstance(layer, Guide))
    height = ion.plot.boxes[0].viewRange()[1][1] / 2
    drag(ion, [pixel(ion, x, height) for x in np.linspace(end, TIMES["F0009"].median(), 6)])
    settle(linked)
    repaired = values(linked)
    np.testing.assert_allclose(repaired["F0009"] / TRUTH["F0009"], 0.5, atol=0.1)
    save_as(linked, tmp_path / "p.mdesk")
    linked.run("undo")
    settle(linked)
    np.testing.assert_array_equal(values(linked)["F0009"], TRUTH["F0009"])

    linked.run("redo")
    shutil.move(tmp_path / "raw", tmp_path / "moved")
    linked.open_study(picked(), md.Recipe(), "Another")
    settle(linked)
    linked.open_files([tmp_path / "p.mdesk"])
    settle(linked)
    assert values(linked).equals(repaired)
    assert "link it again" in show(linked, "chromatograms").message.text()
    link(linked, tmp_path / "moved")
    assert values(linked).equals(repaired)
    assert show(linked, "chromatograms").content.caption.endswith("of 16 injections")


def test_an_assay_is_linked_and_repaired_by_itself(window, tmp_path):
    both, truth = two_columns(tmp_path)
    window.open_study(both, md.Recipe(), "Both")
    link(window, tmp_path / "rp")
    window.selection.select(features=["hilic:F0005"])
    link(window, tmp_path / "hilic")  # whose button shows that it has not taken the other's files
    click_on(named(show(window, "missed_peaks"), "Fill missed peaks"))
    settle(window)
    expected = truth.at["S003", "F0005"]
    assert values(window).at["S003", "hilic:F0005"] == pytest.approx(expected, rel=0.03)
    window.selection.select(features=["rp:F0005"])
    assert show(window, "extracted_ion").content.caption.endswith("a peak in 16 of 16")


def test_reopening_reads_no_raw_file(linked, tmp_path):
    save_as(linked, tmp_path / "p.mdesk")
    settle(linked)
    linked.open_study(picked(), md.Recipe(), "Another")
    settle(linked)
    assert not linked.document.raw_files.runs
    with patch("metabodesk.io.raw.index.read_raw", side_effect=AssertionError):
        linked.open_files([tmp_path / "p.mdesk"])
        assert show(linked, "extracted_ion").content.caption.endswith("a peak in 16 of 16")


def test_reading_waits_for_the_workspace_and_can_be_cancelled(window, tmp_path):
    study = picked()
    folder = raw_folder(tmp_path / "raw")
    study.samples["raw_file"] = [str(folder / f"{name}.mzML") for name in study.samples.index]
    window.open_study(study, md.Recipe(), "Small")
    settle(window)
    assert not window.document.raw_files.runs
    window.run("go_chromatograms")
    click_on(window.status.cancel)
    assert show(window, "chromatograms").message.text() == "The raw files have not been read."
    window.run("go_overview")
    window.run("go_chromatograms")
    settle(window)
    assert len(window.document.raw_files.runs) == 16
