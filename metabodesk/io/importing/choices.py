"""What a user may decide about an import. Whatever is left out is detected."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from fnmatch import fnmatchcase
from os import PathLike
from typing import Any

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.wording import suggestion

SAMPLE_ROLES = ("type", "batch", "order", "group", "subject", "time")
FEATURE_ROLES = ("mz", "rt", "name")
ROLES = ("sample", "feature", "intensity", "metadata", "ignore", *SAMPLE_ROLES, *FEATURE_ROLES)
DOUBTS = (
    "blocks",
    "measures",
    "twins",
    "headers",
    "repeats",
    "limits",
    "top",
    "summaries",
    "columns",
    "sheets",
)
OPTIONS = {
    "samples_in": ("rows", "columns"),
    "decimal": ("point", "comma"),
    "rt_unit": ("minutes", "seconds"),
    "subjects": ("as_named", "per_group", "names"),
    "dates": ("day_first", "month_first"),
}


@dataclass(frozen=True, kw_only=True)
class Choices:
    template: str | None = None  # from which the other choices started
    layout: str | None = None
    sheet: str | None = None  # of a workbook
    header_row: int | None = None  # counted from 1
    samples_in: str | None = None
    block: str | None = None  # where a file has several kinds of intensity
    columns: Mapping[str, str] = field(default_factory=dict)  # header -> role
    accept: Sequence[str] = ()  # doubts that the user has looked at and dismissed
    encoding: str | None = None  # of text that is not Unicode
    decimal: str | None = None
    missing: Sequence[str] = ()  # further words that stand for a missing value
    keep_zeros: bool = False
    log_base: float | None = None
    rt_unit: str | None = None
    dates: str | None = None
    subjects: str | None = None  # numbered anew in each group, or given by the samples' names
    row_order: bool = False  # the table lists the injections as they were run
    types_from_names: bool = True
    name_separator: str = "_"
    name_parts: Sequence[str] = ()  # a column for each part of a sample's name; "" skips one
    pasted: str = ""  # a sheet as a spreadsheet puts it on the clipboard
    combine: Sequence[Any] = ()  # further assays: each is a table, or a table and its sheets
    match_by: str | None = None  # the column that pairs their samples, if not the names
    same_order: bool = False  # one without an order of its own was run like the first

    def __post_init__(self) -> None:
        for name in ("accept", "missing", "name_parts", "combine"):
            if isinstance(lone := getattr(self, name), str | PathLike):
                object.__setattr__(self, name, (lone,))
        files = ((each,) if isinstance(each, str | PathLike) else each for each in self.combine)
        object.__setattr__(self, "combine", tuple(tuple(each) for each in files if each))
        for name, options in OPTIONS.items():
            if (value := getattr(self, name)) not in (None, *options):
                raise MetaboDeskError(f"{name} cannot be '{value}'. Use {' or '.join(options)}.")
        if unknown := set(self.accept) - set(DOUBTS):
            raise MetaboDeskError(
                f"accept cannot be '{min(unknown)}'. {suggestion(min(unknown), DOUBTS)}"
            )
        for header, role in self.columns.items():
            if role not in ROLES:
                raise MetaboDeskError(
                    f"'{role}' is not a role for the column '{header}'. {suggestion(role, ROLES)}"
                )
        if self.log_base is not None and not 1 < self.log_base < math.inf:
            raise MetaboDeskError("The base of the logarithms must be above 1, such as 2 or 10.")
        if self.header_row is not None and self.header_row < 1:
            raise MetaboDeskError("The header row is counted from 1.")
        if not self.name_separator:
            raise MetaboDeskError("Sample names need a separator to be cut at, such as '_'.")

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Choices:
        known = [item.name for item in fields(cls)]
        for name in keywords:
            if name not in known:
                raise MetaboDeskError(f"'{name}' is no import option. {suggestion(name, known)}")
        return cls(**keywords)

    def given(self) -> dict[str, Any]:
        """The options that were chosen, without the data that came with them."""
        values = {item.name: getattr(self, item.name) for item in fields(self)}
        usual = vars(Choices()) | {"pasted": self.pasted, "combine": self.combine}
        return {name: value for name, value in values.items() if value != usual[name]}

    def notices(self) -> list[str]:
        """What was chosen, so that the report has it and the import can be repeated."""
        chosen = [f"{name}={value!r}" for name, value in self.given().items()]
        return [f"Import options: {', '.join(chosen)}."] if chosen else []

    def role(self, header: str) -> str | None:
        """The role given to a header: as it is spelt, else in any letter case, else by a `*`."""
        if not self.columns or header in self.columns:
            return self.columns.get(header)
        folded = header.casefold()
        roles = {name.casefold(): role for name, role in self.columns.items()}
        fitting = (role for name, role in roles.items() if "*" in name and fits(folded, name))
        return roles.get(folded) or next(fitting, None)


def fits(header: str, pattern: str) -> bool:
    """Only `*` is special, since headers have brackets of their own."""
    return fnmatchcase(header, pattern.replace("[", "[[]").replace("?", "[?]"))


class ImportFault(MetaboDeskError):
    """Names the cell at fault: its table, row and column."""

    def __init__(self, message: str, cell: tuple[str, int, int] | None = None):
        super().__init__(message)
        self.cell = cell


def remedy(name: str) -> str:
    """Names an import option, for the end of a message."""
    return f"(import option --{name.replace('_', '-')})"


def without_remedies(message: str) -> str:
    """For the import dialog, which shows the options next to the message."""
    return re.sub(r" \(import option --[a-z-]+\)", "", message)
