"""Dates as people write them. The order of day and month is settled once for a whole column."""

from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np
import polars as pl

from gpuclust.backend.arrays import Array
from gpuclust.tables.arguments import setting
from gpuclust.tables.calendar_days import find_last_year, without_placeholders
from gpuclust.tables.judge.times import DAY_ZERO
from gpuclust.tables.numbers import even_sample

EPOCH = date(1970, 1, 1)
ORDERS = ("dmy", "mdy", "ymd")

# The patterns see lower-case text, and capture the year, month and day as y, m and d.
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH_NAME = rf"(?<m>{'|'.join(MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_MONTH = r"(?<m>[0-9]{1,2})"
_DAY = r"(?<d>[0-9]{1,2})"
_ORDINAL_DAY = rf"{_DAY}(?:st|nd|rd|th)?"
_YEAR = r"(?<y>[1-9][0-9]{3}|[0-9]{2})"
_MARK = r"(?:[-/]|\. ?)"
_ANY_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_ANY_TIME = r"\.?(?:(?:[ t:]|, | at )\s*(?:[上下]午 ?)?[0-9]{1,2}[:.h时][0-9]{2}.*)?"
_UNAMBIGUOUS = (
    rf"(?<y>[1-9][0-9]{{3}})(?:{_MARK}|年 ?){_MONTH}(?:{_MARK}|月 ?){_DAY}日?",  # 2024-04-03
    r"(?<y>(?:19|20)[0-9]{2})(?<m>[0-9]{2})(?<d>[0-9]{2})(?:\.0+)?",  # 20240403
    rf"{_ORDINAL_DAY}\.?[- /]?{_MONTH_NAME},?[- /]?{_YEAR}",  # 3 Apr 2024
    rf"{_MONTH_NAME}[- /]{_ORDINAL_DAY},?[- /]{_YEAR}",  # April 3rd, 2024
)
_IN_ORDER = {
    "dmy": rf"{_DAY}{_MARK}{_MONTH}{_MARK}{_YEAR}",
    "mdy": rf"{_MONTH}{_MARK}{_DAY}{_MARK}{_YEAR}",
    "ymd": rf"(?<y>[0-9]{{2}}){_MARK}{_MONTH}{_MARK}{_DAY}",
}
# Placeholders that the patterns above do not take for dates, such as 0000-00-00 and 99991231.
_NO_DATE = r"^(?:000[01]-0|00?[-/.]00?[-/.]|0?1[-/.]0?1[-/.]0001|9999[0-9]{4}$)"

# The serial numbers that a spreadsheet stores for dates.
SERIAL_OF_1970 = (EPOCH - DAY_ZERO).days
LEAST_SERIAL = 20_000  # in 1954
GREATEST_SERIAL = 80_000  # in 2119

_LEAST_NUMBER_AS_DATE = 19_000_000  # of dates written like 20240403
MOSTLY_DATES = 0.9  # the share of dates above which a column is one of dates


def day_of(days: float) -> date:
    """The date so many days from 1970."""
    return EPOCH + timedelta(days=int(days))


def holds_dates(cells: pl.Series) -> bool:
    """Whether most of a column's values are written as dates, judged on an even sample."""
    if cells.dtype in (pl.Date, pl.Datetime):
        return True
    if not (cells.dtype == pl.String or cells.dtype.is_numeric()):
        return False
    sample = even_sample(cells.drop_nulls())
    # Most columns hold plain numbers that are too small to be dates, and need no pattern.
    small_numbers = (sample.cast(pl.Float64, strict=False) < _LEAST_NUMBER_AS_DATE).sum()
    if 2 * small_numbers > len(sample):
        return False
    text = _normalised(sample)
    text = text.filter(text.str.contains("[0-9]") & ~text.str.contains(_NO_DATE))
    dates = _match(text, [*_UNAMBIGUOUS, *_IN_ORDER.values()])["date"]
    return dates.count() > MOSTLY_DATES * len(text)


def find_order(cells: pl.Series, fallback: str | None = None) -> str | None:
    """The order, of `ORDERS`, that makes dates of cells such as 03/04/2024. None if there are none.

    Raises:
        ValueError: The cells fit several orders, and `fallback` is not among them.
    """
    if cells.dtype != pl.String:
        return None
    text = _normalised(cells.unique(maintain_order=True).drop_nulls())
    dates_in = {order: _match(text, [pattern])["date"] for order, pattern in _IN_ORDER.items()}
    most_dates = max(dates.count() for dates in dates_in.values())
    if most_dates == 0:
        return None
    fitting = [order for order in ORDERS if dates_in[order].count() == most_dates]
    if fallback in fitting:
        return fallback
    if len(fitting) > 1 and "ymd" in fitting and not _has_few_years(dates_in["ymd"]):
        fitting.remove("ymd")

    order = fitting[0]
    for rival in fitting[1:]:
        differing = (dates_in[order] != dates_in[rival]).arg_true()
        if len(differing):
            cell = differing[0]
            one, other = (
                _in_their_centuries(_match(text[cell : cell + 1], _patterns(way)), cells.name)[0]
                for way in (order, rival)
            )
            raise ValueError(
                f"In column {cells.name!r}, {text[cell]!r} could mean {one} or "
                f"{other}. Pass {setting(date_order=order)} for the first, or "
                f"{setting(date_order=rival)} for the second."
            )
    return order


