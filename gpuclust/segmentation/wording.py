"""Figures and names as people read them."""

import re
from collections.abc import Sequence

import numpy as np

from gpuclust.tables.headings import words_of

_BRACKETED = re.compile(r"[(\[][^([]*?[)\]]")
_PREFIX = re.compile(r"^(mnt|amt|num|nb|(no|number) of|is|has) (?=\D)")


def percent(share: float) -> str:
    """A whole percentage, with a decimal where rounding would hide a few rows."""
    if np.isnan(share):
        return "-"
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


def plain_name(name: str) -> str:
    """A column's name for a phrase: `Annual_Income (k$)` is "annual income"."""
    words = words_of(_BRACKETED.sub("", name)) or name
    return "spending" if words == "monetary" else _PREFIX.sub("", words)


def listing(items: Sequence[str]) -> str:
    """Items as a phrase: a, b and c."""
    parts = [", ".join(items[:-1]), *items[-1:]]
    return " and ".join(part for part in parts if part)
