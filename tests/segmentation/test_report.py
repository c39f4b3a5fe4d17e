"""The report, in headless Chromium."""

import os
import shutil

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


def visit(browser, path, width):
    page, requests = browser.new_page(viewport={"width": width, "height": 800}, offline=True), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth == 1600)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    return page


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_leads_with_findings_and_cells_stay_text(browser, report, width):
    page = visit(browser, report, width)
    assert page.inner_text("h1") == "300 customers fall into 3 segments"
    assert page.locator("#findings li").first.bounding_box()["y"] < 300
    assert page.locator("h2").all_inner_texts() == [
        *("The segments", "Charts", "Every column, by segment", "The number of segments", "Method")
    ]
    assert page.locator("h3").first.inner_text().endswith(f"</h3>{MARKUP}")
    assert f"region: {MARKUP}" in page.inner_text("#comparison")
    assert (page.locator("img").count(), page.locator("script").count()) == (5, 0)


def test_no_clear_groups_is_a_report_too(browser, tmp_path, rng):
    gpuclust.segment(pl.DataFrame({"x": rng.normal(size=200)})).save(tmp_path)
    page = visit(browser, tmp_path / "report.html", 360)
    assert page.inner_text("h1") == "These 200 customers form no clear groups"
