"""The design check: finds problems in the layout of a run, from the sample sheet alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from metabodesk.core.numerics.arrays import Floats, Ints, Mask, Texts
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing

Level = Literal["good", "info", "warn", "bad"]

_FEWEST_QCS = 4  # in a batch, for a curve
_USUAL_SPACING, _WIDE_SPACING = 10, 20  # injections between two QCs
_LEADING_QCS, _ANCHORS = 3, 2  # a longer opening series is conditioning, except its last two
_CHANCE = 0.01
# Shares of a group difference that a correction learnt from the samples would take away.
_SLIGHT_LOSS, _SEVERE_LOSS = 0.04, 0.5


@dataclass(frozen=True)
class Finding:
    """`name` is stable, for code to test; the ids are those that the sentence is about."""

    name: str
    level: Level
    sentence: str
    samples: tuple[str, ...] = ()
    features: tuple[str, ...] = ()


def check_design(study: Study, column: str = "group") -> tuple[Finding, ...]:
    """Findings on the order, the QCs and the spread of groups. Excluded injections do not count."""
    return (*_order_findings(study), *_qc_findings(study), *check_groups(study, column))


def conditioning_qcs(study: Study) -> Mask:
    """The QCs of a long series that opens a batch, except the last two, needed for the drift."""
    found, qc = np.zeros(len(study.samples), bool), study.rows("qc")
    for rows in _sequences(study).values():
        leading = int(np.argmin(qc[rows]))
        if leading > _LEADING_QCS:
            found[rows[: leading - _ANCHORS]] = True
    return found


def _sequences(study: Study) -> dict[str, Ints]:
    """Each batch's QCs, references and samples whose place is known, in run order."""
    placed = study.active_rows & ~np.isnan(study.position)
    return {name: rows[placed[rows]] for name, rows in study.batches.items() if placed[rows].any()}


def _ids(study: Study, rows: Mask | Ints) -> tuple[str, ...]:
    return tuple(study.samples.index[rows])


def naming_batches(study: Study, batches: list[str]) -> str:
    if len(study.batches) == 1:
        return "the run"
    names = listing(name or "(none)" for name in batches)
    return f"batch {names}" if len(batches) == 1 else f"batches {names}"


def _order_findings(study: Study) -> Iterator[Finding]:
    active, placed = study.active_rows, ~np.isnan(study.position)
    if not placed.any():
        yield Finding("no_order", "warn", "No injection order is given, so drift cannot be seen.")
    elif (unplaced := active & ~placed).any():
        sentence = f"The order is not given for {count(unplaced.sum(), 'injection')}."
        yield Finding("order_missing", "warn", sentence, _ids(study, unplaced))
    shared = study.samples.assign(order=study.position).duplicated("order", keep=False).to_numpy()
    if (shared := shared & placed & active).any():
        sentence = f"The same place in the order is given to {count(shared.sum(), 'injection')}."
        yield Finding("order_repeats", "warn", sentence, _ids(study, shared))
    if len(study.batches) > 1 and (loose := active & (study.labels("batch") == "")).any():
        sentence = f"The batch is not given for {count(loose.sum(), 'injection')}."
        yield Finding("batch_missing", "warn", sentence, _ids(study, loose))


def _qc_findings(study: Study) -> Iterator[Finding]:
    qc, active = study.rows("qc"), study.active_rows
    if not qc.any():
        if not study.rows("control").any():
            yield Finding("no_qcs", "warn", "There are no QC injections, so precision is unknown.")
        return
    numbers = {name: qc[rows].sum() for name, rows in study.batches.items() if active[rows].any()}
    if len(numbers) > 1:
        numbers.pop("", None)  # injections without a batch have a finding of their own
    if bare := [name for name, number in numbers.items() if not number]:
        rows = active & np.isin(study.labels("batch"), bare)
        sentence = f"There are no QCs in {naming_batches(study, bare)}."
        yield Finding("batch_without_qcs", "bad", sentence, _ids(study, rows))
    if few := [name for name, number in numbers.items() if 0 < number < _FEWEST_QCS]:
        rows = qc & np.isin(study.labels("batch"), few)
        sentence = (
            f"Under {_FEWEST_QCS} QCs in {naming_batches(study, few)}: too few to follow drift."
        )
        yield Finding("few_qcs", "warn", sentence, _ids(study, rows))
    if sequences := {name: rows for name, rows in _sequences(study).items() if qc[rows].any()}:
        yield from _bracketing(study, sequences, every_batch=not bare)
        yield from _spacing(study, sequences)
    if (conditioning := conditioning_qcs(study)).any():
        opened = [name for name, rows in sequences.items() if conditioning[rows].any()]
        sentence = (
            f"A series of QCs opens {naming_batches(study, opened)}. "
            f"Those before the last two ({conditioning.sum()}) look like conditioning injections."
        )
        yield Finding("conditioning_qcs", "info", sentence, _ids(study, conditioning))


