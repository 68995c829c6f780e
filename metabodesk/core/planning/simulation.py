"""Simulates a study whose truth is known.

A log2 intensity is the sum of the peak's level, the sample's biology (group effect, shared
pathways, compound, peak), its dilution, the batch effect and the technical error.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from metabodesk.core.engine.memory import require_memory
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask, Texts
from metabodesk.core.numerics.parallel.blocks import map_blocks
from metabodesk.core.planning.peaks import Traits, log2_sd, pilot_peaks
from metabodesk.core.planning.scenario import Scenario
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.study.levels import reference_first
from metabodesk.core.study.qc_metrics import measured_log2
from metabodesk.core.study.standards import internal_standards
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count

# Shares of variance.
_PATHWAYS = np.array([0.04, 0.035, 0.03, 0.03, 0.02, 0.02])  # of the biological
_SHARED_ERRORS = np.array([0.15, 0.1, 0.05])  # of the technical
_SUBJECT = 0.5  # of the biological, where a subject gives several samples
_COMMON_STEP = 0.25  # of a step between batches, alike in all peaks

_FALLING = 0.8  # the share of drifting peaks that lose signal
_GROSS, _GROSS_SD = 0.25, 2.0  # an outlier's share of compounds, and their error in log2
_CONTRARY = 6.0  # in changed compounds it moves away from its group, by this many effects
_BLOCK_CELLS = 500_000


@dataclass(frozen=True, eq=False)
class Simulated:
    study: Study
    features: pd.DataFrame  # compound, changed, log2_fc (last group / first), batch_effect, ...
    samples: pd.DataFrame  # outlier, dilution

    @property
    def summary(self) -> str:
        truth, study = self.features, self.study
        gaps = np.isnan(study.values).mean(1)[study.active_rows].mean()
        return (
            f"{count(len(self.samples), 'injection')} × {count(len(truth), 'feature')}: "
            f"{truth['changed'].sum():,} changed, {(truth['batch_effect'] != 'none').sum():,} "
            f"with a batch effect, {gaps:.1%} gaps"
        )

    @property
    def with_outliers_marked(self) -> Study:
        planted = self.samples["outlier"].map({True: "outlier"}).astype("str")
        return replace(self.study, samples=self.study.samples.assign(planted=planted))

    @property
    def annotated(self) -> Study:
        """With the truth in its own tables, to colour and sort by."""
        truth = self.features["log2_fc"]
        change = pd.Series(np.select([truth > 0, truth < 0], ["up", "down"], "none"), truth.index)
        features = self.study.features.assign(true_change=change, true_log2_fc=truth)
        return replace(self.with_outliers_marked, features=features)


def simulate(
    scenario: Scenario,
    pilot: Study | None = None,
    progress: Progress = UNWATCHED,
    *,
    column: str = "group",
    groups: Sequence[str] = (),
) -> Simulated:
    """`pilot` is the raw study to copy from. In a copied run, the change lies between the
    `groups` of `column`, by default all of them."""
    rng, progress = np.random.default_rng(scenario.seed), progress.doing("Simulating")
    if scenario.copy == "nothing":
        pilot = None
    elif pilot is None:
        raise NotApplicable("There is no study to copy from. Open one, or copy nothing.")
    if pilot is not None and scenario.copy == "peaks_and_run":
        sheet = _copied_sheet(pilot, column, rng)
    else:
        sheet = scenario.sheet(rng)
    if scenario.order != "as_planned":
        sheet = _rearranged(sheet, column if scenario.order == "confounded" else None, rng)
    require_memory(12.0 * len(sheet) * scenario.features, "This simulation")
    compound = scenario.compounds(rng)
    if pilot is None:
        (peaks, traits), dilution = scenario.peaks(compound, rng), log2_sd(scenario.dilution_rsd)
    else:
        peaks, traits = pilot_peaks(pilot, scenario.features, rng, progress)
        dilution = _dilution_sd(pilot, rng)

    values = np.zeros((len(sheet), scenario.features))
    empty = Study.from_arrays(values.view(), sheet, peaks)
    run = _Run(empty, scenario, dilution, _doses(empty, column, groups), rng)
    effect = _effects(scenario, compound, traits, internal_standards(empty), rng)
    drifts = _pick(scenario.features, scenario.drifting * (scenario.drift != "none"), rng)
    if scenario.drift == "block" and len(empty.batches) == 1:
        drifts[:] = False

    def fill(block: slice) -> None:
        peaks = slice(*np.searchsorted(compound, [block.start, block.stop]))
        own = np.random.default_rng([scenario.seed, 1, block.start])
        within = compound[peaks] - block.start
        values[:, peaks] = run.logs(traits.take(peaks), within, effect[peaks], drifts[peaks], own)

    size = int(_BLOCK_CELLS / len(sheet) / scenario.peaks_per_compound)
    map_blocks(fill, compound[-1] + 1, size, progress)
    _finish(values, empty, scenario, traits if pilot else None, rng)
    features = {
        "compound": [f"C{n + 1:04d}" for n in compound],
        "changed": effect != 0,
        "log2_fc": effect,
        "batch_effect": np.where(drifts, scenario.drift, "none"),
        "log2_level": traits.level,
        "biological_sd": traits.biological,
        "technical_sd": traits.technical,
    }
    samples = {"outlier": run.outliers, "dilution": np.exp2(run.dilution)}
    return Simulated(
        empty.with_values(values),
        pd.DataFrame(features, empty.features.index),
        pd.DataFrame(samples, empty.samples.index),
    )


def _copied_sheet(pilot: Study, column: str, rng: np.random.Generator) -> pd.DataFrame:
    """Without its excluded injections. A study without groups gets two, at random."""
    sheet = pilot.samples.copy()
    if len(pilot.levels(column)) < 2:
        rows = pilot.in_run_order(pilot.study_rows)
        subject = _codes(_subjects(pilot)[rows])
        is_treated = rng.permutation(subject.max() + 1)[subject] % 2
        group = np.full(len(sheet), "", object)
        group[rows] = np.where(is_treated, "treated", "control")
        sheet[column] = group
    return sheet.iloc[pilot.in_run_order(~pilot.excluded)]


def _rearranged(sheet: pd.DataFrame, by: str | None, rng: np.random.Generator) -> pd.DataFrame:
    """The samples of a sheet in run order change places at random, and are then sorted `by`."""
    places = np.flatnonzero(sheet["type"] == "sample")
    shuffled = rng.permutation(places)
    if by:
        shuffled = shuffled[pd.factorize(sheet[by], sort=True)[0][shuffled].argsort(kind="stable")]
    source = np.arange(len(sheet))
    source[places] = shuffled
    staying = sheet.columns.intersection(["batch", "order"])
    return sheet.iloc[source].assign(**{name: sheet[name].to_numpy() for name in staying})


def _dilution_sd(pilot: Study, rng: np.random.Generator) -> float:
    """The spread of the samples' median ratios to their batch."""
    columns = rng.permutation(len(pilot.features))[:500]
    medians = []
    for rows in pilot.batches.values():
        logs = measured_log2(pilot, np.ix_(rows[pilot.study_rows[rows]], columns))
        medians.append(nanstats.median(logs - nanstats.median(logs), axis=1))
    return float(np.nan_to_num(nanstats.robust_sd(np.concatenate(medians))))


