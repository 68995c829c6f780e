"""Joins assays into one study by sample, and takes such a study apart again."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metabodesk.core.numerics.arrays import Mask
from metabodesk.core.study.amounts import tells_preparation
from metabodesk.core.study.assay import (
    ASSAY,
    INJECTION,
    REINJECTION_OF,
    RUN_COLUMNS,
    Assay,
    in_assay,
)
from metabodesk.core.study.metadata import as_texts, typed_column
from metabodesk.core.study.scale import LINEAR, Scale
from metabodesk.core.study.study import Origin, Study
from metabodesk.core.wording import listing, natural_key

_SPLIT = WeakKeyDictionary[Study, dict[str, Study]]()


def join_assays(parts: Mapping[str, Study], ids: pd.Index[str] | None = None) -> Study:
    """The parts' features side by side. Their samples have the same ids, and their features none.

    A sample is excluded only if every assay that has it excludes it. Otherwise, an excluded
    injection leaves its cells masked, as one that was never made does.
    """
    parts = {name: with_sample_ids(parts[name], own) for name, own in joined_ids(parts).items()}
    studies = list(parts.values())
    if ids is None:
        ids = studies[0].samples.index.append([s.samples.index for s in studies[1:]]).unique()
    used = [s.samples.index[~s.excluded] for s in studies]
    excluded = ~np.any([ids.isin(names) for names in used], axis=0)
    places = [
        np.where(ids.isin(names) | excluded, study.samples.index.get_indexer(ids), -1)
        for study, names in zip(studies, used, strict=True)
    ]
    edges = np.cumsum([0, *(len(study.features) for study in studies)])

    def beside(matrices: list[NDArray[Any]], gap: float) -> NDArray[Any]:
        whole = np.empty((len(ids), edges[-1]), matrices[0].dtype)
        for matrix, rows, start, end in zip(matrices, places, edges, edges[1:], strict=False):
            whole[:, start:end] = matrix[rows]
            whole[rows < 0, start:end] = gap
        return whole

    scale = common_scale([study.scale for study in studies])
    values = beside(
        [s.unscaled if s.scale == scale else scale.from_linear(s.linear()) for s in studies], np.nan
    )
    unscaled = None
    if any(study.before_scaling is not None for study in studies):
        values, unscaled = beside([study.values for study in studies], np.nan), values
    columns = np.arange(edges[-1])
    divisors = (
        divisor.placed(rows, np.where((start <= columns) & (columns < end), columns - start, -1))
        for study, rows, start, end in zip(studies, places, edges, edges[1:], strict=False)
        for divisor in study.divisors
    )
    samples, own = _sample_table(parts, ids)
    features = pd.concat([s.features.assign(**{ASSAY: name}) for name, s in parts.items()])
    return Study(
        values,
        samples,
        _typed(features),
        beside([study.origin for study in studies], Origin.MASKED),
        excluded,
        scale,
        unscaled,
        tuple(divisors),
        measures={
            name: pd.concat([s.measures[name] for s in studies if name in s.measures], axis=1)
            for name in dict.fromkeys(name for study in studies for name in study.measures)
        },
        drawn_lots=pd.concat(pd.Series(s.lots(), s.features.index) for s in studies),
        sources=tuple(dict.fromkeys(source for study in studies for source in study.sources)),
        not_acquired=tuple(dict.fromkeys(name for study in studies for name in study.not_acquired)),
        assays={
            name: Assay(
                injections=study.samples.iloc[np.sort(rows[rows >= 0])].filter(own),
                notices=study.notices,
                sources=study.sources,
                not_acquired=study.not_acquired,
                awaited=study.awaited,
            )
            for (name, study), rows in zip(parts.items(), places, strict=True)
        },
    )


def split_assays(study: Study) -> dict[str, Study]:
    """Each assay as a study of its own, with the values that the joined one has now.

    The same objects come back each time, so that the pipeline knows them again.
    """
    if study not in _SPLIT:
        names = (name for name in study.assays if study.features_of(name).any())
        _SPLIT[study] = {name: _part(study, name) for name in names}
    return _SPLIT[study]


def joined_ids(parts: Mapping[str, Study]) -> dict[str, pd.Index[str]]:
    """The sample that each injection stands for. Where only one assay injected a sample again,
    the repeat changes places with its excluded original, to stay beside the other assays."""
    used = {name: set(part.samples.index[~part.excluded]) for name, part in parts.items()}
    found = {}
    for name, part in parts.items():
        elsewhere = set().union(*(ids for other, ids in used.items() if other != name))
        swaps: dict[str, str] = {}
        for repeat, original in zip(part.samples.index, part.labels(REINJECTION_OF), strict=True):
            awaited = original in elsewhere and original not in used[name] and original not in swaps
            if awaited and repeat in used[name] and repeat not in elsewhere:
                swaps |= {repeat: original, original: repeat}
        found[name] = part.samples.rename(index=swaps).index if swaps else part.samples.index
    return found


def with_sample_ids(study: Study, ids: list[str] | pd.Index[str]) -> Study:
    """The names that the table had stay in a column."""
    if (index := pd.Index(ids, name="sample", dtype="str")).equals(study.samples.index):
        return study
    names = study.samples.get(INJECTION, study.samples.index.to_series()).array
    measures = {key: study.measure(key).set_axis(index) for key in study.measures}
    samples = study.samples.set_axis(index).assign(**{INJECTION: names})
    return replace(study, samples=samples, measures=measures)


def own_columns(study: Study) -> list[str]:
    """The sample columns that describe an injection, so that each assay has its own."""
    differing = (name for assay in study.assays.values() for name in assay.injections)
    return list(dict.fromkeys(map(str, differing)))


def is_own_column(study: Study, name: str) -> bool:
    """Also of a column that no assay has yet."""
    return _is_always_own(name) or name in own_columns(study)


def _is_always_own(name: str) -> bool:
    return name in RUN_COLUMNS or tells_preparation(name)


def common_scale(scales: list[Scale]) -> Scale:
    """One on which no assay loses a value, as a negative one would on a logarithm's."""
    if len(set(scales)) == 1:
        return scales[0]
    if {scale.kind for scale in scales} <= {"log", "glog"}:
        return min(scales, key=lambda scale: (scale.kind == "log", scale.offset))
    return LINEAR


