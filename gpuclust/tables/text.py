"""Numbers, names and tables as plain text."""

import re
from collections.abc import Callable, Sequence
from math import floor, log10
from unicodedata import east_asian_width

# Control characters but the line break, and the others that XML forbids.
_NOT_DRAWABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def count(number: int, noun: str) -> str:
    """A number with its noun: "1 row", "2,500 rows"."""
    ending = "" if number == 1 else "s"
    return f"{number:,} {noun}{ending}"


def printable(text: str) -> str:
    """Text from a file, with an escape for each character that would steer a terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def drawable(text: str) -> str:
    """A user's text for a picture, with an escape for each character that would spoil an SVG."""
    return _NOT_DRAWABLE.sub(lambda found: printable(found[0]), text)


def first_line(error: Exception) -> str:
    """What went wrong, without the hints for programmers that Polars adds below it."""
    return str(error).splitlines()[0]


def width_on_screen(text: str) -> int:
    """The places that text takes on a terminal, where a Chinese character takes two."""
    return sum(2 if east_asian_width(letter) in ("W", "F") else 1 for letter in text)


def grid(rows: Sequence[Sequence[str]]) -> str:
    """Cells in right-aligned columns."""
    widths = [max(map(width_on_screen, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = [
            " " * (width - width_on_screen(cell)) + cell
            for cell, width in zip(row, widths, strict=True)
        ]
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def figure(value: float) -> str:
    """Seven significant digits, as R prints, but whole numbers in full while they are legible."""
    if 1e6 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:,.7g}"


def figures_like(largest: float, least: float) -> Callable[[float], str]:
    """One format for a column of figures, so that its decimal points line up.

    The least figure gets four significant digits. Very small or large ones get an exponent.
    """
    if 1e-4 <= least <= largest < 1e12:
        decimals = max(0, 3 - floor(log10(least)))
        style = f",.{decimals}f"
    elif largest == 0:
        style = ".0f"
    else:
        style = ".4e"
    return lambda value: format(value, style)
