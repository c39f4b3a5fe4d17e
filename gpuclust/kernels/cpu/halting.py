"""Stopping a compiled loop on Ctrl-C, where even its least task is long.

A task is at least one tile of rows, which meets every column. With many wide columns, or a costly
metric, that takes seconds. Such a loop asks `is_halted` as it goes.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array
from gpuclust.kernels.cpu.memory import Memory
from gpuclust.kernels.cpu.tracing import traced
from gpuclust.kernels.cpu.values import Value

_LONG_TILE = 100_000_000  # cycles; for less, it is enough to look between tasks


@traced
def is_halted(halt: Memory) -> Value:
    return halt.is_raised()


def run_tiles(task: Callable[[Array, int, int], None], rows: int, cost: float, tile: int) -> None:
    """Call `task(halt, start, stop)` on spans of whole tiles of rows, given one row's cost."""
    parts = threads.spans(rows, cost, tile)
    if cost * tile > _LONG_TILE:
        threads.run_haltable(task, parts)
    else:  # which spares a short job the hand-over to another thread
        threads.run(partial(task, np.zeros(1, dtype=bool)), parts)
