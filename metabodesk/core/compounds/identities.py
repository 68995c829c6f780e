"""Which compound each feature is, as far as its name and ids tell."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import lru_cache
from itertools import compress

import numpy as np
import pandas as pd

from metabodesk.core.compounds.classes import class_of
from metabodesk.core.compounds.formulas import atoms_in
from metabodesk.core.compounds.library import Compound, library
from metabodesk.core.compounds.lipids import Lipid, parse_lipid
from metabodesk.core.compounds.names import DATABASES, id_key, name_key, read_name
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.study.assay import ASSAY
from metabodesk.core.study.metadata import as_texts

NO_COMPOUND = "none"  # in the column `compound`: the user has turned the match down
_ISOMER = " (isomer)"
_NAMELESS = re.compile(
    r"(?:[\W\d_]|[a-z]{1,2}(?![a-z])|unknown|unk|unnamed|unidentified|feature|feat|peak|compound|"
    r"cpd|metabolite|cluster|variable|var|null|pos|neg|min|hilic)*+",
    re.IGNORECASE,
)
_CHAINS = re.compile(r"[0-9]:[0-9]")
_FATTY_ACID = re.compile(r"(.+?) ?\(C?([0-9]{1,2}):([0-9])(?: ?n-?[0-9]{1,2})?\)")
_ID = re.compile(r"[^\s;,|/]+")


class Match(StrEnum):
    """How a feature came by its compound. From SUGGESTED on, it has none."""

    GIVEN = "given"
    ID = "id"
    NAME = "name"
    LIPID = "lipid name"
    ISOMER = "isomer"
    ACCEPTED = "putative, accepted"
    SUGGESTED = "suggested"
    LISTED = "putative, by own list"
    MASS = "putative, by mass"
    REJECTED = "rejected"
    NONE = ""


@dataclass(frozen=True)
class Candidate:
    name: str
    evidence: str = ""

    def __str__(self) -> str:
        return f"{self.name} ({self.evidence})" if self.evidence else self.name


@dataclass(frozen=True)
class Identity:
    match: Match = Match.NONE
    compound: str = ""
    formula: str = ""
    compound_class: str = ""
    lipid: Lipid | None = None
    candidates: tuple[Candidate, ...] = ()
    level: int | None = None  # of a putative one, after Sumner et al. 2007


def is_named(label: str) -> bool:
    return not _NAMELESS.fullmatch(label[:300])


@lru_cache(maxsize=50_000)
def by_name(label: str) -> Identity:
    if not is_named(label) and not id_key(label) and ":" not in label:
        return Identity()
    written = read_name(label)
    compound = next(filter(None, map(library().find, written.forms)), None)
    if compound := compound or _fatty_acid(written.bare):
        how = Match.ID if id_key(written.bare) else Match.NAME
        return _of(compound, Match.ISOMER if written.is_isomer else how)
    if lipid := parse_lipid(written.bare):
        return Identity(Match.LIPID, written.bare, "", lipid.lipid_class, lipid)
    return Identity(compound_class=class_of(written.bare))


def _fatty_acid(name: str) -> Compound | None:
    """As in `palmitate (16:0)`, if the chain is the whole compound."""
    if (parts := _FATTY_ACID.fullmatch(name)) and (compound := library().find(parts[1])):
        carbons, double_bonds = int(parts[2]), int(parts[3])
        if compound.formula == f"C{carbons}H{2 * (carbons - double_bonds)}O2":
            return compound
    return None


def _of(compound: Compound, match: Match) -> Identity:
    name = compound.name + _ISOMER * (match is Match.ISOMER)
    return Identity(match, name, compound.formula, compound.compound_class)


def identify(features: pd.DataFrame) -> list[Identity]:
    """By the columns of ids, and by the name. Where the table contradicts itself, it is not for a
    program to say which part is right."""
    labels, formulas = features["label"].tolist(), texts_of(features, "formula")
    columns = [(database, as_texts(features[column])) for column, database in _id_columns(features)]
    # The features' own ids may be a database's. C00123, though, is as likely a running number.
    ids = _plain_ids(features)
    if any(map(id_key, ids)) and not _are_counted(ids):
        columns.append(("", np.array(ids, object)))
    found = []
    for row, label in enumerate(labels):
        keys = _keys_in((database, texts[row]) for database, texts in columns)
        named = _named("" if label == ids[row] and id_key(label) else label, keys)
        if named.formula and formulas[row] and _differ(named.formula, formulas[row]):
            doubt = Candidate(named.compound, f"but that is {named.formula}")
            named = Identity(Match.SUGGESTED, candidates=(doubt,))
        found.append(named)
    return found


def _named(label: str, keys: list[str]) -> Identity:
    """An id decides alone only where there is no name: tables give wrong ids, and the id of one
    part to a mixture. An id and a name that are each in doubt confirm one another."""
    known, named, written = library(), by_name(label), read_name(label)
    sure = list(dict.fromkeys(filter(None, map(known.by_key.get, keys))))
    by_id = sure or list(dict.fromkeys(filter(None, map(known.doubtful.get, keys))))
    agrees = named.compound.removesuffix(_ISOMER) in (compound.name for compound in sure)
    if not by_id or named.lipid or agrees or (named.compound and not sure):
        return named
    if is_named(label) or _CHAINS.search(label) or named.compound:
        is_confirmed = not named.compound and by_id == [known.doubtful.get(name_key(written.bare))]
    else:
        is_confirmed = len(sure) == 1
    if is_confirmed:
        return _of(by_id[0], Match.ISOMER if written.is_isomer else Match.ID)
    offered = [Candidate(named.compound, "by name")] * bool(named.compound)
    offered += [Candidate(compound.name, "by id") for compound in by_id]
    own_class = "" if named.compound else named.compound_class
    return Identity(Match.SUGGESTED, compound_class=own_class, candidates=tuple(offered))


def _plain_ids(features: pd.DataFrame) -> list[str]:
    return [name.partition(":")[2] if ASSAY in features else name for name in features.index]


def running_numbers(features: pd.DataFrame) -> set[str]:
    """The features' ids, if they only look like KEGG's."""
    ids = _plain_ids(features)
    return set(ids) if _are_counted(ids) else set()


def _are_counted(ids: list[str]) -> bool:
    """KEGG has used few enough of its numbers that no real table fills half of their range."""
    numbers = [int(name[1:]) for name in ids if id_key(name).startswith("kegg") and len(name) == 6]
    return len(numbers) > 9 and 2 * len(numbers) > max(numbers) - min(numbers)


def given_compounds(features: pd.DataFrame, found: Iterable[Identity]) -> list[str]:
    """The column `compound`, which edits write to, without the codes that tools put there. A
    column `Compound` is never an edit, so only what the library knows counts in it."""
    edited = texts_of(features.filter(["compound"]), "compound")
    exported = texts_of(features.drop(columns="compound", errors="ignore"), "compound")
    codes = {text for texts in (edited, exported) if _are_counted(texts) for text in texts}

    def is_known(text: str) -> bool:
        return not (text in codes and id_key(text)) and bool(by_name(text).compound)

    return [
        text
        if is_named(text) or is_known(text) or text in (each.name for each in own.candidates)
        else other * is_known(other)
        for text, other, own in zip(edited, exported, found, strict=True)
    ]


def as_given(found: Identity, text: str) -> Identity:
    """What stands in the column `compound` has the last word. A putative candidate stays so."""
    if not text:
        return found
    if text.casefold() == NO_COMPOUND:
        return Identity(Match.REJECTED, candidates=found.candidates)
    named = by_name(text)
    is_putative = found.match in (Match.LISTED, Match.MASS)
    return replace(
        named,
        match=Match.ACCEPTED if is_putative else Match.GIVEN,
        compound=named.compound or text,
        candidates=found.candidates,
        level=found.level if text in (c.name for c in found.candidates) else None,
    )


def identities_of(features: pd.DataFrame) -> list[Identity]:
    """For an analysis: as the step `annotate` left them or, without it, as it would."""
    if "match" in features and set(texts_of(features, "match")) <= set(Match):
        return [as_given(Identity(), text) for text in texts_of(features, "compound")]
    found = identify(features)
    return list(map(as_given, found, given_compounds(features, found)))


def texts_of(features: pd.DataFrame, column: str) -> list[str]:
    found = next((name for name in features if str(name).casefold() == column), None)
    return list(as_texts(features[found])) if found else [""] * len(features)


def _id_columns(features: pd.DataFrame) -> list[tuple[str, str]]:
    found = []
    for column in features.columns:
        header = re.sub("[^a-z]", "", column.casefold())
        header = "pubchem" if header == "cid" else header
        if not re.search("sid|pathway|map", header):
            found += [(column, name) for name in DATABASES if name in header][:1]
        if header in ("databaseidentifier", "compoundid", "identifier"):
            found.append((column, ""))
    return found


def _keys_in(cells: Iterable[tuple[str, str]]) -> list[str]:
    keys = (id_key(text, database) for database, cell in cells for text in _ID.findall(cell))
    return list(filter(None, keys))


def _differ(ours: str, theirs: str) -> bool:
    """In more than hydrogen. A salt's or a derivative's formula cannot be compared."""
    try:
        one, other = atoms_in(ours), atoms_in(theirs)
    except MetaboDeskError:
        return False
    added = (other.keys() - one.keys()) & {"Si", "Na", "K", "Cl", "Ca", "Li"}
    return not added and bool({*(one - other), *(other - one)} - {"H"})


def own_names(features: pd.DataFrame, identities: list[Identity]) -> list[set[str]]:
    """What the table calls each feature: its id and name in lower case, and its ids' keys, unless
    it has turned out to be another compound than its name says."""
    ids, labels = features.index.tolist(), features["label"].tolist()
    found = [
        {id_key(text) or text.casefold() for text in (name, name.partition(":")[2], label)} - {""}
        for name, label in zip(ids, labels, strict=True)
    ]
    stands = [
        by_name(label).compound in ("", own.compound)
        for label, own in zip(labels, identities, strict=True)
    ]
    for column, database in _id_columns(features):
        for names, cell in compress(zip(found, as_texts(features[column]), strict=True), stands):
            names |= {id_key(text, database) or text.casefold() for text in _ID.findall(cell)}
    return found
