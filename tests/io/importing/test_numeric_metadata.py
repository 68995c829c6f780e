"""Numbers beside the intensities that are something else, and odd samples that are not."""

import numpy as np
import pytest

import metabodesk as md
from tests.io.importing.files import answers, assert_values, refusal, save, says, turned
from tests.support import small_study

RANDOM = np.random.default_rng(0)
VALUES = (10 ** RANDOM.uniform(4, 7, 24) * RANDOM.lognormal(0, 0.2, (6, 24))).round(1)
SAMPLES = {f"S{number}": row for number, row in enumerate(VALUES, 1)}
FEATURES = {"feature": [f"F{number}" for number in range(24)]}
SCORES = RANDOM.uniform(50, 99, 24).round(1)
COMPOUNDS = dict(zip(["Alanine", "Serine", "Urea", "Citrate", "Lactate"], VALUES, strict=False))
ROWS = {"sample": [f"S{number}" for number in range(24)]}
XCMS = {name: [9] * 24 for name in ("mz", "mzmin", "mzmax", "rt", "rtmin", "rtmax", "npeaks")}


@pytest.fixture
def write(tmp_path):
    def write(columns, name="table.csv"):
        return save(tmp_path / name, turned([[h, *cells] for h, cells in columns.items()]))

    return write


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Match factor", SCORES),
        ("Library entry", RANDOM.permutation(VALUES[0])),
        ("Shift", VALUES[0] * np.tile([1, -1], 12)),
    ],
)
def test_a_figure_beside_the_samples_is_asked_about_unless_it_is_among_the_annotations(
    write, header, cells
):
    for columns in ({header: cells} | SAMPLES, SAMPLES | {header: cells}):
        apart, as_sample = answers(write(FEATURES | columns)).values()
        assert_values(apart, VALUES)
        assert header in apart.features and header in as_sample.samples.index
    study = md.read(write(FEATURES | {header: cells, "formula": ["CH4"] * 24} | SAMPLES))
    assert_values(study, VALUES)
    assert header in study.features and says(study, "as metadata", header)
    assert header in md.read(write(FEATURES | columns), columns={header: "intensity"}).samples.index


def test_means_spreads_and_limits_are_no_samples_wherever_they_stand(write):
    items = list(SAMPLES.items())
    between = [("Mean KO", VALUES[0]), ("SD KO", VALUES[0] / 5), ("LOD", VALUES[0] / 9)]
    assert_values(md.read(write(FEATURES | dict(items[:3] + between + items[3:]))), VALUES)


@pytest.mark.parametrize("name", ["Blank", "Solvent", "S7", "water.mzML"])
def test_an_empty_injection_with_a_samples_name_stays(write, name):
    assert name in md.read(write(FEATURES | SAMPLES | {name: SCORES})).samples.index


@pytest.mark.parametrize("low", ["Blank", "Medium"])
def test_a_few_rich_samples_stay_among_many_poor_ones(write, low):
    poor = {f"{low}{number}": row / 500 for number, row in enumerate(VALUES[:4])}
    study = md.read(write(FEATURES | poor | {"Liver": VALUES[4], "Kidney": VALUES[5]}))
    assert list(study.samples.index) == [*poor, "Liver", "Kidney"]


def test_a_sheet_decides_what_is_a_sample(write):
    samples = {"Water": SCORES} | SAMPLES | {"RI": VALUES[0], "Total": VALUES[1]}
    sheet = write({"sample": list(samples), "group": "aaabbbccc"}, "sheet.csv")
    assert list(md.read(write(FEATURES | samples), sheet).samples.index) == list(samples)


@pytest.mark.parametrize("cells", [[0, 2.5, 10] * 8, RANDOM.permutation(24) + 1])
def test_doses_or_a_running_number_beside_the_features_are_asked_about(write, cells):
    apart, as_feature = answers(write(ROWS | {"Cisplatin": cells} | COMPOUNDS)).values()
    assert_values(apart, VALUES[:5].T)
    assert "Cisplatin" in apart.samples and "Cisplatin" in as_feature.features.index


