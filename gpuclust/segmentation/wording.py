"""Figures and names as people read them."""

import re
from collections.abc import Sequence

import numpy as np

from gpuclust.segmentation.profiling.measures import Measure
from gpuclust.tables.dates import day_of
from gpuclust.tables.headings import words_of

_PREFIX = re.compile(r"^(mnt|amt|num|nb|(no|number) of|is|has) (?=\D)")


def percent(share: float) -> str:
    """A whole percentage, with a decimal where rounding would hide a few rows."""
    if np.isnan(share):
        return "-"
    return f"{share:.1%}" if 0 < abs(share) < 0.01 or 0.99 < share < 1 else f"{share:.0%}"


def number(value: float) -> str:
    """Three significant digits, or the whole number."""
    if 100 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value + 0.0:.3g}"


def spelled(measure: Measure, value: float, exact: bool = False) -> str:
    """A value of this measure: a share, a date, a year or a number."""
    if np.isnan(value):
        return "-"
    if measure.statistic == "share":
        return percent(value)
    if measure.column.kind == "date":
        return str(day_of(value))
    text = f"{value + 0.0:,.15g}" if exact else number(value)
    year = 1000 <= value <= 2200 and re.search(r"\b(year|born)\b", words_of(measure.column.name))
    return text.replace(",", "") if year else text


def plain(name: str) -> str:
    """A column's name for a phrase: `Annual_Income (k$)` is "annual income"."""
    words = words_of(re.sub(r"[(\[][^([]*?[)\]]", "", name)) or name
    return "spending" if words == "monetary" else _PREFIX.sub("", words)


def listing(items: Sequence[str]) -> str:
    """Items as a phrase: a, b and c."""
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))
