"""Opening a Parquet file, for a table in memory and for a scan alike."""

from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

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
            return file.read()
        except (arrow().ArrowInvalid, OSError) as error:
            raise ValueError(f"{path} is damaged: {error}") from None
