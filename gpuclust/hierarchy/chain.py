"""The nearest-neighbour chain: one merge at a time, on the host, in O(n^2) for any tree.

The chain is a stack in which each cluster is the nearest neighbour of the one below it. It grows
until the top two are mutually nearest, and those merge. The clusters are either a matrix of costs,
or Ward's centroids; the two loops share the steps that move the stack.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.backend.errors import KernelsDisagree
from gpuclust.formulas.linkages import TIE, Linkage, ward_inverse_weight
from gpuclust.kernels import (
    LANES,
    cheapest_centroid,
    first_least,
    formula,
    padded,
    sequential,
    sequential_or,
)
from gpuclust.kernels.records import Merges

_FINISHED = -1  # in place of the cluster at the top


class _Chain(NamedTuple):
    """The state of a run. Counters are arrays of one, so that compiled steps can change them."""

    weights: Array  # each cluster's, and 0 once it is gone
    stack: Array
    is_stacked: Array  # by cluster
    links: Array  # the cost between each cluster of the stack and the one below it
    depth: Array  # (1,) of the stack
    next_start: Array  # (1,) the first cluster that an empty stack may start from
    made: Array  # (1,) the number of merges, each of which has an entry in the five below
    kept: Array
    gone: Array
    cost: Array
    kept_weight: Array
    gone_weight: Array


def chain_on_matrix(
    values: Array, weights: Array, method: Linkage, limit: float = np.inf
) -> Merges:
    """Every merge up to a cost of `limit`. Overwrites the symmetric `values`, and `weights`."""
    chain = _new_chain(weights)
    _matrix_loop(method)(chain, limit, values, np.zeros(len(values), "int64"))
    return _merges_of(chain, limit)


def chain_on_centroids(rows: Array, offsets: Array, weights: Array, limit: float) -> Merges:
    """The same for Ward with no matrix, from centroids that are each a row plus an offset."""
    m, d = rows.shape
    # A column for each cluster, as `cheapest_centroid` reads it: row, offset and inverse weight.
    table = padded(2 * d + 1, m + LANES)
    table[:d, :m] = rows.T
    table[d:-1, :m] = offsets.T
    table[-1, :m] = ward_inverse_weight(weights)
    # Vector loads read past the last cluster, so the spare columns lie infinitely far away.
    table[0, m:] = np.inf
    table[-1, m:] = 1
    chain = _new_chain(weights)
    _centroid_loop(chain, limit, table)
    return _merges_of(chain, limit)


def chain_on_matrices(values: Array, weights: Array, method: Linkage) -> Merges:
    """All merges (b, m - 1) of each of a batch of matrices, as by `chain_on_matrix`."""
    chains = _new_chain(weights)
    _batch_loop(method)(chains, values, np.zeros(weights.shape, "int64"))
    _check_finished(chains)
    return Merges(*(field[:, :-1].copy() for field in (chains.kept, chains.gone, chains.cost)))


def _new_chain(weights: Array) -> _Chain:
    """With a batch of weights, every field has that first axis too."""
    shape = weights.shape
    counter = (*shape[:-1], 1)
    return _Chain(
        weights=weights,
        stack=np.empty(shape, "int64"),
        is_stacked=np.zeros(shape, dtype=bool),
        links=np.empty(shape),
        depth=np.zeros(counter, "int64"),
        next_start=np.zeros(counter, "int64"),
        made=np.zeros(counter, "int64"),
        kept=np.empty(shape, "int64"),
        gone=np.empty(shape, "int64"),
        cost=np.empty(shape),
        kept_weight=np.empty(shape),
        gone_weight=np.empty(shape),
    )


def _check_finished(chain: _Chain) -> None:
    left = chain.weights.shape[-1] - chain.made.min()
    if left > 1:
        raise KernelsDisagree(f"{left:,} clusters are at no finite distance from each other")


def _merges_of(chain: _Chain, limit: float) -> Merges:
    if limit == np.inf:
        _check_finished(chain)
    return Merges(chain.kept, chain.gone, chain.cost).take(slice(chain.made[0]))


@sequential
def _top(chain: _Chain) -> int:
    """The cluster at the top of the stack, which starts afresh if it is empty; or `_FINISHED`."""
    m = len(chain.weights)
    if chain.made[0] == m - 1:
        return _FINISHED
    while chain.depth[0] == 0:
        start = chain.next_start[0]
        if start == m:
            return _FINISHED
        chain.next_start[0] = start + 1
        if chain.weights[start] > 0:
            chain.stack[0] = start
            chain.is_stacked[start] = True
            chain.depth[0] = 1
    return chain.stack[chain.depth[0] - 1]


@sequential
def _step(chain: _Chain, nearest: int, cost: float, limit: float) -> bool:
    """Move the stack, given the top's nearest neighbour. Return whether that logged a merge."""
    depth = chain.depth[0]
    top = chain.stack[depth - 1]
    if cost > limit or not cost < np.inf:  # the top will never merge
        chain.is_stacked[top] = False
        chain.depth[0] = depth - 1
        return False
    # The stack must not grow in a circle, so on a tie the top merges with the cluster below it. It
    # also does if its nearest is further down, as can happen when rounding makes costs asymmetric.
    is_nearer = depth == 1 or cost + TIE * abs(cost) < chain.links[depth - 1]
    if is_nearer and not chain.is_stacked[nearest]:
        chain.stack[depth] = nearest
        chain.is_stacked[nearest] = True
        chain.links[depth] = cost
        chain.depth[0] = depth + 1
        return False

    kept = max(top, chain.stack[depth - 2])
    gone = min(top, chain.stack[depth - 2])
    t = chain.made[0]
    chain.kept[t] = kept
    chain.gone[t] = gone
    chain.cost[t] = chain.links[depth - 1]
    chain.kept_weight[t] = chain.weights[kept]
    chain.gone_weight[t] = chain.weights[gone]
    chain.weights[kept] += chain.weights[gone]
    chain.weights[gone] = 0
    chain.made[0] = t + 1
    chain.is_stacked[kept] = False
    chain.depth[0] = depth - 2
    chain.next_start[0] = min(chain.next_start[0], kept)
    return True


