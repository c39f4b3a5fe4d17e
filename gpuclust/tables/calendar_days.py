"""Dates that are not what they seem: years of two digits, and stand-ins for "no date"."""

import re
from collections.abc import Set
from datetime import date, timedelta

import polars as pl

from gpuclust.tables.headings import says

REAL_YEARS = range(1000, 2199)
# The first and last days of spreadsheets and databases, and what people type for "never".
PLACEHOLDERS = (
    *(date(year, 1, 1) for year in (1601, 1753, 1800, 1900, 1901, 1904, 2099, 2100)),
    *(date(year, 12, 31) for year in (1899, 2099, 2100, 2155)),
    date(1111, 11, 11),
    date(1858, 11, 17),
    date(1899, 12, 30),
    date(1901, 12, 13),
    date(2079, 6, 6),
    date(2099, 9, 9),
    date(2106, 2, 7),
)
# These are also real days: the ends of Unix time and of years of two digits, and round years.
LIKELY_PLACEHOLDERS = (
    *(date(year, 1, 1) for year in (1970, 1980, 2000, *range(2040, 2100, 10))),
    *(date(year, 12, 31) for year in (1969, 1999, 2049, *range(2040, 2100, 10))),
    date(2038, 1, 19),
)
FAR_APART = timedelta(days=3653)  # ten years

_PAST = re.compile(r"birth|\b(born|dob)\b|geburt|生日|出生|生年")
_FUTURE = re.compile(r"expir|maturity|renewal|\b(due|until|valid to|end)\b|到期|有效期")
HALF_CENTURY = 50
_LONGEST_RUN = 15  # the most years by which a run of years moves the turn of the century
_LEAST_GAP = 4  # years this far apart are not in one run


def without_placeholders(dates: pl.Series) -> pl.Series:
    """The dates, with null for each that stands for "no date"."""
    is_real = dates.dt.year().is_between(REAL_YEARS[0], REAL_YEARS[-1]) & ~dates.is_in(PLACEHOLDERS)
    is_doubtful = dates.is_in(LIKELY_PLACEHOLDERS)
    others = dates.filter(is_real & ~is_doubtful)
    if is_doubtful.any() and len(others):
        first, last = others.sort().gather([0, -1])
        margin = max(FAR_APART, (last - first) / 2)
        is_real &= ~is_doubtful | dates.is_between(first - margin, last + margin)
    return pl.select(pl.when(is_real).then(dates)).to_series()


def find_last_year(two_digit_years: Set[int], heading: str) -> int:
    """The last of the hundred years that a column's years of two digits are taken from.

    That is the current year, unless it would put a century between neighbours: 26, 27, 28 and 29
    are one run of years, whether they are due dates or the oldest customers' births.

    Raises:
        ValueError: The run has no end nearby, so nothing shows where the centuries meet.
    """
    now = date.today().year
    if says(_FUTURE, heading):
        return now + HALF_CENTURY

    def has_years_after(year: int) -> bool:
        return any((year + step) % 100 in two_digit_years for step in range(1, _LEAST_GAP))

    if not says(_PAST, heading):
        for year in range(now, now + _LONGEST_RUN):
            if not has_years_after(year):
                return year
    if not has_years_after(now):
        return now
    for year in range(now, now - _LONGEST_RUN, -1):
        if not has_years_after(year - _LEAST_GAP + 1):
            return year
    raise ValueError(
        f"Column {heading!r} has years of two digits, and {now % 100:02} could mean {now} or "
        f"{now - 100}. Save the dates with years of four digits."
    )


def last_year_around(first: date, usual: date, last: date) -> int:
    """The last of the hundred years in which a saved model reads new years of two digits.

    They are centred on the column's usual date, as far as they can be and still hold all its dates.
    """
    centred = usual.year + HALF_CENTURY
    latest = first.year + 99
    return centred if latest < last.year else min(max(centred, last.year), latest)
