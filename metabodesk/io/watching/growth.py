"""Takes a run's latest state into the study, and keeps the work that was done on it."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.raw.repairing import integrate_again
from metabodesk.core.raw.run_set import RunSet
from metabodesk.core.recipe.edits import Edit, Target
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.recipe.repairs import Repair
from metabodesk.core.study.metadata import as_text, sample_table
from metabodesk.core.study.study import Study
from metabodesk.core.wording import listing
from metabodesk.io.project.update.feature_matching import Tolerances, match_features
from metabodesk.io.project.update.replace import replace_table
from metabodesk.io.project.update.retarget import retargeted
from metabodesk.io.watching.feed import Delivery

_PLACE = ["batch", "order"]


@dataclass(frozen=True, eq=False)
class Growth:
    study: Study
    sentence: str  # for the log
    follow: Callable[[Recipe], Recipe] = lambda recipe: recipe  # from the study as it was
    again: tuple[str, ...] = ()  # injected again, and written over the first values
    arrived: tuple[str, ...] = ()  # those, and the new ones


def grown(old: Study | None, delivery: Delivery) -> Growth:
    new, repeats, again = delivery.study, delivery.repeats, tuple(delivery.again)
    if old is None:
        study = replace(new, samples=_as_their_firsts(new.samples, repeats))
        return Growth(study, f"Watching the run. New: {listing(new.samples.index)}.")
    new = replace(new, samples=_without_borrowed_places(new.samples, repeats))
    study = replace_table(old, Recipe(), new, Tolerances()).study
    added = study.samples.index.difference(old.samples.index, sort=False)
    samples = _as_their_firsts(
        _placed(study, added), {n: repeats[n] for n in added if n in repeats}
    )
    new_ids = match_features(old.features, new.features, Tolerances()).new_ids
    lists: dict[str, Collection[str]] = {
        "New": added,
        "Injected again": again,
        "New features": new.features.index.difference(list(new_ids.values()), sort=False),
        "Features gone": old.features.index.difference(list(new_ids), sort=False),
    }
    said = [f"{what}: {listing(names)}." for what, names in lists.items() if len(names)]
    ids = {name: name for name in samples.index}
    unchanged = {name: name for name in ids if name not in again}

    study = replace(study, samples=samples)

    @cache  # the window asks for each recipe that Undo can bring back
    def extended(repair: Repair, edits: tuple[Edit, ...]) -> Repair:
        if repair.action == "integrate" and delivery.runs:
            with suppress(MetaboDeskError):  # the watch names the injections that are left out
                return _extended(repair, study, edits, delivery.runs)
        return repair

    def follow(recipe: Recipe) -> Recipe:
        # A repair holds values of the injection that was written over.
        repairs = retargeted(Recipe(repairs=recipe.repairs), unchanged, new_ids)[0].repairs
        moved = retargeted(recipe, ids, new_ids)[0]
        return replace(moved, repairs=tuple(extended(repair, moved.edits) for repair in repairs))

    sentence = " ".join(["Watching the run.", *(said or ["The files were read again."])])
    return Growth(study, sentence, follow, again, (*added, *again))


def _extended(repair: Repair, study: Study, edits: tuple[Edit, ...], runs: RunSet) -> Repair:
    """To all the runs. An injection whose file is gone keeps its value."""
    # The bounds are the median injection's, and that is another one once the times have drifted.
    lags = runs.alignment.at((repair.start + repair.end) / 2)[np.isin(runs.names, repair.samples)]
    lag = float(np.median(lags)) if len(lags) else 0
    processed = Pipeline().process(study, Recipe(edits=edits))
    new = integrate_again(processed, runs, repair.feature, repair.start + lag, repair.end + lag)
    cells = dict(zip(repair.samples + new.samples, repair.values + new.values, strict=True))
    return replace(new, samples=tuple(cells), values=tuple(cells.values()))


def work_in(recipe: Recipe) -> tuple[Target, ...]:
    return *recipe.exclusions, *recipe.edits, *recipe.keeps, *recipe.repairs


def lost_features(known: Study, recipe: Recipe, new: Study, file: str) -> list[str]:
    """Raises if some work would be lost with them."""
    found = match_features(known.features, new.features, Tolerances()).new_ids
    lost = [feature for feature in known.features.index if feature not in found]
    if needed := sorted({each.feature for each in work_in(recipe)}.intersection(lost)):
        raise MetaboDeskError(
            f"{file} lacks {listing(needed, 3)}, which you have excluded or edited. If that is "
            "meant, take back your change, or use File > Update Data > Replace the Table."
        )
    return lost


def _without_borrowed_places(samples: pd.DataFrame, repeats: Mapping[str, str]) -> pd.DataFrame:
    """The sheet's row serves each injection of its name, but only the first was run there."""
    if "order" not in samples:
        return samples
    place = samples.columns.intersection(_PLACE)
    borrowed = samples.duplicated(place) & samples.index.isin(list(repeats))
    return samples.assign(**{name: samples[name].mask(borrowed) for name in place})


def _as_their_firsts(samples: pd.DataFrame, repeats: Mapping[str, str]) -> pd.DataFrame:
    """A repeat is the same sample as the first injection of its name."""
    samples = samples.astype(object)
    for name, first in repeats.items():
        for column in samples.columns.difference(_PLACE):
            if column == "type" or pd.isna(samples.at[name, column]):
                samples.at[name, column] = as_text(samples.at[first, column]) or None
    return sample_table(samples)


def _placed(study: Study, added: pd.Index[str]) -> pd.DataFrame:
    """An injection that no sheet places comes after the latest, in its batch."""
    samples = study.samples.copy()
    if len(placed := study.in_run_order(~np.isnan(study.position))):
        latest = study.samples.iloc[placed[-1]]
        order = float(latest["order"])
        for name in added[samples.loc[added, "order"].isna()]:
            # The next whole number belongs to the next injection of the sequence.
            order = (order + math.floor(order) + 1) / 2 if study.not_acquired else order + 1
            samples.loc[name, "order"] = order
            if "batch" in samples and pd.isna(samples.at[name, "batch"]):
                samples.loc[name, "batch"] = latest["batch"]
    return samples
