"""Numbers, names and tables as plain text."""

from collections.abc import Callable, Sequence
from math import floor, log10


def count(number: int, noun: str) -> str:
    """A number with its noun: "1 row", "2,500 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def printable(text: str) -> str:
    """Text from a file, without the characters that would steer a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def grid(rows: Sequence[Sequence[str]]) -> str:
    """Cells in right-aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)).rstrip() for row in rows)


def figure(value: float) -> str:
    """Seven significant digits, as R prints, but whole numbers in full while they are legible."""
    return f"{value:,.0f}" if 1e6 <= abs(value) < 1e15 else f"{value:,.7g}"


def figures_like(largest: float, least: float) -> Callable[[float], str]:
    """One format for a column, so that its decimal points line up. The least has four digits."""
    if not 1e-4 <= least <= largest < 1e12:
        return "{:.4e}".format if largest else "{:.0f}".format
    return f"{{:,.{max(0, 3 - floor(log10(least)))}f}}".format
