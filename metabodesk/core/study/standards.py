"""Which features are internal standards: those named like one, and those marked by hand."""

import re

import numpy as np

from metabodesk.core.numerics.arrays import Mask
from metabodesk.core.study.feature_columns import feature_texts
from metabodesk.core.study.metadata import as_text
from metabodesk.core.study.requirements import Requirement
from metabodesk.core.study.study import Study

COLUMN = "internal_standard"  # in the feature table; a filled cell overrides the name
ASSIGNED = "standard"  # in the feature table: the id of each feature's own standard
NO_STANDARD = "none"  # in that column
_NO = ("no", "n", "false", "0")
_NAMED_LIKE_ONE = re.compile(
    r"""
    (?<![A-Za-z0-9]) (?: (?i: istd | internal[ _.-]?standard ) | i?IS ) [0-9]* (?![A-Za-z0-9])
    # Deuterated, as in alanine-d4, PC 33:1(d7) and d4-alanine; not Cer(d18:1) or vitamin D3.
    | (?: (?<=[A-Za-z0-9)]) [-_] | [(\[] ) d[1-9][0-9]? (?![A-Za-z0-9:]) (?![._][0-9])
    | (?<=[a-z]{3}) (?<!(?i:vitamin)) (?<!solvin|landin|tectin|triene)
      -D[1-9][0-9]? (?![A-Za-z0-9:])
    | (?<=:[0-9]) \  d[1-9][0-9]? (?![A-Za-z0-9:])
    | ^[dD][1-9][0-9]? - (?=[A-Za-z]{2}|[DL]-)
    # Labelled with several heavy atoms; a lone 13C usually names a natural isotope peak.
    | (?<![A-Za-z0-9.:]) (?: U-13C | 13C(?:[2-9]|[1-9][0-9]) | 15N[1-9] | 2H[2-9] ) (?![0-9]*[a-z:])
    """,
    re.VERBOSE,
)


_LABEL = re.compile(
    r"(?<![a-z0-9])(?:istd|i?is|internal[ _.-]?standard|d[0-9]{1,2}"
    r"|(?:u-)?(?:(?:13c|15n|2h)[0-9]*)+)(?![a-z0-9:])"
)
# Cortisol D4 is a standard where there is a Cortisol; there is no Vitamin beside Vitamin D3.
_MAY_BE_LABELLED = re.compile(r"[a-z]{3} (?:[dD][1-9][0-9]?|13C|15N)$")


def unlabelled(name: str) -> str:
    """What a compound's name has in common with that of its labelled form."""
    name = re.sub(r"(vitamin|solvin|landin|tectin|triene)[ -]d", r"\1d", name.casefold())
    return re.sub(r"[^\w:]|_", "", _LABEL.sub("", name))


def internal_standards(study: Study, among: Mask | None = None) -> Mask:
    """One entry for each feature. To save time, `among` limits those whose names are read."""
    labels, ids = study.features["label"].tolist(), study.features.index.tolist()
    found, plain = np.zeros(len(ids), bool), set(map(str.casefold, labels))
    for place in range(len(ids)) if among is None else np.flatnonzero(among).tolist():
        label = labels[place]
        found[place] = any(map(_NAMED_LIKE_ONE.search, {label, ids[place]})) or bool(
            _MAY_BE_LABELLED.search(label) and label.rpartition(" ")[0].casefold() in plain
        )
    if ASSIGNED in study.features:
        assigned = set(feature_texts(study, ASSIGNED)) - {""}
        found |= (
            study.features.index.isin(assigned) | study.features["label"].isin(assigned).to_numpy()
        )
    if COLUMN in study.features:
        marks = np.array([as_text(cell).lower() for cell in study.features[COLUMN].tolist()])
        found = np.where(marks == "", found, ~np.isin(marks, _NO))
    return found


STANDARDS = Requirement(
    "internal standards",
    lambda study: internal_standards(study).any(),
    "No internal standards were found by name: select them and choose Mark as Internal Standard.",
)
