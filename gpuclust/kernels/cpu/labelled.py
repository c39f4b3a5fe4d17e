"""Distances and reductions of labelled rows, with all sets of centres in each call."""

from typing import Generic, NamedTuple

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array
from gpuclust.formulas.metrics import SQEUCLIDEAN, Metric
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.distances import metric_token, pair_cost, pair_ranks
from gpuclust.kernels.cpu.jit import loop, read_only
from gpuclust.kernels.cpu.memory import A, Memory, first_lanes
from gpuclust.kernels.cpu.scattered_rows import prefetch_row
from gpuclust.kernels.cpu.tiles import (
    LANES64,
    SQUARE,
    SWEEP,
    load_tile,
    new_tiles,
    swept_rows,
    tile_ranks,
)
from gpuclust.kernels.cpu.tracing import Specialised, traced
from gpuclust.kernels.cpu.values import F64, I32, Value, Variable
from gpuclust.kernels.portable.labelled import InverseWeights

_BATCH = 512  # rows that stay in cache while every set goes by
_AHEAD = 2 * SQUARE  # rows that are fetched before their turn
_FETCHED_COLUMNS = 128  # of each; `pair_ranks` fetches the rest
_REDUCING_COST = 4  # cycles for each value
_NO_WEIGHTS = InverseWeights(np.empty(0), np.empty((0, 0)))


def own_distances(X: Array, centres: Array, labels: Array, metric: Metric) -> Array:
    distances = np.empty(labels.shape)
    inputs = metric_token(metric), read_only(X), read_only(centres), read_only(labels)

    def task(start: int, stop: int) -> None:
        _own_distances(*inputs, start, stop, distances)

    cost = len(labels) * 8 * pair_cost(metric, X.shape[1], 8)
    threads.run(task, threads.spans(len(X), cost, SQUARE))
    return distances


@loop
def _own_distances(
    metric: Array, X: Array, centres: Array, labels: Array, start: int, stop: int, distances: Array
) -> None:
    for first in range(start, stop, _BATCH):
        for s in range(len(labels)):
            last = min(first + _BATCH, stop)
            _write_own_distances(metric, X, centres[s], labels[s], first, last, distances[s])


@traced
def _write_own_distances(
    metric: Specialised,
    X: Memory,
    centres: Memory,
    labels: Memory,
    start: Value,
    stop: Value,
    distances: Memory,
) -> None:
    for first in ops.each(start, stop, SQUARE):
        rows = swept_rows(first, stop, SQUARE)
        for row in swept_rows(first + _AHEAD, X.shape[0], SQUARE):
            prefetch_row(X, row, ops.minimum(X.shape[1], _FETCHED_COLUMNS))
        own_centres = [centres.part(labels[row]) for row in rows]
        ranks = pair_ranks(metric, [X.part(row) for row in rows], own_centres)
        distances.store(first, ranks, first_lanes(stop - first, SQUARE))


class _OtherCentres(NamedTuple, Generic[A]):
    """What a search for each row's best other centre reads and writes."""

    centres: A  # (s, k, d)
    sizes: A  # (s,)
    labels: A  # (s, n)
    inverse_row_weights: A  # (n,), or empty if the cost is the plain rank
    inverse_cluster_weights: A  # (s, k)
    best: A  # (s, n) int32
    costs: A  # (s, n)


def second_nearest(
    X: Array, centres: Array, sizes: Array, labels: Array, metric: Metric
) -> tuple[Array, Array]:
    return _best_other(X, centres, sizes, labels, metric, _NO_WEIGHTS)


def find_rivals(
    X: Array, centres: Array, sizes: Array, labels: Array, inverse_weights: InverseWeights
) -> tuple[Array, Array]:
    return _best_other(X[None], centres, sizes, labels, SQEUCLIDEAN, inverse_weights)


