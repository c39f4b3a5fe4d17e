"""Signs that a table with dates is a log, and which of its columns names the customer.

A column that is called so settles it. Otherwise the values decide, and a heading can only rule a
column out. The danger is a table of customers with a date of joining and a column of shops or ages,
so the less a column looks like IDs, the narrower the table must be: a log has few measurements.
"""

import re
from enum import IntEnum

import numpy as np
import polars as pl

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.reading import headings
from gpuclust.segmentation.reading.invoices import invoice_by_values, lines_of_some_customers
from gpuclust.segmentation.reading.reader import ColumnReader
from gpuclust.segmentation.reading.transactions import holds_unix_times
from gpuclust.tables.dates import parse_dates
from gpuclust.tables.headings import QUANTITY, names_an_identifier, says
from gpuclust.tables.judge.identifiers import are_evenly_spread, could_be_codes
from gpuclust.tables.judge.verdict import LEADING_ZERO

MANY_REPEATS = 0.1  # of the rows

_FEWEST_NAMED = 4  # a `Member` column with fewer values holds a status
_FEWEST_CUSTOMERS = 10
_FEWEST_BEYOND_CATEGORIES = 20  # a table may well have fewer jobs or towns
_MOST_MEASURES = 12  # even where invoices speak for a log
_MOSTLY = 0.9
_COLUMNS_OF_BARE_LOG = 3  # who, when and how much, in any order

_NO_CUSTOMERS = re.compile(
    r"\b(store|shop|branch|outlet|city|town|county|district|province|zip|zipcode|postcode|postal"
    r"|product|item|sku|stock|brand|model|campaign|agent|rep|manager|advisor|team|department|job"
    r"|occupation|profession|industry|school|language|nationality|source|referrer|site|station"
    r"|sensor|device|ticker|symbol|year|born|birth|recency|tenure|days|country|region|state)\b"
    r"|门店|分店|城市|商品|产品|职业|邮编"
)
_OF_A_PURCHASE = re.compile(r"^(txn|trx|tx|trans|sale|purchase|payment|line)\b|流水号|单号|交易号")
# What a person has one of. Where it changes from row to row, the rows are different people.
_OF_A_PERSON = re.compile(r"\b(age|gender|sex|income|salary|birth|born|dob)\b|年龄|性别|收入|生日")
_DATE_OF_A_PERSON = re.compile(
    r"\b(join|joined|sign ?up|signed|registered|registration|enrolled|opened|hired?|since|last"
    r"|first|birth|birthday|born|dob)\b|入会|注册|加入|开户|出生|生日|最近|最后"
)


class _Likeness(IntEnum):
    """How much a column that repeats looks like customers' IDs."""

    NONE = 0
    PLAIN = 1  # names, or numbers from 1
    CODES = 2  # C001, 10017, an email address


def date_columns(reader: ColumnReader) -> list[str]:
    """The columns of dates, the likeliest to date a purchase first."""
    verdicts = reader.verdicts
    dates = [
        name
        for name, verdict in verdicts.items()
        if verdict.meaning == "date"
        or (verdict.meaning == "time" and holds_unix_times(reader.table.cells[name]))
    ]
    return sorted(
        dates, key=lambda name: (says(_DATE_OF_A_PERSON, name), bool(verdicts[name].caveat))
    )


def measurement_columns(reader: ColumnReader) -> list[str]:
    """The columns of measurements."""
    return [name for name, verdict in reader.verdicts.items() if verdict.is_measurement]


def repeated_share(cells: pl.Series) -> float:
    """The share of the filled cells that repeat an earlier one."""
    filled = cells.drop_nulls()
    return 1 - filled.n_unique() / len(filled) if len(filled) else 0.0


def find_customer(reader: ColumnReader, dates: list[str]) -> str | None:
    """The column of customers, if the table is a log. `dates` are its `date_columns`."""
    cells = reader.table.cells
    named = [name for name in cells.columns if says(headings.CUSTOMER, name)]
    named = [name for name in named if cells[name].n_unique() >= _FEWEST_NAMED]
    if named:
        all_repeat = all(repeated_share(cells[name]) >= MANY_REPEATS for name in named)
        return named[0] if all_repeat else None
    if found := _customer_by_values(reader, dates):
        return found
    first = cells[:, 0]
    is_id = names_an_identifier(first.name) and not says(headings.CODES, first.name)
    return first.name if is_id and repeated_share(first) >= MANY_REPEATS else None


def _customer_by_values(reader: ColumnReader, dates: list[str]) -> str | None:
    """Of the columns that could be, one that has invoices, and then the most like IDs."""
    all_measures = measurement_columns(reader)
    if says(_DATE_OF_A_PERSON, dates[0]) or len(all_measures) > _MOST_MEASURES:
        return None
    cells = reader.table.cells
    has_row_ids = any(
        verdict.meaning == "identifier"
        and not says(headings.INVOICE, name)
        and not says(_OF_A_PURCHASE, name)
        and repeated_share(cells[name]) < MANY_REPEATS
        for name, verdict in reader.verdicts.items()
    )
    ranks = {}
    for name in cells.columns:
        likeness = _Likeness.NONE if name == dates[0] else _likeness(reader, name)
        measures = [other for other in all_measures if other != name]
        if not likeness or not measures:
            continue
        lines = _lines_by(cells[name], cells[dates[0]])
        if not _come_back(lines) or _mixes_people(cells, lines):
            continue
        others = [other for other in cells.columns if other != name]
        has_invoices = invoice_by_values(reader, lines, others) is not None
        if has_invoices or _is_shaped_like_log(cells, name, likeness, measures, has_row_ids):
            ranks[name] = (has_invoices, likeness)
    return max(ranks, key=ranks.__getitem__, default=None)


