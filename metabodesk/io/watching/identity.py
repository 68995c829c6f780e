"""Keeps each id with its injection, however the rows are sorted and wherever the files go."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd

from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.study.assay import RAW_FILE
from metabodesk.core.study.study import Study
from metabodesk.core.wording import numbered
from metabodesk.io.name_matching import without_extension
from metabodesk.io.project.update.feature_matching import Tolerances, match_features


def ids_of_files(
    acquired: Mapping[Path, datetime | None], known: Study | None, vacated: Collection[Path]
) -> dict[Path, str]:
    """The known injections first. A file is known by its name and time, or else by its place.

    A file of another time in a `vacated` place has not been written over the one that was there.
    """
    ids = known.samples.index.tolist() if known else []
    columns = [known.labels(column) for column in ("file", RAW_FILE, "acquired") if known]
    by_name = defaultdict(list)
    for name, file, place, time in zip(ids, *columns, strict=True):
        by_name[
            without_extension(Path(place if Path(place).is_absolute() else file or name).name)
        ].append((name, place, time))
    pairs = []
    for path, start in acquired.items():
        for name, place, time in by_name[without_extension(path.name)]:
            is_same = bool(start and f"{start:%Y-%m-%d %H:%M:%S}" == time)
            is_there = place == str(path)
            if is_same or ((is_there or not place) and not (start and path in vacated)):
                pairs.append((not is_same, not is_there, name, path))
    paths: dict[str, Path] = {}
    found: dict[Path, str] = {}
    for *_, name, path in sorted(pairs, key=lambda pair: pair[:2]):
        if name not in paths and path not in found:
            paths[name], found[path] = path, name
    new = [path for path in acquired if path not in found]
    names = numbered([*ids, *(without_extension(path.name) for path in new)])[len(ids) :]
    return {paths[n]: n for n in ids if n in paths} | dict(zip(new, names, strict=True))


def with_ids_kept(new: Study, names: Sequence[str], known: Study) -> Study:
    """Rows of one name are numbered from the top. Here each id gets the row most like its own."""
    ids = new.samples.index
    groups = pd.Series(list(names)).groupby(list(names)).indices.values()
    if not (repeated := [np.asarray(rows) for rows in groups if len(rows) > 1]):
        return new
    from scipy.optimize import linear_sum_assignment

    features = match_features(known.features, new.features, Tolerances()).new_ids

    def logs(study: Study, rows: pd.Index[str], columns: Collection[str]) -> Floats:
        at = study.features.index.get_indexer(pd.Index(list(columns)))
        return np.nan_to_num(study.log2(np.ix_(study.samples.index.get_indexer(rows), at)))

    order = np.arange(len(ids))
    for rows in repeated:
        is_known = ids[rows].isin(known.samples.index)
        before = logs(known, ids[rows[is_known]], features)
        after = logs(new, ids[rows], features.values())
        _, chosen = linear_sum_assignment(np.abs(before[:, None] - after).sum(2))
        order[rows[is_known]], order[rows[~is_known]] = rows[chosen], np.delete(rows, chosen)
    return relabelled(new, order, ids.tolist())


def relabelled(study: Study, rows: Ints, ids: Sequence[str]) -> Study:
    """These rows of a study as it was read, under these ids."""
    index = pd.Index(ids, name=study.samples.index.name)
    return replace(
        study,
        values=study.values[rows],
        origin=study.origin[rows],
        samples=study.samples.iloc[rows].set_axis(index),
        measures={name: study.measure(name).iloc[rows].set_axis(index) for name in study.measures},
    )
