"""The files that released versions wrote, and what they hold, read without MetaboDesk."""

import json
import tomllib
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from tests.support import SHARED, shared

OWN = Path(__file__).with_name("released")


def names(pattern, *real):
    """The project's own files, and the real ones. Those named here skip where they are absent."""
    found = {*real, *(path.name for path in SHARED.glob(f"released/{pattern}"))}
    own = sorted(f"own/{path.name}" for path in OWN.glob(pattern))
    assert own, f"no {pattern} in {OWN}"
    return [*own, *sorted(f"shared/{name}" for name in found)]


def released(name):
    place, file = name.split("/")
    return OWN / file if place == "own" else shared("released", file)


def stored(name, member):
    with ZipFile(released(name)) as archive, archive.open(member) as file:
        return {".json": json.load, ".toml": tomllib.load, ".npy": np.load}[Path(member).suffix](
            file
        )
