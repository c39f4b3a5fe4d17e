"""Copies of stored rows, made on all threads."""

from math import prod
from typing import Any

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array, namespace
from gpuclust.kernels import compiles_loops, sequential


def widened(X: Array) -> Array:
    """X as float32 if that holds its numbers exactly, and otherwise as float64."""
    exact = X.dtype.itemsize <= (2 if X.dtype.kind in "biu" else 4)
    if not isinstance(X, np.ndarray):
        return X.astype("float32" if exact else "float64", order="C", copy=False)
    out = np.empty(X.shape, "float32" if exact else "float64")
    if not (X.dtype == np.float16 and X.flags.c_contiguous and compiles_loops()):
        return copied(X, out)
    bits, flat = X.view("uint16").ravel(), out.ravel()  # NumPy converts float16 in software
    threads.run(lambda a, b: _decode_halves(bits[a:b], flat[a:b]), threads.spans(X.size, 1))
    return out


@sequential
def _decode_halves(bits: Any, out: Any) -> None:
    for i in range(len(out)):
        exponent, fraction = np.int32(bits[i] >> 10 & 31), np.int32(bits[i] & 1023)
        digits = np.float32(np.int32(fraction + 1024 if exponent else 2 * fraction))
        size = digits * np.float32(np.int32(1 << exponent)) * np.float32(2.0**-25)
        special = np.float32(np.nan) if fraction else np.float32(np.inf)
        size = special if exponent == 31 else size
        out[i] = -size if bits[i] >> 15 else size


def copied(rows: np.ndarray, out: np.ndarray) -> np.ndarray:
    """`out`, filled from `rows` on all threads."""
    parts = threads.spans(len(rows), prod(rows.shape[1:]))
    threads.run(lambda start, stop: np.copyto(out[start:stop], rows[start:stop]), parts)
    return out


def gathered(X: Array, rows: Array) -> Array:
    """The listed rows of an array, as stored."""
    if not isinstance(X, np.ndarray):
        return X.take(namespace(X).asarray(rows), axis=0)
    if not X.flags.c_contiguous:  # `take` would copy all of X first
        return X[rows]
    if len(parts := threads.spans(rows.size, 50 + X.shape[1])) == 1:
        return X.take(rows, axis=0)
    flat, out = rows.ravel(), np.empty((rows.size, X.shape[1]), X.dtype)
    threads.run(lambda a, b: X.take(flat[a:b], axis=0, out=out[a:b], mode="clip"), parts)
    return out.reshape(*rows.shape, -1)
