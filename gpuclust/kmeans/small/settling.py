"""Settling some means: label the rows, then make Hartigan's moves until they gain little."""

from typing import NamedTuple

import numpy as np

from gpuclust.kernels import fill_tiles, find_rivals, new_tiles, sequential
from gpuclust.kmeans.hartigan import (
    NEARLY,
    SWEEPS,
    Partition,
    Rows,
    framed_rows,
    make_moves,
    take_means,
)
from gpuclust.kmeans.sample import Sample

TO_THE_END = 100  # as a number of rounds, this asks for moves until none pays
_SETTLED = 1e-3  # otherwise, a round that gains less of the cost is the last
_LIGHTEST = 1e-30  # weights are kept between this and its reciprocal, for float32


class TiledRows(NamedTuple):
    """What all searches of one sample share."""

    rows: Rows
    tiles: np.ndarray  # the same rows, as `find_rivals` takes them
    no_labels: np.ndarray  # -1 for each row of the tiles, padding included
    weights: np.ndarray | None  # float32, padded likewise


class Screen(NamedTuple):
    """One search's clusters in float32, as `find_rivals` takes them."""

    means: np.ndarray
    weights: np.ndarray
    passes: np.ndarray  # (1,) int64: how often the rows have been compared with them


def tiled_rows(sample: Sample) -> TiledRows:
    X = sample.on_host()
    rows = framed_rows(sample, X, "float32")
    tiles = new_tiles(*X.shape)
    _fill(tiles, X, (sample.space.origin, sample.space.frame.scale))
    places = len(tiles) * tiles.shape[2]
    weights = None
    if sample.block.weights is not None:
        weights = np.resize(np.maximum(rows.weights, _LIGHTEST), places).astype("float32")
    return TiledRows(rows, tiles, np.full(places, -1, "int32"), weights)


def empty_screen(k: int, d: int) -> Screen:
    return Screen(np.empty((k, d), "float32"), np.empty(k, "float32"), np.zeros(1, "int64"))


@sequential
def _fill(tiles: np.ndarray, X: np.ndarray, frame: tuple[np.ndarray, float]) -> None:
    fill_tiles(tiles, X, frame)  # it can be called only from compiled code


@sequential
def settle(
    tiled: TiledRows, partition: Partition, screen: Screen, k: int, rounds: int, cost: float
) -> float:
    """Give each row to the nearest of k means, and make at most this many rounds of moves.

    `cost` is roughly the current cost, against which a gain counts as small. Returns the last
    round's gain, which the partition's costs do not show yet.
    """
    _compare(tiled, partition, screen, k, True)
    take_means(tiled.rows, partition, k)

    to_the_end = rounds == TO_THE_END
    nearly = NEARLY if to_the_end else 1.0
    sweeps = SWEEPS if to_the_end else 1
    least_gain = 0.0 if to_the_end else _SETTLED * cost
    gain = 0.0
    for _ in range(rounds):
        _compare(tiled, partition, screen, k, False)
        gain = make_moves(tiled.rows, partition, nearly, sweeps)
        if gain <= least_gain:
            break
    return gain


@sequential
def _compare(tiled: TiledRows, partition: Partition, screen: Screen, k: int, afresh: bool) -> None:
    """Compare the rows with k means, to find their rivals, or if `afresh` their labels.

    One kernel does both. Joining a cluster of weight W costs a row of weight w its squared distance
    times W / (W + w). So if rows have no cluster and W is huge, the rival is the nearest mean.
    """
    for c in range(k):
        weight = 1 / _LIGHTEST if afresh else max(partition.cluster_weights[c], _LIGHTEST)
        screen.weights[c] = weight / (weight + 1) if tiled.weights is None else weight
        for j in range(screen.means.shape[1]):
            screen.means[c, j] = partition.means[c, j]
    labels = tiled.no_labels if afresh else partition.labels
    cheapest = partition.labels if afresh else partition.rivals
    found = partition.own_costs, cheapest, partition.rival_costs
    find_rivals(tiled.tiles, screen.means[:k], (screen.weights, tiled.weights), labels, found)
    screen.passes[0] += 1


@sequential
def cluster_costs(rows: Rows, partition: Partition, costs: np.ndarray) -> float:
    """Write each cluster's cost, and return their sum."""
    for c in range(len(costs)):
        costs[c] = 0
    for i in range(len(rows.X)):
        costs[np.uint64(partition.labels[i])] += rows.weights[i] * partition.own_costs[i]
    total = 0.0
    for c in range(len(costs)):
        total += costs[c]
    return total
