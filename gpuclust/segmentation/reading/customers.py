"""From a log of transactions to each customer's recency, frequency and monetary value (RFM)."""

from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl

from gpuclust.segmentation.reading.transactions import Log
from gpuclust.storage.schema import Purchases
from gpuclust.tables.dates import EPOCH
from gpuclust.tables.table import Table, named_frame
from gpuclust.tables.text import count

RFM_COLUMNS = ("recency_days", "frequency", "monetary")

_DECIMALS = 6  # rounds away the last bits of a sum, which depend on the order of the rows


def summarise(log: Log, plan: Purchases, as_of: date, notes: list[str]) -> Table:
    """One row for each customer, in order of first appearance, from the window ending at `as_of`.

    What is left out is added to `notes`.
    """
    last_day = (as_of - EPOCH).days
    so_far = log.lines.filter(pl.col("day") <= last_day)
    window = so_far.filter(pl.col("day") > last_day - plan.window_days)
    if window.is_empty():
        raise ValueError(
            f"No transaction lies in the {count(plan.window_days, 'day')} up to {as_of}: the file "
            f"runs from {log.first_day} to {log.last_day}."
        )
    # A customer whose purchases all came before the window still gets a row.
    customers = (
        so_far.group_by("customer", maintain_order=True)
        .agg(last_row=pl.last("row"))
        .join(_rfm(window, last_day), on="customer", how="left", maintain_order="left")
    )
    notes += _window_notes(log, so_far, window, customers, as_of)
    customers = customers.with_columns(
        pl.col("recency_days").fill_null(plan.window_days).cast(pl.Int64),
        pl.col("frequency").fill_null(0).cast(pl.Int64),
        pl.col("monetary").fill_null(0.0),
    )
    return _as_table(customers, log.table, plan)


def _rfm(window: pl.DataFrame, last_day: int) -> pl.DataFrame:
    """A purchase is an invoice, or else a day, whose amounts add up to more than zero."""
    total = pl.sum("amount").round(_DECIMALS)
    baskets = window.group_by("customer", "day", "invoice").agg(total)
    is_purchase = pl.col("amount") > 0
    invoice_or_day = pl.coalesce("invoice", pl.col("day").cast(pl.String))
    return baskets.group_by("customer").agg(
        recency_days=last_day - pl.col("day").filter(is_purchase).max(),
        frequency=invoice_or_day.filter(is_purchase).n_unique(),
        monetary=total + 0.0,  # adding zero turns -0 into 0
    )


def _as_table(customers: pl.DataFrame, transactions: Table, plan: Purchases) -> Table:
    """The ID as it was typed, the three measures, and the carried cells of the last row."""
    cells = transactions.cells
    last_rows = customers["last_row"]
    ids = cells[plan.customer].gather(last_rows)
    # A customer who is only in the history has no row among these cells.
    ids = ids.fill_null(customers["customer"].cast(ids.dtype, strict=False))
    carried = [cells[name].gather(last_rows) for name in plan.carried if name in cells]
    columns = [ids, *customers.select(RFM_COLUMNS), *carried]
    summary = named_frame([column.name for column in columns], columns)
    row_numbers = np.arange(summary.height) + 2  # as in the output, whose row 1 is the header
    header = tuple(summary.columns)
    return replace(transactions, cells=summary, row_numbers=row_numbers, header=header)


def _window_notes(
    log: Log, so_far: pl.DataFrame, window: pl.DataFrame, customers: pl.DataFrame, as_of: date
) -> list[str]:
    notes = []
    later = log.lines.height - so_far.height
    if later:
        newcomers = log.lines["customer"].n_unique() - customers.height
        also = f", and {count(newcomers, 'customer')} with none earlier" if newcomers else ""
        notes.append(f"Left out {count(later, 'transaction')} after {as_of}{also}.")
    earlier = so_far.height - window.height
    if earlier:
        notes.append(f"Left out {count(earlier, 'transaction')} from before the window.")
    returns = window["amount"].filter(window["amount"] < 0)
    if len(returns):
        notes.append(
            f"Subtracted {count(len(returns), 'return')}, worth {-returns.sum():,.2f} in all."
        )
    idle = customers["recency_days"].null_count()
    if idle:
        notes.append(
            f"{count(idle, 'customer')} bought nothing in the window: frequency is 0, and recency "
            "is the window's length."
        )
    return notes


def window_sentence(plan: Purchases, as_of: date) -> str:
    """What the three measures mean."""
    purchases = f"the purchases by {plan.invoice}" if plan.invoice else "the days with a purchase"
    return (
        f"As of {as_of}, over {count(plan.window_days, 'day')}: recency_days is the time since the "
        f"last purchase, frequency counts {purchases}, and monetary is the sum of "
        f"{' x '.join(plan.amount)}, net of returns."
    )
