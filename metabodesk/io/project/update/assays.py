"""New data for one assay of a study, and a further assay."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.assays import by_hand, only_in
from metabodesk.core.recipe.parameters import Picks, Settings, param
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.study.assay import INJECTION
from metabodesk.core.study.joining import split_assays, with_sample_ids
from metabodesk.core.study.study import Study
from metabodesk.core.wording import listing, numbered
from metabodesk.io.assay_names import assay_names
from metabodesk.io.combining import (
    as_assay,
    assay_notices,
    combined,
    ids_among,
    sample_keys,
    with_feature_ids,
)
from metabodesk.io.project.update.arrivals import with_awaited
from metabodesk.io.project.update.retarget import Update, retargeted


@dataclass(frozen=True, kw_only=True)
class SampleMatching(Settings):
    match_by: str | None = param(
        None,
        "Match samples by",
        "The column that tells which injections are one sample.",
        picks=Picks.SAMPLE_COLUMN,
        unset="their names",
    )
    same_order: bool = param(
        False, "Run in the same order", "If the new table has no order, it takes the study's."
    )


def add_assay(old: Study, recipe: Recipe, new: Study, matching: SampleMatching) -> Update:
    """Nothing is left out. An exclusion stays with the assay that it was made in."""
    given = [split_assays(study) or {"": study} for study in (old, new)]
    tables = [
        part.sources[0].path if part.sources else "" for each in given for part in each.values()
    ]
    names = [name or found for name, found in zip(chain(*given), assay_names(tables), strict=True)]
    parts = [unprefixed(name, part) for each in given for name, part in each.items()]
    names, known = numbered(names), len(given[0])
    same = names[known:] if matching.same_order else ()
    study = combined(dict(zip(names, parts, strict=True)), matching.match_by, same)
    samples: dict[str, str] = {}
    features: dict[str, str] = {}
    for before, after in zip(given[0].values(), split_assays(study).values(), strict=False):
        samples |= zip(before.samples.index, after.samples.index, strict=True)
        features |= zip(before.features.index, after.features.index, strict=True)
    moved, remarks = retargeted(recipe, samples, features)
    if not old.assays:
        own: dict[str, Any] = {
            section: tuple(only_in(target, study, names[0]) for target in targets)
            for section, targets in by_hand(moved).items()
        }
        moved = replace(moved, **own)
        if excluded := [e.sample for e in moved.exclusions if e.assay]:
            remarks.append(f"Excluded from {names[0]} only: {listing(excluded, 12)}.")
    said = (
        f"The assays will be {listing(names)}. Each is corrected in its own order, and its "
        f"feature ids start with its name, as in {study.features.index[-1]}."
    )
    return Update(study, moved, (said, *assay_notices(study), *remarks))


def unprefixed(name: str, part: Study) -> Study:
    """The reverse of `as_assay`."""
    return with_feature_ids(part, lambda own: own.removeprefix(f"{name}:")) if name else part


def in_one_assay(whole: Study, name: str, new: Study) -> tuple[Study, Study]:
    """The assay that is to change, and the new data with ids like its own."""
    if not whole.assays:
        return whole, with_awaited(whole, new)
    if name not in whole.assays or new.assays:
        raise MetaboDeskError(
            f"This study has the assays {listing(whole.assays)}. Give new data for one at a time."
        )
    parts = split_assays(whole)
    old, new = parts[name], with_awaited(parts[name], new)
    own = dict(zip(old.labels(INJECTION), old.samples.index, strict=True))
    keys = sample_keys(name, new, _matched_by(old, new))
    names = [own.get(given, key) for given, key in zip(new.samples.index, keys, strict=True)]
    return old, with_sample_ids(as_assay(name, new), ids_among(parts, names))


def _matched_by(old: Study, new: Study) -> str | None:
    """The column that the samples' ids came from."""
    ids, rows = old.samples.index[old.study_rows], old.study_rows
    columns = old.samples.columns.intersection(new.samples.columns)
    return next((name for name in columns if (old.labels(name)[rows] == ids).all()), None)
