"""Any table of samples by features, either way round, with or without metadata inside it."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from metabodesk.core.wording import listing
from metabodesk.io.layouts.base import Layout, Request, filled_rightwards
from metabodesk.io.layouts.frame import find_frame
from metabodesk.io.layouts.measures import find_measures
from metabodesk.io.layouts.orientation import find_orientation
from metabodesk.io.layouts.sides import sides_of
from metabodesk.io.reading.choices import remedy
from metabodesk.io.reading.table import Block, Region, Table, chosen_block, no_intensities


def read_plain(
    request: Request, samples_in: str | None = None, listed: Collection[str] = ()
) -> Table:
    """`listed` names the features, where a template has a list of them."""
    grid, choices = request.grid, request.choices
    frame = find_frame(grid, choices)
    across, down = sides_of(grid, frame)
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
        columns.data[:] = measures[measure]
        columns.names.update(measures[measure])
        notices.append(f"Of {listing(measures)}, {measure} was read {remedy('block')}.")
    if not samples.data or not features.data:
        raise no_intensities(grid.name)
    doubtful = [by_sample.headers[line] for line in samples.doubtful]
    doubtful += [by_feature.headers[line] for line in features.doubtful]
    if doubtful:
        notices.append(
            f"Read as metadata, not as intensities: {listing(doubtful, 8)}."
            f" If that is wrong, give them the role 'intensity' {remedy('column')}."
        )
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


PLAIN = Layout("plain", "Plain table", read_plain)
