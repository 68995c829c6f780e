"""XCMS: peakTable, diffreport, and featureDefinitions beside featureValues; CAMERA's too."""

import re
from dataclasses import replace

import numpy as np

from metabodesk.io.importing.cells.feature_table import FeatureTable
from metabodesk.io.importing.layouts.base import Request, trailing_samples
from metabodesk.io.importing.vocabulary import best, key, numbered_stem
from metabodesk.io.name_matching import without_extension

_ANNOTATION = re.compile(
    r"ms_level|peakidx|isotopes|adduct|pcgroup|metlin|anova|maxint|featureidx|feature_?group|"
    r"adducts|peakgroup|usernotes|"
    r"(mean|sd)[0-9]|.*_(mean|sd)",
    re.IGNORECASE,
)


def read(request: Request) -> FeatureTable | None:
    grid = request.grid
    if (header := grid.find_row("mzmin", "rtmin", "npeaks")) is None:
        return None
    keys, headers, first = grid.keys(header), grid.row(header), int(grid.used_columns[0])
    rows = grid.rows_after(header)
    rows = rows[np.isfinite(grid.numbers[rows, keys["mzmin"]])]
    # A class's column counts its samples that have a peak, so together they cannot pass npeaks.
    start, left = keys["npeaks"] + 1, grid.numbers[rows, keys["npeaks"]]
    for column in grid.used_columns[grid.used_columns >= start].tolist():
        counts = grid.numbers[rows, column]
        is_sample = not counts.any() and _is_like_a_sample(headers[column], headers)
        if is_sample or not (np.all((counts == counts.round()) & (counts <= left))):
            break
        start, left = column + 1, left - counts
    ids = best(keys, ("name", "featureid", "rownames"))
    if ids is None and not re.match("mz|rt", key(headers[first])):
        ids = first
    block = trailing_samples(grid, header, start, _ANNOTATION.fullmatch, ids)
    if not block.columns.data:  # featureValues was put first
        end = min(column for word, column in keys.items() if re.match("mz|rt", word))
        later = set(headers[end:])
        block = trailing_samples(grid, header, first + 1, later.__contains__, ids)
    # XCMS Online, which adds `updown`, writes minutes.
    return replace(request.cut_samples(block), rt_unit="minutes" if "updown" in keys else "seconds")


def _is_like_a_sample(name: str, headers: list[str]) -> bool:
    """Only its name tells a sample without any signal from a class without any peak."""
    stem = numbered_stem(name)
    is_in_series = bool(stem) and list(map(numbered_stem, headers)).count(stem) > 1
    return is_in_series or without_extension(name) != name
