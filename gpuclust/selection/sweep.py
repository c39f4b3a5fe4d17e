"""K-means for many values of k at once."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from gpuclust.backend.arrays import Array, move, namespace, to_host
from gpuclust.data.sources import ArraySource, RowSource
from gpuclust.kmeans.fit import MAX_ITER, Fit, Job, fit

_QUICK_RESTARTS = 3
_QUICK_TOL = 1e-3


def sweep(
    X: Array | RowSource,
    ks: Sequence[int],
    random: np.random.RandomState,
    restarts: int = 10,
    *,
    tol: float = 0.0,
    refine: bool = True,
    after: Fit | None = None,
) -> list[Fit]:
    """A fit for each of the rising `ks`, from one batch. WithinSS never rises with k.

    `after` is the last fit of an earlier sweep that this one continues. The fits of a row
    source come without labels.
    """
    source = X if isinstance(X, RowSource) else ArraySource(X)
    job = Job(
        tuple(ks), "k-means++", restarts, MAX_ITER, tol, random, refine, labelled=source is not X
    )
    fits = ([] if after is None else [after]) + fit(source, job)
    for before, place in pairwise(range(len(fits))):
        if withinss(fits[place]) > withinss(fits[before]):
            # Repeated seeds leave empty clusters, which move to the rows that are served worst.
            k = len(fits[place].best.centres)
            seeds = np.resize(to_host(fits[before].best.centres), (1, k, X.shape[1]))
            (grown,) = fit(source, replace(job, ks=(k,), init=seeds, restarts=1, refine=False))
            fits[place] = grown._replace(inertias=np.append(fits[place].inertias, grown.inertias))
    return fits[-len(ks) :]


def quick_sweep(X: Array, ks: Sequence[int], random: np.random.RandomState) -> list[Fit]:
    """The sweep for resampled and reference data, which is fitted many times over."""
    return sweep(X, ks, random, _QUICK_RESTARTS, tol=_QUICK_TOL, refine=False)


def withinss(result: Fit) -> float:
    return float(result.best.within.sum())


def explained(fits: Sequence[Fit]) -> np.ndarray:
    """BetweenSS / TotalSS of each fit, and 0 if all rows are equal."""
    return np.array([max(1 - withinss(f) / f.total, 0.0) if f.total else 0.0 for f in fits])


def some_rows(X: Array, most: int, random: np.random.RandomState) -> Array:
    """The numbers of all rows, or of `most` drawn at random, in order and on the side of X."""
    n = len(X)
    if n <= most:
        return namespace(X).arange(n)
    drawn = np.random.default_rng(random.randint(2**31)).choice(n, most, replace=False)
    return move(np.sort(drawn), namespace(X))
