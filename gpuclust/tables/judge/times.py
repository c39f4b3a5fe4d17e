"""Signs that numbers are points in time. `numbers` are a column's, without the missing ones."""

from datetime import date, timedelta

import numpy as np

from gpuclust.tables.judge.verdict import Floats

# A spreadsheet stores a date as a serial number: the days from this one.
DAY_ZERO = date(1899, 12, 30)
_UNIX_2000 = 946_684_800  # in seconds
_UNIX_2035 = 2_051_222_400
_UNIX_UNITS = (1, 1e3, 1e6, 1e9)  # seconds to nanoseconds
_SECONDS_PER_DAY = 86_400
_MOSTLY = 0.9  # the others may be placeholders, such as 0 and 99991231


def day_of_serial(serial: float) -> date:
    """The day that a spreadsheet shows for this number."""
    return DAY_ZERO + timedelta(days=int(serial))


def are_serial_dates(numbers: Floats, first_year: int, last_year: int) -> bool:
    """Whether a spreadsheet would show nearly all of them as days of these years."""
    low = (date(first_year, 1, 1) - DAY_ZERO).days
    high = (date(last_year + 1, 1, 1) - DAY_ZERO).days
    return _mostly_between(numbers, low, high)


def are_written_dates(numbers: Floats) -> bool:
    """Whether nearly all are days written like 20240403."""
    if not _mostly_between(numbers, 1900_01_01, 2101_01_01):
        return False
    month = numbers // 100 % 100
    day = numbers % 100
    is_day = (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    return bool(is_day.mean() > _MOSTLY)


def are_written_months(numbers: Floats) -> bool:
    """Whether nearly all are months written like 202403."""
    return are_written_dates(100 * numbers + 1)


def are_unix_times(numbers: Floats) -> bool:
    """Whether nearly all are times of this century, counted from 1970 in one of the usual units."""
    return any(
        _mostly_between(numbers, _UNIX_2000 * unit, _UNIX_2035 * unit) for unit in _UNIX_UNITS
    )


def have_times_of_day(serials: Floats) -> bool:
    """Whether their fractions are whole seconds, and not just the cents of sums of money."""

    def are_whole(numbers: Floats) -> bool:
        return bool(np.abs(numbers - np.round(numbers)).max() < 0.01)

    return are_whole(serials * _SECONDS_PER_DAY) and not are_whole(100 * serials)


def _mostly_between(numbers: Floats, low: float, high: float) -> bool:
    return bool(np.mean((low <= numbers) & (numbers < high)) > _MOSTLY)
