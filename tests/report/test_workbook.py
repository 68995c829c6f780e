import re
import zipfile

import numpy as np
import pandas as pd
from python_calamine import CalamineWorkbook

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
    header, *rows = book.get_sheet_by_name("Features").to_python()
    table = pd.DataFrame(rows, columns=header).set_index("Feature")
    assert table.iloc[0, :4].tolist() == ["=HYPERLINK(1)", 99.5, 2.0, "PC"]
    qcs = values[sheet["type"] == "qc"]
    np.testing.assert_allclose(table["QC RSD (%)"], 100 * qcs.std() / qcs.mean())
    np.testing.assert_allclose(table["compare: q"], result.tables["compare"]["q"])
    measured = values[sheet["type"] != "blank"].drop(index="sample04")
    np.testing.assert_allclose(table[measured.index].T, measured)

    cells = zipfile.ZipFile(path).read("xl/worksheets/sheet2.xml").decode()
    styled = re.findall(r'<c r="[A-Z]+(\d+)" s="\d+"><v>(.*?)</v>', cells)
    assert [(int(row), float(value)) for row, value in styled] == [(7, table.at["f05", "sample04"])]
