"""Random methods, with any parameters that a form would accept."""

from contextlib import suppress
from dataclasses import replace

import metabodesk as md
from metabodesk.core.recipe.parameters import Picks, parameters
from tests.core.test_contract import method as quick_method

# These only multiply the work, and keep the cheap values that the contract suite uses.
COSTLY = ("trees", "permutations", "repeats", "iterations", "rounds", "bootstraps", "simulations")


def random_item(rng, parameter, owner, study):
    if parameter.choices:
        return rng.choice(parameter.choices)
    if parameter.type is bool:
        return rng.random() < 0.5
    if parameter.type is not str:
        usual = parameter.default if isinstance(parameter.default, int | float) else 2
        highest = min(parameter.high or 12, 4 * max(usual, 3))
        return rng.choice([parameter.low or 0, usual / 2, usual * 2, highest, 1, 2, 3])
    column = getattr(owner, parameter.of, parameter.of)
    names = {
        Picks.SAMPLE_COLUMN: study.samples.columns,
        Picks.NUMERIC_COLUMN: study.samples.select_dtypes("number").columns,
        Picks.FEATURE_COLUMN: study.features.columns,
        Picks.LEVEL: study.levels(column) if isinstance(column, str) else [],
        Picks.FEATURE_LEVEL: ["c0", "c1"],
        Picks.SAMPLE: study.samples.index,
        Picks.FEATURE: study.features.index,
    }.get(parameter.picks, [])
    return rng.choice([*names, *names, "nonesuch"])


def with_random_change(rng, method, study):
    """One parameter changed, if the new value is valid."""
    free = [p for p in parameters(type(method)).values() if not any(w in p.name for w in COSTLY)]
    if not free:
        return method
    parameter = rng.choice(free)
    items = [random_item(rng, parameter, method, study) for _ in range(rng.randint(1, 3))]
    value = (
        None if parameter.nullable and rng.random() < 0.2 else items if parameter.many else items[0]
    )
    with suppress(md.MetaboDeskError):
        return replace(method, **{parameter.name: value})
    return method


def random_method(rng, kinds, study):
    method = replace(quick_method(rng.choice(sorted(kinds))), optional=rng.random() < 0.7)
    for _ in range(rng.choice([0, 0, 1, 2, 4])):
        method = with_random_change(rng, method, study)
    return method
