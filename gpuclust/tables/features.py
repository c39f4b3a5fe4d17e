"""From a table to the matrix of numbers that is clustered."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from gpuclust.tables.columns import find_columns, reason_to_leave_out
from gpuclust.tables.numbers import decimal_marks, finite, holds_numbers, is_missing, parse
from gpuclust.tables.parallel import each_column
from gpuclust.tables.table import Table
from gpuclust.tables.text import count


@dataclass(frozen=True)
class Features:
    """The numbers to cluster, and what was set aside.

    Attributes:
        values: Finite and C-ordered, (used rows, columns). float32 only if every column is.
        columns: The name of each column of `values`.
        left_out: The reason for each other column of the table.
        used_rows: For each row of the table, whether it is in `values`.
    """

    values: np.ndarray
    columns: list[str]
    left_out: dict[str, str]
    used_rows: np.ndarray


def select_features(
    table: Table,
    columns: str | Sequence[str] | None = None,
    *,
    decimal: str | None = None,
    skip_incomplete: bool = False,
) -> Features:
    """Choose columns and read them as numbers.

    Args:
        table: What `read_table` returned.
        columns: Names, positions from 1 and ranges between commas, or a list of names. By
            default, every column of numbers that is not an identifier.
        decimal: "." or ",". Found from the cells by default.
        skip_incomplete: Leave out the rows that lack a number in a chosen column.

    Raises:
        ValueError: No column is usable, or a cell is missing, ambiguous or not a number.
    """
    if columns is None:
        numbers, left_out = _measurements(table, decimal)
    else:
        numbers = _read_numbers(table, _listed(table, columns), decimal)
        left_out = {name: "not in --columns" for name in table.cells.columns if name not in numbers}
    frame = pl.DataFrame(numbers)
    complete = np.ones(frame.height, dtype=bool)
    for values in numbers.values():
        if values.has_nulls():
            complete &= values.is_not_null().to_numpy()
    if not complete.all():
        if not skip_incomplete or not complete.any():
            raise ValueError(_describe_gap(table, frame, complete))
        frame = frame.filter(complete)
    return Features(frame.to_numpy(order="c"), frame.columns, left_out, complete)


def standardize(values: np.ndarray) -> np.ndarray:
    """Z-scores with n - 1 in the variance, as R's `scale` gives. A constant column becomes 0."""
    # Moving the first row to the origin leaves a constant column exactly 0, which its rounded
    # mean would not. Dividing by the extent keeps the squares from overflowing.
    scores = values - values[0].astype(np.float64)
    extent = np.maximum(scores.max(axis=0), -scores.min(axis=0))
    varies = extent > 0
    scores /= np.where(varies, extent, 1)
    scores -= scores.mean(axis=0)
    variance = np.einsum("ij,ij->j", scores, scores) / max(len(scores) - 1, 1)
    scores /= np.where(varies, np.sqrt(variance), 1)
    return scores.astype(values.dtype, copy=False)


def _listed(table: Table, columns: str | Sequence[str]) -> list[str]:
    names = find_columns(table.cells.columns, columns)
    for name in names:
        cells = table.cells[name]
        if cells.dtype != pl.Boolean and not holds_numbers(cells):
            raise ValueError(
                f"Column {name!r} does not hold numbers: row {table.row_numbers[0]} "
                f"{_describe_cell(cells[0])}. Leave it out of --columns."
            )
    return names


def _measurements(table: Table, decimal: str | None) -> tuple[dict[str, pl.Series], dict[str, str]]:
    numeric = [cells.name for cells in table.cells if holds_numbers(cells)]
    numbers = _read_numbers(table, numeric, decimal)
    left_out = {}
    for position, cells in enumerate(table.cells):
        if cells.name not in numbers:
            empty = is_missing(cells) if cells.dtype == pl.String else cells.is_null()
            left_out[cells.name] = "empty" if empty.all() else "not numbers"
        elif reason := reason_to_leave_out(table, position, numbers[cells.name]):
            left_out[cells.name] = reason
            del numbers[cells.name]
    if not numbers:
        found = ", ".join(f"{name[:40]!r} ({why})" for name, why in list(left_out.items())[:10])
        raise ValueError(
            f"There is no column of measurements to cluster; the file has {found}. Choose with "
            "--columns or, if these are not its columns, pass --separator or --header-row."
        )
    return numbers, left_out


def _read_numbers(table: Table, names: list[str], decimal: str | None) -> dict[str, pl.Series]:
    """Each named column as floats, with null wherever there is no finite number."""
    chosen = table.cells[names]
    marks = {} if decimal else decimal_marks(chosen, table.separator, table.cells)
    single = all(dtype == pl.Float32 for dtype in chosen.dtypes)

    def read(cells: pl.Series) -> pl.Series:
        if cells.dtype == pl.String:
            return parse(cells, decimal or marks[cells.name])
        return finite(cells if single else cells.cast(pl.Float64))

    return dict(zip(names, each_column(read, map(chosen.get_column, names)), strict=True))


def _describe_gap(table: Table, numbers: pl.DataFrame, complete: np.ndarray) -> str:
    row = int(np.argmin(complete))
    name = next(name for name, value in numbers.row(row, named=True).items() if value is None)
    fault = (
        f"Row {table.row_numbers[row]}, column {name!r} {_describe_cell(table.cells[name][row])}"
    )
    if not complete.any():
        return f"{fault}, and no row is complete. Choose other --columns."
    return (
        f"{fault}, where a number is needed. Correct the file, choose other --columns, or pass "
        f"--skip-incomplete to leave out {count(int((~complete).sum()), 'such row')}."
    )


def _describe_cell(cell: object) -> str:
    text = "" if cell is None else str(cell).strip()
    return f"holds {text[:40]!r}" if text else "is empty"
