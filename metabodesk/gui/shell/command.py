"""A menu command as data."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from metabodesk.gui.shell.window import Window

MENUS = ("File", "Edit", "Data", "View", "Plan", "Help")


def has_study(window: Window) -> bool:
    return window.document.study is not None


def has_results(window: Window) -> bool:
    return window.document.is_current


def has_selection(window: Window) -> bool:
    return has_study(window) and len(window.selection) > 0


def always(window: Window) -> bool:
    return True


@dataclass(frozen=True)
class Command:
    """`run` may raise MetaboDeskError, whose message the window then shows."""

    id: str
    title: str
    menu: str  # one of MENUS, `File/Export` for a submenu, or empty for none
    run: Callable[[Window], object]
    rank: int = 50  # its place in menus; a line separates each ten
    shortcut: str = ""
    enabled: Callable[[Window], bool] = has_study
    checked: Callable[[Window], bool] | None = None
    toolbar: Literal["", "left", "right"] = ""  # with the icon in resources/icons that has its id
    popups: tuple[Literal["panel", "grid"], ...] = ()  # the right-click menus that offer it
    keywords: str = ""  # by which Find Anything finds it too
