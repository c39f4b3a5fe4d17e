"""Distance matrices."""

from functools import partial

import numpy as np
from scipy.spatial import distance
from sklearn.metrics import pairwise_distances

import gpuclust
from benchmarks.case import Case, close, thousands
from benchmarks.suites import Options
from gpuclust.bench.families import generate


def _matrix(metric: str, n: int, d: int, dtype: str, target: float) -> Case:
    return Case(
        f"{metric}, {thousands(n)} x {thousands(n)} x {d} {dtype}",
        make=lambda family: np.split(generate(family, 2 * n, d, dtype), 2),
        ours=lambda sides: gpuclust.cdist(*sides, metric),
        peers={
            "scikit-learn": lambda sides: pairwise_distances(*sides, metric),
            "SciPy": lambda sides: distance.cdist(*sides, metric),
            "scikit-learn, n_jobs=-1": lambda sides: pairwise_distances(*sides, metric, n_jobs=-1),
        },
        score=lambda _, matrix: float(matrix[::7, ::11].sum(dtype="float64")),
        agree=partial(close, tolerance=1e-6),
        target=target,
    )


def cases(options: Options) -> list[Case]:
    n = options.rows(6000)
    return [
        _matrix("cityblock", n, 16, "float64", target=4),
        _matrix("cityblock", n, 128, "float64", target=4),
        _matrix("euclidean", n, 16, "float32", target=2),
        _matrix("euclidean", n, 128, "float32", target=2),
        _matrix("euclidean", n, 16, "float64", target=1.2),
        _matrix("euclidean", n, 128, "float64", target=1.2),
    ]
