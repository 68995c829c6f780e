"""Keeps one feature of a compound that several assays have measured."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar

import numpy as np
import pandas as pd

from metabodesk.core.compounds.formulas import PROTON
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import param
from metabodesk.core.steps.filter.base import FeatureFilter, Judgement
from metabodesk.core.steps.intensities import as_logs
from metabodesk.core.study.assay import ASSAY
from metabodesk.core.study.metadata import as_text
from metabodesk.core.study.qc_metrics import feature_metrics, measured_log2
from metabodesk.core.study.study import Study

_FEWEST_SAMPLES = 6  # with fewer, a correlation confirms nothing


@dataclass(frozen=True, kw_only=True)
class MergeAssays(FeatureFilter):
    """Keeps the more precise feature of a compound that two assays have measured.

    Two features are one compound if they correlate across the samples, and either have the same
    name, or elute together as [M+H]+ and [M−H]−. The one with the lower robust QC RSD stays or,
    without QCs, the one that was detected more often. The other is listed as its alias.
    """

    kind: ClassVar = "merge_assays"
    title: ClassVar = "Merge compounds"
    across_assays: ClassVar = True
    spares_standards: ClassVar = True

    min_correlation: float = param(
        0.7, "Minimum r", "Of log values in study samples.", low=0, high=1
    )
    ppm: float = param(10.0, "Mass within", "Of the neutral compound.", low=0, unit="ppm")
    rt_window: float = param(0.1, "RT within", "How far apart two may elute.", low=0, unit="min")

    def fit(self, study: Study, context: Context) -> Judgement:
        if len(study.assays) < 2:
            return Judgement(sentence="There was one assay, so no compounds were merged.")
        pairs = self._pairs(study)
        pairs["r"] = _paired_r(study, pairs["a"].to_numpy(int), pairs["b"].to_numpy(int))
        pairs = pairs[pairs["r"] >= self.min_correlation].sort_values("r", ascending=False)
        figures = feature_metrics(study).reindex(columns=["qc_rsd_robust", "detected"])
        rsd, ids = figures["qc_rsd_robust"].to_numpy(float), study.features.index.tolist()
        rank = np.lexsort((-figures["detected"].to_numpy(), rsd)).argsort()
        assays, reasons = study.features[ASSAY].tolist(), dict[str, str]()
        aliases: dict[str, list[str]] = {}
        paired: set[tuple[int, str]] = set()  # a feature has one partner in each other assay
        for a, b, how, r in pairs.itertuples(index=False):
            stays, goes = sorted((a, b), key=rank.__getitem__)
            links = {(a, assays[b]), (b, assays[a])}
            if links & paired or {ids[a], ids[b]} & reasons.keys():
                continue
            paired |= links
            better = f"robust QC RSD {rsd[stays]:.1f}% against {rsd[goes]:.1f}%"
            better = "better known" if np.isnan(rsd[goes]) else better
            reasons[ids[goes]] = f"merged into {ids[stays]} ({how}, r = {r:.2f}; {better})"
            aliases.setdefault(ids[stays], []).extend([ids[goes], *aliases.pop(ids[goes], [])])
        column = {name: "; ".join(others) for name, others in aliases.items()}
        return Judgement(reasons=reasons, notes={"also_measured_as": column} if column else {})

    def _pairs(self, study: Study) -> pd.DataFrame:
        """The places `a` and `b` of features in two assays that may be one compound, and how."""
        features = study.features.reset_index(drop=True)
        known = features.filter(["compound", "name"]).assign(label=features["label"])
        names = known.bfill(axis=1).iloc[:, 0].map(as_text).str.casefold()
        # A label that is only a row number, or a place, names nothing.
        names = names[names.str.contains(r"[^\W\d_]{3}")]
        places = features.select_dtypes("number").reindex(columns=["mz", "rt"]).dropna()
        found = []
        for one, other in combinations(study.assays, 2):
            left, right = (np.flatnonzero(study.features_of(name)) for name in (one, other))
            a, b = (names.filter(at).rename("name").reset_index() for at in (left, right))
            named = a.merge(b, on="name")[["index_x", "index_y"]].to_numpy()
            found += [(*pair, "same name") for pair in named]
            ions = self._ions(places.filter(left, axis=0), places.filter(right, axis=0))
            found += [(*pair, "same mass and RT") for pair in ions]
        return pd.DataFrame(found, columns=["a", "b", "how"]).drop_duplicates(["a", "b"])

    def _ions(self, left: pd.DataFrame, right: pd.DataFrame) -> Iterator[tuple[int, int]]:
        """Either assay may be the positive one."""
        right = right.sort_values("mz")
        (mz, rt), (their_mz, their_rt) = (side.to_numpy().T for side in (left, right))
        for expected in (mz - 2 * PROTON, mz + 2 * PROTON):
            reach = expected * self.ppm / 1e6
            starts, ends = (np.searchsorted(their_mz, expected + side * reach) for side in (-1, 1))
            for own in np.flatnonzero(ends > starts).tolist():
                for other in range(starts[own], ends[own]):
                    if abs(rt[own] - their_rt[other]) <= self.rt_window:
                        yield left.index[own], right.index[other]

    def sentence(self) -> str:
        return (
            f"Of features in two assays that correlated at r ≥ {self.min_correlation:g} and had "
            f"the same name, or the same neutral mass (± {self.ppm:g} ppm) and retention time "
            f"(± {self.rt_window:g} min), the one with the lower robust QC RSD was kept."
        )


def _paired_r(study: Study, first: Ints, second: Ints) -> Floats:
    rows, logged = np.flatnonzero(study.study_rows), as_logs(study)
    x, y = (measured_log2(logged, np.ix_(rows, columns)) for columns in (first, second))
    x, y = (side - nanstats.mean(side) for side in (x + 0 * y, y + 0 * x))
    r = nanstats.ratio(np.nansum(x * y, 0), np.sqrt(np.nansum(x**2, 0) * np.nansum(y**2, 0)))
    return np.where(nanstats.count(x) >= _FEWEST_SAMPLES, r, np.nan)
