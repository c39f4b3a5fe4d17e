"""Tests for structure: what K-means explains of data that is like X but has no clusters."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from gpuclust.backend.arrays import Array, move, namespace, to_host
from gpuclust.selection.sweep import explained, quick_sweep, some_rows

MOST_ROWS = 4000

Draw = Callable[[np.random.RandomState], np.ndarray]


def shuffled(X: np.ndarray, groups: Sequence[int] | None = None) -> Draw:
    """Each column in its own random order: the same skew and ties, with no links between them.

    Columns with the same number in `groups`, such as the dummies of a category, stay together.
    """
    _, group = np.unique(np.arange(X.shape[1]) if groups is None else groups, return_inverse=True)

    def draw(random: np.random.RandomState) -> np.ndarray:
        orders = random.random_sample((len(X), group.max() + 1)).argsort(axis=0)
        return np.take_along_axis(X, orders[:, group], axis=0)

    return draw


def uniform(X: np.ndarray) -> Draw:
    """Rows spread evenly in a box that has the variance of X along each principal axis.

    K-means explains more of a box than of a Gaussian, so this is the harder of the two to beat.
    """
    sides = np.linalg.svd(X - X.mean(axis=0), compute_uv=False) * (12 / len(X)) ** 0.5
    return lambda random: random.random_sample((len(X), len(sides))) * sides


def by_chance(
    X: Array,
    ks: Sequence[int],
    random: np.random.RandomState,
    reference: Callable[[np.ndarray], Draw],
) -> Iterator[np.ndarray]:
    """BetweenSS / TotalSS of K-means at `ks`, on one reference copy of X after another."""
    sample = X[some_rows(X, max(MOST_ROWS, 10 * ks[-1]), random)]
    draw = reference(to_host(sample).astype("float64"))
    while True:
        yield explained(
            quick_sweep(move(np.ascontiguousarray(draw(random)), namespace(X)), ks, random)
        )


def explained_by_chance(
    X: Array,
    ks: Sequence[int],
    random: np.random.RandomState,
    reference: Callable[[np.ndarray], Draw] = shuffled,
    copies: int = 1,
) -> np.ndarray:
    """The first `copies` of `by_chance`: (copies, ks)."""
    return np.array(list(islice(by_chance(X, ks, random, reference), copies)))
