import numpy as np
import pytest

from metabodesk.core.numerics.inference.resampling import (
    Outcome,
    permutation_p,
    simplest_of_the_best,
)

SUBJECTS = np.repeat(np.arange(12), [1, 2, 3] * 4)


def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("stratified", [True, False])
def test_each_subject_is_held_out_once_and_whole(stratified):
    folds = np.array(
        Outcome((SUBJECTS >= 8) * 1.0, SUBJECTS, 2).folds(4, rng(), stratified=stratified)
    )
    assert (folds.sum(0) == 1).all()
    assert all(len(set(folds.argmax(0)[subject == SUBJECTS])) == 1 for subject in range(12))


def test_every_fold_gets_its_share_of_a_small_class():
    y = (np.arange(35) < 7) * 1.0
    assert [y[fold].sum() for fold in Outcome(y, np.arange(35), 2).folds(7, rng())] == [1] * 7


def test_every_fold_spans_the_range_of_a_quantity():
    y = np.arange(20.0)
    for fold in Outcome(y, np.arange(20), 0).folds(5, rng()):
        assert (y[fold] // 5).tolist() == [0, 1, 2, 3]


def test_whole_subjects_trade_labels_and_pairs_shuffle_their_own():
    subjects = np.repeat(np.arange(8), 2)
    y = np.array([0, 0, 0, 0, 1, 1, 1, 1, 0, 1, 0, 1, 0, 1, 0, 1.0])
    outcome, generator = Outcome(y, subjects, 2), rng()
    drawn = np.array([y[outcome.permutation(generator)] for _ in range(1500)]).reshape(-1, 8, 2)
    assert (drawn[:, :4, 0] == drawn[:, :4, 1]).all()
    assert (drawn[:, 4:].sum(2) == 1).all()
    assert len(np.unique(drawn, axis=0)) == 6 * 2**4


def test_ties_count_against_the_model_and_go_to_the_simpler_one():
    assert permutation_p(0.8, np.array([0.1, 0.8 - 1e-13, 0.9])) == 3 / 4
    assert simplest_of_the_best(np.array([0.2, 0.7, 0.7, 0.705]), 0.01) == 1
