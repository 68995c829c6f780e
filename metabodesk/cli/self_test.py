"""`metabodesk --self-test`: does this installation import, process, draw and export?"""

import gc
import os
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from metabodesk.charts.chart import Chart
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import views
from metabodesk.cli.precompile import run_compiled_methods
from metabodesk.core.compounds.library import library, pathways
from metabodesk.core.compounds.lipids import parse_lipid
from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.planning.example import example_study
from metabodesk.core.planning.raw_signal import Scan
from metabodesk.core.progress import UNWATCHED
from metabodesk.core.recipe.catalogue import analysis_kinds, plugins, step_kinds
from metabodesk.core.recipe.processed import Status
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.wording import count, listing
from metabodesk.io.exporting.mzml import write_mzml
from metabodesk.io.exporting.results import write_results
from metabodesk.io.exporting.table_writer import write_table
from metabodesk.io.history.history import History
from metabodesk.io.importing.reader import read
from metabodesk.io.polars_loader import pl
from metabodesk.io.project.project_file import Project, load_project, save_project
from metabodesk.io.raw.index import RawIndex
from metabodesk.io.raw.reader import read_raw
from metabodesk.report.details import TEMPLATES, ReportDetails
from metabodesk.report.provenance import software
from metabodesk.report.workbook import write_workbook

_WINDOW_SECONDS = 120


def main(arguments: list[str]) -> int:
    print(software())
    failures = 0
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        for name, check in SelfTest(Path(scratch, "Prüfung 测试")).checks().items():
            try:
                print(f"ok      {name}: {check()}", flush=True)
            except Exception:
                failures += 1
                print(f"FAILED  {name}\n{traceback.format_exc()}", flush=True)
    print(f"{count(failures, 'check')} failed." if failures else "The self-test passed.")
    return 1 if failures else 0


def _expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise RuntimeError(otherwise)


