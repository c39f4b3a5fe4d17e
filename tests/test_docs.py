"""The manual's examples run and print what it shows, its links lead somewhere, and it builds."""

import re
import subprocess
import sys

import pytest

import gpuclust
from docs.examples import DOCS, PAGES, has_examples, pictures_of, run_page

PUBLIC_NAMES = [*gpuclust.__all__, *(f"plot.{name}" for name in gpuclust.plot.__all__)]

# These start a Dask cluster or other processes.
SLOW_PAGES = {"cli", "large-data", "report", "segmentation"}


def pages_with_examples():
    for page in filter(has_examples, PAGES):
        marks = [pytest.mark.slow] if page.stem in SLOW_PAGES else []
        yield pytest.param(page, id=page.stem, marks=marks)


@pytest.mark.parametrize("page", list(pages_with_examples()))
def test_the_examples_print_and_draw_what_the_page_shows(page, tmp_path):
    assert run_page(page, tmp_path) == page.read_text("utf-8"), "run python docs/examples.py"
    drawn = {path.name for path in tmp_path.rglob("*.png")}
    assert drawn >= set(pictures_of(page))


def test_every_picture_is_on_a_page():
    shown = {name for page in PAGES for name in pictures_of(page)}
    assert shown == {path.name for path in (DOCS / "pictures").iterdir()}


@pytest.mark.parametrize("page", [*PAGES, DOCS.parent / "CHANGELOG.md"], ids=lambda page: page.stem)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#:]+)[#)]", page.read_text("utf-8"))
    assert not [target for target in targets if not (page.parent / target).exists()]


def test_the_reference_lists_every_public_name():
    page = (DOCS / "reference.md").read_text("utf-8")
    assert not [name for name in PUBLIC_NAMES if f"`{name}`" not in page]


@pytest.mark.slow
def test_the_site_builds_without_warnings_and_loads_nothing_from_the_network(tmp_path):
    command = [sys.executable, "-m", "sphinx", "-W", "--keep-going", "-q", DOCS, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    pages = "".join(path.read_text("utf-8") for path in tmp_path.rglob("*.html"))
    styles = "".join(path.read_text("utf-8") for path in tmp_path.rglob("*.css"))
    assert not [name for name in PUBLIC_NAMES if f'id="gpuclust.{name}"' not in pages]
    assert not re.findall(r'<(?:script|link|img)[^>]*(?:src|href)="(?:https?:)?//', pages)
    assert not re.findall(r"""(?:url\(|@import )["']?(?:https?:)?//""", styles)
    assert "dendrogram" in (tmp_path / "searchindex.js").read_text("utf-8")
