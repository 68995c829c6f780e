"""Any recipe on any study gives a result or a MetaboDeskError, and so does each of its views.

METABODESK_RECIPES sets how many are tried.
"""

import os
import random
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

import metabodesk as md
from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.engine.result import Result
from metabodesk.core.recipe.advice import insertion_index
from metabodesk.core.recipe.catalogue import analysis_kinds, step_kinds
from metabodesk.core.recipe.edits import Exclusion
from tests.core.test_contract import draw_views, study_of
from tests.random_recipes import random_method
from tests.support import small_frames


def awkward_study(rng):
    values, sheet = small_frames(
        rng.randrange(100), rng.choice([3, 8, 24]), rng.choice([0, 0.05, 0.5])
    )
    row, column = rng.choice(values.index), rng.choice(values.columns)
    sheet = sheet.astype({"order": float})

    def put(table, where, value):
        table.loc[where] = value

    flaws = [
        lambda: put(values, np.s_[:, column], rng.choice([np.nan, 5.0])),
        lambda: put(values, row, rng.choice([np.nan, 1.0])),
        lambda: put(values, (row, column), rng.choice([-3.0, 1e-9, 1e15])),
        lambda: put(values, (sheet["type"] == "qc", column), np.nan),
        lambda: put(values, (sheet["group"] == "control", column), np.nan),
        lambda: put(sheet, (row, "batch"), 9),
        lambda: put(sheet, (row, "order"), rng.choice([np.nan, 3, 5000])),
        lambda: put(sheet, (row, "group"), rng.choice([None, "lone"])),
        lambda: put(sheet, np.s_[:, "group"], sheet["batch"].astype(str)),
        lambda: put(sheet, np.s_[:, "group"], np.resize(list("abc"), len(sheet))),
        lambda: put(sheet, np.s_[:, "type"], rng.choice(["sample", "qc", "blank", "reference"])),
        lambda: put(sheet, ((sheet["type"] == "qc") & (sheet["order"] > 8), "type"), "sample"),
    ]
    for flaw in rng.sample(flaws, rng.randint(0, 3)):
        flaw()
    sheet = sheet.drop(columns=[name for name in ("batch", "order", "group") if rng.random() < 0.1])
    study = study_of(values.iloc[: rng.choice([2, 5, 9, 30, 52, 52, 52])], sheet)
    if rng.random() < 0.3:
        place, width = np.arange(len(study.samples)), rng.choice([2, 4, 20])
        repeated = {"subject": (place // width).astype(str), "time": place % width}
        study = md.Study.from_arrays(study.values, study.samples.assign(**repeated), study.features)
    return study


@pytest.mark.parametrize("seed", range(int(os.environ.get("METABODESK_RECIPES", 150))))
def test_a_random_recipe_gives_a_result_or_a_message(seed):
    rng = random.Random(seed)
    study = awkward_study(rng)
    steps = list(md.Recipe.preset("standard").steps) if rng.random() < 0.4 else []
    for _ in range(rng.randint(0, 3)):
        step = random_method(rng, step_kinds(), study)
        sensible = rng.random() < 0.6
        steps.insert(insertion_index(steps, step) if sensible else rng.randint(0, len(steps)), step)
    excluded = rng.sample(study.samples.index.tolist(), rng.randint(0, 2))
    recipe = md.Recipe(steps=tuple(steps), exclusions=tuple(Exclusion(sample=n) for n in excluded))
    for _ in range(2):
        recipe = recipe.adding(random_method(rng, analysis_kinds(), study))
    assert md.Recipe.from_toml(recipe.to_toml()) == recipe
    print(recipe.to_toml())

    pipeline = Pipeline()
    processed = pipeline.process(study, recipe)
    assert not np.isinf(processed.study.values).any()
    with suppress(md.MetaboDeskError):
        processed.check()
        result = Result(recipe, processed.up_to(rng.randint(0, len(steps))), ())
        draw_views(result)
        for analysis in recipe.analyses:
            analysed = pipeline.analyse(processed, analysis.among(recipe.analyses))
            assert analysed.result.outcome
            draw_views(replace(result, processed=processed, analyses=(analysed,)))
