"""One Parquet file: its columns, and some of them as rows of numbers, a batch at a time."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.data.arrow_types import dtype_of, is_list
from gpuclust.tables.parquet import (
    ArrowColumn,
    ArrowScalar,
    ArrowType,
    RecordBatch,
    RowGroup,
    arrow,
    column_of_range,
    opened_parquet,
    unstored_index,
)

_BATCH_CELLS = 2 << 20
_CONVERTED_ROWS = 1 << 17
_MOST_NAMED = 20  # columns that an error lists


def no_such_column(path: Path, name: str, names: Sequence[str]) -> ValueError:
    listed = ", ".join(names[:_MOST_NAMED])
    return ValueError(f"{path} has no column named {name!r}. Its columns are {listed}.")


class ParquetPart:
    """A file's columns, and the partition `keys` of its folders as further columns."""

    def __init__(self, path: Path, keys: Mapping[str, ArrowScalar]) -> None:
        self.path = path
        with opened_parquet(path) as file:
            self.schema = file.schema_arrow
            groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
            self._all_null = _all_null_columns(groups)
        # The first row of each row group, and last the number of rows.
        self.bounds = [0, *accumulate(group.num_rows for group in groups)]
        self.n_rows = self.bounds[-1]
        self._counts = Counter(self.schema.names)
        # Some writers store a key in the file as well, and there it has its true type.
        self.keys = {name: value for name, value in keys.items() if name not in self._counts}
        self.types = dict(zip(self.schema.names, self.schema.types, strict=True))
        self.types |= {name: value.type for name, value in self.keys.items()}
        self._index = unstored_index(self.schema, self.n_rows)
        self.types |= dict.fromkeys(self._index, arrow().int64())

    def check_has(self, name: str) -> None:
        """Refuse a name that is not that of exactly one column."""
        if name not in self.types:
            raise no_such_column(self.path, name, list(self.types))
        if self._counts[name] > 1:
            raise ValueError(f"{self.path} has {self._counts[name]} columns named {name!r}.")

    def is_empty(self, name: str) -> bool:
        """Whether the column is known, without reading it, to hold no value."""
        return name in self._all_null or arrow().types.is_null(self.types[name])

    def converts(self, name: str, kind: ArrowType) -> bool:
        """Whether every value of the column survives a cast to this type."""
        if self.types[name] == kind:
            return True
        try:
            for _, batch in self.record_batches([name], _CONVERTED_ROWS):
                batch[name].cast(kind)
        except arrow().ArrowException:
            return False
        return True

    def record_batches(
        self, columns: Sequence[str], batch_rows: int, start: int = 0, stop: int | None = None
    ) -> Iterator[tuple[int, RecordBatch]]:
        """These columns between two `bounds`, each batch with the number of its first row."""
        if stop is None:
            stop = self.n_rows
        stored = [name for name in dict.fromkeys(columns) if name in self._counts]
        groups = [
            number
            for number, (first, end) in enumerate(pairwise(self.bounds))
            if start <= first < end <= stop
        ]
        row = start
        with opened_parquet(self.path) as file:
            try:
                for group in groups:  # one reader for them all would hold on to what it has read
                    for batch in file.iter_batches(batch_rows, [group], stored):
                        yield row, self._with_unstored(batch, columns, row)
                        row += len(batch)
            except (arrow().ArrowInvalid, OSError) as error:
                raise ValueError(f"{self.path} is damaged after row {row}: {error}") from None
        if row != stop:
            raise ValueError(f"{self.path} is truncated: it ends at row {row}.")

    def _with_unstored(self, batch: RecordBatch, columns: Sequence[str], row: int) -> RecordBatch:
        """The batch from this row, with those of the columns that the file does not store."""
        for name in dict.fromkeys(columns):
            if name in self.keys:
                batch = batch.append_column(name, arrow().repeat(self.keys[name], len(batch)))
            elif name in self._index:
                values = self._index[name][row : row + len(batch)]
                batch = batch.append_column(name, column_of_range(values))
        return batch


def _all_null_columns(groups: Sequence[RowGroup]) -> set[str]:
    """The columns that hold only nulls, by the statistics of a file's row groups."""
    groups = [group for group in groups if group.num_rows]

    def is_all_null(group: RowGroup, position: int) -> bool:
        statistics = group.column(position).statistics
        return statistics is not None and statistics.null_count == group.num_rows

    return {
        groups[0].column(position).path_in_schema
        for position in range(groups[0].num_columns if groups else 0)
        if all(is_all_null(group, position) for group in groups)
    }


class ParquetRows:
    """Some columns of a part. A list column gives as many numbers as its first row holds."""

    def __init__(self, part: ParquetPart, columns: Sequence[str]) -> None:
        self.part = part
        self.path = part.path
        self.columns = list(columns)
        self.dtype = np.result_type(*map(self._checked_dtype, self.columns))
        self.lists = [name for name in self.columns if is_list(part.types[name])]
        self._widths = self._column_widths()
        self.shape = part.n_rows, sum(self._widths[name] for name in self.columns)

    def _checked_dtype(self, name: str) -> np.dtype:
        self.part.check_has(name)
        if self.part.is_empty(name):
            raise self._missing_value(0, name)
        kind = self.part.types[name]
        dtype = dtype_of(kind)
        if dtype is None:
            raise ValueError(
                f"Column {name!r} of {self.path} holds {kind}, not numbers. Name those to use."
            )
        return dtype

    def _column_widths(self) -> dict[str, int]:
        """How many numbers each column gives to a row."""
        widths = dict.fromkeys(self.columns, 1)
        if not self.lists:
            return widths
        _, first_row = next(self.part.record_batches(self.lists, batch_rows=1))
        for name in self.lists:
            numbers = first_row[name][0].as_py()
            if not numbers:
                raise ValueError(f"{self.path} has no numbers at row 0, column {name!r}.")
            widths[name] = len(numbers)
        return widths

    def cuts(self, spacing: int) -> list[int]:
        """Rows at which reading can start or stop, about `spacing` apart: between row groups."""
        cuts = [0]
        for bound in self.part.bounds[1:]:
            if bound - cuts[-1] >= spacing:
                cuts.append(bound)
        if cuts[-1] < self.shape[0]:
            cuts.append(self.shape[0])
        return cuts

    def batches(self, start: int = 0, stop: int | None = None) -> Iterator[Array]:
        """The rows between two cuts, a few at a time."""
        batch_rows = max(_BATCH_CELLS // self.shape[1], 1)
        for first_row, batch in self.part.record_batches(self.columns, batch_rows, start, stop):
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
            raise self._missing_value(first_row + first_missing // width, name)
        if arrow().types.is_decimal(column.type):
            column = column.cast("float64")
        return column.to_numpy(zero_copy_only=False).reshape(-1, width)

    def _missing_value(self, row: int, name: str) -> ValueError:
        return ValueError(
            f"{self.path} has a missing value at row {row}, column {name!r}. Fill it or leave the "
            "row out."
        )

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
