"""Makes one study of several assays of the same samples, such as positive and negative mode."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.study.assay import ASSAY, in_assay
from metabodesk.core.study.joining import (
    differing,
    join_assays,
    own_columns,
    split_assays,
    with_sample_ids,
)
from metabodesk.core.study.metadata import as_text
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing, natural_key, numbered, suggestion
from metabodesk.io.assay_names import common_names

_SAMPLE_ID = re.compile(r"(?i)(sample|specimen|client|tube)[\W_]*(id|name|code|identifier)?")
_DESIGN_COLUMNS = ("group", "subject", "time")


def combine(*, match_by: str | None = None, same_order: bool = False, **assays: Study) -> Study:
    """Return one Study of several assays. Each is processed by itself, and analyses see them all.

    assays: The studies, each under a short name, with which its feature ids will start: `pos:M1`.
    match_by: A sample column that tells which injections are one sample; by default, their names.
    same_order: An assay without an order or batches takes those of the first.

    >>> both = md.combine(pos=md.read("table.csv", "samples.csv"), neg=md.read("table.csv"))
    >>> list(both.assays), both.values.shape
    (['pos', 'neg'], (52, 48))
    """
    if len(assays) < 2 or not all(isinstance(study, Study) for study in assays.values()):
        raise MetaboDeskError("Give two or more studies by name, as in combine(pos=…, neg=…).")
    return combined(assays, match_by, assays if same_order else ())


def combined(
    assays: Mapping[str, Study], match_by: str | None = None, in_same_order: Collection[str] = ()
) -> Study:
    (first, study), *others = assays.items()
    keys = {name: sample_keys(name, study, match_by) for name, study in assays.items()}
    keys[first] = common_names(keys[first], keys[others[0][0]])[0]
    parts = {first: with_sample_ids(as_assay(first, study), keys[first])}
    for name, study in others:
        parts[name] = with_sample_ids(as_assay(name, study), ids_among(parts, keys[name]))
        if name in in_same_order:
            parts[name] = _in_order_of(parts[first], first, parts[name])
    if match_by is None:
        _check_ids(parts)
    return checked_join(parts)


def checked_join(parts: Mapping[str, Study]) -> Study:
    """Of assays that have their ids. Raises where they cannot be of the same samples."""
    if len({part.scale for part in parts.values()}) > 1:
        raise MetaboDeskError("Tables can be combined only if all or none hold logarithms.")
    study = join_assays(parts)
    _check_samples(parts, study)
    notices = [
        notice if all(notice in other.notices for other in parts.values()) else f"{name}: {notice}"
        for name, part in parts.items()
        for notice in part.notices
    ]
    return replace(study, notices=(*assay_notices(study), *dict.fromkeys(notices)))


def as_assay(name: str, study: Study) -> Study:
    """With the assay's name before each feature id."""
    if study.assays:
        raise MetaboDeskError(f"'{name}' has several assays already. Combine them all at once.")
    if not name.strip() or ":" in name:
        raise MetaboDeskError(f"An assay cannot be named '{name}'. Use a word such as neg.")
    features = study.features.rename(columns={ASSAY: f"{ASSAY} (as given)"})
    return with_feature_ids(replace(study, features=features), lambda own: f"{name}:{own}")


def with_feature_ids(study: Study, renamed: Callable[[str], str]) -> Study:
    features = study.features.rename(index=renamed)
    if "standard" in features:  # it holds ids
        is_id = (standards := features["standard"].map(as_text)).isin(study.features.index)
        features["standard"] = features["standard"].mask(is_id, standards.map(renamed))
    measures = {key: study.measure(key).rename(columns=renamed) for key in study.measures}
    return replace(study, features=features, measures=measures)


def ids_among(parts: Mapping[str, Study], names: list[str]) -> list[str]:
    """The id of the same sample in these assays, or else a new one."""
    known = list(dict.fromkeys(name for part in parts.values() for name in part.samples.index))
    theirs, ours = common_names(known, names)
    ids = dict(zip(theirs, known, strict=True))
    fresh = iter(numbered([*known, *(name for name in ours if name not in ids)])[len(known) :])
    return [ids.get(name) or next(fresh) for name in ours]


def sample_keys(name: str, study: Study, column: str | None) -> list[str]:
    """What each injection is matched by. QCs and blanks that the column does not tell apart go by
    their names."""
    if column is None:
        return study.samples.index.tolist()
    headers = {str(header).casefold(): str(header) for header in study.samples}
    if column.casefold() not in headers:
        raise MetaboDeskError(
            f"{name} has no sample column '{column}' to match by. "
            + suggestion(column, study.samples.columns)
        )
    keys = pd.Series(study.labels(headers[column.casefold()]))
    repeats = keys.duplicated(keep=False) & (keys != "")
    if len(twice := keys[repeats & (study.types == "sample")]):
        raise MetaboDeskError(
            f"In {name}, several study samples have the {column} {listing(twice.unique(), 3)}. "
            "Match by a column in which each has a value of its own."
        )
    return numbered(keys.where(~repeats & (keys != ""), study.samples.index.to_numpy()).tolist())


