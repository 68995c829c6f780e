from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.study.amounts import Nominal
from metabodesk.io.importing.sheets.amending import sheet_edits
from metabodesk.io.importing.sheets.sheet import pasted_sheet

TABLE = "sample,Ala,Gly\nCal1,10,21\nCal2,20,41\nCal3,40,83\n" + "".join(
    f"S{n},{11 + n},{30 + n}\n" for n in range(5)
)
SHEETS = {
    "long": "Level,Compound,Concentration,Unit\n"
    + "".join(f"Cal {n + 1},Ala,{2**n},uM\nCal {n + 1},Gly,{2**n}.5,uM\n" for n in range(3)),
    "levels down": "sample,Ala (uM),Gly (uM)\nCal1,1,1.5\nCal2,2,2.5\nCal3,4,4.5\n",
    "levels down, with the table's headers": "sample,Ala,Gly,Unit\nCal1,1,1.5,uM\nCal2,2,2.5,uM\n"
    "Cal3,4,4.5,uM\n",
    "levels across": "Compound;Unit;CAL-1;CAL-2;CAL-3\nAla;µM;1;2;4\nGly;µM;1,5;2,5;4,5\n",
}
EXPECTED = [[1, 1.5], [2, 2.5], [4, 4.5]]


def read(folder, sheet=None):
    (folder / "table.csv").write_text(TABLE)
    (folder / "nominal.csv").write_text(sheet or "", "utf-8")
    return md.read(folder / "table.csv", *[folder / "nominal.csv"] * bool(sheet))


@pytest.mark.parametrize("shape", SHEETS)
def test_nominal_concentrations_come_from_a_sheet_or_a_pasted_table(tmp_path, shape):
    bare = read(tmp_path)
    edits = sheet_edits(bare, [pasted_sheet(SHEETS[shape])])[0]
    pasted = md.run(bare, md.Recipe(edits=tuple(edits))).study
    for study in (read(tmp_path, SHEETS[shape]), pasted):
        nominal = Nominal.of(study)
        np.testing.assert_array_equal(nominal.values, EXPECTED + [[np.nan] * 2] * 5)
        assert set(nominal.units) == {"µM"}


def test_without_a_unit_a_table_of_levels_is_still_no_second_table(tmp_path):
    study = read(tmp_path, "sample,Ala,Gly\nCal1,1,1.5\nCal2,2,2.5\nCal3,4,4.5\n")
    np.testing.assert_array_equal(Nominal.of(study).values[:3], EXPECTED)


def test_a_curve_never_mixes_the_table_with_the_exports_concentrations(tmp_path):
    study = read(tmp_path, SHEETS["long"].replace("Cal 1,Ala,1,", "Cal 1,Ala,,"))
    study = replace(study, measures={"nominal": study.to_frame() * 0 + 99})
    np.testing.assert_array_equal(Nominal.of(study).values[:3, 0], [np.nan, 2, 4])


def test_controls_without_concentrations_are_grouped_only_by_a_clear_level():
    names = ["Kit_QC1", "Kit_QC2", "Kit_QC2_2", "LQC1.d", "LQC2.d"]
    table = pd.DataFrame({"a": 1.0, "type": "control"}, names)
    levels = Nominal.of(md.Study.from_frames(table[["a"]], table[["type"]])).levels
    assert levels.tolist() == ["Kit_QC1", "Kit_QC2", "Kit_QC2", "LQC", "LQC"]


def test_a_clinical_value_named_like_a_compound_stays_with_its_sample(tmp_path):
    study = read(tmp_path, "sample,group,Ala\nS0,a,5.5\nS1,b,6.5\n")
    assert study.samples.loc["S1", "Ala"] == 6.5


@pytest.mark.parametrize(
    ("row", "message"),
    [("Cal 3,Ala,5,uM", "row 8: Ala has '5' in Cal 3"), ("Cal 4,Ala,8 uM,", "row 8.*'8 uM'")],
)
def test_a_doubtful_concentration_is_named(tmp_path, row, message):
    with pytest.raises(md.MetaboDeskError, match=message):
        read(tmp_path, SHEETS["long"] + row)
