import random

import pytest

import metabodesk as md
from metabodesk.core.recipe.advice import advise, insertion_index
from metabodesk.core.recipe.catalogue import step_kinds


def recipe(kinds):
    return md.Recipe(steps=tuple(step_kinds()[kind]() for kind in kinds.split()))


@pytest.mark.parametrize(
    ("doubtful", "card", "mended"),
    [
        ("scale impute_knn log", 0, "impute_knn log scale"),
        ("log log scale", 1, "log scale"),
        ("impute_knn qc_rsc log", 0, "qc_rsc impute_knn log"),
        ("log scale filter_qc", 2, "log filter_qc scale"),
        ("filter_qc qc_rsc", 0, "qc_rsc filter_qc"),
        ("qc_rsc normalize_pqn filter_blank", 2, "filter_blank qc_rsc normalize_pqn"),
        ("normalize_pqn filter_samples", 1, "filter_samples normalize_pqn"),
    ],
)
def test_a_doubtful_order_is_flagged_and_one_click_mends_it(doubtful, card, mended):
    (advice,) = advise(recipe(doubtful))
    assert advice.index == card
    assert advice.fix(recipe(doubtful)) == recipe(mended)
    assert not advise(recipe(mended))


@pytest.mark.parametrize("name", md.Recipe.preset_names())
def test_presets_need_no_advice(name):
    assert not advise(md.Recipe.preset(name))


def test_a_step_that_is_switched_off_does_not_count():
    kinds = step_kinds()
    assert not advise(md.Recipe(steps=(kinds["scale"](enabled=False), kinds["log"]())))


def test_following_the_advice_always_comes_to_an_end():
    rng = random.Random(0)
    for _ in range(200):
        current = recipe(" ".join(rng.choices(sorted(step_kinds()), k=7)))
        for _ in range(40):
            if found := advise(current):
                current = rng.choice(found).fix(current)
        assert not advise(current)


def test_steps_added_in_any_order_land_as_in_the_standard_preset():
    usual, steps = md.Recipe.preset("standard").steps, []
    for step in random.Random(0).sample(usual, len(usual)):
        steps.insert(insertion_index(steps, step), step)
    assert tuple(steps) == usual
