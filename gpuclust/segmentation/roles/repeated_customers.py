"""Noticing a table whose rows are not one customer each."""

import polars as pl

from gpuclust.segmentation.options import MOST_CATEGORIES
from gpuclust.segmentation.reading import headings
from gpuclust.segmentation.reading.headings import first_that_says, says
from gpuclust.segmentation.roles.role import Roles
from gpuclust.tables.arguments import argument, setting
from gpuclust.tables.headings import names_an_identifier
from gpuclust.tables.judge.of_table import judge_table
from gpuclust.tables.numbers import holds_numbers
from gpuclust.tables.table import Table
from gpuclust.tables.text import count

_MANY_REPEATS = 0.1  # of the rows


def refuse_transactions(table: Table) -> None:
    """Stop at a table with dates in which a customer has many rows, and suggest the options."""
    cells = table.cells
    id_names = _customer_columns(cells.columns)
    if not id_names or any(_repeated_share(cells[name]) < _MANY_REPEATS for name in id_names):
        return
    others = (name for name in cells.columns if name not in id_names)
    verdicts = judge_table(table)
    day = next((name for name in others if verdicts[name].meaning == "date"), None)
    if day is None:
        return
    customer = id_names[0]
    suggestion = setting(customer=customer, date=day, **_amount_options(cells))
    raise ValueError(
        f"This looks like transactions: {cells.height:,} dated rows for "
        f"{cells[customer].drop_nulls().n_unique():,} values of {customer}. To segment the "
        f"customers, pass {suggestion}. To segment the rows as they are, pass "
        f"{setting(each_row=True)}."
    )


def _customer_columns(names: list[str]) -> list[str]:
    """The columns that are named for customers, or else a first column that is named as an ID."""
    named = [name for name in names if says(headings.CUSTOMER, name)]
    first = names[0]
    if not named and names_an_identifier(first) and not says(headings.CODES, first):
        return [first]
    return named


def _amount_options(cells: pl.DataFrame) -> dict[str, str]:
    """A guess at the options that give a transaction's amount."""
    numeric = [column.name for column in cells if holds_numbers(column)]
    amount = first_that_says(headings.AMOUNT, numeric)
    quantity = first_that_says(headings.QUANTITY, numeric)
    price = first_that_says(headings.PRICE, numeric)
    if quantity and price and not amount:
        return {"quantity": quantity, "price": price}
    return {"amount": amount or price or "COLUMN"}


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


def _repeated_share(cells: pl.Series) -> float:
    """The share of the filled cells that repeat an earlier one."""
    filled = cells.drop_nulls()
    return 1 - filled.n_unique() / len(filled) if len(filled) else 0.0


def _could_name_customers(cells: pl.Series) -> bool:
    """Whether values repeat, and yet are too many for categories."""
    if cells.dtype != pl.String and not cells.dtype.is_numeric():
        return False
    return cells.n_unique() > MOST_CATEGORIES and _repeated_share(cells) >= _MANY_REPEATS
