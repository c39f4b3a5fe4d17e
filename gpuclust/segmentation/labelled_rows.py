"""The user's rows with their segments, as a data frame or a file."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from gpuclust.tables.decimals import evident_mark
from gpuclust.tables.frames import is_pandas
from gpuclust.tables.numbers import holds_numbers
from gpuclust.tables.table import Table
from gpuclust.tables.write import with_columns, write_table


@dataclass(frozen=True)
class Rows:
    """A table and the columns that are added to it.

    Attributes:
        source: The path or data frame that the user gave.
        same_rows: Whether the table has the source's rows, and not one for each customer.
    """

    table: Table
    added: list[pl.Series]
    source: Any
    same_rows: bool

    def frame(self) -> Any:
        """A pandas frame if the source was one, and otherwise a Polars frame."""
        cells = with_columns(self.table, self.added)
        if not (self.same_rows and is_pandas(self.source)):
            return like_source(cells, self.source)
        frame = self.source.copy()
        for name, column in like_source(cells[:, -len(self.added) :], self.source).items():
            frame[name] = column.array
        return frame

    def write(self, path: Path, other: pl.DataFrame | None = None) -> None:
        """Write these rows, or another table in the same manner: separator and decimal mark."""
        table = replace(self.table, decimal=self._decimal())
        if other is None:
            write_table(path, table, self.added)
        else:
            rows = np.arange(other.height)
            write_table(
                path, replace(table, cells=other, row_numbers=rows, header=None, source="frame")
            )

    def _decimal(self) -> str:
        """Semicolons go with decimal commas, unless the file shows points."""
        if self.table.separator != ";":
            return "."
        text = self.table.cells.head(1000).select(pl.col(pl.String))
        return "." if "." in map(evident_mark, filter(holds_numbers, text)) else ","


def like_source(cells: pl.DataFrame, source: Any) -> Any:
    """These cells in pandas if the source was a pandas frame. Needs no PyArrow."""
    if not is_pandas(source):
        return cells
    import pandas

    def converted(column: pl.Series) -> Any:
        gapped = column.dtype.is_integer() and column.has_nulls()
        return pandas.array(column.to_list(), dtype="Int64") if gapped else column.to_numpy()

    return pandas.DataFrame({column.name: converted(column) for column in cells})
