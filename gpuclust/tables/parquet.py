"""Opening a Parquet file, for a table in memory and for a scan alike."""

from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from gpuclust.backend.optional import require

# PyArrow is optional, so its classes are named and not imported.
ArrowColumn: TypeAlias = Any
ArrowScalar: TypeAlias = Any
ArrowTable: TypeAlias = Any
ArrowType: TypeAlias = Any
ParquetFile: TypeAlias = Any
RecordBatch: TypeAlias = Any
RowGroup: TypeAlias = Any
Schema: TypeAlias = Any

_READ_BYTES = 1 << 20  # per column, so that a row group is never read whole


def arrow(submodule: str = "") -> ModuleType:
    """`pyarrow`, or a submodule such as ".parquet"."""
    return require(f"pyarrow{submodule}", "pyarrow", "Reading and writing Parquet files")


def opened_parquet(path: Path) -> ParquetFile:
    """The file, to be used in a `with` block, or an error that names it.

    A page that fails its stored checksum raises `OSError` when it is read.
    """
    try:
        return arrow(".parquet").ParquetFile(
            path, buffer_size=_READ_BYTES, pre_buffer=False, page_checksum_verification=True
        )
    except (arrow().ArrowException, OSError) as error:
        if getattr(error, "errno", None):  # the system's own error says more
            raise
        raise ValueError(
            f"Cannot read {path}: it is truncated, or is not Parquet, so row 0 is lost ({error})"
        ) from None


def read_parquet(path: Path) -> ArrowTable:
    """The whole file. PyArrow reads it, because Polars does not verify checksums."""
    with opened_parquet(path) as file:
        try:
            table = file.read()
        except (arrow().ArrowInvalid, OSError) as error:
            raise ValueError(f"{path} is damaged: {error}") from None
    for name, values in unstored_index(table.schema, len(table)).items():
        table = table.append_column(name, column_of_range(values))
    return table


def pandas_index(schema: Schema) -> tuple[str, ...]:
    """The columns that pandas held as a frame's index. Other programs may have dropped some."""
    names = [level if isinstance(level, str) else level["name"] for level in _index_levels(schema)]
    return tuple(name for name in names if name in schema.names)


def unstored_index(schema: Schema, n_rows: int) -> dict[str, range]:
    """A named index of evenly spaced IDs, of which pandas saves only the first, last and step."""
    ranges = {
        level["name"]: range(level["start"], level["stop"], level["step"])
        for level in _index_levels(schema)
        if not isinstance(level, str) and level["name"] not in (None, *schema.names)
    }
    # After rows were filtered or partitioned, the range no longer says which is which.
    return {str(name): values for name, values in ranges.items() if len(values) == n_rows}


def column_of_range(values: range) -> ArrowColumn:
    """These integers as a column."""
    return arrow().array(np.arange(values.start, values.stop, values.step))


def _index_levels(schema: Schema) -> list[Any]:
    """Each is the name of a column, or the description of a range."""
    return list((schema.pandas_metadata or {}).get("index_columns", []))
