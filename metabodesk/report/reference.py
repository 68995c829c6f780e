"""The manual's page of methods, from their declarations.

`python -m metabodesk.report.reference docs/methods.md` writes it.
"""

from __future__ import annotations

import inspect
import json
import sys
from collections.abc import Iterator

from metabodesk.core.recipe.catalogue import analysis_kinds, step_kinds
from metabodesk.core.recipe.method import Method
from metabodesk.core.recipe.parameters import Parameter, parameters
from metabodesk.core.recipe.step import Phase
from metabodesk.core.wording import listing
from metabodesk.io.output import write_text

_INTRODUCTION = """\
# Methods

Every step and analysis, under the `kind` that names it in a [recipe](command-line.md#recipes).
A parameter that a recipe leaves out takes its default. Every analysis also takes a `name` for its
tables. `python -m metabodesk.report.reference docs/methods.md` writes this page from the code.
"""


def methods_page() -> str:
    steps = sorted(step_kinds().values(), key=lambda step: step.kind)
    sections: dict[str, list[type[Method]]] = {
        phase.value: [step for step in steps if step.phase is phase] for phase in Phase
    }
    sections["Analyse"] = sorted(analysis_kinds().values(), key=lambda analysis: analysis.kind)
    lines = [_INTRODUCTION, "| Stage | Kinds |", "|---|---|"]
    for title, methods in sections.items():
        lines.append(f"| {title} | {', '.join(f'[`{m.kind}`](#{m.kind})' for m in methods)} |")
    for title, methods in sections.items():
        lines += ["", f"## {title}", *(line for method in methods for line in _entry(method))]
    return "\n".join(lines) + "\n"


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
