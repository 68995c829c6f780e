import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.progress import UNWATCHED
from metabodesk.core.recipe.edits import Edit, Exclusion
from metabodesk.core.study.assay import Source
from metabodesk.io.project.log import LogEntry
from metabodesk.report.build import build_report
from metabodesk.report.details import ReportDetails
from metabodesk.report.document import Figures, ReportTable, cell_text
from metabodesk.report.exclusions import exclusions_section
from metabodesk.report.html import report_html
from metabodesk.report.methods_text import methods_text
from tests.support import small_frames

MARKUP = "<script>alert(1)</script> $x^$"
RECIPE = """
[[step]]
kind = "filter_qc"
max_rsd = 87.5
[[step]]
kind = "normalize_pqn"
[[step]]
kind = "combat"
enabled = false
[[step]]
kind = "log"
[[analysis]]
kind = "compare"
test = "welch"
"""


@pytest.fixture(scope="module")
def result():
    """One sample hides all three planted differences, and one feature is noise in the QCs."""
    values, sheet = small_frames(gaps=0, drift=0, effect=2)
    values.loc["sample03", ["f00", "f01", "f02"]] *= 2.0**40
    values.loc[sheet["type"] == "qc", "f09"] *= np.resize([1, 50], 14)
    features = pd.DataFrame({"name": MARKUP}, ["f00"]).reindex(values.columns)
    study = md.Study.from_frames(values, sheet, features)
    study = replace(study, sources=(Source("C:\\Private\\table.csv", "5e" * 32),))
    exclusions = (Exclusion(sample="sample03", reason=MARKUP), Exclusion(feature="f20"))
    recipe = md.Recipe.from_toml(RECIPE).excluding(exclusions)
    return md.run(study, recipe.editing([Edit(sample="sample04", column="age", value="101")]))


@pytest.fixture(scope="module")
def report(result):
    return build_report(
        result, ReportDetails(title=MARKUP), log=[LogEntry("Excluded it", "2027-01-02T09:30")]
    )


def table_under(report, *header):
    return next(b.rows for b in report.blocks if isinstance(b, ReportTable) and b.header == header)


def test_the_page_needs_nothing_else(report):
    page = report_html(report)
    assert "<script>alert" not in page
    assert MARKUP in html.unescape(page)
    assert all(link.startswith(("#", "data:")) for link in re.findall('(?:src|href)="(.*?)"', page))
    assert len(page) < 3_000_000


def test_it_tells_the_design_the_hits_and_where_the_data_came_from(report):
    text = html.unescape(report_html(report))
    assert "52 injections in 2 batches: 36 study samples, 14 QCs and 2 blanks" in text
    assert "3 of the 22 features tested are hits" in text
    assert "3 higher and 0 lower in treated than in control" in text
    assert ("table.csv", "5e" * 32) in table_under(report, "File", "SHA-256")
    assert "Private" not in text
    assert f"numpy {np.__version__}" in text
    assert table_under(report, "When", "What") == (("2027-01-02 09:30", "Excluded it"),)


def test_each_step_says_what_it_left(report):
    rows = table_under(report, "Step", "Outcome", "Injections", "Features")
    assert [row[2:] for row in rows[:3]] == [("52", "24"), ("51", "23"), ("51", "22")]
    assert "f09" in rows[2][1]


def test_each_exclusion_has_its_reason_and_its_effect(report):
    listed = table_under(report, "Excluded", "What it is", "By", "Reason")
    assert [(row[0], row[3]) for row in listed] == [
        ("sample03", MARKUP),
        ("f20", "no reason given"),
    ]
    effects = {row[1]: row[2] for row in table_under(report, "Analysis", "Put back", "Result")}
    assert "Hits that need the exclusion: 3." in effects["sample03"]
    assert "The hits are the same" in effects["f20"]
    assert table_under(report, "Column", "Was", "Is", "For")[0][2:] == ("101", "sample04")


def test_figures_are_numbered_in_order_and_include_before_and_after(report):
    pictures = [p for block in report.blocks if isinstance(block, Figures) for p in block.pictures]
    assert [picture.number for picture in pictures] == list(range(1, len(pictures) + 1))
    assert {"Overview before and after.", "Volcano.", "QC RSD."} <= {p.title for p in pictures}


def test_the_methods_name_only_what_ran_with_its_parameters_and_sources(result):
    methods = methods_text(result)
    assert [
        ("87.5%" in text, "quotient" in text, "Welch" in text) for text in methods.paragraphs
    ] == [(True, False, False), (False, True, False), (False, False, True)]
    assert "ComBat" not in str(methods)
    assert "1 injection was excluded" in str(methods)
    number = re.search(r"quotient[^\[]*\[(\d+)\]", str(methods))[1]
    assert methods.references[int(number) - 1].startswith(f"[{number}] Dieterle")


@pytest.mark.parametrize("preset", ["standard", "none"])
@pytest.mark.parametrize("part", [np.s_[:, :], np.s_[2:3, :1], np.s_[1:5, :2]])
def test_a_bare_or_tiny_table_still_gets_a_report(preset, part):
    values = small_frames(gaps=0)[0].iloc[part]
    report = build_report(md.run(md.Study.from_frames(values), md.Recipe.preset(preset)))
    assert f"The study has {len(values)} injection" in report_html(report)


@pytest.mark.parametrize(
    ("value", "text"),
    [(2488, "2,488"), (-0.12345, "−0.123"), (3.2e-9, "3.2e−09"), (np.nan, ""), (99.97, "100")],
)
def test_numbers_are_rounded_for_reading(value, text):
    assert cell_text(value) == text


def test_an_injection_that_a_filter_would_remove_anyway_is_not_called_harmless():
    values, sheet = small_frames(gaps=0)
    values.loc["sample03"] /= 1000
    recipe = md.Recipe.from_toml('[[step]]\nkind = "filter_samples"\n[[analysis]]\nkind = "pca"')
    recipe = recipe.excluding([Exclusion(sample="sample03")])
    result = md.run(md.Study.from_frames(values, sheet), recipe)
    *_, effects = exclusions_section(result, result.analyses, Pipeline(), UNWATCHED)
    assert effects.rows[1][1] == "sample03 (a filter then sets sample03 aside)"


def test_averaged_replicates_are_not_called_exclusions():
    values, sheet = small_frames(gaps=0)
    study = md.Study.from_frames(
        values, sheet.assign(subject=sheet["group"] + sheet["batch"].map(str))
    )
    recipe = md.Recipe.from_toml(
        '[[step]]\nkind = "average_replicates"\n[[analysis]]\nkind = "pca"'
    )
    text = html.unescape(report_html(build_report(md.run(study, recipe))))
    assert "The step 'Average replicates' set aside 32 injections" in text
    assert "Put back" not in text
