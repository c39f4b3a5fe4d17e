"""K-means for many values of k at once."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import RandomState

from gpuclust.backend.arrays import Array, to_host
from gpuclust.data.sources import ArraySource, RowSource
from gpuclust.kmeans.fit import MAX_ITER, Fit, KMeansJob, fit

_QUICK_RESTARTS = 3
_QUICK_TOL = 1e-3


def sweep(
    X: Array | RowSource,
    ks: Sequence[int],
    random: RandomState,
    restarts: int,
    *,
    quick: bool = False,
    metric: str = "euclidean",
    labelled: bool = True,
    among: Sequence[Fit] = (),
) -> list[Fit]:
    """A fit for each of `ks` from one batch, by rising k. The objective never rises with k.

    A `quick` fit is plain Lloyd's algorithm, stopped early. The fits of an earlier sweep, `among`,
    are returned too, or made again if a new fit with fewer clusters beats them.
    """
    source = X if isinstance(X, RowSource) else ArraySource(X)
    job = KMeansJob(
        ks=tuple(ks),
        init="k-means++",
        restarts=restarts,
        max_iter=MAX_ITER,
        tol=_QUICK_TOL if quick else 0.0,
        random=random,
        refine=not quick,
        metric=metric,
        labelled=labelled,
    )
    fits = sorted([*among, *fit(source, job)], key=lambda result: len(result.best.centres))
    for i in range(1, len(fits)):
        if withinss(fits[i]) > withinss(fits[i - 1]):
            fits[i] = _grown_from(fits[i - 1], fits[i], source, job)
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
    return sweep(X, ks, random, _QUICK_RESTARTS, quick=True)


def labels_of(result: Fit) -> Array:
    """The labels, on the host, of a fit from a `labelled` sweep."""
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
