"""A study: the matrix of values and what is known of its rows, columns and cells."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import Any
from uuid import uuid4

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask, Texts
from metabodesk.core.numerics.lots import draw_lots
from metabodesk.core.numerics.parallel.blocks import by_rows
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.study.assay import ASSAY, Assay, Source, in_assay
from metabodesk.core.study.divisor import Divisor
from metabodesk.core.study.intake import as_numbers, check_values, rows_for
from metabodesk.core.study.metadata import TYPES, as_texts, feature_table, sample_table, text_ids
from metabodesk.core.study.run_order import whole_run_order
from metabodesk.core.study.scale import LINEAR, LOG2, Scale
from metabodesk.core.wording import listing, natural_key, suggestion

# Cached properties that read only the sample table, and so pass from step to step.
_OF_THE_SAMPLES = ("_labels", "types", "_type_columns", "batches", "position", "run_order")


class Origin(IntEnum):
    """Where a cell's value came from. A gap that nothing has filled is MEASURED or MASKED."""

    MEASURED = 0
    GAP_FILLED = 1  # by the peak picker, from the raw signal
    MASKED = 2  # emptied by the user; it stays so when imputed, and never counts as undetected
    IMPUTED = 3
    BELOW_LIMIT = 4  # imputed as below the detection limit
    REPAIRED = 5  # by the user, from the raw signal
    # Measured, but outside the limits of quantification.
    BELOW_LOD = 8
    BELOW_LLOQ = 9
    ABOVE_ULOQ = 10


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """An immutable table of intensities with its metadata. Make one with `read` or `from_frames`.

    values: Injections x features; NaN is missing. `to_frame` gives them as a DataFrame.
    samples, features: The metadata of its rows and of its columns, indexed by id.
    origin: For each value, an `Origin`, such as measured or imputed.
    excluded: For each injection. Steps process an excluded one, but are never fitted on it.
    scale, before_scaling: The transformation so far; the values before any centring or scaling.
    divisors: What steps divided by.
    measures: What else the file says of each value, such as `rt`. `measure` returns one.
    notices, sources, not_acquired: The import's messages; its files; listed samples without data.
    awaited: What the sheets say of those, for when their data comes.
    assays: Empty, unless it was joined from several by `combine`. It then has a row for each
        sample, and the cells of an assay that lacks the sample are masked.
    drawn_lots: Once a recipe has run, the order in which steps pick features to learn from.

    >>> study = md.read("table.csv", "samples.csv")
    >>> study.samples["type"].value_counts().to_dict()
    {'sample': 36, 'qc': 14, 'blank': 2}
    """

    values: Floats
    samples: pd.DataFrame
    features: pd.DataFrame
    origin: NDArray[np.uint8]
    excluded: Mask
    scale: Scale = LINEAR
    before_scaling: Floats | None = None
    divisors: tuple[Divisor, ...] = ()
    measures: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    notices: tuple[str, ...] = ()  # the import's messages
    sources: tuple[Source, ...] = ()
    not_acquired: tuple[str, ...] = ()  # listed in a sheet or sequence, but without data yet
    awaited: pd.DataFrame | None = None
    assays: Mapping[str, Assay] = field(default_factory=dict)
    drawn_lots: pd.Series[float] | None = None

    def __post_init__(self) -> None:
        for array in (self.values, self.origin, self.excluded, self.before_scaling):
            if array is not None:
                array.flags.writeable = False

    def __repr__(self) -> str:
        return "<Study of {:,} injections x {:,} features>".format(*self.values.shape)

    @classmethod
    def from_arrays(
        cls,
        values: Floats,
        samples: pd.DataFrame,
        features: pd.DataFrame,
        *,
        scale: Scale = LINEAR,
        origin: NDArray[np.uint8] | None = None,
        notices: tuple[str, ...] = (),
    ) -> Study:
        """Takes over `values` as they are; the tables are in the order of its rows and columns."""
        check_values(values, samples.index, features.index, scale)
        return cls(
            np.ascontiguousarray(values, dtype=np.float64),
            sample_table(samples),
            feature_table(features),
            np.zeros(values.shape, np.uint8) if origin is None else origin,
            np.zeros(len(values), bool),
            scale,
            notices=notices,
        )

    @classmethod
    def from_frames(
        cls,
        intensities: pd.DataFrame,
        samples: pd.DataFrame | None = None,
        features: pd.DataFrame | None = None,
        *,
        log_base: float | None = None,
        keep_zeros: bool = False,
    ) -> Study:
        """Return a Study made from DataFrames, which are joined by their ids.

        intensities: A row for each injection and a column for each feature.
        samples: By sample id, with columns such as `type`, `batch`, `order` and `group`.
        features: By feature id, with columns such as `name`, `mz` and `rt` (in minutes).
        log_base: The base, if the values are logarithms.
        keep_zeros: Otherwise zeros become missing, unless values are logarithms or negative.

        >>> md.Study.from_frames(pd.DataFrame({"alanine": [5.1, 4.7]}, index=["A", "B"]))
        <Study of 2 injections x 1 features>
        """
        sample_ids = text_ids(intensities.index, "sample")
        feature_ids = text_ids(intensities.columns, "feature")
        values = as_numbers(intensities)
        if not (keep_zeros or log_base or (values < 0).any()):
            values[values == 0] = np.nan
        return cls.from_arrays(
            values,
            rows_for(samples, sample_ids),
            rows_for(features, feature_ids),
            scale=Scale("log", log_base) if log_base else LINEAR,
        )

    def to_frame(self) -> pd.DataFrame:
        """Return a copy of the values, with a row for each injection and a column for each feature.

        >>> md.read("table.csv", "samples.csv").to_frame().shape
        (52, 24)
        """
        return pd.DataFrame(self.values, self.samples.index, self.features.index, copy=True)

    @cached_property
    def token(self) -> str:
        """A unique id of this object, for cache keys."""
        return uuid4().hex

    # Values

    @property
    def unscaled(self) -> Floats:
        """The values on the study's scale, before any centring or scaling."""
        return self.values if self.before_scaling is None else self.before_scaling

    @cached_property
    def lowest_by_row(self) -> Floats:
        """Unscaled. Most steps ask, to know whether the values have logarithms."""
        return nanstats.minimum(self.unscaled, axis=1)

    def linear(self, where: Any = ...) -> Floats:
        """Unscaled intensities; `where` indexes the matrix first."""
        return self.scale.to_linear(self.unscaled[where])

    def log2(self, where: Any = ...) -> Floats:
        """Unscaled log2 intensities, missing where there is no logarithm."""
        if self.scale == LOG2:
            logs: Floats = self.unscaled[where]
            return logs
        return LOG2.from_linear(self.linear(where))

    def measured(self, where: Any = ...) -> Mask:
        """The cells that hold a value which came from the instrument."""
        found: Mask = ~(self.replaced(where) | np.isnan(self.unscaled[where]))
        return found

    def replaced(self, where: Any = ...) -> Mask:
        """The cells that were masked or imputed."""
        # An enum member would make NumPy widen the whole matrix to 64 bits.
        origin = self.origin[where]
        found: Mask = (origin >= Origin.MASKED.value) & (origin <= Origin.BELOW_LIMIT.value)
        return found

    def imputed(self, where: Any = ...) -> Mask:
        found: Mask = self.estimated(where) | (self.origin[where] == Origin.BELOW_LIMIT.value)
        return found

    def estimated(self, where: Any = ...) -> Mask:
        """The imputed cells that say nothing of the true value, not even that it is low."""
        origin = self.origin[where]
        found: Mask = origin == Origin.IMPUTED.value
        if (masked := origin == Origin.MASKED.value).any():
            found |= masked & ~np.isnan(self.unscaled[where])
        return found

    def outside_limits(self, where: Any = ...) -> Mask:
        """The cells below or above the limits of quantification."""
        found: Mask = self.origin[where] >= Origin.BELOW_LOD.value
        return found

    def measure(self, name: str) -> pd.DataFrame:
        """Return another measure of each value, shaped like `to_frame`; missing where unknown.

        name: `rt`, `width`, or another of those that docs/importing.md lists.

        >>> md.read("table.csv").measure("rt").count().sum().item()
        0
        """
        # Held by id, so that steps which drop or merge rows and columns need not know of them.
        known = self.measures.get(name, pd.DataFrame(dtype=float))
        return known.reindex(index=self.samples.index, columns=self.features.index).astype(float)

    def lots(self) -> Floats:
        """For each feature; the lowest make a fair sample of them. They are drawn before any step,
        since on computed values a processor's rounding could change the sample."""
        if self.drawn_lots is not None:
            return self.drawn_lots.reindex(self.features.index, fill_value=1.0).to_numpy()
        return self.with_lots().lots()

    def with_lots(self) -> Study:
        lots = draw_lots(nanstats.mean(self.unscaled[self.active_rows]))
        return self._changed(drawn_lots=pd.Series(lots, self.features.index))

    def with_values(self, values: Floats, **changes: Any) -> Study:
        return self._changed(values=values, **changes)

    def _changed(self, **changes: Any) -> Study:
        changed = replace(self, **changes)
        if changed.samples is self.samples:
            known = vars(self) | {"_labels": self._labels}
            vars(changed).update({name: known[name] for name in _OF_THE_SAMPLES if name in known})
        return changed

    def divided_by(self, log2_factor: Floats, progress: Progress = UNWATCHED) -> Study:
        """Intensities divided by 2 ** log2_factor (which broadcasts), on the same scale."""
        factor = np.atleast_2d(log2_factor)

        def divided(rows: slice) -> Floats:
            own = factor[rows] if len(factor) > 1 else factor
            if self.scale.kind == "log":
                return self.values[rows] - own / math.log2(self.scale.base)
            return self.scale.from_linear(self.linear(rows) / np.exp2(own))

        values = by_rows(divided, self.values.shape, progress)
        return self.with_values(values, divisors=(*self.divisors, Divisor.of(factor, values.shape)))

    def log2_divisor(self, rows: Ints, columns: Ints | slice = slice(None)) -> Floats:
        """All that these cells were divided by. A detection limit has moved by as much."""
        total = np.zeros((len(rows), np.arange(len(self.features))[columns].size), np.float32)
        for divisor in self.divisors:
            total += divisor.at(rows, columns)
        return total

    def masking(self, rows: Ints, columns: Ints) -> Study:
        """Unscaled, and with these cells emptied in a way that says nothing of their values."""
        values, origin = self.unscaled.copy(), self.origin.copy()
        values[rows, columns], origin[rows, columns] = np.nan, Origin.MASKED
        return self.with_values(values, origin=origin, before_scaling=None)

    def feature_names(self, ids: pd.Index[str]) -> list[str]:
        """Their labels, each with its assay if there are several: two may hold one compound."""
        known = self.features.reindex(ids)
        labels = known["label"].fillna(ids.to_series()).tolist()
        return list(map(in_assay, labels, known[ASSAY])) if self.assays else labels

    def take_features(self, keep: Mask) -> Study:
        return self if keep.all() else self._take(keep, 1, features=self.features[keep])

    def take_samples(self, keep: Mask) -> Study:
        if keep.all():
            return self
        return self._take(keep, 0, samples=self.samples[keep], excluded=self.excluded[keep])

    def _take(self, keep: Mask, axis: int, **changes: Any) -> Study:
        for name in ("values", "origin", "before_scaling"):
            if (matrix := getattr(self, name)) is not None:
                changes[name] = matrix.compress(keep, axis)
        divisors = (divisor.take(keep, axis) for divisor in self.divisors)
        return self._changed(**changes, divisors=tuple(divisors))

    # Rows

    def excluding(self, rows: Mask) -> Study:
        return self._changed(excluded=self.excluded | rows)

    @cached_property
    def types(self) -> Texts:
        return self.labels("type")

    def rows(self, *types: str) -> Mask:
        """The injections of these types that are not excluded."""
        return self._of_type(*types) & ~self.excluded

    def _of_type(self, *types: str) -> Mask:
        found: Mask = np.array([kind in types for kind in TYPES]) @ self._type_columns
        return found

    @cached_property
    def _type_columns(self) -> Mask:
        return np.array([self.types == kind for kind in TYPES])

    @property
    def active_rows(self) -> Mask:
        """Those that steps are fitted on: neither blank, nor of a known amount, nor excluded."""
        return self.rows("sample", "qc", "reference")

    @property
    def kept_rows(self) -> Mask:
        """Everything that a result keeps: neither blank nor excluded."""
        return self.rows(*(kind for kind in TYPES if kind != "blank"))

    @property
    def sample_like(self) -> Mask:
        """The study samples, QCs and references, excluded ones too."""
        return self._of_type("sample", "qc", "reference")

    @property
    def study_rows(self) -> Mask:
        """The study samples; where there are none, the references."""
        samples = self.rows("sample")
        return samples if samples.any() else self.rows("reference")

    def rows_of(self, assay: str) -> Mask:
        """The samples that an assay has an injection of."""
        return self.samples.index.isin(self.assays[assay].injections.index)

    def features_of(self, assay: str) -> Mask:
        found: Mask = (self.features[ASSAY] == assay).to_numpy()
        return found

    @property
    def run_columns(self) -> pd.DataFrame:
        """What is known of the batches and the place in the run, of each assay if they differ."""
        names = [in_assay(name, assay) for name in ("batch", "order") for assay in self.assays]
        if len((table := self.samples.filter(names)).columns):
            return table
        return self.samples.assign(order=self.position)[
            [name for name in ("batch", "order") if name in self.samples]
        ]

    def labels(self, column: str) -> Texts:
        """A sample column as text: empty where a cell, or the whole column, is missing."""
        if column not in self.samples:
            return np.full(len(self.samples), "", dtype=object)
        if column not in self._labels:
            self._labels[column] = as_texts(self.samples[column])
        return self._labels[column].copy()

    @cached_property
    def _labels(self) -> dict[str, Texts]:
        return {}

    def levels(self, column: str, rows: Mask | None = None) -> list[str]:
        """A column's distinct values in natural order, by default among the study samples."""
        labels = self.labels(column)[self.study_rows if rows is None else rows]
        return sorted(set(labels) - {""}, key=natural_key)

    def column(self, name: str) -> pd.Series[Any]:
        if name not in self.samples:
            raise NotApplicable(
                f"No sample column '{name}'. {suggestion(name, self.samples.columns)}"
            )
        return self.samples[name]

    def numbers(self, name: str) -> Floats:
        column = self.column(name)
        if not pd.api.types.is_numeric_dtype(column):
            texts = column[pd.to_numeric(column, errors="coerce").isna()].dropna()
            cells = listing((f"'{text}' for {sample}" for sample, text in texts.items()), 3)
            raise NotApplicable(
                f"The sample column '{name}' holds text, where numbers are needed"
                + f": {cells}. Enter a number there, or leave the cell empty" * bool(len(texts))
                + "."
            )
        return column.to_numpy(float)

    @cached_property
    def batches(self) -> dict[str, Ints]:
        """Each batch's rows, in run order. Injections without a batch form one named ''."""
        labels = self.labels("batch")
        rows = self.run_order
        return {name: rows[labels[rows] == name] for name in dict.fromkeys(labels[rows])}

    @cached_property
    def position(self) -> Floats:
        """Place in the whole run, NaN if unknown: `order`, continued if it restarts per batch."""
        if "order" not in self.samples:
            return np.full(len(self.samples), np.nan)
        return whole_run_order(self.numbers("order"), self.labels("batch"))

    @cached_property
    def run_order(self) -> Ints:
        """Rows by position, then id: the same sequence however the table was sorted."""
        return np.lexsort((self.samples.index.to_numpy(str), self.position))

    def in_run_order(self, rows: Mask) -> Ints:
        return self.run_order[rows[self.run_order]]
