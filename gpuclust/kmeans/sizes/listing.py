"""The pass over the rows that lists those near a border.

A screen first rules out most rows. The others are compared with every centre by their deciding
values, and only those decide what is listed, so that it is the same on every backend.
"""

from typing import NamedTuple

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, cast, namespace, to_host
from gpuclust.data.sources import Block
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels import sequential
from gpuclust.kernels.records import Points
from gpuclust.kmeans.geometry import Geometry
from gpuclust.kmeans.sizes.border import Border
from gpuclust.kmeans.space import Space

RIVALS = 4  # centres that are listed for a row, besides its own
ROUNDING = 2.0**-46  # of a cost or a price: a smaller saving is none

_WIDTH = 2  # times the median saving, at most
_LISTED_PER_REGRET = 4
_MATRIX_ERROR = 1e-10  # well above the relative error of a float64 distance matrix
_BYTES_PER_PAIR = 32  # of a row and a centre, temporaries included


class _Offer(NamedTuple):
    """What the blocks compare their rows with."""

    geometry: Geometry
    frame: Frame
    centres: Array  # (k, d)
    prices: Array  # (k,) raised so that the least is 0, as the kernels need
    width: float


class Listing(NamedTuple):
    """The rows near a border."""

    border: Border
    regretful: int  # how many would save more than rounding could explain
    next_width: float  # for the next round


def list_border(space: Space, centres: Array, prices: Array, width: float) -> Listing:
    """The rows of non-zero weight that are within `width` of a border, or past one."""
    raised = space.on_device(prices - prices.min())
    offer = _Offer(space.geometry, space.frame, centres, raised, width)
    parts = [part for of_block in space.source.map(_list_block, offer) for part in of_block]
    rows, options, costs = map(np.concatenate, zip(*parts, strict=True))
    regrets, errors = np.empty((2, len(rows)))
    _find_regrets(options, costs, prices, regrets, errors)
    (near,) = np.nonzero(regrets >= -width)
    if len(near) < len(rows):
        rows, options, costs = (field.take(near, axis=0) for field in (rows, options, costs))
    starts = np.arange(len(rows) + 1) * options.shape[1]
    border = Border(rows, options[:, 0].copy(), starts, options.ravel(), costs.ravel())
    savings = regrets[regrets > errors]
    next_width = _width_for(savings, regrets[near]) if len(savings) else width
    return Listing(border, len(savings), next_width)


def _width_for(savings: Array, regrets: Array) -> float:
    """A guess at how far the prices are about to change. A poor one costs only time.

    It is about a typical saving, or less where that would list many rows for each that saves.
    """
    width = _WIDTH * float(np.median(savings))
    enough = _LISTED_PER_REGRET * len(savings)
    if enough < len(regrets):
        width = min(width, max(float(np.partition(-regrets, enough)[enough]), 0.0))
    return width


@sequential
def _find_regrets(
    options: Array, costs: Array, prices: Array, regrets: Array, errors: Array
) -> None:
    """Each row's regret, and its rounding error. Its own centre is its first option."""
    for row in range(len(options)):
        own_price = prices[options[row, 0]]
        regrets[row] = -np.inf
        for place in range(1, options.shape[1]):
            price = prices[options[row, place]]
            regret = (costs[row, 0] - costs[row, place]) + (own_price - price)
            if regret > regrets[row]:
                regrets[row] = regret
                errors[row] = ROUNDING * (costs[row, 0] + abs(own_price) + abs(price))


def _list_block(block: Block, offer: _Offer) -> list[tuple[Array, Array, Array]]:
    """Rows that may be near a border; their own centres and then their rivals; and those costs."""
    xp = block.xp
    k = len(offer.centres)
    count = min(RIVALS, k - 1)
    (labels,) = block.state.labels
    (rows,) = xp.nonzero(_may_be_near(block, labels, offer))
    find_rivals = _rivals_by_search if _is_plain(block) else _rivals_by_matrix
    row_bytes = 16 * kernels.values_per_row(block.X)
    row_bytes += _BYTES_PER_PAIR * (count if _is_plain(block) else k)
    parts = [(np.empty(0, "int64"), np.empty((0, 1 + count), "int32"), np.empty((0, 1 + count)))]
    for part in memory.slabs(xp, row_bytes, len(rows)):
        listed = rows[part]
        own = labels.take(listed)
        rivals = find_rivals(block, listed, own, offer, count)
        options = xp.concatenate([own[:, None], rivals], axis=1)
        costs = _weighted(block, listed, _distances(block.X, listed, options, offer))
        parts.append((to_host(listed) + block.start, to_host(options), to_host(costs)))
    return parts


