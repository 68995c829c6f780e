"""Replaces a study's table, as after picking the peaks again."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.study.metadata import as_text, feature_table, sample_table
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing
from metabodesk.io.combining import assay_notices, with_assay
from metabodesk.io.project.update.assays import in_one_assay
from metabodesk.io.project.update.feature_matching import Tolerances, match_features
from metabodesk.io.project.update.retarget import Update, retargeted, uncovered_edits


def replace_table(
    whole: Study, recipe: Recipe, new: Study, tolerances: Tolerances, assay: str = ""
) -> Update:
    """The new table with its own ids. What only the old sheets said of a sample carries over."""
    old, new = in_one_assay(whole, assay, new)
    matching = match_features(old.features, new.features, tolerances)
    # A table that comes without the old sheets has only guesses for types, batches and order.
    sheets_stay = len(new.sources) <= 1 < len(old.sources)
    samples = _merged(new.samples, old.samples, old_wins=sheets_stay)
    annotations = old.features.loc[list(matching.new_ids)].rename(index=matching.new_ids)
    annotations = annotations.drop(columns=new.features.columns, errors="ignore")
    features = new.features.join(annotations)
    if "name" in annotations:
        features["label"] = features["name"].fillna(features["label"])
    study = replace(
        new,
        samples=sample_table(samples),
        features=feature_table(features),
        sources=new.sources + (old.sources[1:] if sheets_stay else ()),
    )
    # A repair is on the scale of the old table, which the new one need not share.
    repairs = [repair for repair in recipe.repairs if repair.feature in old.features.index]
    recipe = replace(recipe, repairs=tuple(r for r in recipe.repairs if r not in repairs))
    joined, others = with_assay(whole, assay, study), whole.features.index.drop(old.features.index)
    same = [{name: name for name in ids} for ids in (joined.samples.index, others)]
    moved, remarks = retargeted(recipe, same[0], same[1] | matching.new_ids)
    remarks += [f"Dropped: {count(len(repairs), 'repair')} of the old values."] * bool(repairs)
    added = study.samples.index.difference(old.samples.index, sort=False)
    changes = (
        *_added_and_removed(old, study, matching.new_ids),
        *matching.remarks,
        _changed_values(old, study, matching.new_ids),
        *_changed_columns(old.samples, study.samples),
        *remarks,
        *uncovered_edits(recipe, added),
    )
    return Update(joined, moved, (*changes, *assay_notices(joined)))


def _merged(new: pd.DataFrame, old: pd.DataFrame, old_wins: bool) -> pd.DataFrame:
    first, second = old.reindex(new.index).astype(object), new.astype(object)
    if not old_wins:
        first, second = second, first
    return first.combine_first(second).loc[new.index, list(dict.fromkeys([*old, *new]))]


def _added_and_removed(old: Study, new: Study, new_ids: dict[str, str]) -> Iterator[str]:
    before, after = old.samples.index, new.samples.index
    lists = [
        ("New", "injection", after[~after.isin(before)]),
        ("Gone", "injection", before[~before.isin(after)]),
        ("New", "feature", new.features.index.difference(list(new_ids.values()), sort=False)),
        ("Gone", "feature", old.features.index.difference(list(new_ids), sort=False)),
    ]
    for word, noun, names in lists:
        if len(names):
            yield f"{word}: {count(len(names), noun)} ({listing(names)})."


def _changed_values(old: Study, new: Study, new_ids: dict[str, str]) -> str:
    shared = old.samples.index.intersection(new.samples.index)
    if shared.empty or not new_ids:
        return "The two tables have no value in common. Check that this is the same study."
    before, after = (
        study.linear(
            np.ix_(
                study.samples.index.get_indexer(shared),
                study.features.index.get_indexer(pd.Index(list(ids))),
            )
        )
        for study, ids in ((old, new_ids), (new, new_ids.values()))
    )
    changed = int((~np.isclose(before, after, rtol=1e-9, atol=0, equal_nan=True)).sum())
    return f"Changed: {changed:,} of the {count(before.size, 'value')} that both tables hold."


def _changed_columns(old: pd.DataFrame, new: pd.DataFrame) -> Iterator[str]:
    shared = old.index.intersection(new.index)
    for column in new:
        if column not in old:
            yield f"New: the sample column '{column}'."
            continue
        before, after = (table[column].loc[shared].map(as_text) for table in (old, new))
        if len(differing := shared[before.to_numpy(object) != after.to_numpy(object)]):
            yield f"Changed: '{column}' of {listing(differing)}."
