"""The folder for what a user keeps from one study to the next: presets and import templates."""

import os
from pathlib import Path

from metabodesk.core.errors import MetaboDeskError


def preset_folder() -> Path:
    """A facility can point METABODESK_PRESETS at a folder that everyone shares."""
    from platformdirs import user_config_path

    if shared := os.environ.get("METABODESK_PRESETS"):
        return Path(shared)
    return user_config_path("MetaboDesk", appauthor=False) / "presets"


def own_file(folder: Path, name: str, noun: str) -> Path:
    """Raises if no file can have this name."""
    if not 0 < len(name) <= 60 or not all(letter.isalnum() or letter in "_-+ " for letter in name):
        raise MetaboDeskError(f"Name the {noun} with up to 60 letters, digits, spaces, _, + or -.")
    return folder / f"{name}.toml"
