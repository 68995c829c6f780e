"""Appends a batch to a study."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.assays import one_assay
from metabodesk.core.recipe.edits import apply_edits
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.study.amounts import BATCH_LEVEL, CONCENTRATION, Nominal, is_panel
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing, natural_key, numbered
from metabodesk.io.combining import assay_notices, with_assay, with_feature_ids
from metabodesk.io.name_matching import match_names
from metabodesk.io.project.update.assays import in_one_assay
from metabodesk.io.project.update.feature_matching import Tolerances, match_features
from metabodesk.io.project.update.known_amounts import (
    check_compounds,
    in_columns_of,
    with_own_amounts,
)
from metabodesk.io.project.update.retarget import Update, uncovered_edits


def append_batch(
    whole: Study, recipe: Recipe, new: Study, tolerances: Tolerances, assay: str = ""
) -> Update:
    """The study keeps its ids, so the recipe stays as it is."""
    old, new = in_one_assay(whole, assay, new)
    if new.scale != old.scale:
        raise MetaboDeskError(
            f"The study is on the {old.scale.name} scale and the new batch on the "
            f"{new.scale.name} scale. Import both on the same one."
        )
    if _repeats_injections(old, new):
        raise MetaboDeskError(
            "The new table holds study samples or values that this study already has. "
            "If it covers the whole run, use it to replace the table."
        )
    matching = match_features(old.features, new.features, tolerances)
    if not matching.new_ids:
        raise MetaboDeskError(
            "No feature of the new batch matches one of this study, by id or by m/z and retention "
            "time. Widen the tolerances, or align all batches together and replace the table."
        )
    changes = [f"New: {count(len(new.samples), 'injection')} ({listing(new.samples.index)})."]
    edits = one_assay(whole, recipe, assay)[1].edits
    edited = apply_edits(old, edits, ()).study
    old_ids = {after: before for before, after in matching.new_ids.items()}
    extra = new.features[~new.features.index.isin(list(old_ids))]
    extra_ids = _unused(extra.index, old.features.index)
    features = pd.concat([old.features, extra.rename(index=extra_ids)])
    new_ids = old_ids | extra_ids
    new = with_feature_ids(new, lambda name: new_ids.get(name, name))
    check_compounds(edited, new, changes)
    if is_quantified := is_panel(edited) or is_panel(new):
        new = in_columns_of(edited, new, changes)
    samples = _joined_samples(old, edited, new, changes)
    columns = features.index.get_indexer(new.features.index)
    n, p = old.values.shape

    def stacked(above: NDArray[Any], below: NDArray[Any], gap: float = np.nan) -> NDArray[Any]:
        both = np.full((len(samples), len(features)), gap, above.dtype)
        both[:n, :p], both[n:, columns] = above, below
        return both

    values, origin = stacked(old.values, new.values), stacked(old.origin, new.origin, 0)
    measures = {
        name: pd.DataFrame(
            stacked(old.measure(name).to_numpy(), new.measure(name).to_numpy()),
            samples.index,
            features.index,
        )
        for name in {**old.measures, **new.measures}
    }

    changes += [f"In both: {count(len(old_ids), 'feature')}.", *matching.remarks]
    absent = old.features.index.difference(list(matching.new_ids), sort=False)
    for names, where in ((list(absent), "study"), (list(extra_ids.values()), "new batch")):
        if names:
            changes.append(
                f"Only in the {where}, and left missing in the other injections: "
                f"{count(len(names), 'feature')} ({listing(names)})."
            )
    listed = dict.fromkeys(old.not_acquired + new.not_acquired)
    arrived = match_names(list(listed), samples.index.tolist())
    study = replace(
        Study.from_arrays(values, samples, features, scale=old.scale, origin=origin),
        measures=measures,
        notices=tuple(dict.fromkeys(old.notices + new.notices)),
        sources=tuple(dict.fromkeys(old.sources + new.sources)),
        not_acquired=tuple(name for name in listed if name not in arrived),
        awaited=new.awaited if len(new.sources) <= 1 or new.awaited is not None else old.awaited,
    )
    if is_quantified:
        study = with_own_amounts(study, edited, new, one_assay(whole, recipe, assay)[1], changes)
    study = with_assay(whole, assay, study)
    changes += [*uncovered_edits(recipe, new.samples.index), *assay_notices(study)]
    return Update(study, recipe, tuple(changes))


def _repeats_injections(old: Study, new: Study) -> bool:
    """Counting an injection twice overstates precision. Batches may share names such as QC_01."""
    shared = old.samples.index.intersection(new.samples.index)
    rows = (study.samples.index.get_indexer(shared) for study in (old, new))
    for before, after in zip(*rows, strict=True):
        seen, again = (row[row > 0] for row in (old.values[before], new.values[after]))
        if len(again) and np.isin(again, seen).mean() > 0.9:
            return True
    samples = old.samples.index[old.types == "sample"]
    return len(new.samples) > len(old.samples) and bool(len(samples) and samples.isin(shared).all())


def _joined_samples(old: Study, edited: Study, new: Study, changes: list[str]) -> pd.DataFrame:
    before, after = old.samples.copy(), new.samples.copy()
    if not (taken := sorted(set(edited.labels("batch")) - {""}, key=natural_key)):
        before["batch"], taken = "1", ["1"]
    restarts = False
    if "order" in after and not np.isnan(edited.position).all():
        last = np.nanmax(edited.position)
        if restarts := bool(after["order"].min() <= last):
            after["order"] = new.position + (last + 1 - np.nanmin(new.position))
            changes.append(f"Their injection order continues the study's, from {last + 1:g}.")
    continues = "order" in after and "order" in edited.samples and not restarts
    labels, names = new.labels("batch"), {}
    for label in sorted(set(labels), key=natural_key):
        keeps = label and (label not in taken or continues)
        names[label] = label if keeps else _next_name(max(taken, key=natural_key))
        taken.append(names[label])
    after["batch"] = [names[label] for label in labels]
    changes.append(f"Their batch is {listing(names.values())}.")
    ids = _unused(after.index, before.index)
    if renamed := [fresh for name, fresh in ids.items() if fresh != name]:
        changes.append(f"Renamed, since the study has their ids already: {listing(renamed)}.")
    lacking = [str(column) for column in before if column not in (*after, BATCH_LEVEL)]
    if is_panel(new) and (Nominal.of(new).values > 0).any():
        lacking = [column for column in lacking if not re.match(CONCENTRATION, column, re.I)]
    if lacking:
        changes.append(f"They have no {listing(lacking)} yet: fill that in, in the Samples table.")
    return pd.concat([before.astype(object), after.rename(index=ids).astype(object)])


def _next_name(last: str) -> str:
    """One that sorts after `last`: `plate 9` gives `plate 10`."""
    if found := re.fullmatch(r"(.*?)([0-9]+)", last):
        return f"{found[1]}{int(found[2]) + 1:0{len(found[2])}}"
    return f"{last} 2"


def _unused(ids: Collection[str], taken: Collection[str]) -> dict[str, str]:
    """Each id itself or, where it is taken, with a number added."""
    return dict(zip(ids, numbered([*taken, *ids])[len(taken) :], strict=True))
