import numpy as np
import pytest

import metabodesk as md
from metabodesk.core.recipe.edits import Keep
from metabodesk.core.steps.filter.metadata import FilterMetadata, SelectSamples
from metabodesk.core.steps.filter.samples import FilterSamples
from tests.core.steps.tables import after, kept, study_of
from tests.support import shared

NA = np.nan


def with_failures():
    values = np.tile(np.geomspace(1e3, 1e6, 10), (12, 1))
    values[[0, 1, 2, 11]] /= [[100], [10], [NA], [1000]]
    values[3, :6] = NA
    return study_of(values, type=["sample"] * 11 + ["blank"])


def test_failed_injections_are_set_aside_but_dilute_ones_and_blanks_are_not():
    result = after(with_failures(), FilterSamples())
    assert result.removed_samples == {
        "s0": "most of its features are over 30 times too low",
        "s2": "no signal",
    }
    assert np.flatnonzero(result.study.excluded).tolist() == [0, 2]


def test_gaps_can_be_limited_and_an_injection_restored():
    result = after(with_failures(), FilterSamples(max_missing=50), keeps=(Keep(sample="s0"),))
    assert result.removed_samples == {"s2": "no signal", "s3": "missing share is 60%, over 50%"}


def test_the_empty_injection_of_a_real_export_is_found():
    study = md.read(*(p for p in shared("exports", "msdial-a").iterdir() if p.suffix != ".json"))
    totals = np.nansum(study.values, axis=1)
    weakest = study.samples.index[study.active_rows][totals[study.active_rows].argmin()]
    assert list(after(study, FilterSamples()).removed_samples) == [weakest]


def annotated():
    features = {
        "name": ["Alanine", None, "Unknown", "PEG 400"],
        "rt": [0.3, 2, NA, 12],
        "contaminant": [False, False, False, True],
    }
    return study_of({name: [1, 2] for name in "abcd"}, features)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "ad"),
        ({"column": "rt", "test": "between", "low": 0.5, "high": 12}, "bd"),
        ({"column": "rt", "test": "between", "high": 0.5, "action": "remove"}, "bcd"),
        ({"column": "contaminant", "action": "remove"}, "abc"),
        ({"test": "contains", "text": "peg", "action": "remove"}, "abc"),
        ({"test": "one_of", "values": ["Alanine"]}, "a"),
    ],
)
def test_features_are_filtered_by_any_column(settings, expected):
    assert kept(annotated(), FilterMetadata(**settings)) == list(expected)


def test_mistakes_in_a_column_filter_are_named():
    with pytest.raises(md.MetaboDeskError, match="Did you mean 'name'"):
        after(annotated(), FilterMetadata(column="nmae"))
    with pytest.raises(md.MetaboDeskError, match="holds text"):
        after(annotated(), FilterMetadata(test="between"))
    mistyped = FilterMetadata(test="one_of", values=["PEG400"], action="remove")
    assert "never holds PEG400" in after(annotated(), mistyped).warnings["unmatched"]


def test_a_subset_of_samples_leaves_the_qcs_in():
    study = study_of(np.ones((4, 2)), type=["sample"] * 3 + ["qc"], sex=["f", "m", "f", None])
    result = after(study, SelectSamples(column="sex", test="one_of", values=["f"]))
    assert result.removed_samples == {"s1": "sex is m"}
    assert result.study.active_rows.tolist() == [True, False, True, True]
