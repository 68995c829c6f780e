import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.steps.filter.dilution import FilterDilution
from metabodesk.core.steps.normalize.standard import NormalizeStandard
from metabodesk.core.steps.quantify.limits import MarkLimits
from metabodesk.core.steps.quantify.one_point import Quantify
from metabodesk.core.study.study import Origin
from tests.core.steps.quantify.panels import lipid_files
from tests.core.steps.tables import after, study_of

RATIOS = NormalizeStandard(gives="area_ratio")


def exported_ratios():
    """Without the ceramides, whose ratios in the export are not to their stated standard."""
    table = pd.read_csv(lipid_files()[0], sep="\t").query("feature_name != internal_standard")
    table = table[~table["feature_name"].str.startswith("Cer")]
    return table.pivot(index="raw_data_filename", columns="feature_name", values="area_normalized")


def test_the_real_lipids_agree_with_the_exports_ratios():
    study, expected = md.read(*lipid_files()), exported_ratios()
    expected = expected.loc[study.samples.index[study.types != "blank"]]
    ratios = after(study, RATIOS).study.to_frame()
    np.testing.assert_allclose(ratios.reindex_like(expected), expected, rtol=1e-6)
    found = after(study, Quantify()).study
    # 4.5 µL of a standard of 212.45 nmol/L went into 10 µL of plasma.
    pc = found.to_frame().loc[expected.index, "PC 32:1"]
    np.testing.assert_allclose(pc, expected["PC 32:1"] * 212.45 * 4.5 / 10, rtol=1e-6)
    assert set(found.features["unit"]) == {"nmol/L"}


def test_the_real_lipids_names_give_the_standards_that_the_export_assigns():
    study = md.read(lipid_files()[0])
    bare = md.Study.from_frames(study.to_frame(), study.samples)
    used = after(bare, NormalizeStandard()).study.features["normalized_by"]
    assert used.to_dict() == study.features["standard"].dropna().to_dict()


def test_a_standard_is_found_by_hand_then_by_name_then_by_class():
    expected = {
        "Cortisol": "Cortisol D4",
        "Cortisone": "Cortisol D4",
        "Vitamin D3": "Vitamin D3-d6",
        "Vitamin D2": "Vitamin D2-d3",
        "L-Alanine": "L-Alanine (U-13C3, 15N)",
        "PE 36:2": "PE 15:0-18:1(d7)",
        "PE P-16:0/18:1": "PE 15:0-18:1(d7)",
        "PG 36:2": "PG 15:0-18:1(d7)",
    }
    names = [*expected, *dict.fromkeys(expected.values())]
    values = np.random.default_rng(0).lognormal(8, 0.3, (6, len(names)))
    by_hand = {"standard": ["Cortisol D4" * (name == "Cortisone") for name in names]}
    result = after(study_of(pd.DataFrame(values, columns=names), by_hand, type=["qc"] * 6), RATIOS)
    assert result.study.features["normalized_by"].to_dict() == expected
    np.testing.assert_allclose(result.study.values[:, 0], values[:, 0] / values[:, 8])


def test_a_standard_that_is_not_in_the_table_is_named():
    study = study_of({"a": [1, 2], "IS 1": [3, 4]}, {"standard": ["IS 2", ""]})
    with pytest.raises(md.MetaboDeskError, match="standard of a is 'IS 2'"):
        after(study, RATIOS)


@pytest.mark.parametrize(
    ("known", "columns", "expected", "unit"),
    [
        ("Conc. (uM)", {}, [15, 5], "µM"),
        ("istd_conc_pmol", {"Sample amount (mg)": [5, 10]}, [3, 0.5], "pmol/mg"),
        (
            "Conc. (uM)",
            {"Sample amount (mg)": [5, 10], "istd_volume": [20, 20]},
            [60, 10],
            "pmol/mg",
        ),
    ],
)
def test_one_point_quantification(known, columns, expected, unit):
    study = study_of({"a": [300, 200], "a-d4": [100, 200]}, {known: [np.nan, 5]}, **columns)
    found = after(study, Quantify()).study
    np.testing.assert_allclose(found.values[:, 0], expected)
    assert found.features["unit"].tolist() == [unit]


def test_imported_concentrations_are_marked_by_their_own_limits():
    features = {"unit": ["uM"], "lod": [1], "lloq": [2], "uloq": [9]}
    found = after(study_of({"a": [0.5, 1.5, 5, 10]}, features), MarkLimits()).study
    kinds = [Origin.BELOW_LOD, Origin.BELOW_LLOQ, Origin.MEASURED, Origin.ABOVE_ULOQ]
    assert found.origin[:, 0].tolist() == kinds
    assert found.values[:, 0].tolist() == [0.5, 1.5, 5, 10]


def test_the_dilution_filter_uses_pearsons_r():
    amounts = [10, 20, 40, 80, 100]
    values = {
        "linear": [11, 19, 42, 78, 103, 50],
        "background": [50, 52, 49, 51, 48, 50],
        "constant": [5] * 6,
        "rare": [np.nan] * 3 + [9, 5, 5],
    }
    study = study_of(values, type=["qc"] * 5 + ["sample"], dilution=[*amounts, np.nan])
    result = after(study, FilterDilution())
    assert result.study.features.index.tolist() == ["linear", "rare"]
    r = [np.corrcoef(amounts, values[name][:5])[0, 1] for name in ("linear", "background")]
    assert result.study.features.loc["linear", "dilution_r"] == pytest.approx(r[0])
    assert f"{r[1]:.4g}" in result.removed_features["background"]


def test_two_dilution_series_may_differ_in_sensitivity():
    columns = {"type": ["dilution"] * 6, "dilution": [2, 3, 4] * 2, "Curve_ID": [*"AAABBB"]}
    found = after(study_of({"a": [2, 3, 4, 20, 30, 40]}, **columns), FilterDilution()).study
    assert found.features.loc["a", "dilution_r"] == pytest.approx(1)


@pytest.mark.parametrize("dilution", [[1, 2, 4, 8], ["1:1", "1:2", "1:4", "1:8"]])
def test_a_preset_passes_over_dilution_factors_of_the_pool(dilution):
    values = {"a": [8, 4, 2, 1], "b": [9, 4, 2, 1], "noise": [1, 2, 3, 4]}
    study = study_of(values, type=["qc"] * 4, dilution=dilution)
    assert len(after(study, FilterDilution(optional=True)).study.features) == 3


def test_a_preset_takes_no_samples_dilution_factors_for_a_series():
    study = study_of({"a": [8, 4, 2, 1], "b": [1, 2, 3, 4]}, dilution=[1, 2, 4, 8])
    assert len(after(study, FilterDilution(optional=True)).study.features) == 2
    assert len(after(study, FilterDilution()).study.features) == 1
