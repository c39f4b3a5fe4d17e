"""What the user gives as a table: a path, or a pandas or Polars data frame."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import polars as pl

from gpuclust.segmentation.options import DataFrame, ReadOptions
from gpuclust.tables.frames import table_of_frame
from gpuclust.tables.read import read_table
from gpuclust.tables.table import Table, check_calculated

if TYPE_CHECKING:
    import pandas as pd

Frame: TypeAlias = "pl.DataFrame | pd.DataFrame"
Source: TypeAlias = "str | PathLike[str] | pl.LazyFrame | Frame"


def open_source(source: "Source | DataFrame", options: ReadOptions) -> Table:
    """Read a file, or wrap a data frame."""
    path = path_of(source)
    if path is None:
        return table_of_frame(source)
    table = read_table(
        path,
        separator=options.separator,
        header_row=options.header_row,
        encoding=options.encoding,
        sheet=options.sheet,
    )
    check_calculated(table, table.cells.columns)  # every column describes the segments
    return table


def path_of(source: "Source | DataFrame | None") -> Path | None:
    """The source's file, or None for a data frame."""
    return Path(source) if isinstance(source, str | PathLike) else None
