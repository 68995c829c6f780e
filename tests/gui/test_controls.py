"""Every control of every card and dialog is operated with the mouse and the keyboard."""

import shutil
from dataclasses import replace
from datetime import datetime
from functools import cached_property, partial
from unittest.mock import Mock, patch

import pandas as pd
import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import metabodesk as md
from metabodesk.charts.look import Look
from metabodesk.charts.view import Workspace
from metabodesk.core.planning.trial import Trial, try_recipes
from metabodesk.core.progress import UNWATCHED
from metabodesk.core.recipe.catalogue import analysis_kinds, step_kinds
from metabodesk.core.recipe.edits import Edit, marking_as_standards
from metabodesk.core.study.design_check import Finding
from metabodesk.gui.commands.predicting import review_predictions
from metabodesk.gui.grid.grid import GridTab
from metabodesk.gui.monitoring.watcher import Watcher, watcher
from metabodesk.gui.shell.recovery import Home, Recovery, abandoned
from metabodesk.gui.shell.session import session
from metabodesk.gui.state.preferences import settings
from metabodesk.io.importing.choices import Choices
from metabodesk.io.importing.saved_choices import save_template
from metabodesk.io.project.predicting import Predicted
from tests.gui.dialog_check import Explorer, dialogs_named_by_their_line
from tests.gui.driver import settle
from tests.gui.form_check import check_form
from tests.gui.gestures import (
    catch_up,
    click_in_menu,
    click_on,
    click_through,
    items_of,
    named,
    toolbar_button,
)
from tests.gui.outside import plain_study
from tests.io.importing.files import save
from tests.monitoring_support import filled_history, qc_study


@pytest.mark.parametrize(
    ("section", "adder", "kinds"),
    [("steps", "+ Add step", step_kinds()), ("analyses", "+ Add analysis", analysis_kinds())],
    ids=["steps", "analyses"],
)
def test_every_control_of_every_card_edits_the_recipe(window, section, adder, kinds):
    window.open_study(plain_study(), md.Recipe(), "Study")
    settle(window)
    document, sidebar = window.document, window.workbench.sidebar
    for part in (window.workbench.tabs, window.workbench.grid):
        part.setUpdatesEnabled(False)
    undo = partial(click_on, toolbar_button(window, "undo"))

    def current():
        (method,) = getattr(document.recipe, section)
        assert document.recipe == md.Recipe(**{section: (method,)})
        return method

    with patch.object(window.worker, "submit"):  # nothing is computed
        for kind in kinds.values():
            click_on(button := named(sidebar, adder))
            click_in_menu(button.menu(), kind.title)
            assert current() == kind()
            (card,) = sidebar.cards[section]
            while card.form is None:
                QTest.qWait(1)
            catch_up()
            check_form(card.form, current, undo)
            click_on(card.switch)
            assert not current().enabled
            undo()
            assert current().enabled and card.switch.isChecked()
            click_on(named(card, "Remove"))
            assert document.recipe == md.Recipe()


# Each brings up choices that the import dialog hides for other files.
AWKWARD_FILES = {
    "a workbook": {
        "two.xlsx": {
            "Positive": "Name|Calc. MW|RT [min]|Area: A1 (F1)|Area: A2 (F2)|Norm. Area: A1 (F1)\n"
            "Alanine|89.0477|1.5|1100|1200|1\nUrea|60.0324|2.25|21|22|2",
            "Negative": "feature|A1|A2\nUrea|1|2\nAla|3|4",
        }
    },
    "two assays": {
        "pos.csv": "feature|mz|a|b\nUrea|61.04|1|2\nAla|90.05|3|4\nGly|76.04|5|7",
        "neg.csv": "feature|mz|a|b\nLac|89.02|1|2\nPyr|87.01|3|4\nCit|191.02|5|7",
        "pos_samples.csv": "sample|order|tube\na|1|T1\nb|2|T2",
        "neg_samples.csv": "sample|tube\na|T2\nb|T1",
    },
    "unclear orientation": {"table.csv": "|x|y\na|1|2\nb|2|1"},
    "unclear dates": {
        "table.csv": "feature|a|b\nUrea|1|2\nAla|3|4",
        "dates.csv": "id|Acquired Time\na|01/02/2025 10:00\nb|02/01/2025 10:00",
    },
}


