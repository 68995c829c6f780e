"""The Plan menu. Its dialogs are imported when they are first wanted."""

from functools import partial
from importlib import import_module

from metabodesk.gui.shell.command import Command, always
from metabodesk.gui.shell.window import Window

_DIALOGS = (
    ("run_order", "Run Order…", "run_order", "RunOrderDialog", 10),
    ("power", "Power and Sample Size…", "questions", "PowerDialog", 11),
    ("simulate", "Simulate a Study…", "questions", "SimulationDialog", 20),
    ("trial", "Try the Recipe on Known Truth…", "questions", "TrialDialog", 21),
)


def _open(module: str, name: str, window: Window) -> None:
    getattr(import_module(f"metabodesk.gui.dialogs.planning.{module}"), name)(window).open()


COMMANDS = tuple(
    Command(id, title, "Plan", partial(_open, module, name), rank, enabled=always)
    for id, title, module, name, rank in _DIALOGS
)
