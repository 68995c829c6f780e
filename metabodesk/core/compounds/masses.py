"""Compounds that an m/z value may be an ion of."""

import re
from collections import defaultdict
from contextlib import suppress
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from metabodesk.core.compounds.adducts import COMMON, parse_adduct
from metabodesk.core.compounds.formulas import monoisotopic_mass
from metabodesk.core.compounds.library import Compound, library, pathways
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics.arrays import Floats, Ints, Texts
from metabodesk.core.recipe.parameters import param
from metabodesk.core.study.assay import ASSAY
from metabodesk.core.study.feature_columns import feature_texts
from metabodesk.core.study.metadata import as_texts
from metabodesk.core.study.study import Study

Polarity = Literal["auto", "positive", "negative"]
# From 50 on, to three decimals or more. An n after it marks a neutral mass.
_ACCURATE_MASS = re.compile(r"(?<![0-9.])(?:[5-9][0-9]|[1-9][0-9]{2,3})\.[0-9]{3,}+(?![.n])")
_TIME = re.compile(
    r"(?:(?<![a-z])(?:rt|t|ri|time)[ _=:]*|@ *)[0-9.]+(?![0-9.]|\s*m/?z(?![ _=:]*[0-9]))"
    r"|(?<![0-9.])[0-9.]+ ?(?:min|sec|s)(?![a-z])",
    re.IGNORECASE,
)
_SIGNS = {"positive": 1, "negative": -1, "pos": 1, "neg": -1, "+": 1, "-": -1}


class Ion(NamedTuple):
    feature: int  # its place in the table
    rank: int  # of the adduct, the most usual first
    adduct: str
    error: float  # in ppm
    isomers: tuple[Compound, ...]  # those in most pathways first


class MassSearch(NamedTuple):
    ions: list[Ion]  # by feature, then by rank
    signs: Ints  # each feature's polarity

    @property
    def adducts(self) -> list[str]:
        return [name for sign in (1, -1) if sign in self.signs for name in COMMON[sign]]


def ppm_parameter(**options: Any) -> float:
    return param(
        10.0,
        "Mass tolerance",
        "How far an m/z may lie from a compound's.",
        low=0.1,
        high=100,
        unit="ppm",
        **options,
    )


def polarity_parameter(**options: Any) -> Polarity:
    return param(
        "auto",
        "Polarity",
        "By default from a column polarity or mode, else the one that explains more masses.",
        **options,
    )


def feature_numbers(features: pd.DataFrame, column: str) -> Floats:
    if column not in features:
        return np.full(len(features), np.nan)
    return pd.to_numeric(features[column], errors="coerce").to_numpy(float)


def feature_mz(features: pd.DataFrame) -> Floats:
    """The column `mz` or, without one, the accurate mass in labels such as `1.2_180.0634m/z`."""
    if "mz" in features:
        return feature_numbers(features, "mz")
    found = (_ACCURATE_MASS.findall(_TIME.sub(" ", label)) for label in features["label"].tolist())
    return np.array([float(own[0]) if len(own) == 1 else np.nan for own in found])


def within(sorted_mz: Floats, mz: Floats, ppm: float) -> tuple[Ints, Ints]:
    """Each pair of a place in `mz` and one in `sorted_mz` that agree."""
    first = np.searchsorted(sorted_mz, mz / (1 + ppm * 1e-6))
    sizes = np.searchsorted(sorted_mz, mz / (1 - ppm * 1e-6), "right") - first
    ours = np.arange(len(mz)).repeat(sizes)
    return ours, first[ours] + np.arange(len(ours)) - (sizes.cumsum() - sizes)[ours]


def search_masses(study: Study, ppm: float, polarity: Polarity) -> MassSearch:
    """A feature whose adduct the table gives is searched as that adduct alone."""
    features = study.features
    mz, (masses, isomers) = feature_mz(features), _formulas()
    stated = _stated_adducts(features)
    signs = _signs(study, mz, ppm, polarity)
    searches = [
        (rank, name, (signs == sign) & (stated == ""))
        for sign, names in COMMON.items()
        for rank, name in enumerate(names)
    ]
    searches += [(0, name, stated == name) for name in set(stated) - {""}]
    ions = []
    for rank, name, rows in searches:
        expected = _ion_masses(name, masses)
        ours, theirs = within(expected, np.where(rows, mz, np.nan), ppm)
        errors = 1e6 * (mz[ours] / expected[theirs] - 1)
        for row, error, place in zip(ours.tolist(), errors.tolist(), theirs.tolist(), strict=True):
            ions.append(Ion(row, rank, name, error, isomers[place]))
    ions.sort(key=lambda ion: (ion.feature, ion.rank, abs(ion.error)))
    return MassSearch(ions, signs * np.isfinite(mz))


def _ion_masses(name: str, masses: Floats) -> Floats:
    adduct = parse_adduct(name)
    return adduct.mz(0) + masses * (adduct.mz(1) - adduct.mz(0))


def _stated_adducts(features: pd.DataFrame) -> Texts:
    column = next((c for c in features if str(c).casefold() in ("adduct", "adduct type")), None)
    texts = as_texts(features[column]) if column else np.full(len(features), "", object)
    readable = {""}
    for text in set(texts):
        with suppress(MetaboDeskError):
            parse_adduct(text)
            readable.add(text)
    return np.array([text if text in readable else "" for text in texts], object)


def stated_signs(study: Study, polarity: Polarity) -> Ints:
    """Each feature's polarity as far as anyone has said it, else 0."""
    features = study.features
    signs = np.full(len(features), _SIGNS.get(polarity, 0))
    named = ("polarity", "mode", "ionmode", "ion mode", "ion_mode")
    told = [as_texts(features[column]) for column in features if str(column).casefold() in named]
    for texts in (*told, feature_texts(study, ASSAY)):
        signs = np.where(signs, signs, [_SIGNS.get(text.casefold(), 0) for text in texts])
    by_adduct = [parse_adduct(name).polarity if name else 0 for name in _stated_adducts(features)]
    return np.where(signs, signs, by_adduct)


def _signs(study: Study, mz: Floats, ppm: float, polarity: Polarity) -> Ints:
    signs, assays = stated_signs(study, polarity), feature_texts(study, ASSAY)
    masses = _formulas()[0]
    for assay in set(assays):
        rows = (np.asarray(assays) == assay) & (signs == 0)
        signs[rows] = max(
            COMMON, key=lambda s: len(within(_ion_masses(COMMON[s][0], masses), mz[rows], ppm)[0])
        )
    return signs


@cache
def _formulas() -> tuple[Floats, list[tuple[Compound, ...]]]:
    """The library's masses in order, each with its compounds."""
    uses = defaultdict[str, int](int)
    for pathway in pathways():
        for name in pathway.members:
            uses[name] += 1
    by_formula = defaultdict[str, list[Compound]](list)
    for compound in sorted(library().compounds, key=lambda compound: -uses[compound.name]):
        by_formula[compound.formula].append(compound)
    masses = {formula: monoisotopic_mass(formula) for formula in by_formula if formula}
    order = sorted(masses, key=masses.__getitem__)
    return np.array([masses[f] for f in order]), [tuple(by_formula[f]) for f in order]
