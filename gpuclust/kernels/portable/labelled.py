"""Distances and reductions of labelled rows, for s sets of k centres. Labels are (s, n) int32."""

from collections.abc import Callable
from typing import NamedTuple

from gpuclust.backend.arrays import Array, namespace
from gpuclust.backend.by_label import add_by_label, least_by_label, places_of_least
from gpuclust.formulas.metrics import SQEUCLIDEAN, Metric
from gpuclust.formulas.words import cut_word
from gpuclust.kernels.portable.distances import pairs
from gpuclust.kernels.portable.search import best_columns
from gpuclust.kernels.records import Points

# On a GPU, additions to one address queue up. So each sum has copies, about this many in all.
ADDRESSES = 4096

Search = Callable[[Points, Points, Metric, int], tuple[Array, Array]]


class InverseWeights(NamedTuple):
    """One over the weight of each row and of each cluster."""

    rows: Array  # (n,)
    clusters: Array  # (s, k)


def own_distances(X: Array, centres: Array, labels: Array, metric: Metric) -> Array:
    """Each row's deciding value to the centre of its label, (s, n)."""
    xp = namespace(labels)
    rows = xp.arange(len(X))
    found = [
        pairs(X, own_centres, metric, rows, own_labels[:, None])[:, 0]
        for own_centres, own_labels in zip(centres, labels, strict=True)
    ]
    return found[0][None] if len(found) == 1 else xp.stack(found)


def second_nearest(
    X: Array, centres: Array, sizes: Array, labels: Array, metric: Metric
) -> tuple[Array, Array]:
    """Each row's nearest centre other than that of its label, and the deciding value to it.

    `X` is (1, n, d) for rows that all sets share, or else (s, n, d). A set has only its first
    `sizes` centres. Ties go to the lowest index; where no centre is left, the results are -1 and
    infinity. They are int32 and float64, both (s, n).
    """
    return second_nearest_by(best_columns, X, centres, sizes, labels, metric)


def second_nearest_by(
    search: Search, X: Array, centres: Array, sizes: Array, labels: Array, metric: Metric
) -> tuple[Array, Array]:
    """`second_nearest` set by set, with a given exact search for the best columns."""
    xp = namespace(labels)
    nearest = xp.empty(labels.shape, "int32")
    distances = xp.empty(labels.shape)
    for s, size in enumerate(sizes.tolist()):
        rows = Points(X[s % len(X)], group=labels[s])
        others = Points(centres[s, :size], group=xp.arange(size, dtype="int32"))
        index, values = search(rows, others, metric, 1)
        nearest[s] = index[:, 0]
        distances[s] = values[:, 0]
    return nearest, distances


def find_rivals(
    X: Array, centres: Array, sizes: Array, labels: Array, inverse_weights: InverseWeights
) -> tuple[Array, Array]:
    """For Hartigan's method, the other cluster that each row could join for least, and that cost.

    Joining raises WithinSS by the squared distance over the sum of the two inverse weights. The
    rest is as for `second_nearest`, but `X` is (n, d).
    """
    return find_rivals_by(best_columns, X, centres, sizes, labels, inverse_weights)


def find_rivals_by(
    search: Search,
    X: Array,
    centres: Array,
    sizes: Array,
    labels: Array,
    inverse_weights: InverseWeights,
) -> tuple[Array, Array]:
    """`find_rivals` set by set, with a given exact search for the best columns."""
    xp = namespace(labels)
    rivals = xp.empty(labels.shape, "int32")
    costs = xp.empty(labels.shape)
    for s, size in enumerate(sizes.tolist()):
        rows = Points(X, labels[s], xp.zeros(len(X)), inverse_weights.rows)
        numbers = xp.arange(size, dtype="int32")
        others = Points(
            centres[s, :size], numbers, xp.zeros(size), inverse_weights.clusters[s, :size]
        )
        index, values = search(rows, others, SQEUCLIDEAN, 1)
        rivals[s] = index[:, 0]
        costs[s] = values[:, 0]
    return rivals, costs


def sum_by_label(values: Array, labels: Array, k: int) -> Array:
    """Each cluster's sum of non-negative `values`, (s, k). The same input gives the same bits."""
    xp = namespace(values)
    sets = len(values)
    values = values.reshape(-1)
    clusters = _clusters(labels, k)
    copies = max(1, min(ADDRESSES, len(values)) // (sets * k))
    cells = clusters * copies + xp.arange(len(values)) % copies
    # Each value is cut into two words, on a grid fixed by its cluster's largest value. Their sums
    # are exact, so the order in which a GPU adds them changes nothing.
    largest = -least_by_label(-values, cells, sets * k * copies).reshape(-1, copies).min(axis=1)
    bits = 52 - len(values).bit_length()
    exponents = xp.frexp(xp.maximum(largest, 0))[1] + (52 - bits)
    rounders = xp.ldexp(xp.full(sets * k, 1.5), exponents)[clusters]
    high, rest = cut_word(values, rounders)
    low, _ = cut_word(rest, rounders * 2.0**-bits)
    low_sums = add_by_label(low, cells, sets * k * copies).reshape(sets, k, copies)
    high_sums = add_by_label(high, cells, sets * k * copies).reshape(sets, k, copies)
    return low_sums.sum(axis=2) + high_sums.sum(axis=2)


def argmax_by_label(values: Array, labels: Array, k: int) -> Array:
    """The last row with each cluster's greatest non-negative value, or 0 if it has no row.

    The result is (s, k) int64.
    """
    sets, n = values.shape
    places = places_of_least(-values.reshape(-1), _clusters(labels, k), sets * k)
    return places.reshape(sets, k).astype("int64") % n


def _clusters(labels: Array, k: int) -> Array:
    """Each label as a number among the clusters of all sets."""
    return (labels + k * namespace(labels).arange(len(labels))[:, None]).reshape(-1)
