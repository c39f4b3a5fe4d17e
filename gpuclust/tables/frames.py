"""Tables from pandas and Polars data frames."""

from dataclasses import replace
from typing import TYPE_CHECKING, TypeGuard

import numpy as np
import polars as pl

from gpuclust.tables.table import Table, named_frame, numbered_from_one

if TYPE_CHECKING:
    import pandas as pd


def is_pandas(frame: object) -> TypeGuard["pd.DataFrame"]:
    """Whether this is a pandas data frame, without importing pandas."""
    return hasattr(frame, "iloc") and hasattr(frame, "columns")


def table_of_frame(frame: object) -> Table:
    """A data frame's columns, after its index if that has a name. The frame is not modified."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        header = frame.columns
        columns = frame.get_columns()
    elif is_pandas(frame):
        with_index = _with_named_index(frame)
        header = [str(name) for name in with_index.columns]
        columns = [_from_pandas(column) for _, column in with_index.items()]
    else:
        raise TypeError(
            f"Expected a path, or a pandas or Polars data frame; got {type(frame).__name__}."
        )
    cells = named_frame(header, columns)
    if cells.is_empty():
        raise ValueError("The table has no rows of data.")
    index = cells.columns[: cells.width - len(frame.columns)]
    return replace(numbered_from_one(cells, header, "frame"), index=tuple(index))


def _with_named_index(frame: "pd.DataFrame") -> "pd.DataFrame":
    """An index with a name of its own, such as a customer's ID, becomes the first columns."""
    if any(name is not None and name not in frame for name in frame.index.names):
        return frame.reset_index(allow_duplicates=True)
    return frame


def _from_pandas(column: "pd.Series") -> pl.Series:
    """Convert a column. Polars's own conversion needs PyArrow, and refuses mixed cells."""
    if column.dtype.kind == "M":
        local_times = column.dt.tz_localize(None)
        return pl.Series(local_times.to_numpy("datetime64[us]"))
    is_numeric = column.dtype.kind in "biuf"
    if is_numeric and isinstance(column.dtype, np.dtype):
        return pl.Series(column.to_numpy(), nan_to_null=True)
    cells = column.astype(object).where(column.notna(), None).tolist()
    if is_numeric:  # one of pandas's nullable types
        return pl.Series(cells)
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
