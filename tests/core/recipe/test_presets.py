import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from tests.core.tolerances import FLOAT32_LOG, FLOAT32_STATISTIC
from tests.support import small_frames, small_study

PRESETS = [name for name in md.Recipe.preset_names() if name != "none"]
HITS = ["f00", "f01", "f02"]


def top_hits(result):
    return sorted(result.tables["compare"]["p"].nsmallest(3).index)


@pytest.mark.parametrize("name", PRESETS)
def test_each_preset_finds_the_planted_differences_and_runs_on_a_bare_table(name):
    recipe = md.Recipe.preset(name)
    assert all(item.optional for item in (*recipe.steps, *recipe.analyses))
    assert top_hits(md.run(small_study(), recipe)) == HITS
    assert "pca" in md.run(md.Study.from_frames(small_frames()[0]), recipe).tables


@pytest.mark.parametrize("case", ["zeros", "baseline noise", "log2", "log10", "centred logs"])
def test_standard_copes_with_tables_that_are_not_all_positive_intensities(case):
    values, sheet = small_frames()
    table, options = {
        "zeros": (values.fillna(0), {"keep_zeros": True}),
        "baseline noise": (values - values.min().min() * 100, {}),
        "log2": (np.log2(values), {"log_base": 2}),
        "log10": (np.log10(values), {"log_base": 10}),
        "centred logs": (np.log2(values / values.median()), {}),
    }[case]
    result = md.run(md.Study.from_frames(table, sheet, **options))
    assert np.isfinite(result.study.values).all()
    assert len(result.study.features) >= 22
    table = result.tables["compare"]
    assert (table.loc[HITS, "difference" if "difference" in table else "log2_fc"] > 0).all()
    if case != "zeros":  # there, the zeros are values and swamp the differences
        assert top_hits(result) == HITS


def test_declared_logarithms_give_the_same_result_as_their_intensities():
    values, sheet = small_frames()
    logged = md.run(md.Study.from_frames(np.log10(values), sheet, log_base=10)).tables["compare"]
    plain = md.run(small_study()).tables["compare"]
    pd.testing.assert_series_equal(logged["log2_fc"], plain["log2_fc"], rtol=0, atol=FLOAT32_LOG)
    np.testing.assert_allclose(
        np.log(logged["p"]), np.log(plain["p"]), rtol=FLOAT32_STATISTIC, atol=FLOAT32_STATISTIC
    )


def test_proteomics_drops_what_the_search_engine_flagged():
    values, sheet = small_frames()
    flags = pd.DataFrame({"flag": [None] * 22 + ["reverse", "contaminant"]}, values.columns)
    result = md.run(md.Study.from_frames(values, sheet, flags), md.Recipe.preset("proteomics"))
    assert result.study.features.index.tolist() == values.columns[:22].tolist()
