"""Choosing the source for rows that this process can address."""

import mmap
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace, as_array, is_narrow, move
from gpuclust.backend.choice import running_on
from gpuclust.data.checks import as_rows
from gpuclust.data.parts import Part, PartsSource
from gpuclust.data.sources import ArraySource, RowSource, centres_dtype
from gpuclust.data.streaming import StreamedSource

_SMALL = 32 << 20  # bytes, as float64, up to which rows of any kind are simply copied


def stored_rows(X: Any) -> Array:
    """X as rows. Memory maps and numbers of 8 or 16 bits stay as they are."""
    if not hasattr(X, "shape") or isinstance(X, np.ma.MaskedArray):
        return as_rows(X)
    array = as_array(X)
    numbers = array.dtype.kind in "biuf" or is_narrow(array.dtype)
    if numbers and array.ndim == 2 and array.size and (array.itemsize <= 2 or _is_mapped(array)):
        return array
    return as_rows(array)


def _is_mapped(array: Any) -> bool:
    while isinstance(array, np.ndarray | memoryview):
        array = array.obj if isinstance(array, memoryview) else array.base
    return isinstance(array, mmap.mmap)


def kernels_read(dtype: np.dtype, on_gpu: bool) -> bool:
    """Whether the kernels take rows of this dtype as they are."""
    return dtype == np.float32 or dtype == np.float64 or (on_gpu and is_narrow(dtype))


@contextmanager
def local_source(
    parts: Sequence[Part], weights: np.ndarray | None, backend: str, comparisons: int, whole: bool
) -> Iterator[RowSource]:
    """The parts on the chosen backend; as one array of floats if `whole`."""
    first, cells = parts[0].rows, sum(part.rows.size for part in parts)
    # Rows that do not fit on the GPU are streamed, so only one of them has to.
    with running_on(backend, first[:1], cells * comparisons, 8 * cells * whole) as xp:
        on_host = isinstance(first, np.ndarray)
        readable = kernels_read(first.dtype, xp is not np) and first.flags.c_contiguous
        if on_host and xp is not np and not whole and _streams(parts, cells * first.itemsize, xp):
            with closing(StreamedSource(parts, weights, xp)) as streamed:
                yield streamed if readable else streamed.widened()
        elif len(parts) == 1 and readable and not (xp is np and _is_mapped(first)):
            yield ArraySource(move(first, xp), weights, place=parts[0].place)
        elif whole or (len(parts) == 1 and 8 * cells <= _SMALL and memory.fits(xp, 8 * cells)):
            yield _as_one_array(parts, weights, xp)
        elif xp is np:
            source = PartsSource([Part(move(rows, np), place) for rows, place in parts], weights)
            yield source if readable else source.widened()
        else:
            yield ArraySource(move(first, xp), weights, place=parts[0].place).widened()


def _streams(parts: Sequence[Part], nbytes: int, xp: Namespace) -> bool:
    """CuPy stages a plain upload through a pinned copy of it all, which a file may not allow."""
    in_files = len(parts) > 1 or (_is_mapped(parts[0].rows) and nbytes > _SMALL)
    return in_files or 2 * nbytes > memory.free(xp)


def _as_one_array(parts: Sequence[Part], weights: np.ndarray | None, xp: Namespace) -> ArraySource:
    dtype, cells = centres_dtype(parts[0].rows.dtype), sum(part.rows.size for part in parts)
    advice = "Only metric='cityblock' needs that, for its medians."
    memory.check_free(xp, cells * dtype.itemsize, "Holding X as one array", advice)
    arrays = [move(as_rows(part.rows), xp) for part in parts]
    if len(arrays) == 1:
        return ArraySource(arrays[0], weights, place=parts[0].place)
    return ArraySource(xp.concatenate(arrays), weights)
