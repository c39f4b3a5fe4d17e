"""Tables from pandas and Polars data frames."""

from typing import Any

import numpy as np
import polars as pl

from gpuclust.tables.table import Table, unique_names


def is_pandas(frame: object) -> bool:
    """Whether this is a pandas data frame, without importing pandas."""
    return hasattr(frame, "iloc") and hasattr(frame, "columns")


def table_of_frame(frame: Any) -> Table:
    """A data frame's columns, after its index if that has a name. The frame is not modified."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        header, columns = frame.columns, frame.get_columns()
    elif is_pandas(frame):
        if any(name is not None and name not in frame for name in frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)
        header = [str(name) for name in frame.columns]
        columns = [_from_pandas(column) for _, column in frame.items()]
    else:
        raise TypeError(
            f"Expected a path, or a pandas or Polars data frame; got {type(frame).__name__}."
        )
    cells = pl.DataFrame(dict(zip(unique_names(header), columns, strict=True)))
    if cells.is_empty():
        raise ValueError("The table has no rows of data.")
    return Table(cells, np.arange(1, cells.height + 1), tuple(header), "frame")


def _from_pandas(column: Any) -> pl.Series:
    """Polars's own conversion needs PyArrow, and refuses a column of mixed cells."""
    kind = column.dtype.kind
    if kind == "M":
        return pl.Series(column.dt.tz_localize(None).to_numpy("datetime64[us]"))
    if kind in "biuf" and isinstance(column.dtype, np.dtype):
        return pl.Series(column.to_numpy(), nan_to_null=True)
    cells = column.astype(object).where(column.notna(), None).tolist()
    if kind in "biuf":
        return pl.Series(cells)
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
