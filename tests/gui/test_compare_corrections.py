from PySide6.QtWidgets import QAbstractButton

import metabodesk as md
from metabodesk.charts.view import Workspace
from metabodesk.core.analyses.quality.corrections import candidates
from metabodesk.core.recipe.catalogue import step_kinds
from tests.gui.driver import settle
from tests.support import small_study


def test_one_button_compares_and_another_takes_the_advice(window, monkeypatch):
    quick = {kind: step_kinds()[kind] for kind in ("auto_correct", "qc_median")}
    monkeypatch.setattr(candidates, "correction_kinds", lambda: quick)
    window.open_study(small_study(), md.Recipe(), "Small")
    settle(window)
    window.run("compare_corrections")
    settle(window)
    assert window.workbench.workspace is Workspace.QUALITY
    panel = window.workbench.workspaces[Workspace.QUALITY].panels[0]
    (button,) = (b for b in panel.findChildren(QAbstractButton) if b.text().startswith("Use Auto"))
    button.click()
    settle(window)
    assert [step.kind for step in window.document.recipe.steps] == ["auto_correct"]
    assert panel.content.notes[0].text.startswith("Keep the recipe")
    window.run("compare_corrections")
    assert len(window.document.recipe.analyses) == 1
