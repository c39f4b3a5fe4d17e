"""Reading a log of transactions."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.reading.columns import NO_CODE, positions_among, tidy
from gpuclust.segmentation.reading.reader import ColumnReader
from gpuclust.storage.schema import Summary
from gpuclust.tables.arguments import argument
from gpuclust.tables.dates import day_of
from gpuclust.tables.judge.times import are_unix_times
from gpuclust.tables.numbers import even_sample, is_missing
from gpuclust.tables.table import Table, check_not_merged
from gpuclust.tables.text import count

SECONDS_IN_DAY = 86_400
UNIX_TIMES = range(10**8, 10**10)  # in seconds, from 1973 to 2286
UNIX_UNITS = (1, 10**3, 10**6, 10**9)  # from seconds to nanoseconds


@dataclass(frozen=True)
class Log:
    """The transactions that have a customer, a day and an amount.

    Attributes:
        lines: `customer`, `day` (from 1970), `amount`, `invoice`, and `row`, the index in `table`.
            `with_values` adds a column for each summary, under its `values_name`.
    """

    table: Table
    lines: pl.DataFrame

    @property
    def first_day(self) -> date:
        return day_of(self.lines["day"].to_numpy().min())

    @property
    def last_day(self) -> date:
        return day_of(self.lines["day"].to_numpy().max())

    def with_invoices(self, name: str | None) -> "Log":
        """This log, with the invoices of this column, if there is one."""
        if name is None:
            return self
        invoices = tidy(self.table.cells[name]).gather(self.lines["row"])
        return replace(self, lines=self.lines.with_columns(invoice=invoices))

    def with_values(self, reader: ColumnReader, summaries: list[Summary]) -> "Log":
        """This log, with the values that these summaries are made from."""
        values = [
            _read_values(reader, summary).gather(self.lines["row"]).alias(values_name(summary))
            for summary in summaries
            if summary.names
        ]
        return replace(self, lines=self.lines.with_columns(values))

    def preceded_by(self, history: "Log") -> "Log":
        """This log, with what the history holds from before its first day."""
        before = history.lines.filter(pl.col("day") < self.lines["day"].min())
        no_row = pl.lit(None, dtype=self.lines["row"].dtype)
        parts = [before.with_columns(row=no_row), self.lines]
        return replace(self, lines=pl.concat(parts, how="diagonal_relaxed"))

    def count_lacking(self, history: "Log") -> int:
        """The history's transactions from this log's first day on that this log does not have."""
        overlap = history.lines.filter(pl.col("day") >= self.lines["day"].min())
        return overlap.join(self.lines, on=["customer", "day"], how="anti").height


def values_name(summary: Summary) -> str:
    """The name of a summary's values among a log's lines, which is never `amount` or `day`."""
    return f"values of {summary.names[0]}"


def _read_values(reader: ColumnReader, summary: Summary) -> pl.Series:
    """For each row, a number, a position among the summary's categories, or the cell as it is."""
    if summary.how == "last":
        return reader.column(summary.column, "category").cells
    if summary.how in ("shares", "ever"):
        own = reader.column(summary.column, "category").categories()
        positions = np.append(positions_among(own.names, summary.categories), NO_CODE)
        return pl.Series(positions[own.codes], dtype=pl.Int16)  # a blank's NO_CODE picks the last
    if summary.how == "sum":
        check_not_merged(reader.table, [summary.column])
    numbers = reader.checked_numbers(reader.column(summary.column, "number"))
    return pl.Series(numbers, nan_to_null=True)


def as_date(as_of: date | str) -> date:
    """A date, or its ISO spelling, without a time of day."""
    try:
        return date.fromisoformat(str(as_of)[: len("2024-12-31")])
    except ValueError:
        raise ValueError(
            f"{argument('as_of')} must be a date such as 2024-12-31; got {as_of!r}."
        ) from None


def read_log(
    reader: ColumnReader, customer: str, day: str, amount: list[str], anonymous: list[str]
) -> Log:
    """Read the named columns, with a note on the rows that lack one.

    `anonymous` has the IDs, in lower case, that stand for no one customer.
    """
    cells = reader.table.cells
    check_not_merged(reader.table, amount)
    factors = [reader.checked_numbers(reader.column(name, "number")) for name in amount]
    keys = customer_keys(cells[customer])
    if anonymous:
        keys = keys.set(keys.str.to_lowercase().is_in(anonymous).fill_null(False), None)
    lines = pl.DataFrame(
        {
            "customer": keys,
            "day": pl.Series(read_days(reader, day), nan_to_null=True).cast(pl.Int32),
            "amount": pl.Series(np.prod(factors, axis=0), nan_to_null=True),
        }
    )
    lines = lines.with_columns(invoice=pl.lit(None, pl.String)).with_row_index("row")

    users_names = {"customer": customer, "day": day, "amount": " or ".join(amount)}
    for column, users_name in users_names.items():
        if lines[column].has_nulls():
            lacking = lines["row"].filter(lines[column].is_null())
            share = len(lacking) / cells.height
            reader.notes.append(
                f"Left out {count(len(lacking), 'transaction')} ({share:.1%}) with no "
                f"{users_name}, from row {reader.table.row_numbers[lacking[0]]}."
            )
            lines = lines.drop_nulls(column)
    if lines.is_empty():
        raise ValueError("No transaction has a customer, a date and an amount.")
    return Log(reader.table, lines)


def holds_unix_times(cells: pl.Series) -> bool:
    """Whether a column counts seconds, or their thousandths and so on, from 1970."""
    if cells.dtype != pl.String and not cells.dtype.is_numeric():
        return False
    sample = even_sample(cells.drop_nulls()).cast(pl.Float64, strict=False)
    return len(sample) > 0 and are_unix_times(sample.to_numpy())


def read_days(reader: ColumnReader, name: str) -> Array:
    """Each transaction's day from 1970, or NaN. A Unix time gives its day in UTC."""
    if not holds_unix_times(reader.table.cells[name]):
        return reader.checked_numbers(reader.column(name, "date"))
    times = reader.checked_numbers(reader.column(name, "number"))
    days = np.full(len(times), np.nan)
    for unit in UNIX_UNITS:
        fits = (times >= UNIX_TIMES.start * unit) & (times < UNIX_TIMES.stop * unit)
        days[fits] = times[fits] // (SECONDS_IN_DAY * unit)
    return days


def customer_keys(cells: pl.Series) -> pl.Series:
    """IDs in the form in which they are compared, and null where there is none."""
    keys = tidy(cells)
    return keys.set(is_missing(keys), None)
