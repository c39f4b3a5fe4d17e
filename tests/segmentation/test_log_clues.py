"""Telling a log from a table of customers, with headings that say nothing."""

import numpy as np
import polars as pl
import pytest

import gpuclust
from gpuclust.segmentation.options import ReadOptions
from gpuclust.segmentation.reading.reader import ColumnReader
from gpuclust.segmentation.roles.repeated_customers import refuse_transactions
from gpuclust.tables.frames import table_of_frame
from tests.segmentation.logs import shop

WORDS = [first + last for first in ("Al", "Bo", "Cy", "Di", "Ed", "Fa") for last in "abcdefgh"]
IDS = {
    "numbers from 1": lambda number: number + 1,
    "five digits": lambda number: 10_000 + number,
    "like serial dates": lambda number: 40_000 + 3 * number,
    "phones": lambda number: 912_000_000 + number**3 * 37,
    "leading zeros": lambda number: f"{number:05}",
    "codes": lambda number: f"K-{number}",
    "emails": lambda number: f"{WORDS[number]}@example.org",
    "names": lambda number: WORDS[number],
}


def days(random, rows):
    return np.datetime64("2023-01-01") + random.integers(500, size=rows)


def check(**columns):
    refuse_transactions(ColumnReader(table_of_frame(pl.DataFrame(columns)), ReadOptions()))


@pytest.mark.parametrize("numbered", [False, True])
@pytest.mark.parametrize("form", IDS)
def test_a_log_is_recognised_by_its_values(form, numbered):
    random = np.random.default_rng(0)
    weights = random.gamma(1, size=40)
    buyers = random.choice(40, 400, p=weights / weights.sum()).tolist()
    row_numbers = {"za": np.arange(1, 401)} if numbered else {}
    with pytest.raises(ValueError, match="`customer='zc', date='zb', amount='zd'`"):
        check(
            **row_numbers,
            zb=days(random, 400),
            zc=list(map(IDS[form], buyers)),
            zd=random.integers(20, 300, size=400),
        )


OTHERS = {
    "ages": lambda random, rows: random.integers(18, 80, size=rows),
    "counts": lambda random, rows: random.poisson(4, size=rows) ** 2 // 3,
    "years": lambda random, rows: random.integers(1950, 2005, size=rows),
    "round incomes": lambda random, rows: 100 * random.integers(200, 900, size=rows),
    "incomes": lambda random, rows: random.lognormal(9, 0.4, size=rows).astype(int),
    "towns": lambda random, rows: random.choice(WORDS, rows),
}


@pytest.mark.parametrize("rows", [300, 20_000])
@pytest.mark.parametrize("other", OTHERS)
def test_a_table_of_customers_with_a_date_is_no_log(other, rows):
    random = np.random.default_rng(0)
    measures = {name: random.gamma(2, 50, size=rows).round(2) for name in ("zd", "ze")}
    columns = {"zb": days(random, rows), "zc": OTHERS[other](random, rows), **measures}
    assert check(za=np.arange(1, rows + 1), **columns) is None


def test_headings_can_rule_a_column_out():
    random = np.random.default_rng(0)
    codes = [f"S{number}" for number in random.integers(30, size=300)]
    spend = random.gamma(2, 50, size=300)
    assert check(store=codes, when=days(random, 300), spend=spend) is None
    assert check(za=codes, joined=days(random, 300), spend=spend) is None
    assert (
        check(za=codes, zb=days(random, 300), age=random.integers(18, 80, 300), spend=spend) is None
    )
    assert check(member=random.choice(["Y", "N"], 300), zb=days(random, 300), spend=spend) is None


def test_invoices_are_found_by_their_values_and_point_to_the_customer():
    log = shop().drop_nulls("order_id").filter(pl.col("amount") > 0)
    products = pl.format("P{}", pl.int_range(pl.len()) % 25)
    unnamed = log.select(za=products, zb="order_id", zc="customer", zd="day", ze="amount")
    with pytest.raises(ValueError, match="`customer='zc', date='zd', amount='ze'`"):
        gpuclust.segment(unnamed)
    options = {"customer": "zc", "date": "zd", "amount": "ze", "k": 2}
    assert gpuclust.segment(unnamed, **options).table["frequency"].sum() == unnamed["zb"].n_unique()
    by_days = gpuclust.segment(unnamed, **options, invoice="").table["frequency"].sum()
    assert by_days == unnamed.select("zc", "zd").n_unique()


def test_a_bare_log_in_any_order_and_a_wide_one_with_numbered_purchases():
    random = np.random.default_rng(0)
    buyers = random.integers(40, size=400)
    spend = random.gamma(2, 50, size=400).round(2)
    with pytest.raises(ValueError, match="`customer='zc', date='zb', amount='za'`"):
        check(za=spend, zb=days(random, 400), zc=buyers + 1)
    amounts = {name: spend * random.random(400) for name in ("zd", "ze", "zf", "zg", "zh")}
    emails = list(map(IDS["emails"], buyers))
    with pytest.raises(ValueError, match="`customer='zc', date='zb'"):
        check(txn=np.arange(5000, 5400), zb=days(random, 400), zc=emails, **amounts)
