"""The charts as images: their colours, their rows and their fonts."""

import warnings

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib.colors import rgb_to_hsv, to_rgb

import gpuclust
from gpuclust.plot import fonts
from gpuclust.segmentation.options import MOST_SEGMENTS
from gpuclust.segmentation.reporting.colours import ABOVE, BELOW, SEGMENT_COLOURS
from gpuclust.segmentation.reporting.slide_style import as_images
from tests.segmentation.samples import customers

RARE_LETTER = "\U00030edd"  # a Chinese character of 2020, which few fonts have


def test_no_segment_has_the_colour_of_above_or_below():
    hues, saturations, _ = rgb_to_hsv([to_rgb(colour) for colour in SEGMENT_COLOURS]).T
    hue_of_above = rgb_to_hsv(to_rgb(ABOVE))[0]
    assert len(set(SEGMENT_COLOURS)) == MOST_SEGMENTS
    assert np.abs((hues - hue_of_above + 0.5) % 1 - 0.5).min() > 25 / 360
    assert saturations.min() > 3 * rgb_to_hsv(to_rgb(BELOW))[1]


def test_no_two_rows_of_a_chart_read_alike():
    stem = "Thinking back over the whole of the last twelve months, what was your {} " * 2
    names = {name: stem.format(name, "figure") for name in ("age", "spend", "visits")}
    found = gpuclust.segment(customers().rename(names), k=3)
    rows = [label.get_text() for label in found.charts()["profiles"].axes[0].get_yticklabels()]
    assert sorted(rows) == ["Age", "Spend", "Visits"]


def write_font(path, letter):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((500, 900))
    pen.lineTo((900, 0))
    pen.closePath()
    builder = FontBuilder(1000)
    builder.setupGlyphOrder([".notdef", "letter"])
    builder.setupCharacterMap({ord(letter): "letter"})
    builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "letter": pen.glyph()})
    builder.setupHorizontalMetrics({".notdef": (1000, 0), "letter": (1000, 0)})
    builder.setupHorizontalHeader(ascent=900, descent=-100)
    builder.setupNameTable({"familyName": "Newcomer", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)


def test_a_font_that_is_installed_after_the_first_run_is_found(result, tmp_path, monkeypatch):
    monkeypatch.setattr(
        fonts, "findSystemFonts", lambda: font_manager.findSystemFonts(tmp_path.as_posix())
    )
    monkeypatch.setattr(font_manager.fontManager, "ttflist", [*font_manager.fontManager.ttflist])
    named = result.renamed({0: RARE_LETTER})
    with pytest.warns(UserWarning, match="No installed font"):
        as_images([named.charts()["sizes"]])

    write_font(tmp_path / "newcomer.ttf", RARE_LETTER)
    (tmp_path / "damaged.ttf").write_bytes(b"no font")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        as_images([named.charts()["sizes"]])