def test_a_covariate_beside_the_features_is_no_feature(write):
    header = "Dose (mg/kg)"
    table = write(ROWS | {header: SCORES} | COMPOUNDS)
    study = md.read(table)
    assert_values(study, VALUES[:5].T)
    assert header in study.samples and says(study, "as metadata", header)
    sheet = write({"feature": [header, *COMPOUNDS], "mz": range(100, 106)}, "features.csv")
    assert header in md.read(table, sheet).features.index


def test_the_clients_workbook_comes_back_without_its_statistics_as_samples(tmp_path):
    recipe = md.Recipe.from_toml('[[step]]\nkind = "log"\n[[analysis]]\nkind = "compare"')
    result = md.run(small_study(), recipe)
    md.write_workbook(result, tmp_path / "client.xlsx")
    found, columns = md.read(tmp_path / "client.xlsx"), ["type", "group", "order"]
    assert found.samples[columns].sort_index().equals(result.study.samples[columns].sort_index())
    np.testing.assert_allclose(
        found.to_frame(), 2 ** result.study.to_frame().loc[found.samples.index]
    )


def test_a_name_unlike_all_other_features_is_asked_about(write):
    features = {f"M{number}": row for number, row in enumerate(VALUES)}
    apart, as_feature = answers(write(ROWS | {"Creatinine": SCORES} | features)).values()
    assert "Creatinine" in apart.samples and "Creatinine" in as_feature.features.index


def test_xcms_has_a_class_without_peaks_and_columns_added_later(write):
    counts = {"blank": [0] * 24, "KO": [3] * 24}
    later = {"peakgroup": range(24), "usernotes": [""] * 24, "CV": SCORES}
    assert_values(md.read(write(FEATURES | XCMS | counts | SAMPLES | later)), VALUES)


def test_skyline_pivoted_by_replicate_gives_its_areas(write):
    columns = {"Molecule Name": FEATURES["feature"], "Product Mz": SCORES}
    for name, row in SAMPLES.items():
        columns |= {f"{name} Best Retention Time": SCORES, f"{name} Total Area": row}
    study = md.read(write(columns))
    assert_values(study, VALUES)
    assert list(study.samples.index) == list(SAMPLES)


def test_maxquant_peptides_and_labelled_channels_come_without_their_sums(write):
    ids, sums = FEATURES["feature"], VALUES.sum(axis=0)
    peptides = {"Sequence": ids, "Proteins": ids, "PEP": SCORES, "Intensity": sums}
    assert_values(
        md.read(write(peptides | {f"Intensity {s}": SAMPLES[s] for s in SAMPLES})), VALUES
    )
    labelled = {"Protein IDs": ids} | {f"Intensity {name}": sums for name in "LHA"}
    labelled |= {"Intensity L A": VALUES[0], "Intensity H A": VALUES[1]}
    assert_values(md.read(write(labelled)), VALUES[:2])


def test_compound_discoverers_group_areas_are_no_samples(write):
    summary = {"RT [min]": SCORES, "Area (Max.)": VALUES[0], "Group Area: KO": VALUES[1]}
    areas = {f"Area: {name}.raw": row for name, row in SAMPLES.items()}
    assert_values(md.read(write(summary | areas)), VALUES)
    assert "not of single files" in refusal(write(summary))


def test_mzmines_filtered_files_match_their_sheet(write):
    areas = {f"{name}.mzML filtered Peak area": row for name, row in SAMPLES.items()}
    sheet = write({"filename": [f"{s}.mzML" for s in SAMPLES], "group": "aaabbb"}, "sheet.csv")
    study = md.read(write({"row ID": range(24), "row m/z": SCORES} | areas), sheet)
    assert list(study.labels("group")) == list("aaabbb")
