"""Currencies, and the units of East Asia."""

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpuclust.tables.features import select_features
from gpuclust.tables.numbers import parse

AMOUNTS = {
    "0.91萬": 9100,
    "1.1万": 11_000,
    "1.25 億": 125_000_000,
    "-3亿": -300_000_000,
    "(2萬)": -20_000,
    "1,200.5萬": 12_005_000,
    "1億2,000萬": 120_000_000,
    "1億2千萬": 120_000_000,
    "3萬5千": 35_000,
    "3万零5": 30_005,
    "2百萬": 2_000_000,
    "1.5万亿": 1.5e12,
    "NT$3萬元": 30_000,
    "12万円": 120_000,
    "人民币5万元": 50_000,
    "\uff13萬": 30_000,
    "3만원": 30_000,
    **dict.fromkeys(["萬", "3萬5", "5萬以下", "1-2萬", "2萬3萬", "1萬20000", "1,2萬", "萬3000"]),
}


@pytest.mark.parametrize("typed", AMOUNTS)
def test_amounts_in_units(typed):
    assert parse(pl.Series([typed, "7"]), ".").to_list() == [AMOUNTS[typed], 7]


@given(st.integers(0, 10**11))
def test_units_lose_no_digit(amount):
    decimal = f"{amount // 10**4}.{amount % 10**4:04}万"
    in_parts = f"{amount // 10**8}億{amount // 10**4 % 10**4}萬{amount % 10**4:04}"
    assert parse(pl.Series([decimal, in_parts]), ".").to_list() == [amount, amount]
    assert parse(pl.Series([decimal.replace(".", ",")]), ",")[0] == amount


@pytest.mark.parametrize(
    "cells",
    [
        ("$1", "US$2", "3 USD", "4"),
        ("¥1", "2元", "RMB 3", "\uffe54"),
        ("€1", "2 EUR", "3", "in $"),
        ("1 kr", "2 kr.", "DKK 3"),
    ],
)
def test_one_currency_may_be_spelled_in_several_ways(cells):
    assert parse(pl.Series(cells), ".")[:3].to_list() == [1, 2, 3]


@pytest.mark.parametrize(
    ("usual", "other"), [("$", "¥"), ("HK$", "NT$"), ("$", "HK$"), ("EUR", "GBP"), ("元", "円")]
)
def test_one_cell_in_another_currency_is_refused(table_of, usual, other):
    rows = [f"{usual}{j % 90},{j % 7}.5\n" for j in range(3000)]
    rows[2001] = f"{other}15,1\n"
    table = table_of("".join(["spend,visits\n", *rows]))
    with pytest.raises(ValueError, match="'spend' has amounts in more than one currency") as error:
        select_features(table)
    assert f"{usual} (" in str(error.value)
    assert f"{other} ('{other}15')" in str(error.value)
    assert select_features(table, "visits").columns == ["visits"]
