"""What is needed to check a result or to get it again."""

import hashlib
import platform
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

from metabodesk import __version__
from metabodesk.core.engine.result import Result
from metabodesk.core.recipe.catalogue import plugins
from metabodesk.io.output import source_name
from metabodesk.io.project.log import LogEntry
from metabodesk.report.document import Block, Heading, Listing, Paragraph, shortened, text_table

_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba", "polars", "matplotlib")
_MOST_ENTRIES, _LONGEST_ENTRY = 200, 400


def software() -> str:
    parts = [f"MetaboDesk {__version__}", f"Python {platform.python_version()}"]
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            parts.append(f"{name} {version(name)}")
    parts += [f"{plugin.name} {plugin.version}" for plugin in plugins() if plugin.methods]
    return f"{', '.join(parts)}, on {platform.system()} {platform.machine()}"


def provenance_section(result: Result, log: Sequence[LogEntry]) -> Iterator[Block]:
    recipe = result.recipe.to_toml()
    files = [(source_name(source), source.sha256) for source in result.processed.source.sources]
    files.append(("recipe.toml", hashlib.sha256(recipe.encode()).hexdigest()))
    yield Heading("Provenance")
    yield Paragraph(f"{software()}. Random seed {result.recipe.seed}.")
    yield text_table(("File", "SHA-256"), files, widths=(35, 65))
    if log:
        yield Heading("Log", 3)
        if len(log) > _MOST_ENTRIES:
            yield Paragraph(f"The last {_MOST_ENTRIES} entries; the project holds all.", "lead")
        entries = [
            (entry.when, shortened(entry.text, _LONGEST_ENTRY)) for entry in log[-_MOST_ENTRIES:]
        ]
        yield text_table(("When", "What"), entries, widths=(18, 82))
    yield Listing("The recipe, with every parameter", recipe)
