"""Rows in tiles, and moving them among some means until they settle."""

from typing import NamedTuple

import numpy as np

from gpuclust.kernels import sequential
from gpuclust.kernels.loops import fill_tiles, find_rivals, new_tiles
from gpuclust.kmeans.hartigan import NEARLY, SWEEPS, Clusters, Rows, rows_of, take_means, transfer
from gpuclust.kmeans.sample import Sample

TO_THE_END = 100  # rounds; as many as this also try the moves that nearly pay
_SETTLED = 1e-3  # a round that gains less of the cost is the last
_LIGHTEST = 1e-30  # weight that float32 is given


class Table(NamedTuple):
    """What all searches of one sample share."""

    rows: Rows
    tiles: np.ndarray
    unlabelled: np.ndarray  # -1 for each place in the tiles
    weights: np.ndarray | None  # float32, for each place too


class Narrow(NamedTuple):
    """One search's clusters, as `find_rivals` takes them."""

    means: np.ndarray
    totals: np.ndarray
    passes: np.ndarray  # (1,) int64: how often it has been called


def table_of(sample: Sample) -> Table:
    X, space, weights = sample.on_host(), sample.space, None
    rows, tiles = rows_of(sample, X, "float32"), new_tiles(*X.shape)
    _fill(tiles, X, (space.origin, space.frame.scale))
    unlabelled = np.full(len(tiles) * tiles.shape[2], -1, "int32")
    if sample.block.weights is not None:
        weights = np.resize(np.maximum(rows.weights, _LIGHTEST), len(unlabelled)).astype("float32")
    return Table(rows, tiles, unlabelled, weights)


def new_narrow(k: int, d: int) -> Narrow:
    return Narrow(np.empty((k, d), "float32"), np.empty(k, "float32"), np.zeros(1, "int64"))


@sequential
def _fill(tiles: np.ndarray, X: np.ndarray, frame: tuple[np.ndarray, float]) -> None:
    fill_tiles(tiles, X, frame)


@sequential
def settle(
    table: Table, clusters: Clusters, narrow: Narrow, k: int, rounds: int, cost: float
) -> float:
    """Give each row to the nearest of k means, and make rounds of moves from about this `cost`.

    Returns the last round's gain, which `own` and `other` do not show yet.
    """
    labels, own, rivals, other, _, means, totals = clusters
    gain, last, weights = 0.0, rounds == TO_THE_END, (narrow.totals, table.weights)
    for turn in range(rounds + 1):
        for c in range(k):
            total = max(totals[c], _LIGHTEST) if turn else 1 / _LIGHTEST
            narrow.totals[c] = total / (total + 1) if table.weights is None else total
            for j in range(narrow.means.shape[1]):
                narrow.means[c, j] = means[c, j]
        known, found = (labels, rivals) if turn else (table.unlabelled, labels)
        find_rivals(table.tiles, narrow.means[:k], weights, known, (own, found, other))
        narrow.passes[0] += 1
        if turn == 0:
            take_means(table.rows, clusters, k)
            continue
        gain = transfer(table.rows, clusters, NEARLY if last else 1.0, SWEEPS if last else 1)
        if gain <= (0 if last else _SETTLED * cost):
            break
    return gain


@sequential
def tally(rows: Rows, clusters: Clusters, sums: np.ndarray, losing: bool) -> float:
    """Write each cluster's cost, or what `losing` it would add, and return their sum."""
    for c in range(len(sums)):
        sums[c] = 0
    for i in range(len(rows.X)):
        cost = clusters.other[i] - clusters.own[i] if losing else clusters.own[i]
        sums[np.uint64(clusters.labels[i])] += rows.weights[i] * cost
    total = 0.0
    for c in range(len(sums)):
        total += sums[c]
    return total
