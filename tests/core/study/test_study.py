import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.study.scale import Scale


def study(sheet=None, values=None, **options):
    values = pd.DataFrame(values or {"f": [1.0, 2.0, 3.0, 4.0]}, index=list("abcd"))
    return md.Study.from_frames(values, pd.DataFrame(sheet or {}, index=list("abcd")), **options)


def test_the_sheet_is_joined_by_id_and_not_by_position():
    values = pd.DataFrame({"f": [1, 2]}, index=[7, 10])
    sheet = pd.DataFrame({"group": ["late", "extra", "early"]}, index=["10", "11", "7"])
    assert md.Study.from_frames(values, sheet).samples["group"].to_dict() == {
        "7": "early",
        "10": "late",
    }


def test_zeros_are_missing_unless_the_table_has_negative_values():
    assert np.isnan(study(values={"f": [0, 1, 2, 3]}).values[0, 0])
    assert study(values={"f": [0, -1, 2, 3]}).values[0, 0] == 0
    assert study(values={"f": [0, 1, 2, 3]}, keep_zeros=True).values[0, 0] == 0


def test_a_study_shares_nothing_that_can_be_changed():
    values = pd.DataFrame({"f": [1.0, 2.0]})
    made = md.Study.from_frames(values)
    values.iloc[0, 0] = 99
    frame = made.to_frame()
    frame.iloc[1, 0] = 99
    assert made.values.tolist() == [[1], [2]]
    with pytest.raises(ValueError, match="read-only"):
        made.values[0, 0] = 5


def test_codes_stay_text_and_measurements_become_numbers():
    sheet = {
        "vial": ["007", "8", "9", "10"],
        "age": ["31", "", "NA", "40.5"],
        "batch": [1.0, 1, 2, 2],
    }
    made = study(sheet)
    assert made.labels("vial").tolist() == ["007", "8", "9", "10"]
    np.testing.assert_array_equal(made.numbers("age"), [31, np.nan, np.nan, 40.5])
    assert list(made.batches) == ["1", "2"]


def test_an_order_that_restarts_in_each_batch_is_continued():
    assert study(
        {"batch": ["B10", "B10", "B2", "B2"], "order": [1, 2, 1, 2]}
    ).position.tolist() == [3, 4, 1, 2]
    assert study({"batch": ["a", "a", "b", "b"], "order": [7, 9, 1, 2]}).position.tolist() == [
        7,
        9,
        1,
        2,
    ]


def test_an_unknown_is_labelled_by_its_mass_and_time():
    features = pd.DataFrame(
        {"name": ["alanine", None], "mz": [90.055, 118.08626], "rt": [1, 2.5]}, ["f", "g"]
    )
    made = md.Study.from_frames(pd.DataFrame({"f": [1], "g": [2]}), None, features)
    assert made.features["label"].tolist() == ["alanine", "m/z 118.0863 @ 2.50"]


@pytest.mark.parametrize(
    ("sheet", "values", "message"),
    [
        ({"type": ["qc", "standard", "qc", "qc"]}, None, "Sample b has the type 'standard'"),
        ({"order": [1, 2, "third", 4]}, None, "Sample c has the injection order 'third'"),
        (None, {"f": [1, 2, np.inf, 4]}, "Feature f is infinite in sample c"),
        (None, {"f": [1, 2, "high", 4]}, "must all be numbers"),
    ],
)
def test_bad_frames_get_a_message_that_names_the_place(sheet, values, message):
    with pytest.raises(md.MetaboDeskError, match=message):
        study(sheet, values)


def test_ids_must_be_unique_and_in_the_sheet():
    with pytest.raises(md.MetaboDeskError, match="a repeats"):
        md.Study.from_frames(pd.DataFrame({"f": [1, 2]}, ["a", "a"]))
    with pytest.raises(md.MetaboDeskError, match="no row for b"):
        md.Study.from_frames(pd.DataFrame({"f": [1, 2]}, ["a", "b"]), pd.DataFrame(index=["a"]))


@pytest.mark.parametrize(
    ("scale", "of_eight"),
    [
        (Scale("log", 10), 0.90309),
        (Scale("root", 3), 2),
        (Scale("glog", 2, 6), np.log2((8 + 10) / 2)),
    ],
)
def test_each_scale_leads_back_to_intensities(scale, of_eight):
    there = scale.from_linear(np.array([8.0]))
    assert there[0] == pytest.approx(of_eight, rel=1e-5)
    assert scale.to_linear(there)[0] == pytest.approx(8)


def test_intensities_that_are_declared_as_logarithms_are_refused():
    with pytest.raises(md.MetaboDeskError, match="not logarithms"):
        md.Study.from_frames(pd.DataFrame({"a": [12.0, 48000.0]}), log_base=2)
