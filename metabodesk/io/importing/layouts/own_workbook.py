"""MetaboDesk's workbook for the client. Its sheet Samples is joined like any other."""

from metabodesk.io.importing.cells.feature_table import Block, FeatureTable
from metabodesk.io.importing.layouts.base import Request

BAND_OF_VALUES = "(linear scale)"  # how the title above the first injection ends
_HEADER = 2


def read(request: Request) -> FeatureTable | None:
    grid = request.grid
    if grid.used_rows[:3].tolist() != [0, 1, _HEADER]:
        return None
    starts = [column for column, text in enumerate(grid.row(0)) if text.endswith(BAND_OF_VALUES)]
    if not starts or (headers := grid.row(_HEADER))[0] != "Feature":
        return None
    samples = {column: headers[column] for column in range(starts[-1], len(headers))}
    return request.cut(Block.below(grid, _HEADER, samples, range(starts[-1]), ids=0))
