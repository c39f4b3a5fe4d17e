"""Parquet files as one table, though a pipeline's files differ in their columns and types."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

from gpuclust.data.arrow_types import common_types, list_columns
from gpuclust.data.folders import KeyValue
from gpuclust.data.parquet import ParquetPart, no_such_column
from gpuclust.tables.judge.of_arrow import judge_arrow
from gpuclust.tables.judge.verdict import JUDGED_ROWS, no_measurements
from gpuclust.tables.parquet import ArrowTable, ArrowType, Schema, arrow

_BATCH_ROWS = 1 << 17


class Dataset:
    """The files that have rows, as `parts`, and the `names` of the columns that any of them has.

    `keys` holds each partition key's value for each file. A key is a column like the others.
    """

    def __init__(self, files: Sequence[Path], keys: Mapping[str, Sequence[KeyValue]]) -> None:
        key_columns = {name: arrow().array(values) for name, values in keys.items()}
        parts = (
            ParquetPart(file, {name: values[number] for name, values in key_columns.items()})
            for number, file in enumerate(files)
        )
        self.parts = [part for part in parts if part.n_rows]
        if not self.parts:
            raise ValueError(f"{files[0]} has no rows.")
        stored = [name for part in self.parts for name in part.types if name not in part.keys]
        self.names = list(dict.fromkeys(chain(stored, keys)))
        self._key_names = list(keys)
        self._types: dict[str, ArrowType] = {}

    def default_columns(self) -> tuple[list[str], dict[str, str]]:
        """The one list column, or else the measurements; and why each other column is left out."""
        source = self.parts[0].path
        lists = list(dict.fromkeys(chain(*(list_columns(part.schema) for part in self.parts))))
        if len(lists) > 1:
            raise ValueError(f"{source} has several list columns, {lists}. Name the one to use.")
        if lists:
            return lists, {}
        left_out = self._reasons_to_leave_out()
        measurements = [name for name in self.names if name not in left_out]
        if not measurements:
            raise ValueError(f"{no_measurements(str(source), left_out)} Name the columns to use.")
        return measurements, left_out

    def _reasons_to_leave_out(self) -> dict[str, str]:
        first = self.parts[0]
        judged = [name for name in self.names if name not in self._key_names]
        n_rows = sum(part.n_rows for part in self.parts)
        reasons = {}
        for name, verdict in judge_arrow(self._first_rows(judged), n_rows).items():
            if not verdict.is_measurement:
                reasons[name] = verdict.reason_to_leave_out
            elif any(name not in part.types for part in self.parts) or first.is_empty(name):
                reasons[name] = "not in every file"  # as when a pipeline has gained a column
        return reasons | dict.fromkeys(self._key_names, "partition key")

    def _first_rows(self, names: Sequence[str]) -> ArrowTable:
        """The rows that would be judged if the files were one."""
        tables = []
        n_rows = 0
        for table in self.tables(names, JUDGED_ROWS):
            tables.append(table)
            n_rows += len(table)
            if n_rows >= JUDGED_ROWS:
                break
        metadata = self.parts[0].schema.metadata  # where pandas names its index
        return arrow().concat_tables(tables).replace_schema_metadata(metadata)

    def schema(self, names: Sequence[str]) -> Schema:
        """These columns, each in a type that holds every file's values unchanged."""
        for name in names:
            if name not in self._types:
                self._types[name] = self._common_type(name)
        return arrow().schema([(name, self._types[name]) for name in names])

    def _common_type(self, name: str) -> ArrowType:
        holders = [part for part in self.parts if name in part.types]
        if not holders:
            raise no_such_column(self.parts[0].path, name, self.names)
        for part in holders:
            part.check_has(name)
        # A writer gives a column with no values whatever type it likes.
        holders = [part for part in holders if not part.is_empty(name)] or holders[:1]
        example_of = {part.types[name]: part.path for part in reversed(holders)}
        for kind in common_types(example_of.keys()):
            if all(part.converts(name, kind) for part in holders):
                return kind
        kinds = " and ".join(f"{kind} in {path}" for kind, path in example_of.items())
        raise ValueError(
            f"Column {name!r} holds {kinds}, and no one type keeps all its values. Write the "
            "files with one type for it."
        )

    def tables(self, names: Sequence[str], batch_rows: int = _BATCH_ROWS) -> Iterator[ArrowTable]:
        """These columns in batches of one schema, with nulls where a file lacks a column."""
        pa = arrow()
        schema = self.schema(names)
        for part in self.parts:
            present = [name for name in names if name in part.types and not part.is_empty(name)]
            for _, batch in part.record_batches(present, batch_rows):
                found = dict(zip(batch.schema.names, batch.columns, strict=True))
                columns = [
                    found[field.name].cast(field.type)
                    if field.name in found
                    else pa.nulls(len(batch), field.type)
                    for field in schema
                ]
                yield pa.table(columns, schema=schema)
