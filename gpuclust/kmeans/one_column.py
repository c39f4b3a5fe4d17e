"""The exact optimum of K-means for one column, in little more time than sorting it takes.

The clusters are runs of the sorted values, which a dynamic programme can find (`cuts`). To spare it
most of them, the values are put in bins, and each bin is replaced by two points, at its lowest and
its highest value, that keep its weight and its mean. Clustering those points is a relaxation:

- With a cut only between bins, it costs what the values do, plus a constant.
- For any centres it costs at most that, as the squared distance to the nearest centre, less x², is
  concave in x.

So if the best cuts of the points all lie between bins, they are the best cuts of the values.
Otherwise, moving them to the nearest edges bounds the optimum from above. That rules out most
places for each cut. The bins in which one may still lie are split, and the programme runs again.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array, cast, to_host
from gpuclust.data.sources import Block
from gpuclust.kernels import SparseRows
from gpuclust.kmeans.cuts import Line, Windows, best_cuts
from gpuclust.kmeans.space import Space

_MOST_ROWS = 50_000_000  # as the sorted column is held in memory
_MOST_CLUSTERS = 1024  # as the programme's time and memory grow with their square

_FIRST_BINS = 512  # or, if that is more:
_FIRST_BINS_PER_CLUSTER = 3
_MOST_PARTS = 8  # into which a bin that may hold a cut is split
_ENTRIES = 500_000  # in the next programme, beyond which bins are only halved
_SMALL_ERROR = 1 / 8  # of the mean; a bin with less waits until the others are as fine
_ROUNDING = 1e-10  # of a cost; more than the programme's own error


class _Column(NamedTuple):
    """The values of non-zero weight, sorted."""

    values: np.ndarray
    weights: np.ndarray | None


class _Points(NamedTuple):
    """The points that stand for the bins: two for each, or one if its values are all equal."""

    line: Line
    bins: np.ndarray  # of each point
    is_inside: np.ndarray  # (points + 1,) whether each position lies between one bin's two points


def has_exact_optimum(space: Space, k: int) -> bool:
    """Whether `optimal_centres` takes these rows, for up to k clusters."""
    n, d = space.source.shape
    is_euclidean = space.geometry.distance.name == "euclidean"
    return d == 1 and is_euclidean and n <= _MOST_ROWS and k <= _MOST_CLUSTERS


def optimal_centres(space: Space, ks: Sequence[int]) -> dict[int, Array]:
    """The centres (k, 1) of the least WithinSS for each k, in rising order.

    If there are fewer distinct values than k, the last is repeated.
    """
    column = _sorted_column(space)
    centres = {}
    for k in set(ks):
        means = _optimal_means(column, k)
        means = np.append(means, np.full(k - len(means), means[-1]))
        centres[k] = space.stored(space.clipped(space.on_device(means[:, None])))
    return centres


def _sorted_column(space: Space) -> _Column:
    values = space.source.rows_of(_values_on_host)
    weights = space.source.weights
    if weights is None:
        return _Column(np.sort(values), None)
    order = values.argsort()
    order = order[weights[order] > 0]
    return _Column(values[order], weights[order])


def _values_on_host(block: Block) -> np.ndarray:
    X = block.X.dense() if isinstance(block.X, SparseRows) else block.X
    return to_host(cast(X, "float64"))[:, 0]


def _optimal_means(column: _Column, k: int) -> np.ndarray:
    edges = _first_edges(column.values, max(_FIRST_BINS, _FIRST_BINS_PER_CLUSTER * k))
    # The border between two clusters lies in [lowest, highest), for each of the k - 1 inner cuts.
    lowest = np.full(k - 1, -np.inf)
    highest = np.full(k - 1, np.inf)
    while True:
        points = _points_of(column, edges)
        values, weights = points.line
        m = len(values)
        if len(edges) - 1 <= k:  # there are so few bins only if each has one value
            return values
        first = np.r_[0, values.searchsorted(lowest, "right"), m]
        last = np.r_[0, values.searchsorted(highest, "left"), m]
        windows = Windows(first, last)
        cuts, costs = best_cuts(points.line, windows)
        are_inside = points.is_inside[cuts]
        if not are_inside.any():
            return _means_and_cost(points.line, cuts)[0]

        inside = cuts[are_inside]
        at_edges = cuts.copy()
        at_edges[are_inside] += np.where(weights[inside - 1] < weights[inside], -1, 1)
        bound = max(_means_and_cost(points.line, at_edges)[1], costs[0]) * (1 + _ROUNDING)
        possible, windows = _possible_positions(windows, costs <= bound)
        padded = np.r_[-np.inf, values, np.inf]
        lowest = padded[windows.first[1:-1]]
        highest = padded[windows.last[1:-1] + 1]
        coarse = _coarsest(points.line, possible[points.is_inside[possible]])
        parts = int(np.clip(_ENTRIES // windows.starts[-1], 2, _MOST_PARTS))
        edges = _split(column.values, edges, points.bins[np.r_[coarse, inside]], parts)


def _first_edges(values: np.ndarray, count: int) -> np.ndarray:
    """Where at least `count` bins begin, if so many values differ, and where the last ends."""
    edges = np.array([0, len(values)])
    while len(edges) <= count:
        widths = values[edges[1:] - 1] - values[edges[:-1]]
        (wide,) = np.nonzero(widths)
        if len(wide) == 0:
            break
        errors = np.diff(edges)[wide] * widths[wide] ** 2
        edges = _split(values, edges, wide[_are_large(errors)], 2)
    return edges


def _coarsest(line: Line, inside: np.ndarray) -> np.ndarray:
    """Of these positions inside bins, those at which the relaxation may err the most."""
    widths = line.values[inside] - line.values[inside - 1]
    errors = (line.weights[inside] + line.weights[inside - 1]) * widths**2
    return inside[_are_large(errors)]


def _are_large(errors: np.ndarray) -> np.ndarray:
    """Whether each is not far below their mean. The largest always counts."""
    return errors >= _SMALL_ERROR * errors.sum() / max(len(errors), 1)


def _split(values: np.ndarray, edges: np.ndarray, bins: np.ndarray, parts: int) -> np.ndarray:
    """The edges, with these bins cut into parts of equal width. Equal values stay together."""
    lowest = values[edges[bins], None]
    highest = values[edges[bins + 1] - 1, None]
    borders = lowest + (highest - lowest) * (np.arange(1, parts) / parts)
    borders = np.minimum(borders, np.nextafter(highest, -np.inf))  # so that each bin does split
    return np.union1d(edges, values.searchsorted(borders.ravel(), "right"))


def _points_of(column: _Column, edges: np.ndarray) -> _Points:
    values, weights = column
    starts = edges[:-1]
    sizes = np.diff(edges)
    lowest = values[starts]
    highest = values[edges[1:] - 1]
    moments = lowest.repeat(sizes)
    np.subtract(values, moments, out=moments)
    totals = sizes.astype("float64")
    least_lower = least_upper = np.ones(len(starts))
    if weights is not None:
        moments *= weights
        totals = np.add.reduceat(weights, starts)
        least_lower = weights[starts]
        least_upper = weights[edges[1:] - 1]

    # Neither point is lighter than the value that it lies on, unless rounding makes it so.
    is_wide = lowest < highest
    upper = np.add.reduceat(moments, starts) / np.where(is_wide, highest - lowest, 1)
    lower = np.maximum(totals - upper, least_lower)
    upper = np.maximum(upper, least_upper)
    exists = np.c_[np.ones_like(is_wide), is_wide]
    bins, sides = np.nonzero(exists)
    line = Line(np.c_[lowest, highest][exists], np.c_[lower, upper][exists])
    return _Points(line, bins, np.append(sides == 1, False))


def _means_and_cost(line: Line, cuts: np.ndarray) -> tuple[np.ndarray, float]:
    """The means of the runs between the cuts that have points, and their WithinSS."""
    cuts = np.unique(cuts)
    starts = cuts[:-1]
    sizes = np.diff(cuts)
    offsets = line.values - line.values[starts].repeat(sizes)
    shifts = np.add.reduceat(line.weights * offsets, starts) / np.add.reduceat(line.weights, starts)
    cost = (line.weights * (offsets - shifts.repeat(sizes)) ** 2).sum()
    return line.values[starts] + shifts, float(cost)


def _possible_positions(windows: Windows, is_possible: np.ndarray) -> tuple[np.ndarray, Windows]:
    """From a flag for each position of each window: the flagged ones, and the windows they span."""
    starts = windows.starts
    (entries,) = np.nonzero(is_possible)
    bounds = entries.searchsorted(starts)
    positions = entries + (windows.first - starts[:-1]).repeat(np.diff(bounds))
    first = np.maximum.accumulate(positions[bounds[:-1]])
    last = np.minimum.accumulate(positions[bounds[1:] - 1][::-1])[::-1]
    return np.flatnonzero(np.bincount(positions)), Windows(first, last)
