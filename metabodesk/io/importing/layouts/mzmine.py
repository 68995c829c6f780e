"""MZmine: the full export of versions 3 and 4, and the legacy one that GNPS takes."""

from dataclasses import replace

from metabodesk.io.importing.cells.feature_table import FeatureTable
from metabodesk.io.importing.layouts.base import PerSampleHeaders, Request
from metabodesk.io.importing.vocabulary import key

_FIELDS = "status|name|m/z|RT|RT start|RT end|duration time|height|area|charge|# data points|FWHM"
_SHAPES = "tailing factor|asymmetry factor|m/z min|m/z max"
_MOBILITY = r"(?!row ).+ (?:Ion mobility(?: unit)?|CCS)"
_NAMES = (
    *("spectraldbmatchescompoundname", "compounddbidentitycompoundname"),
    *("lipidannotationslipidannotations", "manualannotationcompoundname"),
)


def _is_filled(status: str) -> bool:
    return status == "estimated"


_full = PerSampleHeaders(
    blocks={"area": r"datafile:(.+):area", "height": r"datafile:(.+):height"},
    ids=("id",),
    not_annotations=r"datafile:.*",
    gap_marks={r"datafile:(.+):feature_state": _is_filled},
)

read_legacy = PerSampleHeaders(
    marks=("row m/z",),
    blocks={
        "Peak area": r"(.+) (?:Peak|Feature) area",
        "Peak height": r"(.+) (?:Peak|Feature) height",
    },
    ids=("row ID",),
    not_annotations=rf"(?!row ).+ (?:Peak|Feature) (?:{_FIELDS}|{_SHAPES})|{_MOBILITY}",
    gap_marks={r"(.+) (?:Peak|Feature) status": _is_filled},
)


def read(request: Request) -> FeatureTable | None:
    """A feature's name is MZmine's preferred one, or else the first that any search gave it."""
    if not (table := _full(request)):
        return None
    columns = {key(h): c for h, c in table.features.items() if not request.choices.role(h)}
    found = [columns.get("preferredannotationcompoundname", [""] * len(table.feature_ids))]
    found += [cells for word, cells in columns.items() if word in _NAMES]
    names = [next(filter(None, cells), "") for cells in zip(*found, strict=True)]
    return replace(table, features={"name": names} | table.features)
