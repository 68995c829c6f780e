"""Whether a plain table has its samples in rows or in columns."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.wording import listing
from metabodesk.io.importing import vocabulary as words
from metabodesk.io.importing.cells.feature_table import no_intensities
from metabodesk.io.importing.layouts.base import Request
from metabodesk.io.importing.layouts.column_roles import ColumnRoles
from metabodesk.io.importing.questions import Answer, Question
from metabodesk.io.importing.sheets.joining import match_sheet
from metabodesk.io.importing.vocabulary import bare, key, type_in_name
from metabodesk.io.name_matching import without_extension

ROWS, COLUMNS = 1, -1  # where a piece of evidence puts the samples; 0 is silent
_SAMPLE_NAME = re.compile(
    r"(sample|inj|subj|patient|ctr?l|control|case|treated|wt|ko|rep)[\W_]*[0-9]|s[\W_]?[0-9]+$",
    re.I,
)
_FEATURE_NAME = re.compile(
    r"(f|ft|m|v|var|feat(ure)?|met(abolite)?|peak|compound|cpd|mz|hmdb)[\W_]*[0-9]+\b|"
    r"m[0-9.]+t[0-9]|x?[0-9]+\.[0-9]{2}|.*(ine|ate|ose|acid|itol|erol|m/z)\b|.*[0-9]:[0-9]",
    re.I,
)
_OF_FEATURES = words.FEATURE_NAMES.union(
    ("datamatrix", "protein", "proteinid", "gene", "genes", "peptide", "accession")
)


def find_orientation(request: Request, across: ColumnRoles, down: ColumnRoles) -> str:
    """Each piece of evidence has one vote, and a side needs twice as many as the other.

    The values only support or contradict the rest, since scaling can turn their evidence round.
    """
    grid = across.grid
    if not len(across.rows) or len(across.wordy) == len(across.columns):
        raise no_intensities(grid.name)
    stated = [*_by_sheets(request, across), *_by_table(across, down)]
    rows, columns = (lines[:: len(lines) // 300 + 1] for lines in (across.rows, down.rows))
    votes = Counter([*stated, _by_values(grid.numbers[np.ix_(rows, columns)])])
    for side, vote in (("rows", ROWS), ("columns", COLUMNS)):
        if vote in stated and votes[vote] >= 2 * votes[-vote]:
            return side
    doubt = f"{grid.name} could be read two ways: are its samples in rows or in columns?"
    answers = [
        Answer(f"The samples are {listing(_numeric_names(lines), 2)}", {"samples_in": side})
        for side, lines in (("rows", down), ("columns", across))
    ]
    raise Question(doubt, answers)


def _numeric_names(side: ColumnRoles) -> list[str]:
    return [side.headers[column] for column in np.setdiff1d(side.columns, side.wordy).tolist()]


def _by_sheets(request: Request, across: ColumnRoles) -> Iterator[int]:
    """A sheet's names match one side, and its headers may say what it describes."""
    naming = across.grid.columns([across.corner, *across.wordy[:3].tolist()], across.rows)
    for sheet in request.sheets:
        sides, shares = {ROWS: naming, COLUMNS: [across.names]}, {ROWS: 0.0, COLUMNS: 0.0}
        # Looking for names that are not there is slow, so the side of the sheet's length is first.
        for side in sorted(sides, key=lambda side: len(sides[side][0]) != len(sheet.rows)):
            for names in sides[side] if max(shares.values()) < 1 else ():
                if match := match_sheet(sheet, sheet.about or "sample", names, request.choices):
                    share = len(match.pairs) / max(len(names), len(sheet.rows))
                    shares[side] = max(shares[side], share)
        side = int(np.sign(shares[ROWS] - shares[COLUMNS]))
        yield from {"sample": [side, side], None: [side], "feature": [-side]}[sheet.about]


def _by_table(across: ColumnRoles, down: ColumnRoles) -> Iterator[int]:
    corner = across.headers[across.corner]
    yield from _are_samples([corner, *across.names], COLUMNS)
    yield from _are_samples(down.names, ROWS)
    has_label_row = down.columns[0] in down.wordy or key(down.names[0]) in ("label", "class")
    yield COLUMNS * (key(corner) in _OF_FEATURES)
    # `Sample` may head its row as well as its column, as MetaboAnalyst writes it.
    heads_row = has_label_row or _SAMPLE_NAME.match(across.names[-1])
    yield ROWS * (key(corner) in words.SAMPLE_IDS and not heads_row)
    yield COLUMNS * (has_label_row and not len(across.wordy))


def _are_samples(texts: Sequence[str], side: int) -> Iterator[int]:
    """`batch` stands among the features, and `m/z` among the samples. A header occurs once."""
    times = Counter(key(bare(text)) for text in (*texts[:40], *texts[40:][-10:]))
    headers = {word for word, n in times.items() if n == 1} - words.EITHER_SIDE
    yield from [-side] * min(len(headers & words.SAMPLE_WORDS), 2)
    yield from [side] * min(len(headers & words.FEATURE_WORDS - _OF_FEATURES), 2)
    some = [text for text in texts[:: len(texts) // 300 + 1] if text]
    yield side * any(type_in_name(text) for text in some if key(text) not in words.SUMMARIES)
    for is_like, vote in (
        (lambda text: without_extension(text) != text, side),
        (_SAMPLE_NAME.match, side),
        (_FEATURE_NAME.match, -side),
    ):
        yield vote * (3 * sum(bool(is_like(text)) for text in some) > len(some))


def _by_values(values: Floats) -> int:
    """Features differ by orders of magnitude, and samples far less."""
    seen = np.isfinite(values) & (values > 0)
    if min(values.shape) < 3:
        return 0
    logs = np.log(values, where=seen, out=np.zeros(values.shape))
    logs -= seen * logs.sum() / max(seen.sum(), 1)
    of_rows, of_columns = (
        np.mean(np.abs(logs.sum(axis=axis) / np.maximum(seen.sum(axis=axis), 1))) for axis in (1, 0)
    )
    return ROWS * bool(of_columns > 3 * of_rows) + COLUMNS * bool(of_rows > 3 * of_columns)
