import html
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import metabodesk as md
from metabodesk.charts.view import views
from metabodesk.cli import main
from metabodesk.report.build import build_report
from metabodesk.report.details import ReportDetails
from metabodesk.report.document import Figures, Heading, without_advice
from metabodesk.report.figure_choice import FOR_THE_ANALYST
from metabodesk.report.html import report_html
from tests.support import small_frames

RECIPE = """
step = [{kind = "qc_rsc"}, {kind = "filter_qc"}, {kind = "impute_min"}, {kind = "log"}]
analysis = [
    {kind = "pca"},
    {kind = "compare", test = "welch"},
    {kind = "compare", test = "student", name = "compare_2"},
    {kind = "plsda", permutations = 0, repeats = 1},
    {kind = "overlap"},
]
exclude = [{sample = "sample03", reason = "spilled"}]
"""


@pytest.fixture(autouse=True)
def own_lab(tmp_path, monkeypatch):
    monkeypatch.setenv("METABODESK_PRESETS", str(tmp_path / "lab"))


@pytest.fixture(scope="module")
def result():
    values, sheet = small_frames(effect=2)
    values.loc[sheet["type"] == "qc", "f09"] *= np.resize([1, 50], 14)
    values.loc["qc06", "f05"] *= 20
    return md.run(md.Study.from_frames(values, sheet), md.Recipe.from_toml(RECIPE))


@pytest.fixture(scope="module")
def reports(result):
    return {name: build_report(result, ReportDetails(template=name)) for name in ("client", "full")}


@pytest.fixture
def run(tmp_path):
    files = [tmp_path / "table.csv", tmp_path / "samples.csv"]
    for frame, path in zip(small_frames(), files, strict=True):
        frame.rename_axis("sample").to_csv(path)
    Image.new("RGB", (3000, 500), "navy").save(tmp_path / "logo.jpg")
    return ["run", *map(str, files)]


def sections(report):
    return [b.text for b in report.blocks if isinstance(b, Heading) and b.level == 2]


def words(report):
    """All that a reader sees, in the plots too."""
    page = re.sub(r"(?s)<(style|script|details).*?</\1>", "", report_html(report))
    return html.unescape(re.sub(r"<[^>]*>", " ", page))


def test_the_client_gets_the_results_first_and_no_diagnostics(reports):
    client, full = reports["client"], reports["full"]
    assert sections(client)[:2] == ["Summary", "Results"] and sections(client)[-1] == "Methods"
    assert sections(full)[-1] == "Provenance"
    titles = {p.title for b in client.blocks if isinstance(b, Figures) for p in b.pictures}
    assert "Volcano." in titles
    assert words(client).index("Compare groups") < words(client).index("PCA")
    for aside in ("P-value histogram", "See the column", "Put back"):
        assert aside in words(full) and aside not in words(client)
    assert "spilled" in words(client)
    assert views().keys() >= FOR_THE_ANALYST


def test_a_caution_keeps_its_facts_and_loses_its_advice():
    text = "Most features differ. Fold changes are relative. For more, see the plot. Add a step."
    assert without_advice(text) == "Most features differ. Fold changes are relative."


@pytest.mark.parametrize("template", ["client", "full"])
def test_the_qc_rsd_has_one_value_before_and_one_after(result, reports, template):
    qcs = result.study.samples.index[result.study.types == "qc"]
    raw = result.processed.raw.to_frame().loc[qcs, result.study.features.index]
    final = (2 ** result.study.to_frame().loc[qcs]).where(raw.notna())
    expected = {f"{100 * (part.std() / part.mean()).median():.1f}%" for part in (raw, final)}
    sentences = re.split(r"\n|(?<!QC RSD)\. ", words(reports[template]))
    about = [s for s in sentences if re.search("(?<!robust )QC RSD|median RSD", s)]
    assert set(re.findall(r"\d+\.\d%", " ".join(about))) == expected


@pytest.mark.parametrize("template", ["client", "full"])
def test_no_internal_name_is_shown(reports, template):
    assert set(re.findall(r"\b[a-z]\w*_\w+", words(reports[template]))) <= {"x86_64"}


def test_sections_keep_their_order_and_typed_text_is_never_dropped(result):
    details = ReportDetails(comments="Thawed", instrument_method="C18", approved_by="Head")
    report = build_report(result, details.given(sections=["provenance", "results"]))
    assert sections(report) == [
        "Comments",
        "Results",
        "Provenance",
        "Instrument method",
        "Sign-off",
    ]


