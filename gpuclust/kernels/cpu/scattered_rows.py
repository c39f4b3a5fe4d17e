"""Listing scattered rows, and fetching them into the cache before their turn."""

from gpuclust.backend.arrays import Array
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.jit import loop
from gpuclust.kernels.cpu.memory import Memory
from gpuclust.kernels.cpu.tracing import traced
from gpuclust.kernels.cpu.values import Value
from gpuclust.kernels.portable.aligned import CACHE_LINE

_lowest_bit = traced(ops.lowest_bit)


@loop
def append_rows(listed: Array, count: int, first: int, bits: int) -> int:
    """Add row `first + i` to a list of `count` rows for each set bit i. Returns the new count."""
    while bits:
        listed[count] = first + _lowest_bit(bits)
        count += 1
        bits &= bits - 1  # clears the lowest
    return count


@traced
def prefetch_row(X: Memory, row: Value, columns: Value) -> None:
    """Ask for the cache lines that hold the first `columns` of a row."""
    X.prefetch((row, columns - 1))  # a row need not start on a line
    for j in ops.each(0, columns, CACHE_LINE // X.itemsize):
        X.prefetch((row, j))
