"""Asks for a folder of raw files and a list of compounds, and opens their areas as a study."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QGridLayout

from metabodesk.charts.view import Workspace
from metabodesk.core.progress import Progress
from metabodesk.core.recipe.parameters import Settings, param
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.wording import count
from metabodesk.gui.shell.file_dialogs import ask_for_file, ask_for_folder
from metabodesk.gui.shell.window import Window
from metabodesk.gui.state.preferences import settings
from metabodesk.gui.state.worker import Lane
from metabodesk.gui.widgets.basic import Dialog, ElidedLabel, button, label, styled
from metabodesk.gui.widgets.form import Form
from metabodesk.io.raw.extraction import extract
from metabodesk.io.raw.linking import Linked, link, match_files

_FOLDER, _COMPOUNDS, _SHEET = "Raw files", "Compound list", "Sample sheet (optional)"


@dataclass(frozen=True, kw_only=True)
class Search(Settings):
    ppm: float | None = param(
        None,
        "Mass tolerance",
        "To each side of an m/z. Automatic is 15 ppm, or 0.3 Da at unit resolution.",
        low=0.1,
        high=10_000,
        unit="ppm",
        unset="automatic",
    )
    rt_window: float | None = param(
        None,
        "Time window",
        "How far from its listed time a peak is sought. Automatic is 0.5 minutes for narrow peaks.",
        low=0.01,
        high=1000,
        unit="min",
        unset="automatic",
    )


def ask(window: Window) -> None:
    def start(folder: Path, compounds: Path, sheets: list[Path], search: Search) -> None:
        work = partial(_extract, folder, compounds, sheets, search)
        window.worker.submit("extract", work, partial(_open, window, folder), lane=Lane.BACKGROUND)

    purpose = "Makes a table of peak areas from a folder of mzML, mzXML or netCDF files."
    ask_what_to_extract(window, "Extract compounds", "Extract", purpose, start)


def ask_what_to_extract(
    window: Window,
    title: str,
    verb: str,
    purpose: str,
    then: Callable[[Path, Path, list[Path], Search], object],
) -> None:
    # A laboratory extracts the same list from run after run.
    last = {name: str(settings().value(f"extract/{name}", "")) for name in (_FOLDER, _COMPOUNDS)}
    chosen = {name: Path(path) for name, path in last.items() if path}
    form, grid = Form(Search()), QGridLayout()

    def offer(place: int, name: str, choose: Callable[[Window, str], Path | None]) -> None:
        shown = ElidedLabel(chosen[name].name) if name in chosen else ElidedLabel("None", "muted")

        def pick() -> None:
            if path := choose(window, name):
                chosen[name] = path
                styled(shown, "").setText(path.name or str(path))
                opened.accept_button.setEnabled(last.keys() <= chosen.keys())

        chooser = button("Choose…", pick)
        chooser.setAccessibleName(f"Choose: {name}")
        for across, part in enumerate((label(name), shown, chooser)):
            grid.addWidget(part, place, across)

    offer(0, _FOLDER, ask_for_folder)
    offer(1, _COMPOUNDS, ask_for_file)
    offer(2, _SHEET, ask_for_file)
    grid.setColumnStretch(1, 1)

    def start() -> None:
        assert isinstance(form.settings, Search)
        for name in last:
            settings().setValue(f"extract/{name}", str(chosen[name]))
        sheets = [chosen[_SHEET]] if _SHEET in chosen else []
        then(chosen[_FOLDER], chosen[_COMPOUNDS], sheets, form.settings)

    about = label(
        f"{purpose} The list needs the columns name, mz (or formula and adduct) and rt in minutes; "
        "for SRM also product_mz.",
        wrap=True,
    )
    about.setMinimumWidth(460)
    opened = Dialog(window, title, verb, start, about, grid, form)
    opened.accept_button.setEnabled(last.keys() <= chosen.keys())


def _extract(
    folder: Path, compounds: Path, sheets: list[Path], search: Search, progress: Progress
) -> Linked:
    limits = {"ppm": search.ppm, "rt_window": search.rt_window}
    study = extract(
        folder, compounds, *sheets, **limits, da=None, progress=progress.between(0, 0.9)
    )
    return link(study, match_files(study, folder), False, progress.between(0.9, 1))


def _open(window: Window, folder: Path, linked: Linked) -> None:
    study = linked.study
    if window.open_study(study, Recipe.preset("targeted"), folder.name):
        window.document.set_raw_files(linked.files)
        window.workbench.visit(Workspace.CHROMATOGRAMS)
        sizes = count(len(study.features), "compound"), count(len(study.samples), "file")
        said = ["Extracted {} from {}.".format(*sizes), *study.notices[:3]]
        said += [f"The report lists {len(study.notices) - 3} more notices."] * (
            len(study.notices) > 3
        )
        window.tell(" ".join(said), "warn" if study.notices else "good")
