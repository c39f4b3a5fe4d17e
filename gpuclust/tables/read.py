"""Opening a file of any supported format as a table."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from gpuclust.tables.contents import contents_of
from gpuclust.tables.currencies import notes_on_currency_columns
from gpuclust.tables.decoding import decoded
from gpuclust.tables.delimited import read_delimited
from gpuclust.tables.files import NPY, PARQUET
from gpuclust.tables.npy import NpyHeader
from gpuclust.tables.parquet import pandas_index, read_parquet
from gpuclust.tables.table import Table, named_frame, numbered_from_one, unique_names
from gpuclust.tables.text import first_line
from gpuclust.tables.workbook import read_workbook


def read_table(
    path: str | PathLike[str],
    *,
    separator: str | None = None,
    header_row: int | None = None,
    encoding: str = "utf-8",
    sheet: str | int | None = None,
) -> Table:
    """Read a Parquet file, a `.npy` array or, under any other suffix, a workbook or text table.

    Args:
        path: The file. A workbook or a text table may be compressed.
        separator: What separates the cells of a text table; a space stands for any run of
            blanks. Found from the first rows by default.
        header_row: The row that holds the names, from 1, or 0 for none. Found from
            the first rows by default.
        encoding: The encoding of a text table.
        sheet: A workbook's sheet, by name or by position from 1. By default, its only table.

    Raises:
        ValueError: The file is damaged, holds no rows, or can be read in two ways.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix == ".numbers":
        raise ValueError(f"Cannot read {path.name}. In Numbers, export it to Excel or CSV.")
    try:
        if suffix in NPY:
            table = _read_array(path)
        elif suffix in PARQUET:
            table = _read_parquet(path)
        else:
            with contents_of(path) as (kind, file):
                if kind == "workbook":
                    table = read_workbook(file.read(), path.name, sheet, header_row)
                else:
                    with decoded(file, encoding, path.name) as text:
                        table = read_delimited(text, separator, header_row)
    except (pl.exceptions.PolarsError, EOFError) as error:
        raise ValueError(f"Cannot read {path.name}: {first_line(error)}") from error
    if sheet is not None and table.source != "workbook":
        raise ValueError(f"{path.name} is not a workbook, so it has no sheets to choose from.")
    if table.cells.is_empty():
        raise ValueError(f"{path.name} has no rows of data.")
    return replace(table, notes=(*table.notes, *notes_on_currency_columns(table.cells)))


def _read_parquet(path: Path) -> Table:
    stored = read_parquet(path)
    header = stored.column_names
    names = unique_names(header)
    index = tuple(names[header.index(name)] for name in pandas_index(stored.schema))
    cells = pl.DataFrame(stored.rename_columns(names))
    return replace(numbered_from_one(cells, header, "parquet"), index=index)


def _read_array(path: Path) -> Table:
    """A matrix as a table, or a vector as its one column."""
    try:
        header = NpyHeader.read(path)
        array = header.map(path)
    except ValueError as error:
        raise ValueError(f"Cannot read {path.name} as an array of numbers: {error}") from error
    if array.ndim not in (1, 2) or not header.holds_numbers:
        raise ValueError(
            f"{path.name} holds {array.dtype} of shape {array.shape}, but clustering needs real "
            "numbers of shape (rows, columns)."
        )
    fits_float32 = array.dtype.kind == "f" and array.dtype.itemsize <= 4
    dtype = np.float32 if fits_float32 else np.float64
    columns = np.atleast_2d(array.T).astype(dtype, order="C")
    blank_names = [""] * len(columns)
    return numbered_from_one(named_frame(blank_names, columns), None, "array")
