"""The compounds and pathways that ship with the program. They are read on first use."""

import gzip
from collections import Counter
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from metabodesk.core.compounds.names import id_key, name_key
from metabodesk.core.resources import RESOURCES

FOLDER = RESOURCES / "compounds"
VERSION = (
    "MetaboDesk's compound library 1 (WikiPathways c0aa5fd, Human-GEM 1.19 and MassBank 13484d4)"
)
SOURCES = (
    "Agrawal A et al. (2024) Nucleic Acids Res 52:D679",
    "Robinson JL et al. (2020) Sci Signal 13:eaaz1482",
    "Horai H et al. (2010) J Mass Spectrom 45:703",
)


class Compound(NamedTuple):
    name: str  # no two have the same
    formula: str  # of the uncharged form; empty if unknown
    compound_class: str


class Pathway(NamedTuple):
    organism: str
    source: str
    title: str
    members: list[str]


@dataclass(frozen=True, eq=False)
class Library:
    compounds: tuple[Compound, ...]
    by_key: dict[str, Compound]  # by `name_key` and by `id_key`
    doubtful: dict[str, Compound]  # by names and ids that only pathways' diagrams vouch for

    def find(self, text: str) -> Compound | None:
        """The compound with this name or id."""
        return self.by_key.get(id_key(text) or name_key(text))


def _rows(name: str) -> list[list[str]]:
    text = gzip.decompress((FOLDER / name).read_bytes()).decode()
    return [line.split("\t") for line in text.split("\n")[:-1]]


@cache
def library() -> Library:
    rows = {Compound(*row[:3]): row[3:] for row in _rows("compounds.tsv.gz")}
    sure, doubtful = (
        {key: compound for compound, keys in rows.items() for key in keys[kind].split()}
        for kind in (0, 1)
    )
    return Library(tuple(rows), sure, doubtful)


@cache
def pathways() -> list[Pathway]:
    return [Pathway(row[0], row[1], row[2], row[3:]) for row in _rows("pathways.tsv.gz")]


def organisms() -> list[str]:
    """Those with the most pathways first."""
    return [name for name, _ in Counter(pathway.organism for pathway in pathways()).most_common()]
