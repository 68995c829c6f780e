"""Brings the manifest of a project in an earlier format up to date, one format at a time."""

from collections.abc import Callable
from typing import Any

Manifest = dict[str, Any]


def _from_1(manifest: Manifest) -> Manifest:
    """Format 1 had one order for all features. So even tables that were combined are one assay."""
    return {"measures": [], **manifest, "assays": []}


_FROM: dict[int, Callable[[Manifest], Manifest]] = {1: _from_1}
FORMAT = max(_FROM) + 1


def migrated(manifest: Manifest) -> Manifest:
    for earlier in range(manifest["format"], FORMAT):
        manifest = _FROM[earlier](manifest) | {"format": earlier + 1}
    return manifest
