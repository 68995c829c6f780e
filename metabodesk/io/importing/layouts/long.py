"""Tables with a row for each sample and feature: Skyline, DIA-NN's report and any like them."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from metabodesk.core.numerics.arrays import Ints
from metabodesk.core.study.metadata import as_text
from metabodesk.io.importing import vocabulary as words
from metabodesk.io.importing.cells.feature_table import (
    Columns,
    FeatureTable,
    Region,
    Regions,
    chosen_block,
    spelling_notice,
)
from metabodesk.io.importing.cells.intensities import gather
from metabodesk.io.importing.cells.limits import check_cells
from metabodesk.io.importing.cells.numbers import NUMBER
from metabodesk.io.importing.cells.table_bounds import body_rows, header_row
from metabodesk.io.importing.choices import remedy
from metabodesk.io.importing.layouts.base import Request
from metabodesk.io.importing.vocabulary import best, key

_BLOCK_ROWS = 100_000


@dataclass(frozen=True, kw_only=True)
class LongForm:
    """Each field lists the header keys that may serve, best first."""

    samples: tuple[str, ...]
    features: tuple[str, ...]
    values: tuple[str, ...]
    variants: tuple[str, ...] = ()  # what tells the features of one molecule apart
    rt_unit: str | None = None
    is_generic: bool = False  # its headers could be a wide table's too

    def __call__(self, request: Request) -> FeatureTable | None:
        grid, choices = request.grid, request.choices
        header = choices.header_row - 1 if choices.header_row else header_row(grid)
        if header not in grid.used_rows[:-1] or len(keys := grid.keys(header)) > 200:
            return None
        headers = grid.row(header)
        given = {choices.role(headers[column]): column for column in keys.values()}
        sample = given.get("sample", best(keys, self.samples))
        others = {word: column for word, column in keys.items() if column != sample}
        feature = given.get("feature", best(others, self.features))
        blocks = {headers[keys[word]]: keys[word] for word in self.values if word in keys}
        if "intensity" in given:
            blocks = {headers[given["intensity"]]: given["intensity"]}
        used = grid.used_columns.tolist()
        if self.is_generic and len(used) == 3 and NUMBER in grid.kinds[:, used[2]]:
            blocks = blocks or {headers[used[2]]: used[2]}
            sample = next(c for c in used if c != feature) if sample is None else sample
            if feature is None and key(headers[used[1]]) not in words.SAMPLE_WORDS:
                feature = next(c for c in used if c != sample)
        if sample is None or feature is None or not blocks:
            return None
        rows, notices = body_rows(grid, header, used[0])
        if self.is_generic and not choices.layout:
            sides = [_column(request, column, rows) for column in (sample, feature)]
            if any(len(_codes(names)[1]) > 0.75 * len(rows) for names in sides):
                return None
            is_named = key(headers[feature]) in self.features or "feature" in given
            if not is_named and len(set(zip(*sides, strict=True))) < len(rows):
                return None
        chosen = chosen_block(list(blocks), choices, grid.name)
        variants = [keys[word] for word in self.variants if word in keys]
        pivot = _Pivot(request, header, rows, [sample, feature, *variants])
        table = pivot.table(blocks[chosen], tuple(blocks))
        notices += table.notices + spelling_notice(table.sample_ids, "sample names")
        notices += spelling_notice(table.feature_ids, "feature names")
        return replace(table, rt_unit=self.rt_unit, notices=notices)


class _Pivot:
    def __init__(self, request: Request, header: int, rows: Ints, naming: list[int]) -> None:
        """`naming` are the columns of the sample, of the feature, and of its variants."""
        self.request, self.grid, self.header, self.rows = request, request.grid, header, rows
        self.named_by = naming[:2]
        names, *self.parts = (_column(request, column, rows) for column in naming)
        for column, cells in zip(self.named_by, (names, self.parts[0]), strict=True):
            if "" in cells:
                sentence = "the row has no name. Fill it in, or delete the row."
                raise self.grid.error(rows[cells.index("")], column, sentence)
        self.sample_of, self.first_of_sample = _codes(names)
        keys = ["\t".join(parts) for parts in zip(*self.parts, strict=True)]
        request.progress(0.0)
        self.feature_of, self.first_of_feature = _codes(keys)
        self.sample_ids = [names[row] for row in self.first_of_sample]

    def table(self, value: int, blocks: tuple[str, ...]) -> FeatureTable:
        request, grid, headers = self.request, self.grid, self.grid.row(self.header)
        shape = len(self.first_of_sample), len(self.first_of_feature)
        check_cells(grid.name, *shape)
        (cells,), notices = gather(grid, self.rows, np.array([value]), request.progress)
        values = np.full(shape, np.nan)
        values[self.sample_of, self.feature_of] = cells
        stored = values[self.sample_of, self.feature_of]
        if len(lost := np.flatnonzero((stored != cells) & ~np.isnan(cells))):
            sample, feature = self.sample_ids[self.sample_of[lost[0]]], self.parts[0][lost[0]]
            raise grid.error(
                self.rows[lost[0]],
                value,
                f"'{feature}' has another value for the sample '{sample}' further down. Remove "
                f"one, or choose the columns that tell them apart {remedy('column')}.",
            )
        samples: Columns = {}
        features: Columns = {"name": [self.parts[0][row] for row in self.first_of_feature]}
        columns = np.full(len(headers), Region.IGNORED, np.uint8)
        for column in grid.used_columns.tolist():
            name = headers[column]
            is_free = column not in self.named_by and name and name not in blocks
            if is_free and request.choices.role(name) != "ignore":
                request.progress(1.0)
                columns[column] = self._describe(column, name, samples, features)
        columns[self.named_by], columns[value] = Region.ID, Region.INTENSITY
        rows = np.full(len(grid.kinds), Region.IGNORED, np.uint8)
        rows[self.header], rows[self.rows] = Region.ID, Region.INTENSITY
        if key(headers[self.named_by[1]]) in words.FEATURE_IDS:
            del features["name"]
        return FeatureTable(
            values=values,
            sample_ids=self.sample_ids,
            feature_ids=self._feature_ids(),
            samples=samples,
            features=features,
            regions=Regions(grid, rows, columns, {}, dict(enumerate(headers))),
            block=headers[value],
            blocks=blocks,
            notices=notices,
        )

    def _describe(self, column: int, name: str, samples: Columns, features: Columns) -> Region:
        """A column is sample metadata if constant within each sample; likewise for features."""
        cells = _codes(self.grid.column(column, self.rows))[0]
        sides = [
            (samples, self.sample_of, self.first_of_sample),
            (features, self.feature_of, self.first_of_feature),
        ]
        is_about_features = key(name) in words.FEATURE_WORDS or (
            key(name) not in words.SAMPLE_WORDS and not cells.any()
        )
        for described, member_of, first in sides[::-1] if is_about_features else sides:
            if (cells == cells[first][member_of]).all():
                described.setdefault(name, self.grid.described([column], self.rows[first])[0])
                return Region.METADATA
        if key(name) in (*words.FEATURE_SPELLINGS["rt"], *words.FEATURE_SPELLINGS["mz"]):
            numbers = pd.Series(self.grid.numbers[self.rows, column])
            features[name] = list(map(as_text, numbers.groupby(self.feature_of).median()))
            return Region.METADATA
        return Region.IGNORED

    def _feature_ids(self) -> list[str]:
        """The molecule's name; where it has several features, also whatever differs among them."""
        keys = [[part[row] for part in self.parts] for row in self.first_of_feature]
        names = Counter(parts[0] for parts in keys)
        alike = Counter(
            (parts[0], place, part) for parts in keys for place, part in enumerate(parts)
        )
        return [
            " ".join(
                [name, *(p for n, p in enumerate(rest, 1) if p and alike[name, n, p] < names[name])]
            )
            for name, *rest in keys
        ]


