"""A column's cells as numbers, dates or categories."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from gpuclust.backend.arrays import Array
from gpuclust.tables.dates import parse_dates
from gpuclust.tables.numbers import finite, holds_numbers, is_missing, parse

Kind = Literal["number", "date", "category"]

NO_CODE = -1  # of a row with no category, or with no segment


class Categories(NamedTuple):
    """A column's categories, commonest first."""

    codes: Array  # for each row, its category's index or NO_CODE
    names: list[str]
    counts: Array


@dataclass(frozen=True)
class Column:
    """Cells, and how to read them. Values are not kept, since they would double the memory."""

    cells: pl.Series
    kind: Kind
    decimal: str = "."
    date_order: str | None = None
    placeholder: float | None = None  # a number such as -1 that stands for "no value"

    @property
    def name(self) -> str:
        return self.cells.name

    def numbers(self) -> Array:
        """float64, with NaN where there is no value. Dates are days from 1970."""
        return self.without_placeholder(self.written_numbers())

    def written_numbers(self) -> Array:
        """Like `numbers`, but with the placeholder as it was written."""
        if self.kind == "date":
            values = parse_dates(self.cells, self.date_order).to_physical().cast(pl.Float64)
        elif self.cells.dtype == pl.String:
            values = parse(self.cells, self.decimal)
        else:
            values = finite(self.cells.cast(pl.Float64))
        return values.to_numpy()

    def without_placeholder(self, numbers: Array) -> Array:
        if self.placeholder is None:
            return numbers
        return np.where(numbers == self.placeholder, np.nan, numbers)

    def categories(self) -> Categories:
        """Letter case and outer spaces do not count. The commonest spelling names a category."""
        text = self.cells.cast(pl.String).alias("typed")
        spellings = _spellings(text)
        categories = (
            spellings.group_by("key")
            .agg(pl.first("name"), pl.sum("rows"))
            .sort("rows", "key", descending=[True, False])
            .with_row_index("code")
        )
        coded = spellings.join(categories, on="key")
        codes = text.replace_strict(
            coded["typed"], coded["code"], default=NO_CODE, return_dtype=pl.Int32
        )
        return Categories(
            codes=codes.to_numpy(),
            names=categories["name"].to_list(),
            counts=categories["rows"].to_numpy(),
        )


def _spellings(text: pl.Series) -> pl.DataFrame:
    """Each distinct cell as `typed`, commonest first, with its `rows`, tidy `name` and `key`."""
    spellings = text.drop_nulls().value_counts(name="rows")
    # Among numbers, NA is a missing value. Among words, it may be North America.
    if holds_numbers(spellings["typed"]):
        spellings = spellings.filter(~is_missing(spellings["typed"]))
    typed = spellings["typed"]
    spellings = spellings.with_columns(name=tidy(typed), key=category_keys(typed))
    return spellings.drop_nulls().sort("rows", "name", descending=[True, False])


def tidy(cells: pl.Series) -> pl.Series:
    """Text without outer spaces or the `.0` that exports add to whole numbers; null if blank."""
    text = cells.cast(pl.String).str.strip_chars()
    return text.str.replace(r"^(-?[0-9]+)[.,]00?$", "$1").replace("", None)


def category_keys(cells: pl.Series) -> pl.Series:
    """What two spellings of one category have in common."""
    return tidy(cells).str.normalize("NFKC").str.to_lowercase()


def count_codes(codes: Array, distinct: int) -> Array:
    """How often each code from 0 to `distinct - 1` occurs. NO_CODE is not counted."""
    return np.bincount(codes + 1, minlength=distinct + 1)[1:]


def without_nan(numbers: Array) -> Array:
    """The numbers that are not missing."""
    return numbers[~np.isnan(numbers)]