def _has_few_years(dates: pl.Series) -> bool:
    """Real dates have fewer years than days of the month. 15-01-24 read year first does not."""
    return dates.dt.year().n_unique() < dates.dt.day().n_unique()


def parse_dates(cells: pl.Series, order: str | None, last_year: int | None = None) -> pl.Series:
    """Read a column as calendar days, with null for whatever is not one. Times are left off.

    A spreadsheet's serial numbers count as dates here, though not in `holds_dates`. Placeholders
    such as 9999-12-31 do not. Years of two digits are taken from the hundred up to `last_year`,
    which by default is found from the cells and today's date.

    Raises:
        ValueError: The years have two digits, and their century cannot be told.
    """
    if cells.dtype in (pl.Date, pl.Datetime):
        return without_placeholders(cells.dt.date())
    # Dates repeat, so each spelling is read once.
    cells = cells.cast(pl.String)
    spellings = cells.drop_nulls().unique()
    text = _normalised(spellings)
    dates = _in_their_centuries(_match(text, _patterns(order)), cells.name, last_year)
    dates = without_placeholders(dates.fill_null(_from_serials(text)))
    return cells.replace_strict(spellings, dates, default=None, return_dtype=pl.Date)


def note_on_centuries(cells: pl.Series, order: str | None, days: Array) -> str | None:
    """Say how years of two digits were read, unless as years from 2000 to now.

    `days` are the cells' dates, from 1970, with NaN where there is none.
    """
    if cells.dtype != pl.String or np.isnan(days).all():
        return None
    first = day_of(np.nanmin(days)).year
    last = day_of(np.nanmax(days)).year
    if 2000 <= first <= last <= date.today().year:
        return None
    if not _match(_normalised(even_sample(cells)), _patterns(order))["is_short"].any():
        return None
    return (
        f"{cells.name}: the years have two digits, and are read as {first} to {last}. If that is "
        "wrong, save them with four."
    )


def _patterns(order: str | None) -> list[str]:
    return [*_UNAMBIGUOUS, _IN_ORDER[order]] if order else list(_UNAMBIGUOUS)


def _in_their_centuries(
    matched: pl.DataFrame, heading: str, last_year: int | None = None
) -> pl.Series:
    """The dates that `_match` found, with the century of its short years settled for all."""
    short_years = matched.filter("is_short")["date"].dt.year().drop_nulls().unique() % 100
    if short_years.is_empty():
        return matched["date"]
    if last_year is None:
        last_year = find_last_year(set(short_years), heading)
    day = pl.col("date")
    centuries = (last_year - day.dt.year()) // 100
    moved = day.dt.offset_by(pl.format("{}y", 100 * centuries))
    return matched.select(pl.when("is_short").then(moved).otherwise(day)).to_series()


def _from_serials(text: pl.Series) -> pl.Series:
    numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    is_serial = numbers.is_between(LEAST_SERIAL, GREATEST_SERIAL).fill_null(False)
    serials = numbers.set(~is_serial, None).cast(pl.Int32)
    return (serials - SERIAL_OF_1970).cast(pl.Date)


def _normalised(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).str.normalize("NFKC").str.strip_chars().str.to_lowercase()


def _match(text: pl.Series, patterns: Sequence[str]) -> pl.DataFrame:
    """Each cell's `date`, by the first pattern that makes one, and whether its year `is_short`."""
    dates = pl.repeat(None, len(text), dtype=pl.Date, eager=True)
    is_short = pl.repeat(False, len(text), eager=True)
    for pattern in patterns:
        if not dates.has_nulls():
            break
        parts = text.str.extract_groups(f"^{_ANY_WEEKDAY}{pattern}{_ANY_TIME}$").struct.unnest()
        if parts["y"].count():
            is_short = is_short.zip_with(dates.is_not_null(), parts["y"].str.len_bytes() == 2)
            dates = dates.fill_null(_from_parts(parts))
    return pl.DataFrame({"date": dates, "is_short": is_short.fill_null(False)})


def _from_parts(parts: pl.DataFrame) -> pl.Series:
    """The dates of the text columns y, m and d, with null for a day that the calendar lacks."""
    year = pl.col("y").cast(pl.Int32)
    # A short year gets 2000 for now, since only then is 29/02/00 a date.
    full_year = pl.when(year >= 100).then(year).otherwise(2000 + year)
    month_numbers = {name: str(number) for number, name in enumerate(MONTHS, start=1)}
    month = pl.col("m").replace(month_numbers)
    iso = pl.concat_str(full_year, month, pl.col("d"), separator="-")
    return parts.select(iso.str.to_date("%Y-%m-%d", strict=False)).to_series()
