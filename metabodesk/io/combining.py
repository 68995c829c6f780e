"""Several tables of the same samples, such as positive and negative mode, as one."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.study.metadata import as_text, feature_table, sample_table
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing, numbered
from metabodesk.io.name_matching import match_names

_MODE = re.compile(r"(?i)[ _.-]?(?:pos(?:itive)?|neg(?:ative)?|hilic|rp|c18|esi[+-]?)(?![a-z])")


def combine(studies: Sequence[Study], names: Sequence[str], keep_ids: bool = False) -> Study:
    """The first study's samples that all have. Each feature id starts with its table's tag,
    unless `keep_ids` keeps the first study's, which a recipe may name."""
    first, tags = studies[0], _tags(names)
    ids = first.samples.index.tolist()
    partners = [partners_of(ids, study.samples.index.tolist()) for study in studies]
    shared = [name for name in ids if all(name in found for found in partners)]
    if not shared:
        other = min(range(1, len(studies)), key=lambda place: len(partners[place]))
        raise MetaboDeskError(
            f"{names[0]} and {names[other]} cannot be combined, since they share no sample: one "
            f"has {listing(ids, 3)}, the other {listing(studies[other].samples.index, 3)}. "
            "Give the samples the same names in both."
        )
    if len({study.scale for study in studies}) > 1:
        raise MetaboDeskError("Tables can be combined only if all or none hold logarithms.")
    notices = [f"Combined {listing(names)}; the feature column 'table' tells them apart."]
    notices += dict.fromkeys(notice for study in studies for notice in study.notices)
    samples = first.samples.loc[shared]
    values, origins, features, kept = [], [], [], []
    for study, name, tag, found in zip(studies, names, tags, partners, strict=True):
        rows = study.samples.index.get_indexer(pd.Index([found[sample] for sample in shared]))
        if len(alone := study.samples.index.delete(rows)):
            notices.append(
                f"Left out {count(len(alone), 'injection')} of {name} that another table lacks: "
                f"{listing(alone)}."
            )
        theirs = study.samples.iloc[rows].set_axis(samples.index)
        for column in ("order", "batch"):
            is_in_both = column in samples and column in theirs
            if is_in_both and not theirs[column].equals(samples[column]):
                notices.append(
                    f"The {column} of {name} differs from that of {names[0]}, which is used. "
                    "To correct drift by each table's own, process them apart."
                )
        samples = samples.join(theirs[theirs.columns.difference(samples.columns, sort=False)])
        kept.append(rows)
        values.append(study.values[rows])
        origins.append(study.origin[rows])
        prefix = "" if keep_ids and study is first else f"{tag}_"
        tables = study.features.get("table", tag) if keep_ids else tag
        features.append(study.features.assign(table=tables).add_prefix(prefix, axis=0))
        if "standard" in study.features:  # it holds ids
            standards = features[-1]["standard"].map(as_text)
            features[-1]["standard"] = (prefix + standards).where(standards != "")
    described = pd.concat(features)
    feature_ids = numbered(described.index.tolist())
    measures = {
        name: pd.DataFrame(
            np.hstack([s.measure(name).to_numpy()[r] for s, r in zip(studies, kept, strict=True)]),
            samples.index,
            feature_ids,
        )
        for name in dict.fromkeys(name for study in studies for name in study.measures)
    }
    return replace(
        first,
        values=np.hstack(values),
        origin=np.hstack(origins),
        samples=sample_table(samples),
        features=feature_table(described.set_axis(feature_ids)),
        measures=measures,
        excluded=np.zeros(len(shared), bool),
        notices=tuple(notices),
        sources=tuple(dict.fromkeys(source for study in studies for source in study.sources)),
    )


def without_mode(name: str) -> str:
    return _MODE.sub("", name).strip(" _.-")


def partners_of(ours: list[str], theirs: list[str]) -> dict[str, str]:
    """By name; then by name without its mode, since `QC1_pos` and `QC1_neg` are one sample."""
    pairs = match_names(ours, theirs)
    left = _by_bare_name([name for name in ours if name not in pairs])
    right = _by_bare_name(list(set(theirs) - set(pairs.values())))
    return pairs | {left[a]: right[b] for a, b in match_names(list(left), list(right)).items()}


def _by_bare_name(names: list[str]) -> dict[str, str]:
    bare = pd.Series(names, [without_mode(name) for name in names], dtype=object)
    return {str(k): name for k, name in bare[~bare.index.duplicated(keep=False)].items()}


def _tags(names: Sequence[str]) -> list[str]:
    """The words in which the files' names differ: `pos` and `neg`."""
    words = [re.split(r"[\W_]+", PurePath(name.removesuffix(".gz")).stem) for name in names]
    common = set(words[0]).intersection(*words[1:])
    return numbered(["_".join(w for w in own if w not in common) or "table" for own in words])
