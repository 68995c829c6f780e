"""Any table of samples by features, either way round, with or without metadata inside it."""

from collections.abc import Collection
from dataclasses import replace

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
from metabodesk.io.importing.layouts.numeric_metadata import (
    among_features,
    among_samples,
    metadata_notice,
    odd_name_notice,
)
from metabodesk.io.importing.layouts.orientation import find_orientation
from metabodesk.io.importing.vocabulary import FEATURE_SPELLINGS


def read_plain(
    request: Request, samples_in: str | None = None, listed: Collection[str] = ()
) -> FeatureTable:
    """`listed` names the features, where a template has a list of them."""
    grid, choices = request.grid, request.choices
    frame = find_headers(grid, choices)
    across, down = columns_and_rows(grid, frame)
    notices = list(frame.notices)
    samples_in = (
        choices.samples_in or samples_in or find_orientation(request, across, down, notices)
    )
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
        _reconsider_samples(request, by_sample, samples, features)
        if not listed:
            notices += _reconsider_features(request, by_feature, features, samples)
    doubtful = [by_sample.headers[line] for line in samples.doubtful]
    doubtful += [by_feature.headers[line] for line in features.doubtful]
    notices += metadata_notice(doubtful)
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
        block=measure,
        blocks=tuple(measures),
        notices=(*notices, *table.notices),
    )


def _reconsider_samples(
    request: Request, side: ColumnRoles, samples: Split, features: Split
) -> None:
    """Corrects the roles from the headers, using the sheets, the label rows and the values."""
    late = {
        column
        for column in samples.metadata
        if column > samples.data[0]
        and column not in side.wordy
        and side.keys[column] not in (*FEATURE_SPELLINGS["mz"], *FEATURE_SPELLINGS["rt"])
        and not request.choices.role(side.headers[column])
    }
    if side.grid.flipped and not late:
        return
    trusted = request.trusted({c: side.headers[c] for c in (*samples.data, *samples.metadata)})
    # A sample may be called RI or Total. But some sheets list every column, whatever it holds.
    if trusted <= late.union(samples.data):
        samples.take_back(trusted & late)
    if not side.grid.flipped:
        trusted |= _labelled(side, samples, features)
        names = {column: side.headers[column] for column in samples.data}
        samples.set_apart(among_samples(side.grid, names, np.array(features.data), trusted))


def _reconsider_features(
    request: Request, side: ColumnRoles, features: Split, samples: Split
) -> tuple[str, ...]:
    names, rows = {c: side.headers[c] for c in features.data}, np.array(samples.data)
    if among_features(side.grid, names, rows, ()) or odd_name_notice(names):
        trusted = request.trusted(names, "feature") | _labelled(side, features, samples)
        features.set_apart(among_features(side.grid, names, rows, trusted))
        if not trusted.issuperset(features.data):
            return odd_name_notice({column: names[column] for column in features.data})
    return ()


def _labelled(side: ColumnRoles, columns: Split, rows: Split) -> set[int]:
    """The columns that a row of labels describes."""
    labels = side.grid.kinds[np.array(rows.metadata, int)]
    return set(np.flatnonzero((labels > EMPTY).any(axis=0)).tolist()).intersection(columns.data)
