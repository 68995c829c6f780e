"""The manual's page of methods, from their declarations.

`python -m metabodesk.report.reference docs/methods.md` writes it.
"""

import inspect
import json
import sys
from collections.abc import Iterator

from metabodesk.core.recipe.analysis import Analysis
from metabodesk.core.recipe.catalogue import built_in_methods, plugins
from metabodesk.core.recipe.method import Method
from metabodesk.core.recipe.parameters import Parameter, parameters
from metabodesk.core.recipe.step import Phase, Step
from metabodesk.core.wording import listing
from metabodesk.io.output import write_text

_INTRODUCTION = """\
# Methods

Every step and analysis, under the `kind` that names it in a [recipe](command-line.md#recipes).
A parameter that a recipe leaves out takes its default. Every analysis also takes a `name` for its
tables. `python -m metabodesk.report.reference docs/methods.md` writes this page from the code.
"""


def methods_page() -> str:
    every = sorted(built_in_methods(), key=lambda method: method.kind)
    sections: dict[str, list[type[Method]]] = {
        phase.value: [step for step in every if issubclass(step, Step) and step.phase is phase]
        for phase in Phase
    }
    sections["Analyse"] = [method for method in every if issubclass(method, Analysis)]
    lines = [_INTRODUCTION, "| Stage | Kinds |", "|---|---|"]
    for title, methods in sections.items():
        lines.append(f"| {title} | {', '.join(f'[`{m.kind}`](#{m.kind})' for m in methods)} |")
    for title, methods in sections.items():
        lines += ["", f"## {title}", *(line for method in methods for line in _entry(method))]
    return "\n".join(lines) + "\n"


def plugins_page() -> str:
    """The same for the plug-ins that are installed; empty if there are none."""
    lines = []
    for plugin in plugins():
        lines += ["", f"## {plugin.name} {plugin.version}"]
        lines += ["", f"It could not be loaded: `{plugin.fault}`"] * bool(plugin.fault)
        lines += [line for method in plugin.methods for line in _entry(method)]
    return "\n".join(["# Installed plug-ins", *lines, ""]) if lines else ""


def _entry(method: type[Method]) -> Iterator[str]:
    yield from ("", f"### {method.kind}", "")
    yield f"**{method.title}.** {inspect.cleandoc(method.__doc__ or '')}"
    if method.requires:
        yield from ("", f"Needs {listing(need.name for need in method.requires)}.")
    if declared := [p for p in parameters(method).values() if p.name != "name"]:
        yield from ("", "| Parameter | Default | Meaning | Takes |", "|---|---|---|---|")
        yield from map(_row, declared)
    if method.citations:
        yield from ("", "Source: " + "; ".join(c.removesuffix(".") for c in method.citations) + ".")


def _row(parameter: Parameter) -> str:
    default = json.dumps(parameter.written(parameter.default), ensure_ascii=False)
    unit = f" ({parameter.unit})" if parameter.unit else ""
    meaning = f"*{parameter.label}{unit}.* {parameter.help}"
    cells = (f"`{parameter.name}`", f"`{default}`", meaning, parameter.expectation)
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


if __name__ == "__main__":
    write_text(methods_page(), sys.argv[1])
