"""Finds the folders that ship with the code: inside an installed package, beside it in a clone."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_ROOT = _PACKAGE if (_PACKAGE / "resources" / "presets").is_dir() else _PACKAGE.parent
RESOURCES, MANUAL = _ROOT / "resources", _ROOT / "docs"
