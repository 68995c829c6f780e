from PySide6.QtWidgets import QComboBox, QLineEdit, QPushButton

import metabodesk as md
from metabodesk.core.recipe.edits import Exclusion
from tests.gui.driver import open_dialog


def test_a_preset_is_saved_and_used_again_and_the_users_work_stays(desk, tmp_path, monkeypatch):
    monkeypatch.setenv("METABODESK_PRESETS", str(tmp_path))
    (tmp_path / "broken.toml").write_text("[[step]")
    document = desk.document
    document.edit("Exclude", document.recipe.excluding([Exclusion(sample="qc06")]))
    mine = document.recipe

    def answer(command, kind, text):
        desk.run(command)
        dialog = open_dialog(desk)
        field = dialog.findChild(kind)
        (field.setText if kind is QLineEdit else field.setCurrentText)(text)
        (button,) = (button for button in dialog.findChildren(QPushButton) if button.isDefault())
        allowed = button.isEnabled()
        button.click() if allowed else dialog.reject()
        return allowed

    assert not answer("save_preset", QLineEdit, "standard")
    assert answer("save_preset", QLineEdit, "Mine")
    assert not answer("use_preset", QComboBox, "broken")
    assert answer("use_preset", QComboBox, "Proteomics")
    assert document.recipe.steps == md.Recipe.preset("proteomics").steps
    assert (document.recipe.exclusions, document.recipe.analyses) == (
        mine.exclusions,
        mine.analyses,
    )
    assert answer("use_preset", QComboBox, "Mine")
    assert document.recipe == mine
