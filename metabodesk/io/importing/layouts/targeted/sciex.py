"""Sciex MultiQuant, Sciex OS and Analyst: the results table."""

import re
from collections import defaultdict

from metabodesk.io.importing.cells.feature_table import FeatureTable
from metabodesk.io.importing.layouts.base import Request
from metabodesk.io.importing.layouts.long import LongForm
from metabodesk.io.importing.layouts.targeted.panel import (
    COMPOUND_TYPE,
    EXPORTED_TYPE,
    STANDARD,
    as_panel,
)
from metabodesk.io.importing.vocabulary import key

_form = LongForm(
    marks="Component Name|Analyte Peak Name",
    samples="Sample Name|Original Filename|File Name",
    features="Component Name|Analyte Peak Name",
    values="Area|Analyte Peak Area (counts)|Calculated Concentration|Area Ratio|Height",
    sample_namesakes="Sample Index|Acquisition Date & Time|Original Filename|File Name",
    feature_namesakes="Component Index",
    has_unique_features=True,
    measures={
        "rt": "Retention Time|Analyte Retention Time (min)",
        "width": "Width at 50%",
        "nominal": "Actual Concentration",
        "standard_area": "IS Area|IS Peak Area (counts)",
        "qualifier_ratio": "Ion Ratio",
    },
    sample_columns={EXPORTED_TYPE: "Sample Type"},
    feature_columns={
        COMPOUND_TYPE: "IS",
        STANDARD: "IS Name",
        "Component Type": "Component Type",
        "Component Group Name": "Component Group Name",
        "Mass Info": "Mass Info",
        "Precursor m/z": "Precursor Mass",
        "unit": "Conc. Units|Concentration Unit",
    },
    cautions={"Used": "(?i)false", "Reportable": "(?i)false"},
    rt_unit="minutes",
)


def read(request: Request) -> FeatureTable | None:
    if not (table := _form(request)):
        return None
    if "Component Type" in table.features:
        table.features.setdefault(COMPOUND_TYPE, table.features["Component Type"])
    return as_panel(table, _qualifiers(table))


def _qualifiers(table: FeatureTable) -> dict[int, int]:
    """Sciex OS calls all but the first of a group qualifiers, even if the group is a lipid class.

    So a group counts only if it has one precursor, or else one name with different endings.
    """
    features, groups = table.features, defaultdict(list)
    for place, group in enumerate(features.get("Component Group Name", [])):
        groups[group].append(place)
    kinds = [key(kind) for kind in features.get("Component Type", [""] * len(table.feature_ids))]
    stems = [re.sub(r"(?i)[ _-]([0-9]|qua[ln]\w*)$", "", name) for name in table.feature_ids]
    precursors = [mass.partition("/")[0] for mass in features.get("Mass Info", [])]
    compounds = precursors or features.get("Precursor m/z", stems)
    owners: dict[int, int] = {}
    for places in groups.values():
        quantifiers = [place for place in places if kinds[place].startswith("quantifier")]
        qualifiers = [place for place in places if kinds[place].startswith("qualifier")]
        if len(quantifiers) == len({compounds[p] for p in quantifiers + qualifiers}) == 1:
            owners |= dict.fromkeys(qualifiers, quantifiers[0])
    return owners