def assay_notices(study: Study) -> Iterator[str]:
    """What did not match, and what keeps an assay from being corrected."""
    for name in study.assays:
        if absent := sorted(study.samples.index[~study.rows_of(name)], key=natural_key):
            yield (
                f"{name} has no injection of {count(len(absent), 'sample')}: {listing(absent, 8)}. "
                "They are kept, without its features."
            )
    if (unordered := without_order(study)) and len(unordered) < len(study.assays):
        yield (
            f"No injection order for {listing(unordered)}, so drift cannot be corrected there. "
            "Add a sheet for it, or say that the order was the same (import option --same-order)."
        )


def without_order(study: Study) -> list[str]:
    return [name for name, assay in study.assays.items() if "order" not in assay.injections]


def _in_order_of(first: Study, name: str, study: Study) -> Study:
    if "order" in study.samples:
        return study
    lent = first.samples.filter(["order", "batch"]).drop(columns=study.samples, errors="ignore")
    if not len(lent.columns):
        return study
    notice = f"Taken to have the same {listing(lent.columns)} as {name}."
    return replace(study, samples=study.samples.join(lent), notices=(*study.notices, notice))


def _check_samples(parts: Mapping[str, Study], study: Study) -> None:
    """QCs are named alike in any two studies, so it is the study samples that must match."""
    (first, reference), *others = parts.items()
    wanted = study.study_rows if study.study_rows.any() else ~study.excluded
    for name, part in others:
        elsewhere = np.any([study.rows_of(other) for other in parts if other != name], axis=0)
        if not (wanted & study.rows_of(name) & elsewhere).any():
            ours, theirs = (listing(s.samples.index[s.study_rows], 3) for s in (reference, part))
            raise MetaboDeskError(
                f"{first} and {name} cannot be combined, since they share no sample: one has "
                f"{ours}, the other {theirs}. Give the samples the same names in both, or choose "
                "a column to match them by (import option --match-by)."
            )
    _check_types(parts)
    for column in _DESIGN_COLUMNS:
        if column in own_columns(study):
            cells = study.samples.filter([in_assay(column, name) for name in parts])
            wrong = cells[differing([own for _, own in cells.items()])]
            said = listing(f"'{as_text(cell)}'" for cell in wrong.iloc[0].dropna())
            raise MetaboDeskError(
                f"The assays disagree on the {column} of {count(len(wrong), 'sample')}: "
                f"{wrong.index[0]} has {said}. Correct the sheets, or choose another column to "
                "match the samples by (import option --match-by)."
            )


def with_assay(whole: Study, name: str, part: Study) -> Study:
    """With another version of one assay. A study may be its only one."""
    return checked_join(split_assays(whole) | {name: part}) if whole.assays else part


def _check_ids(parts: Mapping[str, Study]) -> None:
    """Files that are named by their place in the run pair up, although they are other samples."""
    (first, ours), *others = ((n, part.samples[part.study_rows]) for n, part in parts.items())
    for name, theirs in others:
        for column in filter(_SAMPLE_ID.fullmatch, ours.columns.intersection(theirs.columns)):
            a, b = (table[column].dropna().map(as_text) for table in (ours, theirs))
            wrong = [s for s in a.index.intersection(b.index) if b[s] != a[s] and b[s] in a.values]
            if wrong:
                raise MetaboDeskError(
                    f"By their names, {count(len(wrong), 'injection')} would be paired with "
                    f"another sample: {wrong[0]} has the {column} {a[wrong[0]]} in {first}, "
                    f"and {b[wrong[0]]} in {name}. Match them by '{column}' "
                    "(import option --match-by)."
                )


def _check_types(parts: Mapping[str, Study]) -> None:
    """A study sample without a group may be one only for want of a sheet."""
    said = {
        name: part.samples["type"].mask((part.types == "sample") & (part.labels("group") == ""))
        for name, part in parts.items()
    }
    types = pd.DataFrame(said)
    if len(wrong := types[differing([cells for _, cells in types.items()])]):
        which = listing(f"{kind} in {name}" for name, kind in wrong.iloc[0].dropna().items())
        raise MetaboDeskError(
            f"The assays disagree on the type of {count(len(wrong), 'injection')}: "
            f"{wrong.index[0]} is {which}. Correct the sheets, or give them different names."
        )
