from functools import partial
from typing import Any

import numpy as np
from scipy.spatial import distance
from sklearn import metrics

import gpuclust
from benchmarks.case import Case, close
from gpuclust.bench.families import generate


def _case(metric: str, dtype: str, d: int, target: float) -> Case:
    def sampled(_: Any, matrix: np.ndarray) -> float:
        return float(matrix[::7, ::11].sum(dtype="float64"))

    peers = {
        "scikit-learn": lambda XY: metrics.pairwise_distances(*XY, metric),
        "SciPy": lambda XY: distance.cdist(*XY, metric),
        "scikit-learn, n_jobs=-1": lambda XY: metrics.pairwise_distances(*XY, metric, n_jobs=-1),
    }
    return Case(
        f"{metric}, 6k x 6k x {d} {dtype}",
        lambda family: np.split(generate(family, 12_000, d, dtype), 2),
        lambda XY: gpuclust.cdist(*XY, metric),
        sampled,
        peers,
        partial(close, tolerance=1e-6),
        target,
    )


_TARGETS = [("cityblock", "float64", 4), ("euclidean", "float32", 2), ("euclidean", "float64", 1.2)]
CASES = [_case(metric, dtype, d, target) for metric, dtype, target in _TARGETS for d in (16, 128)]
