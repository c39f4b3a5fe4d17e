"""A scan as a Dask array, whose blocks the workers read for themselves."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import TypeAlias

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.backend.optional import require
from gpuclust.data.checks import refuse_non_finite
from gpuclust.data.cluster import DaskArray
from gpuclust.data.npy import NpyRows
from gpuclust.data.parquet import ParquetRows
from gpuclust.data.spool import stacked

FileRows: TypeAlias = NpyRows | ParquetRows

_BLOCK_BYTES = 128 << 20
_LEAST_BLOCKS = 16  # so that every worker of a small cluster gets some


def dask_array(readers: Sequence[FileRows], dtype: np.dtype) -> DaskArray:
    """The rows of these files, one after another."""
    da = require("dask.array", "dask", "A Dask array")
    read_later = require("dask", "dask", "A Dask array").delayed(_read)
    n = sum(reader.shape[0] for reader in readers)
    d = readers[0].shape[1]
    block_rows = max(1, min(_BLOCK_BYTES // (d * dtype.itemsize), n // _LEAST_BLOCKS))
    blocks = []
    for reader in readers:
        for start, stop in pairwise(reader.cuts(block_rows)):
            rows = read_later(reader.path.resolve(), reader.columns, start, stop, dtype)
            blocks.append(da.from_delayed(rows, (stop - start, d), dtype))
    return da.concatenate(blocks)


def _read(path: Path, columns: list[str], start: int, stop: int, dtype: np.dtype) -> Array:
    reader = ParquetRows(path, columns) if columns else NpyRows(path)
    rows = stacked(reader.batches(start, stop), (stop - start, reader.shape[1]), dtype)
    refuse_non_finite(rows, str(path), start)  # here, where the error can name the file
    return rows
