"""Writing results beside the rows that they belong to."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

import numpy as np
import polars as pl

from gpuclust.backend.arrays import Array
from gpuclust.tables.files import atomic_file, check_not_input, check_replaceable
from gpuclust.tables.npy import write_npy
from gpuclust.tables.table import Table, named_frame, unused_names
from gpuclust.tables.text import first_line
from gpuclust.tables.write_sheet import write_sheet
from gpuclust.tables.write_text import write_text

TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx")

_NO_LABEL = -1


def check_output(
    path: Path, *sources: Path, suffixes: Sequence[str] = (*TABLE_SUFFIXES, ".npy")
) -> None:
    """Refuse an output that cannot or must not be written, before any work is done."""
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"The output {path.name} must end in one of {', '.join(suffixes)}.")
    for source in sources:
        check_not_input(path, source)
    check_replaceable(path)


def write_labels(path: Path, table: Table, labels: Array, used_rows: Array) -> None:
    """Write one label for each row of the table, in the format that the suffix names.

    A table gets the input's own columns and then `cluster`, which is empty for a row that was not
    used. An array's columns are not repeated. `.npy` gets the labels alone, with -1 for such a row.
    """
    all_labels = np.full(len(used_rows), _NO_LABEL, dtype=np.int64)
    all_labels[used_rows] = labels
    if path.suffix.lower() == ".npy":
        write_npy(path, all_labels)
    else:
        column = pl.Series("cluster", all_labels).scatter(np.flatnonzero(~used_rows), None)
        write_table(path, table, [column])


def with_columns(table: Table, added: Sequence[pl.Series]) -> pl.DataFrame:
    """The table's columns and then these, numbered where a name is taken."""
    own = [] if table.source == "array" else table.cells.get_columns()
    own_names = [column.name for column in own]
    added_names = unused_names(own_names, [column.name for column in added])
    return named_frame([*own_names, *added_names], [*own, *added])


def write_table(path: Path, table: Table, added: Sequence[pl.Series] = ()) -> None:
    """Write the table as it was typed, then the added columns, in the suffix's format."""
    suffix = path.suffix.lower()
    cells = with_columns(table, added)
    typed_names = table.header or ()
    header = [*typed_names, *cells.columns[len(typed_names) :]]
    try:
        if suffix == ".xlsx":
            write_sheet(path, cells, header)
        elif suffix == ".parquet":
            encoded = BytesIO()  # Polars would call a full disk a "transport error"
            cells.write_parquet(encoded)
            with atomic_file(path) as file:
                file.write(encoded.getbuffer())
        else:
            with atomic_file(path) as file:
                write_text(file, cells, header, _separator(suffix, table), table.decimal)
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"Cannot write {path.name}: {first_line(error)}") from error


def _separator(suffix: str, table: Table) -> str:
    if suffix == ".tsv":
        return "\t"
    # Decimal commas stay as typed, so their semicolons must stay too.
    return ";" if table.separator == ";" else ","