def _best_other(
    X: Array,
    centres: Array,
    sizes: Array,
    labels: Array,
    metric: Metric,
    inverse_weights: InverseWeights,
) -> tuple[Array, Array]:
    """Both kernels, which share one compilation."""
    X = read_only(X)
    _, n, d = X.shape
    best = np.empty(labels.shape, "int32")
    costs = np.empty(labels.shape)
    inputs = map(read_only, (centres, sizes, labels, *inverse_weights))
    others = _OtherCentres(*inputs, best, costs)  # type: ignore[call-arg]
    specialised = metric_token(metric)

    def task(start: int, stop: int) -> None:
        _search_others(specialised, X, others, start, stop, new_tiles((d,), "float64"))

    cost = (int(sizes.sum()) + SWEEP * len(sizes)) * 2 * pair_cost(metric, d, 8)
    threads.run(task, threads.spans(n, cost, LANES64))
    return best, costs


@loop
def _search_others(
    metric: Array, X: Array, others: _OtherCentres[Array], start: int, stop: int, tile: Array
) -> None:
    for first in range(start, stop, LANES64):
        for s in range(len(others.sizes)):
            if s < len(X):  # otherwise the sets share their rows, and the tile has them already
                load_tile(tile, X[s], None, first, stop, None)
            _search_tile(metric, tile, others, s, first, stop)


@traced
def _search_tile(
    metric: Specialised,
    tile: Memory,
    others: _OtherCentres[Memory],
    s: Value,
    start: Value,
    stop: Value,
) -> None:
    """Search set s for the rows in the tile, which begin at `start`."""
    inside = first_lanes(stop - start, LANES64)
    labels = others.labels.load((s, start), LANES64, inside)
    is_weighted = others.inverse_row_weights.shape[0] > 0
    least = Variable(ops.cast(np.inf, F64, LANES64))
    best = Variable(ops.cast(-1, I32, LANES64))
    size = others.sizes[s]
    for first in ops.each(0, size, SWEEP):
        swept = swept_rows(first, size)
        ranks = tile_ranks(metric, tile, others.centres.part(s), swept, deciding=True)
        costs = [Variable(rank) for rank in ranks]
        with ops.when(is_weighted):
            of_rows = others.inverse_row_weights.load(start, LANES64, inside)
            for c, cost in zip(swept, costs, strict=True):
                cost.value /= of_rows + others.inverse_cluster_weights[s, c]
        for c, cost in zip(swept, costs, strict=True):
            is_better = (cost.value < least.value) & (labels != ops.cast(c, I32))
            best.value = ops.where(is_better, ops.cast(c, I32), best.value)
            least.value = ops.where(is_better, cost.value, least.value)
    others.best.store((s, start), best.value, inside)
    others.costs.store((s, start), least.value, inside)


def sum_by_label(values: Array, labels: Array, k: int) -> Array:
    """On the host the order of the additions is fixed, so plain ones repeat their bits."""
    return _reduce_by_label(values, labels, k, find_greatest=False)[0]


def argmax_by_label(values: Array, labels: Array, k: int) -> Array:
    return _reduce_by_label(values, labels, k, find_greatest=True)[1]


def _reduce_by_label(
    values: Array, labels: Array, k: int, find_greatest: bool
) -> tuple[Array, Array]:
    """Each cluster's sum; or its greatest value, and the row that has it."""
    values = read_only(values)
    labels = read_only(labels)
    sets, n = values.shape
    totals = np.zeros((sets, k))
    rows = np.zeros((sets, k), "int64")

    def task(start: int, stop: int) -> None:
        _reduce_sets(values, labels, find_greatest, start, stop, totals, rows)

    threads.run(task, threads.spans(sets, _REDUCING_COST * n))
    return totals, rows


@loop
def _reduce_sets(
    values: Array,
    labels: Array,
    find_greatest: bool,
    start: int,
    stop: int,
    totals: Array,
    rows: Array,
) -> None:
    for s in range(start, stop):
        for row in range(values.shape[1]):
            label = np.uint64(labels[s, row])  # which spares Numba a test for negative indices
            value = values[s, row]
            if not find_greatest:
                totals[s, label] += value
            elif value >= totals[s, label]:
                totals[s, label] = value
                rows[s, label] = row
