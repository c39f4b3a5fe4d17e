"""The host's CPU time for a Lloyd iteration on 1M x 64 rows with k=64, on the software device.

    python -m tests.kernels.cuda.host_time

It is the time in gpuclust and CuPy, without that in the driver. No kernel runs, so the progress
that the host would read is made up. A fit of one iteration is taken off, for the input's checks
and the results.
"""

import time
from importlib import import_module
from unittest.mock import patch

import numpy as np

import gpuclust
from gpuclust.data import sources
from gpuclust.formulas.convergence import RUNNING, STOPPED
from gpuclust.kmeans.lloyd import Lloyd

ITERATIONS = 100
REPEATS = 15

read_progress = Lloyd._read


def made_up_progress(lloyd, measure):
    progress, figures = read_progress(lloyd, measure)
    last = lloyd._pace.max_iter + 1
    progress.assignments[:] = min(lloyd._queued, last)
    progress.status[:] = STOPPED if lloyd._queued >= last else RUNNING
    return progress, figures


def host_seconds(softgpu, X, seeds, iterations):
    model = gpuclust.KMeans(len(seeds), init=seeds, max_iter=iterations)
    start = time.thread_time() - softgpu.seconds_in_driver()
    model.fit(X)
    return time.thread_time() - softgpu.seconds_in_driver() - start


def main():
    softgpu = import_module("tests.softgpu")
    cupy = import_module("cupy")
    rows = np.random.default_rng(0).standard_normal((2000, 64), "float32")
    seeds = rows[:64]
    host_seconds(softgpu, cupy.asarray(rows), seeds, 8)  # kernels and graphs are checked
    extent = sources.extent_of(rows)
    with (
        softgpu.dry(),
        patch.object(sources, "extent_of", lambda *_: extent),
        patch.object(Lloyd, "_read", made_up_progress),
        np.errstate(all="ignore"),
    ):
        X = cupy.empty((1_000_000, 64), "float32")
        short, long = (
            min(host_seconds(softgpu, X, seeds, iterations) for _ in range(REPEATS))
            for iterations in (1, 1 + ITERATIONS)
        )
    print(f"{(long - short) / ITERATIONS * 1e6:.0f} µs for each of {ITERATIONS} iterations")
    print(f"{short * 1e6:.0f} µs for a fit of one")


if __name__ == "__main__":
    main()
