"""A scan as a Dask array, whose blocks the workers read for themselves."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import TypeAlias

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.backend.optional import require
from gpuclust.data.checks import refuse_non_finite
from gpuclust.data.cluster import DaskArray
from gpuclust.data.npy import NpyRows
from gpuclust.data.parquet import ParquetPart, ParquetRows
from gpuclust.data.spool import stacked
from gpuclust.tables.parquet import ArrowScalar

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
            rows = read_later(_opener(reader), start, stop, dtype)
            blocks.append(da.from_delayed(rows, (stop - start, d), dtype))
    return da.concatenate(blocks)


def _opener(reader: FileRows) -> Callable[[], FileRows]:
    """How a worker opens the same rows, whatever its working folder."""
    path = reader.path.resolve()
    if isinstance(reader, NpyRows):
        return partial(NpyRows, path)
    return partial(_open_parquet, path, reader.part.keys, reader.columns)


def _open_parquet(path: Path, keys: Mapping[str, ArrowScalar], columns: list[str]) -> ParquetRows:
    return ParquetRows(ParquetPart(path, keys), columns)


def _read(open_rows: Callable[[], FileRows], start: int, stop: int, dtype: np.dtype) -> Array:
    reader = open_rows()
    rows = stacked(reader.batches(start, stop), (stop - start, reader.shape[1]), dtype)
    refuse_non_finite(rows, str(reader.path), start)  # here, where the error can name the file
    return rows
