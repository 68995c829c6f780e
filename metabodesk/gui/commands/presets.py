"""Using a preset, and saving the recipe as one."""

from dataclasses import replace

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QCheckBox

from metabodesk.core.errors import MetaboDeskError
from metabodesk.gui.dialogs.naming import ask_for_name
from metabodesk.gui.shell.command import Command, always
from metabodesk.gui.shell.window import Window
from metabodesk.gui.widgets.basic import Dialog, Picker, label, styled
from metabodesk.io.project.presets import find_recipe, preset_names, preset_path, save_preset
from metabodesk.io.user_files import preset_folder

_TITLES = {
    "standard": "Standard",
    "lcms": "Untargeted LC-MS",
    "gcms": "Untargeted GC-MS",
    "targeted": "Targeted panel",
    "proteomics": "Proteomics",
    "none": "No processing",
}


def use_preset(window: Window) -> None:
    document, names, contents = window.document, Picker(), label(wrap=True)
    names.offer({name: _TITLES.get(name, name) for name in preset_names()}, "standard")
    analyses = QCheckBox("Replace my analyses too")
    analyses.setChecked(not document.recipe.analyses)

    def apply() -> None:
        preset = find_recipe(names.value)
        recipe = replace(document.recipe, steps=preset.steps)
        if analyses.isChecked():
            recipe = replace(recipe, analyses=preset.analyses)
        document.edit(f"Use the preset {names.currentText()}", recipe)

    def describe() -> None:
        try:
            titles = [step.title for step in find_recipe(names.value).steps]
        except MetaboDeskError as error:
            styled(contents, "bad").setText(str(error))
            opened.accept_button.setEnabled(False)
        else:
            styled(contents, "").setText(" → ".join(titles) or "No steps")
            opened.accept_button.setEnabled(True)
        opened.adjustSize()

    remark = label("Your exclusions and edits stay as they are.", "muted")
    opened = Dialog(window, "Use a Preset", "Use", apply, names, contents, analyses, remark)
    names.currentTextChanged.connect(describe)
    describe()


def save_as_preset(window: Window) -> None:
    def save(name: str) -> None:
        path = save_preset(name, window.document.recipe)
        window.tell(f"Saved as {path}. To share it, pass that file on.", "good")

    explanation = "Keeps the steps and analyses, without exclusions and edits."
    ask_for_name(window, "preset", explanation, preset_path, save)


def show_folder(window: Window) -> None:
    folder = preset_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise MetaboDeskError(f"{folder}: cannot be made ({error.strerror}).") from error
    QDesktopServices.openUrl(QUrl.fromLocalFile(folder))


_MENU = "File/Presets"
COMMANDS = (
    Command("use_preset", "Use a Preset…", _MENU, use_preset, 33),
    Command("save_preset", "Save as Preset…", _MENU, save_as_preset, 34),
    Command("preset_folder", "Show the Folder", _MENU, show_folder, 35, enabled=always),
)
