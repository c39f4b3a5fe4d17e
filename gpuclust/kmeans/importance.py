"""A second sample, for rows of which an even one misses what matters to the objective.

Centres that were found on the even sample show, in one pass over all rows, whether the cost is
concentrated in a few of them: outliers, heavy tails, rare values or small far groups. If so, rows
are drawn by their importance, and each is weighted by the inverse of its chance, as for a coreset
(Bachem, Lucic and Krause, arXiv 1703.06476). A row is important if it is far from its centre, or if
its cluster is small.
"""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array, all_to_host
from gpuclust.data.sources import Block, nothing
from gpuclust.formulas.rounding import Frame
from gpuclust.kmeans.batch import Sets
from gpuclust.kmeans.geometry import Geometry, weighted
from gpuclust.kmeans.sample import Sample, coarse, second_nearest
from gpuclust.kmeans.shuffle import GOLDEN
from gpuclust.kmeans.space import Space

# The mean square of the rows' costs over their squared mean, from which they are concentrated.
# Gaussian clusters give 1 + 2 / d.
_CONCENTRATED = 2.5
_FEW_SAMPLED = 10  # rows of a cluster in the even sample, below which their weight misleads

# The shares of the second sample that are drawn for each reason. A row may be drawn for several.
_BY_COST = 0.5
_BY_WEIGHT = 0.5
_BY_CLUSTER = 0.25  # each cluster gets an equal part of this


class _Rows(NamedTuple):
    """Rows that may enter the sample, on the host."""

    numbers: np.ndarray
    labels: np.ndarray
    costs: np.ndarray  # weighted
    priorities: np.ndarray  # the cost over the row's random number
    is_drawn: np.ndarray  # by its weight and its cluster, whatever its cost

    def take(self, which: np.ndarray) -> "_Rows":
        return _Rows(*(field[which] for field in self))


def resampled(
    space: Space, sample: Sample, centres: Array, random: np.random.RandomState
) -> Sample | None:
    """A sample by importance, or None if `centres`, found on the even `sample`, show no need."""
    geometry = space.geometry
    k = len(centres)
    sets = Sets(geometry.compared(centres[None]), space.on_device(np.array([k])))
    moments = space.source.sum(_label_and_measure, geometry, sets.centres, space.frame, space.unit)
    own_numbers = space.on_device(np.arange(k, dtype="int32")[None])
    _, gaps = second_nearest(space, sets.centres, sets, own_numbers)
    weights, costs, squared_costs, gaps = all_to_host(*moments, gaps[0])

    # A cluster with few sampled rows might as well have been missed, and its rows be this costly.
    is_rare = coarse(weights / weights.sum()) * len(sample) < _FEW_SAMPLED
    missed_costs = gaps * space.unit
    squares = squared_costs.sum() + (weights * missed_costs**2)[is_rare].sum()
    second = None
    if coarse(weights.sum() * squares) > coarse(_CONCENTRATED * costs.sum() ** 2):
        second = _drawn_by_importance(space, sample, sets.centres, coarse(weights), random)
    space.source.each(_forget_labels)
    return second


def _label_and_measure(
    block: Block, geometry: Geometry, centres: Array, frame: Frame, unit: float
) -> Array:
    """Each cluster's weight, and its weighted sums of costs and of their squares: (3, k)."""
    labels = block.state.labels = geometry.labels(block, centres, None, frame)
    costs = geometry.distances(block, labels, centres)
    costs *= unit
    k = centres.shape[1]
    moments = block.xp.empty((3, k))
    terms = weighted(block, block.xp.ones(costs.shape))
    for power in range(3):
        if power:
            terms *= costs
        moments[power] = kernels.sum_by_label(terms, labels, k)[0]
    return moments


def _forget_labels(block: Block) -> None:
    block.state.labels = nothing()


