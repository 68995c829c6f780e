import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.charts.chart import Bars, Image, Labels
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import views
from metabodesk.cli import main
from tests.core.analyses.sets.test_enrich import noise, study_of

LIPIDS = [f"{kind} {c}:{d}" for kind in ("PC", "PE", "TG") for c in (32, 34, 36) for d in (0, 1, 4)]
RECIPE = """
step = [{kind = "annotate"}, {kind = "log"}]
analysis = [
    {kind = "compare", test = "welch", q_limit = 0.001},
    {kind = "compare", test = "welch", q_limit = 0.001, column = "sex", name = "sex"},
    {kind = "enrich", sets = "classes"},
    {kind = "overlap"},
    {kind = "network"},
]
"""


@pytest.fixture(scope="module")
def study():
    logs, sex = 0.05 * noise(shape=(24, 27)), np.resize(["f", "f", "m", "m"], 24)
    logs[1::2, :9] += np.arange(1, 10) / 4
    logs[sex == "m", 0] += 9
    logs[sex == "m", 20:22] += 2
    return study_of(logs, {"name": LIPIDS}, sex=sex)


def chart(study, view, place):
    result = md.run(study, md.Recipe.from_toml(RECIPE))
    return views()[view].build(Scene(result.processed, analysed=result.analyses[place]))


def layer(chart, kind):
    return next(each for each in chart.facets[0].layers if isinstance(each, kind))


def test_each_lipid_stands_at_its_chain_length_and_double_bonds(study):
    values = layer(chart(study, "lipid_chains", 0), Image).values
    expected = np.arange(1, 10).reshape(3, 3).T / 4
    np.testing.assert_allclose(
        values[np.ix_([0, 1, 4], [0, 2, 4])].ravel()[1:], expected.ravel()[1:], atol=0.06
    )
    assert np.isnan(values).sum() == 25 - 9


def test_venn_and_upset_count_the_same_hits(study):
    assert layer(chart(study, "venn", 3), Labels).texts == ("0", "8", "3")
    assert list(layer(chart(study, "upset", 3), Bars).y1) == [8, 3]


def test_the_command_line_writes_sets_into_the_tables_the_report_and_the_workbook(study, tmp_path):
    table = (
        study.features[["name"]].assign(mz=700.0 + np.arange(27), rt=5.0).join(study.to_frame().T)
    )
    table.loc["f26", "name"] = None
    table.to_csv(tmp_path / "table.csv")
    study.samples.to_csv(tmp_path / "samples.csv")
    (tmp_path / "recipe.toml").write_text(RECIPE)
    (tmp_path / "own.csv").write_text("name,mz,rt\nOur lipid,726.001,5.1\n")
    files = [
        str(tmp_path / name)
        for name in ("table.csv", "samples.csv", "recipe.toml", "own.csv", "out")
    ]
    options = ["--recipe", files[2], "--compounds", files[3], "--out", files[4]]
    assert main(["run", *files[:2], *options, "--export", "workbook"]) == 0
    out = tmp_path / "out"
    assert pd.read_csv(out / "enrich.csv").loc[0, ["set", "size"]].tolist() == ["PC", 9]
    assert pd.read_csv(out / "features.csv")["candidates"].iloc[-1].startswith("Our lipid")
    report = (out / "report.html").read_text("utf-8")
    wanted = (
        "Enriched sets",
        "Members",
        "Lipid chains",
        "UpSet",
        "Network",
        "Human-GEM 1.19",
    )
    assert [text for text in wanted if text not in report] == []
    book = pd.read_excel(out / "workbook.xlsx", None, engine="calamine")
    assert book["Enrichment"].at[0, "Set"] == "PC" and "Compound" in book["Features"].iloc[1].values
    assert {"Correlation network", "Overlap of results"} <= book.keys()
