"""K-means for many values of k at once."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import RandomState

from gpuclust.backend.arrays import Array, move, namespace, to_host
from gpuclust.data.sources import ArraySource, RowSource
from gpuclust.kmeans.fit import MAX_ITER, Fit, KMeansJob, fit

_QUICK_RESTARTS = 3
_QUICK_TOL = 1e-3


def sweep(
    X: Array | RowSource,
    ks: Sequence[int],
    random: RandomState,
    restarts: int = 10,
    *,
    tol: float = 0.0,
    refine: bool = True,
    after: Fit | None = None,
) -> list[Fit]:
    """A fit for each of the rising `ks`, from one batch. WithinSS never rises with k.

    `after` is the last fit of an earlier sweep that this one continues. If X is a row source,
    which may be large, the fits come without labels.
    """
    source = X if isinstance(X, RowSource) else ArraySource(X)
    job = KMeansJob(
        ks=tuple(ks),
        init="k-means++",
        restarts=restarts,
        max_iter=MAX_ITER,
        tol=tol,
        random=random,
        refine=refine,
        labelled=not isinstance(X, RowSource),
    )
    fits = []
    previous = after
    for result in fit(source, job):
        if previous is not None and withinss(result) > withinss(previous):
            result = _grown_from(previous, result, source, job)
        fits.append(result)
        previous = result
    return fits


def _grown_from(smaller: Fit, poor: Fit, source: RowSource, job: KMeansJob) -> Fit:
    """A fit with the k of `poor`, which starts from the centres of `smaller` and so beats it."""
    k = len(poor.best.centres)
    # Repeated seeds leave empty clusters, which move to the rows that are served worst.
    seeds = np.resize(to_host(smaller.best.centres), (1, k, source.shape[1]))
    (grown,) = fit(source, replace(job, ks=(k,), init=seeds, restarts=1, refine=False))
    return grown._replace(inertias=np.append(poor.inertias, grown.inertias))


def quick_sweep(X: Array, ks: Sequence[int], random: RandomState) -> list[Fit]:
    """The sweep for resampled and reference data, which is fitted many times over."""
    return sweep(X, ks, random, _QUICK_RESTARTS, tol=_QUICK_TOL, refine=False)


def labels_of(result: Fit) -> Array:
    """The labels, on the host, of a fit from a sweep of an array."""
    assert result.labels is not None
    return to_host(result.labels)


def withinss(result: Fit) -> float:
    """The sum of squares within all clusters."""
    return float(result.best.within.sum())


def explained(fits: Sequence[Fit]) -> Array:
    """BetweenSS / TotalSS of each fit, and 0 if all rows are equal."""
    shares = np.zeros(len(fits))
    for i, result in enumerate(fits):
        if result.total:
            shares[i] = max(1 - withinss(result) / result.total, 0.0)
    return shares


def some_rows(X: Array, most: int, random: RandomState) -> Array:
    """The numbers of all rows, or of `most` drawn at random, in order and on the device of X."""
    n = len(X)
    if n <= most:
        return move(np.arange(n), namespace(X))
    # A Generator draws without replacement in time that grows with `most`, not with n.
    generator = np.random.default_rng(random.randint(2**31))
    drawn = generator.choice(n, most, replace=False)
    return move(np.sort(drawn), namespace(X))
