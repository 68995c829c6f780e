"""Doubts about the names of the samples and the features."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from metabodesk.core.wording import count, listing
from metabodesk.io.importing import vocabulary as words
from metabodesk.io.importing.cells.feature_table import Columns, Region
from metabodesk.io.importing.cells.numbers import TEXT
from metabodesk.io.importing.plausibility.proposal import Proposal, as_it_is
from metabodesk.io.importing.questions import Answer, Question
from metabodesk.io.importing.vocabulary import is_count, key, keys_of, unnumbered

_MOST_MEASURES = 30  # a long table has no more columns of numbers than this
_ID_HEADER = re.compile(r"(?i)ids?\b|_id|code|name|number|(?<![a-z])n[or](?![a-z])|#|sample|bin")
_MEASURE = (
    r"(?:peak.?)?(?:area|height|intensity|abundances?|ratio|raw|norm(?:ali[sz]ed)?|corr(?:ected)?|"
    r"scaled|log2?|conc|count|rt|sd|sem?|stdev|cv|error)"
)
_MEASURE_OF = re.compile(rf"(?i)((?:{_MEASURE}[\W_]+)*)(.+?)((?:[\W_]+{_MEASURE})*\W*)")


def long_form(found: Proposal) -> Iterator[Question]:
    """Rows that only several repeating columns tell apart hold one value each."""
    rows, size = found.rows, len(found.rows.ids)
    if not found.table.samples_in or len(found.columns.ids) > _MOST_MEASURES:
        return
    named = {found.id_header: rows.ids} | rows.metadata
    factors = {h: cells for h, cells in named.items() if 1 < len(set(cells)) <= size / 2}
    has_names = Region.ID in found.table.regions.columns and not is_count(rows.ids)
    if has_names and len(set(rows.ids)) == size:
        others = words.FEATURE_NAMES if rows is found.samples else frozenset(words.SAMPLE_IDS)
        if others.isdisjoint(keys_of(list(factors))):
            return
    is_design = rows is found.samples and all(key(h) in words.SAMPLE_WORDS for h in factors)
    if is_design or len(set(zip(*factors.values(), strict=True))) < 0.9 * size:
        return
    yield Question(
        f"{found.file}: the names in {listing(repr(h) for h in factors)} repeat in blocks, as "
        "in a long table, which has a row for each sample and feature.",
        [*_long_readings(found, factors), as_it_is(f"Each row is one {rows.noun}", "blocks")],
    )


def _long_readings(found: Proposal, factors: Columns) -> list[Answer]:
    pairs = sorted(
        combinations([header for header in factors if header][:12], 2),
        key=lambda pair: -len(set(zip(*map(factors.__getitem__, pair), strict=True))),
    )
    sizes = np.nansum(np.abs(found.columns.values), axis=1).tolist()
    is_named = [key(name) in words.INTENSITIES for name in found.columns.ids]
    value = max(zip(is_named, sizes, found.columns.ids, strict=True))[-1]
    return [
        Answer(
            f"'{sample}' names the samples, '{feature}' the features",
            {
                "layout": "long",
                "columns": {sample: "sample", feature: "feature", value: "intensity"},
            },
        )
        for pair in pairs[:1]
        for sample, feature in (pair, pair[::-1])
        if key(sample) not in words.FEATURE_NAMES and key(feature) not in words.SAMPLE_IDS
    ]


def named_like_measures(found: Proposal) -> Iterator[Question]:
    for axis in (found.samples, found.features):
        keys = keys_of(axis.ids)
        stems = [word.rstrip("0123456789") for word in keys]
        if len(words.MEASURES.intersection(stems)) < 2:  # `mz101` and `RT_1` alone are names
            stems = keys
        is_measure = np.array([stem in words.MEASURES for stem in stems])
        if names := axis.named(is_measure & ~axis.is_listed):
            doubt = (
                f"{found.file} would have {axis.noun}s named {listing(names)}, which are "
                "measures of a peak. If it is another program's report, choose the layout or "
                "give its columns their roles."
            )
            apart = found.as_metadata(names) if 2 * is_measure.sum() < len(axis.ids) else []
            yield Question(doubt, [*apart, as_it_is(f"They are {axis.noun}s", "measures")])


def repeated(found: Proposal) -> Iterator[Question]:
    for axis in (found.samples, found.features):
        times = Counter(axis.ids)
        if len(times) <= 0.6 * len(axis.ids) > 2:
            unique = (h for h, c in axis.metadata.items() if len(set(c)) > 0.9 * len(c))
            others = [
                Answer(f"'{header}' names the {axis.noun}s", {"columns": {header: axis.noun}})
                for header in unique
            ]
            if axis is found.samples:
                options = {"subjects": "names", "accept": ("repeats",)}
                others.insert(0, Answer("Namesakes are repeats of one sample", options))
            name, most = times.most_common(1)[0]
            yield Question(
                f"{found.file} has only {count(len(times), 'name')} for {len(axis.ids):,} "
                f"{axis.noun}s: '{name}' occurs {most:,} times. It may hold several tables, "
                "or several rows or columns for each name.",
                [*others[:2], as_it_is(f"Each is a {axis.noun}; number the repeats", "repeats")],
            )


def numbers_as_names(found: Proposal) -> Iterator[Question]:
    rows, header, regions = found.rows, found.id_header, found.table.regions
    is_explained = key(header) in words.SAMPLE_WORDS | words.FEATURE_WORDS | words.FEATURE_NAMES
    if not found.table.samples_in or found.choices.role(header) or rows.is_listed.any():
        return
    if is_count(rows.ids):
        is_named = _ID_HEADER.search(header) and key(header) not in words.ROW_NUMBERS
        is_settled = is_explained or is_named or rows.metadata or found.choices.samples_in
        if rows is found.samples and not is_settled:
            yield Question(
                f"{found.file} would have row numbers as the names of its samples.",
                [
                    Answer("Each row is a sample", {"samples_in": "rows"}),
                    Answer("Each row is a feature", {"samples_in": "columns"}),
                ],
            )
    elif header and not is_explained and not _ID_HEADER.search(header):
        kinds = regions.grid.kinds[
            np.ix_(regions.rows == Region.INTENSITY, regions.columns == Region.ID)
        ]
        if TEXT not in kinds:
            yield Question(
                f"{found.file}: '{header}' holds numbers, and no other column names the rows.",
                [
                    Answer("They are intensities", {"columns": {header: "intensity"}}),
                    Answer(f"They name the {rows.noun}s", {"columns": {header: rows.noun}}),
                ],
            )


def twins(found: Proposal) -> Iterator[Question]:
    """`S1` beside `S1_norm`, or `Area[S1]` beside `Height[S1]`, is one name with two measures."""
    axis, forms = found.columns, defaultdict(set)
    stems = "\n".join(set(unnumbered(axis.ids)))
    if not found.table.samples_in or not re.search(_MEASURE, stems.lower()):
        return
    for name in axis.named(~axis.is_listed):
        if match := _MEASURE_OF.fullmatch(name):
            forms[f"{match[1]}*{match[3]}"].add(match[2])
    usual = max(forms.values(), key=len, default=set())
    alike = [form for form, names in forms.items() if len(names & usual) > max(len(usual) / 2, 1)]
    if len(alike) > 1:
        shown = {form: form.replace("*", min(forms[form] & usual)) for form in alike}
        answers = [
            Answer(f"Read those like '{shown[kept]}'", {"columns": dict.fromkeys(others, "ignore")})
            for kept in alike
            if "*" not in (others := [form for form in alike if form != kept])
        ]
        yield Question(
            f"{found.file} has several columns for each name, such as "
            f"{listing(map(repr, shown.values()))}.",
            [*answers[:2], as_it_is(f"Each is a {axis.noun}", "twins")],
        )
