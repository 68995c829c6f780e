import numpy as np
import pytest

from metabodesk.core.recipe.edits import Keep
from metabodesk.core.steps.filter.duplicates import FilterDuplicates
from metabodesk.core.steps.filter.merging import AverageReplicates, SumFeatures
from metabodesk.core.steps.impute.constant import ImputeMin
from metabodesk.core.steps.transform.log import Log
from metabodesk.core.study.study import Origin
from tests.core.steps.tables import after, kept, study_of
from tests.support import real_study, run

NA = np.nan


def ions():
    rng = np.random.default_rng(0)
    compound, other = rng.lognormal(10, 1, (2, 20))
    noise = rng.lognormal(0, 0.05, (4, 20))
    table = {  # values, m/z, RT
        "M+Na": (np.append(0.3 * compound[1:] * noise[0, 1:], NA)[np.r_[19, :19]], 203.0526, 5.01),
        "M+H": (compound, 181.0707, 5.0),
        "fragment": (0.1 * compound * noise[1], 85.0284, 5.0),
        "later": (0.5 * compound * noise[2], 182.0741, 7.0),
        "unrelated": (other, 182.0741, 5.0),
        "copy": (other, 400.0, 9.0),
    }
    values = {name: entry[0] for name, entry in table.items()}
    mz, rt = zip(*(entry[1:] for entry in table.values()), strict=True)
    return study_of(values, {"mz": mz, "rt": rt})


@pytest.mark.parametrize(
    ("find", "aliases"),
    [
        ("identical", {"unrelated": "copy"}),
        ("adducts", {"M+H": "M+Na", "unrelated": "copy"}),
        ("coeluting", {"M+H": "fragment; M+Na", "unrelated": "copy"}),
    ],
)
def test_one_of_each_set_stays_and_lists_its_aliases(find, aliases):
    result = after(ions(), FilterDuplicates(find=find))
    assert result.study.features["aliases"].dropna().to_dict() == aliases
    assert set(result.removed_features) == set("; ".join(aliases.values()).split("; "))


def test_the_reason_names_the_adduct_and_an_alias_can_be_kept():
    assert (
        after(ions(), FilterDuplicates())
        .removed_features["M+Na"]
        .startswith("duplicate of M+H (Na for H, r = ")
    )
    assert "M+Na" in kept(ions(), FilterDuplicates(), keeps=(Keep(feature="M+Na"),))


def test_the_repeated_columns_of_a_real_study_go():
    result = after(real_study("mtbls290"), FilterDuplicates())
    assert len(result.removed_features) == 55  # as its source note says
    assert "identical_only" in result.warnings


def test_replicates_are_averaged_from_measured_values_and_never_across_times():
    values = {"a": [10, 30, 50, 7], "b": [NA, 8, 2, 4], "c": [NA, NA, 6, 6]}
    study = study_of(values, subject=["p", "p", "p", "q"], time=[0, 0, 1, 0])
    result = run(study, ImputeMin(), AverageReplicates())
    assert result.study.values.tolist() == [[20, 8, 3], [50, 2, 6], [7, 4, 6]]
    assert result.study.origin[0].tolist() == [Origin.MEASURED] * 2 + [Origin.BELOW_LIMIT]
    assert result.removed.set_index("id")["reason"].to_dict() == {"s1": "averaged into s0"}


def test_classes_are_summed_as_intensities_on_any_scale():
    values = {"a": [1, NA, 4], "b": [3, NA, NA], "c": [8, 8, 8], "d": [2, 2, 2]}
    study = study_of(values, {"class": ["PC", "PC", "TG", None]})
    result = after(study, Log(), SumFeatures())
    np.testing.assert_allclose(result.study.values, [[2, 3], [NA, 3], [2, 3]])
    assert result.study.features["label"].tolist() == ["PC", "TG"]
    assert result.removed_features["d"] == "has no class"
    assert "1 sum" in result.warnings["gaps_in_sums"]
    assert kept(study, SumFeatures(keep_others=True)) == ["PC", "TG", "d"]
