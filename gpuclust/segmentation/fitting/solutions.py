"""The chosen segments beside those for one fewer and one more, on the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.fitting.choose_segments import ChosenSegments
from gpuclust.segmentation.fitting.encoding import Encoded, coordinates_of
from gpuclust.segmentation.fitting.placement import place
from gpuclust.storage.schema import Feature


@dataclass(frozen=True)
class Solution:
    """What one number of segments makes of some rows.

    Attributes:
        rows: The rows' numbers in the table.
        labels: Their segments, numbered from the largest.
        drivers: For each feature, by its column, its share of BetweenSS.
        explained: For each feature, its own BetweenSS / TotalSS.
    """

    k: int
    rows: Array
    labels: Array
    drivers: dict[str, float]
    explained: dict[str, float]


def neighbouring_solutions(
    choice: ChosenSegments,
    features: Sequence[Feature],
    points: Array,
    rows: Array,
    row_weights: Array | None,
) -> list[Solution]:
    """The solutions for k - 1, k and k + 1, as far as they were fitted, on the listed rows."""
    k = len(choice.centres)
    sample = Encoded(points[rows], has_values=np.ones(len(rows), dtype=bool))
    weights = np.ones(len(rows)) if row_weights is None else row_weights[rows]
    deviations = sample.points - np.average(sample.points, axis=0, weights=weights)
    total = _by_feature(features, np.einsum("i,ij,ij->j", weights, deviations, deviations))

    centres_for = {1: choice.centres[:1]} | {tried.k: tried.centres for tried in choice.candidates}
    centres_for[k] = choice.centres  # these were fitted to every row
    solutions = []
    for count in sorted(centres_for.keys() & {k - 1, k, k + 1}):
        labels = place(sample, centres_for[count]).labels
        between = _by_feature(features, _between_squares(deviations, weights, labels))
        drivers = {name: part / (sum(between.values()) or 1) for name, part in between.items()}
        explained = {name: part / (total[name] or 1) for name, part in between.items()}
        solutions.append(Solution(count, rows, labels, drivers, explained))
    return solutions


def _between_squares(deviations: Array, weights: Array, labels: Array) -> Array:
    """BetweenSS along each coordinate, given the rows' deviations from their mean."""
    segments = np.unique(labels[weights > 0])
    if len(segments) == 1:
        return np.zeros(deviations.shape[1])  # and not the rounding error of the mean
    shares = (labels == segments[:, None]) * weights  # (segments, rows)
    sums = np.einsum("si,ij->sj", shares, deviations)
    return (sums**2 / shares.sum(axis=1, keepdims=True)).sum(axis=0)


def _by_feature(features: Sequence[Feature], by_coordinate: Array) -> dict[str, float]:
    places = coordinates_of(features)
    return {
        feature.column: float(by_coordinate[own].sum())
        for feature, own in zip(features, places, strict=True)
    }
