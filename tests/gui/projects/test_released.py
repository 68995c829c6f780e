from dataclasses import asdict

import numpy as np
import pytest

from tests.gui.driver import settle
from tests.io.project.released_files import released, stored


@pytest.mark.parametrize(
    ("name", "floating"),
    [
        ("own/from-window.mdesk", ["tested_values"]),
        ("shared/sacurine.mdesk", []),
        ("shared/mtbls290.mdesk", []),
    ],
)
def test_a_released_project_comes_back_with_its_layout(window, name, floating):
    manifest = stored(name, "project.json")
    layout, workbench = manifest["layout"], window.workbench
    window.resize(1920, 1050)  # about the size at which it was saved
    window.open_files([released(name)])
    settle(window)

    assert asdict(window.document.look).items() >= manifest["look"].items()
    assert workbench.workspace.name == layout["workspace"]
    tabs = {workspace.name: tab for workspace, tab in workbench.workspaces.items()}
    for workspace, views in layout["views"].items():
        wanted = {panel.wanted for panel in tabs[workspace].panels.values()}
        assert wanted >= set(views) - {""}
    panels = tabs[layout["workspace"]].panels.values()
    shown = {panel.view.id for panel in panels if panel.isVisible()}
    assert shown >= set(layout["views"][layout["workspace"]]) - {""}
    assert [panel.view.id for panel in panels if panel.parentWidget().isFloating()] == floating
    splitters = zip(workbench.arrangement()["splitters"], layout["desk"]["splitters"], strict=True)
    for sizes, saved in splitters:
        # As shares, since fonts and frames take a few pixels more or less.
        np.testing.assert_allclose(sizes[0] / sum(sizes), saved[0] / sum(saved), atol=0.02)
    assert not window.isWindowModified()
