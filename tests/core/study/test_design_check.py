import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.study.design_check import check_design
from tests.support import groups_are_balanced, real_study

TYPES = {"|": "qc", "_": "blank", "R": "reference"}


def plan(*batches, **columns):
    """A study from one string a batch: | is a QC, _ a blank, R a reference, a letter a group."""
    marks = "".join(batches)
    sheet = pd.DataFrame(
        {
            "type": [TYPES.get(mark, "sample") for mark in marks],
            "batch": [number + 1 for number, batch in enumerate(batches) for _ in batch],
            "order": np.arange(len(marks)) + 1,
            "group": [mark if mark.islower() else None for mark in marks],
        }
        | columns,
        [f"i{number + 1}" for number in range(len(marks))],
    )
    return md.Study.from_frames(pd.DataFrame({"dummy": 1.0}, sheet.index), sheet)


def findings(study):
    return {finding.name: finding for finding in check_design(study)}


GOOD = "_|abba|baab|abab|"


def test_a_good_design_draws_no_complaint():
    found = findings(plan(GOOD, GOOD))
    assert set(found) == {"qcs_bracket", "qc_spacing", "groups_balanced"}
    assert {finding.level for finding in found.values()} == {"good"}


def test_injections_outside_the_qcs_are_named():
    finding = findings(plan("ab|abba|baab|ab|", "|abba|baab|ab|a"))["outside_qcs"]
    assert finding.samples == ("i1", "i2", "i31")
    assert "No QC starts batch 1, and none ends batch 2" in finding.sentence


def test_a_reference_before_the_first_qc_is_only_noted():
    assert findings(plan("R" + GOOD))["outside_qcs"].level == "info"


def test_an_excluded_qc_no_longer_closes_its_batch():
    study = plan(GOOD)
    found = findings(study.excluding(study.samples.index == "i17"))
    assert found["outside_qcs"].samples == ("i13", "i14", "i15", "i16")


def test_batches_with_few_or_no_qcs_are_named():
    found = findings(plan(GOOD, "|abba|", "abba"))
    assert "batch 2" in found["few_qcs"].sentence
    assert (found["batch_without_qcs"].level, len(found["batch_without_qcs"].samples)) == ("bad", 4)
    assert "qcs_bracket" not in found


@pytest.mark.parametrize(("pairs", "level"), [(6, "info"), (11, "warn")])
def test_a_long_stretch_without_a_qc_is_named(pairs, level):
    finding = findings(plan(GOOD + "ab" * pairs + "|"))["qcs_far_apart"]
    assert (finding.level, len(finding.samples)) == (level, 2 * pairs)


def test_conditioning_qcs_spare_the_last_two_of_the_series():
    assert findings(plan("_||||" + GOOD))["conditioning_qcs"].samples == ("i2", "i3", "i4")
    assert "conditioning_qcs" not in findings(plan("||" + GOOD))
    assert "conditioning_qcs" not in findings(plan("||||||||"))


def test_gaps_and_repeats_in_the_order_are_named():
    found = findings(plan("|abba|", order=[1, 2, 2, None, 5, 6]))
    assert found["order_repeats"].samples == ("i2", "i3")
    assert found["order_missing"].samples == ("i4",)


@pytest.mark.parametrize(
    ("batches", "name"),
    [
        (["aaaaaa", "bbbbbb"], "groups_nested"),
        (["abab", "baba", "cccc"], "groups_nested"),
        (["aaaab" * 6, "bbabb" * 6], "groups_uneven_batches"),
        (["aab", "aba", "aaa"] * 5 + ["bba", "abb", "bbb"] * 5, "groups_uneven_order"),
        (["aaabbb"], "groups_uneven_order"),
        (["aabaa" * 8 + "bbabb" * 8], "groups_uneven_order"),
        ([("a" * 10 + "b" * 10) * 3], "groups_uneven_order"),
        (["......"], "no_groups"),
        (["aaaaaa"], "no_groups"),
        (["abba" + "." * 20], "groups_incomplete"),
    ],
)
def test_groups_that_correction_could_erase_are_not_balanced(batches, name):
    study = plan(*batches)
    assert name in findings(study)
    assert not groups_are_balanced(study)


def test_shuffled_designs_rarely_raise_an_alarm():
    rng = np.random.default_rng(0)
    shuffles = ("".join(rng.permutation(list("aabc" * 15))) for _ in range(60))
    assert sum(groups_are_balanced(plan(s[:30], s[30:])) for s in shuffles) >= 55


def test_any_column_can_be_checked():
    study = plan("abababab", sex=list("ffffmmmm"))
    assert groups_are_balanced(study)
    assert not groups_are_balanced(study, "sex")


@pytest.mark.parametrize("name", ["mtbls79", "amide", "udn"])
def test_well_planned_real_studies_are_balanced(name):
    assert groups_are_balanced(real_study(name))
