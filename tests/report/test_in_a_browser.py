from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import metabodesk as md
from metabodesk.charts.chart import Axis, Chart, Line, Points
from metabodesk.charts.chart import Image as Cells
from metabodesk.charts.view import views
from metabodesk.core.progress import UNWATCHED
from metabodesk.report.document import Masthead, Report
from metabodesk.report.figure_choice import ReportFigure, laid_out, shown
from metabodesk.report.html import report_html
from tests.charts.examples import every_view
from tests.report.browser import CHROMIUM, browser
from tests.support import small_frames

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")
MARKUP = "</script><img src=x onerror=alert(1)><b>&amp;"
RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)
# The texts of each plot that lie outside it, or over one another. Slanted ones have loose boxes.
CLASHES = """[...document.querySelectorAll("svg")].flatMap(plot => {
    const whole = plot.getBoundingClientRect(), slack = 3;
    const texts = [...plot.querySelectorAll("text")].map(t => [t, t.getBoundingClientRect()]);
    const level = texts.filter(([text]) => !text.getAttribute("transform").includes("(-45)"));
    const outside = texts.filter(([, a]) => a.left < whole.left - slack || a.top < whole.top - slack
        || a.right > whole.right + slack || a.bottom > whole.bottom + slack);
    const over = level.filter(([one, a]) => level.some(([other, b]) => one !== other
        && Math.min(a.right, b.right) - Math.max(a.left, b.left) > slack
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > slack + 1));
    return [...outside, ...over].map(([t]) => `${plot.parentNode.ariaLabel} ${t.textContent}`);
})"""


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    with browser(tmp_path_factory.mktemp("profile")) as started:
        yield started


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    values, sheet = small_frames(gaps=0, drift=0, effect=2)
    names = [MARKUP, *(f"Acid {n}" for n in range(1, 24))]
    features = pd.DataFrame({"name": names, "mz": 90.5 + 50 * np.arange(24)}, values.columns)
    recipe = md.Recipe.from_toml('step = [{kind = "log"}]\nanalysis = [{kind = "compare"}]')
    result = md.run(md.Study.from_frames(values, sheet, features), recipe)
    path = tmp_path_factory.mktemp("page") / "report.html"
    md.write_report(result, path, **dict.fromkeys(["title", "client", "comments"], MARKUP))
    return result, path


@pytest.fixture
def page(chromium, written):
    chromium.open(written[1])
    yield chromium
    assert not chromium.heard("Runtime.exceptionThrown", "Log.entryAdded")


def page_of(drafts, folder):
    blocks = tuple(laid_out(drafts, lambda _, name: name, UNWATCHED))
    (path := folder / "plots.html").write_text(report_html(Report(Masthead(""), blocks)), "utf-8")
    return path


def column(page, title):
    place = page.texts(".browse th").index(title) + 1
    return page.texts(f".browse td:nth-child({place})")


def test_it_loads_nothing_else_and_users_text_stays_text(page, written):
    asked = {event["request"]["url"] for event in page.heard("Network.requestWillBeSent")}
    assert {url for url in asked if not url.startswith("data:")} == {written[1].as_uri()}
    assert page.texts("h1") == [MARKUP] and MARKUP in column(page, "Feature")
    assert page.texts("img") == []


def test_a_click_on_a_header_sorts_all_rows_by_number(page, written):
    assert page.texts(".browse .count") == ["10 of 24 rows"]
    page.click(".browse th:nth-child(3)")
    assert column(page, "m/z")[:2] == ["90.5000", "140.5000"]
    page.click(".browse th:nth-child(3)")
    assert column(page, "m/z")[0] == "1240.5000"
    page.click(".browse .more")
    page.click(".browse th:nth-child(4)")
    ratios = np.sort(2 ** written[0].tables["compare"]["log2_fc"])
    np.testing.assert_allclose(np.array(column(page, "Fold change"), float), ratios, rtol=5e-3)


def test_the_search_finds_rows_that_were_not_shown(page):
    hidden = next(n for n in range(10, 24) if f"f{n}" not in column(page, "Id"))
    page.click(".browse input")
    page.type(f"ACID f{hidden}")
    assert column(page, "Feature") == [f"Acid {hidden}"]
    page.type("zz")
    assert page.texts(".browse .count") == ["No row has these words."]


def test_no_text_of_a_plot_is_cut_off_or_covered(page):
    assert len(page.texts("svg")) > 10
    assert page.value(CLASHES) == []


def test_nor_is_that_of_any_view_that_a_report_may_show(chromium, tmp_path):
    drafts = [
        draft
        for name, (_, scene) in every_view(tmp_path).items()
        for draft in shown([views()[name]], scene)
        if views()[name].in_report
    ]
    chromium.open(page_of(drafts, tmp_path))
    assert len(chromium.texts("svg")) > 60
    assert chromium.value(CLASHES) == []
    assert not chromium.heard("Log.entryAdded")  # such as a faulty path


def test_marks_are_drawn_at_their_values_and_named_under_the_pointer(chromium, tmp_path):
    cells = np.full((4, 4), np.nan)
    cells[3, 0] = 1
    layers = [
        Cells(cells, 0, 1, ("#000000", "#0000ff"), np.array(list("abcd"), object)),
        Line(np.array([-50, 50]), np.array([0, 0]), "#00ff00", 8),
        Points(
            *np.array([[3.0, 9], [1, 1]]),
            np.array([MARKUP, "far"], object),
            colour="#ff0000",
            size=20,
            opacity=1,
        ),
    ]
    axis = Axis("Value", tuple((n, str(n)) for n in range(4)), limits=(-0.5, 3.5))
    chart = Chart.single(axis, axis, layers)
    chromium.open(page_of([ReportFigure("Marks", chart)], tmp_path))
    ticks = chromium.value(
        "[...document.querySelectorAll('text')].map(t => [t.textContent, "
        "t.getAttribute('text-anchor'), t.getBoundingClientRect().toJSON()])"
    )
    # Read off the axes, as a person would.
    x = {text: box["x"] + box["width"] / 2 for text, anchor, box in ticks if anchor == "middle"}
    y = {text: box["y"] + box["height"] / 2 for text, anchor, box in ticks if anchor == "end"}
    picture = Image.open(BytesIO(chromium.screenshot())).convert("RGB")
    places = [("3", "1"), ("0", "3"), ("2", "0"), ("1", "2")]
    assert [picture.getpixel((x[a], y[b])) for a, b in places] == [RED, BLUE, GREEN, WHITE]
    assert picture.getpixel((x["0"] - 0.53 * (x["1"] - x["0"]), y["0"] + 2)) != GREEN

    chromium.point_at(x["3"] + 2, y["1"])
    assert chromium.texts("#tip:not([hidden])") == [MARKUP]
    chromium.point_at(x["0"], y["3"])
    assert chromium.texts("#tip:not([hidden])") == ["d"]
    chromium.point_at(2, 2)
    assert chromium.texts("#tip:not([hidden])") == []
