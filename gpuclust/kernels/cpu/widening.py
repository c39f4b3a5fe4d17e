"""Copying short rows as floats. The loads do the widening (`short_numbers`)."""

import numpy as np
from numpy.typing import DTypeLike

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.jit import loop, read_only
from gpuclust.kernels.cpu.memory import Memory, first_lanes
from gpuclust.kernels.cpu.tracing import traced
from gpuclust.kernels.cpu.values import F64, Value
from gpuclust.kernels.portable.aligned import VECTOR


def widen(X: Array, dtype: DTypeLike, divisors: Array | None = None) -> Array:
    rows = read_only(X.reshape(-1, X.shape[-1]))
    row_divisors = None if divisors is None else read_only(divisors.reshape(-1))
    out = np.empty(rows.shape, dtype)

    def task(start: int, stop: int) -> None:
        _widen(rows, row_divisors, start, stop, out)

    threads.run(task, threads.spans(len(rows), cost=4 + rows.shape[1]))
    return out.reshape(X.shape)


@loop
def _widen(X: Array, divisors: Array | None, start: int, stop: int, out: Array) -> None:
    _write_rows(X, divisors, start, stop, out)


@traced
def _write_rows(X: Memory, divisors: Memory | None, start: Value, stop: Value, out: Memory) -> None:
    d = X.shape[1]
    for row in ops.each(start, stop):
        for j in ops.each(0, d, VECTOR):
            inside = first_lanes(d - j, VECTOR)
            x = X.stream((row, j), VECTOR, inside)
            if divisors is not None:
                x = ops.cast(x, F64) / divisors[row]
            out.store((row, j), x, inside)
