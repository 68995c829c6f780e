"""Prints the table of error rates in docs/statistics.md."""

from dataclasses import replace

import metabodesk as md
from metabodesk.core.analyses.univariate.compare import Compare
from tests.core.analyses.univariate.simulation import after, error_rates

RUNS = 100


def cases():
    presets = {
        n: replace(md.Recipe.preset(n), analyses=(Compare(),)) for n in md.Recipe.preset_names()
    }
    for name, recipe in presets.items():
        yield f"`{name}`", "", recipe, {}
    standard = presets["standard"]
    yield "`standard`", "gaps below the detection limit", standard, {"gaps": "low"}
    yield "`standard`", "all 60 rise", standard, {"one_sided": True}
    yield "`standard`", "groups of 6 and 30", standard, {"sizes": (6, 30)}
    yield "`standard`", "each subject injected three times", standard, {"repeats": 3}
    yield "`standard`", "paired", standard, {"shared": 1}
    yield "`standard`", "half of the subjects paired", standard, {"shared": 0.5}
    yield "`standard`", "three groups of 8", standard, {"sizes": (8, 8, 8)}
    yield (
        "`combat`, `log`",
        "groups uneven over batches",
        after("combat", "log"),
        {"lopsided": True},
    )
    for kinds in (
        ["log"],
        ["sva", "log"],
        *([kind, "log"] for kind in ("eigenms", "famt", "rrmix")),
    ):
        names = ", ".join(f"`{kind}`" for kind in kinds)
        yield names, "three hidden factors", after(*kinds), {"hidden": 3}


if __name__ == "__main__":
    for name, words, recipe, design in cases():
        false_share, power, *_ = error_rates(recipe, RUNS, **design)
        any_hit = error_rates(recipe, RUNS, true=0, **design)[0]
        print(f"| {name} | {words} | {false_share:.1%} | {power:.0%} | {any_hit:.0%} |", flush=True)
