"""Keeps one feature of each set that measures the same thing."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np

from metabodesk.core.compounds.formulas import PROTON
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.multivariate.distances import correlations
from metabodesk.core.numerics.parallel.blocks import map_blocks
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import param
from metabodesk.core.steps.filter.base import FeatureFilter, Judgement
from metabodesk.core.steps.intensities import as_logs, by_feature
from metabodesk.core.study.copies import first_copies
from metabodesk.core.study.qc_metrics import measured_linear, measured_log2
from metabodesk.core.study.study import Study

# Between singly charged ions of one compound.
_MASS_DIFFERENCES = {
    "13C": 1.003355,
    "two 13C": 2.006710,
    "Na for NH4": 4.955395,
    "K for Na": 15.973938,
    "NH3": 17.026549,
    "H2O": 18.010565,
    "K for NH4": 20.929333,
    "Na for H": 21.981944,
    "HCl": 35.976678,
    "K for H": 37.955882,
    "acetonitrile": 41.026549,
    "formic acid": 46.005479,
    "acetic acid": 60.021129,
    "sodium formate": 67.987424,
}
_FEWEST_SAMPLES = 8  # with fewer, chance correlations pass any limit
_RELATED = {"find": ("adducts", "coeluting")}

Links = dict[int, list[tuple[int, str]]]  # for a feature: each of its doubles, and how it is one


@dataclass(frozen=True, eq=False)
class Duplicates(Judgement):
    pairs: tuple[tuple[str, str, str], ...] = ()  # the one that stays, its alias, their relation


@dataclass(frozen=True, kw_only=True)
class FilterDuplicates(FeatureFilter):
    """Keeps one of each set of identical columns, or of co-eluting ions of one compound.

    A named feature stays before an unnamed one, then the most complete, then the strongest. The
    others are listed as its aliases.
    """

    kind: ClassVar = "filter_duplicates"
    title: ClassVar = "Duplicate filter"
    spares_standards: ClassVar = True

    find: Literal["identical", "adducts", "coeluting"] = param(
        "adducts",
        "Find",
        "Adducts co-elute, correlate and differ by a known mass; coeluting, by any.",
    )
    rt_window: float = param(
        0.05, "RT within", "How far apart two may elute.", low=0, unit="min", when=_RELATED
    )
    min_correlation: float = param(
        0.9, "Minimum r", "Of log values in study samples.", low=0, high=1, when=_RELATED
    )
    mz_tolerance: float = param(
        0.005,
        "Mass within",
        "Of a known difference.",
        low=0,
        unit="Da",
        when={"find": ("adducts",)},
    )

    def fit(self, study: Study, context: Context) -> Duplicates:
        rank, ids = _preference(study, context.part(0, 3)), study.features.index.tolist()
        links, warnings = _identical(study, rank), {}
        if obstacle := self._obstacle(study):
            warnings["identical_only"] = f"Only identical columns were sought: {obstacle}."
        elif self.find != "identical":
            for first, second, relation in self._coeluting(study, context):
                links[first].append((second, relation))
                links[second].append((first, relation))
        settled, pairs = set(), []
        for keeper in sorted(links, key=rank.__getitem__):
            if keeper not in settled:
                settled.add(keeper)
                for alias, relation in links[keeper]:
                    if alias not in settled and ids[alias] not in context.kept_features:
                        settled.add(alias)
                        pairs.append((ids[keeper], ids[alias], relation))
        aliases = defaultdict(list)
        for name, other, _ in pairs:
            aliases[name].append(other)
        column = {name: "; ".join(others) for name, others in aliases.items()}
        return Duplicates(
            warnings=warnings,
            reasons={other: f"duplicate of {name} ({how})" for name, other, how in pairs},
            notes={"aliases": column} if pairs else {},
            sentence=replace(self, find="identical").sentence() if obstacle else "",
            pairs=tuple(pairs),
        )

    def _obstacle(self, study: Study) -> str:
        needed = {"identical": [], "adducts": ["mz", "rt"], "coeluting": ["rt"]}[self.find]
        if not set(needed) <= set(study.features.select_dtypes("number")):
            return f"the feature table lacks {' or '.join(needed)}"
        if needed and study.study_rows.sum() < _FEWEST_SAMPLES:
            return f"correlations need {_FEWEST_SAMPLES} study samples"
        return ""

    def _coeluting(self, study: Study, context: Context) -> list[tuple[int, int, str]]:
        rt = study.features["rt"].to_numpy(float)
        order = np.argsort(rt, kind="stable")[: nanstats.count(rt)]
        ends = np.searchsorted(rt[order], rt[order] + self.rt_window + 1e-9, side="right")
        rows, logged = np.flatnonzero(study.study_rows), as_logs(study)

        def pairs_from(block: slice) -> list[tuple[int, int, str]]:
            near, size = order[block.start : ends[block.stop - 1]], block.stop - block.start
            logs = measured_log2(logged, np.ix_(rows, near))
            r = correlations(logs[:, :size], logs, _FEWEST_SAMPLES)
            i, j = np.nonzero(np.triu(r >= self.min_correlation, 1))
            close = j + block.start < ends[block][i]
            i, j = i[close], j[close]
            relations = self._relations(study, near[i], near[j])
            return [
                (int(near[a]), int(near[b]), f"{relation}, r = {r[a, b]:.2f}")
                for a, b, relation in zip(i, j, relations, strict=True)
                if relation
            ]

        found = map_blocks(pairs_from, len(order), 128, context.progress)
        return [pair for block in found for pair in block]

    def _relations(self, study: Study, first: Ints, second: Ints) -> list[str]:
        """Empty for a pair that is not wanted."""
        if self.find == "coeluting":
            return ["co-eluting"] * len(first)
        mz = study.features["mz"].to_numpy(float)
        light, heavy = np.minimum(mz[first], mz[second]), np.maximum(mz[first], mz[second])
        expected = [light + mass for mass in (0, *_MASS_DIFFERENCES.values())]
        expected += [2 * light - PROTON, 2 * light + PROTON]
        names = ["same m/z", *_MASS_DIFFERENCES, "dimer", "dimer"]
        errors = np.abs(np.array(expected) - heavy)
        return [
            names[best] if error <= self.mz_tolerance else ""
            for best, error in zip(errors.argmin(0), errors.min(0), strict=True)
        ]

    def sentence(self) -> str:
        related = (
            f", or that eluted within {self.rt_window:g} min and correlated at r ≥ "
            f"{self.min_correlation:g}"
        )
        mass = f" with a known adduct or isotope mass difference (± {self.mz_tolerance:g} Da)"
        how = {"identical": "", "adducts": related + mass, "coeluting": related}[self.find]
        return f"Of features that were identical{how}, one was kept."


def _preference(study: Study, context: Context) -> Ints:
    """Each feature's place in the queue to be kept."""
    rows = study.in_run_order(study.active_rows)

    def figures(block: slice) -> Floats:
        values = measured_linear(study, (rows, block))
        return np.stack([np.nan_to_num(nanstats.median(values)), nanstats.count(values)])

    strength, found = by_feature(figures, study, context)
    named = study.features.reindex(columns=["name"])["name"].notna().to_numpy()
    return np.argsort(np.lexsort((-strength, -found, ~named)))


def _identical(study: Study, rank: Ints) -> Links:
    family, keepers = first_copies(study).tolist(), dict[int, int]()
    links: Links = defaultdict(list)
    for feature in np.argsort(rank).tolist():
        if (keeper := keepers.setdefault(family[feature], feature)) != feature:
            links[keeper].append((feature, "identical"))
    return links
