"""What the slides share: their shape, their settings, and text that is made to fit."""

import io
import textwrap
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from gpuclust.segmentation.shortening import shortened_apart
from gpuclust.tables.text import printable, width_on_screen

SLIDE_INCHES = (10, 5.625)

_DOTS_PER_INCH = 160
_QUICK_COMPRESSION = {"compress_level": 3}
_LETTERS_LACKING = "No installed font has all the letters for the charts. Install Noto Sans CJK."


def slide_style() -> AbstractContextManager[None]:
    """The matplotlib settings under which the slides are drawn."""
    settings: dict[Any, object] = {  # matplotlib's type for the keys is not in every version
        "font.family": "DejaVu Sans",
        "font.size": 12,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        # Users' text stays text: two dollar signs would otherwise make a formula of it.
        "text.parse_math": False,
        "text.usetex": False,
    }
    return matplotlib.rc_context(settings)


def fitted(text: str, width: int, lines: int = 1) -> str:
    """The text in at most so many lines of this width, counting a wide letter as two."""
    text = printable(text)
    letters_per_line = max(width * len(text) // max(width_on_screen(text), 1), 4)
    wrapped = textwrap.wrap(text, letters_per_line, break_on_hyphens=False)
    if len(wrapped) > lines:
        # Texts that start alike mostly differ at their ends, so the cut is made in the middle.
        rest = " ".join(wrapped[lines - 1 :])
        kept = letters_per_line // 2
        wrapped[lines - 1 :] = [f"{rest[: kept - 1]}…{rest[-kept:]}"]
    return "\n".join(wrapped)


def fitted_apart(texts: Sequence[str], width: int, lines: int) -> list[str]:
    """Like `fitted`; but if two would then read alike, long ones go by what tells them apart."""
    cut = [fitted(text, width, lines) for text in texts]
    if len(set(cut)) == len(set(texts)):
        return cut
    return [fitted(phrase, width, lines) for phrase in shortened_apart(texts, width)]


def as_images(figures: Sequence[Figure]) -> list[bytes]:
    """Each figure as a PNG image, with one warning in place of one for each missing letter."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        images = [_as_png(figure) for figure in figures]
    messages = (str(warning.message) for warning in caught)
    distinct = {_LETTERS_LACKING if "missing from" in text else text for text in messages}
    for message in distinct:
        warnings.warn(message, stacklevel=2)
    return images


def _as_png(figure: Figure) -> bytes:
    image = io.BytesIO()
    figure.set_dpi(_DOTS_PER_INCH)
    # `savefig` would draw the figure twice, the first time only to lay it out.
    canvas = FigureCanvasAgg(figure)
    canvas.print_png(image, pil_kwargs=_QUICK_COMPRESSION)  # type: ignore[no-untyped-call]
    return image.getvalue()
