"""Each feature's own internal standard: the assigned one, its labelled form, or its class's."""

from __future__ import annotations

from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np

from metabodesk.core.compounds.lipids import Lipid, parse_lipid
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics.arrays import Floats, Ints, Mask, Texts
from metabodesk.core.study.feature_columns import feature_texts
from metabodesk.core.study.qc_metrics import measured_linear
from metabodesk.core.study.standards import ASSIGNED, NO_STANDARD, unlabelled
from metabodesk.core.study.study import Study
from metabodesk.core.wording import listing, suggestion

USED = "normalized_by"  # the feature column that names the standard which a step has used
IN_THE_EXPORT = "the export's standard"


@dataclass(frozen=True, eq=False)
class OwnStandards:
    columns: Ints  # for each feature, its standard's; -1 for none
    refused: Mask  # the features that are to have none

    @classmethod
    def of(cls, study: Study, is_standard: Mask, among: Mask) -> OwnStandards:
        """Only the features `among` get one."""
        ids, labels = study.features.index.tolist(), study.features["label"].tolist()
        standards = np.flatnonzero(is_standard).tolist()
        named = {name: place for names in (labels, ids) for place, name in enumerate(names)}
        twins = {unlabelled(labels[place]): place for place in reversed(standards)}
        lipids = {place: found for place in standards if (found := parse_lipid(labels[place]))}
        assigned = feature_texts(study, ASSIGNED)
        refused = ~among | [cell.casefold() == NO_STANDARD for cell in assigned]
        columns = np.full(len(ids), -1)
        for place in np.flatnonzero(~is_standard & ~refused):
            if (name := assigned[place]) and name not in named:
                raise MetaboDeskError(
                    f"The standard of {labels[place]} is '{name}', which is not in the table at "
                    f"this step. Restore it, or assign another. {suggestion(name, named)}"
                )
            if name and is_standard[named[name]]:
                columns[place] = named[name]
            elif (twin := twins.get(unlabelled(labels[place]))) is not None:
                columns[place] = twin
            elif lipids and (lipid := parse_lipid(labels[place])):
                columns[place] = _of_the_class(lipid, labels[place], lipids, labels)
        return cls(columns, refused)

    def areas(self, study: Study) -> tuple[Floats, Texts]:
        """For each value its standard's, and for each feature that standard's name, or nothing.

        An export may give a standard's area beside each value, and not as a feature.
        """
        in_table = self.columns >= 0
        areas = study.measure("standard_area").to_numpy(copy=True)
        exported = ~np.isnan(areas).all(0) & ~self.refused
        areas[:, in_table] = measured_linear(study, np.s_[:, self.columns[in_table]])
        names = np.where(exported, IN_THE_EXPORT, "").astype(object)
        names[in_table] = study.features.index[self.columns[in_table]]
        return np.where(names == "", 1.0, np.where(areas > 0, areas, np.nan)), names


def lost_standards(study: Study, lost: Mask) -> dict[str, str]:
    """The warning of these cells, which were emptied."""
    names = study.samples.index[lost.any(1) & study.kept_rows]
    warning = f"Left empty where the internal standard was not found: {listing(names)}."
    return {"standard_missing": warning} if len(names) else {}


def _of_the_class(lipid: Lipid, name: str, standards: dict[int, Lipid], labels: list[str]) -> int:
    """The nearest in chains; an ether makes do with an ester. Names tell transitions apart."""

    def distance(place: int) -> tuple[bool, int, float]:
        other = standards[place]
        chains = abs(other.carbons - lipid.carbons) + abs(other.double_bonds - lipid.double_bonds)
        alike = SequenceMatcher(None, name, labels[place]).ratio()
        return other.lipid_class != lipid.lipid_class, chains, -alike

    related = (place for place, other in standards.items() if other.head_group == lipid.head_group)
    return min(related, key=distance, default=-1)
