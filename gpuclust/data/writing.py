"""Writing results beside the rows of a scan, a batch at a time."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path

from gpuclust.backend.arrays import Array
from gpuclust.tables.files import atomic_file
from gpuclust.tables.parquet import ArrowTable, arrow

_BATCH_ROWS = 1 << 17


def write_beside_rows(
    path: Path, kept: Iterable[ArrowTable] | None, results: Mapping[str, Array]
) -> None:
    """Write the batches of `kept` columns, if there are any, and then `results`, as Parquet."""
    tables = iter([arrow().table(dict(results))]) if kept is None else _joined(kept, results)
    _write_batches(path, tables)


def write_chosen_rows(path: Path, tables: Iterable[ArrowTable], is_chosen: Array) -> None:
    """Write some rows of these batches, as Parquet."""
    marked = _joined(tables, {"": is_chosen})
    _write_batches(path, (_marked_rows(table) for table in marked))


def _marked_rows(table: ArrowTable) -> ArrowTable:
    """The rows whose last column is true, without that column."""
    last = table.num_columns - 1
    return table.filter(table.column(last)).remove_column(last)


def _write_batches(path: Path, tables: Iterator[ArrowTable]) -> None:
    first = next(tables)
    with atomic_file(path) as file, arrow(".parquet").ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table, row_group_size=_BATCH_ROWS)


def _joined(kept: Iterable[ArrowTable], results: Mapping[str, Array]) -> Iterator[ArrowTable]:
    done = 0
    for table in kept:
        rows = slice(done, done + len(table))
        for name, values in results.items():
            table = table.append_column(name, arrow().array(values[rows]))
        yield table
        done = rows.stop
