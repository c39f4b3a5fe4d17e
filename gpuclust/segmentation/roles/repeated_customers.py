"""Noticing a table whose rows are not one customer each."""

import polars as pl

from gpuclust.segmentation.options import MOST_CATEGORIES
from gpuclust.segmentation.reading import headings
from gpuclust.segmentation.reading.headings import first_that_says, says
from gpuclust.segmentation.roles.assign_roles import Roles
from gpuclust.segmentation.roles.infer_roles import is_dates
from gpuclust.tables.headings import names_an_identifier
from gpuclust.tables.numbers import holds_numbers
from gpuclust.tables.table import Table
from gpuclust.tables.text import count

_MANY_REPEATS = 0.1


def refuse_transactions(table: Table) -> None:
    """Stop at a table with dates in which a customer has many rows, and suggest the options."""
    names = table.cells.columns
    customers = [name for name in names if says(headings.CUSTOMER, name)]
    if not customers and names_an_identifier(names[0]) and not says(headings.CODES, names[0]):
        customers = names[:1]
    if not customers or min(_repeats(table.cells[name]) for name in customers) < _MANY_REPEATS:
        return
    day = next(
        (name for name in names if name not in customers and is_dates(table.cells[name])), ""
    )
    if not day:
        return
    numbers = [name for name in names if holds_numbers(table.cells[name])]
    amount, quantity, price = (
        first_that_says(pattern, numbers)
        for pattern in (headings.AMOUNT, headings.QUANTITY, headings.PRICE)
    )
    money = f'--amount "{amount or price or "COLUMN"}"'
    if quantity and price and not amount:
        money = f'--quantity "{quantity}" --price "{price}"'
    raise ValueError(
        f"This looks like transactions: {table.cells.height:,} dated rows for "
        f"{table.cells[customers[0]].drop_nulls().n_unique():,} values of {customers[0]}. To "
        f'segment the customers, pass --customer "{customers[0]}" --date "{day}" {money}. To '
        "segment the rows as they are, pass --each-row."
    )


def repeat_notes(roles: Roles) -> list[str]:
    """A word on repeated IDs, or on dated rows of which nothing shows each to be one customer."""
    advice = "If these are transactions, pass --customer, --date and --amount."
    if roles.identifier is not None:
        ids = roles.identifier.cells.drop_nulls()
        if again := len(ids) - ids.n_unique():
            return [
                f"{ids.name} is repeated in {count(again, 'row')}, and each row is segmented on "
                f"its own. {advice}"
            ]
    dated = any(role.column.kind == "date" for role in roles.all)
    named = roles.identifier is not None and not says(headings.INVOICE, roles.identifier.name)
    groups = (role.column.cells for role in roles.used_as("identifier", "unusable"))
    many = (cells.name for cells in groups if _has_many_groups(cells))
    if dated and not named and (name := next(many, None)):
        return [
            f"The rows are dated and {name} repeats, yet each is segmented on its own. {advice}"
        ]
    return []


def _repeats(cells: pl.Series) -> float:
    return 1 - cells.drop_nulls().n_unique() / cells.count() if cells.count() else 0.0


def _has_many_groups(cells: pl.Series) -> bool:
    plain = cells.dtype == pl.String or cells.dtype.is_numeric()
    return plain and cells.n_unique() > MOST_CATEGORIES and _repeats(cells) >= _MANY_REPEATS
