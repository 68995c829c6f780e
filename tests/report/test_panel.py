import zipfile

import pandas as pd
import pytest

import metabodesk as md
from metabodesk.report.build import build_report
from metabodesk.report.details import ReportDetails
from metabodesk.report.document import ReportTable
from tests.core.steps.quantify.panels import panel, steroid_files


def test_the_workbook_and_the_files_have_units_and_mark_values_outside_the_limits(tmp_path):
    result = md.run(panel([0.5, 7, 8, 800], dilution_factor=[1, 1, 1, 2]))
    md.write_workbook(result, tmp_path / "book.xlsx")
    sheets = pd.read_excel(tmp_path / "book.xlsx", None, index_col=0, engine="calamine")
    options = {"header": 2, "index_col": 0, "engine": "calamine"}
    row = pd.read_excel(tmp_path / "book.xlsx", "Features", **options).loc["Drug"]
    assert row[["Unit", "LLOQ", "ULOQ"]].tolist() == ["ng/mL", 1, 50]
    assert row[["s0", "s3"]].tolist() == pytest.approx([0.5, 1600])
    assert sheets["Calibrants"]["Accuracy (%)"].tolist() == pytest.approx([100] * 6)
    styles = zipfile.ZipFile(tmp_path / "book.xlsx").read("xl/styles.xml").decode()
    assert "LLOQ)" in styles and "ULOQ)" in styles and "LOD)" not in styles

    md.write_results(result, tmp_path)
    outside = pd.read_csv(tmp_path / "outside_limits.csv", index_col="sample")
    assert outside["where"].to_dict() == {"s0": "below the LLOQ", "s3": "above the ULOQ"}
    assert outside["limit"].tolist() == pytest.approx([1, 100])


def test_a_clients_amounts_count_only_values_within_the_limits():
    report = build_report(md.run(panel([0.5, 7, 8, 12, 800])), ReportDetails(template="client"))
    table = next(block for block in report.blocks if isinstance(block, ReportTable))
    row = dict(zip(table.header, table.rows[0], strict=True))
    found = [float(row[name]) for name in ("Samples", "Lowest", "Median", "Highest")]
    assert (row["Unit"], found) == ("ng/mL", [3, 7, 8, 12])


def test_the_report_tabulates_curves_and_controls(tmp_path):
    md.write_report(md.run(md.read(*steroid_files())), tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text("utf-8")
    assert all(words in text for words in (">LLOQ<", ">Accuracy (%)<", ">79.6<", "All curves"))


def test_peaks_are_judged_against_the_calibrants_or_a_compounds_own_limits():
    study = md.read(*steroid_files())
    ratios = (study.measure("qualifier").fillna(0) / study.to_frame())["Aldosterone"]
    usual = ratios[(study.types == "calibrant") & (ratios > 0)].median()
    expected = ratios.index[(abs(ratios / usual - 1) > 0.3) & (study.types != "blank")]
    assert md.run(study).tables["quantification_peaks"].index.tolist() == expected.tolist()

    recipe = md.Recipe.from_toml(
        'edit = [{feature = "Cortisol", column = "rt_tolerance", value = "0.005"}]\n'
        'analysis = [{kind = "quantification", qualifier_tolerance = "off"}]'
    )
    times = study.measure("rt")["Cortisol"]
    off = abs(times - times[study.types == "calibrant"].median()) > 0.005
    peaks = md.run(study, recipe).tables["quantification_peaks"]
    assert len(peaks) and peaks.index.tolist() == times.index[off & study.kept_rows].tolist()
