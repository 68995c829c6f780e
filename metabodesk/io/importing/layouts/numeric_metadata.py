"""Finds numeric metadata columns with unknown headers, next to the intensities."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import takewhile

import numpy as np
import pandas as pd

from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.wording import listing
from metabodesk.io.importing.cells.grid import CellGrid
from metabodesk.io.importing.choices import remedy
from metabodesk.io.importing.sheets.name_matching import without_extension
from metabodesk.io.importing.vocabulary import declared_type, numbered_stem, type_in_name

_EDGE = 40  # columns at either end
_MOST_ROWS = 300
_FAR = np.log(30)
# Not SD, CV, RT or ppm: those also name diets, mice, temperatures and doses.
_OF_FEATURES = re.compile(
    r"(?<![a-z])(mean|average|avg|median|st(an)?d(ard)?.?dev(iation)?|rsd|score|[pq].?val(ue)?|"
    r"log2?.?fc|fold.?change)(?![a-z])|^peak.area$",
    re.I,
)
_SPREAD = re.compile(r"(?<![a-z])(sd|sem?|std|cv)(?![a-z])", re.I)
_OF_SAMPLES = re.compile(
    r"(?<![a-z])(dose|dosage|age|bmi|weight|volume|dilution|time(point)?|hours?|days?|weeks?|"
    r"months?|years?|visit|order|batch|replicate|score|temperature|passage)(?![a-z])",
    re.I,
)


def metadata_notice(headers: Collection[str]) -> tuple[str, ...]:
    sentence = (
        f"Read as metadata, not as intensities: {listing(headers, 8)}."
        f" If that is wrong, give them the role 'intensity' {remedy('column')}."
    )
    return (sentence,) if headers else ()


def among_samples(
    grid: CellGrid, names: Mapping[int, str], rows: Ints, trusted: Collection[int]
) -> list[int]:
    """The columns that describe the features. `trusted` are known to be samples.

    A blank or a failed injection has odd values too, so a name like a sample's protects a column.
    """
    ends, values = _ends(grid, names, rows)
    files = {c for c, name in names.items() if without_extension(name) != name.strip()}
    named = _statistics(names) - files.union(trusted)
    typed = {c for c in values if type_in_name(names[c]) or declared_type(names[c])}
    certain = (_in_series(names, values) | typed | files).union(trusted) & (set(values) - named)
    if all(end[0] in certain for end in ends):
        return sorted(named)
    blanks = {c for c in values if "blank" in (type_in_name(names[c]), declared_type(names[c]))}
    is_bounded = len(certain - blanks) >= min(4, len(values) / 3)
    is_unlike = _unlike(values, (certain if is_bounded else set(values)) - blanks or set(values))

    def is_metadata(column: int) -> bool:
        is_empty = is_bounded and np.isnan(values[column]).all() and column < min(certain)
        return column in named or bool(is_empty) or is_unlike(column)

    found = set(named)
    for end in ends:
        outer = list(takewhile(lambda column: column not in certain, end))
        found.update(filter(is_metadata, outer) if is_bounded else takewhile(is_metadata, outer))
    return sorted(found) if len(found) < len(names) - 1 else []


def among_features(
    grid: CellGrid, names: Mapping[int, str], rows: Ints, trusted: Collection[int]
) -> list[int]:
    """The columns that describe the samples. Features come in all sizes, so size tells nothing."""
    ends, values = _ends(grid, names, rows)
    certain = _in_series(names, values).union(trusted)
    named = {c for c in values if _OF_SAMPLES.search(names[c])}
    designed = {c for c in values if _has_few_levels(values[c])}
    odd = set().union(*(found for found in (named, designed) if 2 * len(found) < len(values)))
    return sorted({c for end in ends for c in takewhile((odd - certain).__contains__, end)})


def odd_name_notice(names: Mapping[int, str]) -> tuple[str, ...]:
    """`Creatinine` before `M1, M2, ...` may be a feature or a covariate; only the user knows."""
    columns = sorted(names)
    ends = [columns[:_EDGE], columns[::-1][:_EDGE]]
    near = {*ends[0], *ends[1]}
    stems = Counter(numbered_stem(names[column]) for column in near)
    stem, times = stems.most_common(1)[0]
    odd = {c for end in ends for c in takewhile(lambda c: not numbered_stem(names[c]), end)}
    if not (odd and stem and times >= 5 and times + len(odd) == len(near) > 3 * len(odd)):
        return ()
    return (
        f"Read as intensities, though named unlike the other features: "
        f"{listing([names[column] for column in sorted(odd)], 8)}. If they describe the samples, "
        f"give them the role 'metadata' {remedy('column')}.",
    )


def _statistics(names: Mapping[int, str]) -> set[int]:
    """`Mean KO`, and with it `SD KO`. Where most columns are means, they are the data."""
    found = {column for column, name in names.items() if _OF_FEATURES.search(name)}
    if not 0 < 2 * len(found) < len(names):
        return set()
    subjects = {_OF_FEATURES.sub("", names[column]) for column in found}
    return found | {
        c for c, name in names.items() if _SPREAD.search(name) and _SPREAD.sub("", name) in subjects
    }


def _ends(
    grid: CellGrid, names: Mapping[int, str], rows: Ints
) -> tuple[list[list[int]], dict[int, Floats]]:
    """The outermost columns from the left and from the right, and some values of each."""
    columns, rows = sorted(names), rows[:: len(rows) // _MOST_ROWS + 1]
    ends = [columns[:_EDGE], columns[::-1][:_EDGE]]
    return ends, {column: grid.numbers[rows, column] for end in ends for column in end}


def _in_series(names: Mapping[int, str], columns: Iterable[int]) -> set[int]:
    """Those that are numbered like another, as `KO_1` and `KO_2` are."""
    stems = {column: numbered_stem(names[column]) for column in columns}
    times = Counter(stems.values())
    return {column for column, stem in stems.items() if stem and times[stem] > 1}


def _unlike(values: Mapping[int, Floats], usual: set[int]) -> Callable[[int], bool]:
    """A test for columns unlike the samples, which have similar levels and correlate."""
    table = pd.DataFrame(dict(values))
    logs = pd.DataFrame(np.log(table.abs().where(table != 0)))
    profile = logs[sorted(usual)].median(axis=1)
    shift = logs.sub(profile, axis=0).median()
    # A much larger column is metadata only next to ratios; otherwise it is a strong sample.
    is_far = (shift < -_FAR) | ((shift > _FAR) & (profile.dropna().median() < np.log(100)))
    with np.errstate(invalid="ignore", divide="ignore"):
        enough = logs.loc[:, logs.count() >= 20]
        agreement = enough.corrwith(profile).reindex(logs.columns)
    unrelated = (agreement < 0.3) & (agreement[sorted(usual)].dropna().median() > 0.8)
    unrelated &= 2 * len(usual) > len(values)
    is_negative = (table < 0).sum() > table.count() / 10
    if is_negative[sorted(usual)].mean() > 0.3:  # centred values have no size to compare
        return lambda column: False
    return lambda column: bool(is_far[column] or unrelated[column] or is_negative[column])


def _has_few_levels(values: Floats) -> bool:
    """A few levels that all repeat, as doses do and measurements do not."""
    levels, times = np.unique(values[np.isfinite(values)], return_counts=True)
    is_even = len(levels) > 1 and 1 < times.min() >= times.max() / 4
    return bool(
        is_even and times.sum() >= max(6, len(values) / 2) and (levels * 100 % 1 == 0).all()
    )
