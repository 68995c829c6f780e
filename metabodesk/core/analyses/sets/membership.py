"""Which features are in which set, and which of them stands for each compound."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from metabodesk.core.compounds.identities import (
    Identity,
    by_name,
    identities_of,
    is_named,
    own_names,
    running_numbers,
)
from metabodesk.core.compounds.library import library, organisms, pathways
from metabodesk.core.compounds.masses import MassSearch
from metabodesk.core.compounds.names import id_key
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics import nanstats
from metabodesk.core.study.assay import ASSAY
from metabodesk.core.study.derived import derived_features
from metabodesk.core.study.feature_columns import feature_texts
from metabodesk.core.study.standards import internal_standards
from metabodesk.core.study.study import Study
from metabodesk.core.wording import suggestion


class Listed(NamedTuple):
    compounds: list[str]  # measured or not
    source: str = ""


@dataclass(frozen=True, eq=False)
class Membership:
    sets: dict[str, Listed]
    features: dict[str, list[int]]  # each measured compound's, the one that stands for it first

    def measured(self, name: str) -> list[str]:
        return [each for each in self.sets[name].compounds if each in self.features]


class Measured:
    """The features that can be members: no internal standard, ratio or sum."""

    def __init__(self, study: Study) -> None:
        self.table, self.identities = study.features, identities_of(study.features)
        # Blind to the outcome: a compound's best p would be the least of several.
        seen = study.measured(study.study_rows)
        level = nanstats.mean(np.where(seen, study.unscaled[study.study_rows], np.nan))
        order = np.lexsort((-np.nan_to_num(level, nan=-np.inf).round(9), -seen.sum(0)))
        usable = ~internal_standards(study) & ~derived_features(study)
        self.order: list[int] = order[usable[order]].tolist()
        self.keys = _keys(study, self.identities)

    def with_sets(self, sets: dict[str, Listed], *, among_all: bool = False) -> Membership:
        """A feature that is no known compound could be in no set of compounds, so it is in the
        background only if it is a member itself."""
        listed = {name for each in sets.values() for name in each.compounds}
        features = defaultdict[str, list[int]](list)
        for row in self.order:
            if among_all or self.identities[row].compound or self.keys[row] in listed:
                features[self.keys[row]].append(row)
        return Membership(sets, dict(features))

    def by_values(self, texts: Iterable[str]) -> dict[str, Listed]:
        """A cell may name several sets, with a semicolon or a bar between them."""
        members = defaultdict[str, dict[str, None]](dict)
        for key, text in zip(self.keys, texts, strict=True):
            for name in filter(None, map(str.strip, text.replace("|", ";").split(";"))):
                members[name][key] = None
        return {name: Listed(list(keys)) for name, keys in members.items()}

    def by_names(self, sets: Mapping[str, list[str]]) -> dict[str, Listed]:
        """A name or id that the library knows means that compound, and so follows the review.
        Any other is looked for among the features' ids, names and database ids."""
        own = defaultdict[str, list[str]](list)
        for key, names in zip(self.keys, own_names(self.table, self.identities), strict=True):
            for name in names:
                own[name].append(key)

        codes = running_numbers(self.table)

        def meant(member: str) -> list[str]:
            if member not in codes and (compound := by_name(member).compound):
                return [compound]
            return own.get(id_key(member) or member.casefold()) or [member]

        keys = {member: meant(member) for member in set().union(*sets.values())}
        return {
            name: Listed(list(dict.fromkeys(key for member in members for key in keys[member])))
            for name, members in sets.items()
        }

    def by_masses(self, sets: dict[str, Listed], search: MassSearch) -> Membership:
        """Isomers have one mass, so a formula takes the place of a compound."""
        place = {row: number for number, row in enumerate(self.order)}
        ions = (ion for ion in search.ions if ion.feature in place)
        features = defaultdict[str, list[int]](list)
        for ion in sorted(ions, key=lambda ion: (ion.rank, place[ion.feature])):
            features[ion.isomers[0].formula].append(ion.feature)
        formulas = {compound.name: compound.formula for compound in library().compounds}
        by_formula = {
            name: Listed(list(dict.fromkeys(filter(None, map(formulas.get, compounds)))), source)
            for name, (compounds, source) in sets.items()
        }
        return Membership(by_formula, dict(features))


def _keys(study: Study, identities: list[Identity]) -> list[str]:
    """A name that the library lacks still joins features of different assays. One that repeats
    within an assay may be no name at all, like `no match`. One that was turned down, or is in
    doubt, must not pass for the compound that it names."""
    named = list(zip(feature_texts(study, ASSAY), study.features["label"].tolist(), strict=True))
    times = Counter(named)
    keys = []
    for found, own, feature in zip(identities, named, study.features.index.tolist(), strict=True):
        key = own[1] if times[own] == 1 and is_named(own[1]) else feature
        keys.append(found.compound or key + " (unconfirmed)" * bool(by_name(key).compound))
    return keys


def pathway_sets(organism: str) -> dict[str, Listed]:
    if organism not in organisms():
        raise MetaboDeskError(
            f"The library has no pathways of '{organism}'. {suggestion(organism, organisms())}"
        )
    own = [pathway for pathway in pathways() if pathway.organism == organism]
    times = Counter(pathway.title.casefold() for pathway in own)
    return {
        f"{title}, {source.split()[-1]}" if times[title.casefold()] > 1 else title: Listed(
            members, source
        )
        for _, source, title, members in own
    }


def class_sets() -> dict[str, Listed]:
    members = defaultdict[str, list[str]](list)
    for compound in library().compounds:
        members[compound.compound_class].append(compound.name)
    return {name: Listed(compounds) for name, compounds in members.items() if name}
