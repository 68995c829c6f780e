"""A material's injections over time, judged against a fixed baseline."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metabodesk.core.analyses.quality.acceptance import FAIL, PASS, STATUSES, WARN
from metabodesk.core.monitoring.events import Event
from metabodesk.core.monitoring.westgard import RULES, WARNING_RULE, broken_rules
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask, Texts
from metabodesk.core.wording import count

BASELINE_SIZE = 20
MEASURES = {
    "intensity": "Intensity",
    "rt": "Retention time",
    "width": "Peak width",
    "mass_error": "Mass error",
}
NOT_FOUND = "not found"
UNJUDGED = -1
EXCLUDED, FAILED = "excluded", "failed"
_ROUNDING = 1e-9  # of a value: a smaller difference is none


@dataclass(frozen=True, eq=False)
class Control:
    """One measure as (injections, features). Intensities are log10, since they vary by factors."""

    values: Floats
    mean: Floats  # NaN while the baseline is incomplete
    sd: Floats
    baseline: Mask
    broken: dict[str, Mask]  # by rule, the gravest first

    @cached_property
    def z(self) -> Floats:
        return nanstats.ratio(self.values - self.mean, self.sd)

    @cached_property
    def grade(self) -> Ints:
        failed = np.any([at for rule, at in self.broken.items() if rule != WARNING_RULE], axis=0)
        return np.select(
            [failed, self.broken[WARNING_RULE], ~np.isnan(self.z)], [FAIL, WARN, PASS], UNJUDGED
        )

    @cached_property
    def rules(self) -> Texts:
        """The rules that each value breaks. The warning is named only where it stands alone."""
        names = list(self.broken)
        codes = sum(at.astype(int) << bit for bit, at in enumerate(self.broken.values()))

        def named(code: int) -> str:
            found = [rule for bit, rule in enumerate(names) if code >> bit & 1]
            return ", ".join([rule for rule in found if rule != WARNING_RULE] or found)

        texts: Texts = np.array([named(code) for code in range(1 << len(names))], object)[codes]
        return texts


@dataclass(frozen=True, eq=False)
class Record:
    """What a history holds of one material."""

    material: str
    injections: pd.DataFrame  # in time order: time, study, injection, flag. Indexed as added.
    features: tuple[str, ...]
    measures: dict[str, Floats]
    sought: Mask  # the injection's study had this feature
    events: tuple[Event, ...]  # in time order

    @cached_property
    def times(self) -> NDArray[np.datetime64]:
        return self.injections["time"].to_numpy("datetime64[s]")

    @cached_property
    def excluded(self) -> Mask:
        return (self.injections["flag"] == EXCLUDED).to_numpy(bool)

    def first_row_from(self, time: datetime) -> int:
        return int(np.searchsorted(self.times, np.datetime64(time)))

    @cached_property
    def periods(self) -> list[tuple[slice, datetime | None]]:
        """The rows that share a baseline, and until when that was collected."""
        starts: dict[int, datetime | None] = {0: None}
        starts |= {self.first_row_from(e.time): e.until for e in self.events if e.new_baseline}
        spans = pairwise([*starts, len(self.injections)])
        return [(slice(start, end), starts[start]) for start, end in spans if start < end]

    @cached_property
    def controls(self) -> dict[str, Control]:
        """Of the intensity, and of the other measures that have a value."""
        known = (n for n, v in self.measures.items() if n == "intensity" or not np.isnan(v).all())
        return {name: self._control(name) for name in known}

    def _control(self, measure: str) -> Control:
        values = self.measures[measure]
        if measure == "intensity":
            values = np.log10(np.where(values > 0, values, np.nan))
        mean, sd = np.full((2, *values.shape), np.nan)
        baseline = np.zeros(values.shape, bool)
        broken = {rule: np.zeros(values.shape, bool) for rule in (NOT_FOUND, *RULES)}
        judged = np.where(self.excluded[:, None], np.nan, values)
        for rows, until in self.periods:
            baseline[rows] = members = self._baseline(values, rows, until)
            taken = np.where(members, values[rows], np.nan)
            mean[rows] = np.where(members.sum(0) >= BASELINE_SIZE, nanstats.mean(taken), np.nan)
            # Times come in steps of one scan. What is less than half a step is no difference.
            half_step = _smallest_step(taken) / 2
            sd[rows] = np.maximum(nanstats.sd(taken), half_step) + 0 * mean[rows]
            off = judged[rows] - mean[rows]
            z = np.where(np.abs(off) < half_step, 0, off) / sd[rows]
            for rule, cells in broken_rules(z).items():
                broken[rule][rows] = cells
        if measure == "intensity":
            lost = self.sought & np.isnan(values) & ~self.excluded[:, None]
            broken[NOT_FOUND] = lost & ~np.isnan(mean)
        return Control(judged, mean, sd, baseline, broken)

    def _baseline(self, values: Floats, rows: slice, until: datetime | None) -> Mask:
        """The first that were added, so that adding an older study does not move the limits."""
        injections = self.injections.iloc[rows]
        usable = ~np.isnan(values[rows]) & (injections["flag"] == "").to_numpy(bool)[:, None]
        as_added = np.argsort(injections.index)
        members = usable[as_added].cumsum(0)[np.argsort(as_added)] <= BASELINE_SIZE
        if until:
            members |= (self.times[rows] < np.datetime64(until))[:, None]
        found: Mask = members & usable
        return found

    @cached_property
    def latest(self) -> Mask:
        """The injections of the latest study."""
        studies = self.injections["study"]
        return np.asarray(studies == studies.iloc[-1])

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each feature in the latest study, the worst first."""
        grades = np.max([c.grade[self.latest] for c in self.controls.values()], axis=0)
        table = pd.DataFrame(
            {
                "grade": grades.max(0),
                "failed": (grades == FAIL).sum(0),
                "judged": (grades > UNJUDGED).sum(0),
            },
            pd.Index(self.features, name="feature"),
        )
        return table.sort_values(["grade", "failed"], ascending=False, kind="stable")

    @property
    def headline(self) -> str:
        study, grades = self.injections["study"].iloc[-1], self.summary["grade"]
        if not (judged := (grades > UNJUDGED).sum()):
            return f"{study} is not judged yet: a baseline needs {BASELINE_SIZE} injections."
        if not (failed := (grades == FAIL).sum()):
            return f"In {study}, no feature failed Westgard's rules."
        return f"In {study}, {failed:,} of {count(judged, 'feature')} failed Westgard's rules."

    def table(self) -> pd.DataFrame:
        """A row for each value. Of intensities, the mean is geometric and the SD is of log10."""
        parts = []
        for name, control in self.controls.items():
            is_log = name == "intensity"
            values = self.measures[name]
            rows, columns = cells = np.nonzero(self.sought if is_log else ~np.isnan(values))
            status = np.array([*STATUSES, ""], object)[control.grade[cells]]
            parts.append(
                self.injections.iloc[rows, :3].assign(
                    material=self.material,
                    feature=np.array(self.features, object)[columns],
                    measure=name,
                    value=values[cells],
                    mean=10 ** control.mean[cells] if is_log else control.mean[cells],
                    sd=control.sd[cells],
                    z=control.z[cells],
                    baseline=control.baseline[cells],
                    status=np.where(self.excluded[rows], EXCLUDED, status),
                    rules=control.rules[cells],
                )
            )
        return pd.concat(parts, ignore_index=True)


def _smallest_step(values: Floats) -> Floats:
    """Between each column's values. A constant column gets the usual step of the others."""
    ordered = np.sort(values, axis=0)
    steps = np.diff(ordered, axis=0)
    own = nanstats.minimum(np.where(steps > _ROUNDING * np.abs(ordered[1:]), steps, np.nan))
    return np.where(np.isnan(own), nanstats.median(own), own)
