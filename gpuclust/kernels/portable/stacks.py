"""Stacks: rows (s, n, d) of which each set of centres has its own n, as in `batch_kmeans`.

`pack`, `nearest_centre`, `move_rows`, `seed_costs`, `add_seeds` and `column_statistics` take a
stack in place of rows (n, d). Whatever describes the rows then has a first axis of s as well: the
weights, a frame's origin, a grid and the `box` of `advance_centres`. A frame keeps one scale.

Each set with its rows is a problem, and its result is that of a call for this problem alone.
"""

from collections.abc import Iterator
from typing import NamedTuple

from gpuclust.backend.arrays import Array


class Problem(NamedTuple):
    """One set's part of a stack."""

    number: int
    own: slice  # picks its line from an array of all sets, and keeps that axis
    X: Array
    weights: Array | None


def problems(X: Array, weights: Array | None = None) -> Iterator[Problem]:
    """The problems of a stack, in order."""
    for s in range(len(X)):
        yield Problem(s, slice(s, s + 1), X[s], None if weights is None else weights[s])
