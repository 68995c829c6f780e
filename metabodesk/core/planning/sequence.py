"""Turns a sample sheet into a sequence of injections that passes the design check."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics.arrays import Ints, Texts
from metabodesk.core.planning.allocation import assign_batches, blocked_order
from metabodesk.core.planning.scenario import PREFIXES, seed_parameter
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.recipe.parameters import Picks, Settings, param
from metabodesk.core.study.design_check import Finding, check_design, check_groups
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing, suggestion

_CONDITIONING = "conditioning"  # a kind of slot; its type is qc
_PREFIXES = {**PREFIXES, _CONDITIONING: "QC_cond_"}
_FEWEST_QCS = 4  # in a batch, for a drift curve
_MOST_NUMBERS, _RANGES = 8, 4  # a column of more different numbers is balanced by its quartiles
_DRAWS, _SAMPLES_DRAWN = (5, 60), 20_000  # small sheets need more draws, and are quick


@dataclass(frozen=True, kw_only=True)
class RunOrder(Settings):
    balance: tuple[str, ...] = param(
        ("group",),
        "Balance",
        "The columns to spread evenly over batches and order, the most important first.",
        picks=Picks.SAMPLE_COLUMN,
    )
    subject: str | None = param(
        "subject",
        "Keep together",
        "Samples that agree in this column stay in one batch.",
        picks=Picks.SAMPLE_COLUMN,
    )
    batch_size: int = param(100, "Batch size", "The most study samples in a batch.", low=1)
    qc_every: int = param(
        5, "Samples between QCs", "Fewer in a batch that is very small.", low=1, high=20
    )
    conditioning: int = param(
        6,
        "Conditioning QCs",
        "They condition the column before a batch's first QC.",
        low=0,
        high=50,
    )
    blanks: Literal["none", "start", "end", "both_ends"] = param(
        "start",
        "Blanks",
        "In each batch. The first is among the conditioning QCs, the last after the last QC.",
    )
    references: int = param(
        0, "References a batch", "Injections of a reference material, spread out.", low=0, high=50
    )
    seed: int = seed_parameter()
    allow_warnings: bool = param(
        False, "Allow warnings", "Where no sequence passes the design check, take the best."
    )


@dataclass(frozen=True, eq=False)
class Plan:
    sheet: pd.DataFrame  # by sample, in run order: type, batch, order and the user's columns
    levels: pd.DataFrame  # the same rows: each balanced column as text, numbers as ranges
    findings: tuple[Finding, ...]

    @property
    def summary(self) -> str:
        kinds = self.sheet["type"].value_counts()
        nouns = {"sample": "sample", "qc": "QC", "blank": "blank", "reference": "reference"}
        parts = listing(count(kinds[kind], noun) for kind, noun in nouns.items() if kind in kinds)
        batches = count(self.sheet["batch"].nunique(), "batch", "batches")
        return f"{count(len(self.sheet), 'injection')} in {batches}: {parts}"


def without_values(sheet: pd.DataFrame) -> Study:
    """A study that is only a sample sheet, for what reads nothing else."""
    if not len(sheet):
        raise MetaboDeskError("The sheet lists no samples.")
    return Study.from_arrays(np.ones((len(sheet), 1)), sheet, pd.DataFrame(index=["none"]))


def plan_run(
    sheet: pd.DataFrame, settings: RunOrder | None = None, progress: Progress = UNWATCHED
) -> Plan:
    """Every row of `sheet`, which is indexed by sample, is injected once.

    A random sequence that fails the design check is drawn again; if all fail, the error says why.
    """
    settings = settings or RunOrder()
    given = without_values(sheet)
    sheet = given.samples.sort_index()  # so that the order of the rows cannot matter
    samples = sheet[sheet["type"] == "sample"]
    if not len(samples):
        raise MetaboDeskError("The sheet has no study samples, only QCs, blanks or references.")
    listed = without_values(samples)
    levels, notes = _levels(listed, settings.balance)
    codes = [pd.factorize(levels[name])[0] for name in levels]
    factors = np.column_stack(codes) if codes else np.zeros((len(samples), 1), int)
    subjects = _subjects(listed, settings)
    columns, renamed = _user_columns(sheet)

    rng = np.random.default_rng(settings.seed)
    draws = int(np.clip(_SAMPLES_DRAWN // len(samples), *_DRAWS))
    drawn = []
    for draw in range(draws):
        progress.doing("Randomising")(draw / draws)
        batch = assign_batches(factors, subjects, settings.batch_size, rng)
        members = [np.flatnonzero(batch == number) for number in np.unique(batch)]
        ordered = [samples.index[rows[blocked_order(factors[rows], rng)]] for rows in members]
        run = _sequence([list(ids) for ids in ordered], sheet, settings)
        findings = _check(run, levels)
        drawn.append((_faults(findings), run, findings))
        if not _faults(findings):
            break
    faults, run, findings = min(drawn, key=lambda each: len(each[0]))
    if faults and not settings.allow_warnings:
        raise MetaboDeskError(
            f"None of {draws} random sequences passes the design check. {faults[0]} Raise the "
            "batch size, balance fewer columns, or allow warnings to take the best of them."
        )
    if len(samples) > subjects.max() + 1 and run["batch"].max() > 1:
        sentence = f"Samples of one '{settings.subject}' share a batch."
        findings.append(Finding("subjects_together", "good", sentence))
    found = (*findings, *notes, *renamed)
    return Plan(run.join(columns), levels.reindex(run.index, fill_value=""), found)


def _faults(findings: list[Finding]) -> list[str]:
    """The problems found. A serious one is listed more than once, so that it weighs more."""
    bad = [finding.sentence for finding in findings if finding.level == "bad"]
    return 2 * bad + [finding.sentence for finding in findings if finding.level == "warn"]


def _levels(samples: Study, columns: tuple[str, ...]) -> tuple[pd.DataFrame, list[Finding]]:
    levels: dict[str, Texts] = {}
    notes = []
    for name in dict.fromkeys(columns):
        if name not in samples.samples and columns != RunOrder.balance:
            raise _no_column(samples, name, "balance")
        labels = samples.labels(name)
        distinct = len(set(labels) - {""})
        if distinct > _MOST_NUMBERS and pd.api.types.is_numeric_dtype(samples.samples[name]):
            labels = _ranges(samples.samples[name])
        elif not 1 < distinct < (labels != "").sum():
            sentence = f"There are no groups in a column '{name}', so it is not balanced."
            notes.append(Finding("no_groups", "warn", sentence))
            continue
        levels[name] = labels
    return pd.DataFrame(levels, samples.samples.index), notes


def _ranges(numbers: pd.Series[float]) -> Texts:
    part = np.ceil(_RANGES * numbers.rank(pct=True))
    parts = numbers.groupby(part)
    names = {key: f"{values.min():.6g}–{values.max():.6g}" for key, values in parts}
    return np.array([names.get(key, "") for key in part], object)


def _no_column(samples: Study, name: str, purpose: str) -> MetaboDeskError:
    hint = suggestion(name, samples.samples.columns.drop("type"))
    return MetaboDeskError(f"The sheet has no column '{name}' to {purpose}. {hint}")


def _subjects(samples: Study, settings: RunOrder) -> Ints:
    """A code for each sample; one without a subject is its own."""
    if settings.subject not in (None, RunOrder.subject, *samples.samples):
        raise _no_column(samples, str(settings.subject), "keep together")
    names = samples.labels(settings.subject or "")
    codes = pd.factorize(names)[0]
    codes = pd.factorize(np.where(names == "", -1 - np.arange(len(names)), codes))[0]
    sizes = np.bincount(codes)[codes]
    if sizes.max() > settings.batch_size:
        raise MetaboDeskError(
            f"'{names[sizes.argmax()]}' in the column '{settings.subject}' has {sizes.max()} "
            f"samples, which cannot share a batch of {settings.batch_size}. Raise the batch size "
            f"to {sizes.max()}, or keep no column together."
        )
    return codes


def _user_columns(sheet: pd.DataFrame) -> tuple[pd.DataFrame, list[Finding]]:
    """Columns with a name that the plan needs are kept under another."""
    names = {}
    for name in sheet.columns.intersection(["sample", "batch", "order"]):
        numbered = (f"{name}_input{number if number > 1 else ''}" for number in itertools.count(1))
        names[name] = next(new for new in numbered if new not in sheet)
    sentence = f"The sheet's own {listing(names)} became {listing(names.values())}."
    notes = [Finding("renamed", "info", sentence)] if names else []
    return sheet.drop(columns="type").rename(columns=names), notes


def _sequence(batches: list[list[str]], sheet: pd.DataFrame, settings: RunOrder) -> pd.DataFrame:
    """Adds QCs, blanks and references to the batches. Those in the sheet are used first."""
    is_conditioning = (sheet["type"] == "qc") & sheet.index.str.contains("cond", case=False)
    kinds = sheet["type"].mask(is_conditioning, _CONDITIONING)
    own = {kind: list(sheet.index[kinds == kind]) for kind in _PREFIXES}
    own["sample"] = [name for batch in batches for name in batch]
    planned = [kind for batch in batches for kind in _slots(len(batch), settings, {})]
    surplus = {kind: max(len(own[kind]) - planned.count(kind), 0) for kind in own}
    taken = {name.casefold() for name in sheet.index}

    def names(kind: str) -> Iterator[str]:
        yield from own[kind]
        made = (f"{_PREFIXES[kind]}{number:03d}" for number in itertools.count(1))
        yield from (name for name in made if name.casefold() not in taken)

    supply, rows = {kind: names(kind) for kind in own}, []
    for place, batch in enumerate(batches):
        extra = {kind: len(range(place, more, len(batches))) for kind, more in surplus.items()}
        for kind in _slots(len(batch), settings, extra):
            rows.append((next(supply[kind]), "qc" if kind == _CONDITIONING else kind, place + 1))
    run = pd.DataFrame(rows, columns=["sample", "type", "batch"]).set_index("sample")
    return run.assign(order=np.arange(len(run)) + 1)


def _slots(samples: int, settings: RunOrder, extra: dict[str, int]) -> list[str]:
    """The kind of each injection in one batch."""
    body = ["sample"] * samples
    references = settings.references + extra.get("reference", 0)
    step = settings.qc_every
    while step > 1 and math.ceil(samples / step) + 1 < _FEWEST_QCS:
        step -= 1
    # A reference takes a sample's place between two QCs, so that they are never further apart.
    for number in reversed(range(references)):
        body.insert(round(samples * (number + 0.5) / references), "reference")
    slots = ["qc"]
    for start in range(0, len(body), step):
        slots += [*body[start : start + step], "qc"]
    slots += ["qc"] * (max(_FEWEST_QCS - slots.count("qc"), 0) + extra.get("qc", 0))
    opening = [_CONDITIONING] * (settings.conditioning + extra.get(_CONDITIONING, 0))
    if settings.blanks in ("start", "both_ends"):
        opening.insert(len(opening) // 2, "blank")  # a blank undoes some of the conditioning
    closing = (settings.blanks in ("end", "both_ends")) + extra.get("blank", 0)
    return [*opening, *slots, *["blank"] * closing]


def _check(run: pd.DataFrame, levels: pd.DataFrame) -> list[Finding]:
    # By number, since a balanced column may itself be called `batch`.
    numbered = levels.set_axis([str(place) for place in range(levels.shape[1])], axis="columns")
    study = without_values(run.join(numbered))
    found = [f for f in check_design(study) if f.name not in ("no_groups", "conditioning_qcs")]
    for name, number in zip(levels, numbered, strict=True):
        for each in check_groups(study, str(number)):
            found.append(Finding(each.name, each.level, f"'{name}': {each.sentence}", each.samples))
    return found
