"""Recording how numbers were written, for the SQL query, and so that a new currency is noticed."""

from collections.abc import Mapping, Sequence
from typing import Literal

import polars as pl

from gpuclust.segmentation.reading.columns import Column
from gpuclust.storage.schema import Feature, Notation, Purchases
from gpuclust.tables.currencies import first_currency
from gpuclust.tables.numbers import even_sample, parse_each

# What stands beside or between the digits: "US$ ", "kr.", "%", and either unusual minus.
# A full-width digit, comma or point is a mark too.
_MARK = r"(?:\p{L}\.|[^\d.,+()\-\u2212\uff0c\uff0e])+|[\u2212\uff0c\uff0e\uff10-\uff19]|-$"


def notation_of(column: Column) -> Notation:
    """The decimal mark of a text column of numbers, and the other marks in its cells."""
    decimal: Literal[".", ","] = "," if column.decimal == "," else "."
    # Few columns have any marks, and only those are worth a pass over every cell.
    has_marks = _marks(even_sample(column.cells), decimal)
    marks = _marks(column.cells.unique(), decimal) if has_marks else []
    return Notation(decimal=decimal, marks=marks)


def _marks(cells: pl.Series, decimal: str) -> list[str]:
    text = cells.drop_nulls().str.strip_chars()
    formatted = text.filter(text.str.replace(",", ".").cast(pl.Float64, strict=False).is_null())
    if formatted.is_empty():
        return []
    numbers = formatted.filter(parse_each(formatted, decimal).is_not_null())
    shapes = numbers.str.replace_all("[0-9]+", "0").unique()
    return sorted({mark for marks in shapes.str.extract_all(_MARK).to_list() for mark in marks})


def currency_of(notation: Notation | None) -> str | None:
    """The currency among a column's marks, if there is one."""
    return first_currency(pl.Series(notation.marks, dtype=pl.String)) if notation else None


def needed_notations(
    notations: Mapping[str, Notation], features: Sequence[Feature], plan: Purchases | None
) -> dict[str, Notation]:
    """Those that are not plain, of the columns that the features are made from."""
    needed = {feature.column for feature in features}
    if plan is not None:
        needed |= {one.column for one in plan.summaries if needed & set(one.names)}
        needed |= set(plan.amount)
    return {name: one for name, one in notations.items() if name in needed and one != Notation()}
