"""A table as a layout has read it, with what the checks need to know of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.io.importing.cells.feature_table import Columns, FeatureTable, Region
from metabodesk.io.importing.choices import Choices
from metabodesk.io.importing.questions import Answer
from metabodesk.io.importing.sheets.joining import Match


@dataclass(frozen=True)
class Side:
    """The samples of a table, or its features."""

    noun: str
    ids: list[str]
    metadata: Columns
    values: Floats  # a row for each id
    is_listed: Mask  # by a sheet, or by the user

    @cached_property
    def is_vouched(self) -> Mask:
        """A label speaks for a row or column as a sheet does."""
        labels = [
            np.array(cells, object) != "" for cells in self.metadata.values() if cells != self.ids
        ]
        found: Mask = np.any([self.is_listed, *labels], axis=0)
        return found

    def named(self, chosen: Mask) -> list[str]:
        return list(dict.fromkeys(self.ids[place] for place in np.flatnonzero(chosen)))


class Proposal:
    def __init__(self, table: FeatureTable, matches: Sequence[Match], choices: Choices) -> None:
        self.table, self.choices, self.file = table, choices, table.regions.grid.name

        def axis(noun: str, ids: list[str], metadata: Columns, values: Floats) -> Side:
            listed = {name for match in matches if match.noun == noun for name in match.pairs}
            is_listed = [name in listed or choices.role(name) == "intensity" for name in ids]
            return Side(noun, ids, metadata, values, np.array(is_listed))

        self.samples = axis("sample", table.sample_ids, table.samples, table.values)
        self.features = axis("feature", table.feature_ids, table.features, table.values.T)
        is_in_rows = table.samples_in == "rows"
        self.rows = self.samples if is_in_rows else self.features
        self.columns = self.features if is_in_rows else self.samples

    @cached_property
    def id_header(self) -> str:
        regions = self.table.regions
        places = np.flatnonzero(regions.columns == Region.ID).tolist()
        return regions.column_headers.get(places[0], "") if places else ""

    def as_metadata(self, names: Sequence[str]) -> list[Answer]:
        """No answer where a name was made up, or is no header, since no role could reach it."""
        regions = self.table.regions
        headers = {*regions.row_headers.values(), *regions.column_headers.values()}
        answer = Answer("Read as metadata", {"columns": dict.fromkeys(names, "metadata")})
        return [answer] * headers.issuperset(names)


def as_it_is(title: str, doubt: str) -> Answer:
    return Answer(title, {"accept": (doubt,)})
