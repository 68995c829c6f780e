"""The raw files that a study's injections are linked to, and a feature's peaks in them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd

from metabodesk.core.errors import Need, NotApplicable
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.raw.peaks import Peaks
from metabodesk.core.raw.run import Run
from metabodesk.core.raw.run_set import RunSet
from metabodesk.core.raw.traces import Ion, Trace
from metabodesk.core.recipe.repairs import Repair
from metabodesk.core.study.assay import RAW_FILE
from metabodesk.core.study.metadata import as_text
from metabodesk.core.study.study import Origin, Study

TOLERANCE = "tolerance_ppm"  # a feature column, where the automatic one does not suit
_SIGNS = {"+": 1, "1": 1, "pos": 1, "-": -1, "-1": -1, "neg": -1}


def raw_paths(study: Study) -> dict[str, str]:
    """By sample id, in run order. A bare name, as a sheet may have in that column, is no link."""
    ids, paths = study.samples.index[study.run_order], study.labels(RAW_FILE)[study.run_order]
    return {
        name: path
        for name, path in zip(ids, paths, strict=True)
        if path and (path.startswith("/") or PureWindowsPath(path).is_absolute())
    }


def ion_of(study: Study, feature: str) -> tuple[Ion, float | None]:
    """What to extract for a feature, and its retention time if the table has one."""
    if feature not in study.features.index:
        raise NotApplicable("Select a feature of the imported table, in any plot or table.")
    known = study.features.loc[[feature]].iloc[0]
    numbers = pd.to_numeric(known.reindex(["mz", "product_mz", "rt", TOLERANCE]), errors="coerce")
    mz, product, rt, ppm = (float(number) if number > 0 else None for number in numbers)
    if mz is None:
        raise NotApplicable(
            f"{known['label']} has no m/z. Enter it in the column mz of the Features table."
        )
    # An assay that is named after its mode may share its files with the other.
    modes = re.findall(r"(?i)^(?:\w+_)?(pos|neg)\w*:", feature)
    polarity = as_text(known.get("polarity")) or "".join(modes)
    return Ion(mz, _SIGNS.get(polarity.lower()[:3], 0), product, ppm), rt


@dataclass(frozen=True, eq=False)
class FeaturePeaks:
    """One feature in every linked injection, in run order."""

    feature: str
    ion: Ion
    runs: RunSet
    peaks: Peaks
    start: float  # the bounds in the median injection, in minutes
    end: float
    is_by_hand: bool = False

    @property
    def shifts(self) -> Floats:
        """How many minutes later each injection has its bounds."""
        return self.peaks.start - self.start

    def rows(self, study: Study) -> Ints:
        return study.samples.index.get_indexer(pd.Index(self.runs.names))

    @cached_property
    def traces(self) -> list[Trace]:
        """With as much on either side as shows the peak's neighbours."""
        margin = max(1.2 * (self.end - self.start), float(np.abs(self.shifts).max()))
        ion = self.ion.moved(self.peaks.off_centre)
        return self.runs.traces(ion, self.start - margin, self.end + margin)

    def missed(self, study: Study) -> Mask:
        """Where the table has a gap, and the raw signal a peak."""
        cells = self.rows(study), study.features.index.get_loc(self.feature)
        is_gap = np.isnan(study.unscaled[cells]) & (study.origin[cells] != Origin.MASKED)
        return np.asarray(is_gap & self.peaks.found)

    def measures(self) -> dict[str, pd.Series[float]]:
        """As `Study.measures` names them. At unit resolution, a mass error means nothing."""
        peaks, runs = self.peaks, self.runs.runs.values()
        is_exact = not any(run.is_unit_resolution for run in runs) and not self.ion.product
        found = {"rt": peaks.rt, "width": peaks.width}
        found |= {"raw_area": np.where(peaks.found, peaks.area, np.nan)}
        found |= {"mass_error": peaks.mass_error} if is_exact else {}
        return {name: pd.Series(values, self.runs.names) for name, values in found.items()}


def find_feature(runs: RunSet, study: Study, feature: str) -> FeaturePeaks:
    ion, rt = ion_of(study, feature)
    # The table's peaks may lie far from the time that a list of compounds gave.
    times = study.measures.get("rt", pd.DataFrame()).get(feature, pd.Series(dtype=float)).dropna()
    if len(times) and (rt is None or abs(times.median() - rt) > runs.default_window):
        rt = float(times.median())
    return _found(runs, feature, ion, rt)


def integrate_feature(
    runs: RunSet, study: Study, feature: str, start: float, end: float
) -> FeaturePeaks:
    return _integrated(runs, feature, ion_of(study, feature)[0], start, end)


# Several panels show the same feature.
@lru_cache(maxsize=8)
def _found(runs: RunSet, feature: str, ion: Ion, rt: float | None) -> FeaturePeaks:
    peaks = runs.find(ion, rt)
    start, end = (float(np.median(bound)) for bound in (peaks.start, peaks.end))
    return FeaturePeaks(feature, ion, runs, peaks, start, end)


@lru_cache(maxsize=8)
def _integrated(runs: RunSet, feature: str, ion: Ion, start: float, end: float) -> FeaturePeaks:
    return FeaturePeaks(feature, ion, runs, runs.integrate(ion, start, end), start, end, True)


@dataclass(frozen=True, eq=False)
class RawFiles:
    """The files that are open, by path, and why the others are not."""

    runs: Mapping[str, Run] = field(default_factory=dict)
    faults: Mapping[str, str] = field(default_factory=dict)
    is_reading: bool = False
    _sets: dict[tuple[tuple[str, str], ...], RunSet] = field(default_factory=dict, init=False)

    def of(self, study: Study) -> RunSet:
        """The study's runs by sample id, in run order. Raises if it has none."""
        paths = raw_paths(study)
        if links := tuple((name, path) for name, path in paths.items() if path in self.runs):
            if links not in self._sets:
                self._sets[links] = RunSet({name: self.runs[path] for name, path in links})
            return self._sets[links]
        if not paths:
            raise NotApplicable(
                "This needs the raw files: mzML, mzXML or netCDF, named like the injections.",
                Need.RAW_FILES,
            )
        if self.is_reading:
            raise NotApplicable("Reading the raw files…")
        if fault := next((self.faults[path] for path in paths.values() if path in self.faults), ""):
            raise NotApplicable(
                f"No raw file could be read. If their folder has moved, link it again. {fault}",
                Need.RAW_FILES,
            )
        raise NotApplicable("The raw files have not been read.", Need.RAW_FILES)

    def peaks(self, study: Study, feature: str, repairs: tuple[Repair, ...] = ()) -> FeaturePeaks:
        """Between the bounds that the user set, or else those that the signal suggests."""
        runs = self.of(study)
        for repair in repairs:
            if (repair.feature, repair.action) == (feature, "integrate"):
                return integrate_feature(runs, study, feature, repair.start, repair.end)
        return find_feature(runs, study, feature)
