"""Measures a study's strongest features in its raw files, to judge the run and the table."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from metabodesk.core.errors import Need, NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.progress import Progress
from metabodesk.core.raw.linked import FeaturePeaks, find_feature
from metabodesk.core.raw.run_set import RunSet
from metabodesk.core.study.qc_metrics import measured_log2
from metabodesk.core.study.standards import internal_standards
from metabodesk.core.study.study import Study

_SURVEYED = 60
_FEWEST_FOR_AN_INJECTION = 5  # features, to tell its factor from one feature's wrong bounds
MOST_DISAGREEMENT = 0.4  # the robust SD of log2(table / raw area): about 30%


def extractable(study: Study) -> pd.Index[str]:
    """The features with an m/z."""
    mz = pd.to_numeric(study.features.reindex(columns=["mz"])["mz"], errors="coerce")
    return study.features.index[mz > 0]


def surveyed_features(study: Study) -> list[str]:
    """The internal standards, and the strongest feature of each stretch of the chromatogram."""
    features = study.features.reindex(columns=["rt"]).assign(
        level=np.nansum(measured_log2(study, study.active_rows), axis=0),
        is_standard=internal_standards(study),
    )
    features = features.loc[extractable(study)].sort_values("rt", kind="stable")
    stretch = np.arange(len(features)) * _SURVEYED // max(len(features), 1)
    strongest = features.groupby(stretch)["level"].idxmax()
    standards = features.index[features["is_standard"]][:_SURVEYED]
    return list(dict.fromkeys([*standards, *strongest]))


def survey(study: Study, runs: RunSet, progress: Progress) -> list[FeaturePeaks]:
    features, found = surveyed_features(study), []
    for number, feature in enumerate(features):
        progress.doing("Measuring peaks")(number / len(features))
        found.append(find_feature(runs, study, feature))
    return found


def with_measures(study: Study, found: Iterable[FeaturePeaks]) -> Study:
    """With what the raw files say of these features, in place of what was known of them."""
    columns: dict[str, dict[str, pd.Series[float]]] = {}
    for peaks in found:
        for name, values in peaks.measures().items():
            columns.setdefault(name, {})[peaks.feature] = values
    measures = dict(study.measures)
    for name, new in columns.items():
        old = measures.get(name, pd.DataFrame()).drop(columns=list(new), errors="ignore")
        measures[name] = pd.concat([old, pd.DataFrame(new)], axis=1)
    return replace(study, measures=measures)


@dataclass(frozen=True, eq=False)
class TableScale:
    """log2 of what an area in the raw files is multiplied by to give the table's value.

    The table may hold heights, other units or normalized values, so each injection has its own.
    """

    of_injections: Floats
    disagreement: float  # what is left in a typical feature, as a robust SD

    @classmethod
    def of(cls, study: Study) -> TableScale:
        """By one sweep of median polish over the surveyed features of the imported study."""
        if "raw_area" not in study.measures:
            raise NotApplicable(
                "The table has not been compared with its raw files yet. Choose Data, Raw Files, "
                "Link Raw Files."
            )
        areas = study.measures["raw_area"].dropna(axis=1, how="all")
        ids = study.features.index.intersection(areas.columns, sort=False)
        areas = areas.reindex(index=study.samples.index, columns=ids)
        cells = np.s_[:, study.features.index.get_indexer(ids)]
        ratios = measured_log2(study, cells) - np.log2(areas.to_numpy(float))
        if np.isnan(ratios).all():
            raise NotApplicable(
                "None of the table's strongest peaks was found in the raw files. Link the right "
                "files, and check the features' m/z and times.",
                Need.RAW_FILES,
            )
        of_features = nanstats.median(ratios)
        ratios -= of_features
        is_known = nanstats.count(ratios, axis=1) >= _FEWEST_FOR_AN_INJECTION
        own = np.where(is_known, nanstats.median(ratios, axis=1), 0)
        left = nanstats.median(nanstats.robust_sd(ratios - own[:, None]))
        return cls(own + nanstats.median(of_features), float(left))

    def check(self) -> None:
        if self.disagreement > MOST_DISAGREEMENT:
            raise NotApplicable(
                "The table's values do not follow the peak areas in the raw files, so the two "
                "cannot be put on one scale. Check that each injection has its own file, and that "
                "the table holds areas or heights."
            )
