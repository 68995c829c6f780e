"""LipidSearch's alignment result."""

from metabodesk.io.importing.layouts.base import PerSampleHeaders

read = PerSampleHeaders(
    marks=("LipidIon",),
    blocks={name: rf"{name}\[(.+)\]" for name in ("Area", "MainArea", "Height")},
    ids=("LipidIon",),
    not_annotations=r".*\[.*\]",
    meanings={"lipidion": "name"},
)
