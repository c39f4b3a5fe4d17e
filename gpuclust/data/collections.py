"""Dask arrays and data frames: as a source, and as the shape of lazy results."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property, partial
from typing import Any

import numpy as np

from gpuclust.backend.arrays import Array, gpu_of, like, move, namespace, to_host
from gpuclust.backend.cuda import require_cupy
from gpuclust.backend.settings import config, resolve_backend, settings
from gpuclust.data.checks import as_numbers, as_rows, as_weights
from gpuclust.data.cluster import ClusterSource
from gpuclust.data.local import kernels_read, local_source, stored_rows
from gpuclust.data.parts import Part
from gpuclust.data.sources import Place, RowSource
from gpuclust.data.spool import spooled


def is_dask(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__") and hasattr(X, "_meta")


class DaskRows:
    """A Dask array or data frame as blocks of whole rows."""

    def __init__(self, X: Any) -> None:
        self.template = X._meta  # has the kind and the columns of X, and no rows
        if X.ndim != 2 or X.shape[1] == 0:
            found = f"ndim={X.ndim}" if X.ndim != 2 else "no columns"
            raise ValueError(f"Expected a 2D array of rows by columns for X, which has {found}.")
        numbers, frame = as_numbers(self.template, "X"), hasattr(X, "to_dask_array")
        array = X.to_dask_array() if frame else X
        if np.isnan(array.shape[1]):
            array = array.copy().compute_chunk_sizes()
        self.array = array.rechunk({1: -1}) if array.numblocks[1] > 1 else array
        if frame or X.dtype.kind not in "biuf" or isinstance(self.template, np.ma.MaskedArray):
            dtype = _frame_dtype(self.template) if frame else numbers.dtype
            meta = namespace(numbers).empty((0, 0), dtype)
            self.array = self.array.map_blocks(partial(_numbers, dtype=dtype), meta=meta)
        self.width, self._lengths = int(array.shape[1]), array.chunks[0]

    @property
    def lengths(self) -> Sequence[int]:
        """The rows in each block. Finding them may take a pass over X."""
        if np.isnan(self._lengths).any():
            self._lengths = self.array.copy().compute_chunk_sizes().chunks[0]
        return self._lengths

    @contextmanager
    def on_cluster(
        self, client: Any, backend: str, sample_weight: Any
    ) -> Iterator[tuple[RowSource, float]]:
        """The blocks stay on the side where they are, unless the backend is named."""
        array, backend = self.array, resolve_backend(backend)
        on_gpu = gpu_of(array._meta) is not None
        if backend != "auto" and on_gpu != (backend == "cupy"):
            on_gpu = not on_gpu
            array = array.map_blocks(_uploaded if on_gpu else to_host, meta=array._meta)
        with closing(ClusterSource(client, array)) as source:
            self._lengths = source.lengths
            self._check_rows()
            source.weights, scale = as_weights(sample_weight, source.shape[0])
            yield source if kernels_read(array.dtype, on_gpu) else source.widened(), scale

    @cached_property
    def parts(self) -> list[Part]:
        """Without a cluster, the blocks are computed one at a time into a scratch file."""
        self._check_rows()
        blocks = (to_host(block.compute()) for block in self.array.to_delayed().ravel())
        return [Part(spooled(blocks, (sum(self.lengths), self.width), self.array.dtype))]

    def _check_rows(self) -> None:
        if not sum(self.lengths):
            as_rows(np.empty((0, self.width)))

    def lazily(
        self,
        compute: Callable[[RowSource], Array],
        backend: str,
        dtype: Any,
        width: int | None = None,
    ) -> Any:
        """A Dask array of `compute`'s entry for each row, of `width` values if that is given."""
        tail, starts = () if width is None else (width,), np.cumsum([0, *self.lengths]).tolist()
        how = resolve_backend(backend), settings().kernels
        meta = namespace(self.array._meta).empty((0,) * (1 + len(tail)), dtype)
        return self.array.map_blocks(
            _on_block,
            job=_Lazy(compute, starts, *how, tail, np.dtype(dtype)),
            chunks=(tuple(self.lengths), *((size,) for size in tail)),
            drop_axis=[] if tail else [1],
            meta=meta,
        )


class _Lazy:
    """What each block of a lazy result needs. Dask would look inside a tuple for tasks."""

    def __init__(
        self,
        compute: Callable[[RowSource], Array],
        starts: list[int],
        backend: str,
        kernels: str,
        tail: tuple[int, ...],
        dtype: np.dtype,
    ) -> None:
        self.compute, self.starts, self.tail, self.dtype = compute, starts, tail, dtype
        self.backend, self.kernels = backend, kernels


def _on_block(X: Array, job: _Lazy, block_id: Any = None) -> Array:
    if not len(X):
        return like(np.empty((0, *job.tail), job.dtype), X)
    part = Part(stored_rows(X), Place("X", job.starts[block_id[0]]))
    with config(kernels=job.kernels), local_source([part], None, job.backend, 0, False) as source:
        return like(job.compute(source).astype(job.dtype, copy=False), X)


def running_client() -> Any:
    """The caller's client, or None."""
    try:
        return sys.modules["distributed"].get_client()
    except (KeyError, ValueError):
        return None


def _frame_dtype(frame: Any) -> np.dtype:
    """What the same frame would be read as in memory, but with narrow numbers left so."""
    dtypes = set(frame.dtypes)
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        return np.result_type(*dtypes)
    return np.dtype("float64")


def _numbers(block: Array, dtype: np.dtype) -> Array:
    plain = block.dtype.kind in "biuf" and not isinstance(block, np.ma.MaskedArray)
    block = block if plain else as_numbers(block, "A block of X")
    return namespace(block).ascontiguousarray(block, dtype)


def _uploaded(block: np.ndarray) -> Array:
    return move(block, require_cupy())
