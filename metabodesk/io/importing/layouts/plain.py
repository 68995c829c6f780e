"""Any table of samples by features, either way round, with or without metadata inside it."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache

import numpy as np

from metabodesk.core.wording import listing
from metabodesk.io.importing.cells.feature_table import (
    Block,
    FeatureTable,
    Region,
    chosen_block,
    no_intensities,
)
from metabodesk.io.importing.cells.numbers import EMPTY
from metabodesk.io.importing.choices import remedy
from metabodesk.io.importing.layouts.base import Request, filled_rightwards
from metabodesk.io.importing.layouts.column_roles import ColumnRoles, Split, columns_and_rows
from metabodesk.io.importing.layouts.headers import find_headers
from metabodesk.io.importing.layouts.measures import find_measures
from metabodesk.io.importing.layouts.orientation import find_orientation
from metabodesk.io.importing.layouts.other_figures import (
    in_series,
    metadata_notice,
    named_as_figures,
    named_as_injections,
    unlike_the_samples,
)
from metabodesk.io.importing.vocabulary import FEATURE_SPELLINGS, SAMPLE_WORDS

_COORDINATES = (*FEATURE_SPELLINGS["mz"], *FEATURE_SPELLINGS["rt"])


def read_plain(
    request: Request, samples_in: str | None = None, listed: Collection[str] = ()
) -> FeatureTable:
    """`listed` names the features, where a template has a list of them."""
    grid, choices = request.grid, request.choices
    frame = find_headers(grid, choices)
    across, down = columns_and_rows(grid, frame)
    notices = list(frame.notices)
    samples_in = choices.samples_in or samples_in or find_orientation(request, across, down)
    # `by_sample` has a column for each sample, and `by_feature` one for each feature.
    by_sample, by_feature = (down, across) if samples_in == "rows" else (across, down)
    samples = by_sample.split("feature", choices)
    features = by_feature.split("sample", choices, listed)
    columns = samples if samples_in == "columns" else features
    measures = find_measures({column: across.headers[column] for column in columns.data})
    measure = chosen_block(list(measures), choices, grid.name) if measures else ""
    if measures:
        measured = {column for found in measures.values() for column in found}
        columns.set_apart([column for column in columns.data if column not in measured])
        columns.data[:] = measures[measure]
        columns.names.update(measures[measure])
        notices.append(f"Of {listing(measures)}, {measure} was read {remedy('block')}.")
    if not samples.data or not features.data:
        raise no_intensities(grid.name)
    if not measures and not frame.has_margins:
        _weigh(request, by_sample, "sample", samples, features)
        if not listed:
            _weigh(request, by_feature, "feature", features, samples)
    sides = ((by_sample, samples), (by_feature, features))
    notices += metadata_notice([side.headers[c] for side, split in sides for c in split.notable])
    strays = [side.headers[c] for side, split in sides for c in split.strays]
    sample_ids = by_feature.ids("sample", features.metadata, np.array(samples.data))
    feature_ids = by_sample.ids("feature", samples.metadata, np.array(features.data))
    block = Block(
        grid=by_sample.grid,
        rows=by_feature.lines("sample", features, sample_ids, feature_ids),
        columns=by_sample.lines("feature", samples, feature_ids, sample_ids),
    )
    table = request.cut(block)
    described = table.samples if samples_in == "columns" else table.features
    kept = np.flatnonzero(table.regions.columns == Region.INTENSITY).tolist()
    for row in frame.tiers:
        name = "group" if len(frame.tiers) == 1 and samples_in == "columns" else f"Row {row + 1}"
        labels = filled_rightwards(grid.row(row))
        described.setdefault(name, [labels[column] for column in kept])
        table.regions.rows[row] = Region.METADATA
    return replace(
        table,
        samples_in=samples_in,
        strays=tuple(strays),
        block=measure,
        blocks=tuple(measures),
        notices=(*notices, *table.notices),
    )


def _weigh(request: Request, side: ColumnRoles, noun: str, own: Split, other: Split) -> None:
    """Corrects what the headers suggest by the sheets, the label rows and the values.

    Each column of `side` is a `noun`. Those that stay among the strays are asked about.
    """

    @cache
    def listed() -> set[int]:
        return request.trusted({c: side.headers[c] for c in (*own.data, *own.metadata)}, noun)

    figures = named_as_figures({column: side.headers[column] for column in own.data}, noun)
    if noun == "sample":
        figures |= _stray_annotations(side, own, other, listed)
    else:
        figures |= _stray_covariates(side, own)
    late = {c for c in own.notable if c > own.data[0] and side.keys[c] not in _COORDINATES}
    # A sample may be called RI or Total. But some sheets list every column, whatever it holds.
    if late and listed() <= late.union(own.data):
        own.take_back((listed() & late).difference(side.wordy.tolist()))
    if figures:
        labels = side.grid.kinds[np.array(other.metadata, int)]
        own.set_apart(figures.difference(listed(), np.flatnonzero((labels > EMPTY).any(axis=0))))


def _stray_annotations(
    side: ColumnRoles, samples: Split, features: Split, listed: Callable[[], set[int]]
) -> set[int]:
    """Columns that stand apart from the samples, and whose values are unlike theirs too."""
    places = np.array(samples.data)
    is_stray = np.isin(places, samples.strays)
    is_named = named_as_injections([side.headers[column] for column in samples.data])
    if not is_named.all() and 2 * len(listed()) > is_named.sum():
        is_stray |= places < min(listed())
    is_stray &= ~is_named
    samples.strays[:] = places[is_stray].tolist()
    if not samples.strays:
        return set()
    values = side.grid.numbers[np.ix_(np.array(features.data), places)].T
    is_unlike = unlike_the_samples(values, ~is_stray) | np.isnan(values).all(axis=1)
    return set(places[is_stray & is_unlike].tolist())


def _stray_covariates(side: ColumnRoles, features: Split) -> set[int]:
    """Left of a column such as `sex`, numbers describe the samples too."""
    first = min(set(features.data).difference(features.strays))
    known = (c for c in features.metadata if c < first and side.keys[c] in SAMPLE_WORDS)
    last = max(known, default=-1)
    found = {column for column in features.strays if column < last}
    is_numbered = in_series([side.headers[c] for c in (*features.strays, first)])
    features.strays[:] = [
        c for c, fits in zip(features.strays, is_numbered, strict=False) if not fits
    ]
    return found.union([first] * side.is_code(first, features.data[1:]))