def _subjects(study: Study) -> Texts:
    named = study.labels("subject")
    own = study.samples.index.to_numpy(object)
    return np.asarray(np.where(named == "", "#" + own, "=" + named), object)


def _codes(labels: Texts) -> Ints:
    return pd.factorize(labels)[0]


def _doses(study: Study, column: str, groups: Sequence[str]) -> Floats:
    """How much of the change each injection has: -1/2 in the first group, 1/2 in the last."""
    names = list(groups) if len(groups) > 1 else reference_first(study.levels(column))
    dose = dict(zip(names, np.linspace(-0.5, 0.5, len(names)), strict=True))
    doses: Floats = np.array([dose.get(name, 0.0) for name in study.labels(column)])
    return np.where(study.study_rows, doses, 0.0)


def _pick(number: int, percent: float, rng: np.random.Generator) -> Mask:
    return rng.permutation(number) < round(number * percent / 100)


def _effects(
    scenario: Scenario, compound: Ints, traits: Traits, standards: Mask, rng: np.random.Generator
) -> Floats:
    """Log2 fold changes. As in real studies, compounds that vary more also change more."""
    compounds = compound[-1] + 1
    spread = np.bincount(compound, traits.biological) / np.bincount(compound)
    size = rng.uniform(0.5, 1.5, compounds) * (spread / np.median(spread)).clip(0.25, 4)
    changed = _pick(compounds, scenario.changed, rng) & (np.bincount(compound, standards) == 0)
    size /= np.median(size[changed]) if changed.any() else 1
    signed = np.log2(scenario.fold_change) * size * rng.choice([-1, 1], compounds)
    effect: Floats = np.where(changed, signed, 0.0)[compound]
    return effect


