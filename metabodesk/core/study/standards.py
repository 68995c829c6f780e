"""Which features are internal standards: those named like one, and those marked by hand."""

import re

import numpy as np

from metabodesk.core.numerics.arrays import Mask
from metabodesk.core.study.metadata import as_text
from metabodesk.core.study.requirements import Requirement
from metabodesk.core.study.study import Study

COLUMN = "internal_standard"  # in the feature table; a filled cell overrides the name
_NO = ("no", "n", "false", "0")
_NAMED_LIKE_ONE = re.compile(
    r"""
    (?<![A-Za-z0-9]) (?: (?i: istd | internal[ _.-]?standard ) | i?IS ) [0-9]* (?![A-Za-z0-9])
    # Deuterated, as in alanine-d4, PC 33:1(d7) and d4-alanine; not Cer(d18:1) or vitamin D3.
    | (?: (?<=[A-Za-z0-9)]) [-_] | [(\[] ) d[1-9][0-9]? (?![A-Za-z0-9:]) (?![._][0-9])
    | (?<=[a-z]{3}) (?<!(?i:vitamin)) (?<!solvin|landin|tectin|triene)
      -D[1-9][0-9]? (?![A-Za-z0-9:])
    | ^[dD][1-9][0-9]? - (?=[A-Za-z]{2}|[DL]-)
    # Labelled with several heavy atoms; a lone 13C usually names a natural isotope peak.
    | (?<![A-Za-z0-9.:]) (?: U-13C | 13C(?:[2-9]|[1-9][0-9]) | 15N[1-9] | 2H[2-9] ) (?![0-9]*[a-z:])
    """,
    re.VERBOSE,
)


def internal_standards(study: Study) -> Mask:
    """One entry for each feature."""
    names = zip(study.features["label"].tolist(), study.features.index.tolist(), strict=True)
    found = np.array([any(map(_NAMED_LIKE_ONE.search, set(texts))) for texts in names], bool)
    if COLUMN in study.features:
        marks = np.array([as_text(cell).lower() for cell in study.features[COLUMN].tolist()])
        found = np.where(marks == "", found, ~np.isin(marks, _NO))
    return found


STANDARDS = Requirement(
    "internal standards",
    lambda study: internal_standards(study).any(),
    "No internal standards were found by name: select them and choose Mark as Internal Standard.",
)
