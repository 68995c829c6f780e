"""Doubts about samples and features whose values are of another kind."""

from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.wording import listing
from metabodesk.io.importing import vocabulary as words
from metabodesk.io.importing.layouts.other_figures import (
    in_series,
    named_as_injections,
    unlike_the_samples,
)
from metabodesk.io.importing.plausibility.proposal import Proposal, Side, as_it_is
from metabodesk.io.importing.questions import Question
from metabodesk.io.importing.vocabulary import numbered_stem

_LONGEST_SUMMARY = 8  # rows or columns at one end of a table
_MOST_CELLS = 40  # of each, that are compared


def other_kinds(found: Proposal) -> Iterator[Question]:
    """Where headers say which measure each column holds, none can be of another kind."""
    strays = set(found.table.strays)
    for axis, find in ((found.samples, _odd_samples), (found.features, _odd_features)):
        if found.table.blocks or axis.is_vouched.all():
            continue
        is_odd = find(axis) | np.array([name in strays for name in axis.ids])
        if names := axis.named(is_odd & ~axis.is_vouched):
            yield Question(
                f"{found.file}: the values, the name or the place of "
                f"{listing(repr(name) for name in names)} are unlike those of the other "
                f"{axis.noun}s.",
                [*found.as_metadata(names), as_it_is(f"Read as {axis.noun}s", "columns")],
            )


def _odd_samples(samples: Side) -> Mask:
    is_sure: Mask = samples.is_vouched | named_as_injections(samples.ids)
    if is_sure.all():
        return ~is_sure
    is_blank = np.array([words.declared_type(name) == "blank" for name in samples.ids])
    usual = next((m for m in (is_sure & ~is_blank, ~is_blank) if m.sum() > 1), ~is_sure)
    return ~is_sure & unlike_the_samples(samples.values, usual)


def _odd_features(features: Side) -> Mask:
    """Covariates stand at either end. Features come in all sizes, so size tells nothing."""
    is_numbered, is_odd = in_series(features.ids), np.zeros(len(features.ids), bool)
    if is_numbered[[0, -1]].all():
        return is_odd
    stems = Counter(map(numbered_stem, features.ids))
    is_one_series = len(stems) == 2 and is_numbered.sum() >= max(5, 2 * stems[""])

    def is_covariate(place: int) -> bool:
        return not is_numbered[place] and (is_one_series or _is_designed(features.values[place]))

    for places in (range(len(is_odd)), range(len(is_odd))[::-1]):
        is_odd[list(takewhile(is_covariate, places))] = True
    return is_odd if 2 * is_odd.sum() < len(is_odd) else np.zeros_like(is_odd)


def _is_designed(values: Floats) -> bool:
    """A running number, or a few levels that all repeat, as doses do and measurements do not."""
    levels, times = np.unique(values[np.isfinite(values)], return_counts=True)
    if times.sum() < max(6, len(values) / 2) or len(levels) < 2 or (levels * 100 % 1).any():
        return False
    return bool((np.diff(levels) == 1).all() or 1 < times.min() >= times.max() / 4)


def summaries(found: Proposal) -> Iterator[Question]:
    """A mean or a sum of the others shows in the numbers, whatever it is called."""
    for axis in (found.samples, found.features):
        is_sure = axis.is_listed | (axis.is_vouched & (axis is found.samples))
        if found.table.blocks or is_sure.all() or min(axis.values.shape) < 4:
            continue
        some = axis.values[:, :: axis.values.shape[1] // _MOST_CELLS + 1]
        for places in (np.arange(len(some)), np.arange(len(some))[::-1]):
            usual = numbered_stem(axis.ids[len(some) // 2]) or None
            ends = takewhile(
                lambda p: not is_sure[p] and numbered_stem(axis.ids[p]) != usual,  # noqa: B023
                places[: min(_LONGEST_SUMMARY, len(some) - 3)],
            )
            for size in range(len(list(ends)), 0, -1):
                values = np.nan_to_num(some[places[size - 1 :]])
                if _sums_up(values[0], values[1:], axis is found.samples):
                    names = [axis.ids[place] for place in sorted(places[:size])]
                    yield Question(
                        f"{found.file}: '{axis.ids[places[size - 1]]}' is the mean, the median or "
                        f"the sum of other {axis.noun}s, so {listing(names)} may be summaries.",
                        [*found.as_metadata(names), as_it_is(f"Read as {axis.noun}s", "summaries")],
                    )


def _sums_up(line: Floats, others: Floats, in_groups: bool) -> bool:
    """Of all the others; with `in_groups`, also of the first or the last few, as a group's mean."""
    sums = [others.sum(axis=0, keepdims=True)]
    if in_groups:
        sums = [np.cumsum(part, axis=0)[1:] for part in (others, others[::-1])]
        sizes = np.arange(2, len(others) + 1)[:, None]
        sums += [*(total / sizes for total in sums), np.quantile(others, (0.25, 0.5, 0.75), axis=0)]
    is_equal = np.isclose(np.vstack(sums), line, rtol=1e-3, atol=0)[:, line != 0]
    # A line that equals another one is a copy, or the table has hardly any variation.
    is_copy = np.isclose(others, line, rtol=1e-3, atol=0).mean(axis=1).max() > 0.5
    return is_equal.shape[1] > 3 and not is_copy and bool(is_equal.mean(axis=1).max() > 0.5)
