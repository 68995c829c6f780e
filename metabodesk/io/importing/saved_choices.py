"""Import templates: a lab's answers under a name, for the next file from the same instrument."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.study.study import Study
from metabodesk.core.wording import suggestion
from metabodesk.io.importing.choices import Choices
from metabodesk.io.output import write_text
from metabodesk.io.user_files import own_file, preset_folder


def template_names() -> list[str]:
    return sorted(file.stem for file in template_path("any").parent.glob("*.toml"))


def template_path(name: str) -> Path:
    return own_file(preset_folder() / "import", name, "template")


def save_template(name: str, choices: Choices) -> Path:
    options = {option: value for option, value in choices.given().items() if option != "template"}
    write_text(tomli_w.dumps(options), path := template_path(name))
    return path


def load_template(name: str) -> dict[str, Any]:
    if name not in (names := template_names()):
        raise MetaboDeskError(f"There is no import template '{name}'. {suggestion(name, names)}")
    path = template_path(name)
    try:
        options = tomllib.loads(path.read_text("utf-8-sig"))
        Choices.of(options)
    except (OSError, ValueError, TypeError, AttributeError, MetaboDeskError) as error:
        raise MetaboDeskError(f"{path}: is not an import template ({error}).") from error
    return options


def with_template(options: Mapping[str, Any]) -> Choices:
    """Import options over those of the template that they name, if any."""
    saved = load_template(options["template"]) if options.get("template") else {}
    columns = {**saved.get("columns", {}), **options.get("columns", {})}
    accept = (*Choices.of(saved).accept, *Choices.of(options).accept)
    return Choices.of({**saved, **options, "columns": columns, "accept": accept})


def options_of(study: Study) -> dict[str, Any]:
    """How a study was read from its files, as far as that is known."""
    return dict(json.loads(study.sources[0].options or "{}")) if study.sources else {}
