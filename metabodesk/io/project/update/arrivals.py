"""Gives new injections what the study's sheets said of them before they had data."""

from dataclasses import replace

from metabodesk.core.study.metadata import sample_table
from metabodesk.core.study.study import Study
from metabodesk.io.name_matching import match_names


def with_awaited(old: Study, new: Study) -> Study:
    """`new` with those details, unless it has sheets of its own. The rest stay awaited."""
    if old.awaited is None or len(new.sources) > 1:
        return new
    pairs = match_names(new.samples.index.tolist(), old.awaited.index.tolist())
    arrived = old.awaited.loc[list(pairs.values())].set_axis(list(pairs))
    samples = arrived.reindex(new.samples.index).astype(object).combine_first(new.samples)
    rest = old.awaited.drop(index=list(pairs.values()))
    return replace(
        new,
        samples=sample_table(samples.loc[new.samples.index]),
        not_acquired=tuple(rest.index),
        awaited=rest if len(rest) else None,
    )
