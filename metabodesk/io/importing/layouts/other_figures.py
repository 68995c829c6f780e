"""Tells numbers that describe the features or the samples from the intensities beside them."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.wording import listing
from metabodesk.io.importing.choices import remedy
from metabodesk.io.importing.vocabulary import (
    SUMMARIES,
    declared_type,
    key,
    type_in_name,
    unnumbered,
)
from metabodesk.io.name_matching import without_extension

_MOST_FEATURES = 300  # that are compared
_FAR = np.log(30)
# Not SD, CV, RT or ppm: those also name diets, mice, temperatures and doses.
_BESIDE = {
    "sample": re.compile(
        r"(?<![a-z])(mean|average|avg|median|st(an)?d(ard)?.?dev(iation)?|rsd|score|"
        r"[pq].?val(ue)?|log0?.?fc|fold.?change)(?![a-z])",
        re.I,
    ),
    "feature": re.compile(
        r"(?<![a-z])(dose|dosage|age|bmi|weight|volume|dilution|time(point)?|hours?|days?|weeks?|"
        r"months?|years?|visit|order|batch|replicate|score|temperature|passage)(?![a-z])|"
        r"\((mg|kg|mmhg|cm)\)",
        re.I,
    ),
}
_SPREAD = re.compile(r"(?<![a-z])(sd|sem?|std|cv)(?![a-z])", re.I)


def metadata_notice(headers: Collection[str]) -> tuple[str, ...]:
    sentence = (
        f"Read as metadata, not as intensities: {listing(headers, 8)}."
        f" If that is wrong, give them the role 'intensity' {remedy('column')}."
    )
    return (sentence,) if headers else ()


def named_as_figures(names: Mapping[int, str], noun: str) -> set[int]:
    """`Mean KO` and `SD KO` among samples, or `Dose` among features; unless most are named so."""
    pattern = _BESIDE[noun]
    stems = unnumbered(names.values())
    fitting = {stem for stem in set(stems) if pattern.search(stem) or key(stem) in SUMMARIES}
    found = {column for column, stem in zip(names, stems, strict=True) if stem in fitting}
    found = {c for c in found if without_extension(names[c]) == names[c].strip()}
    if not 0 < 2 * len(found) < len(names):
        return set()
    subjects = {pattern.sub("", names[column]) for column in found}
    return found | {
        c for c, name in names.items() if _SPREAD.search(name) and _SPREAD.sub("", name) in subjects
    }


def in_series(names: Collection[str]) -> Mask:
    """Those that are numbered like another, as `KO_1` and `KO_2` are."""
    stems = unnumbered(names)
    times = Counter(stems)
    return np.array(["0" in stem and times[stem] > 1 for stem in stems], bool)


def named_as_injections(names: Collection[str]) -> Mask:
    """A blank or a failed injection has odd values too, so its name must speak for it."""
    found = in_series(names)
    for place, name in enumerate(names):
        found[place] = (
            found[place]
            or without_extension(name) != name
            or bool(type_in_name(name) or declared_type(name))
        )
    return found


def unlike_the_samples(values: Floats, usual: Mask) -> Mask:
    """The rows of `values` that are unlike the `usual` ones, which are similar and correlate."""
    table = pd.DataFrame(values[:, :: values.shape[1] // _MOST_FEATURES + 1].T)
    logs = pd.DataFrame(np.log(table.abs().where(table != 0)))
    profile = logs.loc[:, usual].median(axis=1)
    shift = logs.sub(profile, axis=0).median()
    # A much larger column is another figure only next to ratios; otherwise it is a strong sample.
    is_far = (shift < -_FAR) | ((shift > _FAR) & (profile.dropna().median() < np.log(100)))
    with np.errstate(invalid="ignore", divide="ignore"):
        agreement = logs.loc[:, logs.count() >= 20].corrwith(profile).reindex(logs.columns)
    unrelated = (agreement < 0.3) & (agreement[usual].dropna().median() > 0.8)
    is_negative = (table < 0).sum() > table.count() / 10
    has_sizes = is_negative[usual].mean() <= 0.3  # centred values have none to compare
    found: Mask = (is_far | unrelated | is_negative).to_numpy() & has_sizes
    return found
