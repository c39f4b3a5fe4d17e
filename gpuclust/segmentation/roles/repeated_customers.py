"""Noticing a table whose rows are not one customer each."""

import polars as pl

from gpuclust.segmentation.options import MOST_CATEGORIES
from gpuclust.segmentation.reading import headings
from gpuclust.segmentation.reading.headings import first_that_says, says
from gpuclust.segmentation.reading.reader import ColumnReader
from gpuclust.segmentation.roles.log_clues import (
    MANY_REPEATS,
    date_columns,
    find_customer,
    measurement_columns,
    repeated_share,
)
from gpuclust.segmentation.roles.role import Roles
from gpuclust.tables.arguments import argument, setting
from gpuclust.tables.numbers import even_sample
from gpuclust.tables.text import count

_MANY_LOSSES = 0.1  # a column with more negative numbers is a profit rather than an amount


def refuse_transactions(reader: ColumnReader) -> None:
    """Stop at a table with dates in which a customer has many rows, and suggest the options."""
    dates = date_columns(reader)
    customer = find_customer(reader, dates) if dates else None
    if customer is None:
        return
    cells = reader.table.cells
    day = next((name for name in dates if name != customer), None)
    if day is None:
        return
    measures = [name for name in measurement_columns(reader) if name != customer]
    amount = _named_amount(measures)
    doubt = ""
    if amount is None:
        guess = max(measures, key=lambda name: _like_money(cells[name]), default="COLUMN")
        amount = {"amount": guess}
        if len(measures) > 1:
            doubt = f" (the amount is a guess among {', '.join(measures)})"
    raise ValueError(
        f"This looks like transactions: {cells.height:,} dated rows for "
        f"{cells[customer].drop_nulls().n_unique():,} values of {customer}. To segment the "
        f"customers, pass {setting(customer=customer, date=day, **amount)}{doubt}. To segment the "
        f"rows as they are, pass {setting(each_row=True)}."
    )


def _named_amount(measures: list[str]) -> dict[str, str] | None:
    """The options that give a transaction's amount, if the headings show them."""
    amount = first_that_says(headings.AMOUNT, measures)
    quantity = first_that_says(headings.UNITS_BOUGHT, measures)
    price = first_that_says(headings.PRICE, measures)
    if quantity and price and not amount:
        return {"quantity": quantity, "price": price}
    named = amount or price
    return {"amount": named} if named else None


def _like_money(cells: pl.Series) -> tuple[bool, bool, int]:
    """A key to sort by: an amount is seldom negative, has cents, and takes many values."""
    sample = even_sample(cells.drop_nulls()).cast(pl.String)
    is_seldom_negative = sample.str.starts_with("-").sum() < _MANY_LOSSES * len(sample)
    return is_seldom_negative, sample.str.contains("[.,]0*[1-9]").any(), sample.n_unique()


def repeat_notes(roles: Roles) -> list[str]:
    """A word on repeated IDs, or on dated rows of which nothing shows each to be one customer."""
    advice = (
        f"If these are transactions, pass {argument('customer')}, {argument('date')} and "
        f"{argument('amount')}."
    )
    if roles.identifier is not None:
        ids = roles.identifier.cells.drop_nulls()
        repeats = len(ids) - ids.n_unique()
        if repeats:
            return [
                f"{ids.name} is repeated in {count(repeats, 'row')}, and each row is segmented on "
                f"its own. {advice}"
            ]
        if not says(headings.INVOICE, roles.identifier.name):
            return []  # each row is a customer
    if not any(role.column.kind == "date" for role in roles.all):
        return []
    for role in roles.used_as("identifier", "unusable"):
        if _could_name_customers(role.column.cells):
            return [
                f"The rows are dated and {role.name} repeats, yet each is segmented on its own. "
                f"{advice}"
            ]
    return []


def _could_name_customers(cells: pl.Series) -> bool:
    """Whether values repeat, and yet are too many for categories."""
    if cells.dtype != pl.String and not cells.dtype.is_numeric():
        return False
    return cells.n_unique() > MOST_CATEGORIES and repeated_share(cells) >= MANY_REPEATS
