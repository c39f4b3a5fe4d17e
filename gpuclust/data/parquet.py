"""Parquet files as rows of numbers, a batch at a time."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from gpuclust.backend.optional import require

_BATCH_CELLS = 2 << 20
_READ_BYTES = 1 << 20  # per column, so that a row group is never read whole


def arrow(module: str = "") -> Any:
    return require(f"pyarrow{module}", "pyarrow", "Reading and writing large Parquet files")


def _is_list(kind: Any) -> bool:
    return isinstance(kind, arrow().ListType | arrow().LargeListType | arrow().FixedSizeListType)


def _dtype_of(kind: Any) -> np.dtype | None:
    """The dtype of a column of numbers or of lists of them; otherwise None."""
    types, kind = arrow().types, kind.value_type if _is_list(kind) else kind
    if types.is_decimal(kind):
        return np.dtype("float64")
    numeric = types.is_floating(kind) or types.is_integer(kind) or types.is_boolean(kind)
    return np.dtype(kind.to_pandas_dtype()) if numeric else None


def list_columns(schema: Any) -> list[str]:
    """The columns that hold lists of numbers."""
    return [f.name for f in schema if _is_list(f.type) and _dtype_of(f.type) is not None]


def opened_parquet(path: Path) -> Any:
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
        with opened_parquet(self.path) as file:
            self.schema, groups = file.schema_arrow, range(file.num_row_groups)
            sizes = [file.metadata.row_group(group).num_rows for group in groups]
        self._starts, rows = [0, *accumulate(sizes)], sum(sizes)
        self.columns = list(self._default_columns() if columns is None else columns)
        self.dtype = np.result_type(*map(self._checked_dtype, self.columns))
        self.lists = [name for name in self.columns if _is_list(self.schema.field(name).type)]
        self._widths = dict.fromkeys(self.columns, 1)
        if rows and self.lists:
            _, first = next(self.tables(self.lists, 1))
            self._widths |= {name: len(first[name][0].as_py() or ()) for name in self.lists}
        if empty := [name for name, width in self._widths.items() if not width]:
            raise ValueError(f"{path} has no numbers at row 0, column {empty[0]!r}.")
        self.shape = rows, sum(self._widths[name] for name in self.columns)

    def _default_columns(self) -> list[str]:
        if len(lists := list_columns(self.schema)) > 1:
            raise ValueError(f"{self.path} has several list columns, {lists}. Name the one to use.")
        index = (self.schema.pandas_metadata or {}).get("index_columns", [])
        return lists or [name for name in self.schema.names if name not in index]

    def check_has(self, name: str) -> None:
        if (count := self.schema.names.count(name)) != 1:
            raise ValueError(
                f"{self.path} has {count or 'no'} column{'s' * (count > 1)} named {name!r}. "
                f"Its columns are {', '.join(self.schema.names[:20])}."
            )

    def _checked_dtype(self, name: str) -> np.dtype:
        self.check_has(name)
        if (dtype := _dtype_of(kind := self.schema.field(name).type)) is None:
            raise ValueError(
                f"Column {name!r} of {self.path} holds {kind}, not numbers. Name those to use."
            )
        return dtype

    def cuts(self, most: int) -> list[int]:
        """Rows at which reading can start or stop, about `most` apart: between row groups."""
        cuts = [0]
        for start in self._starts[1:]:
            if start - cuts[-1] >= most or start == self.shape[0] > cuts[-1]:
                cuts.append(start)
        return cuts

    def tables(
        self, columns: Sequence[str], rows: int, start: int = 0, stop: int | None = None
    ) -> Iterator[tuple[int, Any]]:
        """Arrow batches of these columns between two cuts, each with its first row's number."""
        stop, names = self._starts[-1] if stop is None else stop, list(dict.fromkeys(columns))
        groups = [g for g, (a, b) in enumerate(pairwise(self._starts)) if start <= a < b <= stop]
        with opened_parquet(self.path) as file:
            try:
                for group in groups:  # one reader for them all would hold on to what it has read
                    for batch in file.iter_batches(rows, [group], names):
                        yield start, batch
                        start += len(batch)
            except (arrow().ArrowInvalid, OSError) as error:
                raise ValueError(f"{self.path} is damaged after row {start}: {error}") from None
        if start != stop:
            raise ValueError(f"{self.path} is truncated: it ends at row {start}.")

    def batches(self, first: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
        rows = max(_BATCH_CELLS // self.shape[1], 1)
        for start, batch in self.tables(self.columns, rows, first, stop):
            cells = [self._numbers(batch[name], name, start) for name in self.columns]
            yield cells[0] if len(cells) == 1 else np.concatenate(cells, axis=1)

    def _numbers(self, column: Any, name: str, start: int) -> np.ndarray:
        width = self._widths[name]
        if name in self.lists:
            lengths = arrow(".compute").list_value_length(column).fill_null(0).to_numpy()
            if (odd := lengths != width).any():
                raise ValueError(
                    f"{self.path} has {lengths[odd.argmax()]} numbers at row "
                    f"{start + odd.argmax()}, column {name!r}, where the first row has {width}."
                )
            column = column.flatten()
        if column.null_count:
            row = start + column.is_null().to_numpy(zero_copy_only=False).argmax() // width
            raise ValueError(
                f"{self.path} has a missing value at row {row}, column {name!r}. Fill it or leave "
                "the row out."
            )
        if arrow().types.is_decimal(column.type):
            column = column.cast("float64")
        return column.to_numpy(zero_copy_only=False).reshape(-1, width)