def _bracketing(study: Study, sequences: dict[str, Ints], every_batch: bool) -> Iterator[Finding]:
    qc, outside = study.rows("qc"), np.zeros(len(study.samples), bool)
    open_ends: dict[str, list[str]] = {"starts": [], "ends": []}
    for name, rows in sequences.items():
        first, last = np.flatnonzero(qc[rows])[[0, -1]]
        for end, beyond in (("starts", rows[:first]), ("ends", rows[last + 1 :])):
            outside[beyond] = True
            open_ends[end] += [name] * bool(len(beyond))
    if not outside.any():
        if every_batch:
            whole = "The run" if len(sequences) == 1 else "Every batch"
            yield Finding("qcs_bracket", "good", f"{whole} starts and ends with a QC.")
        return
    ends = ", and none ".join(
        f"{e} {naming_batches(study, names)}" for e, names in open_ends.items() if names
    )
    # A reference just outside the QCs is common practice, and no result depends on it.
    matters = (outside & study.study_rows).any()
    noun = "injection" if (outside & study.rows("sample")).any() else "reference injection"
    sentence = f"No QC {ends}, so drift is unknown for {count(outside.sum(), noun)}."
    yield Finding("outside_qcs", "warn" if matters else "info", sentence, _ids(study, outside))


def _spacing(study: Study, sequences: dict[str, Ints]) -> Iterator[Finding]:
    qc = study.rows("qc")
    stretches = [
        stretch[1:]
        for rows in sequences.values()
        for stretch in np.split(rows, np.flatnonzero(qc[rows]))[1:-1]
        if len(stretch) > 1
    ]
    if not stretches:
        return
    lengths = [len(stretch) for stretch in stretches]
    usual, longest = round(float(np.median(lengths))), max(lengths)
    sentence = f"QCs are usually {count(usual, 'injection')} apart"
    sentence += f", and at most {longest}." if longest > usual else "."
    if longest <= _USUAL_SPACING:
        yield Finding("qc_spacing", "good", sentence)
        return
    level: Level = "warn" if longest > _WIDE_SPACING else "info"
    wide = np.concatenate([stretch for stretch in stretches if len(stretch) > _USUAL_SPACING])
    sentence += f" Over {_USUAL_SPACING}, quick changes can be missed."
    yield Finding("qcs_far_apart", level, sentence, _ids(study, wide))


def check_groups(study: Study, column: str = "group") -> tuple[Finding, ...]:
    """The part of the design check that concerns one column of labels."""
    labels, samples = study.labels(column), study.study_rows
    rows = study.in_run_order(samples & (labels != ""))
    names, group = np.unique(labels[rows], return_inverse=True)
    if not 1 < len(names) < len(rows):
        sentence = "No groups are declared, so their spread over the run cannot be checked."
        return (Finding("no_groups", "info", sentence),)
    batch = np.unique(study.labels("batch")[rows], return_inverse=True)[1]
    # Repeats of a subject that stay together were randomised once, and so count once.
    subjects = study.labels("subject")[rows]
    assigned = pd.DataFrame({"subject": subjects, "group": group, "batch": batch})
    first_in_batch = (subjects == "") | ~assigned.duplicated().to_numpy()
    placed = (subjects == "") | (assigned != assigned.shift()).any(axis=1).to_numpy()
    placed &= ~np.isnan(study.position[rows])
    found = []
    if (unlabelled := samples & (labels == "")).sum() > len(rows):
        sentence = "Most study samples have no group, so the spread of groups is unknown."
        found.append(Finding("groups_incomplete", "info", sentence, _ids(study, unlabelled)))
    if batch.any():
        found += _over_batches(study, rows, names, group, batch, first_in_batch)
    found += _along_order(study, rows[placed], names, group[placed], batch[placed])
    if batch.any() and not found:
        # Over many small batches, a trend along the whole run shows in neither test.
        found += _along_order(study, rows[placed], names, group[placed], 0 * batch[placed])
    if found:
        return tuple(found)
    ways = ["over the batches"] * bool(batch.any()) + ["along the order"] * bool(placed.any())
    sentence = f"Groups are spread evenly {listing(ways)}." if ways else "Groups share one batch."
    return (Finding("groups_balanced", "good", sentence),)


