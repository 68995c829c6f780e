"""What a study adds to a history: which injections, at which times, and which of its features."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from datetime import datetime

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metabodesk.core.analyses.quality.acceptance import FAIL
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.monitoring.arrivals import acceptance_of
from metabodesk.core.monitoring.control_chart import EXCLUDED, FAILED
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Texts
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.study.amounts import Nominal
from metabodesk.core.study.assay import INJECTION
from metabodesk.core.study.metadata import feature_table
from metabodesk.core.study.qc_metrics import measured_linear
from metabodesk.core.study.standards import internal_standards
from metabodesk.core.study.study import Study
from metabodesk.core.wording import numbered
from metabodesk.io.importing.choices import Choices
from metabodesk.io.importing.saved_choices import options_of
from metabodesk.io.importing.sheets.columns import Description
from metabodesk.io.importing.sheets.run_order import (
    UnreadableOrder,
    clock_times,
    has_dates,
    is_serial,
)
from metabodesk.io.importing.vocabulary import ACQUISITION_TIMES
from metabodesk.io.name_matching import without_extension
from metabodesk.io.project.update.feature_matching import Tolerances, match_features

MOST_FEATURES = 200  # of an instrument and method, besides internal standards
STANDARDS_IN_SAMPLES = "Standards in samples"
# By type: its name, and the sample columns that tell its materials apart.
_MATERIALS = {
    "qc": ("QC", ("reference_id",)),
    "reference": ("Reference", ("subject", "group", "reference_id")),
}
_SPIKED = ("sample", "calibrant")
# Wider than for replacing a table: a shift in time is what the history is there to show.
_TOLERANCES = Tolerances(ppm=15, minutes=0.5)


class DateNeeded(MetaboDeskError):
    """The study does not say when it was run."""


def injections_of(source: Study, recipe: Recipe, raw: Study, day: datetime | None) -> pd.DataFrame:
    """The name, material, time, flag and checksum of each injection to keep, in run order.

    `timed` says that the time is the injection's own, and more than a date.
    `raw` is `source` with the recipe's edits. The index is the row of both.
    """
    failed = acceptance_of(raw, recipe).grade == FAIL
    table = pd.DataFrame(
        {
            "name": numbered(
                [without_extension(name) for name in raw.samples.get(INJECTION, raw.samples.index)]
            ),
            "material": _materials(raw),
            "flag": np.select([raw.excluded, failed], [EXCLUDED, FAILED], ""),
        }
    ).iloc[raw.run_order]
    if (table := table[table["material"] != ""]).empty:
        raise MetaboDeskError(
            "This study has no QCs, controls, references or internal standards to add to a history."
        )
    times = acquisition_times(raw)
    if times is None and day is None:
        raise DateNeeded(
            "The study has no acquisition times that can be read in only one way. Give the date "
            "of the run."
        )
    return table.assign(
        time=day if times is None else times[table.index],
        timed=times is not None and bool((times != times.astype("datetime64[D]")).any()),
        checksum=[_checksum(source.values[row]) for row in table.index],
    )


def _materials(raw: Study) -> Texts:
    """Empty for an injection that is not kept."""
    spiked = np.isin(raw.types, _SPIKED) & internal_standards(raw).any()
    names = np.where(spiked, STANDARDS_IN_SAMPLES, "").astype(object)
    for kind, (noun, columns) in _MATERIALS.items():
        details = np.array([raw.labels(column) for column in columns])
        for row in np.flatnonzero(raw.types == kind):
            names[row] = " ".join(dict.fromkeys(filter(None, [noun, *details[:, row]])))
    if (controls := raw.types == "control").any():
        names[controls] = [f"Control {level}".strip() for level in Nominal.of(raw).levels[controls]]
    return names


def acquisition_times(study: Study) -> NDArray[np.datetime64] | None:
    """From the first column that dates the injections. One without a time gets the one before."""
    ids = study.samples.index.tolist()
    choices = Choices(dates=options_of(study).get("dates"))
    columns = {str(header): study.labels(str(header)).tolist() for header in study.samples}
    known = Description([("the study", columns)], {}, choices, "sample")
    for column in known.candidates("order", (*ACQUISITION_TIMES, "order", "time", "date")):
        if has_dates(column) or is_serial(column):
            with suppress(UnreadableOrder):
                first, *other = clock_times(column, ids, choices)
                if all(map(first.equals, other)):
                    times = first.iloc[study.run_order].ffill().bfill().sort_index()
                    return np.asarray(times.dt.tz_localize(None).dt.round("s"), "datetime64[s]")
    return None


def _checksum(values: Floats) -> str:
    """The same however the features are named or sorted; empty where there is no value."""
    measured = np.sort(values[np.isfinite(values) & (values != 0)]).astype("<f4")
    return hashlib.sha256(measured.tobytes()).hexdigest()[:32] if len(measured) else ""


def features_of(raw: Study, rows: Ints, known: pd.DataFrame) -> pd.DataFrame:
    """The features to keep, by column: name, mz, rt, and `id` where the history has them.

    `known` has the history's name, mz and rt by id. Those two are given only for features that have
    no name of their own, and that are therefore found again by them.
    """
    labels = raw.features["label"].reset_index(drop=True)
    places = raw.features.reindex(columns=["mz", "rt"]).apply(pd.to_numeric, errors="coerce")
    places = places.set_axis(labels.index)
    by_place = feature_table(places.set_axis(raw.features.index))["label"].to_numpy(object)
    folded, is_placed = labels.str.casefold(), places.notna().all(axis=1)
    is_shared = folded.duplicated(keep=False)
    is_named = ~is_shared & ~(is_placed & (labels == by_place))
    names = labels.where(is_named | (labels == by_place), labels + ", " + by_place)
    table: pd.DataFrame = places.where(~is_named, axis=0).assign(name=names)

    named, placed = known[known["mz"].isna()], known[known["mz"].notna()]
    ids = folded[is_named].map(dict(zip(named["name"].str.casefold(), named.index, strict=True)))
    table["id"] = ids.astype(float)
    if len(placed) and len(unnamed := table[~is_named & is_placed]):
        # Under ids that cannot agree, so that only m/z and retention time count.
        pairs = match_features(placed.rename(index=str), unnamed, _TOLERANCES).new_ids
        table.loc[list(pairs.values()), "id"] = list(map(float, pairs))

    is_new, is_standard = table["id"].isna() & (is_named | is_placed), internal_standards(raw)
    values = np.nan_to_num(measured_linear(raw, rows))
    strength = pd.Series(nanstats.median(values))  # zero unless found in half of the injections
    room = max(MOST_FEATURES - len(known), 0)
    strongest = strength[is_new & ~is_standard & (strength > 0)].nlargest(room).index
    is_kept = table["id"].notna() | (is_new & is_standard) | table.index.isin(strongest)
    return table.take(np.flatnonzero(is_kept))
