"""From a log of transactions to one row for each customer."""

from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl

from gpuclust.segmentation.reading.answers import TICKED, UNTICKED
from gpuclust.segmentation.reading.purchases import DECIMALS, find_purchases
from gpuclust.segmentation.reading.transactions import Log, values_name
from gpuclust.storage.schema import RFM, Purchases, Summary
from gpuclust.tables.dates import EPOCH
from gpuclust.tables.table import Table, named_frame
from gpuclust.tables.text import count

_AMOUNT = pl.col("amount")
_REASONS = {
    "sum": "summed over the transactions",
    "sum_by_invoice": "summed over the invoices",
    "mean": "averaged over the transactions",
    "shares": "shares of the customer's spend",
}


def summarise(log: Log, plan: Purchases, as_of: date, notes: list[str]) -> Table:
    """One row for each customer, in order of first appearance, from the window ending at `as_of`.

    What is left out is added to `notes`.
    """
    last_day = (as_of - EPOCH).days
    in_window = pl.col("day") > last_day - plan.window_days
    so_far = log.lines.filter(pl.col("day") <= last_day)
    ids = so_far["customer"].unique(maintain_order=True)
    # Numbers are much quicker to group by than text.
    so_far = so_far.with_columns(pl.col("customer").replace_strict(ids, np.arange(len(ids))))
    window = so_far.filter(in_window)
    if window.is_empty():
        raise ValueError(
            f"No transaction lies in the {count(plan.window_days, 'day')} up to {as_of}: the file "
            f"runs from {log.first_day} to {log.last_day}."
        )
    purchases = (
        find_purchases(so_far, plan)
        .group_by("customer")
        .agg(
            recency_days=last_day - pl.when(in_window).then("day").max(),
            frequency=in_window.sum(),
            tenure_days=last_day - pl.min("first_day").cast(pl.Int64),
        )
    )
    # A customer whose purchases all came before the window still gets a row.
    customers = _latest_values(so_far, plan)
    for figures in (purchases, _totals(window, plan)):
        customers = customers.join(figures, on="customer", how="left", maintain_order="left")
    customers = customers.with_columns(customer=ids.gather(customers["customer"]))
    notes += _window_notes(log, so_far, window, customers, as_of)
    return _as_table(_with_measures(customers, plan), log.table, plan)


def _latest_values(lines: pl.DataFrame, plan: Purchases) -> pl.DataFrame:
    """Each customer's `last_row` in the file, and the latest filled cell of each "last" column."""
    names = [values_name(summary) for summary in plan.summaries if summary.how == "last"]
    # One number orders the lines by day and then by position, which is quicker than sorting them.
    time = (pl.col("day") - pl.min("day")).cast(pl.Int64) * lines.height + pl.int_range(pl.len())
    times = [pl.when(pl.col(name).is_not_null()).then(time).alias(name) for name in names]
    latest = (
        lines.select("customer", "row", *times)
        .group_by("customer", maintain_order=True)
        .agg(*map(pl.max, names), last_row=pl.last("row"))
    )
    return latest.with_columns(lines[name].gather(latest[name] % lines.height) for name in names)


def _totals(window: pl.DataFrame, plan: Purchases) -> pl.DataFrame:
    """Each customer's sums and means over the lines of the window."""
    sums = {"monetary": _AMOUNT, "returned": -_AMOUNT.clip(upper_bound=0)}
    means = {}
    for summary in plan.summaries:
        if summary.how == "mean":
            means[values_name(summary)] = pl.col(values_name(summary))
        elif summary.how not in ("last", "omit"):
            sums |= _terms(summary)
    return (
        window.select("customer", **sums, **means)
        .group_by("customer")
        .agg(
            *(pl.when(pl.count(name) > 0).then(pl.sum(name)) for name in sums),
            *map(pl.mean, means),
        )
    )


def _terms(summary: Summary) -> dict[str, pl.Expr]:
    """What each line adds to the sums that a summary needs."""
    name = values_name(summary)
    values = pl.col(name)
    if summary.how == "shares":
        positions = range(len(summary.categories))
        return {_spend_name(summary, at): _AMOUNT * (values == at) for at in positions}
    if summary.how == "ever":
        return {name: values == 0}
    if summary.how == "sum_by_invoice":
        return {name: values / values.count().over("customer", "invoice", "day")}
    return {name: values}


def _spend_name(summary: Summary, position: int) -> str:
    return f"spend for {summary.names[position]}"


