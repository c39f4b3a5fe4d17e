"""A scan as a Dask array, whose blocks the workers read for themselves."""

from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from gpuclust.backend.optional import require
from gpuclust.data.checks import refuse_non_finite
from gpuclust.data.npy import NpyRows
from gpuclust.data.parquet import ParquetRows

_BLOCK_BYTES = 128 << 20
_LEAST_BLOCKS = 16  # so that every worker of a small cluster gets some


def dask_array(readers: list[Any], dtype: np.dtype) -> Any:
    da, dask = (require(name, "dask", "A Dask array") for name in ("dask.array", "dask"))
    n, d = sum(reader.shape[0] for reader in readers), readers[0].shape[1]
    most, blocks = max(min(_BLOCK_BYTES // (d * dtype.itemsize), n // _LEAST_BLOCKS), 1), []
    for reader in readers:
        columns = getattr(reader, "columns", None)
        for start, stop in pairwise(reader.cuts(most)):
            rows = dask.delayed(_read)(reader.path.resolve(), columns, start, stop, dtype)
            blocks.append(da.from_delayed(rows, (stop - start, d), dtype))
    return da.concatenate(blocks)


def _read(path: Path, columns: list[str] | None, start: int, stop: int, dtype: Any) -> np.ndarray:
    reader = NpyRows(path) if columns is None else ParquetRows(path, columns)
    rows = np.ascontiguousarray(np.concatenate(list(reader.batches(start, stop)), dtype=dtype))
    refuse_non_finite(rows, str(path), start)
    return rows
