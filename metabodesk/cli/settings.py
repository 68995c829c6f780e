"""Declared parameters as command-line options."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from metabodesk.cli.import_options import import_choices
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.parameters import Parameter, Settings, parameters
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.study.metadata import as_text
from metabodesk.io.importing.reader import read
from metabodesk.io.importing.saved_choices import save_template, with_template
from metabodesk.io.project.log import changes
from metabodesk.io.project.presets import find_recipe
from metabodesk.io.project.project_file import Project, is_project, load_project
from metabodesk.io.project.update.retarget import with_methods_of

S = TypeVar("S", bound=Settings)


def add_settings(
    parser: ArgumentParser, owner: type[Settings], title: str, *, without: str = ""
) -> None:
    group = parser.add_argument_group(title, argument_default=SUPPRESS)
    for name, parameter in parameters(owner).items():
        if name == without:
            continue
        option, usual = _option(name), parameter.written(parameter.default)
        usual = ",".join(usual) if parameter.many else as_text(usual)
        help = f"{parameter.label}{f' ({parameter.unit})' * bool(parameter.unit)}. {parameter.help}"
        if parameter.type is bool:
            group.add_argument(option, action="store_true", help=help)
            continue
        help += f" Choose from {', '.join(parameter.choices)}." * bool(parameter.choices)
        help += f" (default: {usual})" * bool(usual)
        word = {int: "N", float: "X"}.get(parameter.type, "NAME") + ",..." * parameter.many
        convert = partial(_value, parameter)
        group.add_argument(option, type=convert, metavar=word, help=help.replace("%", "%%"))


def settings_from(options: Namespace, owner: type[S], **implied: Any) -> S:
    """An option that would have no effect beside the others is refused, not ignored."""
    given = {name: value for name, value in vars(options).items() if name in parameters(owner)}
    settings = owner(**implied | given)
    for name in given:
        for other, values in parameters(owner)[name].when.items():
            if (value := getattr(settings, other)) not in values:
                raise MetaboDeskError(
                    f"{_option(name)} has no effect here ({other}: {value.replace('_', ' ')}). "
                    "Leave it out."
                )
    return settings


def recipe_named(name: str) -> Recipe:
    return load_project(name).recipe if is_project(name) else find_recipe(name)


def add_pilot_arguments(parser: ArgumentParser, otherwise: str) -> None:
    help = f"the pilot study: a project, or a table and its sheets (default: {otherwise})"
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help=help)
    parser.add_argument("--recipe", metavar="PRESET_OR_FILE", help="its recipe, as for run")


def project_from(files: list[Path], options: Namespace) -> Project:
    """The recipe is read first, so that a mistake in it shows before a long import."""
    first, *sheets = files
    name, choices = getattr(options, "recipe", None), import_choices(options)
    recipe = recipe_named(name) if name else None
    if misplaced := [sheet for sheet in sheets if is_project(sheet)]:
        raise MetaboDeskError(
            f"{misplaced[0]}: is a project, not a sheet. Name it alone, or after --recipe to use "
            "its steps."
        )
    if not is_project(first):
        project = Project(read(first, *sheets, **choices), Recipe())
        recipe = recipe or Recipe.default_for(project.study)
        if template := getattr(options, "save_template", None):
            print(f"Saved the import template {save_template(template, with_template(choices))}.")
    elif sheets or choices:
        raise MetaboDeskError(
            f"{first}: is a project, which takes no sheets or import options. Leave them out."
        )
    else:
        project = load_project(first)
    if recipe is None:
        return replace(project, layout={})
    if is_project(name or ""):
        recipe = with_methods_of(recipe, project.recipe)
    log = project.log + changes(project.recipe, recipe)
    return replace(project, recipe=recipe, log=log, layout={})


def _option(name: str) -> str:
    return "--" + name.replace("_", "-")


def _value(parameter: Parameter, text: str) -> Any:
    try:
        if parameter.many:
            return parameter.checked([part.strip() for part in text.split(",") if part.strip()])
        is_word = parameter.type is str or (parameter.nullable and text == parameter.unset)
        return parameter.checked(text if is_word else float(text))
    except ValueError:
        raise ArgumentTypeError(f"'{text}' must be {parameter.expectation}") from None
