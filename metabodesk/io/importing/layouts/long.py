"""Tables with a row for each sample and feature, as they are written or as they were stacked."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics.arrays import Ints
from metabodesk.core.study.metadata import as_text
from metabodesk.core.wording import count
from metabodesk.io.importing import vocabulary as words
from metabodesk.io.importing.cells.feature_table import (
    Columns,
    FeatureTable,
    Region,
    Regions,
    chosen_block,
    no_intensities,
    spelling_notice,
)
from metabodesk.io.importing.cells.grid import CellGrid
from metabodesk.io.importing.cells.numbers import EMPTY, NUMBER
from metabodesk.io.importing.cells.table_bounds import body_rows, header_row
from metabodesk.io.importing.choices import remedy
from metabodesk.io.importing.layouts.base import Request
from metabodesk.io.importing.layouts.pivot import Axis, Pivot
from metabodesk.io.importing.layouts.stacking import Part, Stack
from metabodesk.io.importing.questions import Answer
from metabodesk.io.importing.vocabulary import best, key

_RT, _MZ = words.FEATURE_SPELLINGS["rt"], words.FEATURE_SPELLINGS["mz"]


@dataclass(frozen=True, kw_only=True)
class LongForm:
    """Each text lists the headers that may serve, best first, with `|` between them."""

    marks: str = ""  # one of these must be there too
    samples: str
    features: str
    values: str
    variants: str = ""  # what tells the features of one molecule apart
    # These two are consulted only if a sample has several rows for one feature.
    sample_namesakes: str = ""
    feature_namesakes: str = ""
    has_unique_features: bool = False  # so that any repeats are further injections
    measures: Mapping[str, str] = field(default_factory=dict)  # as `FeatureTable.measures`
    # Columns that are imported under another header, since their own would be misunderstood.
    sample_columns: Mapping[str, str] = field(default_factory=dict)
    feature_columns: Mapping[str, str] = field(default_factory=dict)
    cautions: Mapping[str, str] = field(default_factory=dict)  # header -> a pattern of bad marks
    rt_unit: str | None = None
    is_generic: bool = False  # its headers could be a wide table's too

    def __call__(self, request: Request) -> FeatureTable | None:
        grid, choices = request.grid, request.choices
        header = choices.header_row - 1 if choices.header_row else header_row(grid)
        if header not in grid.used_rows[:-1]:
            return None
        keys = grid.keys(header)
        fits = _columns(keys, self.marks) if self.marks else len(keys) <= 200
        return self._read(request, grid, header) if fits else None

    def stacked(self, request: Request, parts: Sequence[Part], each: str) -> FeatureTable:
        """Reads parts that hold one `feature` each, or one `sample` each."""
        if not (parts := [part for part in parts if len(part.rows) and part.columns]):
            raise no_intensities(request.grid.name)
        if not (table := self._read(request, Stack.of(parts), 0, each)):
            raise MetaboDeskError(
                f"{request.grid.name} does not name its samples or its compounds. Export it again "
                f"with the columns {_first(self.samples)} and {_first(self.features)}."
            )
        return table

    def _read(
        self, request: Request, grid: CellGrid, header: int, each: str = ""
    ) -> FeatureTable | None:
        keys, headers, choices = grid.keys(header), grid.row(header), request.choices
        sample, feature, blocks = self._naming(request, grid, header)
        if sample is None or feature is None:
            return None
        if not blocks:
            if self.is_generic or not (self.marks or each):
                return None
            raise MetaboDeskError(
                f"{request.grid.name} has no intensities. Export it again with the column "
                f"{_first(self.values)}, or give a column the role 'intensity' {remedy('column')}."
            )
        left = int(grid.used_columns[0])
        rows, notices = (grid.rows_after(0), ()) if each else body_rows(grid, header, left)
        if self.is_generic and not choices.layout:
            is_named = feature in _columns(keys, self.features)
            is_named |= choices.role(headers[feature]) == "feature"
            if not _is_long(grid, rows, sample, feature, is_named):
                return None
        chosen = chosen_block(list(blocks), choices, grid.name)
        more = {
            noun: [
                c for c in sorted(keys.values()) if c != own and choices.role(headers[c]) == noun
            ]
            for noun, own in (("sample", sample), ("feature", feature))
        }
        variants = dict.fromkeys([*more["feature"], *_columns(keys, self.variants)])
        pivot = Pivot(request, grid, rows, [sample, feature, *variants])
        for column in more["sample"]:
            pivot.add_to_names(column)
        self._separate_namesakes(pivot, keys, each)
        values, doubts = pivot.values(
            blocks[chosen], lambda: _further_keys(pivot, headers, sample, feature)
        )
        free = {
            column: headers[column]
            for column in grid.used_columns.tolist()
            if column not in (sample, feature, *blocks.values(), *_columns(keys, self.values))
            and headers[column]
            and choices.role(headers[column]) != "ignore"
        }
        measured = self._measured(keys, free)
        samples, features, described = self._metadata(pivot, free, measured)
        if key(headers[feature]) not in (*words.FEATURE_IDS, *words.ANY_IDS):
            names = [pivot.parts[0][row] for row in pivot.axes["feature"].first]
            features = {"name": names} | {h: cells for h, cells in features.items() if h != "name"}
        roles = np.full(len(headers), Region.IGNORED, np.uint8)
        roles[described], roles[[sample, feature]] = Region.METADATA, Region.ID
        roles[blocks[chosen]] = Region.INTENSITY
        measures = {
            name: pivot.spread(grid.numbers[rows, c] if name == "nominal" else pivot.positive(c))
            for name, c in measured.items()
        }
        if choices.rt_unit == "seconds":
            measures |= {name: measures[name] / 60 for name in ("rt", "width") if name in measures}
        sample_ids, feature_ids = pivot.sample_ids(), pivot.feature_ids()
        notices += doubts + self._cautions(pivot, keys, headers, blocks[chosen])
        notices += spelling_notice(sample_ids, "sample names")
        return FeatureTable(
            values=values,
            sample_ids=sample_ids,
            feature_ids=feature_ids,
            samples=samples,
            features=features,
            regions=_regions(request, grid, header, rows, roles),
            measures={name: cells for name, cells in measures.items() if not np.isnan(cells).all()},
            rt_unit=self.rt_unit,
            block=chosen,
            blocks=tuple(blocks),
            notices=notices + spelling_notice(feature_ids, "feature names"),
        )

    def _naming(
        self, request: Request, grid: CellGrid, header: int
    ) -> tuple[int | None, int | None, dict[str, int]]:
        """The columns of the sample and of the feature, and those that could be the values."""
        keys, headers, used = grid.keys(header), grid.row(header), grid.used_columns.tolist()
        # Of several columns with one role, the first is the name and the others add to it.
        given = {request.choices.role(headers[c]): c for c in sorted(keys.values(), reverse=True)}
        sample = given.get("sample", best(keys, _keys(self.samples)))
        others = {word: column for word, column in keys.items() if column != sample}
        feature = given.get("feature", best(others, _keys(self.features)))
        values = [given["intensity"]] if "intensity" in given else _columns(keys, self.values)
        # A method without a calibration exports its concentrations as an empty column.
        values = [column for column in values if NUMBER in grid.kinds[:, column]] or values
        if (
            self.is_generic
            and not self.marks
            and len(used) == 3
            and NUMBER in grid.kinds[:, used[2]]
        ):
            values = values or [used[2]]
            sample = next(c for c in used if c != feature) if sample is None else sample
            if feature is None and key(headers[used[1]]) not in words.SAMPLE_WORDS:
                feature = next(c for c in used if c != sample)
        return sample, feature, {headers[column]: column for column in values}

    def _separate_namesakes(self, pivot: Pivot, keys: dict[str, int], each: str) -> None:
        for noun, headers in (
            ("sample", self.sample_namesakes),
            ("feature", self.feature_namesakes),
        ):
            for column in _columns(keys, headers):
                if pivot.has_repeats():
                    pivot.tell_apart(noun, column)
        if isinstance(pivot.grid, Stack):
            if pivot.has_repeats():
                pivot.count_repeats(
                    "sample" if each == "feature" else "feature", pivot.grid.part_of
                )
            if pivot.has_repeats():
                pivot.count_repeats(each)
        elif self.has_unique_features and pivot.has_repeats():
            pivot.count_repeats("sample")

    def _measured(self, keys: dict[str, int], free: Mapping[int, str]) -> dict[str, int]:
        found = {name: best(keys, _keys(headers)) for name, headers in self.measures.items()}
        if found.get("qualifier") is not None:
            found.pop("qualifier_ratio", None)
        return {
            name: column for name, column in found.items() if column is not None and column in free
        }

    def _metadata(
        self, pivot: Pivot, free: Mapping[int, str], measured: Mapping[str, int]
    ) -> tuple[Columns, Columns, list[int]]:
        """What describes the samples, what describes the features, and the columns it is from."""
        samples: Columns = {}
        features: Columns = {}
        used = [
            column
            for column, name in free.items()
            if column in measured.values() or self._describe(pivot, column, name, samples, features)
        ]
        if "rt" in measured and not any(key(name) in _RT for name in features):
            is_known = key(name := free[measured["rt"]]) in _RT or pivot.request.choices.role(name)
            features[name if is_known else "RT"] = _medians(pivot, measured["rt"])
        return samples, features, used

    def _describe(
        self, pivot: Pivot, column: int, name: str, samples: Columns, features: Columns
    ) -> bool:
        """A column is sample metadata if constant within each sample; likewise for features."""
        grid, rows, word = pivot.grid, pivot.rows, key(name)
        sides = [(samples, pivot.axes["sample"]), (features, pivot.axes["feature"])]
        is_given = pivot.request.choices.role(name)
        for (described, axis), renamed in zip(
            sides, (self.sample_columns, self.feature_columns), strict=True
        ):
            if new := next((new for new, old in renamed.items() if word in _keys(old)), None):
                # The first cell that is filled: a row without a peak may leave it empty.
                is_filled = pd.Series(grid.kinds[rows, column] > EMPTY)
                first = rows[is_filled.groupby(axis.of).idxmax().to_numpy()]
                header = name if is_given or new in described else new
                described[header] = grid.described([column], first)[0]
                return True
        pivot.request.progress(1.0)
        codes = pivot.codes(column)
        is_about_samples = word in words.SAMPLE_WORDS or word.startswith(
            ("sample", "vol", "dil", "inj")
        )
        is_about_features = word in words.FEATURE_WORDS or not (is_about_samples or np.ptp(codes))
        for described, axis in sides[::-1] if is_about_features else sides:
            if axis.agrees(codes):
                described.setdefault(name, grid.described([column], rows[axis.first])[0])
                return True
        if word in _RT or word in _MZ:
            features[name] = _medians(pivot, column)
        return word in _RT or word in _MZ

    def _cautions(
        self, pivot: Pivot, keys: dict[str, int], headers: list[str], value: int
    ) -> tuple[str, ...]:
        notices = []
        for header, pattern in self.cautions.items():
            for column in _columns(keys, header):
                marks = pd.Series(pivot.texts(column))[
                    pivot.grid.kinds[pivot.rows, value] == NUMBER
                ]
                bad = [mark for mark in marks.unique() if re.fullmatch(pattern, mark)]
                if number := marks.isin(bad).sum():
                    notices.append(
                        f"The column '{headers[column]}' marks {count(number, 'value')} "
                        f"as excluded or invalid ('{bad[0]}'). They were imported as they are."
                    )
        return tuple(notices)


@cache
def _keys(headers: str) -> tuple[str, ...]:
    return tuple(filter(None, map(key, headers.split("|"))))


def _columns(keys: Mapping[str, int], headers: str) -> list[int]:
    return [keys[word] for word in _keys(headers) if word in keys]


def _first(headers: str) -> str:
    return repr(headers.partition("|")[0])


def _is_long(grid: CellGrid, rows: Ints, sample: int, feature: int, is_named: bool) -> bool:
    """Whether both kinds of name repeat, as they do not in a wide table."""
    samples, features = (Axis.by(grid.column(column, rows)) for column in (sample, feature))
    if max(len(samples), len(features)) > 0.75 * len(rows):
        return False
    return is_named or len(samples.split(features.of)) == len(rows)


def _further_keys(pivot: Pivot, headers: list[str], sample: int, feature: int) -> list[Answer]:
    """The column with the fewest levels that leaves one row for each sample and feature."""
    codes = {c: pivot.codes(c) for c, header in enumerate(headers) if header}
    fitting = [c for c in codes if len(pivot.cells().split(codes[c])) == len(pivot.rows)]
    fitting = [c for c in fitting if 2 * codes[c].max() < len(pivot.rows)]
    return [
        Answer(
            f"'{headers[column]}' tells the {noun}s apart",
            {"columns": {headers[own]: noun, headers[column]: noun}},
        )
        for column in sorted(fitting, key=lambda column: codes[column].max())[:1]
        for noun, own in (("sample", sample), ("feature", feature))
    ]


def _medians(pivot: Pivot, column: int) -> list[str]:
    numbers = pd.Series(pivot.positive(column))
    return list(map(as_text, numbers.groupby(pivot.axes["feature"].of).median()))


def _regions(request: Request, grid: CellGrid, header: int, rows: Ints, columns: Ints) -> Regions:
    if isinstance(grid, Stack):
        return grid.regions(request.grid, columns)
    roles = np.full(len(grid.kinds), Region.IGNORED, np.uint8)
    roles[header], roles[rows] = Region.ID, Region.INTENSITY
    return Regions(grid, roles, columns, {}, dict(enumerate(grid.row(header))))


read_diann_report = LongForm(
    samples="Run", features="Protein.Group", values="PG.MaxLFQ|PG.Quantity"
)
read_any = LongForm(
    samples="|".join((*words.SAMPLE_IDS, "run", "injection", "replicate", "id")),
    features="|".join(
        (*words.FEATURE_IDS, *words.FEATURE_SPELLINGS["name"], "protein", "peptide", "mz")
    ),
    values="Intensity|Area|Peak area|Abundance|Value|Height|Peak height|Concentration|Conc|"
    "Response|Signal|Amount|Quantity",
    sample_namesakes="|".join(("Sample index", "Run", *words.SAMPLE_SPELLINGS["order"])),
    is_generic=True,
)
