"""Parquet files as rows of numbers, a batch at a time."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.backend.optional import require

# PyArrow is optional, so its classes are named and not imported.
ArrowColumn: TypeAlias = Any
ArrowTable: TypeAlias = Any
ArrowType: TypeAlias = Any
ParquetFile: TypeAlias = Any
RecordBatch: TypeAlias = Any
Schema: TypeAlias = Any

_BATCH_CELLS = 2 << 20
_READ_BYTES = 1 << 20  # per column, so that a row group is never read whole
_MOST_NAMED = 20  # columns that an error lists


def arrow(submodule: str = "") -> ModuleType:
    """`pyarrow`, or a submodule such as ".parquet"."""
    return require(f"pyarrow{submodule}", "pyarrow", "Reading and writing large Parquet files")


def _is_list(kind: ArrowType) -> bool:
    pa = arrow()
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _dtype_of(kind: ArrowType) -> np.dtype | None:
    """The dtype of a column of numbers or of lists of them; otherwise None."""
    types = arrow().types
    if _is_list(kind):
        kind = kind.value_type
    if types.is_decimal(kind):
        return np.dtype("float64")
    if types.is_floating(kind) or types.is_integer(kind) or types.is_boolean(kind):
        return np.dtype(kind.to_pandas_dtype())
    return None


def list_columns(schema: Schema) -> list[str]:
    """The columns that hold lists of numbers."""
    lists = [field for field in schema if _is_list(field.type)]
    return [field.name for field in lists if _dtype_of(field.type) is not None]


def opened_parquet(path: Path) -> ParquetFile:
    """The file, to be used in a `with` block, or an error that names it."""
    try:
        return arrow(".parquet").ParquetFile(path, buffer_size=_READ_BYTES, pre_buffer=False)
    except arrow().ArrowInvalid as error:
        raise ValueError(
            f"Cannot read {path}: it is truncated, or is not Parquet, so row 0 is lost ({error})"
        ) from None


class ParquetRows:
    """Some columns of one file. A list column gives as many numbers as its first row holds."""

    def __init__(self, path: Path, columns: Sequence[str] | None) -> None:
        self.path = path
        with opened_parquet(path) as file:
            self.schema = file.schema_arrow
            groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
        # The first row of each row group, and last the number of rows.
        self._bounds = [0, *accumulate(group.num_rows for group in groups)]
        self.columns = list(self._default_columns() if columns is None else columns)
        self.dtype = np.result_type(*map(self._checked_dtype, self.columns))
        self.lists = [name for name in self.columns if _is_list(self.schema.field(name).type)]
        self._widths = self._column_widths()
        self.shape = self._bounds[-1], sum(self._widths[name] for name in self.columns)

    def _default_columns(self) -> list[str]:
        lists = list_columns(self.schema)
        if len(lists) > 1:
            raise ValueError(f"{self.path} has several list columns, {lists}. Name the one to use.")
        if lists:
            return lists
        index = (self.schema.pandas_metadata or {}).get("index_columns", [])
        return [name for name in self.schema.names if name not in index]

    def check_has(self, name: str) -> None:
        """Refuse a name that is not that of exactly one column."""
        count = self.schema.names.count(name)
        if count != 1:
            found = "no column" if count == 0 else f"{count} columns"
            raise ValueError(
                f"{self.path} has {found} named {name!r}. "
                f"Its columns are {', '.join(self.schema.names[:_MOST_NAMED])}."
            )

    def _checked_dtype(self, name: str) -> np.dtype:
        self.check_has(name)
        kind = self.schema.field(name).type
        dtype = _dtype_of(kind)
        if dtype is None:
            raise ValueError(
                f"Column {name!r} of {self.path} holds {kind}, not numbers. Name those to use."
            )
        return dtype

    def _column_widths(self) -> dict[str, int]:
        """How many numbers each column gives to a row."""
        widths = dict.fromkeys(self.columns, 1)
        if self._bounds[-1] == 0 or not self.lists:
            return widths
        _, first_row = next(self.record_batches(self.lists, batch_rows=1))
        for name in self.lists:
            numbers = first_row[name][0].as_py()
            if not numbers:
                raise ValueError(f"{self.path} has no numbers at row 0, column {name!r}.")
            widths[name] = len(numbers)
        return widths

    def cuts(self, spacing: int) -> list[int]:
        """Rows at which reading can start or stop, about `spacing` apart: between row groups."""
        cuts = [0]
        for bound in self._bounds[1:]:
            if bound - cuts[-1] >= spacing:
                cuts.append(bound)
        if cuts[-1] < self.shape[0]:
            cuts.append(self.shape[0])
        return cuts

    def record_batches(
        self, columns: Sequence[str], batch_rows: int, start: int = 0, stop: int | None = None
    ) -> Iterator[tuple[int, RecordBatch]]:
        """These columns between two cuts, each batch with the number of its first row."""
        if stop is None:
            stop = self._bounds[-1]
        distinct = list(dict.fromkeys(columns))
        groups = [
            number
            for number, (first, end) in enumerate(pairwise(self._bounds))
            if start <= first < end <= stop
        ]
        row = start
        with opened_parquet(self.path) as file:
            try:
                for group in groups:  # one reader for them all would hold on to what it has read
                    for batch in file.iter_batches(batch_rows, [group], distinct):
                        yield row, batch
                        row += len(batch)
            except (arrow().ArrowInvalid, OSError) as error:
                raise ValueError(f"{self.path} is damaged after row {row}: {error}") from None
        if row != stop:
            raise ValueError(f"{self.path} is truncated: it ends at row {row}.")

    def batches(self, start: int = 0, stop: int | None = None) -> Iterator[Array]:
        """The rows between two cuts, a few at a time."""
        batch_rows = max(_BATCH_CELLS // self.shape[1], 1)
        for first_row, batch in self.record_batches(self.columns, batch_rows, start, stop):
            pieces = [self._numbers(batch[name], name, first_row) for name in self.columns]
            yield pieces[0] if len(pieces) == 1 else np.concatenate(pieces, axis=1)

    def _numbers(self, column: ArrowColumn, name: str, first_row: int) -> Array:
        """A batch of one column as (rows, width) numbers."""
        width = self._widths[name]
        if name in self.lists:
            self._check_lengths(column, name, first_row)
            column = column.flatten()
        if column.null_count:
            first_missing = column.is_null().to_numpy(zero_copy_only=False).argmax()
            raise ValueError(
                f"{self.path} has a missing value at row {first_row + first_missing // width}, "
                f"column {name!r}. Fill it or leave the row out."
            )
        if arrow().types.is_decimal(column.type):
            column = column.cast("float64")
        return column.to_numpy(zero_copy_only=False).reshape(-1, width)

    def _check_lengths(self, lists: ArrowColumn, name: str, first_row: int) -> None:
        width = self._widths[name]
        lengths = arrow(".compute").list_value_length(lists).fill_null(0).to_numpy()
        differs = lengths != width
        if differs.any():
            row = differs.argmax()
            raise ValueError(
                f"{self.path} has {lengths[row]} numbers at row {first_row + row}, "
                f"column {name!r}, where the first row has {width}."
            )
