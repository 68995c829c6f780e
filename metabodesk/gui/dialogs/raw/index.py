"""The disk space that the index of raw files takes, and may take."""

from __future__ import annotations

from dataclasses import dataclass

from metabodesk.core.recipe.parameters import Settings, param
from metabodesk.gui.shell.window import Window
from metabodesk.gui.widgets.basic import Dialog, ElidedLabel, button, label, row
from metabodesk.gui.widgets.form import Form
from metabodesk.io.raw.index import DEFAULT_BUDGET, RawIndex

_GB = 1e9


@dataclass(frozen=True, kw_only=True)
class Budget(Settings):
    size: float = param(
        DEFAULT_BUDGET / _GB,
        "Limit",
        "Past this, the files that were opened longest ago leave the index.",
        low=0.1,
        high=100_000,
        unit="GB",
    )


def ask(window: Window) -> None:
    index = RawIndex()
    form, used = Form(Budget(size=min(max(index.budget / _GB, 0.1), 100_000))), label("", "strong")

    def show_size() -> None:
        size = index.size()
        used.setText(
            f"In use: {size / _GB:,.1f} GB" if size >= _GB else f"In use: {size / 1e6:,.1f} MB"
        )

    def empty() -> None:
        index.clear()
        show_size()

    def apply() -> None:
        assert isinstance(form.settings, Budget)
        index.set_budget(round(form.settings.size * _GB))

    about = label(
        "Each raw file is read once into an index, so that any ion can be shown at once. Clearing "
        "the index changes no raw file and no project: a file is read again when it is needed.",
        wrap=True,
    )
    show_size()
    size = row(used, None, button("Clear", empty))
    Dialog(
        window,
        "Disk space for raw files",
        "Apply",
        apply,
        about,
        ElidedLabel(str(index.folder), "muted"),
        size,
        form,
    )
