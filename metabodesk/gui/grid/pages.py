"""What each tab of the grid holds. Built in the worker; nothing here needs Qt."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metabodesk.charts.chart import Noun
from metabodesk.core.analyses.sets.contrasts import FeatureSets
from metabodesk.core.headings import heading
from metabodesk.core.numerics.arrays import Ints, Mask
from metabodesk.core.recipe.processed import Processed
from metabodesk.core.study.metadata import as_text
from metabodesk.core.study.qc_metrics import feature_metrics, sample_metrics
from metabodesk.core.study.study import Study
from metabodesk.core.study.units import units_of
from metabodesk.core.wording import natural_key


@dataclass(frozen=True, eq=False)
class GridPage:
    name: str = ""
    ids: pd.Index[Any] = field(default_factory=lambda: pd.Index([]))
    headers: list[str] = field(default_factory=list)
    column: Callable[[int], NDArray[Any]] = lambda index: np.empty(0)
    dimmed: Mask = field(default_factory=lambda: np.zeros(0, bool))  # excluded or removed rows
    editable: frozenset[str] = frozenset()
    matrix: Study | None = None  # set where the columns are its features
    sets: FeatureSets | None = None  # what a row selects, if it is no sample or feature

    @property
    def noun(self) -> Noun | None:
        return self.ids.name if self.ids.name in ("sample", "feature") else None

    @property
    def first_sorting(self) -> tuple[str, bool] | None:
        """A result opens with its most telling rows: the header, and whether it is descending."""
        orders = (("p", False), ("vip", True), ("importance", True))
        return next((o for o in orders if o[0] in self.headers and not self.editable), None)

    def heading(self, index: int) -> str:
        """Words for a computed column. The user's own keep their names, which steps ask for."""
        name = self.headers[index]
        return name if self.matrix or name in self.editable else heading(name)

    def matching(self, text: str) -> tuple[Ints, Ints]:
        """The rows and columns that a search leaves."""
        rows, columns = np.arange(len(self.ids)), np.arange(len(self.headers))
        if not (text := text.strip().casefold()):
            return rows, columns

        def has(cells: Any) -> Mask:
            return np.array(
                [isinstance(cell, str) and text in cell.casefold() for cell in cells], bool
            )

        found = has(self.ids.tolist())
        if self.matrix is None:
            for cells in map(self.column, range(len(columns))):
                found |= cells.dtype == object and has(cells)
        elif (named := has(self.headers) | has(self.matrix.features.index.tolist())).any():
            return rows[found] if found.any() else rows, columns[named]
        return rows[found], columns

    def sorted_rows(self, rows: Ints, index: int, *, descending: bool) -> Ints:
        """Empty cells come last in either direction."""
        keys = self.column(index)[rows]
        if keys.dtype == object:
            codes, distinct = pd.factorize(keys)
            texts = [as_text(value) for value in distinct]
            key: Any = natural_key if len(texts) < 3000 else str.casefold
            ranks = np.argsort(sorted(range(len(texts)), key=lambda place: key(texts[place])))
            keys = np.append(ranks, np.nan)[codes]
        return rows[np.argsort(keys.astype(float) * (-1 if descending else 1), kind="stable")]

    def frame(self, rows: Ints, columns: Ints) -> pd.DataFrame:
        if self.matrix is not None:
            values = self.matrix.values[np.ix_(rows, columns)]
            return pd.DataFrame(values, self.ids[rows], self.matrix.features.index[columns])
        return pd.DataFrame(
            {self.headers[j]: self.column(j)[rows] for j in columns}, self.ids[rows]
        )


def table_page(name: str, frame: pd.DataFrame, study: Study, **more: Any) -> GridPage:
    if frame.index.name == "feature" and "label" not in frame:
        labels = study.features["label"].reindex(frame.index)
        if (labels != frame.index).any():
            frame = frame.assign(label=labels.array)[["label", *frame.columns]]
    if "q" in frame:  # what a reader looks for first, on a screen too narrow for all
        first = [name for name in ("label", "log2_fc", "p", "q") if name in frame]
        frame = frame[[*first, *frame.columns.drop(first)]]
    columns = [
        cells.to_numpy() if cells.dtype.kind in "fiub" else cells.to_numpy(object)
        for _, cells in frame.items()
    ]
    more.setdefault("dimmed", np.zeros(len(frame), bool))
    return GridPage(name, frame.index, list(map(str, frame.columns)), columns.__getitem__, **more)


def values_page(processed: Processed) -> GridPage:
    study = processed.study
    headers, units = study.features["label"].tolist(), units_of(study)
    if len(set(units)) > 1:  # a unit that all share stands above the grid
        headers = [f"{h} ({unit})" if unit else h for h, unit in zip(headers, units, strict=True)]
    return GridPage(
        "values",
        study.samples.index,
        headers,
        lambda j: study.values[:, j],
        ~study.kept_rows,
        matrix=study,
    )


def samples_page(processed: Processed) -> GridPage:
    raw, study = processed.raw, processed.study
    added = study.samples.drop(columns=raw.samples.columns, errors="ignore")
    table = raw.samples.join(added).join(sample_metrics(raw), suffixes=("", "_raw"))
    return _with_removals("sample", table, processed, raw.samples.columns)


def features_page(processed: Processed) -> GridPage:
    """Removed features stay listed, with the reason and their figures when they left."""

    def described(study: Study) -> pd.DataFrame:
        return study.features.join(feature_metrics(study), suffixes=("", "_now"))

    table = described(processed.study)
    studies = [processed.source, *(stage.study for stage in processed.stages[:-1])]
    for earlier in reversed(studies):
        if (gone := ~earlier.features.index.isin(table.index)).any():
            table = pd.concat([table, described(earlier.take_features(gone))])
    return _with_removals("feature", table, processed, processed.raw.features.columns)


def _with_removals(noun: Noun, table: pd.DataFrame, processed: Processed, own: Any) -> GridPage:
    reasons = {
        name: f"{stage.step.title if stage.step else 'By hand'}: {why}"
        for stage in processed.stages
        for name, why in getattr(stage.result, f"removed_{noun}s").items()
    }
    if reasons:
        table = table.join(pd.Series(reasons, name="removed"), suffixes=("", "_because"))
    dimmed = table.index.isin(list(reasons))
    return table_page(
        f"{noun}s", table.rename_axis(noun), processed.raw, dimmed=dimmed, editable=frozenset(own)
    )
