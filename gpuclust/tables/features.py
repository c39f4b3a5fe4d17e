"""From a table to the matrix of numbers that is clustered."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gpuclust.backend.arrays import Array
from gpuclust.formulas.gaps import GOWER
from gpuclust.formulas.metrics import find_metric
from gpuclust.tables.arguments import argument, setting
from gpuclust.tables.categories import is_category, notes_on_gaps, typed
from gpuclust.tables.columns import find_columns, find_one
from gpuclust.tables.currencies import first_currency
from gpuclust.tables.decimals import decimal_marks
from gpuclust.tables.judge.of_table import judge_table
from gpuclust.tables.judge.verdict import Verdict, no_measurements
from gpuclust.tables.numbers import are_missing, even_sample, finite, holds_numbers, parse
from gpuclust.tables.parallel import each_column
from gpuclust.tables.table import Table, check_calculated
from gpuclust.tables.text import count


@dataclass(frozen=True)
class Features:
    """The numbers to cluster, and what was set aside.

    Attributes:
        values: C-ordered, (used rows, columns). float32 only if every column is. They are finite,
            but for NaN in the gaps that a metric allows.
        columns: The name of each column of `values`, or of `mixed` if there is one.
        left_out: The reason for each other column of the table.
        used_rows: For each row of the table, whether it is in `values`.
        identifier: The column that was given as the rows' names, if any.
        notes: What the choice of columns assumed, as sentences for the user.
        mixed: For Gower's distance, the used rows with their categories too.
    """

    values: Array
    columns: list[str]
    left_out: dict[str, str]
    used_rows: NDArray[np.bool_]
    identifier: str | None
    notes: list[str]
    mixed: pl.DataFrame | None = None

    @property
    def n_rows(self) -> int:
        return int(self.used_rows.sum())


def select_features(
    table: Table,
    columns: str | Sequence[str] | None = None,
    *,
    identifier: str | None = None,
    decimal: str | None = None,
    skip_incomplete: bool = False,
    metric: str | None = None,
) -> Features:
    """Choose columns and read them as numbers.

    Args:
        table: What `read_table` returned.
        columns: Names, positions from 1 and ranges between commas, or a list of names. By
            default, those that the judge finds to be measurements.
        identifier: The name or position of a column that names the rows, and so is no measurement.
        decimal: "." or ",". Found from the cells by default.
        skip_incomplete: Leave out the rows that lack a number in a chosen column. If the metric
            allows gaps, those with text in its place, and those that are about half gaps or more.
        metric: The one that was chosen, if there is a choice. Some allow gaps, and under "gower"
            the categories are used too.

    Raises:
        ValueError: No column is usable, or a cell is missing, ambiguous or not a number.
    """
    own_metric = None if metric is None else find_metric(metric, {})
    is_mixed = own_metric is GOWER
    if identifier is not None:
        identifier = find_one(table.cells.columns, identifier, "id")
    names, left_out, notes = _chosen_columns(table, columns, identifier, is_mixed)
    numeric = [name for name in names if not is_mixed or holds_numbers(table.cells[name])]
    numbers = _read_numbers(table, numeric, decimal)
    frame = pl.DataFrame(
        {name: numbers[name] if name in numbers else typed(table.cells[name]) for name in names}
    )
    least_common = 0 if own_metric is None else own_metric.least_common
    used_rows = _faultless_rows(table, frame, least_common > 0, skip_incomplete, metric)
    if least_common:
        used_rows, note = _with_enough_values(frame, used_rows, least_common, skip_incomplete)
        notes += note
    if not used_rows.all():
        frame = frame.filter(used_rows)
    values = frame[numeric].to_numpy(order="c") if numeric else np.empty((frame.height, 0))
    notes += notes_on_gaps(frame)
    return Features(
        values, names, left_out, used_rows, identifier, notes, frame if is_mixed else None
    )


def _chosen_columns(
    table: Table, columns: str | Sequence[str] | None, identifier: str | None, is_mixed: bool
) -> tuple[list[str], dict[str, str], list[str]]:
    """The names of the columns to use, the reason to leave out each other one, and any notes."""
    notes = []
    if columns is None:
        check_calculated(table, table.cells.columns)
        verdicts = judge_table(table)
        if identifier is not None:
            verdicts[identifier] = Verdict("identifier", f"given in {argument('id')}")
        names, left_out = _used_and_others(table, verdicts, is_mixed)
        notes = [_note_on(name, verdict) for name, verdict in verdicts.items() if verdict.caveat]
    else:
        names = _listed_columns(table, columns, is_mixed)
        others = [name for name in table.cells.columns if name not in names]
        left_out = dict.fromkeys(others, f"not in {argument('columns')}")
    return names, left_out, notes


def _faultless_rows(
    table: Table, frame: pl.DataFrame, allows_gaps: bool, skip_incomplete: bool, metric: str | None
) -> NDArray[np.bool_]:
    """Which rows of `frame` have no faulty cell. Any other is an error, unless it is skipped."""
    faults = {}
    is_faultless = np.ones(frame.height, dtype=bool)
    for values in frame:
        if values.has_nulls():
            is_faulty = values.is_null()
            if allows_gaps:
                is_faulty &= ~are_missing(table.cells[values.name])
            faults[values.name] = is_faulty
            is_faultless &= ~is_faulty.to_numpy()
    if is_faultless.all() or (skip_incomplete and is_faultless.any()):
        return is_faultless
    row = int(is_faultless.argmin())
    name = next(name for name, is_faulty in faults.items() if is_faulty[row])
    message = _describe_fault(table, frame[name], row, is_faultless)
    if metric is not None and are_missing(table.cells[name])[row]:
        message += " The metrics nan_euclidean, nan_correlation and gower allow gaps."
    raise ValueError(message)


def _with_enough_values(
    frame: pl.DataFrame, rows: NDArray[np.bool_], least_common: int, skip_incomplete: bool
) -> tuple[NDArray[np.bool_], list[str]]:
    """Skip those of the `rows` that may share too few columns with another, or else note them."""
    enough = min((frame.width + least_common + 1) // 2, frame.width)
    filled = frame.select(pl.sum_horizontal(pl.all().is_not_null())).to_series().to_numpy()
    kept = rows & (filled >= enough)
    if skip_incomplete:
        if not kept.any():
            raise ValueError(f"No row has {enough} values. Choose other {argument('columns')}.")
        return kept, []
    if kept.all():
        return rows, []
    note = (
        f"In {count(int((~kept).sum()), 'row')}, under {enough} of the {frame.width} columns have "
        f"a value, so distances may rest on few of them. Pass {setting(skip_incomplete=True)} to "
        "leave out such rows."
    )
    return rows, [note]


def currencies_of(table: Table, features: Features) -> list[str | None]:
    """The currency that the cells of each chosen column name, if any."""
    return [
        first_currency(even_sample(cells.drop_nulls())) if cells.dtype == pl.String else None
        for cells in table.cells[features.columns]
    ]


def _listed_columns(table: Table, columns: str | Sequence[str], is_mixed: bool) -> list[str]:
    """The names of the listed columns, which must hold numbers unless the table `is_mixed`."""
    names = find_columns(table.cells.columns, columns)
    check_calculated(table, names)
    for name in names:
        cells = table.cells[name]
        if not is_mixed and cells.dtype != pl.Boolean and not holds_numbers(cells):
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


def _used_and_others(
    table: Table, verdicts: dict[str, Verdict], is_mixed: bool
) -> tuple[list[str], dict[str, str]]:
    """The measurements, with the categories if `is_mixed`, and why each other column is not."""
    used = []
    left_out = {}
    for name, verdict in verdicts.items():
        if verdict.is_measurement or (is_mixed and is_category(table.cells[name], verdict)):
            used.append(name)
        else:
            left_out[name] = verdict.reason if is_mixed else verdict.reason_to_leave_out
    if not used:
        raise ValueError(
            f"{no_measurements('the file', left_out)} Choose with {argument('columns')} or, if "
            f"these are not its columns, pass {argument('separator')} or {argument('header_row')}."
        )
    return used, left_out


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


def _describe_fault(
    table: Table, values: pl.Series, row: int, is_faultless: NDArray[np.bool_]
) -> str:
    name = values.name
    cell = table.cells[name][row]
    fault = f"Row {table.row_numbers[row]}, column {name!r} {_describe_cell(cell)}"
    if not is_faultless.any():
        return f"{fault}, and no row is complete. Choose other {argument('columns')}."
    needed = "date" if values.dtype.is_temporal() else "number"
    return (
        f"{fault}, where a {needed} is needed. Correct the file, choose other "
        f"{argument('columns')}, or pass {setting(skip_incomplete=True)} to leave out "
        f"{count(int((~is_faultless).sum()), 'such row')}."
    )


def _describe_cell(cell: object) -> str:
    text = "" if cell is None else str(cell).strip()
    return f"holds {text[:40]!r}" if text else "is empty"
