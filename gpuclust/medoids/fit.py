"""The best of some runs, on the backend that suits them."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.random import RandomState

from gpuclust.backend.arrays import Array
from gpuclust.backend.choice import running_on
from gpuclust.backend.settings import resolve_backend
from gpuclust.distance.rows import CheckedRows
from gpuclust.medoids.assignment import Assignment
from gpuclust.medoids.distances import Distances, distances_among
from gpuclust.medoids.search import from_seeds

_USUAL_PASSES = 2


@contextmanager
def opened(rows: CheckedRows, numbers: Array, backend: str) -> Iterator[Distances]:
    """The distances among the rows with these rising numbers, for one or more fits."""
    if rows.metric is None and rows.name != "precomputed":
        resolve_backend(backend)  # SciPy runs on the host, but a misspelt name is an error
        yield distances_among(rows, numbers, np).stored()
        return
    # Given distances are read in about the time that a GPU would take to receive them.
    work = 0 if rows.metric is None else rows.work(_USUAL_PASSES * len(numbers) ** 2)
    with running_on(backend, rows.X, work) as xp:
        yield distances_among(rows, numbers, xp).stored()


def best_of_runs(
    k: int, runs: int, weights: Array, distances: Distances, random: RandomState
) -> Assignment:
    """Of runs that end equally low, the first."""
    best = from_seeds(k, weights, distances, random)
    for _ in range(runs - 1):
        other = from_seeds(k, weights, distances, random)
        if other.beats(best):
            best = other
    return best
