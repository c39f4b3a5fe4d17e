"""Outliers and tiny far clusters, which deserve centres but which a sample misses."""

import numpy as np

from gpuclust.backend.arrays import Array, to_host
from gpuclust.data.sources import Block
from gpuclust.formulas.rounding import Frame
from gpuclust.kmeans.geometry import Geometry, weighted
from gpuclust.kmeans.sample import Sample
from gpuclust.kmeans.space import Space

_ONE_MATTERS = 0.1  # an outlier costs more than this share of an average cluster of the sample
_ALL_MATTER = 0.3  # all together must cost this share of an average cluster of all rows


def with_outliers(space: Space, sample: Sample, centres: Array) -> Sample | None:
    """The sample, joined by the rows that `centres` serve far worse than any in it.

    Each row is weighted by the number that it stands for. None if too few such rows exist.
    """
    weights = space.source.weights
    n = sample.stands_for
    compared = space.geometry.compared(centres[None])
    sampled_costs = _costs(sample.block, space.geometry, compared, space.frame)
    cluster_cost = float(sampled_costs.sum()) / len(centres)
    threshold = max(_ONE_MATTERS * cluster_cost, 2 * float(sampled_costs.max()))
    heaviest = 1 if weights is None else weights.max()
    if _greatest_possible(space, to_host(compared[0])) * heaviest <= threshold:
        return None

    found = space.source.map(
        _costly_rows, space.geometry, compared, space.frame, threshold, len(sample)
    )
    outliers, costs = map(np.concatenate, zip(*found, strict=True))
    missed = ~np.isin(outliers, sample.numbers)
    outliers = outliers[missed]
    costs = costs[missed]
    if costs.sum() <= _ALL_MATTER * cluster_cost * n / len(sample):
        return None
    outliers = outliers[np.argsort(-costs, kind="stable")[: len(sample)]]

    # A sampled row stands for many, and an outlier only for itself.
    sampled_share = len(sample) / max(n - len(outliers), len(sample))
    outlier_weights = np.ones(len(outliers)) if weights is None else weights[outliers]
    rows = np.concatenate([sample.numbers, outliers])
    row_weights = np.concatenate([sample.weights, outlier_weights * sampled_share])
    order = rows.argsort()
    return Sample(space, rows[order], n, row_weights[order])


def _greatest_possible(space: Space, centres: np.ndarray) -> float:
    """A bound on every row's deciding value, which can spare the pass over all rows.

    A row is no farther from its nearest centre than any centre is from the farthest corner of the
    rows' bounding box.
    """
    reach = np.maximum(centres - space.extent.lowest, space.extent.highest - centres)
    return float((reach**space.geometry.metric.power).sum(axis=1).min())


def _costs(block: Block, geometry: Geometry, centres: Array, frame: Frame) -> Array:
    labels = geometry.labels(block, centres, None, frame)
    return weighted(block, geometry.distances(block, labels, centres)[0])


def _costly_rows(
    block: Block, geometry: Geometry, centres: Array, frame: Frame, threshold: float, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """The costliest rows above the threshold, and their costs."""
    costs = _costs(block, geometry, centres, frame)
    if float(costs.max()) <= threshold:  # as is usual, which spares a GPU several compilations
        return np.empty(0, "int64"), np.empty(0)
    (rows,) = block.xp.nonzero(costs > threshold)
    rows = rows[block.xp.argsort(-costs[rows], kind="stable")[:most]]
    return to_host(rows) + block.start, to_host(costs[rows])
