"""MetaboScape: the bucket table and the export for GNPS."""

import re

from metabodesk.io.importing.cells.feature_table import FeatureTable
from metabodesk.io.importing.layouts.base import Request, text_columns, trailing_samples
from metabodesk.io.importing.vocabulary import FEATURE_WORDS, best, key

_ANNOTATION = re.compile(
    r"(?:δ|delta)(?:rt|mz|ccs|mob).*|ccs[aå][2²]|mob(?:1k0)?|.*(?:max|mean)intensity|msigma|msms(?:score)?|"
    r"aq|aqdetails|include|boxplot|flags|ions?|allions|annotations|annotationsource|sharedname|"
    r"featureid|bucketlabel|sigmascore|namemetaboscape|1k0"
)


def _is_annotation(header: str) -> bool:
    return key(header) in FEATURE_WORDS or bool(_ANNOTATION.fullmatch(key(header)))


def read(request: Request) -> FeatureTable | None:
    grid = request.grid
    marks = (("FEATURE_ID", "RT", "PEPMASS"), ("m/z meas.",), ("Bucket label", "RT"))
    rows = (grid.find_row(*headers) for headers in marks)
    if (header := next((row for row in rows if row is not None), None)) is None:
        return None
    headers, wordy = grid.row(header), text_columns(grid, grid.rows_after(header))
    # Samples are the trailing columns; statistics that MetaboScape puts after them are skipped.
    plain = [c for c in grid.used_columns.tolist() if not (wordy[c] or _is_annotation(headers[c]))]
    known = [c for c in range(max(plain, default=0)) if _is_annotation(headers[c])]
    ids = best(grid.keys(header), ("featureid", "bucketlabel"))
    start = max(known, default=-1) + 1
    return request.cut_samples(trailing_samples(grid, header, start, _is_annotation, ids))
