"""Figures and names as people read them."""

from collections.abc import Sequence

import numpy as np

_ORDINAL_ENDINGS = {1: "st", 2: "nd", 3: "rd"}


def percent(share: float) -> str:
    """A whole percentage, with a decimal where rounding would hide a few rows."""
    if np.isnan(share):
        return "-"
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1:
        return ">99.9%"
    if 0 < abs(share) < 0.01 or 0.99 < share < 1:
        return f"{share:.1%}"
    return f"{share:.0%}"


def short_number(value: float) -> str:
    """Three significant digits, or the whole number."""
    if 100 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value + 0.0:.3g}"  # adding zero turns -0 into 0


def exact_number(value: float) -> str:
    """Every digit that was typed."""
    return f"{value + 0.0:,.15g}"


def capitalised(text: str) -> str:
    """The text with a capital first letter, and the other letters as they are."""
    return text[:1].upper() + text[1:]


def ordinal(number: int) -> str:
    """1st, 2nd, 3rd, 4th and so on."""
    is_teen = number % 100 in (11, 12, 13)
    return f"{number}{'th' if is_teen else _ORDINAL_ENDINGS.get(number % 10, 'th')}"


def listing(items: Sequence[str]) -> str:
    """Items as a phrase: a, b and c."""
    parts = [", ".join(items[:-1]), *items[-1:]]
    return " and ".join(part for part in parts if part)