def _column(request: Request, column: int, rows: Ints) -> list[str]:
    request.progress(0.0)  # a long table has millions of rows
    return request.grid.column(column, rows)


def _codes(names: list[str]) -> tuple[Ints, Ints]:
    """Each name's number, in order of first appearance, and the first row of each."""
    numbers: dict[str, int] = {}
    codes = np.empty(len(names), int)
    for start in range(0, len(names), _BLOCK_ROWS):  # so that other threads can run
        inside, distinct = pd.factorize(np.array(names[start : start + _BLOCK_ROWS], object))
        known = np.array([numbers.setdefault(name, len(numbers)) for name in distinct])
        codes[start : start + _BLOCK_ROWS] = known[inside]
    return codes, np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


read_skyline = LongForm(
    samples=("replicate", "replicatename"),
    features=(
        *("molecule", "moleculename", "peptidemodifiedsequence", "peptide", "peptidesequence"),
        "precursorionname",
    ),
    values=(
        *("area", "totalarea", "totalareafragment", "totalareams1"),
        *("normalizedarea", "height"),
    ),
    variants=(
        *("precursormz", "productmz", "isotopelabeltype", "fragmention", "precursoradduct"),
        *("protein", "proteinname", "moleculelist", "moleculelistname"),
    ),
    rt_unit="minutes",
)
read_diann_report = LongForm(
    samples=("run",), features=("proteingroup",), values=("pgmaxlfq", "pgquantity")
)
read_any = LongForm(
    samples=(*words.SAMPLE_IDS, "run", "injection", "replicate", "id"),
    features=(*words.FEATURE_IDS, *words.FEATURE_SPELLINGS["name"], "protein", "peptide", "mz"),
    values=(
        *("intensity", "area", "peakarea", "abundance", "value", "height", "peakheight"),
        *("concentration", "conc", "response", "signal", "amount", "quantity"),
    ),
    is_generic=True,
)
