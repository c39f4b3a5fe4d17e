"""Sums of distances by cluster, with each distance computed once.

A panel holds some rows of one cluster. Its own rows and all later ones are swept past it. Along
the lanes, the distances add up to a swept row's sum for that cluster. Lane by lane, they add up to
the sums of the panel's rows for the swept cluster.
"""

from functools import reduce
from operator import add
from typing import Generic, NamedTuple

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.distances import metric_token, new_panel, pair_cost
from gpuclust.kernels.cpu.halting import is_halted
from gpuclust.kernels.cpu.jit import loop, read_only
from gpuclust.kernels.cpu.memory import A, Memory, first_lanes
from gpuclust.kernels.cpu.tiles import LANES64, load_tile, swept_rows, tile_ranks
from gpuclust.kernels.cpu.tracing import Specialised, traced
from gpuclust.kernels.cpu.values import F64, Value, Variable
from gpuclust.kernels.portable.distance_sums import MOST_SPARE_LINES

_PANEL_ROWS = 128  # at most, as the distances within a panel are computed twice
_SWEEP = 4  # rows, so few that their square roots overlap the sums of the next


class _Panel(NamedTuple, Generic[A]):
    tiles: A
    totals: A  # of each of its rows, for the cluster that is being swept


def distance_sums(X: Array, metric: Metric, sizes: Array) -> Array:
    n, d = X.shape
    X = read_only(X)
    ends = sizes.cumsum()
    labels = np.arange(len(sizes)).repeat(sizes)
    sums = np.zeros((len(sizes), n))

    def task(halt: Array, start: int, stop: int) -> Array:
        tiles = new_panel(_PANEL_ROWS, d, "float64")
        panel = _Panel(tiles, np.zeros(len(tiles) * LANES64))
        first_line = np.zeros(n)
        _add_up(metric_token(metric), X, labels, ends, start, stop, panel, halt, first_line, sums)
        return first_line

    multiple = LANES64 * -(-n // (LANES64 * MOST_SPARE_LINES))
    parts = threads.fixed_spans(n, n / 2 * pair_cost(metric, d, 8), multiple)
    for part, first_line in zip(parts, threads.run_haltable(task, parts), strict=True):
        sums[labels[part.start]] += first_line
    return sums


@loop
def _add_up(
    metric: Array,
    X: Array,
    labels: Array,
    ends: Array,
    start: int,
    stop: int,
    panel: _Panel[Array],
    halt: Array,
    first_line: Array,
    sums: Array,
) -> None:
    """Add the distances from the rows `start` to `stop` to themselves and to all later rows.

    Earlier tasks may have rows of this one's first cluster too, so its sums go to `first_line`.
    """
    left = start
    while left < stop:
        own = labels[left]
        width = min(len(panel.totals), ends[own] - left, stop - left)
        for place in range(0, width, LANES64):
            load_tile(panel.tiles[place // LANES64], X, None, left + place, left + width, None)
        own_line = first_line if own == labels[start] else sums[own]
        top = left
        while top < len(X):
            is_diagonal = top == left
            cluster = labels[top]
            bottom = left + width if is_diagonal else ends[cluster]
            _sweep_rows(metric, X, top, bottom, panel, width, halt, own_line)
            line = first_line if cluster == labels[start] else sums[cluster]
            for place in range(width):
                if not is_diagonal:  # where each of these distances was just added for its row
                    line[left + place] += panel.totals[place]
                panel.totals[place] = 0
            top = bottom
        if is_halted(halt):
            return
        left += width


@traced
def _sweep_rows(
    metric: Specialised,
    X: Memory,
    start: Value,
    stop: Value,
    panel: _Panel[Memory],
    width: Value,
    halt: Memory,
    line: Memory,
) -> None:
    """Add the distances between some rows and the `width` of a panel to `line` and its totals."""
    for top in ops.each(start, stop, _SWEEP):
        with ops.when(~is_halted(halt)):
            rows = swept_rows(top, stop, _SWEEP)
            row_totals = [Variable(ops.cast(0, F64, LANES64)) for _ in rows]
            for left in ops.each(0, width, LANES64):
                tile = panel.tiles.part(left // LANES64)
                inside = first_lanes(width - left, LANES64)
                distances = []
                for i, rank in enumerate(tile_ranks(metric, tile, X, rows, deciding=False)):
                    distance = metric.formula.finish(ops, rank, X.shape[1], metric.p)
                    distances.append(ops.where(inside & (top + i < stop), distance, 0))
                    row_totals[i].value += distances[i]
                panel.totals[left] = reduce(add, distances, panel.totals.load(left, LANES64))
            for row, total in zip(rows, row_totals, strict=True):
                line[row] = line[row] + ops.sum_of_lanes(total.value)
