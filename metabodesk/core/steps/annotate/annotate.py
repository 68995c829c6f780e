"""Gives features their compound, formula and class."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from metabodesk.core.compounds.identities import (
    Candidate,
    Identity,
    Match,
    as_given,
    given_compounds,
    identify,
    is_named,
    texts_of,
)
from metabodesk.core.compounds.library import SOURCES, VERSION
from metabodesk.core.compounds.masses import (
    Polarity,
    feature_mz,
    feature_numbers,
    polarity_parameter,
    ppm_parameter,
    search_masses,
    stated_signs,
    within,
)
from metabodesk.core.compounds.names import read_name
from metabodesk.core.compounds.suggestions import suggestions
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.advice import insertion_index
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import param
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.recipe.step import Phase, Step, StepResult
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing

_MOST_CANDIDATES = 8
_CHOSEN = (Match.GIVEN, Match.ACCEPTED, Match.REJECTED)
_LEVELS_SOURCE = "Sumner LW et al. (2007) Metabolomics 3:211"


@dataclass(frozen=True, eq=False)
class Annotations:
    identities: dict[str, Identity]  # by feature, with what the user has chosen
    automatic: dict[str, Identity]  # without that
    adducts: tuple[str, ...]  # that unknowns were searched as


@dataclass(frozen=True, kw_only=True)
class Annotate(Step[Annotations]):
    """Finds each feature's compound, formula and class from its name and ids, offline.

    A near match is only suggested, and an unknown gets putative candidates by its mass. Accept or
    correct those under Data > Compounds > Review Names. No value changes.
    """

    kind: ClassVar = "annotate"
    title: ClassVar = "Annotate compounds"
    phase: ClassVar = Phase.ANNOTATE
    across_assays: ClassVar = True
    citations: ClassVar = (*SOURCES, _LEVELS_SOURCE)

    by_mass: bool = param(
        True, "Candidates by mass", "Lists the library's compounds that fit an unknown's m/z."
    )
    ppm: float = ppm_parameter()
    polarity: Polarity = polarity_parameter()
    rt_window: float = param(
        0.2,
        "RT tolerance",
        "How far a retention time may lie from that in the lab's own list.",
        low=0,
        unit="min",
        advanced=True,
    )
    accept_listed: bool = param(
        False,
        "Accept from own list",
        "An unknown takes its candidate, if only one in the lab's list fits both m/z and RT.",
        advanced=True,
    )
    list_names: tuple[str, ...] = param((), "Own list", "Its compounds' names.", stored=True)
    list_mz: tuple[float, ...] = param((), "Own m/z", "One for each name.", low=0, stored=True)
    list_rt: tuple[float, ...] = param(
        (), "Own RT", "One for each name; 0 if unknown.", low=0, unit="min", stored=True
    )
    list_polarity: tuple[int, ...] = param(
        (), "Own polarity", "One for each name: 1, -1, or 0 if unknown.", stored=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not len(self.list_names) == len(self.list_mz) == len(self.list_rt):
            raise MetaboDeskError("'list_names', 'list_mz' and 'list_rt' must be of one length.")
        if len(self.list_polarity) not in (0, len(self.list_names)):
            raise MetaboDeskError("'list_polarity' and 'list_names' must be of one length.")

    def fit(self, study: Study, context: Context) -> Annotations:
        context.progress()
        features, found = study.features, identify(study.features)
        context.progress(0.5)
        labels = features["label"].tolist()
        unknown = [
            f.match is Match.NONE and not is_named(t) for f, t in zip(found, labels, strict=True)
        ]
        searches = self.by_mass and np.isfinite(feature_mz(features)[unknown]).any()
        search = search_masses(study, self.ppm, self.polarity) if searches else None
        by_mass = defaultdict[int, list[Candidate]](list)
        for ion in (ion for ion in search.ions if unknown[ion.feature]) if search else ():
            evidence = f"{ion.adduct}, {ion.error:+z.1f} ppm"
            by_mass[ion.feature] += [Candidate(each.name, evidence) for each in ion.isomers]
        listed = self._listed(study)
        for row, label in enumerate(labels):
            if row % 500 == 0:
                context.progress(0.5 + row / len(found) / 2)
            if found[row].match is not Match.NONE:
                continue
            if unknown[row]:
                found[row] = listed.get(row) or _putative(Match.MASS, by_mass[row], 3)
            elif near := tuple(Candidate(c.name) for c in suggestions(read_name(label))):
                found[row] = replace(found[row], match=Match.SUGGESTED, candidates=near)
        automatic = dict(zip(features.index.tolist(), found, strict=True))
        given = zip(automatic.items(), given_compounds(features, found), strict=True)
        chosen = {name: as_given(own, text or self._accepted(own)) for (name, own), text in given}
        return Annotations(chosen, automatic, tuple(search.adducts if search else ()))

    def _accepted(self, found: Identity) -> str:
        is_sure = self.accept_listed and found.level == 2 and len(found.candidates) == 1
        return found.candidates[0].name if is_sure else ""

    def _listed(self, study: Study) -> dict[int, Identity]:
        """An entry that also fits in retention time goes before those that have none."""
        mz, rt = feature_mz(study.features), feature_numbers(study.features, "rt")
        signs = stated_signs(study, self.polarity)
        order = np.argsort(self.list_mz)
        rows, places = within(np.array(self.list_mz)[order], mz, self.ppm)
        found = defaultdict[tuple[int, int], list[Candidate]](list)
        for row, entry in zip(rows.tolist(), order[places].tolist(), strict=True):
            late = rt[row] - (self.list_rt[entry] or np.nan)
            is_opposite = self.list_polarity and signs[row] * self.list_polarity[entry] < 0
            if not is_opposite and not abs(late) > self.rt_window + 1e-9:
                evidence = f"{1e6 * (mz[row] / self.list_mz[entry] - 1):+z.1f} ppm"
                evidence += "" if np.isnan(late) else f", {late:+z.2f} min"
                level = 3 if np.isnan(late) else 2
                found[level, row].append(Candidate(self.list_names[entry], evidence))
        best_last = sorted(found.items(), reverse=True, key=lambda item: item[0])
        return {row: _putative(Match.LISTED, own, level) for (level, row), own in best_last}

    def apply(self, study: Study, fit: Annotations, context: Context) -> StepResult:
        found = list(fit.identities.values())
        kinds, matched = Counter(each.match for each in found), sum(bool(f.compound) for f in found)
        putative = kinds[Match.MASS] + kinds[Match.LISTED]
        others = {"suggested": kinds[Match.SUGGESTED], "putative": putative}
        told = [f"{matched:,} of {len(found):,} matched"]
        told += [f"{number:,} {word}" for word, number in others.items() if number]
        return StepResult(
            study=study.with_values(study.values, features=_described(study.features, found)),
            outcome=", ".join(told),
            diagnostics=(fit,),
            sentence=" ".join(self._sentences(kinds, matched, fit.adducts)),
        )

    def _sentences(self, kinds: Counter[Match], matched: int, adducts: Sequence[str]) -> list[str]:
        parts = {
            "named as isomers": kinds[Match.ISOMER],
            "read as lipid shorthand": kinds[Match.LIPID],
            "set by hand or given in the table": kinds[Match.GIVEN],
            "accepted as putative": kinds[Match.ACCEPTED],
        }
        among = listing(f"{number:,} {words}" for words, number in parts.items() if number)
        said = [self.sentence(), f"This gave {count(matched, 'feature')} a compound"]
        said[1] += f" ({among})." if among else "."
        if self.list_names:
            said.append(
                f"Unknowns were compared with an in-house list within {self.ppm:g} ppm and "
                f"{self.rt_window:g} min (putative, level 2; level 3 without a retention time)."
            )
        if adducts:
            said.append(
                f"Putative candidates for unknowns (level 3) were listed by mass, within "
                f"{self.ppm:g} ppm, as {listing(adducts, 10)}."
            )
        return said

    def sentence(self) -> str:
        return f"Names and identifiers were matched to {VERSION}."


def _putative(match: Match, candidates: list[Candidate], level: int) -> Identity:
    return Identity(match, candidates=tuple(candidates), level=level) if candidates else Identity()


def listed_candidates(found: Identity) -> str:
    more = len(found.candidates) - _MOST_CANDIDATES
    return "; ".join(
        [*map(str, found.candidates[:_MOST_CANDIDATES]), *[f"{more} more"] * (more > 0)]
    )


def _described(features: pd.DataFrame, found: list[Identity]) -> pd.DataFrame:
    """The table's own formulas and classes stay, and no other column of it is lost."""
    texts = {
        "compound": [each.compound for each in found],
        "formula": [each.formula for each in found],
        "compound_class": [each.compound_class for each in found],
        "match": [each.match.value for each in found],
        "candidates": list(map(listed_candidates, found)),
    }
    for name in ("formula", "compound_class"):
        texts[name] = [a or b for a, b in zip(texts_of(features, name), texts[name], strict=True)]
    added = pd.DataFrame(texts, features.index, dtype="str")
    added = added.mask(added == "")
    numbers = {
        "id_level": [each.level for each in found],
        "carbons": [each.lipid and each.lipid.carbons for each in found],
        "double_bonds": [each.lipid and each.lipid.double_bonds for each in found],
    }
    added = added.join(pd.DataFrame(numbers, features.index, dtype=float).dropna(axis=1, how="all"))
    replaced = ["formula", "compound_class"]
    given = zip(texts_of(features.filter(["compound"]), "compound"), found, strict=True)
    if all(each.match in _CHOSEN for text, each in given if text):
        replaced.append("compound")
    own = features.drop(columns=replaced, errors="ignore")
    table = own.rename(columns={name: f"{name} (as given)" for name in added}).join(added)
    return table[["label", *added.columns, *table.columns.drop(["label", *added.columns])]]


def annotating(recipe: Recipe, **changes: Any) -> tuple[Recipe, int]:
    """The recipe with this step, switched on and so changed; and its place."""
    for place, step in enumerate(recipe.steps):
        if isinstance(step, Annotate):
            return recipe.replacing("steps", place, replace(step, enabled=True, **changes)), place
    place = insertion_index(recipe.steps, step := Annotate(**changes))
    return replace(recipe, steps=(*recipe.steps[:place], step, *recipe.steps[place:])), place