def _over_batches(
    study: Study, rows: Ints, names: Texts, group: Ints, batch: Ints, counted: Mask
) -> Iterator[Finding]:
    table = np.zeros((batch.max() + 1, len(names)))
    np.add.at(table, (batch, group), counted)
    alone = (table > 0).sum(1) == 1
    if (nested := ~table[~alone].any(0)).any():
        sentence = (
            f"No batch holds {listing(names[nested])} together with another group. A difference "
            "between groups is then also one between batches, and only QCs can tell them apart."
        )
        yield Finding("groups_nested", "bad", sentence, _ids(study, rows[nested[group]]))
        return
    sizes, total = table.sum(0), int(counted.sum())
    between = (table**2 / table.sum(1, keepdims=True)).sum(0) - sizes**2 / total
    share = between / (sizes * (1 - sizes / total))
    if (worst := _most_uneven(share, len(table) - 1, total - 1)) is not None:
        part = table[:, worst] / table.sum(1)
        sentence = (
            f"Groups are uneven over the batches: '{names[worst]}' makes up from {part.min():.0%} "
            f"to {part.max():.0%} of a batch."
        )
        yield Finding("groups_uneven_batches", "warn", sentence, _ids(study, rows[group == worst]))


def _along_order(
    study: Study, rows: Ints, names: Texts, group: Ints, batch: Ints
) -> Iterator[Finding]:
    """Within batches: how well a few cosine terms in the order predict group membership."""
    wanted = (1, 3, 8)  # waves a batch: a trend, a hump, and blocks of one group
    explained, terms = np.zeros((len(wanted), len(names))), np.zeros(len(wanted), int)
    total, free = np.zeros(len(names)), 0
    for number in np.unique(batch):
        member = (group[batch == number, None] == np.arange(len(names))).astype(float)
        member -= member.mean(0)
        if not member.any():
            continue
        size = len(member)
        total, free = total + (member**2).sum(0), free + size - 1
        for level, most in enumerate(wanted):
            waves = np.arange(1, min(most, max(size // 6, size > 3)) + 1)
            basis = np.sqrt(2 / size) * np.cos(
                np.pi * np.outer(waves, np.arange(size) + 0.5) / size
            )
            explained[level] += ((basis @ member) ** 2).sum(0)
            terms[level] += len(waves)
    for squares, used in zip(explained, terms, strict=True):
        share = squares / np.where(total > 0, total, 1)
        if used and (worst := _most_uneven(share, used, free)) is not None:
            apart = share[worst] > _SEVERE_LOSS
            sentence = (
                f"Groups were run {'largely one after another' if apart else 'unevenly'}: "
                f"'{names[worst]}' clusters in parts of the order, so drift can look like a "
                "difference between groups."
            )
            members = _ids(study, rows[group == worst])
            yield Finding("groups_uneven_order", "bad" if apart else "warn", sentence, members)
            return


def _most_uneven(share: Floats, terms: int, free: int) -> int | None:
    """The group whose membership the run predicts too well, if there is one.

    `share` is each group's R² on `terms` regressors. It must be beyond what shuffling gives and
    large enough to matter; in a study too small for any test, being very large is enough.
    """
    from scipy.special import chdtrc

    worst = int(share.argmax())
    tests = len(share) if len(share) > 2 else 1
    by_chance = chdtrc(terms, free * share[worst]) * tests > _CHANCE
    matters = share[worst] - terms / free > _SLIGHT_LOSS
    return worst if (matters and not by_chance) or share[worst] > _SEVERE_LOSS else None
