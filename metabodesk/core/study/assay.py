"""What one assay of a study has to itself: its injections, their order, and its files."""

from dataclasses import dataclass, field

import pandas as pd

ASSAY = "assay"  # the feature column
INJECTION = "injection name"  # as the assay's own table has it, where the sample's id differs
REINJECTION_OF = "reinjection_of"
RAW_FILE = "raw_file"  # the path of an injection's file
# These are never taken from another assay.
RUN_COLUMNS = ("order", "batch", INJECTION, REINJECTION_OF, RAW_FILE)


@dataclass(frozen=True)
class Source:
    """A file that a study was read from."""

    path: str
    sha256: str
    # Of a table's import, as JSON; empty if unknown.
    options: str = field(default="", compare=False)


@dataclass(frozen=True, eq=False, kw_only=True)
class Assay:
    injections: pd.DataFrame  # by sample id, with the columns in which the assays differ
    notices: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()
    not_acquired: tuple[str, ...] = ()
    awaited: pd.DataFrame | None = None


def in_assay(name: str, assay: str) -> str:
    """`order (neg)`: a column of one assay, in the table of all."""
    return f"{name} ({assay})"
