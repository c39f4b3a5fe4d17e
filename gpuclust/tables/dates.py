"""Dates as people write them. The order of day and month is settled once for a whole column."""

from datetime import date, timedelta

import polars as pl

from gpuclust.tables.numbers import spread

EPOCH = date(1970, 1, 1)
ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?<m>{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY = r"(?<d>[0-9]{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?<y>[1-9][0-9]{3}|[0-9]{2})"
_MARK = r"(?:[-/]|\. ?)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_TIME = r"\.?(?:(?:[ t:]|, | at )\s*(?:[上下]午 ?)?[0-9]{1,2}[:.h时][0-9]{2}.*)?"
_UNAMBIGUOUS = (
    rf"(?<y>[1-9][0-9]{{3}})(?:{_MARK}|年 ?)"
    rf"(?<m>[0-9]{{1,2}})(?:{_MARK}|月 ?)(?<d>[0-9]{{1,2}})日?",
    r"(?<y>(?:19|20)[0-9]{2})(?<m>[0-9]{2})(?<d>[0-9]{2})(?:\.0+)?",
    rf"{_DAY}\.?[- /]?{_MONTH},?[- /]?{_YEAR}",
    rf"{_MONTH}[- /]{_DAY},?[- /]{_YEAR}",
)
_IN_ORDER = {
    "dmy": rf"(?<d>[0-9]{{1,2}}){_MARK}(?<m>[0-9]{{1,2}}){_MARK}{_YEAR}",
    "mdy": rf"(?<m>[0-9]{{1,2}}){_MARK}(?<d>[0-9]{{1,2}}){_MARK}{_YEAR}",
    "ymd": rf"(?<y>[0-9]{{2}}){_MARK}(?<m>[0-9]{{1,2}}){_MARK}(?<d>[0-9]{{1,2}})",
}
_SERIAL_OF_1970 = 25569  # a spreadsheet counts days from 1899-12-30
_SERIALS = (20_000, 80_000)  # the years 1954 to 2119
_RECENT_SERIALS = (32_874, 51_136)


def day_of(days: float) -> date:
    """The date so many days from 1970."""
    return EPOCH + timedelta(days=int(days))


def recent_serials(low: float, high: float) -> tuple[date, date] | None:
    """The days that these numbers are in a spreadsheet, if both are from 1990 to 2039."""
    if not _RECENT_SERIALS[0] <= low <= high < _RECENT_SERIALS[1]:
        return None
    return day_of(low - _SERIAL_OF_1970), day_of(high - _SERIAL_OF_1970)


def holds_dates(cells: pl.Series) -> bool:
    """Whether most of a column's values are written as dates, judged on an even sample."""
    if cells.dtype in (pl.Date, pl.Datetime):
        return True
    if not (cells.dtype == pl.String or cells.dtype.is_numeric()):
        return False
    sample = spread(cells.drop_nulls())
    # Of plain numbers, only those such as 20240403 are dates, so most columns need no pattern.
    if 2 * (sample.cast(pl.Float64, strict=False) < 19_000_000).sum() > len(sample):
        return False
    text = _tidy(sample)
    text = text.filter(text.str.contains("[0-9]"))
    found = _first_match(text, (*_UNAMBIGUOUS, *_IN_ORDER.values()))
    return found.count() > 0.9 * len(text)


def find_order(cells: pl.Series, fallback: str | None = None) -> str | None:
    """The order, of `ORDERS`, that makes dates of cells such as 03/04/2024. None if there are none.

    Raises:
        ValueError: The cells fit several orders, and `fallback` is not among them.
    """
    if cells.dtype != pl.String:
        return None
    text = _tidy(cells.unique(maintain_order=True).drop_nulls())
    readings = {order: _first_match(text, (pattern,)) for order, pattern in _IN_ORDER.items()}
    most = max(dates.count() for dates in readings.values())
    if not most:
        return None
    fitting = [order for order, dates in readings.items() if dates.count() == most]
    if fallback in fitting:
        return fallback
    if len(fitting) > 1 and fitting[-1] == "ymd":
        # 24-01-15: a column has no more years than days of the month.
        year_first = readings["ymd"].dt
        if year_first.year().n_unique() >= year_first.day().n_unique():
            fitting.pop()
    for other in fitting[1:]:
        first, second = readings[fitting[0]], readings[other]
        if len(differing := (first != second).arg_true()):
            at = differing[0]
            raise ValueError(
                f"In column {cells.name!r}, {text[at]!r} could mean {first[at]} or {second[at]}. "
                f"Pass --date-order {fitting[0]} for the first, or --date-order {other} for the "
                "second."
            )
    return fitting[0]


def parse_dates(cells: pl.Series, order: str | None) -> pl.Series:
    """Read a column as calendar days, with null for whatever is not one. Times are left off.

    A spreadsheet's serial numbers count as dates here, though not in `holds_dates`.
    """
    if cells.dtype in (pl.Date, pl.Datetime):
        return cells.dt.date()
    cells = cells.cast(pl.String)
    distinct = cells.drop_nulls().unique()
    text = _tidy(distinct)
    dates = _first_match(text, (*_UNAMBIGUOUS, *([_IN_ORDER[order]] if order else [])))
    number = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    serial = number.set(~number.is_between(*_SERIALS).fill_null(False), None)
    dates = dates.fill_null((serial.cast(pl.Int32) - _SERIAL_OF_1970).cast(pl.Date))
    return cells.replace_strict(distinct, dates, default=None, return_dtype=pl.Date)


def _tidy(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).str.normalize("NFKC").str.strip_chars().str.to_lowercase()


def _first_match(text: pl.Series, patterns: tuple[str, ...]) -> pl.Series:
    """Each cell's date by the first pattern that makes a day of the calendar from it."""
    year = pl.col("y").cast(pl.Int32)
    # Two-digit years follow POSIX: 69 is 1969, and 68 is 2068.
    century = pl.when(year >= 100).then(0).when(year >= 69).then(1900).otherwise(2000)
    month = pl.col("m").replace({name: str(n) for n, name in enumerate(_MONTHS, start=1)})
    spelled = pl.concat_str(year + century, month, pl.col("d"), separator="-")
    dates = pl.repeat(None, len(text), dtype=pl.Date, eager=True)
    for pattern in patterns:
        if not dates.has_nulls():
            break
        parts = text.str.extract_groups(f"^{_WEEKDAY}{pattern}{_TIME}$").struct.unnest()
        if parts["y"].count():
            found = parts.select(spelled.str.to_date("%Y-%m-%d", strict=False)).to_series()
            dates = dates.fill_null(found)
    return dates