def _copy_from_unions(chain: _Chain, values: Array, cluster: int, first_merge: int) -> None:
    """Catch up by array code. Each union's row has the very bits that the updates would give."""
    merges = slice(first_merge, chain.made[0])
    kept = chain.kept[merges]
    row = values[cluster]
    row[kept] = values[:, cluster][kept]
    row[chain.gone[merges]] = np.inf


@cache
def _matrix_loop(method: Linkage) -> Callable[[_Chain, float, Array, Array], None]:
    """The loop for one linkage, which is compiled with its update inside."""
    update = formula(method.update)

    # The names `h`, `wa`, `wb` and `wc` are those of the update in `formulas.linkages`.

    @sequential_or(_copy_from_unions)
    def catch_up(chain: _Chain, values: Array, cluster: int, first_merge: int) -> None:
        row = values[cluster]
        wc = chain.weights[cluster]
        for t in range(first_merge, chain.made[0]):
            a = np.uint64(chain.kept[t])  # an unsigned index spares the test for a negative
            b = np.uint64(chain.gone[t])
            wa = chain.kept_weight[t]
            wb = chain.gone_weight[t]
            row[a] = update(np, row[a], row[b], chain.cost[t], wa, wb, wc)
            row[b] = np.inf

    def unite_at_once(row: Array, gone: Array, h: float, wa: float, wb: float, wc: Array) -> None:
        row[:] = update(np, row, gone, h, wa, wb, wc)

    @sequential_or(unite_at_once)
    def unite(row: Array, gone: Array, h: float, wa: float, wb: float, wc: Array) -> None:
        for j in range(len(row)):
            row[j] = update(np, row[j], gone[j], h, wa, wb, wc[j])

    @sequential
    def matrix_loop(chain: _Chain, limit: float, values: Array, applied: Array) -> None:
        """Columns are slow to write. So a merge writes one row, and others catch up when read.

        `applied` counts the merges that each row has seen.
        """
        top = _top(chain)
        while top != _FINISHED:
            made = chain.made[0]
            below = chain.stack[max(chain.depth[0] - 2, 0)]
            for cluster in (top, below):  # the only two that the next step can merge
                if applied[cluster] < made:
                    catch_up(chain, values, cluster, applied[cluster])
                    applied[cluster] = made
                values[cluster, cluster] = np.inf

            nearest, cost = first_least(values[top])
            if _step(chain, nearest, cost, limit):  # then write the row of the union
                kept = chain.kept[made]
                gone = chain.gone[made]
                wa = chain.kept_weight[made]
                wb = chain.gone_weight[made]
                unite(values[kept], values[gone], chain.cost[made], wa, wb, chain.weights)
                values[kept, gone] = np.inf
                applied[kept] = made + 1
            top = _top(chain)

    return matrix_loop


@cache
def _batch_loop(method: Linkage) -> Callable[[_Chain, Array, Array], None]:
    matrix_loop = _matrix_loop(method)

    @sequential
    def batch_loop(chains: _Chain, values: Array, applied: Array) -> None:
        for t in range(len(values)):
            chain = _Chain(
                chains.weights[t], chains.stack[t], chains.is_stacked[t], chains.links[t],
                chains.depth[t], chains.next_start[t], chains.made[t], chains.kept[t],
                chains.gone[t], chains.cost[t], chains.kept_weight[t], chains.gone_weight[t],
            )  # fmt: skip
            matrix_loop(chain, np.inf, values[t], applied[t])

    return batch_loop


@sequential
def _centroid_loop(chain: _Chain, limit: float, table: Array) -> None:
    top = _top(chain)
    while top != _FINISHED:
        nearest, cost = cheapest_centroid(table, top, len(chain.weights))
        if _step(chain, nearest, cost, limit):
            t = chain.made[0] - 1
            share = chain.gone_weight[t] / (chain.kept_weight[t] + chain.gone_weight[t])
            _join_centroids(table, chain.kept[t], chain.gone[t], share)
        top = _top(chain)


@sequential
def _join_centroids(table: Array, kept: int, gone: int, share: float) -> None:
    """Move `kept` to the union's centroid, and `gone` to infinity.

    `share` is the part of the union's weight that comes from `gone`.
    """
    d = len(table) // 2
    for j in range(d):
        rows = table[j]
        offsets = table[d + j]
        offsets[kept] += share * ((rows[gone] - rows[kept]) + (offsets[gone] - offsets[kept]))
    inverse_weight = table[-1]
    inverse_weight[kept] = 1 / (1 / inverse_weight[kept] + 1 / inverse_weight[gone])
    table[0, gone] = np.inf
