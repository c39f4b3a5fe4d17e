"""From a log's lines to the purchases that stand after refunds.

A *basket* is a customer's lines of one invoice or, where they have no invoice, of one day. It is a
purchase if its amounts add up to more than zero, and no later basket refunds it.
"""

import polars as pl

from gpuclust.storage.schema import Purchases

DECIMALS = 6  # rounds away the last bits of a sum, which depend on the order of the rows


def find_purchases(lines: pl.DataFrame, plan: Purchases) -> pl.DataFrame:
    """A row for each purchase: its `customer`, and the `first_day` and `day` that it was billed."""
    total = pl.sum("amount").round(DECIMALS)
    daily = lines.group_by("customer", "invoice", "day").agg(total)
    if plan.refunds == "same day":
        daily = daily.filter(pl.col("amount") > 0)
    daily = daily.with_columns(
        without_invoice=pl.when(pl.col("invoice").is_null()).then("day"),
        billed=pl.when(pl.col("amount") > 0).then("day"),
    )
    baskets = daily.group_by("customer", "invoice", "without_invoice").agg(
        total, first_day=pl.min("billed"), day=pl.max("billed").fill_null(pl.max("day"))
    )
    is_purchase = pl.col("amount") > 0
    is_refund = pl.col("first_day").is_null() & (pl.col("amount") < 0)
    baskets = baskets.filter(is_purchase | is_refund).select(
        "customer", "first_day", "day", "amount"
    )
    return _not_refunded(baskets.with_columns(size=pl.col("amount").abs()))


def _not_refunded(baskets: pl.DataFrame) -> pl.DataFrame:
    """The purchases that are left when each refund has cancelled the latest one of its size.

    Credit notes have numbers of their own, and many logs have no invoices, so only the amount links
    such a refund to its purchase. They pair off as brackets do: count +1 for a purchase and -1 for
    a refund, and a purchase is cancelled if the count ever falls below what it was just after it.
    """
    alike = ["customer", "size"]
    refunds = baskets.filter(pl.col("amount") < 0)
    unchallenged = baskets.join(refunds, on=alike, how="anti")
    challenged = baskets.join(refunds, on=alike, how="semi")
    in_order = challenged.sort("day", "first_day", nulls_last=True)  # a day's refunds come last
    balance = pl.col("amount").sign().cum_sum()
    stands = (balance.cum_min(reverse=True) == balance).over(alike)
    return pl.concat([unchallenged, in_order.filter(stands & (pl.col("amount") > 0))])