def _part(study: Study, name: str) -> Study:
    assay, own = study.assays[name], own_columns(study)
    injections = assay.injections[assay.injections.index.isin(study.samples.index)]
    rows = study.samples.index.get_indexer(injections.index)
    columns = np.flatnonzero(study.features_of(name))
    of_assays = [in_assay(column, other) for column in own for other in study.assays]
    shared = study.samples.iloc[rows].drop(columns=[*own, *of_assays], errors="ignore")
    cells, features = np.ix_(rows, columns), study.features.iloc[columns]
    divisors = (divisor.placed(rows, columns) for divisor in study.divisors)
    measures = {key: table.filter(features.index) for key, table in study.measures.items()}
    return Study(
        study.values[cells],
        shared.join(injections),
        features.drop(columns=ASSAY).dropna(axis=1, how="all"),
        study.origin[cells],
        study.excluded[rows],
        study.scale,
        None if study.before_scaling is None else study.before_scaling[cells],
        tuple(divisor for divisor in divisors if (divisor.columns >= 0).any()),
        measures={key: table for key, table in measures.items() if table.count().any()},
        drawn_lots=study.drawn_lots,
        notices=assay.notices,
        sources=assay.sources,
        not_acquired=assay.not_acquired,
        awaited=assay.awaited,
    )


def _sample_table(parts: Mapping[str, Study], ids: pd.Index[str]) -> tuple[pd.DataFrame, list[str]]:
    """A column on which the assays agree stands once, and any other once for each of them.
    Also returns the names of the columns that the assays have to themselves."""
    tables = {name: study.samples.reindex(ids) for name, study in parts.items()}
    given = {
        str(column): {name: table[column] for name, table in tables.items() if column in table}
        for column in dict.fromkeys(column for table in tables.values() for column in table)
    }
    # An assay without a sheet takes all that it cannot tell from the names for a study sample.
    types = [cells.mask(cells == "sample") for cells in given.pop("type").values()]
    columns = {"type": _first_known(types).fillna("sample")}
    apart = {column for column, cells in given.items() if differing(list(cells.values())).any()}
    run = [column for column in ("order", "batch") if column in given]
    if apart.intersection(run) or any(len(given[column]) < len(parts) for column in run):
        apart.update(run)
        for name in given.get("order", ()):
            given["order"][name] = pd.Series(parts[name].position, parts[name].samples.index)
    for column, cells in given.items():
        if column in apart:
            columns |= {in_assay(column, name): own for name, own in cells.items()}
        else:
            columns[column] = _first_known(list(cells.values()))
    if "batch" in apart:  # so that it can still be adjusted for
        labels = zip(*(as_texts(cells) for cells in given["batch"].values()), strict=True)
        columns["batch"] = pd.Series([" / ".join(each) for each in labels], ids, "str")
    own = [column for column in given if column in apart or _is_always_own(column)]
    return _typed(pd.DataFrame(columns, ids)), own


def differing(columns: list[pd.Series[Any]]) -> Mask:
    """The rows in which two of these columns are filled, and not alike."""
    texts = np.array([as_texts(column) for column in columns])
    first = texts[(texts != "").argmax(0), np.arange(texts.shape[1])]
    found: Mask = ((texts != "") & (texts != first)).any(0)
    return found


def _first_known(columns: list[pd.Series[Any]]) -> pd.Series[Any]:
    if len({column.dtype for column in columns}) > 1:
        columns = [column.astype(object) for column in columns]
    return reduce(lambda first, other: first.where(first.notna(), other), columns)


def _typed(table: pd.DataFrame) -> pd.DataFrame:
    """A column is of mixed kinds where one assay has numbers in it, and another text."""
    mixed = table.columns[table.dtypes == np.dtype(object)]
    return table.assign(**{name: typed_column(table[name]) for name in mixed})


def lacking_samples(study: Study) -> tuple[Mask, str]:
    """The rows that an assay lacks, and those of them that are study samples in words."""
    absent = {name: ~study.rows_of(name) for name in study.assays}
    names = {name: study.samples.index[rows & study.study_rows] for name, rows in absent.items()}
    told = "; ".join(
        f"{name} lacks {listing(sorted(ids, key=natural_key), 8)}"
        for name, ids in names.items()
        if len(ids)
    )
    return np.any([np.zeros(len(study.samples), bool), *absent.values()], axis=0), told
