"""Outliers and tiny far clusters, which deserve centres but which a sample misses."""

import numpy as np

from gpuclust.backend.arrays import Array, namespace, to_host
from gpuclust.data.sources import Block
from gpuclust.formulas.rounding import Frame
from gpuclust.kmeans.sample import Sample
from gpuclust.kmeans.space import Geometry, Space

# Both are shares of the cost of an average cluster: in the sample, and in all rows.
_ROW_MATTERS, _ROWS_MATTER = 0.1, 0.3


def with_rare_rows(space: Space, sample: Sample, centres: Array) -> Sample | None:
    """The sample, joined by the rows that `centres` serve far worse than any in it.

    Each row is weighted by the number that it stands for. None if too few such rows exist.
    """
    weights, rows, n = space.source.weights, sample.numbers, sample.stands_for
    costs = sample.weighted(sample.distances(centres, sample.labels(centres)))
    cluster, centres = float(costs.sum()) / len(centres), space.geometry.compared(centres)
    least = max(_ROW_MATTERS * cluster, 2 * float(costs.max()))
    if (
        _dearest_possible(space, to_host(centres)) * (1 if weights is None else weights.max())
        <= least
    ):
        return None
    found = space.source.map(_dear_rows, space.geometry, centres, space.frame, least, len(rows))
    rare, costs = map(np.concatenate, zip(*found, strict=True))
    missed = ~np.isin(rare, rows)
    rare, costs = rare[missed], costs[missed]
    if costs.sum() <= _ROWS_MATTER * cluster * n / len(rows):
        return None
    rare = rare[np.argsort(-costs, kind="stable")[: len(rows)]]
    shares = np.ones(len(rare)) if weights is None else weights[rare]
    shares = shares * (len(rows) / max(n - len(rare), len(rows)))
    rows, shares = np.concatenate([rows, rare]), np.concatenate([sample.weights, shares])
    return Sample(space, np.sort(rows), n, shares[rows.argsort()])


def _dearest_possible(space: Space, centres: np.ndarray) -> float:
    """No row is farther from its centre than some centre is from the far corner of their box."""
    low, high = space.extent.figures[:2]
    reach = np.maximum(centres - low, high - centres)
    return float((reach**space.geometry.metric.power).sum(axis=1).min())


def _dear_rows(
    block: Block, geometry: Geometry, centres: Array, frame: Frame, least: float, most: int
) -> tuple[np.ndarray, np.ndarray]:
    (labels,) = geometry.labels(block, centres[None], None, frame)
    xp, costs = namespace(centres), geometry.distances(block, labels, centres)
    costs = costs if block.weights is None else costs * block.weights
    (rows,) = xp.nonzero(costs > least)
    rows = rows[xp.argsort(-costs[rows], kind="stable")[:most]]
    return to_host(rows) + block.start, to_host(costs[rows])
