"""Each row's two nearest medoids, which are all that the cost of a swap depends on."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace, move
from gpuclust.kernels.records import ServedRows
from gpuclust.medoids.distances import Distances
from gpuclust.medoids.objectives import savings


class ListedRows(NamedTuple):
    """Some rows, on the side where their distances are computed."""

    numbers: Array
    served: ServedRows

    def take(self, which: Array) -> "ListedRows":
        return ListedRows(self.numbers[which], self.served.take(which))


class Clusters(NamedTuple):
    """What is enough to know of a cluster that is far from a candidate. Each field is (k,)."""

    # A candidate this far from the medoid is, by the triangle inequality, no nearer to any of the
    # cluster's rows than their second medoid.
    reach: Array
    cost: Array
    extra: Array  # what its rows would cost more without their medoid


@dataclass(frozen=True, eq=False)
class Assignment:
    """Some medoids, and how they serve the rows. It is on the host, and never changes."""

    medoids: Array  # (k,) row numbers
    rows: ServedRows
    second_labels: Array
    distances: Distances

    @cached_property
    def objective(self) -> float:
        return float((self.rows.nearest * self.rows.weights).sum())

    def beats(self, other: "Assignment") -> bool:
        return bool(savings(self.objective, other.objective) > 0)

    @cached_property
    def clusters(self) -> Clusters:
        labels, nearest, second, weights = self.rows
        k = len(self.medoids)
        reach = np.zeros(k)
        np.maximum.at(reach, labels, nearest + second)
        cost = np.bincount(labels, nearest * weights, k)
        return Clusters(reach, cost, np.bincount(labels, (second - nearest) * weights, k))

    @cached_property
    def all_rows(self) -> ListedRows:
        """Cluster by cluster."""
        numbers = self.in_order_of_label(np.arange(self.distances.n))
        xp = self.distances.xp
        return ListedRows(move(numbers, xp), moved(self.rows.take(numbers), xp))

    def in_order_of_label(self, rows: Array) -> Array:
        """These row numbers, cluster by cluster."""
        narrow = self.rows.labels[rows].astype(np.min_scalar_type(len(self.medoids)))
        return rows[narrow.argsort(kind="stable")]  # which takes linear time for 16 bits or fewer

    def swapped(self, place: int, row: int) -> tuple["Assignment", Array]:
        """With `row` as the medoid at `place`; and the rows whose two nearest may have changed."""
        medoids = self.medoids.copy()
        medoids[place] = row
        (to_new,) = self.distances.from_all(medoids[place : place + 1])
        labels, nearest, second, weights = self.rows
        lost_one = (labels == place) | (self.second_labels == place)
        changed = np.flatnonzero(lost_one | (to_new < second))
        rows = ServedRows(labels.copy(), nearest.copy(), second.copy(), weights)
        result = Assignment(medoids, rows, self.second_labels.copy(), self.distances)
        _find_two_nearest(result, changed)
        return result, changed


def moved(rows: ServedRows, xp: Namespace) -> ServedRows:
    return ServedRows(*(move(values, xp) for values in rows))


def assigned(medoids: Array, weights: Array, distances: Distances) -> Assignment:
    """The assignment of all rows to these medoids."""
    n = distances.n
    rows = ServedRows(np.empty(n, "int32"), np.empty(n), np.empty(n), weights)
    result = Assignment(medoids, rows, np.empty(n, "int32"), distances)
    _find_two_nearest(result, np.arange(n))
    return result


def _find_two_nearest(new: Assignment, rows: Array) -> None:
    """Fill in some rows of an assignment that is being made."""
    for tile in memory.tiles(np, 16 * len(new.medoids) + new.distances.row_bytes, len(rows)):
        some = rows[tile]
        found = new.distances.between(some, new.medoids)
        lines = np.arange(len(some))
        first = found.argmin(axis=1)
        new.rows.labels[some] = first
        new.rows.nearest[some] = found[lines, first]
        found[lines, first] = np.inf
        second = found.argmin(axis=1)
        new.second_labels[some] = second
        new.rows.second[some] = found[lines, second]
