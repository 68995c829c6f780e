"""Doubts about rows and columns that do not belong where they stand."""

import re
from collections.abc import Iterator

import numpy as np

from metabodesk.core.wording import count, listing
from metabodesk.io.importing.cells.feature_table import Region
from metabodesk.io.importing.cells.numbers import NUMBER, TEXT
from metabodesk.io.importing.plausibility.proposal import Proposal, as_it_is
from metabodesk.io.importing.questions import Answer, Question

_LIMIT = re.compile(r"(?i)(lod|[lu]?loq|limit of|detection limit)(?![a-z])")


def second_table(found: Proposal) -> Iterator[Question]:
    """Other names in the midst of the intensities head another table."""
    if found.table.blocks:
        return
    regions = found.table.regions
    for grid, lines, across, noun in (
        (regions.grid, regions.rows, regions.columns, "row"),
        (regions.grid.T, regions.columns, regions.rows, "column"),
    ):
        data, cells = (np.flatnonzero(side == Region.INTENSITY) for side in (lines, across))
        ids = np.flatnonzero(lines == Region.ID)[:1].tolist()
        amid = data[0] + np.flatnonzero(lines[data[0] : data[-1]] == Region.METADATA)
        for line in amid[(grid.kinds[np.ix_(amid, cells)] == TEXT).all(axis=1)].tolist():
            texts, *names = grid.T.columns([line, *ids], cells)
            # Any annotation may have a text of its own in each row.
            is_like_ids = noun == "row" or regions.column_headers.get(line) == found.id_header
            if is_like_ids and len(set(texts)) == len(texts) > 1 and [texts] != names:
                place = grid.error(line, int(cells[0]), "names stand amid the intensities")
                if names and not set(texts).isdisjoint(names[0]):  # no answer could be right
                    raise grid.error(
                        line,
                        int(cells[0]),
                        f"a second table starts in this {noun}, with its names in another order. "
                        "Save each table in a file of its own.",
                    )
                yield Question(
                    f"{place} ({listing(texts, 2)}), as if this {noun} began a second table. "
                    "If so, save each table in a file of its own.",
                    [as_it_is("It is all one table", "headers")],
                    place.cell,
                )


def above_the_header(found: Proposal) -> Iterator[Question]:
    regions = found.table.regions
    if not found.table.samples_in or found.choices.header_row:
        return
    above = regions.grid.kinds[: (regions.rows > Region.IGNORED).argmax()]
    is_data = (above[:, regions.columns == Region.INTENSITY] == NUMBER).mean(axis=1) > 0.5
    if len(rows := np.flatnonzero(is_data).tolist()):
        first = max((row for row in regions.grid.header_rows if row < rows[0]), default=rows[0])
        yield Question(
            f"{found.file} has {count(len(rows), 'row')} of numbers above the header, from row "
            f"{rows[0] + 1}, which would not be read.",
            [
                as_it_is("Leave them out", "top"),
                Answer(f"Row {first + 1} is the header", {"header_row": first + 1}),
            ],
            (found.file, rows[0], int(regions.columns.argmax())),
        )


def limits(found: Proposal) -> Iterator[Question]:
    """Labs list their limits of detection among the samples, with the label in any column."""
    samples = found.samples
    for cells in (samples.ids, *samples.metadata.values()) if found.table.samples_in else ():
        is_limit = np.array([bool(_LIMIT.match(cell)) for cell in cells]) & ~samples.is_listed
        if 0 < 2 * is_limit.sum() < len(cells):
            apart = found.as_metadata(samples.named(is_limit)) * (cells is samples.ids)
            yield Question(
                f"{found.file} would have '{cells[is_limit.argmax()]}' as a sample. If it is a "
                "limit of the method, it must be left out.",
                [*apart, as_it_is("It is a sample", "limits")],
            )
