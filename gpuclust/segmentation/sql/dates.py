"""Reading dates in SQL, as `tables.dates` does. The two databases share no function for dates."""

from dataclasses import dataclass
from datetime import date

from gpuclust.segmentation.reading.transactions import SECONDS_IN_DAY, UNIX_TIMES, UNIX_UNITS
from gpuclust.segmentation.sql.syntax import (
    DIGITS,
    Query,
    case,
    is_digits,
    one_of,
    quoted_text,
    replaced,
    unchanged,
)
from gpuclust.tables.calendar_days import (
    FAR_APART,
    LIKELY_PLACEHOLDERS,
    PLACEHOLDERS,
    REAL_YEARS,
)
from gpuclust.tables.dates import (
    EPOCH,
    GREATEST_SERIAL,
    LEAST_SERIAL,
    MONTHS,
    SERIAL_OF_1970,
)

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_TO_SPACES = dict.fromkeys(["-", "/", ".", ",", "年", "月", "日"], " ") | {"   ": " ", "  ": " "}
_WORDS = ("word1", "word2", "word3")
_DAYS_TO_1970 = 719_468  # from 1 March of the year 0


@dataclass(frozen=True)
class Calendar:
    """How a column's dates are read.

    Attributes:
        order: That of day, month and year in cells such as 03/04/24, if it had any.
        first_day, last_day: Roughly where the model's own dates lay, from 1970. They settle
            whether 1970-01-01 is a day or a placeholder.
        last_year: That of the hundred from which years of two digits are taken.
        takes_unix_times: Whether it dates the transactions of a log.
    """

    order: str | None
    first_day: float
    last_day: float
    last_year: int
    takes_unix_times: bool = False


def add_days(query: Query, source: str, column: str, calendar: Calendar) -> str:
    """Add the steps that give each distinct `cell` of a column of text its `days` from 1970."""
    step = query.select(
        "date_cells",
        "Each spelling of a date once, with spaces between its parts.",
        {"cell": column, "rest": f"{replaced(f'lower({column})', _TO_SPACES)} || '    '"},
        f"FROM {source}",
        f"GROUP BY {column}",
    )
    after_word = "substr(rest, instr(rest, ' ') + 1)"
    word = "substr(rest, 1, instr(rest, ' ') - 1)"
    has_weekday = f"substr(rest, 1, 3) IN {one_of(_WEEKDAYS)}"
    leading_digits = f"substr(rest, 1, length(rest) - length(ltrim(rest, {DIGITS})))"
    from_month = f"ltrim(rest, {DIGITS})"
    is_joined = f"rest GLOB '[0-9]*' AND {from_month} GLOB '[a-z][a-z][a-z][0-9]*'"
    parts = [leading_digits, f"substr({from_month}, 1, 3)", f"substr({from_month}, 4)"]
    forms = [(has_weekday, after_word), (is_joined, " || ' ' || ".join(parts))]
    steps = {
        "date_text": ("Without a weekday, and with 03apr24 parted.", {"rest": case(forms, "rest")}),
        "date_word": ("The first part.", {"word1": word, "rest": after_word}),
        "date_words": ("The second.", unchanged("word1") | {"word2": word, "rest": after_word}),
        "date_parts": ("The third.", unchanged("word1", "word2") | {"word3": leading_digits}),
        "date_fields": ("Which part is which.", _fields(calendar.order) | _counted_days(calendar)),
        "date_numbers": ("As numbers.", _numbers(calendar) | unchanged("counted")),
        "date_days": ("Days from 1970.", {"days": f"coalesce(counted, {_days_of_fields()})"}),
    }
    for name, (comment, columns) in steps.items():
        step = query.select(name, comment, unchanged("cell") | columns, f"FROM {step}")
    comment = "Without placeholders such as 1900-01-01."
    return query.lookup("dates", comment, "cell", {"days": _real_days(calendar)}, f"FROM {step}")


