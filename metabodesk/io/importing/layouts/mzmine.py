"""MZmine: the full export of versions 3 and 4, and the legacy one that GNPS takes."""

from metabodesk.io.importing.layouts.base import PerSampleHeaders

_FIELDS = "status|name|m/z|RT|RT start|RT end|duration time|height|area|charge|# data points|FWHM"
_SHAPES = "tailing factor|asymmetry factor|m/z min|m/z max"


def _is_filled(status: str) -> bool:
    return status == "estimated"


read = PerSampleHeaders(
    blocks={"area": r"datafile:(.+):area", "height": r"datafile:(.+):height"},
    ids=("id",),
    not_annotations=r"datafile:.*",
    gap_marks={r"datafile:(.+):feature_state": _is_filled},
    meanings={
        "spectraldbmatchescompoundname": "name",
        "compounddbidentitycompoundname": "name",
        "lipidannotationslipidannotations": "name",
        "manualannotationcompoundname": "name",
    },
)

read_legacy = PerSampleHeaders(
    marks=("row m/z",),
    blocks={
        "Peak area": r"(.+) (?:Peak|Feature) area",
        "Peak height": r"(.+) (?:Peak|Feature) height",
    },
    ids=("row ID",),
    not_annotations=rf"(?!row ).+ (?:Peak|Feature) (?:{_FIELDS}|{_SHAPES})",
    gap_marks={r"(.+) (?:Peak|Feature) status": _is_filled},
)
