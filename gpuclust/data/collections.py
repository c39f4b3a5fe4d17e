"""Dask arrays and data frames: as a source, and as the shape of lazy results."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import DTypeLike

from gpuclust.backend.arrays import Array, UserArray, cast, gpu_of, like, move, namespace, to_host
from gpuclust.backend.cuda import require_cupy
from gpuclust.backend.settings import config, resolve_backend, settings
from gpuclust.data.checks import as_numbers, as_weights, check_shape
from gpuclust.data.cluster import Client, ClusterSource, DaskArray
from gpuclust.data.local import are_plain, local_source, stored_rows
from gpuclust.data.parts import Part
from gpuclust.data.sources import Place, RowSource
from gpuclust.data.spool import spooled


def is_dask(X: object) -> bool:
    """Whether X is a Dask array or data frame, without importing Dask."""
    return hasattr(type(X), "__dask_graph__") and hasattr(X, "_meta")


def running_client() -> Client | None:
    """The caller's Dask client, if there is one."""
    try:
        return sys.modules["distributed"].get_client()
    except (KeyError, ValueError):
        return None


class DaskRows:
    """A Dask array or data frame as blocks of whole rows."""

    def __init__(self, X: UserArray) -> None:
        if X.ndim != 2 or X.shape[1] == 0:
            found = f"ndim={X.ndim}" if X.ndim != 2 else "no columns"
            raise ValueError(f"Expected a 2D array of rows by columns for X, which has {found}.")
        self.template = X._meta  # has the kind and the columns of X, and no rows
        self.array = _as_row_blocks(X)
        self.width = int(self.array.shape[1])
        self._lengths = self.array.chunks[0]

    @property
    def lengths(self) -> Sequence[int]:
        """The rows in each block. Finding them may take a pass over X."""
        if np.isnan(self._lengths).any():
            self._lengths = self.array.copy().compute_chunk_sizes().chunks[0]
        return self._lengths

    @contextmanager
    def on_cluster(
        self, client: Client, backend: str, sample_weight: UserArray
    ) -> Iterator[tuple[RowSource, float]]:
        """The blocks as a source on the workers, and the scale of its weights.

        The blocks stay on the side where they are, unless the backend is named.
        """
        array = self.array
        backend = resolve_backend(backend)
        was_on_gpu = gpu_of(array._meta) is not None
        on_gpu = was_on_gpu if backend == "auto" else backend == "cupy"
        if on_gpu != was_on_gpu:
            array = array.map_blocks(_uploaded if on_gpu else to_host, meta=array._meta)
        with closing(ClusterSource(client, array)) as source:
            self._lengths = source.lengths
            check_shape(source.shape)
            source.weights, scale = as_weights(sample_weight, source.shape[0])
            if are_plain(array.dtype, on_gpu):
                yield source, scale
            else:
                yield source.in_slabs(), scale

    @cached_property
    def parts(self) -> list[Part]:
        """Without a cluster, the blocks are computed one at a time into a scratch file."""
        shape = sum(self.lengths), self.width
        check_shape(shape)
        blocks = (to_host(block.compute()) for block in self.array.to_delayed().ravel())
        return [Part(spooled(blocks, shape, self.array.dtype))]

    def lazily(
        self,
        compute: Callable[[RowSource], Array],
        backend: str,
        dtype: DTypeLike,
        width: int | None = None,
    ) -> DaskArray:
        """A Dask array of `compute`'s entry for each row, of `width` values if that is given."""
        entry_shape = () if width is None else (width,)
        job = _LazyJob(
            compute=compute,
            starts=np.cumsum([0, *self.lengths]).tolist(),
            backend=resolve_backend(backend),
            kernels=settings().kernels,
            entry_shape=entry_shape,
            dtype=np.dtype(dtype),
        )
        meta = namespace(self.array._meta).empty((0,) * (1 + len(entry_shape)), dtype)
        if width is None:
            layout = {"chunks": (tuple(self.lengths),), "drop_axis": [1]}
        else:
            layout = {"chunks": (tuple(self.lengths), (width,))}
        return self.array.map_blocks(partial(_result_for_block, job=job), meta=meta, **layout)

    def in_its_blocks(self, values: Array) -> DaskArray:
        """A value for each row as a Dask array, whose blocks are those of X and on their side."""
        dask_array = sys.modules["dask.array"]
        values = move(values, namespace(self.array._meta))
        return dask_array.from_array(values, chunks=(tuple(self.lengths),), asarray=False)


@dataclass(frozen=True)
class _LazyJob:
    """What each block of a lazy result needs."""

    compute: Callable[[RowSource], Array]
    starts: list[int]  # each block's first row
    backend: str
    kernels: str
    entry_shape: tuple[int, ...]  # of the result for one row
    dtype: np.dtype


def _result_for_block(X: Array, job: _LazyJob, block_id: tuple[int, ...] = (0,)) -> Array:
    """Dask passes `block_id` to a function that has a parameter of that name."""
    if len(X) == 0:
        return like(np.empty((0, *job.entry_shape), job.dtype), X)
    part = Part(stored_rows(X), Place("X", job.starts[block_id[0]]))
    with (
        config(kernels=job.kernels),
        local_source([part], None, job.backend, comparisons=0, one_array=False) as source,
    ):
        return like(cast(job.compute(source), job.dtype), X)


def _as_row_blocks(X: UserArray) -> DaskArray:
    """A Dask array of plain numbers, with one chunk across and a known number of columns."""
    numbers = as_numbers(X._meta, "X")  # refuses dates and complex numbers before any work
    is_frame = hasattr(X, "to_dask_array")
    array = X.to_dask_array() if is_frame else X
    if np.isnan(array.shape[1]):
        array = array.copy().compute_chunk_sizes()
    if array.numblocks[1] > 1:
        array = array.rechunk({1: -1})
    if not is_frame and _holds_plain_numbers(X._meta):
        return array
    dtype = _frame_dtype(X._meta) if is_frame else numbers.dtype
    meta = namespace(numbers).empty((0, 0), dtype)
    return array.map_blocks(partial(_block_as_numbers, dtype=dtype), meta=meta)


def _holds_plain_numbers(array: Array) -> bool:
    return array.dtype.kind in "biuf" and not isinstance(array, np.ma.MaskedArray)


def _frame_dtype(frame: UserArray) -> np.dtype:
    """What the same frame would be read as in memory, but with narrow numbers left so."""
    dtypes = set(frame.dtypes)
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        return np.result_type(*dtypes)
    return np.dtype("float64")


def _block_as_numbers(block: Array, dtype: np.dtype) -> Array:
    if not _holds_plain_numbers(block):
        block = as_numbers(block, "A block of X")
    return namespace(block).ascontiguousarray(cast(block, dtype))


def _uploaded(block: Array) -> Array:
    return move(block, require_cupy())
