"""The samples that enter a test, and how repeats of one subject become one value."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from metabodesk.core.analyses.univariate.corrected_terms import CorrectedTerms
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask, Texts
from metabodesk.core.numerics.inference.linear_model import BLOCK_CELLS
from metabodesk.core.numerics.parallel.blocks import map_blocks
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.recipe.parameters import Picks, param
from metabodesk.core.study.censoring import Censored
from metabodesk.core.study.levels import compared_levels, reference_first
from metabodesk.core.study.scale import LOG2
from metabodesk.core.study.study import Study

M = TypeVar("M")


def codes(labels: Texts, levels: Sequence[str] | None = None) -> Ints:
    """Each label's place among the levels; by default they are numbered as they sort."""
    place = {level: number for number, level in enumerate(levels or sorted(set(labels)))}
    return np.array([place[label] for label in labels], int)


def subject_parameter() -> str | None:
    return param(
        "subject",
        "Subject",
        "Marks repeats of one subject; with off, every injection counts as independent.",
        picks=Picks.SAMPLE_COLUMN,
        advanced=True,
    )


def subject_column(study: Study, chosen: str | None) -> str | None:
    """A study need not have the default one."""
    if not chosen or (chosen == "subject" and chosen not in study.samples):
        return None
    return str(study.column(chosen).name)