class _Run:
    """What belongs to the injections, and so is the same for every block of peaks."""

    def __init__(
        self,
        study: Study,
        scenario: Scenario,
        dilution_sd: float,
        doses: Floats,
        rng: np.random.Generator,
    ) -> None:
        self.scenario, self.doses = scenario, doses
        self.samples, self.qcs = study.study_rows, study.rows("qc")
        self.blanks = study.rows("blank")
        injections = len(doses)
        # Technical replicates are one specimen, and so are the injections of a reference material.
        is_material = study.rows("reference") & (study.labels("subject") == "") & ~self.samples
        subjects = np.where(is_material, "reference", _subjects(study))
        self.subject = _codes(subjects)
        visit = study.labels("group") + "|" + study.labels("time") + "|" + doses.astype(str)
        self.specimen = _codes(subjects + "|" + visit)
        self.pathways = self._biology(len(_PATHWAYS), rng)
        self.errors = rng.normal(size=(injections, len(_SHARED_ERRORS)))
        self.dilution = np.where(self.samples, rng.normal(0, dilution_sd, injections), 0.0)
        rows = rng.permutation(np.flatnonzero(self.samples))
        self.outliers = np.isin(range(injections), rows[: min(scenario.outliers, len(rows) // 10)])

        self.batch = _codes(study.labels("batch"))
        self.common_step = rng.normal(size=(len(study.batches), 1))
        # Each curve rises steadily, or quickly and then ever more slowly: (injections, 2).
        self.curves = np.zeros((injections, 2))
        whole = scenario.drift == "monotone"
        for rows in [study.run_order] if whole else study.batches.values():
            if len(rows) > 1:
                time = np.linspace(0, 1, len(rows))
                self.curves[rows] = _standardised(np.column_stack([time, -np.exp(-4 * time)]))

    def _biology(self, columns: int, rng: np.random.Generator) -> Floats:
        """Standard normal values, which repeats of a subject share in part or in whole."""
        own: Floats = rng.normal(size=(self.specimen.max() + 1, columns))[self.specimen]
        if self.specimen.max() > self.subject.max():
            shared = rng.normal(size=(self.subject.max() + 1, columns))[self.subject]
            own = _blend(shared, own, _SUBJECT)
        return own

    def logs(
        self, traits: Traits, compound: Ints, effect: Floats, drifts: Mask, rng: np.random.Generator
    ) -> Floats:
        """(injections, peaks) for one block of whole compounds."""
        compounds, peaks = compound[-1] + 1, len(compound)
        of_compounds = _with_factors(self._biology(compounds, rng), self.pathways, _PATHWAYS, rng)
        of_peaks = self._biology(peaks, rng)
        logs = _blend(of_compounds[:, compound], of_peaks, self.scenario.correlation)
        logs *= traits.biological
        logs += self.doses[:, None] * effect
        logs[self.qcs] = np.log2(np.exp2(logs[self.samples]).mean(0))  # a pool of the samples
        logs[self.blanks] = traits.in_blanks
        shape = (self.outliers.sum(), compounds)
        gross = rng.normal(0, _GROSS_SD, shape) * (rng.random(shape) < _GROSS)
        contrary = np.outer(np.sign(self.doses[self.outliers]), effect) * _CONTRARY
        logs[self.outliers] += gross[:, compound] - contrary.clip(-2 * _GROSS_SD, 2 * _GROSS_SD)
        logs += traits.level
        logs += self.dilution[:, None]
        logs += drifts * self._batch_effect(traits, rng)
        errors = _with_factors(rng.normal(size=logs.shape), self.errors, _SHARED_ERRORS, rng)
        logs += traits.technical * errors
        return logs

    def _batch_effect(self, traits: Traits, rng: np.random.Generator) -> Floats:
        peaks, kind = len(traits.level), self.scenario.drift
        own_steps = rng.normal(size=(len(self.common_step), peaks))
        steps = _standardised(_blend(self.common_step, own_steps, _COMMON_STEP))[self.batch]
        bend = rng.random(peaks)
        curves = self.curves @ [1 - bend, bend] * np.where(rng.random(peaks) < _FALLING, -1, 1)
        if kind == "mixed":
            pace = rng.uniform(0.5, 1.5, own_steps.shape)[self.batch]
            return np.asarray(
                traits.between_batches * steps + traits.within_batches * pace * curves
            )
        size = np.hypot(traits.between_batches, traits.within_batches)
        return np.asarray(size * (curves if kind == "monotone" else steps))


def _standardised(columns: Floats) -> Floats:
    return np.nan_to_num(nanstats.ratio(columns - columns.mean(0), columns.std(0)))


def _blend(first: Floats, second: Floats, share: float) -> Floats:
    """Of two independent variables of unit variance, one with this share of it from the first."""
    return np.asarray(np.sqrt(share) * first + np.sqrt(1 - share) * second)


def _with_factors(own: Floats, scores: Floats, shares: Floats, rng: np.random.Generator) -> Floats:
    """Each column loads on the shared factors in its own way, and keeps its unit variance."""
    loadings = rng.normal(size=(len(shares), own.shape[1])) * np.sqrt(shares)[:, None]
    rest = 1 - shares.sum()
    return np.asarray(
        (scores @ loadings + np.sqrt(rest) * own) / np.sqrt((loadings**2).sum(0) + rest)
    )


def _finish(
    logs: Floats, study: Study, scenario: Scenario, copied: Traits | None, rng: np.random.Generator
) -> None:
    """In place: makes the gaps, and turns the logarithms into intensities."""
    by_chance, rows = scenario.random_gaps / 100, study.study_rows
    step = max(logs.size // _BLOCK_CELLS, 1)
    limit = np.quantile(logs[:, ::step][rows], scenario.below_limit / 100)
    width = max(_BLOCK_CELLS // len(logs), 1)
    for start in range(0, logs.shape[1], width):
        block = logs[:, start : start + width]
        lost = rng.random(block.shape)
        if copied is None:
            gaps = (lost < by_chance) | ((block < limit) & (scenario.below_limit > 0))
        else:
            share = copied.gaps[start : start + width]
            low = np.maximum(share - by_chance, 0)
            limits = nanstats.quantile(block[rows], low)
            gaps = (lost < share - low) | ((block < limits) & (low > 0))
        np.exp2(block, out=block)
        block[gaps] = np.nan