@pytest.mark.parametrize(
    ("details", "message"),
    [
        ({"sections": ["result"]}, "Did you mean 'results'"),
        ({"sections": []}, "one or more sections"),
        ({"template": "short"}, "client and full"),
        ({"clint": "x"}, "Did you mean 'client'"),
        ({"comments": 3}, "must be text"),
        ({"logo": __file__}, "cannot be read as a picture"),
        ({"logo": "absent.png"}, "absent.png"),
    ],
)
def test_wrong_details_are_refused(result, tmp_path, details, message):
    with pytest.raises(md.MetaboDeskError, match=message):
        md.write_report(result, tmp_path / "report.html", **details)
    assert not (tmp_path / "report.html").exists()


def test_a_projects_faulty_details_are_passed_over_and_name_no_file(run, tmp_path):
    stored = {"client": "Ward 4", "template": 3, "later": "x", "logo": str(tmp_path / "logo.jpg")}
    assert ReportDetails.of(stored) == ReportDetails(client="Ward 4")


def test_colleagues_share_the_lab_but_not_the_analyst(tmp_path, monkeypatch):
    ReportDetails(lab="MS core", analyst="First").remember_lab()
    with monkeypatch.context() as patch:
        patch.setattr("pathlib.Path.home", lambda: tmp_path / "second")
        assert ReportDetails.of({}) == ReportDetails(lab="MS core")
        ReportDetails(lab="MS core", analyst="Second").remember_lab()
    assert ReportDetails.of({}).analyst == "First"


def test_the_command_line_remembers_details_in_the_project_and_for_the_lab(run, tmp_path):
    first, again, other = (tmp_path / name for name in ("first", "again", "other"))
    options = ["--report", "client", "--sections", "summary,methods", "--client", "Ward 4"]
    options += ["--lab", "MS core", "--logo", str(tmp_path / "logo.jpg"), "--remember"]
    assert main([*run, "--out", str(first), *options]) == 0
    (tmp_path / "logo.jpg").unlink()
    assert main(["run", str(first / "project.mdesk"), "--out", str(again)]) == 0
    page = (again / "report.html").read_text("utf-8")
    assert re.findall("<h2.*?>(.*?)<", page) == ["Summary", "Methods"] and "Ward 4" in page

    project = md.load_project(first / "project.mdesk")
    md.write_report(md.run(project.study, project.recipe), tmp_path / "api.html", **project.report)
    assert (tmp_path / "api.html").read_text("utf-8") == page

    assert main([*run, "--out", str(other), "--sections", "summary"]) == 0
    page = (other / "report.html").read_text("utf-8")
    assert "MS core" in page and 'alt="Logo" width="250" height="41"' in page
    assert "Ward 4" not in page


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler")
def test_a_command_writes_a_pdf_with_all_of_a_long_comment(run, tmp_path):
    comments = "<b>bold</b> " + " ".join(f"w{n}" for n in range(3000))
    options = [
        "--out",
        out := tmp_path / "out",
        "--no-report",
        "--export",
        "pdf",
        "--comments",
        comments,
    ]
    subprocess.run([sys.executable, "-m", "metabodesk", *run, *options], check=True)
    read = subprocess.run(["pdftotext", out / "report.pdf", "-"], capture_output=True)
    assert not read.stderr
    assert set(read.stdout.decode().split()) >= {*comments.split(), "Volcano.", "Injection"}
    assert not (out / "report.html").exists()


def test_the_client_is_told_what_could_not_be_checked():
    values, sheet = small_frames()
    samples = sheet["type"] == "sample"
    study = md.Study.from_frames(values[samples], sheet.loc[samples, ["group"]])
    text = words(build_report(md.run(study), ReportDetails(template="client")))
    assert "precision is unknown" in text and "drift cannot be seen" in text


@pytest.mark.parametrize(("weaker", "fate"), [(15, "sample03"), (1000, "none")])
def test_the_client_is_told_whether_a_failed_injection_was_used(weaker, fate):
    values, sheet = small_frames()
    values.loc["sample03"] /= weaker
    result = md.run(md.Study.from_frames(values, sheet))
    text = words(build_report(result, ReportDetails(template="client")))
    assert f"Still in the analysis: {fate}." in text