def _drawn_by_importance(
    space: Space,
    even: Sample,
    centres: Array,
    cluster_weights: np.ndarray,
    random: np.random.RandomState,
) -> Sample:
    """About as many rows as the `even` sample has. The blocks must hold their labels."""
    k = len(cluster_weights)
    size = len(even)
    # The chance, per unit of weight, that a row of each cluster is drawn whatever its cost.
    with np.errstate(divide="ignore", over="ignore"):
        rates = size * (_BY_WEIGHT / cluster_weights.sum() + _BY_CLUSTER / (k * cluster_weights))
    rates = np.minimum(rates, np.finfo("float64").max)
    most = max(int(_BY_COST * size), 1)
    offset = random.random_sample()
    in_blocks = space.source.map(
        _likely_rows, space.geometry, centres, space.on_device(rates), offset, most
    )
    rows = reduce(partial(_joined, most=most), in_blocks)

    # Priority sampling: the first priority that misses is the cost from which a row is sure.
    sure_cost = _first_to_miss(rows.priorities, most)
    rows = rows.take(rows.is_drawn | (rows.priorities > sure_cost))
    all_weights = space.source.weights
    weights = np.ones(len(rows.numbers)) if all_weights is None else all_weights[rows.numbers]
    by_cost = np.minimum(rows.costs, sure_cost) / sure_cost if sure_cost else rows.costs > 0
    chances = np.minimum(np.maximum(by_cost, weights * rates[rows.labels]), 1)
    weights = _calibrated(weights / chances, chances == 1, rows.labels, cluster_weights)
    return Sample(space, rows.numbers, even.stands_for, k, weights / weights.max())


def _calibrated(
    weights: np.ndarray, is_sure: np.ndarray, labels: np.ndarray, cluster_weights: np.ndarray
) -> np.ndarray:
    """The weights, with those of the rows that stand for others scaled to make up their clusters'.

    That takes out most of the error of sampling.
    """
    k = len(cluster_weights)
    sure = np.bincount(labels, weights * is_sure, k)
    estimated = np.bincount(labels, weights * ~is_sure, k)
    # Beside very heavy rows, what is left of a cluster's weight is mostly rounding.
    left = np.clip(cluster_weights - sure, estimated / 2, estimated * 2)
    factors = left / np.where(estimated > 0, estimated, 1)
    return np.where(is_sure, weights, weights * factors[labels])


def _likely_rows(
    block: Block, geometry: Geometry, centres: Array, rates: Array, offset: float, most: int
) -> _Rows:
    """The block's rows that are drawn, and those of its `most` + 1 highest priorities."""
    xp = block.xp
    labels = block.state.labels
    costs = weighted(block, geometry.distances(block, labels, centres)[0])
    # A row's random number follows from its number, so it is the same however the rows are blocked.
    turns = xp.arange(block.start, block.start + len(costs)) * GOLDEN + offset
    uniform = 1 - (turns - xp.floor(turns))
    is_drawn = uniform <= weighted(block, rates.take(labels[0]))
    priorities = costs / uniform
    has_priority = (priorities >= _first_to_miss(priorities, most)) & (priorities > 0)
    (rows,) = xp.nonzero(is_drawn | has_priority)
    fields = (field.take(rows) for field in (labels[0], costs, priorities, is_drawn))
    return _Rows(*all_to_host(rows + block.start, *fields))


def _joined(earlier: _Rows, later: _Rows, most: int) -> _Rows:
    """The same for two stretches of rows together, so that memory does not grow with the blocks."""
    rows = _Rows(*map(np.concatenate, zip(earlier, later, strict=True)))
    return rows.take(rows.is_drawn | (rows.priorities >= _first_to_miss(rows.priorities, most)))


def _first_to_miss(priorities: Array, most: int) -> float:
    """The priority that follows the `most` highest, or 0 if there are no more."""
    if len(priorities) <= most:
        return 0.0
    ordered = priorities.copy()
    ordered.sort()
    return float(ordered[-most - 1])
