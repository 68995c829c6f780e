"""Figures from Python and from the command line."""

import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import metabodesk as md
from metabodesk.charts.chart import Bars, Labels, Line, Points
from metabodesk.charts.figures.composing import composed
from metabodesk.charts.figures.content import shown
from metabodesk.charts.figures.settings import restored
from metabodesk.cli import main
from metabodesk.core.recipe.edits import Exclusion
from metabodesk.report.figure import fonts
from metabodesk.report.publishing import sources_of
from tests.assay_support import two_modes
from tests.support import small_frames, small_study

RECIPE = md.Recipe.from_toml("""
step = [{kind = "impute_min"}, {kind = "log"}]
analysis = [{kind = "compare", test = "welch"}, {kind = "roc"}, {kind = "pca"}]
""")
PROJECT = md.Project(small_study(drift=0), RECIPE)


def written(tmp_path, *panels, project=PROJECT, **settings):
    """The texts in the figure's SVG file."""
    md.write_figure(project, md.Figure(panels=panels, **settings), path := tmp_path / "a.svg")
    return [text.text for text in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def plots(panel, project=PROJECT, **settings):
    whole = composed(md.Figure(panels=[panel], **settings), sources_of(project))
    whole.check()
    return whole.page(fonts()).parts[0].plots


def layers(plot, kind):
    return [layer for layer in plot.facet.layers if isinstance(layer, kind)]


def ids_in(plot):
    return {name for points in layers(plot, Points) for name in points.ids}


def without(**target):
    return replace(PROJECT, recipe=RECIPE.excluding([Exclusion(**target)]))


def test_by_default_a_figure_says_what_it_shows(tmp_path):
    texts = written(
        tmp_path,
        md.Panel(view="box_plot", feature="f01"),
        md.Panel(view="feature_roc", feature="f09"),
    )
    assert {"A", "f01", "B", "f09"} <= set(texts)
    auc = md.run(PROJECT.study, RECIPE).tables["roc"].at["f09", "auc"]
    assert any(text.startswith(f"AUC {auc:.2f}") for text in texts)


def test_a_heat_map_names_every_row_or_says_that_it_cannot(tmp_path):
    recipe = replace(
        RECIPE, analyses=md.Recipe.from_toml('analysis = [{kind = "cluster"}]').analyses
    )
    project, panel = md.Project(small_study(features=80), recipe), md.Panel(view="heat_map")
    for height in (None, 230):  # the second needs smaller letters
        texts = written(tmp_path, panel, project=project, height=height)
        assert set(project.study.features.index) <= set(texts)
    (remark,) = md.write_figure(project, md.Figure(panels=[panel], height=80), tmp_path / "a.pdf")
    assert remark.startswith("No room to name")


def test_a_figure_follows_the_data_and_can_hide_qcs_and_excluded_samples():
    project, panel = without(sample="sample03"), md.Panel(view="pca_scores")
    (plot,) = plots(panel, project)
    assert [list(p.ids) for p in layers(plot, Points) if p.name == "Excluded"] == [["sample03"]]
    (bare,) = plots(replace(panel, qcs=False, excluded=False), project)
    hidden = {"sample03", *PROJECT.study.samples.query("type == 'qc'").index}
    assert ids_in(plot) - ids_in(bare) == hidden
    (boxes,) = plots(md.Panel(view="box_plot", feature="f01", qcs=False))
    assert "QC" not in boxes.x.texts


@pytest.mark.parametrize("view", ["intensity_boxes", "gap_map"])
@pytest.mark.parametrize("arranged", ["By order", "By group"])
def test_hidden_qcs_leave_no_box_or_column(view, arranged):
    def drawn(*, qcs):
        panel = md.Panel(view=view, choices={"Arrange": arranged}, qcs=qcs)
        marks = shown(panel, sources_of(PROJECT)).content.facets[0].layers
        ids = (a.ids if isinstance(a, Bars) else getattr(a, "column_ids", ()) for a in marks)
        return {name for some in ids for name in some}

    qcs = set(PROJECT.study.samples.query("type == 'qc'").index)
    assert qcs
    assert drawn(qcs=True) - drawn(qcs=False) == qcs


def test_texts_ranges_colours_and_labels_are_the_users(tmp_path):
    panel = md.Panel(view="volcano", title="$5 <b>", x_label="Change", x_low=-4, y_high=30)
    panel = replace(panel, own_labels=False, labelled=["f09"], legend="none")
    texts = written(tmp_path, panel, colours={"up": "#123456"})
    assert {"$5 <b>", "Change", "f09", "−4", "30"} <= set(texts)
    assert not {"f00", "3 higher"} & set(texts)
    assert "#123456" in (tmp_path / "a.svg").read_text("utf-8")


def test_a_range_is_given_in_the_numbers_that_the_axis_shows():
    before, *_ = plots(md.Panel(view="drift", feature="f01", y_low=25, y_high=400))
    assert before.area.y == pytest.approx((-2, 2))
    with pytest.raises(md.MetaboDeskError, match="above 0"):
        plots(md.Panel(view="drift", feature="f01", y_low=0))
    with pytest.raises(md.MetaboDeskError, match="must end above"):
        plots(md.Panel(view="volcano", x_low=50))


OTHER_TEST = replace(RECIPE, analyses=(replace(RECIPE.analyses[0], name="other"),))


@pytest.mark.parametrize(
    ("panel", "project", "message"),
    [
        (
            {"view": "volcano", "analysis": "compare"},
            replace(PROJECT, recipe=OTHER_TEST),
            "'compare'",
        ),
        ({"view": "feature_roc", "feature": "f01"}, without(feature="f01"), "f01"),
        ({"view": "box_plot", "feature": "f01"}, without(feature="f01"), "f01 has been removed"),
        ({"view": "tested_values", "feature": "gone"}, PROJECT, "'gone' is not in the data"),
        ({"view": "tested_values"}, PROJECT, "Choose its feature"),
        ({"view": "pca_contributions", "sample": "gone"}, PROJECT, "'gone' is not in the data"),
        ({"view": "volcano", "choices": {"Contrast": "a / b"}}, PROJECT, "'a / b' is not offered"),
        ({"view": "pca_scores", "analysis": "roc"}, PROJECT, "'roc', is not in the recipe"),
        ({"view": "pca_scores", "step": "combat"}, PROJECT, "'combat' is not in the recipe"),
        ({"view": "pca_scores", "colour_by": "diet"}, PROJECT, "'diet'"),
        ({"view": "drift", "feature": "f01", "assay": "neg"}, PROJECT, "no assay 'neg'"),
        ({"view": "vulcano"}, PROJECT, "volcano"),
    ],
)
def test_what_is_gone_is_said_and_nothing_stands_in_for_it(tmp_path, panel, project, message):
    with pytest.raises(md.MetaboDeskError, match=f"Panel B: .*{message}"):
        written(tmp_path, md.Panel(view="pca_scree"), md.Panel(**panel), project=project)
    assert not list(tmp_path.iterdir())


def test_a_panel_shows_its_own_assay_and_step():
    modes = two_modes()
    project = md.Project(md.combine(**modes), RECIPE)
    panel = md.Panel(view="box_plot", assay="neg", feature="neg:M2", step="raw")
    (plot,) = plots(panel, project)
    drawn = {n: y for p in layers(plot, Points) for n, y in zip(p.ids, p.y, strict=True)}
    assert drawn == pytest.approx(np.log2(modes["neg"].to_frame()["M2"].dropna()).to_dict())
    assert shown(panel, sources_of(project)).title.count("neg") == 1


def test_marks_of_significance_are_the_tests_own():
    """Bonferroni's q, so that stars from p, or from another adjustment, would differ."""
    values, sheet = small_frames(drift=0, effect=0, gaps=0)
    rows = sheet.index[sheet["type"] == "sample"]
    sheet["group"] = pd.Series(np.resize(list("abc"), len(rows)), rows)
    values.loc[sheet["group"] == "c"] *= 2 ** np.linspace(0, 1.2, values.shape[1])
    recipe = 'analysis = [{kind = "compare", test = "anova", adjustment = "bonferroni"}]'
    project = md.Project(md.Study.from_frames(np.log2(values), sheet), md.Recipe.from_toml(recipe))
    tables = md.run(project.study, project.recipe).tables
    hits, seen = tables["compare"].query("q <= 0.05").sort_values("p"), set()
    tiles = plots(md.Panel(view="hit_plots", tiles={"across": 4, "down": 6}), project)
    for plot, (feature, row) in zip(tiles, hits.iterrows(), strict=True):
        assert plot.facet.title.split() == [f"{feature},", "q", "=", f"{row['q']:.2g}"]
        brackets = [a for a in layers(plot, Line) if len(a.x) == 4 and a.x[0] == a.x[1] != a.x[2]]
        drawn = {
            f"{'abc'[int(line.x.max())]} / {'abc'[int(line.x.min())]}": label.texts[0]
            for line, label in zip(brackets, layers(plot, Labels), strict=True)
        }
        q = tables["compare_contrasts"].filter(like=": q").loc[feature]
        stars = {n[:-3]: "*" * sum(v <= most for most in (0.05, 0.01, 0.001)) for n, v in q.items()}
        assert drawn == {name: mark for name, mark in stars.items() if mark}
        seen |= set(stars.values())
    assert seen == {"", "*", "**", "***"}


def test_all_hits_go_over_the_pages_of_a_pdf(tmp_path):
    figure = md.Figure(panels=[md.Panel(view="hit_plots", tiles={"across": 3, "down": 1})])
    assert md.write_figure(PROJECT, figure, path := tmp_path / "hits.pdf") == []
    assert len(re.findall(rb"/Type /Page\b", path.read_bytes())) == 2
    whole = composed(figure, sources_of(PROJECT))
    titles = [p.facet.title[:3] for n in (0, 1) for p in whole.page(fonts(), n).parts[0].plots]
    hits = md.run(PROJECT.study, RECIPE).tables["compare"].query("q <= 0.05").sort_values("p")
    assert titles == [*hits.index, "", ""]
    (remark,) = md.write_figure(PROJECT, figure, tmp_path / "hits.png")
    assert "first of 2 pages" in remark


def test_the_command_line_writes_a_projects_figures_and_run_keeps_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    panel = md.Panel(view="volcano", labelled=["f09"], choices={"Contrast": "treated / control"})
    figure = md.Figure(name="../Fig: 2", width=127, height=50.8, dpi=150, panels=[panel])
    md.save_project(replace(PROJECT, figures=(figure.stored(),)), "p.mdesk")
    for frame, name in zip(small_frames(), ("table.csv", "samples.csv"), strict=True):
        frame.to_csv(name, index_label="sample")
    for files in (["p.mdesk"], ["table.csv", "samples.csv"]):
        assert main(["run", *files, "--out", "out", "--no-report"]) == 0
        assert list(map(restored, md.load_project("out/project.mdesk").figures)) == [figure]
    assert main(["figures", "p.mdesk", "--out", "f", "--format", "tiff", "--format", "png"]) == 0
    for name in ("Fig 2.tiff", "Fig 2.png"):
        with Image.open(tmp_path / "f" / name) as picture:
            assert (picture.size, picture.mode) == ((750, 300), "RGB")
            assert picture.info["dpi"] == pytest.approx((150, 150), abs=0.1)
    view = ["--view", "hit_plots", "--choice", "Shape=Violins"]
    assert main(["figures", "table.csv", "samples.csv", "--out", "f", *view]) == 0
    assert (tmp_path / "f" / "hit_plots.pdf").read_bytes().startswith(b"%PDF")
    assert main(["figures", "p.mdesk", "--out", "f", "--name", "Fig 3"]) == 2


@pytest.mark.parametrize(
    "damage",
    [{"panels": [{"view": "volcano", "new": 1}]}, {"colours": {"up": "red"}}, {"panels": 3}],
)
def test_a_stored_figure_that_cannot_be_read_is_named(damage):
    with pytest.raises(md.MetaboDeskError, match="'Mine' cannot be read"):
        restored({"name": "Mine"} | damage)


def renamed(groups):
    table, sheet = small_frames(effect=3)
    names = dict(zip(["control", "treated"], groups, strict=True))
    sheet["group"] = sheet["group"].map(names)
    return replace(PROJECT, study=md.Study.from_frames(table, sheet))


def remarks(tmp_path, panel, project, **settings):
    return md.write_figure(project, md.Figure(panels=[panel], **settings), tmp_path / "a.svg")


def test_a_typed_caption_replaces_the_plots_own(tmp_path):
    texts = written(tmp_path, md.Panel(view="feature_roc", feature="f09", caption="At week 4"))
    assert "At week 4" in texts and not any("AUC" in text for text in texts)


def test_shortened_names_and_letters_that_no_font_has_are_told(tmp_path):
    panel = md.Panel(view="box_plot", feature="f01")
    assert remarks(tmp_path, panel, renamed(["Δ", "β"])) == []
    (told,) = remarks(tmp_path, panel, renamed(["x" * 90, "y"]), width=60)
    assert "shortened" in told
    (told,) = remarks(tmp_path, panel, renamed(["\U00016fe1\U0001b170\U00018b00", "y"]))
    assert "drawn as boxes" in told


def test_long_group_names_under_a_grid_are_numbered_and_stand_once_in_full(tmp_path):
    long = ["Placebo_after_twelve_weeks_fasting", "Metformin_after_twelve_weeks_fasting"]
    panel = md.Panel(view="hit_plots", heading="none")
    texts = written(tmp_path, panel, project=renamed(long), width=89)
    assert sorted(text[4:] for text in texts if "weeks" in text) == sorted(long)


def test_no_two_batches_share_a_colour_and_their_numbers_say_what_they_are():
    table, sheet = small_frames()
    study = md.Study.from_frames(table, sheet.assign(batch=np.arange(len(sheet)) // 3 + 1))
    (plot,) = plots(md.Panel(view="pca_scores", colour_by="batch"), replace(PROJECT, study=study))
    batches = [points for points in layers(plot, Points) if points.name.startswith("Batch ")]
    assert len({points.colour for points in batches}) == len(batches) > 12


def test_the_heat_map_has_a_key_for_its_missing_cells(tmp_path):
    panel = md.Panel(view="top_hits_heat_map")
    with_gaps = replace(PROJECT, recipe=replace(RECIPE, steps=RECIPE.steps[1:]))
    assert "Missing" in written(tmp_path, panel, project=with_gaps)
    assert "Missing" not in written(tmp_path, panel)
