"""From a log of transactions to each customer's recency, frequency and monetary value."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl

from gpuclust.segmentation.options import Options
from gpuclust.segmentation.reading import headings
from gpuclust.segmentation.reading.columns import Reader, tidy
from gpuclust.storage.schema import Purchases
from gpuclust.tables.dates import EPOCH, day_of
from gpuclust.tables.headings import folded
from gpuclust.tables.numbers import is_missing
from gpuclust.tables.table import Table, unique_names
from gpuclust.tables.text import count

MEASURES = ("recency_days", "frequency", "monetary")

_STEADY = 0.95  # of the customers with several rows must have one value in a column to keep it
_DECIMALS = 6  # rounds away the last bits of a sum, which depend on the order of the rows


@dataclass(frozen=True)
class Log:
    """The transactions that have a customer, a day and an amount.

    Attributes:
        lines: `customer`, `day` (from 1970), `amount`, `invoice`, and `row`, the place in `table`.
    """

    table: Table
    lines: pl.DataFrame

    @property
    def span(self) -> tuple[date, date]:
        days = self.lines["day"].to_numpy()
        return day_of(days.min()), day_of(days.max())

    def after(self, earlier: "Log") -> "Log":
        """This log, preceded by what the earlier one holds from before its first day."""
        before = earlier.lines.filter(pl.col("day") < self.lines["day"].min())
        before = before.with_columns(row=pl.lit(None, dtype=self.lines["row"].dtype))
        return replace(self, lines=pl.concat([before, self.lines]))

    def lacks(self, earlier: "Log") -> int:
        """How many transactions of the earlier log are lost by `after`, since this one has none."""
        since = earlier.lines.filter(pl.col("day") >= self.lines["day"].min())
        return since.join(self.lines, on=["customer", "day"], how="anti").height


def as_date(given: date | str) -> date:
    """A date, or its ISO spelling, without a time of day."""
    try:
        return date.fromisoformat(str(given)[:10])
    except ValueError:
        raise ValueError(f"--as-of must be a date such as 2024-12-31; got {given!r}.") from None


def window_sentence(plan: Purchases, as_of: date) -> str:
    """What the three measures mean."""
    purchases = f"the purchases by {plan.invoice}" if plan.invoice else "the days with a purchase"
    return (
        f"As of {as_of}, over {count(plan.window_days, 'day')}: recency_days is the time since the "
        f"last purchase, frequency counts {purchases}, and monetary is the sum of "
        f"{' x '.join(plan.amount)}, net of returns."
    )


def plan_purchases(reader: Reader, options: Options) -> tuple[Purchases, Log]:
    """Read the log that the options describe, and fix its reference date and window."""
    parts = {"amount": options.amount, "quantity": options.quantity, "price": options.price}
    parts = {option: name for option, name in parts.items() if name is not None}
    if not (
        options.customer and options.date and list(parts) in (["amount"], ["quantity", "price"])
    ):
        raise ValueError(
            "Transactions need --customer, --date, and either --amount or both --quantity and "
            "--price."
        )
    customer, day = reader.find(options.customer, "customer"), reader.find(options.date, "date")
    amount = [reader.find(str(name), option) for option, name in parts.items()]
    others = [name for name in reader.table.cells.columns if name not in (customer, day, *amount)]
    invoice = headings.first_that_says(headings.INVOICE, others)
    if options.invoice is not None:
        invoice = reader.find(options.invoice, "invoice")
    log = read_log(reader, customer, day, amount, invoice)
    first, last = log.span
    as_of = last if options.as_of is None else as_date(options.as_of)
    plan = Purchases(
        customer=customer,
        date=day,
        amount=amount,
        invoice=invoice,
        carried=_carried(log, [name for name in others if name != invoice], options),
        window_days=max(min(options.window or date.max.toordinal(), (as_of - first).days + 1), 1),
        as_of=as_of,
        last_date=last,
    )
    return plan, log


def read_log(
    reader: Reader, customer: str, day: str, amount: list[str], invoice: str | None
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
    for column, name in (("customer", customer), ("day", day), ("amount", " or ".join(amount))):
        if lacking := lines[column].null_count():
            first = reader.table.row_numbers[lines.filter(pl.col(column).is_null())["row"][0]]
            reader.notes.append(
                f"Left out {count(lacking, 'transaction')} ({lacking / cells.height:.1%}) with no "
                f"{name}, from row {first}."
            )
            lines = lines.drop_nulls(column)
    if lines.is_empty():
        raise ValueError("No transaction has a customer, a date and an amount.")
    return Log(reader.table, lines)


def customer_keys(cells: pl.Series) -> pl.Series:
    """IDs in the form in which they are compared, and null where there is none."""
    keys = tidy(cells)
    return keys.set(is_missing(keys), None)


def summarise(log: Log, plan: Purchases, as_of: date, notes: list[str]) -> Table:
    """One row for each customer, in order of first appearance, from the window ending at `as_of`.

    A purchase is an invoice, or else a day, whose amounts add up to more than zero.
    """
    end = (as_of - EPOCH).days
    lines = log.lines.filter(pl.col("day") <= end)
    inside = pl.col("day") > end - plan.window_days
    window = lines.filter(inside)
    if window.is_empty():
        raise ValueError(
            f"No transaction lies in the {count(plan.window_days, 'day')} up to {as_of}: the file "
            f"runs from {log.span[0]} to {log.span[1]}."
        )
    purchases = window.group_by("customer", "day", "invoice").agg(pl.sum("amount").round(_DECIMALS))
    bought = pl.col("amount") > 0
    measures = purchases.group_by("customer").agg(
        recency_days=end - pl.col("day").filter(bought).max(),
        frequency=pl.coalesce("invoice", pl.col("day").cast(pl.String)).filter(bought).n_unique(),
        monetary=pl.sum("amount").round(_DECIMALS) + 0.0,
    )
    customers = lines.group_by("customer", maintain_order=True).agg(pl.last("row"))
    customers = customers.join(measures, on="customer", how="left", maintain_order="left")
    notes += _window_notes(log, lines.height, window, customers, as_of)
    customers = customers.with_columns(
        pl.col("recency_days").fill_null(plan.window_days).cast(pl.Int64),
        pl.col("frequency").fill_null(0).cast(pl.Int64),
        pl.col("monetary").fill_null(0.0),
    )
    source, last = log.table.cells, customers["row"]
    typed = source[plan.customer].gather(last)
    # A customer who is only in the history has no row here.
    columns = [typed.fill_null(customers["customer"].cast(typed.dtype, strict=False))]
    columns += customers.select(MEASURES).get_columns()
    columns += [source[name].gather(last) for name in plan.carried if name in source]
    cells = pl.DataFrame(dict(zip(unique_names(c.name for c in columns), columns, strict=True)))
    numbers = np.arange(2, cells.height + 2)
    return replace(log.table, cells=cells, row_numbers=numbers, header=tuple(cells.columns))


def _window_notes(
    log: Log, up_to: int, window: pl.DataFrame, customers: pl.DataFrame, as_of: date
) -> list[str]:
    notes = []
    if later := log.lines.height - up_to:
        gone = log.lines["customer"].n_unique() - customers.height
        lost = f", and {count(gone, 'customer')} with none earlier" if gone else ""
        notes.append(f"Left out {count(later, 'transaction')} after {as_of}{lost}.")
    if earlier := up_to - window.height:
        notes.append(f"Left out {count(earlier, 'transaction')} from before the window.")
    if len(returns := window["amount"].filter(window["amount"] < 0)):
        notes.append(
            f"Subtracted {count(len(returns), 'return')}, worth {-returns.sum():,.2f} in all."
        )
    if idle := customers["recency_days"].null_count():
        notes.append(
            f"{count(idle, 'customer')} bought nothing in the window: frequency is 0, and recency "
            "is the window's length."
        )
    return notes


def _carried(log: Log, others: list[str], options: Options) -> list[str]:
    """The columns that options name, and those that describe the customer, such as a country."""
    named: set[str] = set()
    for given in (options.features, options.describe, options.outcome, options.categories):
        named.update(map(folded, given.split(",") if isinstance(given, str) else given or ()))
    lines = log.lines.filter(pl.len().over("customer") > 1)

    def is_steady(cells: pl.Series) -> bool:
        pairs = pl.DataFrame({"customer": lines["customer"], "cell": cells.gather(lines["row"])})
        one = pairs.group_by("customer").agg(pl.n_unique("cell"))["cell"] == 1
        return one.sum() >= _STEADY * len(one)

    return [name for name in others if folded(name) in named or is_steady(log.table.cells[name])]