def _with_measures(customers: pl.DataFrame, plan: Purchases) -> pl.DataFrame:
    """Every measure and summary, from the sums. Those of no transaction at all are zero."""
    is_idle = pl.col("monetary").is_null()
    monetary = _rounded(pl.col("monetary").fill_null(0))
    frequency = pl.col("frequency").fill_null(0).cast(pl.Int64)
    returned = pl.col("returned")
    # Refunds of purchases from before the window can exceed what was bought in it.
    bought = pl.max_horizontal(monetary + returned, returned)
    summaries = [column for summary in plan.summaries for column in _finished(summary, is_idle)]
    return customers.with_columns(
        *summaries,
        recency_days=pl.col("recency_days").fill_null(plan.window_days).cast(pl.Int64),
        frequency=frequency,
        monetary=monetary,
        order_value=_ratio(monetary, frequency),
        return_share=_ratio(returned, bought),
    )


def _finished(summary: Summary, is_idle: pl.Expr) -> list[pl.Expr]:
    """A summary's columns, each under `_output_name`."""
    if summary.how == "omit":
        return []
    values = pl.col(values_name(summary))
    if summary.how == "shares":
        columns = _shares(summary)
    elif summary.how == "ever":
        columns = [pl.when(values > 0).then(pl.lit(TICKED)).otherwise(pl.lit(UNTICKED))]
    elif summary.how == "last":
        columns = [values]
    elif summary.how == "mean":
        columns = [_rounded(values)]
    else:
        columns = [pl.when(is_idle).then(0.0).otherwise(_rounded(values))]
    return [
        column.alias(_output_name(name))
        for column, name in zip(columns, summary.names, strict=True)
    ]


def _output_name(name: str) -> str:
    return f"output {name}"  # a log may have a column called `customer` or `returned`


def _shares(summary: Summary) -> list[pl.Expr]:
    """Shares of the spend net of returns. A category with more returned than bought counts as 0."""
    spends = [pl.col(_spend_name(summary, at)) for at in range(len(summary.categories))]
    elsewhere = pl.col("monetary") - pl.sum_horizontal(spends)
    kept = [_rounded(spend).clip(lower_bound=0) for spend in (*spends, elsewhere)]
    return [_ratio(spend, pl.sum_horizontal(kept)) for spend in kept[:-1]]


def _ratio(part: pl.Expr, whole: pl.Expr) -> pl.Expr:
    return pl.when(whole > 0).then(_rounded(part / whole))


def _rounded(numbers: pl.Expr) -> pl.Expr:
    rounded = numbers.round(DECIMALS)
    return pl.when(rounded == 0).then(0.0).otherwise(rounded)  # never -0


def _as_table(customers: pl.DataFrame, transactions: Table, plan: Purchases) -> Table:
    """The ID as it was typed, the measures, the summaries, and the last row's carried cells."""
    cells = transactions.cells
    last_rows = customers["last_row"]
    ids = cells[plan.customer].gather(last_rows)
    # A customer who is only in the history has no row among these cells.
    ids = ids.fill_null(customers["customer"].cast(ids.dtype, strict=False))
    summaries = [customers[_output_name(name)].alias(name) for name in plan.summary_names]
    carried = [cells[name].gather(last_rows) for name in plan.carried if name in cells]
    columns = [ids, *customers.select(plan.measures), *summaries, *carried]
    summary = named_frame([column.name for column in columns], columns)
    row_numbers = np.arange(summary.height) + 2  # as in the output, whose row 1 is the header
    header = tuple(summary.columns)
    return replace(transactions, cells=summary, row_numbers=row_numbers, header=header, index=())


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
            f"{count(idle, 'customer')} bought nothing in the window, or returned it all: "
            "frequency is 0, and recency is the window's length."
        )
    return notes


def computed_columns(plan: Purchases) -> dict[str, str]:
    """The customers' columns that are numbers worked out from the log, and how, in a few words."""
    reasons: dict[str, str] = dict.fromkeys(plan.measures, "from the transactions")
    for summary in plan.summaries:
        if summary.how in _REASONS:
            reasons |= dict.fromkeys(summary.names, _REASONS[summary.how])
    return reasons


def share_columns(plan: Purchases) -> list[str]:
    """The customers' columns that are shares, from 0 to 1."""
    of_spend = [name for one in plan.summaries if one.how == "shares" for name in one.names]
    return [name for name in plan.measures if name == "return_share"] + of_spend


def window_sentence(plan: Purchases, as_of: date) -> str:
    """What the measures mean."""
    purchases = f"the purchases by {plan.invoice}" if plan.invoice else "the days with a purchase"
    rfm = (
        f"As of {as_of}, over {count(plan.window_days, 'day')}: recency_days is the time since the "
        f"last purchase, frequency counts {purchases}, and monetary is the sum of "
        f"{' x '.join(plan.amount)}, net of returns."
    )
    if plan.measures == list(RFM):
        return rfm
    others = (
        "order_value is monetary over frequency, tenure_days the time since the first purchase, "
        "and return_share the part of the amount bought that was returned."
    )
    flags = [
        f"{summary.names[0]} is {TICKED} if it is so in any of the customer's transactions."
        for summary in plan.summaries
        if summary.how == "ever"
    ]
    return " ".join([rfm, others, *flags])
