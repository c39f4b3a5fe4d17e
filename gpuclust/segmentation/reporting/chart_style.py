"""What the charts share: the shape of a slide, fonts, colours, and text that is cut to fit."""

import io
import textwrap
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names

from gpuclust.plot.style import colours
from gpuclust.segmentation.options import MOST_SEGMENTS
from gpuclust.tables.text import printable

COLOURS = [to_hex(colour) for colour in colours(np.arange(MOST_SEGMENTS))]
HIGH = "#e08a3c"  # for a figure above everyone's
LOW = "#4a90c9"
SLIDE_INCHES = (10, 5.625)

_DOTS_PER_INCH = 160
_QUICK_COMPRESSION = {"compress_level": 3}
_FIRST_WIDE_LETTER = "\u2e80"  # where the Chinese, Japanese and Korean scripts start
# A letter that one font lacks is taken from the next.
_FONTS = (
    "DejaVu Sans",
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Microsoft YaHei",
    "PingFang SC",
    "Hiragino Sans GB",
    "WenQuanYi Zen Hei",
    "Malgun Gothic",
    "Arial Unicode MS",
)
_LETTERS_LACKING = "No installed font has all the letters for the charts. Install Noto Sans CJK."


def slide_style() -> AbstractContextManager[None]:
    """The matplotlib settings under which the charts are drawn."""
    installed = set(get_font_names())
    settings: dict[Any, object] = {  # matplotlib's type for the keys is not in every version
        "font.family": [font for font in _FONTS if font in installed],
        "font.size": 12,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        # Users' text stays text: two dollar signs would otherwise make a formula of it.
        "text.parse_math": False,
        "text.usetex": False,
    }
    return matplotlib.rc_context(settings)


def shortened(text: str, width: int, lines: int = 1) -> str:
    """The text in at most so many lines of this width, counting a wide letter as two."""
    text = printable(text)
    wide_letters = sum(letter >= _FIRST_WIDE_LETTER for letter in text)
    letters_per_line = max(width * len(text) // max(len(text) + wide_letters, 1), 4)
    wrapped = textwrap.wrap(text, letters_per_line)
    if len(wrapped) > lines:
        rest = " ".join(wrapped[lines - 1 :])
        wrapped[lines - 1 :] = [rest[: letters_per_line - 1] + "…"]
    return "\n".join(wrapped)


def as_images(figures: Sequence[Figure]) -> list[bytes]:
    """Each figure as a PNG image, with one warning in place of one for each missing letter."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        images = [_as_png(figure) for figure in figures]
    messages = (str(warning.message) for warning in caught)
    distinct = {_LETTERS_LACKING if "missing from font" in text else text for text in messages}
    for message in distinct:
        warnings.warn(message, stacklevel=2)
    return images


def _as_png(figure: Figure) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=_DOTS_PER_INCH, pil_kwargs=_QUICK_COMPRESSION)
    return image.getvalue()