@dataclass(frozen=True, eq=False)
class Units:
    """The rows of a test. Each is one injection, or the mean of a subject's repeats."""

    rows: Ints  # of the study, unit after unit
    starts: Ints  # where in `rows` each unit begins

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def first(self) -> Ints:
        """A row of the study for each unit."""
        return self.rows[self.starts]

    @property
    def sizes(self) -> Ints:
        return np.diff(self.starts, append=len(self.rows))

    @property
    def averaged(self) -> bool:
        return len(self.rows) > len(self.starts)

    def within(self, places: Ints) -> tuple[Units, Mask]:
        """In a study that has these rows at `places`, or at -1 not at all; and which units stay."""
        there = places[self.rows] >= 0
        sizes = np.add.reduceat(there, self.starts, dtype=int)
        return Units(places[self.rows][there], (sizes.cumsum() - sizes)[sizes > 0]), sizes > 0

    def mean(self, cells: Floats) -> Floats:
        """Of `cells`, whose rows are `rows`, passing over gaps."""
        if not self.averaged:
            return cells
        gaps, sizes = np.isnan(cells), self.sizes
        filled = nanstats.zeroed(cells, gaps)
        total, seen = np.zeros((2, len(self), *cells.shape[1:]))
        for size in np.unique(sizes):  # far quicker than `reduceat` along rows
            members = self.starts[sizes == size] + np.arange(size)[:, None]
            total[sizes == size] = filled[members].sum(0)
            seen[sizes == size] = size - nanstats.how_many(gaps[members])
        return nanstats.ratio(total, seen)

    def values(
        self,
        study: Study,
        progress: Progress = UNWATCHED,
        *,
        logs: bool = False,
        as_exported: bool = False,
    ) -> Floats:
        """(units, features), on the study's scale or as log2. Imputed cells count as missing,
        unless they were judged to be below the detection limit. Values outside the limits of
        quantification count as half the lower limit, or as the upper one, unless `as_exported`."""
        values = np.empty((len(self), len(study.features)))
        censored = None if as_exported else Censored.of(study, self.rows)
        stand_ins = study.scale.from_linear(censored.stand_ins) if censored else None

        def fill(block: slice) -> None:
            cells = study.unscaled[self.rows, block]
            np.putmask(cells, study.estimated((self.rows, block)), np.nan)
            if stand_ins is not None:
                np.copyto(cells, stand_ins[:, block], where=~np.isnan(stand_ins[:, block]))
            if logs and study.scale != LOG2:
                linear = study.scale.to_linear(cells)
                # The positive values alone would give a biased ratio.
                stand_in = np.log2(study.scale.base) if study.scale.kind == "glog" else np.nan
                cells = np.where((linear <= 0).any(0), cells * stand_in, LOG2.from_linear(linear))
            values[:, block] = self.mean(cells)

        map_blocks(fill, values.shape[1], BLOCK_CELLS // len(self.rows), progress)
        return values


@dataclass(frozen=True, eq=False)
class OnBothScales(Generic[M]):
    """Tests are made on the study's scale, and fold changes on logarithms."""

    tested: M
    logs: M
    to_log2: float

    @classmethod
    def of(
        cls, cohort: Observations, units: Units, tested: M, fit: Callable[[Floats], M]
    ) -> OnBothScales[M]:
        study = cohort.study
        if cohort.unknown_base:
            return cls(tested, tested, np.nan)
        if study.scale.kind == "log":
            return cls(tested, tested, float(np.log2(study.scale.base)))
        return cls(tested, fit(units.values(study, logs=True)), 1.0)


@dataclass(frozen=True, eq=False)
class Counts:
    """(features, groups): how many subjects have a value to test, and how many a measured one."""

    used: Floats
    measured: Floats
    seen: str = "detected"  # what the measured ones were


@dataclass(frozen=True, eq=False)
class Observations:
    removed: CorrectedTerms
    exported: Study  # the recipe's final values, from which a reader can redo a plain ratio
    copies: Ints  # for each feature, the first one with the same values
    rows: Mask
    subject_column: str | None
    time_column: str | None
    unknown_base: bool = False  # the values seem to be logarithms, but nobody has said so
    normalized: frozenset[str] = frozenset()  # the assays, by factors learnt from their own values

    @property
    def study(self) -> Study:
        return self.removed.study

    @property
    def is_copy(self) -> Mask:
        return np.not_equal(self.copies, np.arange(len(self.copies)))

    @cached_property
    def subjects(self) -> Texts:
        """By row of the study. A sample without a subject is its own."""
        named = self.study.labels(self.subject_column or "")
        own = self.study.samples.index.tolist()
        return np.array(
            [f"={a}" if a else f"#{b}" for a, b in zip(named, own, strict=True)], object
        )

    @cached_property
    def times(self) -> Texts:
        return self.study.labels(self.time_column or "")

    def only(self, rows: Mask) -> Observations:
        return replace(self, rows=self.rows & rows)

    def subjects_in(self, rows: Mask) -> int:
        return len(set(self.subjects[self.rows & rows]))

    def with_two_subjects(self, labels: Texts, names: Sequence[str]) -> list[str]:
        """The groups that are large enough for a test."""
        return [name for name in names if self.subjects_in(labels == name) >= 2]

    def levels(self, column: str, chosen: Sequence[str] = ()) -> list[str]:
        return compared_levels(self.study, column, chosen, self.rows)

    def units(self, *factors: Texts | Ints) -> Units:
        """One for each subject, time and combination of the factors, sorted by the factors."""
        rows = np.flatnonzero(self.rows)
        keys = [*factors, self.subjects, self.times, self.study.samples.index.to_numpy(object)]
        table = np.array([np.unique(key[rows], return_inverse=True)[1] for key in keys])
        order = np.lexsort(table[::-1])
        changes = np.diff(table[:-1, order], prepend=-1).any(0)
        return Units(rows[order], np.flatnonzero(changes))

    def terms(self, units: Units) -> Floats:
        """What corrections removed, centred, without the terms that are constant here."""
        terms = units.mean(self.removed.terms[units.rows])
        varying = np.ptp(terms, axis=0) > 1e-9 * np.abs(terms).max(0)
        centred: Floats = (terms - terms.mean(0))[:, varying]
        return centred

    def counts(self, units: Units, groups: Ints, values: Floats | None) -> Counts:
        """`groups` numbers each unit's group. Without `values`, gaps count as used."""
        keys = groups * len(units) + codes(self.subjects[units.first])

        def subjects_with(seen: Mask, owners: Ints) -> Floats:
            order = np.argsort(owners, kind="stable")
            distinct, starts = np.unique(owners[order], return_index=True)
            seen = seen[order]
            if len(distinct) < len(owners):
                seen = np.logical_or.reduceat(seen, starts)
            edges = np.flatnonzero(np.diff(distinct // len(units))) + 1
            return np.array([part.sum(0, np.int32) for part in np.split(seen, edges)], float).T

        measured, outside = self.study.measured(units.rows), self.study.outside_limits(units.rows)
        used = np.ones_like(measured[units.starts]) if values is None else ~np.isnan(values)
        return Counts(
            subjects_with(used, keys),
            subjects_with(measured & ~outside, keys.repeat(units.sizes)),
            "quantified" if outside.any() else "detected",
        )

    def plain_logs(self, units: Units) -> Floats:
        """The units' log2 values, as the exported files give them."""
        logs = units.values(self.exported, logs=True, as_exported=True)
        return logs * np.nan if self.unknown_base else logs

    def time_points(self, labels: Texts) -> dict[str, Observations]:
        """A cohort for each time point, or nothing if no subject was followed within a group.

        A group without times, such as healthy controls, joins every time point.
        """
        timed = self.rows & (self.times != "")
        visits = set(
            zip(self.subjects[self.rows], labels[self.rows], self.times[self.rows], strict=True)
        )
        if len(visits) == len({visit[:2] for visit in visits}):
            return {}
        untimed = ~np.isin(labels, list(set(labels[timed])))
        return {
            time: self.only((self.times == time) | untimed)
            for time in reference_first(set(self.times[timed]))
        }
