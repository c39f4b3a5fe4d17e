"""Reading a log of transactions, and planning how `customers` will summarise it."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl

from gpuclust.segmentation.options import Options
from gpuclust.segmentation.reading import headings
from gpuclust.segmentation.reading.columns import tidy
from gpuclust.segmentation.reading.reader import ColumnReader
from gpuclust.storage.schema import Purchases
from gpuclust.tables.arguments import argument
from gpuclust.tables.dates import day_of
from gpuclust.tables.headings import folded
from gpuclust.tables.numbers import is_missing
from gpuclust.tables.table import Table
from gpuclust.tables.text import count

# A column describes the customer, not the purchase, if it has one value for this share of the
# customers who have several rows.
_CONSTANT_SHARE = 0.95


@dataclass(frozen=True)
class Log:
    """The transactions that have a customer, a day and an amount.

    Attributes:
        lines: `customer`, `day` (from 1970), `amount`, `invoice`, and `row`, the index in `table`.
    """

    table: Table
    lines: pl.DataFrame

    @property
    def first_day(self) -> date:
        return day_of(self.lines["day"].to_numpy().min())

    @property
    def last_day(self) -> date:
        return day_of(self.lines["day"].to_numpy().max())

    def preceded_by(self, history: "Log") -> "Log":
        """This log, with what the history holds from before its first day."""
        before = history.lines.filter(pl.col("day") < self.lines["day"].min())
        no_row = pl.lit(None, dtype=self.lines["row"].dtype)
        return replace(self, lines=pl.concat([before.with_columns(row=no_row), self.lines]))

    def count_lacking(self, history: "Log") -> int:
        """The history's transactions from this log's first day on that this log does not have."""
        overlap = history.lines.filter(pl.col("day") >= self.lines["day"].min())
        return overlap.join(self.lines, on=["customer", "day"], how="anti").height


def plan_purchases(reader: ColumnReader, options: Options) -> tuple[Purchases, Log]:
    """Read the log that the options describe, and fix its reference date and window."""
    factors = _factors_of_amount(options)
    if not (options.customer and options.date and factors):
        raise ValueError(
            f"Transactions need {argument('customer')}, {argument('date')}, and either "
            f"{argument('amount')} or both {argument('quantity')} and {argument('price')}."
        )
    customer = reader.find_one(options.customer, "customer")
    day = reader.find_one(options.date, "date")
    amount = [reader.find_one(str(item), option) for option, item in factors.items()]
    others = [name for name in reader.table.cells.columns if name not in (customer, day, *amount)]
    if options.invoice is None:
        invoice = headings.first_that_says(headings.INVOICE, others)
    else:
        invoice = reader.find_one(options.invoice, "invoice")
    log = read_log(reader, customer, day, amount, invoice)

    as_of = log.last_day if options.as_of is None else as_date(options.as_of)
    days_covered = max((as_of - log.first_day).days + 1, 1)
    plan = Purchases(
        customer=customer,
        date=day,
        amount=amount,
        invoice=invoice,
        carried=_columns_to_carry(log, [name for name in others if name != invoice], options),
        window_days=min(options.window or days_covered, days_covered),
        as_of=as_of,
        last_date=log.last_day,
    )
    return plan, log


def _factors_of_amount(options: Options) -> dict[str, str]:
    """The columns whose product is the amount, by option. Empty if the options do not add up."""
    offered = {"amount": options.amount, "quantity": options.quantity, "price": options.price}
    given = {option: item for option, item in offered.items() if item is not None}
    return given if list(given) in (["amount"], ["quantity", "price"]) else {}


def as_date(as_of: date | str) -> date:
    """A date, or its ISO spelling, without a time of day."""
    try:
        return date.fromisoformat(str(as_of)[: len("2024-12-31")])
    except ValueError:
        raise ValueError(
            f"{argument('as_of')} must be a date such as 2024-12-31; got {as_of!r}."
        ) from None


def read_log(
    reader: ColumnReader, customer: str, day: str, amount: list[str], invoice: str | None
) -> Log:
    """Read the named columns, with a note on the rows that lack one."""
    cells = reader.table.cells
    factors = [reader.checked_numbers(reader.column(name, "number")) for name in amount]
    days = reader.checked_numbers(reader.column(day, "date"))
    lines = pl.DataFrame(
        {
            "customer": customer_keys(cells[customer]),
            "day": pl.Series(days, nan_to_null=True).cast(pl.Int32),
            "amount": pl.Series(np.prod(factors, axis=0), nan_to_null=True),
            "invoice": tidy(cells[invoice]) if invoice else None,
        }
    )
    lines = lines.with_columns(pl.col("invoice").cast(pl.String)).with_row_index("row")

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


def customer_keys(cells: pl.Series) -> pl.Series:
    """IDs in the form in which they are compared, and null where there is none."""
    keys = tidy(cells)
    return keys.set(is_missing(keys), None)


def _columns_to_carry(log: Log, names: list[str], options: Options) -> list[str]:
    """The columns that options name, and those that describe the customer, such as a country."""
    asked_for: set[str] = set()
    for listed in (options.features, options.describe, options.outcome, options.categories):
        items = listed.split(",") if isinstance(listed, str) else listed or ()
        asked_for.update(map(folded, items))
    repeat_lines = log.lines.filter(pl.len().over("customer") > 1)

    def describes_customer(name: str) -> bool:
        cells = log.table.cells[name].gather(repeat_lines["row"])
        pairs = pl.DataFrame({"customer": repeat_lines["customer"], "cell": cells})
        is_constant = pairs.group_by("customer").agg(pl.n_unique("cell"))["cell"] == 1
        return is_constant.sum() >= _CONSTANT_SHARE * len(is_constant)

    return [name for name in names if folded(name) in asked_for or describes_customer(name)]
