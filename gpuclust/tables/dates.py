"""Dates as people write them. The order of day and month is settled once for a whole column."""

from collections.abc import Sequence
from datetime import date, timedelta

import polars as pl

from gpuclust.tables.arguments import setting
from gpuclust.tables.numbers import even_sample

EPOCH = date(1970, 1, 1)
ORDERS = ("dmy", "mdy", "ymd")

# The patterns see lower-case text, and capture the year, month and day as y, m and d.
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH_NAME = rf"(?<m>{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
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

# A spreadsheet stores a date as a serial number: the days from 1899-12-30.
_SERIAL_OF_1970 = 25_569
_LEAST_SERIAL = 20_000  # in 1954
_GREATEST_SERIAL = 80_000  # in 2119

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
    text = text.filter(text.str.contains("[0-9]"))
    dates = _match(text, [*_UNAMBIGUOUS, *_IN_ORDER.values()])
    return dates.count() > MOSTLY_DATES * len(text)


def find_order(cells: pl.Series, fallback: str | None = None) -> str | None:
    """The order, of `ORDERS`, that makes dates of cells such as 03/04/2024. None if there are none.

    Raises:
        ValueError: The cells fit several orders, and `fallback` is not among them.
    """
    if cells.dtype != pl.String:
        return None
    text = _normalised(cells.unique(maintain_order=True).drop_nulls())
    dates_in = {order: _match(text, [pattern]) for order, pattern in _IN_ORDER.items()}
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
            raise ValueError(
                f"In column {cells.name!r}, {text[cell]!r} could mean {dates_in[order][cell]} or "
                f"{dates_in[rival][cell]}. Pass {setting(date_order=order)} for the first, or "
                f"{setting(date_order=rival)} for the second."
            )
    return order


def _has_few_years(dates: pl.Series) -> bool:
    """Real dates have fewer years than days of the month. 15-01-24 read year first does not."""
    return dates.dt.year().n_unique() < dates.dt.day().n_unique()


def parse_dates(cells: pl.Series, order: str | None) -> pl.Series:
    """Read a column as calendar days, with null for whatever is not one. Times are left off.

    A spreadsheet's serial numbers count as dates here, though not in `holds_dates`.
    """
    if cells.dtype in (pl.Date, pl.Datetime):
        return cells.dt.date()
    patterns = list(_UNAMBIGUOUS)
    if order:
        patterns.append(_IN_ORDER[order])
    # Dates repeat, so each spelling is read once.
    cells = cells.cast(pl.String)
    spellings = cells.drop_nulls().unique()
    text = _normalised(spellings)
    dates = _match(text, patterns).fill_null(_from_serials(text))
    return cells.replace_strict(spellings, dates, default=None, return_dtype=pl.Date)


def _from_serials(text: pl.Series) -> pl.Series:
    numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    is_serial = numbers.is_between(_LEAST_SERIAL, _GREATEST_SERIAL).fill_null(False)
    serials = numbers.set(~is_serial, None).cast(pl.Int32)
    return (serials - _SERIAL_OF_1970).cast(pl.Date)


def _normalised(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).str.normalize("NFKC").str.strip_chars().str.to_lowercase()


def _match(text: pl.Series, patterns: Sequence[str]) -> pl.Series:
    """Each cell's date by the first pattern that makes a day of the calendar from it."""
    dates = pl.repeat(None, len(text), dtype=pl.Date, eager=True)
    for pattern in patterns:
        if not dates.has_nulls():
            break
        parts = text.str.extract_groups(f"^{_ANY_WEEKDAY}{pattern}{_ANY_TIME}$").struct.unnest()
        if parts["y"].count():
            dates = dates.fill_null(_from_parts(parts))
    return dates


def _from_parts(parts: pl.DataFrame) -> pl.Series:
    """The dates of the text columns y, m and d, with null for a day that the calendar lacks."""
    year = pl.col("y").cast(pl.Int32)
    # Two-digit years follow POSIX: 69 is 1969, and 68 is 2068.
    century = pl.when(year >= 100).then(0).when(year >= 69).then(1900).otherwise(2000)
    month_numbers = {name: str(number) for number, name in enumerate(_MONTHS, start=1)}
    month = pl.col("m").replace(month_numbers)
    iso = pl.concat_str(year + century, month, pl.col("d"), separator="-")
    return parts.select(iso.str.to_date("%Y-%m-%d", strict=False)).to_series()