class SelfTest:
    """Libraries load only when first needed, so each check must use the ones it tests."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.study = folder, example_study(72, 60, 2)
        self.pipeline, self.recipe = Pipeline(), Recipe.preset("standard")

    def checks(self) -> dict[str, Callable[[], str]]:
        return {
            "import": self.importing,
            "raw files": self.raw_files,
            "processing": self.processing,
            "compiled code": self.compiled_code,
            "methods": self.methods,
            "compounds": self.compounds,
            "history": self.history,
            "figures": self.figures,
            "exports": self.exports,
            "window": self.window,
        }

    def importing(self) -> str:
        for ending in ("csv", "xlsx"):
            table, sheet = self.folder / f"table.{ending}", self.folder / f"samples.{ending}"
            write_table(self.study.to_frame(), table)
            write_table(self.study.samples, sheet)
            again = read(table, sheet)
            same = np.allclose(again.values, self.study.values, rtol=1e-14, equal_nan=True)
            _expect(
                same and (again.types == self.study.types).all(), f"{table.name} came back changed"
            )
        columns = self.study.to_frame().reset_index().to_dict("list")
        pl.DataFrame(columns).write_parquet(table := self.folder / "table.parquet")
        same = np.allclose(read(table, sheet).values, self.study.values, rtol=1e-14, equal_nan=True)
        _expect(same, f"{table.name} came back changed")
        return "CSV, xlsx and Parquet read back as written"

    def raw_files(self) -> str:
        path = self.folder / "run.mzML.gz"
        write_mzml(path, [Scan(60, np.array([205.0972]), np.array([1e6]))], datetime.now())
        for run in (read_raw(path), RawIndex(self.folder / "index").open(path)):
            _expect(run.eic(205.0972).to_dict() == {1: 1e6}, "the ion came back changed")
        return "compressed mzML reads back as written, also from the index"

    def processing(self) -> str:
        result = self.pipeline.run(self.study, self.recipe)
        save_project(Project(self.study, self.recipe), self.folder / "study.mdesk")
        project = load_project(self.folder / "study.mdesk")
        again = Pipeline().run(project.study, project.recipe)
        _expect(np.isfinite(result.study.values).all(), "the standard recipe left gaps")
        _expect(np.array_equal(result.study.values, again.study.values), "the project differs")
        return "a saved project gives the same numbers"

    def compiled_code(self) -> str:
        from numba.core.event import install_recorder

        with install_recorder("numba:compile") as compilations:
            names = run_compiled_methods()
        return f"{listing(names)}, {'compiled now' if compilations.buffer else 'ready-made'}"

    def compounds(self) -> str:
        alanine, lipid = library().find("L-alanine"), parse_lipid("PC(16:0/18:1(9Z))")
        _expect(alanine and alanine.formula == "C3H7NO2", "alanine is not in the library")
        _expect(lipid and lipid.species == "PC 34:1", "a lipid's name is misread")
        return f"{len(library().compounds)} compounds, {len(pathways())} pathways, and lipid names"

    def history(self) -> str:
        history = History(self.folder / "history.sqlite", "Instrument", "Method")
        history.add(self.study, date="2025-03-01")
        _expect(len(history.table()), "the history came back empty")
        return "QCs are stored and read back"

    def methods(self) -> str:
        """Runs each with its defaults. A method may refuse this study, but must not crash."""
        processed, ran = self.pipeline.process(self.study, self.recipe), 0
        for step in step_kinds().values():
            alone = self.pipeline.process(self.study, Recipe(steps=(step(),)))
            ran += alone.stages[-1].status is Status.DONE
        for kind in analysis_kinds().values():
            done = self.pipeline.analyse(processed, kind().preview() or kind())
            ran += done.status is Status.DONE
            scene = Scene(processed, analysed=done, feature=processed.study.features.index[0])
            for view in (view for view in views().values() if kind in view.source):
                with suppress(MetaboDeskError):
                    view.build(scene)
        for plugin in plugins():
            _expect(not plugin.fault, f"the plug-in {plugin.name} is broken: {plugin.fault}")
        known = len(step_kinds()) + len(analysis_kinds())
        _expect(ran > known / 2, f"only {ran} of {known} methods ran")
        return f"{ran} of {known} apply to the test study, and ran; {len(views())} views found"

    def figures(self) -> str:
        from metabodesk.report.figure import render

        result = self.pipeline.run(self.study, self.recipe)
        chart = views()["drift"].build(
            Scene(result.processed, feature=result.study.features.index[0])
        )
        assert isinstance(chart, Chart)
        starts = {"png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF", "tiff": b"II*"}
        for ending, start in starts.items():
            _expect(render(chart, (120, 90), ending, 100).startswith(start), f"no {ending}")
        return "PNG, SVG, PDF and TIFF"

    def exports(self) -> str:
        from PIL import Image

        from metabodesk.report.build import write_report

        result = self.pipeline.run(self.study, self.recipe)
        write_results(result, self.folder / "results")
        write_workbook(result, self.folder / "results" / "workbook.xlsx")
        Image.new("RGB", (30, 10)).save(logo := self.folder / "logo.jpg")
        for template in TEMPLATES:
            report = self.folder / "results" / f"{template}.html"
            write_report(result, report, template=template, logo=logo)
            _expect(b"<svg" in report.read_bytes(), f"the {template} report has no figures")
        files = count(len(list(report.parent.iterdir())), "file")
        return f"{files}, with {count(len(TEMPLATES), 'report template')}"

    def window(self) -> str:
        """Opens a hidden window, with temporary settings."""
        if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
            os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        from PySide6.QtCore import QSettings, Qt
        from PySide6.QtGui import QImage

        from metabodesk.gui.app import application
        from metabodesk.gui.commands.exporting import report_job
        from metabodesk.gui.commands.plot_picker import THUMBNAILS
        from metabodesk.gui.dialogs.figures import drawing, taking
        from metabodesk.gui.dialogs.manual import Manual
        from metabodesk.gui.main_window import MainWindow
        from metabodesk.gui.widgets.theme import icon

        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(self.folder))
        app, window, errors = application(), MainWindow(), list[Exception]()
        window.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        window.assemble()
        window.worker.failed.connect(errors.append)
        gc.disable()  # a collection in a worker would destroy Qt objects there
        try:
            window.show()
            window.open_study(self.study, self.recipe, "Self-test")
            deadline = time.monotonic() + _WINDOW_SECONDS
            while True:  # a panel that has nothing for this study hides itself meanwhile
                panels = [panel for panel in window.workbench.panels if panel.isVisible()]
                if errors or all(panel.content for panel in panels):
                    break
                _expect(time.monotonic() < deadline, "the panels stayed empty")
                app.processEvents()
                time.sleep(0.005)
            if errors:
                raise errors[0]
            _expect(panels and not window.grab().isNull(), "nothing was painted")
            _expect(not icon("metabodesk").pixmap(32).isNull(), "SVG icons cannot be drawn")
            _expect(pages := Manual(window).contents.count(), "the manual is empty")
            pictures = sum(not QImage(path).isNull() for path in THUMBNAILS.iterdir())
            own = [v for v in views().values() if v.draw.__module__.startswith("metabodesk.")]
            _expect(pictures == len(own), f"{len(own)} plots have {pictures} pictures")
            figure = taking.figure_of(window, taking.on_screen(window)[0])
            preview = drawing.draw(figure, taking.sources_in(window), (400, 300), 1, UNWATCHED)
            preview.whole.check()
            report_job(window, ReportDetails(), pdf := self.folder / "report.pdf")(UNWATCHED)
            _expect(pdf.read_bytes().startswith(b"%PDF"), "the report is no PDF")
        finally:
            window.close()
            gc.enable()
        commands = len(window.menus.commands)
        return (
            f"{len(panels)} panels drawn, {commands} commands, {pictures} pictures of plots, "
            f"{pages} manual pages, a figure's preview, a PDF report"
        )
