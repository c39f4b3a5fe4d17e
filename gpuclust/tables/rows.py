"""A table's first rows as lists of text, in which its header is sought."""

import polars as pl

from gpuclust.tables.numbers import is_number

Row = list[str]


def filled_cells(row: Row) -> Row:
    """The cells that are not blank."""
    return [cell for cell in row if cell.strip()]


def numbers_in(rows: list[Row]) -> set[str]:
    """The cells that are numbers, with either decimal mark."""
    cells = pl.Series(list({cell for row in rows for cell in row}), dtype=pl.String)
    return set(cells.filter(is_number(cells)))
