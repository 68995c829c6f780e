"""The columns from all sources as one set, and which of them has which meaning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from metabodesk.core.wording import count, numbered
from metabodesk.io.importing.cells.feature_table import Columns
from metabodesk.io.importing.choices import Choices
from metabodesk.io.importing.vocabulary import bare, key

NOT_AVAILABLE = frozenset(("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null"))


@dataclass(eq=False)
class Column:
    header: str
    written: list[str]  # as the file has them
    source: str
    rank: int  # a later source overrules an earlier one
    role: str | None  # given by the user
    meaning: str | None  # given by the format

    def __post_init__(self) -> None:
        self.name = bare(self.header)
        self.key = key(self.name)

    @property
    def cells(self) -> list[str]:
        return ["" if cell in NOT_AVAILABLE else cell for cell in self.written]

    @property
    def levels(self) -> set[str]:
        return set(self.written) - NOT_AVAILABLE - {""}


class Description:
    """What is known of the samples, or of the features."""

    def __init__(
        self,
        sources: Sequence[tuple[str, Columns]],
        meanings: Mapping[str, str],
        choices: Choices,
        noun: str,
    ) -> None:
        self.notices: list[str] = []
        self.meant: Columns = {}
        self.declared_types: list[str] = []  # empty where nothing gives a type
        self.rt_unit = ""  # that the file's times were taken to be in
        self.origins: dict[str, str] = {}  # meaning -> header
        by_header: dict[str, Column] = {}
        for rank, (source, columns) in enumerate(sources):
            earlier = {header.casefold(): column for header, column in by_header.items()}
            for header, cells in columns.items():
                role = choices.role(header) or choices.role(bare(header))
                if role == "ignore" or not any(cells):
                    continue
                column = Column(header, cells, source, rank, role, meanings.get(key(header)))
                if former := earlier.pop(header.casefold(), None):
                    self._overrule(former, column, noun)
                else:
                    by_header[header] = column
        self.columns = list(by_header.values())

    def _overrule(self, former: Column, later: Column, noun: str) -> None:
        pairs = list(zip(former.written, later.written, strict=True))
        if differing := sum(1 for old, new in pairs if old and new and old != new):
            self.notices.append(
                f"'{later.header}' differs between {former.source} and {later.source} for "
                f"{count(differing, noun)}. {later.source} was used."
            )
        former.written = [new or old for old, new in pairs]
        former.source, former.rank = later.source, later.rank

    def candidates(self, meaning: str, words: Sequence[str]) -> list[Column]:
        """The columns that could have a meaning, best first. The user's choice excludes others."""
        if chosen := [column for column in self.columns if column.role == meaning]:
            return chosen[::-1]
        free = [column for column in self.columns if column.role is None and column.levels]
        found = [c for c in free if c.meaning == meaning or (c.key in words and not c.meaning)]
        return sorted(found, key=lambda c: (-c.rank, -1 if c.meaning else words.index(c.key)))

    def give(self, meaning: str, column: Column, cells: list[str] | None, keep: bool) -> None:
        """With `keep`, the column also stays under its own name."""
        self.meant[meaning] = column.cells if cells is None else cells
        self.origins[meaning] = column.header
        if not keep and column in self.columns:
            self.columns.remove(column)

    def table(self, reserved: Sequence[str]) -> Columns:
        """The columns with a role, then the rest, renamed where they have a reserved name."""
        others = [column for column in self.columns if column.levels]
        names = [f"{c.name} (as given)" if c.name in reserved else c.name for c in others]
        cells = [*self.meant.values(), *(column.cells for column in others)]
        return dict(zip(numbered([*self.meant, *names]), cells, strict=True))
