"""Reading a table's columns as numbers, dates or categories."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from gpuclust.segmentation.options import Reading
from gpuclust.tables.arguments import argument
from gpuclust.tables.columns import find_listed
from gpuclust.tables.dates import find_order, parse_dates
from gpuclust.tables.decimals import decimal_marks
from gpuclust.tables.numbers import finite, holds_numbers, is_missing, parse
from gpuclust.tables.table import Table
from gpuclust.tables.text import count

Kind = Literal["number", "date", "category"]


class Categories(NamedTuple):
    """A column's categories, commonest first."""

    codes: np.ndarray  # for each row; -1 where the cell is missing
    labels: list[str]
    counts: np.ndarray


@dataclass(frozen=True)
class Column:
    """Cells, and how to read them. Values are not kept, since they would double the memory."""

    cells: pl.Series
    kind: Kind
    decimal: str = "."
    date_order: str | None = None
    placeholder: float | None = None

    @property
    def name(self) -> str:
        return self.cells.name

    def numbers(self) -> np.ndarray:
        """float64, with NaN where there is no value. Dates are days from 1970."""
        if self.kind == "date":
            values = parse_dates(self.cells, self.date_order).to_physical().cast(pl.Float64)
        elif self.cells.dtype == pl.String:
            values = parse(self.cells, self.decimal)
        else:
            values = finite(self.cells.cast(pl.Float64))
        return self.without_placeholder(values.to_numpy())

    def without_placeholder(self, numbers: np.ndarray) -> np.ndarray:
        if self.placeholder is None:
            return numbers
        return np.where(numbers == self.placeholder, np.nan, numbers)

    def categories(self) -> Categories:
        """Letter case and outer spaces do not count. `NA` is a category, except among numbers."""
        text = self.cells.cast(pl.String).alias("typed")
        typed = text.drop_nulls().value_counts(name="rows")
        if holds_numbers(typed["typed"]):
            typed = typed.filter(~is_missing(typed["typed"]))
        typed = typed.with_columns(label=tidy(typed["typed"]), key=category_keys(typed["typed"]))
        typed = typed.drop_nulls().sort("rows", "label", descending=[True, False])
        found = typed.group_by("key").agg(pl.first("label"), pl.sum("rows"))
        found = found.sort("rows", "key", descending=[True, False]).with_row_index("code")
        typed = typed.join(found, on="key")
        codes = text.replace_strict(
            typed["typed"], typed["code"], default=-1, return_dtype=pl.Int32
        )
        return Categories(codes.to_numpy(), found["label"].to_list(), found["rows"].to_numpy())


def tidy(cells: pl.Series) -> pl.Series:
    """Text without outer spaces or the `.0` that exports add to whole numbers; null if blank."""
    text = cells.cast(pl.String).str.strip_chars()
    return text.str.replace(r"^(-?[0-9]+)[.,]00?$", "$1").replace("", None)


def category_keys(cells: pl.Series) -> pl.Series:
    """What two spellings of one category have in common."""
    return tidy(cells).str.normalize("NFKC").str.to_lowercase()


@dataclass
class Reader:
    """Makes a table's columns, and gathers notes on the cells that cannot be read.

    `usual_decimal` and `usual_orders` are a model's, for cells that could be read in two ways.
    """

    table: Table
    reading: Reading
    usual_decimal: str | None = None
    usual_orders: Mapping[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    orders: dict[str, str] = field(default_factory=dict)

    def find(self, name: str, option: str) -> str:
        """The one column that an option names."""
        found = find_listed(self.table.cells.columns, [name], option)
        if len(found) > 1:
            raise ValueError(f"{argument(option)} takes one column; {name!r} is {len(found)}.")
        return found[0]

    def column(self, name: str, kind: Kind, placeholder: float | None = None) -> Column:
        """Settle a column's decimal mark, or its order of day and month."""
        cells = self.table.cells[name]
        if cells.dtype in (pl.Categorical, pl.Enum):
            cells = cells.cast(pl.String)
        if kind == "date":
            order = self.reading.date_order or find_order(cells, self.usual_orders.get(name))
            if order:
                self.orders[name] = order
            return Column(cells, kind, date_order=order)
        decimal: str | None = self.reading.decimal
        if kind == "number" and decimal is None:
            table = self.table
            marks = decimal_marks(
                cells.to_frame(), table.separator, table.cells, self.usual_decimal
            )
            decimal = marks.get(name)
        return Column(cells, kind, decimal or ".", placeholder=placeholder)

    def checked_numbers(self, column: Column) -> np.ndarray:
        """The column's numbers, with a note if some cells hold something else."""
        numbers = replace(column, placeholder=None).numbers()
        gaps = np.flatnonzero(np.isnan(numbers))
        odd = gaps[~is_missing(column.cells.gather(gaps).cast(pl.String)).to_numpy()]
        if len(odd):
            row, cell = self.table.row_numbers[odd[0]], str(column.cells[int(odd[0])])[:40]
            if len(gaps) == len(numbers):
                raise ValueError(
                    f"Column {column.name!r} does not hold {column.kind}s: row {row} has {cell!r}."
                )
            self.notes.append(
                f"{column.name}: {count(len(odd), 'cell')} with no {column.kind}, such as {cell!r} "
                f"in row {row}, counted as missing."
            )
        return column.without_placeholder(numbers)
