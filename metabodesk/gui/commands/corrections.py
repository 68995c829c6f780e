"""One click compares the corrections."""

from __future__ import annotations

from metabodesk.core.analyses.quality.corrections.compare_corrections import CompareCorrections
from metabodesk.gui.shell.command import Command
from metabodesk.gui.shell.window import Window


def compare_corrections(window: Window) -> None:
    document = window.document
    if analysis := document.analysis_for([CompareCorrections]):
        document.activate(analysis)
    else:
        document.add_analysis(CompareCorrections(optional=True))


COMMANDS = (
    Command(
        "compare_corrections",
        "Compare Corrections",
        "Data",
        compare_corrections,
        39,
        toolbar="right",
    ),
)
