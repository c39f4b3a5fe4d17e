"""How soon Ctrl-C ends a long job. Each time includes the half second before the key is pressed."""

import signal
from collections.abc import Callable
from functools import partial
from threading import Timer, main_thread

import numpy as np

import gpuclust
from benchmarks.case import Case, Prepared, thousands
from benchmarks.suites import Options
from gpuclust.backend.arrays import Array
from gpuclust.bench.families import generate

_BEFORE_CTRL_C = 0.5  # seconds
_PROMISED = 1.0
_COSTLY = {"metric": "minkowski", "p": 2.5, "backend": "numpy"}

_JOBS: dict[str, Callable[[Array], object]] = {
    "pdist": partial(gpuclust.pdist, **_COSTLY),
    "pdist, canberra": partial(gpuclust.pdist, metric="canberra"),
    "nearest": partial(gpuclust.nearest, **_COSTLY),
    "pairs_within": partial(gpuclust.pairs_within, radius=1, **_COSTLY),
    "silhouette": lambda X: gpuclust.silhouette_score(X, np.arange(len(X)) % 2, **_COSTLY),
    "single linkage": partial(gpuclust.linkage, method="single", **_COSTLY),
    "average linkage": partial(gpuclust.linkage, method="average", **_COSTLY),
}


def _compiled(job: Callable[[Array], object], X: Array) -> Callable[[], None]:
    """Run the job on a few columns, so that the timed call finds its kernels ready."""
    job(X[:, :24].copy())
    return partial(_interrupted, job, X)


def _interrupted(job: Callable[[Array], object], X: Array) -> None:
    ctrl_c = Timer(_BEFORE_CTRL_C, signal.pthread_kill, (main_thread().ident, signal.SIGINT))
    ctrl_c.start()
    try:
        job(X)
        ctrl_c.cancel()  # a shrunken job ends first
    except KeyboardInterrupt:
        pass


def cases(options: Options) -> list[Case]:
    n, d = options.rows(3200), options.rows(5000)
    return [
        Case(
            f"Ctrl-C in {name}, {thousands(n)} x {thousands(d)}",
            make=lambda family: generate(family, n, d, "float64"),
            ours=Prepared(partial(_compiled, job)),
            most_seconds=_BEFORE_CTRL_C + _PROMISED,
            inputs=("noise",),
        )
        for name, job in _JOBS.items()
    ]
