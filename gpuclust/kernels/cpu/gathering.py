"""Loading listed rows into a tile, where that takes as long as comparing them."""

from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.memory import Memory
from gpuclust.kernels.cpu.tiles import SQUARE, holding_rows_of, lanes_of, load_tile, row_at
from gpuclust.kernels.cpu.tracing import traced
from gpuclust.kernels.cpu.values import Value

_NARROW = 4  # columns, up to which copying each number beats transposing squares


@traced
def gather_tile(tile: Memory, X: Memory, listed: Memory, start: Value, stop: Value) -> None:
    """`load_tile` with no frame."""
    d = X.shape[1]
    tile = holding_rows_of(X, tile)
    with ops.when(d > _NARROW):
        load_tile(tile, X, listed, start, stop, None)
    with ops.when(d <= _NARROW):
        for lane in ops.each(0, lanes_of(tile), SQUARE):
            rows = [X.part(row_at(listed, start + lane + i, stop)) for i in range(SQUARE)]
            for j in range(_NARROW):
                with ops.when(d > j):
                    for i, row in enumerate(rows):
                        tile[j, lane + i] = row[j]
