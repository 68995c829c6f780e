"""Whether a panel's peaks are the right ones, by their qualifier ratios and retention times."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.study.amounts import numbers_in
from metabodesk.core.study.standards import internal_standards
from metabodesk.core.study.study import Study
from metabodesk.core.study.units import units_of

QUALIFIER, RETENTION = "qualifier ratio", "retention time"


@dataclass(frozen=True, eq=False)
class PeakCheck:
    """Shaped like the raw study. An injection that is not judged has no `found` value."""

    name: str
    unit: str
    found: Floats
    expected: Floats
    tolerance: Floats  # in the same unit

    @property
    def fails(self) -> Mask:
        return np.abs(self.found - self.expected) > self.tolerance * (1 + 1e-9)


def peak_checks(raw: Study, ratio_limit: float | None, rt_limit: float | None) -> list[PeakCheck]:
    """Feature columns may give a compound its own expected ratio, and its own limits."""
    judged = raw.measured() & raw.kept_rows[:, None] & ~internal_standards(raw)
    checks = []
    for number, name in enumerate(("qualifier", "qualifier_2"), 1):
        if ratio_limit is None or (ratios := _ratios(raw, name)) is None:
            continue
        found = np.where(judged, ratios, np.nan)
        usual = _usual(raw, np.where(found > 0, found, np.nan), np.arange(len(found)))
        expected = _own(raw, f"{name}_ratio", usual) + 0 * found
        tolerance = expected * _own(raw, "qualifier_tolerance", ratio_limit) / 100
        title = QUALIFIER if number == 1 else f"{QUALIFIER} {number}"
        checks.append(PeakCheck(title, "%", found, expected, tolerance))
    if rt_limit is not None and "rt" in raw.measures:
        found = np.where(judged, raw.measure("rt").to_numpy(), np.nan)
        expected = np.empty(found.shape)
        for rows in raw.batches.values():
            expected[rows] = _usual(raw, found, rows)
        tolerance = _own(raw, "rt_tolerance", rt_limit) + 0 * expected
        checks.append(PeakCheck(RETENTION, "min", found, expected, tolerance))
    return [check for check in checks if not np.isnan(check.found - check.expected).all()]


def _ratios(raw: Study, name: str) -> Floats | None:
    """In percent of the main ion. A qualifier that the peak lacks has 0."""
    if name in raw.measures and not units_of(raw).any():
        return 100 * nanstats.ratio(raw.measure(name).fillna(0).to_numpy(), raw.linear())
    return raw.measure(f"{name}_ratio").to_numpy() if f"{name}_ratio" in raw.measures else None


def _usual(raw: Study, found: Floats, rows: Ints) -> Floats:
    """The median in the calibrants among these rows; without any, in all of them."""
    known = nanstats.median(found[rows[raw.types[rows] == "calibrant"]])
    return np.where(np.isnan(known), nanstats.median(found[rows]), known)


def _own(raw: Study, column: str, otherwise: Floats | float) -> Floats:
    own = numbers_in(raw.features, column)
    return np.where(np.isnan(own), otherwise, own)


def peak_table(raw: Study, checks: list[PeakCheck]) -> pd.DataFrame:
    """The peaks that are outside a limit."""
    parts = []
    for check in checks:
        at, columns = np.nonzero(check.fails[raw.run_order])
        cells = (rows := raw.run_order[at]), columns
        figures = {
            "feature": raw.features.index[columns],
            "check": check.name,
            "found": check.found[cells],
            "expected": check.expected[cells],
            "tolerance": check.tolerance[cells],
            "unit": check.unit,
        }
        parts.append(pd.DataFrame(figures, raw.samples.index[rows]))
    return pd.concat(parts)
