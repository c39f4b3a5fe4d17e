"""Copies of stored rows. On the host they are made on all threads."""

from math import prod

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array, is_narrow, move, namespace
from gpuclust.kernels import is_short

_FETCH_CYCLES = 50  # to reach a row that is not in cache


def kernels_read(dtype: np.dtype, on_gpu: bool) -> bool:
    """Whether the kernels of K-means take rows of this dtype as they are."""
    if dtype == np.float32 or dtype == np.float64:
        return True
    return is_narrow(dtype) if on_gpu else is_short(dtype)


def readable(X: Array) -> Array:
    """X itself if the kernels of K-means take it, and otherwise a copy as floats."""
    on_gpu = not isinstance(X, np.ndarray)
    return X if kernels_read(X.dtype, on_gpu) and X.flags.c_contiguous else _widened(X)


def _widened(X: Array) -> Array:
    """X as float32 if that holds its numbers exactly, and otherwise as float64."""
    most_exact_bytes = 2 if X.dtype.kind in "biu" else 4
    dtype = "float32" if X.itemsize <= most_exact_bytes else "float64"
    if not isinstance(X, np.ndarray):
        return X.astype(dtype, order="C", copy=False)
    return copied(X, np.empty(X.shape, dtype))


def copied(rows: Array, out: Array) -> Array:
    """`out`, filled from host `rows`."""

    def copy(start: int, stop: int) -> None:
        np.copyto(out[start:stop], rows[start:stop])

    threads.run(copy, threads.spans(len(rows), cost=prod(rows.shape[1:])))
    return out


def gathered(X: Array, rows: Array) -> Array:
    """The listed rows of an array, as stored."""
    if not isinstance(X, np.ndarray):
        return X.take(move(rows, namespace(X)), axis=0)
    if not X.flags.c_contiguous:  # `take` would copy all of X first
        return X[rows]
    spans = threads.spans(rows.size, cost=_FETCH_CYCLES + X.shape[1])
    if len(spans) == 1:
        return X.take(rows, axis=0)
    listed = rows.ravel()
    out = np.empty((rows.size, X.shape[1]), X.dtype)

    def gather(start: int, stop: int) -> None:
        # In its default mode, `take` writes to a buffer first, in case an index is out of range.
        X.take(listed[start:stop], axis=0, out=out[start:stop], mode="clip")

    threads.run(gather, spans)
    return out.reshape(*rows.shape, -1)
