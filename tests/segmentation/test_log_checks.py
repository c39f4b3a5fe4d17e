"""Logs whose figures would be false if they were summed up as they stand."""

from datetime import date

import numpy as np
import polars as pl
import pytest

import gpuclust
from tests.segmentation.logs import SHOP
from tests.segmentation.samples import purchases
from tests.segmentation.test_customers import summed_up
from tests.segmentation.test_sql import assert_agrees, in_duckdb, in_sqlite


def with_strangers(name):
    log = purchases()
    return pl.concat([log, log.head(400).with_columns(customer=pl.lit(name))])


@pytest.mark.parametrize("name", ["Guest", "WALK-IN", "散客", "0", "-1", "99999"])
def test_one_id_for_all_strangers_is_no_customer(name):
    reader = summed_up(with_strangers(name)).reader
    assert reader.table.cells.equals(summed_up(purchases()).reader.table.cells)
    assert f"customer: {name.lower()!r} is taken as no customer." in reader.notes


def test_a_customer_may_be_number_0_and_the_user_has_the_last_word():
    numbered = purchases().with_columns(pl.col("customer").str.slice(1).cast(int))
    assert summed_up(numbered).reader.table.cells.height == 90
    assert summed_up(with_strangers("Guest"), anonymous=[]).reader.table.cells.height == 91
    assert summed_up(with_strangers("Till 2"), anonymous=["till 2"]).reader.table.cells.height == 90


def test_strangers_are_left_out_of_a_new_log_too():
    log = with_strangers("Guest")
    model = gpuclust.segment(log, **SHOP, k=2, max_k=2).model
    for run in (in_sqlite, in_duckdb):
        found, _ = assert_agrees(run, model, log, "transactions")
        assert len(found["segment"]) == 90


def test_a_mistyped_year_does_not_make_everyone_lapsed():
    log = purchases()
    found = summed_up(pl.concat([log, log.head(1).with_columns(day=date(2042, 3, 1))]))
    assert found.reader.table.cells.equals(summed_up(log).reader.table.cells)
    assert f"Left out 1 transaction after {log['day'].max()}." in found.reader.notes
    late = pl.concat([log, log.head(1).with_columns(day=date(2024, 9, 1))])
    assert summed_up(late).plan.as_of == date(2024, 9, 1)


def test_a_log_of_debits_is_refused():
    with pytest.raises(ValueError, match="Purchases must be positive"):
        summed_up(purchases().with_columns(-pl.col("amount")))


def test_refunds_without_a_minus_sign_get_a_note():
    log = purchases()
    kinds = pl.Series("kind", np.where(np.arange(log.height) % 10, "Sale", "Refund"))
    (note,) = summed_up(log.with_columns(kinds)).reader.notes
    assert note.startswith("kind is 'Refund' in 132 rows, but no amount is negative")


def test_only_amounts_are_summed():
    log = purchases()
    random = np.random.default_rng(0)
    log = log.with_columns(
        gain=pl.col("amount") * random.normal(0.1, 0.2, log.height),
        off=random.choice([0, 5, 10, 20], log.height),
        delivery=random.integers(1, 9, log.height),
        store=random.integers(1, 6, log.height),
    )
    chosen = {summary.column: summary.how for summary in summed_up(log).plan.summaries}
    assert chosen == {"gain": "sum", "off": "mean", "delivery": "mean", "store": "shares"}
