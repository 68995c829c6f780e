from math import nan

import pytest

from metabodesk.core.analyses.models.verdict import auc_verdict, q2_verdict


@pytest.mark.parametrize(
    ("q2", "p", "words", "level"),
    [
        (0.6, 0.001, "is real (Q² 0.60 ± 0.02, p = 0.001)", "good"),
        (0.2, 0.01, "real but weak", "warn"),
        (0.9, 0.1, "unproven", "bad"),
        (-0.05, 0.01, "too weak to predict", "warn"),
        (-0.05, 0.4, "No real separation", "bad"),
        (0.9, nan, "no permutation test", "info"),
    ],
)
def test_only_a_tested_model_that_predicts_is_called_real(q2, p, words, level):
    sentence, found = q2_verdict("separation", q2, 0.02, p)
    assert words in sentence
    assert found == level


def test_a_high_auc_whose_interval_reaches_chance_proves_nothing():
    sentence, level = auc_verdict({"auc": 0.95, "auc_low": 0.45, "auc_high": 1.0}, nan)
    assert sentence.startswith("Not shown to predict")
    assert level == "bad"


def test_groups_that_part_are_not_called_unpredictable_when_outliers_spoil_q2():
    sentence, level = q2_verdict("separation", -0.001, 0.19, 0.04, auc=0.97)
    assert "look for outliers (AUC 0.97, Q² 0.00 ± 0.19" in sentence
    assert level == "warn"
