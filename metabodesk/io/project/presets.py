"""The user's own presets: recipe files in one folder, beside those that ship with the program."""

from pathlib import Path

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.wording import suggestion
from metabodesk.io.output import write_text
from metabodesk.io.project.update.retarget import with_methods_of
from metabodesk.io.user_files import own_file, preset_folder


def own_presets() -> dict[str, Path]:
    """A file cannot replace a built-in preset, whose name must mean the same everywhere."""
    files = sorted(preset_folder().glob("*.toml"))
    return {file.stem: file for file in files if file.stem.lower() not in Recipe.preset_names()}


def preset_names() -> list[str]:
    return [*Recipe.preset_names(), *own_presets()]


def find_recipe(name: str) -> Recipe:
    """A built-in preset, else one of the user's, else a recipe file."""
    if name in Recipe.preset_names():
        return Recipe.preset(name)
    if name in (own := own_presets()):
        return Recipe.load(own[name])
    if not Path(name).suffix and not Path(name).is_file():
        raise MetaboDeskError(
            f"There is no preset or file '{name}'. {suggestion(name, preset_names())}"
        )
    return Recipe.load(name)


def preset_path(name: str) -> Path:
    """Where a preset of this name goes. Raises if it cannot have that name."""
    if name.lower() in Recipe.preset_names():
        raise MetaboDeskError(f"'{name}' is a built-in preset. Choose another name.")
    return own_file(preset_folder(), name, "preset")


def save_preset(name: str, recipe: Recipe) -> Path:
    """Without the edits and exclusions, which belong to one study."""
    write_text(with_methods_of(recipe, Recipe()).to_toml(), path := preset_path(name))
    return path