def _distances(X: Array, rows: Array, options: Array, offer: _Offer) -> Array:
    """The deciding values of some rows to the centres (rows, count) that they list.

    For sparse rows they are accurate, but not summed in column order, which would be slow.
    """
    metric = offer.geometry.metric
    if not isinstance(X, kernels.SparseRows):
        return kernels.pairs(X, offer.centres, metric, rows, options)
    listed = X[rows]
    sets = offer.centres[None]
    found = [kernels.own_distances(listed, sets, own[None].copy(), metric)[0] for own in options.T]
    return namespace(options).stack(found, axis=1)


def _is_plain(block: Block) -> bool:
    """Whether the rows are dense and weigh alike, so that a price just adds to a distance."""
    return block.weights is None and not isinstance(block.X, kernels.SparseRows)


def _may_be_near(block: Block, labels: Array, offer: _Offer) -> Array:
    """A mask that holds every row near a border, and few others."""
    xp = block.xp
    if offer.width == np.inf:
        near = xp.ones(len(labels), bool)
    elif _is_plain(block) and offer.geometry.metric.squares:
        near = labels != kernels.screen_priced(
            block.X, offer.centres, offer.prices, offer.width, offer.frame, block.state.packed
        )
    else:
        near = _near_by_matrix(block, labels, offer)
    return near if block.weights is None else near & (block.weights > 0)


def _near_by_matrix(block: Block, labels: Array, offer: _Offer) -> Array:
    xp = block.xp
    near = xp.empty(len(labels), bool)
    row_bytes = _BYTES_PER_PAIR * len(offer.centres) + 16 * kernels.values_per_row(block.X)
    for tile in memory.tiles(xp, row_bytes, len(labels)):
        matrix = _distance_matrix(block.X[tile], offer.centres, offer.geometry.metric)
        priced = _weighted(block, tile, matrix) + offer.prices
        own_places = xp.arange(len(priced)), labels[tile]
        own = priced[own_places]
        priced[own_places] = xp.inf
        near[tile] = priced.min(axis=1) <= (own + offer.width) * (1 + _MATRIX_ERROR)
    return near


def _distance_matrix(X: Array, centres: Array, metric: Metric) -> Array:
    if isinstance(X, kernels.SparseRows):
        return kernels.all_squares(X, centres)
    matrix = namespace(X).empty((1, len(X), len(centres)))
    kernels.fill(cast(X, "float64")[None], centres[None], metric, matrix)
    return matrix[0]


def _rivals_by_search(block: Block, rows: Array, own: Array, offer: _Offer, count: int) -> Array:
    """The listed rows' best centres besides their `own`, best first, with ties to the lowest.

    A search adds the spreads of two points to their distance, and so a price passes for one.
    """
    xp = block.xp
    k = len(offer.centres)
    X = block.X.take(rows, axis=0)
    queries = Points(X, own, xp.zeros(len(rows)), xp.full(len(rows), 0.5))
    columns = Points(offer.centres, xp.arange(k, dtype="int32"), offer.prices, xp.full(k, 0.5))
    return kernels.best_columns(queries, columns, offer.geometry.metric, count)[0]


def _rivals_by_matrix(block: Block, rows: Array, own: Array, offer: _Offer, count: int) -> Array:
    """The same for any rows, from all their costs."""
    xp = block.xp
    if isinstance(block.X, kernels.SparseRows):
        matrix = kernels.all_squares(block.X[rows], offer.centres)
    else:
        every_centre = xp.tile(xp.arange(len(offer.centres), dtype="int32"), (len(rows), 1))
        matrix = _distances(block.X, rows, every_centre, offer)
    matrix[xp.arange(len(rows)), own] = xp.inf
    rivals, _ = kernels.least_in_rows(_weighted(block, rows, matrix) + offer.prices, count)
    return rivals.astype("int32")


def _weighted(block: Block, rows: Array | slice, distances: Array) -> Array:
    """The costs of some rows, from their deciding values (rows, centres)."""
    return distances if block.weights is None else distances * block.weights[rows][:, None]
