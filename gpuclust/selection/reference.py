"""Reference data, which is like X but has no clusters, and what K-means explains of it."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TypeAlias

import numpy as np
from numpy.random import RandomState

from gpuclust.backend.arrays import Array, move, namespace, to_host
from gpuclust.data.sampling import some_rows
from gpuclust.selection.sweep import explained, quick_sweep

MOST_REFERENCE_ROWS = 4000  # in a reference copy, unless its clusters would be too small
_LEAST_CLUSTER_ROWS = 10
_UNIFORM_VARIANCE_DIVISOR = 12  # a uniform draw in an interval of length s has variance s^2 / 12

# Draws one reference copy: a table of as many rows, from the null distribution.
Draw: TypeAlias = Callable[[RandomState], Array]
# A kind of reference data: given rows on the host, the way to draw copies like them.
Reference: TypeAlias = Callable[[Array], Draw]


def reference_size(k: int) -> int:
    """The most rows on which k clusters are compared with reference data."""
    return max(MOST_REFERENCE_ROWS, _LEAST_CLUSTER_ROWS * k)


def shuffled(X: Array, groups: Sequence[int] | None = None) -> Draw:
    """Each column in its own random order: the same skew and ties, with no links between them.

    Columns with the same number in `groups`, such as the dummies of a category, stay together.
    """
    numbers = np.arange(X.shape[1]) if groups is None else np.asarray(groups)
    distinct, group_of_column = np.unique(numbers, return_inverse=True)

    def draw(random: RandomState) -> Array:
        orders = random.random_sample((len(X), len(distinct))).argsort(axis=0)
        return np.take_along_axis(X, orders[:, group_of_column], axis=0)

    return draw


def uniform(X: Array) -> Draw:
    """Rows spread evenly in a box that has the variance of X along each principal axis.

    K-means explains more of a box than of a Gaussian, so this is the harder of the two to beat.
    """
    singular_values = np.linalg.svd(X - X.mean(axis=0), compute_uv=False)
    box_sides = singular_values * (_UNIFORM_VARIANCE_DIVISOR / len(X)) ** 0.5

    def draw(random: RandomState) -> Array:
        return random.random_sample((len(X), len(box_sides))) * box_sides

    return draw


def explained_in_copies(
    X: Array, ks: Sequence[int], random: RandomState, reference: Reference
) -> Iterator[Array]:
    """BetweenSS / TotalSS of K-means at `ks`, on one reference copy of X after another."""
    sample = X[some_rows(X, reference_size(ks[-1]), random)]
    draw = reference(to_host(sample).astype("float64"))
    while True:
        copy = move(np.ascontiguousarray(draw(random)), namespace(X))
        yield explained(quick_sweep(copy, ks, random))


def explained_by_chance(
    X: Array,
    ks: Sequence[int],
    random: RandomState,
    reference: Reference = shuffled,
    copies: int = 1,
) -> Array:
    """BetweenSS / TotalSS of K-means on this many reference copies, as (copies, len(ks))."""
    return np.array(list(islice(explained_in_copies(X, ks, random, reference), copies)))