def _fields(order: str | None) -> dict[str, str]:
    """The year `y`, month `m` and day `d`, as text."""
    packed = ("substr(word1, 1, 4)", "substr(word1, 5, 2)", "substr(word1, 7, 2)")  # 20240403
    forms = [
        ("word1 GLOB '[a-z]*'", "mdy", _WORDS),
        ("length(word1) = 8", "ymd", packed),
        ("word1 GLOB '[0-9][0-9][0-9][0-9]'", "ymd", _WORDS),
        ("word2 GLOB '[a-z]*'", "dmy", _WORDS),
    ]
    return {
        field: case(
            [(condition, parts[own_order.index(field)]) for condition, own_order, parts in forms],
            _WORDS[order.index(field)] if order else None,
        )
        for field in "ymd"
    }


def _counted_days(calendar: Calendar) -> dict[str, str]:
    """The day of a cell that is one number: a spreadsheet's serial number, or a Unix time."""
    number = "CAST(word1 AS DOUBLE)"
    branches = [
        (f"NOT {is_digits('word1')} OR word3 <> ''", "NULL"),
        (f"{number} BETWEEN {LEAST_SERIAL} AND {GREATEST_SERIAL}", f"{number} - {SERIAL_OF_1970}"),
    ]
    for unit in UNIX_UNITS if calendar.takes_unix_times else ():
        seconds = f"{number} / {unit}"
        fits = f"{seconds} BETWEEN {UNIX_TIMES[0]} AND {UNIX_TIMES[-1]}"
        branches.append((fits, f"floor({seconds} / {SECONDS_IN_DAY})"))
    return {"counted": case(branches)}


def _numbers(calendar: Calendar) -> dict[str, str]:
    first_year = calendar.last_year - 99
    short_year = f"{first_year} + (CAST(y AS INTEGER) + {100 - first_year % 100}) % 100"
    years = [
        ("y GLOB '[1-9][0-9][0-9][0-9]'", "CAST(y AS INTEGER)"),
        ("y GLOB '[0-9][0-9]'", short_year),
    ]
    months = [(quoted_text(name), str(number)) for number, name in enumerate(MONTHS, start=1)]
    return {
        "y": case(years),
        "m": case(months, _small_number("m"), of="substr(m, 1, 3)"),
        "d": _small_number("rtrim(d, 'stndrh')"),  # 1st, 2nd, 3rd, 4th
    }


def _small_number(text: str) -> str:
    return case([(f"{is_digits(text)} AND length({text}) <= 2", f"CAST({text} AS INTEGER)")])


def _days_of_fields() -> str:
    """Years start in March here, which puts the leap day last."""
    is_leap = "y % 4 = 0 AND (y % 100 <> 0 OR y % 400 = 0)"
    month_length = (
        f"CASE WHEN m IN (4, 6, 9, 11) THEN 30 WHEN m <> 2 THEN 31 WHEN {is_leap} THEN 29 "
        "ELSE 28 END"
    )
    exists = (
        f"y BETWEEN {REAL_YEARS[0]} AND {REAL_YEARS[-1]} AND m BETWEEN 1 AND 12\n"
        f"        AND d BETWEEN 1 AND {month_length}\n       "
    )
    year = "(y - CAST(m < 3 AS INTEGER))"
    leap_days = f"floor({year} / 4e0) - floor({year} / 100e0) + floor({year} / 400e0)"
    day_of_year = "floor((153 * ((m + 9) % 12) + 2) / 5e0) + d - 1"
    return case(
        [(exists, f"365 * {year} + {day_of_year} - {_DAYS_TO_1970}\n        + {leap_days}")]
    )


def _real_days(calendar: Calendar) -> str:
    margin = max(FAR_APART.days, (calendar.last_day - calendar.first_day) / 2)
    placeholders = list(map(days_from_1970, PLACEHOLDERS))
    for day in map(days_from_1970, LIKELY_PLACEHOLDERS):
        if not calendar.first_day - margin <= day <= calendar.last_day + margin:
            placeholders.append(day)
    return case([(f"days NOT IN ({', '.join(map(str, sorted(placeholders)))})", "days")])


def days_from_1970(day: date) -> int:
    """The number that stands for a day in the query."""
    return (day - EPOCH).days
