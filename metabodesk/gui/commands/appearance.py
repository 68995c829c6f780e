"""The workspaces, the theme, the layout, and the names, order and colours of groups."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog, QListWidget, QListWidgetItem

from metabodesk.charts.scene import FACTOR_SHAPES, shape_columns
from metabodesk.charts.view import Workspace
from metabodesk.core.errors import MetaboDeskError
from metabodesk.gui.shell.command import Command, always, has_results
from metabodesk.gui.shell.window import Window
from metabodesk.gui.state.preferences import settings
from metabodesk.gui.widgets.basic import Dialog, Picker, button, label, row
from metabodesk.gui.widgets.theme import apply_theme, is_dark

_LEVEL, _COLOUR = Qt.ItemDataRole.UserRole, Qt.ItemDataRole.DecorationRole


def toggle_dark(window: Window) -> None:
    settings().setValue("dark", not is_dark())
    apply_theme()
    window.document.changed.emit()


def uses_rectangle(window: Window) -> bool:
    return bool(settings().value("rectangle", False, bool))


def go_to(workspace: Workspace, window: Window) -> None:
    window.workbench.visit(workspace)


def reset_layout(window: Window) -> None:
    for tab in window.workbench.workspaces.values():
        tab.reset_layout()
    window.workbench.reset_views()


def edit_groups(window: Window) -> None:
    document = window.document
    assert document.processed
    raw, column, levels = document.processed.raw, document.look.colour_by, QListWidget()
    categories = document.look.categories(raw.column(column))
    if not {category.name for category in categories} <= set(raw.labels(column)):
        raise MetaboDeskError(
            f"'{column}' holds measurements, not groups. Colour by another column."
        )
    levels.setDragDropMode(QListWidget.DragDropMode.InternalMove)
    for category in categories:
        item = QListWidgetItem(category.name, levels)
        item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
        item.setData(_LEVEL, category.name)
        item.setData(_COLOUR, QColor(category.colour))
    levels.setCurrentRow(0)

    def recolour() -> None:
        item = levels.currentItem()
        if item and (picked := QColorDialog.getColor(item.data(_COLOUR), levels)).isValid():
            item.setData(_COLOUR, picked)

    def apply() -> None:
        items = [levels.item(index) for index in range(levels.count())]
        names = {item.data(_LEVEL): item.text().strip() or item.data(_LEVEL) for item in items}
        colours = {names[item.data(_LEVEL)]: item.data(_COLOUR).name() for item in items}
        look = document.look
        document.edit(f"Rename levels of {column}", document.recipe.renaming(raw, column, names))
        order, palettes = look.order | {column: list(colours)}, look.colours | {column: colours}
        document.set_look(replace(look, order=order, colours=palettes))

    hint = label("Drag to reorder, double-click to rename.", "muted")
    foot = row(hint, None, button("Colour…", recolour))
    Dialog(window, f"Levels of {column}", "Apply", apply, levels, foot)


def colour_features(window: Window) -> None:
    document, picker = window.document, Picker()
    assert document.processed
    columns = {name: name for name in document.processed.study.features.columns.drop("label")}
    picker.offer({"": "(as each plot suggests)", **columns}, document.look.colour_features_by)

    def apply() -> None:
        document.set_look(replace(document.look, colour_features_by=picker.value))

    Dialog(window, "Colour features by", "Apply", apply, picker)


def shape_samples(window: Window) -> None:
    document, picker = window.document, Picker()
    assert document.processed
    factors = shape_columns(document.processed.raw)
    picker.offer({"": "(nothing)", **{name: name for name in factors}}, document.look.shape_by)

    def apply() -> None:
        document.set_look(replace(document.look, shape_by=picker.value))

    hint = label(f"A column with up to {len(FACTOR_SHAPES)} values, beside the colours.", "muted")
    Dialog(window, "Shape samples by", "Apply", apply, picker, hint)


_TABS = tuple(
    Command(f"go_{tab.name.lower()}", tab.value, "View", partial(go_to, tab), n, f"Ctrl+{n}")
    for n, tab in enumerate(Workspace, 1)
    if tab is not Workspace.INSPECTOR
)
COMMANDS = (
    *_TABS,
    Command(
        "groups",
        "Rename, Reorder or Recolour Groups…",
        "View",
        edit_groups,
        60,
        enabled=has_results,
        popups=("panel",),
    ),
    Command(
        "colour_features",
        "Colour Features By…",
        "View",
        colour_features,
        61,
        enabled=has_results,
        popups=("panel",),
    ),
    Command(
        "shape_samples",
        "Shape Samples By…",
        "View",
        shape_samples,
        61,
        enabled=has_results,
        popups=("panel",),
    ),
    Command(
        "rectangle",
        "Select with a Rectangle",
        "View",
        lambda w: settings().setValue("rectangle", not uses_rectangle(w)),
        62,
        checked=uses_rectangle,
        popups=("panel",),
    ),
    Command(
        "dark", "Dark Theme", "View", toggle_dark, 70, enabled=always, checked=lambda w: is_dark()
    ),
    Command("reset_layout", "Reset Layout", "View", reset_layout, 71),
)
