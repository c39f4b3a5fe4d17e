"""Copies of stored rows. On the host they are made on all threads."""

from math import prod

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array, move, namespace
from gpuclust.kernels import compiles_loops, sequential

_FETCH_CYCLES = 50  # to reach a row that is not in cache


def widened(X: Array) -> Array:
    """X as float32 if that holds its numbers exactly, and otherwise as float64."""
    most_exact_bytes = 2 if X.dtype.kind in "biu" else 4
    dtype = "float32" if X.itemsize <= most_exact_bytes else "float64"
    if not isinstance(X, np.ndarray):
        return X.astype(dtype, order="C", copy=False)
    out = np.empty(X.shape, dtype)
    if X.dtype == np.float16 and X.flags.c_contiguous and compiles_loops():
        return _decoded_halves(X, out)
    return copied(X, out)


def _decoded_halves(X: Array, out: Array) -> Array:
    """NumPy converts float16 one number at a time, where this loop compiles to vector code."""
    bits = X.view("uint16").ravel()
    values = out.ravel()

    def decode(start: int, stop: int) -> None:
        _decode_halves(bits[start:stop], values[start:stop])

    threads.run(decode, threads.spans(X.size, cost=1))
    return out


@sequential
def _decode_halves(bits: Array, out: Array) -> None:
    """A float16 is a sign bit, 5 bits of exponent and 10 of fraction.

    Each cast keeps a step in 32 bits, which doubles the numbers in a vector.
    """
    for i in range(len(out)):
        exponent = np.int32((bits[i] >> 10) & 31)
        fraction = np.int32(bits[i] & 1023)
        # A normal number has a leading one. A subnormal has none, and the next exponent's scale.
        significand = np.int32(fraction + 1024 if exponent else 2 * fraction)
        power = np.float32(np.int32(1 << exponent))
        finite = np.float32(significand) * power * np.float32(2.0**-25)
        not_finite = np.float32(np.nan) if fraction else np.float32(np.inf)
        magnitude = not_finite if exponent == 31 else finite
        out[i] = -magnitude if bits[i] >> 15 else magnitude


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
