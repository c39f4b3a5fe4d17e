"""From a table to the matrix of numbers that is clustered."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gpuclust.backend.arrays import Array
from gpuclust.tables.arguments import argument, setting
from gpuclust.tables.columns import find_columns, find_one
from gpuclust.tables.currencies import first_currency
from gpuclust.tables.decimals import decimal_marks
from gpuclust.tables.judge.of_table import judge_table
from gpuclust.tables.judge.verdict import Verdict, no_measurements
from gpuclust.tables.numbers import even_sample, finite, holds_numbers, parse
from gpuclust.tables.parallel import each_column
from gpuclust.tables.table import Table, check_calculated
from gpuclust.tables.text import count


@dataclass(frozen=True)
class Features:
    """The numbers to cluster, and what was set aside.

    Attributes:
        values: Finite and C-ordered, (used rows, columns). float32 only if every column is.
        columns: The name of each column of `values`.
        left_out: The reason for each other column of the table.
        used_rows: For each row of the table, whether it is in `values`.
        identifier: The column that was given as the rows' names, if any.
        notes: What the choice of columns assumed, as sentences for the user.
    """

    values: Array
    columns: list[str]
    left_out: dict[str, str]
    used_rows: NDArray[np.bool_]
    identifier: str | None
    notes: list[str]


def select_features(
    table: Table,
    columns: str | Sequence[str] | None = None,
    *,
    identifier: str | None = None,
    decimal: str | None = None,
    skip_incomplete: bool = False,
) -> Features:
    """Choose columns and read them as numbers.

    Args:
        table: What `read_table` returned.
        columns: Names, positions from 1 and ranges between commas, or a list of names. By
            default, those that the judge finds to be measurements.
        identifier: The name or position of a column that names the rows, and so is no measurement.
        decimal: "." or ",". Found from the cells by default.
        skip_incomplete: Leave out the rows that lack a number in a chosen column.

    Raises:
        ValueError: No column is usable, or a cell is missing, ambiguous or not a number.
    """
    if identifier is not None:
        identifier = find_one(table.cells.columns, identifier, "id")
    notes = []
    if columns is None:
        check_calculated(table, table.cells.columns)
        verdicts = judge_table(table)
        if identifier is not None:
            verdicts[identifier] = Verdict("identifier", f"given in {argument('id')}")
        names, left_out = _measurements_and_others(verdicts)
        notes = [_note_on(name, verdict) for name, verdict in verdicts.items() if verdict.caveat]
    else:
        names = _listed_columns(table, columns)
        others = [name for name in table.cells.columns if name not in names]
        left_out = dict.fromkeys(others, f"not in {argument('columns')}")
    numbers = _read_numbers(table, names, decimal)

    frame = pl.DataFrame(numbers)
    is_complete = np.ones(frame.height, dtype=bool)
    for values in frame:
        if values.has_nulls():
            is_complete &= values.is_not_null().to_numpy()
    if not is_complete.all():
        if not skip_incomplete or not is_complete.any():
            raise ValueError(_describe_first_gap(table, frame, is_complete))
        frame = frame.filter(is_complete)
    return Features(
        frame.to_numpy(order="c"), frame.columns, left_out, is_complete, identifier, notes
    )


def currencies_of(table: Table, features: Features) -> list[str | None]:
    """The currency that the cells of each chosen column name, if any."""
    return [
        first_currency(even_sample(cells.drop_nulls())) if cells.dtype == pl.String else None
        for cells in table.cells[features.columns]
    ]


def _listed_columns(table: Table, columns: str | Sequence[str]) -> list[str]:
    """The names of the listed columns, each of which must hold numbers."""
    names = find_columns(table.cells.columns, columns)
    check_calculated(table, names)
    for name in names:
        cells = table.cells[name]
        if cells.dtype != pl.Boolean and not holds_numbers(cells):
            raise ValueError(
                f"Column {name!r} does not hold numbers: row {table.row_numbers[0]} "
                f"{_describe_cell(cells[0])}. Leave it out of {argument('columns')}."
            )
    return names


def _note_on(name: str, verdict: Verdict) -> str:
    if verdict.is_measurement:
        doubt = f"{name} is clustered on as a number, but {verdict.caveat}."
        return f"{doubt} If they are dates, leave it out with {argument('columns')}."
    assumption = f"{name} is taken as dates, since {verdict.caveat}."
    return f"{assumption} To cluster on it, list it in {argument('columns')}."


def _measurements_and_others(verdicts: dict[str, Verdict]) -> tuple[list[str], dict[str, str]]:
    """The names of the measurements, and the reason to leave out each other column."""
    measurements = [name for name, verdict in verdicts.items() if verdict.is_measurement]
    left_out = {
        name: verdict.reason_to_leave_out
        for name, verdict in verdicts.items()
        if not verdict.is_measurement
    }
    if not measurements:
        raise ValueError(
            f"{no_measurements('the file', left_out)} Choose with {argument('columns')} or, if "
            f"these are not its columns, pass {argument('separator')} or {argument('header_row')}."
        )
    return measurements, left_out


def _read_numbers(table: Table, names: list[str], decimal: str | None) -> dict[str, pl.Series]:
    """Each named column as floats, with null wherever there is no finite number."""
    chosen = table.cells[names]
    if decimal:
        marks = dict.fromkeys(names, decimal)
    else:
        marks = decimal_marks(chosen, table.separator, neighbours=table.cells)
    all_float32 = all(dtype == pl.Float32 for dtype in chosen.dtypes)

    def read(name: str) -> pl.Series:
        cells = chosen[name]
        if cells.dtype == pl.String:
            return parse(cells, marks[name])
        return finite(cells if all_float32 else cells.cast(pl.Float64))

    return dict(zip(names, each_column(read, names), strict=True))


def _describe_first_gap(table: Table, numbers: pl.DataFrame, is_complete: NDArray[np.bool_]) -> str:
    incomplete_rows = np.flatnonzero(~is_complete)
    row = int(incomplete_rows[0])
    name = next(name for name, value in numbers.row(row, named=True).items() if value is None)
    cell = table.cells[name][row]
    fault = f"Row {table.row_numbers[row]}, column {name!r} {_describe_cell(cell)}"
    if not is_complete.any():
        return f"{fault}, and no row is complete. Choose other {argument('columns')}."
    return (
        f"{fault}, where a number is needed. Correct the file, choose other "
        f"{argument('columns')}, or pass {setting(skip_incomplete=True)} to leave out "
        f"{count(len(incomplete_rows), 'such row')}."
    )


def _describe_cell(cell: object) -> str:
    text = "" if cell is None else str(cell).strip()
    return f"holds {text[:40]!r}" if text else "is empty"
