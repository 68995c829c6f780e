import re
import zipfile
from functools import partial

import numpy as np
import pandas as pd
from python_calamine import CalamineWorkbook
from scipy import stats

import metabodesk as md
from tests.support import small_frames

STEPS = ("impute_min", "log", "scale")
RECIPE = (
    "".join(f'[[step]]\nkind = "{kind}"\n' for kind in STEPS) + '[[analysis]]\nkind = "compare"'
)


def test_the_clients_workbook_has_linear_values_with_the_imputed_one_marked(tmp_path):
    values, sheet = small_frames(gaps=0)
    values.loc["sample04", "f05"] = np.nan
    peaks = pd.DataFrame(
        {"name": "=HYPERLINK(1)", "mz": 99.5, "rt": 2.0, "class": "PC"}, values.columns
    )
    result = md.run(md.Study.from_frames(values, sheet, peaks), md.Recipe.from_toml(RECIPE))
    md.write_workbook(result, path := tmp_path / "client.xlsx")

    book = CalamineWorkbook.from_path(path)
    assert book.sheet_names == ["Read me", "Features", "Samples", "Removed"]
    _, _, header, *rows = book.get_sheet_by_name("Features").to_python()
    table = pd.DataFrame(rows, columns=header).set_index("Feature")
    assert table.iloc[0, :4].tolist() == ["=HYPERLINK(1)", 99.5, 2.0, "PC"]
    qcs = values[sheet["type"] == "qc"]
    np.testing.assert_allclose(table["QC RSD (%)"], 100 * qcs.std() / qcs.mean())
    np.testing.assert_allclose(table["q"], result.tables["compare"]["q"])
    measured = values[sheet["type"] != "blank"].drop(index="sample04")
    np.testing.assert_allclose(table[measured.index].T, measured)

    cells = zipfile.ZipFile(path).read("xl/worksheets/sheet2.xml").decode()
    styles = zipfile.ZipFile(path).read("xl/styles.xml").decode().partition("<cellXfs")[2]
    fonts = re.findall(r"<font>.*?</font>", zipfile.ZipFile(path).read("xl/styles.xml").decode())
    is_italic = ["<i/>" in fonts[int(font)] for font in re.findall(r'fontId="(\d+)"', styles)]
    styled = re.findall(r'<c r="[A-Z]+(\d+)" s="(\d+)"><v>(.*?)</v>', cells)
    italic = [(int(row), float(value)) for row, style, value in styled if is_italic[int(style)]]
    assert italic == [(9, table.at["f05", "sample04"])]


def test_groups_stand_above_the_samples_and_every_scale_is_named(tmp_path):
    values, sheet = small_frames(gaps=0)
    values.loc["sample03"] /= 1000
    recipe = md.Recipe.from_toml(
        'step = [{kind = "filter_samples"}, {kind = "log"}]\n'
        'analysis = [{kind = "compare", test = "welch"},'
        ' {kind = "compare", test = "mann_whitney", name = "compare_2"}]'
    )
    md.write_workbook(md.run(md.Study.from_frames(values, sheet), recipe), tmp_path / "a.xlsx")

    book = CalamineWorkbook.from_path(tmp_path / "a.xlsx")
    bands, groups, header, *rows = book.get_sheet_by_name("Features").to_python()
    table, above = pd.DataFrame(rows, columns=header), dict(zip(header, groups, strict=True))
    samples = sheet[sheet["type"] == "sample"].drop(index="sample03")
    assert {name: above[name] for name in samples.index} == samples["group"].to_dict()
    assert above["qc06"] == "QC"
    assert "linear scale" in bands[groups.index("control")]
    assert "treated / control" in bands[header.index("Compare groups: Fold change")]
    means = values.groupby(samples["group"]).agg(stats.gmean)
    ratio = means.loc["treated"] / means.loc["control"]
    np.testing.assert_allclose(table["Compare groups: Fold change"], ratio)
    assert (table["Compare groups: Fold change, low"] < ratio.to_numpy()).all()
    np.testing.assert_allclose(
        table["Compare groups 2: Mean, control (log2 scale)"], np.log2(means.loc["control"])
    )
    sheets = (book.get_sheet_by_name(name).to_python() for name in book.sheet_names)
    assert re.findall(r"\w+_\w+", str(list(sheets))) == []


def test_the_workbook_names_and_explains_both_forms_and_shows_the_flag(tmp_path):
    values, sheet = small_frames(gaps=0, drift=0)
    values.loc["qc06", "f05"] *= 20
    recipe = md.Recipe.from_toml('[[step]]\nkind = "filter_qc"')
    md.write_workbook(md.run(md.Study.from_frames(values, sheet), recipe), tmp_path / "a.xlsx")

    book = CalamineWorkbook.from_path(tmp_path / "a.xlsx")
    _, _, header, *rows = book.get_sheet_by_name("Features").to_python()
    table = pd.DataFrame(rows, columns=header).set_index("Feature")
    qcs, samples = (values[sheet["type"] == kind] for kind in ("qc", "sample"))
    mad = partial(stats.median_abs_deviation, scale="normal")
    expected = {
        "QC RSD (%)": qcs.std() / qcs.mean(),
        "Robust QC RSD (%)": mad(qcs) / qcs.median(),
        "D-ratio (%)": qcs.std() / samples.std(),
        "Robust D-ratio (%)": mad(qcs) / mad(samples),
    }
    for name, share in expected.items():
        np.testing.assert_allclose(table[name], 100 * share, rtol=1e-5)
    assert table.at["f05", "QC flag"].endswith("one QC: qc06")
    explained = {row[0] for row in book.get_sheet_by_name("Read me").to_python()}
    assert {*expected, "QC flag"} <= explained