def _is_shaped_like_log(
    cells: pl.DataFrame, name: str, likeness: _Likeness, measures: list[str], has_row_ids: bool
) -> bool:
    """Whether the table is narrow enough for this column to be its customers.

    A column that numbers the rows counts against that, since it may hold the true customers' IDs.
    """
    repeats_much = repeated_share(cells[name]) >= 3 * MANY_REPEATS
    if likeness == _Likeness.CODES:
        return (len(measures) <= 3 and repeats_much) if has_row_ids else len(measures) <= 5
    precedes_amount = cells.get_column_index(name) < cells.get_column_index(measures[-1])
    is_in_place = precedes_amount or cells.width == _COLUMNS_OF_BARE_LOG
    could_be_categories = cells[name].n_unique() < _FEWEST_BEYOND_CATEGORIES and cells.width > 4
    is_narrow = len(measures) <= (1 if has_row_ids else 2)
    return is_narrow and repeats_much and is_in_place and not could_be_categories


def _likeness(reader: ColumnReader, name: str) -> _Likeness:
    verdict = reader.verdicts[name]
    # Five-digit IDs can be taken for a spreadsheet's dates, which is what the caveat says.
    if verdict.meaning not in ("identifier", "text", "measurement") and not verdict.caveat:
        return _Likeness.NONE
    if any(says(pattern, name) for pattern in (_NO_CUSTOMERS, QUANTITY, headings.CALENDAR)):
        return _Likeness.NONE
    cells = reader.table.cells[name].drop_nulls()
    distinct = cells.unique().cast(pl.String)
    is_mostly_filled = 2 * len(cells) > reader.table.cells.height
    if not (is_mostly_filled and _FEWEST_CUSTOMERS <= len(distinct) <= _MOSTLY * len(cells)):
        return _Likeness.NONE
    if verdict.holds_numbers and not distinct.str.contains(LEADING_ZERO).any():
        numbers = cells.cast(pl.Float64, strict=False).drop_nulls()
        return _likeness_of_numbers(numbers.to_numpy()) if len(numbers) else _Likeness.NONE
    codes = distinct.str.contains(r"^\s*\S*[0-9@]\S*\s*$") & ~distinct.str.contains(":")
    if codes.sum() >= _MOSTLY * len(distinct):
        return _Likeness.CODES
    return _Likeness.NONE if says(headings.CODES, name) else _Likeness.PLAIN


def _likeness_of_numbers(numbers: Array) -> _Likeness:
    """IDs are handed out evenly, whereas counts and sums thin out towards their largest."""
    distinct = np.unique(numbers)
    low, high = distinct[0], distinct[-1]
    are_years = 1900 <= low <= high <= 2100
    if are_years or not could_be_codes(distinct):
        return _Likeness.NONE
    if low >= 1e6 and high < 100 * low:
        return _Likeness.CODES
    thins_out = np.mean(numbers > high - (high - low) / 5) < 0.02
    if thins_out or not are_evenly_spread(distinct):
        return _Likeness.NONE
    if low >= 1000:
        return _Likeness.CODES
    is_dense = len(distinct) > (high - low) / 2
    return _Likeness.PLAIN if is_dense and low % 100 <= 3 else _Likeness.NONE


def _lines_by(customers: pl.Series, dates: pl.Series) -> pl.DataFrame:
    """Some of the rows as the lines of a log. Only whether two days are equal matters here."""
    lines = pl.DataFrame({"customer": customers, "day": dates}).with_row_index("row")
    lines = lines_of_some_customers(lines.drop_nulls())
    days = parse_dates(lines["day"], "dmy").fill_null(parse_dates(lines["day"], "mdy"))
    days = days.cast(pl.String).fill_null(lines["day"].cast(pl.String))
    return lines.with_columns(day=days.rank("dense"), amount=1)


def _come_back(lines: pl.DataFrame) -> bool:
    """Whether many of those with several rows have several days, as an invoice does not."""
    repeated = (
        lines.group_by("customer").agg(pl.len(), pl.n_unique("day")).filter(pl.col("len") > 1)
    )
    return (repeated["day"] > 1).sum() > repeated.height / 4


def _mixes_people(cells: pl.DataFrame, lines: pl.DataFrame) -> bool:
    """Whether a supposed customer has several ages, say, in most cases."""
    for name in cells.columns:
        if says(_OF_A_PERSON, name):
            values = lines.with_columns(value=cells[name].gather(lines["row"]))
            counts = values.group_by("customer").agg(pl.len(), pl.n_unique("value"))
            if 2 * (counts["value"] > 1).sum() > (counts["len"] > 1).sum():
                return True
    return False
