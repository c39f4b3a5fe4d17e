"""The user's rows with their segments, as a data frame or a file."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from gpuclust.segmentation.reading.source import Frame, Source
from gpuclust.tables.decimals import evident_marks
from gpuclust.tables.frames import is_pandas
from gpuclust.tables.table import Table, numbered_from_one
from gpuclust.tables.write import with_columns, write_table

if TYPE_CHECKING:
    import pandas as pd

_SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class LabelledRows:
    """A table and the columns that are added to it.

    Attributes:
        source: The path or data frame that the user gave.
        same_rows: Whether the table has the source's rows, and not one for each customer.
    """

    table: Table
    added: list[pl.Series]
    source: Source
    same_rows: bool

    def frame(self) -> Frame:
        """A pandas frame if the source was one, and otherwise a Polars frame."""
        cells = with_columns(self.table, self.added)
        if not (self.same_rows and is_pandas(self.source)):
            return like_source(cells, self.source)
        # A copy of the user's own frame keeps its index and its types.
        frame = self.source.copy()
        added = cells[:, -len(self.added) :]
        for name, column in _to_pandas(added).items():
            frame[name] = column.array
        return frame

    def write(self, path: Path) -> None:
        """Write the rows, in the format that the suffix names."""
        write_table(path, replace(self.table, decimal=self._decimal_mark()), self.added)

    def write_alike(self, path: Path, cells: pl.DataFrame) -> None:
        """Write other cells with the separator and the decimal mark of these rows."""
        table = numbered_from_one(cells, header=None, source="frame")
        table = replace(table, separator=self.table.separator, decimal=self._decimal_mark())
        write_table(path, table)

    def _decimal_mark(self) -> str:
        """Semicolons go with decimal commas, unless the file shows points."""
        if self.table.separator != ";":
            return "."
        return "." if "." in evident_marks(self.table.cells.head(_SAMPLE_ROWS)) else ","


def like_source(cells: pl.DataFrame, source: Source) -> Frame:
    """These cells in pandas if the source was a pandas frame."""
    return _to_pandas(cells) if is_pandas(source) else cells


def _to_pandas(cells: pl.DataFrame) -> "pd.DataFrame":
    """Polars's own conversion needs PyArrow, and makes floats of integers that have gaps."""
    import pandas as pd

    columns = {}
    for column in cells:
        if column.dtype.is_integer() and column.has_nulls():
            columns[column.name] = pd.array(column.to_list(), dtype="Int64")
        else:
            columns[column.name] = column.to_numpy()
    return pd.DataFrame(columns)
