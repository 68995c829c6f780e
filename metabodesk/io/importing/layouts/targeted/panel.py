"""What targeted exports share: kinds of injection, internal standards and qualifier ions."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.study.amounts import NOMINAL_UNIT
from metabodesk.core.study.metadata import KNOWN_AMOUNTS, TYPE_NOUNS
from metabodesk.core.study.units import AREA_RATIO, NO_UNIT, UNIT
from metabodesk.core.wording import count, listing
from metabodesk.io.importing.cells.feature_table import Columns, FeatureTable
from metabodesk.io.importing.vocabulary import KNOWN_CONTROL, declared_types, key, type_in_name

# The headers under which a layout hands over its columns.
EXPORTED_TYPE, LEVEL = "Type in the export", "Level"
COMPOUND_TYPE, STANDARD = "Compound type", "ISTD name"

_IS_STANDARD = re.compile(r"true|istd|.*(internal|surrogate|global) ?standards?", re.IGNORECASE)
# Levels of a QC, which are not one material.
_QC_LEVEL = re.compile(r"(?i)(?<![a-z])([lmh]qc|qc[ _-]?(low|mid|med|high)|(low|mid|high)[ _-]?qc)")
_TYPES = {
    "blank": r".*blank.*|.?blk|zero(sample)?|solvent",
    "calibrant": r"(standard|std)(l[0-9]+|calcpoint|bracket|update|clear)?(sample)?",
    "control": r"qclevel[0-9]+|(chk|qc)std|cc|[hml]qc|control",
    "reference": r"referenceqc(level[0-9]+)?|.*check|.*spike.*|recovery",
    "": r"(unknown)?(sample)?|analyte|specimen|na",  # defaults, which leave it to the names
}


def as_panel(table: FeatureTable, qualifiers: Mapping[int, int] | None = None) -> FeatureTable:
    """`qualifiers` maps the features that are qualifier ions to the features they belong to."""
    table = _with_qualifiers(table, qualifiers) if qualifiers else table
    features, measures = dict(table.features), dict(table.measures)
    is_standard = [bool(_IS_STANDARD.fullmatch(c)) for c in features.get(COMPOUND_TYPE, [])]
    if any(is_standard):
        features["internal_standard"] = ["yes" * flag for flag in is_standard]
    if (named := set(features.get(STANDARD, [])) - {"", "N/A"}) and named <= set(table.feature_ids):
        measures.pop("standard_area", None)
    _state_unit(table, features)
    if "resp" in table.block.casefold() and "resp." not in table.block.casefold():
        measures.pop("standard_area", None)  # the response may be a ratio to it already
    nominal = measures.pop("nominal", np.full((len(table.sample_ids), 0), np.nan))
    # An internal standard has the same amount in every injection, whatever its kind.
    is_analyte = (nominal != nominal[:1]).any(axis=0)
    if nominal.size and is_standard:
        is_analyte &= ~np.array(is_standard)
    is_known = np.sum(nominal[:, is_analyte] > 0, axis=1) > 0
    types = _injection_types(table, is_known)
    if (has_amount := np.isin(types, ("calibrant", "control"))).any() and nominal.size:
        measures["nominal"] = np.where(has_amount[:, None], nominal, np.nan)
    notices, kinds = table.notices, (*KNOWN_AMOUNTS, "reference")
    if special := [count(n, TYPE_NOUNS[kind]) for kind in kinds if (n := types.count(kind))]:
        notices += (f"Read {listing(special)}. These are not taken for the study's pooled QCs.",)
    if "control" in types and "calibrant" not in types:
        types = [KNOWN_CONTROL if kind == "control" else kind for kind in types]
    samples = {**table.samples, "Injection type": types}
    return replace(table, samples=samples, features=features, measures=measures, notices=notices)


def _state_unit(table: FeatureTable, features: Columns) -> None:
    """An export gives the unit of its concentrations, also where its areas are read."""
    stated = features.pop(UNIT, [""] * len(table.feature_ids))
    if re.search("(?i)conc|amt|amount", table.block):
        features[UNIT] = stated if any(stated) else [NO_UNIT] * len(stated)
        return
    if any(stated):
        features[NOMINAL_UNIT] = stated
    if re.search("(?i)ratio|normali[sz]ed", table.block):
        features[UNIT] = [AREA_RATIO] * len(stated)


def _injection_types(table: FeatureTable, is_known: Mask) -> list[str]:
    """Drift is fitted to the QCs, so that only one material may be `qc`."""
    if not (words := table.samples.get(EXPORTED_TYPE)):
        return [
            ("control" if "qc" in name.casefold() else "calibrant") * known
            for name, known in zip(table.sample_ids, is_known.tolist(), strict=True)
        ]
    kinds = {word: _kind(word, usual) for word, usual in declared_types(set(words)).items()}
    levels = table.samples.get(LEVEL, [""] * len(words))
    is_qc = np.array([kinds[word] == "qc" for word in words])
    has_level = np.array([level not in ("", "NA", "N/A") for level in levels])
    is_control = is_known | [bool(_QC_LEVEL.search(name)) for name in table.sample_ids]
    if len(set(np.array(levels)[is_qc])) > 1:
        is_control |= has_level
    types = np.where(is_qc & is_control, "control", np.array([kinds[w] for w in words], object))
    is_diluted = np.array([type_in_name(name) == "dilution" for name in table.sample_ids])
    types[is_diluted & (is_qc | (types == "reference"))] = "dilution"
    return list(types)


def _kind(word: str, usual: str | None) -> str:
    found = (kind for kind, pattern in _TYPES.items() if re.fullmatch(pattern, key(word)))
    return next(found, usual or word)  # an unknown word gets its notice later


def _with_qualifiers(table: FeatureTable, owners: Mapping[int, int]) -> FeatureTable:
    kept = [place for place in range(len(table.feature_ids)) if place not in owners]
    areas: dict[str, Floats] = {}
    ranks = Counter[int]()
    for place, owner in owners.items():
        ranks[owner] += 1
        name = "qualifier" if ranks[owner] == 1 else f"qualifier_{ranks[owner]}"
        if name not in areas:
            areas[name] = np.full(table.values.shape, np.nan)
        areas[name][:, owner] = table.values[:, place]
    measures = {name: cells for name, cells in table.measures.items() if name != "qualifier_ratio"}
    notice = f"Kept {count(len(owners), 'qualifier ion')} with their compounds, not as features."

    def taken(cells: Sequence[str]) -> list[str]:
        return [cells[place] for place in kept]

    return replace(
        table,
        values=table.values.take(kept, axis=1),
        feature_ids=taken(table.feature_ids),
        features={header: taken(cells) for header, cells in table.features.items()},
        measures={name: cells[:, kept] for name, cells in (measures | areas).items()},
        notices=(*table.notices, notice),
    )
