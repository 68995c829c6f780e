"""Whether a plain table has its samples in rows or in columns."""

import re
from collections.abc import Sequence

import numpy as np

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.wording import listing
from metabodesk.io.importing import vocabulary as words
from metabodesk.io.importing.cells.feature_table import no_intensities
from metabodesk.io.importing.choices import remedy
from metabodesk.io.importing.layouts.base import Request
from metabodesk.io.importing.layouts.column_roles import ColumnRoles
from metabodesk.io.importing.sheets.joining import match_sheet
from metabodesk.io.importing.sheets.name_matching import without_extension
from metabodesk.io.importing.vocabulary import bare, key, type_in_name

_SAMPLE_NAME = re.compile(
    r"(sample|inj|subj|patient|ctr?l|control|case|treated|wt|ko|rep)[\W_]*[0-9]|s[\W_]?[0-9]+$",
    re.I,
)
_FEATURE_NAME = re.compile(
    r"(f|ft|m|v|var|feat(ure)?|met(abolite)?|peak|compound|cpd|mz|hmdb)[\W_]*[0-9]+\b|"
    r"m[0-9.]+t[0-9]|x?[0-9]+\.[0-9]{2}|.*(ine|ate|ose|acid|itol|erol|m/z)\b|.*[0-9]:[0-9]",
    re.I,
)
_OF_FEATURES = ("datamatrix", "protein", "proteinid", "gene", "genes", "peptide", "accession")
_EITHER_SIDE = {"name", "class", "type", "label", "mass", "annotation"}


def find_orientation(
    request: Request, across: ColumnRoles, down: ColumnRoles, notices: list[str]
) -> str:
    """By the sheets' names; else by the words in the table; else, saying so, by its values."""
    grid = across.grid
    if not len(across.rows) or len(across.wordy) == len(across.columns):
        raise no_intensities(grid.name)
    naming = [across.corner, *across.wordy[:3].tolist()]
    if lead := _by_sheets(request, grid.columns(naming, across.rows), across.names):
        return "rows" if lead > 0 else "columns"
    lead = _by_words(across, down)
    if abs(lead) < 3:
        rows, columns = (lines[:: len(lines) // 300 + 1] for lines in (across.rows, down.rows))
        lead = 2 * lead + 3 * _by_values(grid.numbers[np.ix_(rows, columns)])
        if not lead:
            raise MetaboDeskError(
                f"{grid.name} could be read two ways: are its samples {listing(down.names, 2)} "
                f"(rows) or {listing(across.names, 2)} (columns)? Add a sample sheet, or choose "
                f"the orientation {remedy('samples_in')}."
            )
        side, names = ("rows", down.names) if lead > 0 else ("columns", across.names)
        notices.append(
            f"The samples were taken to be in {side} ({listing(names, 2)}). "
            f"If that is wrong, choose the orientation {remedy('samples_in')}."
        )
    return "rows" if lead > 0 else "columns"


def _by_sheets(request: Request, down: Sequence[Sequence[str]], across: Sequence[str]) -> int:
    """Positive for samples in rows. `down` are the columns that may name the rows."""
    lead = 0.0
    for sheet in request.sheets:
        sides, shares = {1: down, -1: [across]}, {}
        for side in (-1, 1) if len(across) == len(sheet.rows) != len(down[0]) else (1, -1):
            matches = (
                match_sheet(sheet, sheet.about or "sample", n, request.choices) for n in sides[side]
            )
            sizes = [len(m.pairs) / max(len(m.names), len(sheet.rows)) for m in matches if m]
            shares[side] = max(sizes, default=0.0)
            if list(shares.values()) == [1.0] and sheet.about == "sample":  # it could fit no better
                return side
        lead += (shares[1] - shares[-1]) * {"sample": 2, None: 1, "feature": -0.5}[sheet.about]
    return int(np.sign(lead))


def _by_words(across: ColumnRoles, down: ColumnRoles) -> int:
    """Positive for samples in rows."""
    corner = across.headers[across.corner]
    top, left = [corner, *across.names], down.names
    lead = _as_headers(top) - _as_headers(left) + _as_names(left) - _as_names(top)
    word = key(corner)
    if (
        word in (*words.FEATURE_IDS, *words.FEATURE_SPELLINGS["name"], *_OF_FEATURES)
        and word != "name"
    ):
        lead -= 3
    elif word in words.SAMPLE_IDS:  # MetaboAnalyst writes `Sample` in the corner either way
        lead += 1
    has_label_row, label_columns = down.columns[0] in down.wordy, len(across.wordy)
    if has_label_row and not label_columns:
        lead -= 2
    elif label_columns == 1 and not has_label_row:
        lead += 1
    return lead


def _as_headers(texts: Sequence[str]) -> int:
    """Headers such as `batch` run across the samples, and `m/z` across the features."""
    keys = {key(bare(text)) for text in (*texts[:40], *texts[-10:])}
    of_samples = len((keys & words.SAMPLE_WORDS) - _EITHER_SIDE)
    of_features = len((keys & words.FEATURE_WORDS) - _EITHER_SIDE)
    return 3 * (min(of_samples, 2) - min(of_features, 2)) + bool(keys & {"class", "label", "type"})


def _as_names(texts: Sequence[str]) -> int:
    """Positive for the names of samples, negative for those of features."""
    some = [text for text in texts[:: len(texts) // 300 + 1] if text]
    is_marked = any(type_in_name(text) for text in some if key(text) != "qcrsd")
    files = sum(without_extension(text) != text for text in some)
    samples = sum(bool(_SAMPLE_NAME.match(text)) for text in some)
    features = sum(bool(_FEATURE_NAME.match(text)) for text in some)
    third = len(some) / 3
    return 2 * is_marked + 4 * (files > third) + 2 * (samples > third) - 2 * (features > third)


def _by_values(values: Floats) -> int:
    """Features differ by orders of magnitude, and samples far less. Zero if that does not show."""
    seen = np.isfinite(values) & (values > 0)
    if min(values.shape) < 2 or seen.sum() < 6:
        return 0
    logs = np.log(values, where=seen, out=np.zeros(values.shape))
    logs -= seen * logs[seen].mean()
    spreads = []
    for axis in (1, 0):
        counts = seen.sum(axis=axis)
        spreads.append(np.mean(np.abs(logs.sum(axis=axis)[counts > 0] / counts[counts > 0])))
    of_rows, of_columns = spreads
    return 1 if of_columns > 2 * of_rows else -1 if of_rows > 2 * of_columns else 0
