"""The report, in headless Chromium."""

import os
import re
import shutil
import warnings

import polars as pl
import pytest

import gpuclust
from tests.segmentation.samples import customers

pytestmark = pytest.mark.slow

MARKUP = '<img src=x onerror="document.title=1">{{7*7}}'
FORMULA = r"cost $\nonsense$ " + "long" * 30
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright  # only here, so a plain run does not need it

    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        assert os.environ.get("CI") != "true", "chromium is not on PATH"
        pytest.skip("chromium is not on PATH")
    root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=FLAGS, chromium_sandbox=not root
        )


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    table = customers().with_columns(
        pl.col("region").replace("EU", MARKUP), id=MARKUP + pl.col("id")
    )
    found = gpuclust.segment(table.rename({"age": MARKUP, "visits": FORMULA}))
    found.renamed({0: f"</h3>{MARKUP}", 1: FORMULA}).save(folder)
    return folder / "report.html"


@pytest.fixture(scope="module")
def chinese_report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chinese")
    names = {"age": "年齡", "visits": "到訪次數", "spend": "過去十二個月內在本店的消費金額"}
    found = gpuclust.segment(customers().rename(names), k=7).renamed({0: "常客" * 8})
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No installed font")
        found.save(folder)
    return folder / "report.html"


def visit(browser, path, width):
    page, requests = browser.new_page(viewport={"width": width, "height": 800}, offline=True), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert requests == [path.as_uri()]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    return page


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_leads_with_findings_and_cells_stay_text(browser, report, width):
    page = visit(browser, report, width)
    assert page.inner_text("h1") == "300 customers fall into 3 segments"
    assert page.locator("#findings li").first.bounding_box()["y"] < 300
    assert page.locator("h2").all_inner_texts() == [
        *("The segments", "Charts", "Every column, by segment"),
        *("With one segment fewer, or one more", "The number of segments", "Method"),
    ]
    assert page.locator("h3").first.inner_text().endswith(f"</h3>{MARKUP}")
    assert MARKUP in page.locator("#comparison th").all_inner_texts()
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 0)


def test_a_continuum_is_a_report_too(browser, tmp_path, rng):
    gpuclust.segment(pl.DataFrame({"x": rng.normal(size=200)})).save(tmp_path)
    page = visit(browser, tmp_path / "report.html", 360)
    assert page.inner_text("h1").startswith("These 200 customers form no clear groups")


def test_a_single_segment_is_a_report_too(browser, tmp_path):
    gpuclust.segment(customers(), k=1).save(tmp_path)
    page = visit(browser, tmp_path / "report.html", 360)
    assert page.inner_text("h1") == "300 customers in one segment"


# For each piece of text in a figure: its size in pixels, and whether it is within the screen or
# in a table that scrolls.
TEXT_IN_FIGURES = """() => [...document.querySelectorAll("figure *")]
    .filter(each => [...each.childNodes].some(node => node.nodeType == 3 && node.data.trim()))
    .filter(each => each.checkVisibility())
    .map(each => {
        const scale = each.getScreenCTM ? each.getScreenCTM().a : 1
        const box = each.getBoundingClientRect()
        const fits = box.left >= 0 && box.right <= innerWidth || each.closest(".scroll") != null
        return [each.textContent, parseFloat(getComputedStyle(each).fontSize) * scale, fits]
    })"""


@pytest.mark.parametrize("width", [1280, 360])
def test_charts_in_chinese_are_text_that_can_be_read(browser, chinese_report, width):
    page = visit(browser, chinese_report, width)
    texts, sizes, fits = zip(*page.evaluate(TEXT_IN_FIGURES), strict=True)
    assert any("到訪次數" in text for text in texts)
    assert any("常客" in text for text in texts)
    assert min(sizes) >= 12
    assert all(fits)


def test_a_card_shows_the_base_of_each_share(browser, report):
    cells = visit(browser, report, 360).locator("article td").all_inner_texts()
    shares = [cell for cell in cells if "%" in cell]
    assert shares
    assert all(re.fullmatch(r"\S+%\nof (150|100|50|300)", cell) for cell in shares)
