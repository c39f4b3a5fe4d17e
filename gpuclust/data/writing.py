"""Writing results beside the rows of a scan, a batch at a time."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

from gpuclust.backend.arrays import Array
from gpuclust.data.lazy_files import FileRows
from gpuclust.data.parquet import ArrowColumn, ArrowTable, ParquetRows, arrow
from gpuclust.tables.files import atomic_file

_BATCH_ROWS = 1 << 17


def write_beside_rows(
    path: Path, readers: Sequence[FileRows], kept: Sequence[str], results: Mapping[str, Array]
) -> None:
    """Write the `kept` columns of the readers' files and then `results`, as Parquet."""
    tables = _tables(readers, kept, results)
    first = next(tables)
    with atomic_file(path) as file, arrow(".parquet").ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))  # files may differ in a column's type


def _tables(
    readers: Sequence[FileRows], kept: Sequence[str], results: Mapping[str, Array]
) -> Iterator[ArrowTable]:
    """The output as Arrow tables."""
    done = 0
    for reader in readers:
        for count, columns in _kept_columns(reader, kept):
            added = {name: values[done : done + count] for name, values in results.items()}
            yield arrow().table(columns | added)
            done += count


def _kept_columns(
    reader: FileRows, kept: Sequence[str]
) -> Iterator[tuple[int, dict[str, ArrowColumn]]]:
    """For each batch of a file, its number of rows and its `kept` columns by name."""
    if kept and isinstance(reader, ParquetRows):
        for _, batch in reader.record_batches(kept, _BATCH_ROWS):
            yield len(batch), {name: batch[name] for name in kept}
    else:
        n = reader.shape[0]
        for start in range(0, n, _BATCH_ROWS):
            yield min(_BATCH_ROWS, n - start), {}