class Bench:
    """The same start for every route, and all that a dialog could change."""

    def __init__(self, window, outside, monkeypatch):
        self.window, self.outside, self.document = window, outside, window.document
        self.study = plain_study()
        self.recipe = md.Recipe(steps=(step_kinds()["log"](),))
        session(window).autosave_timer.blockSignals(True)
        clock = Mock(wraps=datetime, now=partial(datetime, 2025, 1, 1))  # dialogs show the time
        monkeypatch.setattr("metabodesk.io.project.log.datetime", clock)
        monkeypatch.setattr(Watcher, "_look", lambda _: None)  # what it found would depend on time
        self.start_again()
        self._spare_the_work(monkeypatch)

    def _spare_the_work(self, monkeypatch):
        """The panels keep their first plots, only the first recipe is run, and the slowest jobs
        only echo what they were asked."""
        submit = self.window.worker.submit

        def submit_if_needed(key, *job, **options):
            if not isinstance(key, md.Recipe) or key == self.recipe:
                submit(key, *job, **options)

        monkeypatch.setattr(self.window.worker, "submit", submit_if_needed)
        self.window.workbench.setUpdatesEnabled(False)
        for panel in self.window.workbench.panels:
            self.document.changed.disconnect(panel.refresh)
            self.window.selection.changed.disconnect(panel._follow)
        tried = try_recipes(self.study, self.recipe, Trial(repeats=2))
        stand_ins = {
            "metabodesk.gui.commands.predicting.predict": lambda *_, progress, **asked: Predicted(
                {"model": pd.DataFrame([asked | {"unlike_training": False}])}, (), {}
            ),
            "metabodesk.gui.dialogs.planning.questions.try_recipes": lambda *asked, progress: (
                replace(tried, findings=[Finding("asked", "info", repr(asked[-1]))])
            ),
            "metabodesk.gui.commands.exporting.report_job": lambda window, details, path: (
                lambda _: path.write_text(repr(details))
            ),
        }
        for name, stand_in in stand_ins.items():
            monkeypatch.setattr(name, stand_in)

    def start_again(self):
        window, document = self.window, self.document
        settle(window)
        if (
            document.study is not self.study
            or document.history
            or session(window).figures
            or document.look != Look.of(self.study)
        ):
            window.open_study(self.study, self.recipe, "Study")
            settle(window)
        watcher(window).stop()
        session(window).describe_report({})
        self.outside.clear()
        for recovery in abandoned():
            recovery.discard()
        settings().clear()
        window.workbench.show_workspace(Workspace.OVERVIEW)
        window.workbench.grid.show_tab(GridTab.DATA)
        window.selection.select(["sample03", "sample04"])
        QApplication.clipboard().setText("sample\tdiet\nsample03\tfat\nsample04\tlean")
        for panel in window.workbench.panels:
            if panel.veil.isVisible():
                panel.refresh()
        settle(window)

    def world(self):
        document, clipboard = self.document, QApplication.clipboard()
        study, files = (
            document.study,
            (path for path in self.outside.outputs.rglob("*") if path.is_file()),
        )
        return {
            "study": (
                study.values.tobytes(),
                study.samples.to_csv(),
                study.features.to_csv(),
                study.notices,
            ),
            "work": (document.title, document.recipe, document.look),
            "figures": session(self.window).figures,
            "log": [entry.text for entry in session(self.window).log],
            "files": {path.name: path.read_bytes() for path in files},
            "opened": list(self.outside.opened),
            "clipboard": (clipboard.text(), clipboard.image().size()),
            "watched": (watch := watcher(self.window).watch)
            and {name: value for name, value in vars(watch.feed).items() if name[0] != "_"},
            "workspace": self.window.workbench.workspace,
            "unsaved": len(list(abandoned())),
        }

    def ways_in(self):
        routes = {route[-1]: route for route in items_of(self.window.menuBar())}
        ways = {
            name: partial(click_through, self.window.menuBar(), routes[action])
            if action in routes
            else action.trigger
            for name, action in self.window.menus.actions.items()
            if name not in ("quit", "dark")  # which `start_again` could not take back
        }
        ways["recover"] = partial(self._after_a_crash, ways["recover"])
        ways["not Unicode"] = partial(
            self._drop, {"old.csv": "feature|a|b\nMüsli|1|2\nAla|3|4"}, encoding="cp1252"
        )
        ways["extract"] = partial(self._after_an_extraction, ways["extract"])
        ways["raw_index"] = partial(self._after_an_extraction, ways["raw_index"])
        ways["assign_standard"] = partial(self._with_a_standard, ways["assign_standard"])
        ways["figures"] = partial(self._with_figures, ways["figures"])
        ways["predict"] = self._with_a_later_table
        ways["with a template"] = self._with_a_template
        ways["watch_folder"] = partial(self._after_an_extraction, ways["watch_folder"])
        ways["history"] = partial(self._with_a_history, ways["history"])
        return ways | {name: partial(self._drop, files) for name, files in AWKWARD_FILES.items()}

    def _after_a_crash(self, then):
        for title in ("Monday", "Tuesday"):
            recovery = Recovery()
            recovery.keep(session(self.window).project(), title, Home(), UNWATCHED)
            recovery.release()
        then()

    def _after_an_extraction(self, then):
        folder = self.outside.inputs / "earlier"
        md.extract(folder, folder.with_suffix(".csv"))
        settings().setValue("extract/Raw files", str(folder))
        settings().setValue("extract/Compound list", str(folder.with_suffix(".csv")))
        then()

    def _with_a_history(self, then):
        shutil.copy(self._history, path := self.outside.outputs / "lab.sqlite")
        settings().setValue("history/file", str(path))
        times = pd.date_range("2025-06-01", periods=len(self.study.samples), freq="h")
        cells = zip(self.study.samples.index, times.astype(str), strict=True)
        self.document.edit_cells(
            "Date", [Edit(sample=name, column="Acquired Time", value=at) for name, at in cells]
        )
        settle(self.window)
        then()

    @cached_property
    def _history(self):
        path = filled_history(self.outside.inputs / "lab.sqlite").path
        md.History(path, "Q-TOF", "C18").add(qc_study(5, "2025-05-05"))
        return path

    def _with_figures(self, then):
        drift = md.Panel(view="drift", feature="f03", x_low=2)
        panels = [drift, md.Panel(view="drift_gallery", tiles={"across": 1, "down": 1})]
        figures = (
            md.Figure(name="First", panels=[drift]),
            md.Figure(panels=panels, width=89, columns=1, dpi=150, colours={"ink": "#000000"}),
        )
        session(self.window).keep_figures(tuple(figure.stored() for figure in figures))
        then()

    def _with_a_standard(self, then):
        self.document.edit_cells("Mark", marking_as_standards(["f10"]))
        self.window.selection.select(features=["f03"])
        settle(self.window)
        then()

    def _with_a_later_table(self):
        review_predictions(self.window, self.study)

    def _with_a_template(self):
        save_template("Old GC", Choices(samples_in="rows"))
        self._drop(AWKWARD_FILES["unclear orientation"])

    def _drop(self, files, **form):
        folder = self.outside.inputs / "dropped"
        folder.mkdir(exist_ok=True)
        self.window.open_files(
            [save(folder / name, cells, **form) for name, cells in files.items()]
        )


def test_every_control_of_every_dialog_has_an_effect(window, outside, monkeypatch):
    bench = Bench(window, outside, monkeypatch)
    explorer = Explorer(window, bench.ways_in(), bench.start_again, bench.world)
    with dialogs_named_by_their_line():
        explorer.explore()
        faults = explorer.faults()
    assert not faults, "\n".join(faults)
