"""Writing cluster labels beside the rows that they belong to."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from gpuclust.tables.table import Table, unique_names

_SUFFIXES = (".csv", ".tsv", ".parquet", ".npy")

# What a spreadsheet would run, unless it is merely a signed number or a dash.
_FORMULA = r"^\s*[=+@-]"
_HARMLESS = r"^\s*[+-][0-9.,' \u00a0\u202f$\u20ac\u00a3]*([eE][+-]?[0-9]+)?%?\s*$"


def check_output(path: Path, source: Path) -> None:
    """Refuse an output that cannot or must not be written, before any work is done."""
    if path.suffix.lower() not in _SUFFIXES:
        raise ValueError(f"The output {path.name} must end in one of {', '.join(_SUFFIXES)}.")
    if path.exists() and path.samefile(source):
        raise ValueError(f"The output {path} is the input file. Choose another name.")
    if not path.parent.is_dir():
        raise ValueError(f"The output folder {path.parent} does not exist.")
    if not os.access(path.parent, os.W_OK):
        raise ValueError(f"The output folder {path.parent} is read-only.")


def write_labels(path: Path, table: Table, labels: np.ndarray, used_rows: np.ndarray) -> None:
    """Write one label for each row of the table, in the format that the suffix names.

    CSV, TSV and Parquet get the table's own columns and then `cluster`, which is empty for a row
    that was not used. An array's columns are not repeated. `.npy` gets the labels alone, with -1
    for such a row.
    """
    every_row = np.full(len(used_rows), -1, dtype=np.int64)
    every_row[used_rows] = labels
    suffix = path.suffix.lower()
    cells = pl.DataFrame() if table.source == "array" else table.cells
    name = unique_names([*cells.columns, "cluster"])[-1]
    labelled = pl.DataFrame([*cells, pl.Series(name, every_row).replace(-1, None)])
    try:
        with _whole_file(path) as file:
            if suffix == ".npy":
                np.save(file, every_row)
            elif suffix == ".parquet":
                labelled.write_parquet(file)
            else:
                # Decimal commas stay as typed, so their semicolons must stay too.
                separator = "\t" if suffix == ".tsv" else ";" if table.separator == ";" else ","
                _write_text(file, labelled, [*(table.header or cells.columns), name], separator)
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"Cannot write {path.name}: {str(error).splitlines()[0]}") from error


@contextmanager
def _whole_file(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the name `path` only once it is complete."""
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _write_text(file: BinaryIO, cells: pl.DataFrame, header: list[str], separator: str) -> None:
    names = _inert(pl.Series(header).replace("", None))
    cells = cells.cast({pl.Categorical: pl.String, pl.Enum: pl.String})
    text = [_inert(column) for column in cells if column.dtype == pl.String]
    # Excel takes a file with no byte-order mark for the local code page.
    plain = all(s.str.len_bytes().equals(s.str.len_chars()) for s in [names, *text])
    first_row = names.to_frame().transpose()
    first_row.write_csv(file, include_header=False, separator=separator, include_bom=not plain)
    cells.with_columns(text).write_csv(file, include_header=False, separator=separator)


def _inert(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before any text that a spreadsheet would take for a formula."""
    signed = cells.str.contains(_FORMULA).arg_true()
    live = signed.filter(~cells.gather(signed).str.contains(_HARMLESS))
    return cells.clone().scatter(live, "'" + cells.gather(live)) if len(live) else cells
