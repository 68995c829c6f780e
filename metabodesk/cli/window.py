"""`metabodesk` without a command opens the window."""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from importlib import import_module
from pathlib import Path

from metabodesk import __version__
from metabodesk.cli import COMMANDS
from metabodesk.cli.precompile import precompiling


def main(arguments: list[str]) -> int:
    commands = "".join(f"\n  {name:<10}{summary}" for name, summary in COMMANDS.items())
    parser = ArgumentParser(
        "metabodesk",
        description="Open the window on a project, or on a feature table and its sheets.",
        epilog=f"commands, each with its own --help:{commands}",
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE")
    parser.add_argument("--example", action="store_true", help="open a simulated study")
    parser.add_argument("--self-test", action="store_true", help="check this installation")
    parser.add_argument("--version", action="version", version=f"MetaboDesk {__version__}")
    options = parser.parse_args(arguments)
    if options.self_test:
        return int(import_module("metabodesk.cli.self_test").main([]))
    from metabodesk.gui.app import launch

    with precompiling():
        return launch(options.files, example=options.example)
