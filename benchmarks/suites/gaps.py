"""Distances of rows with gaps, and of mixed tables."""

from collections.abc import Callable
from functools import partial
from importlib import import_module

import numpy as np
import pandas as pd
from sklearn.metrics import pairwise_distances

import gpuclust
from benchmarks.case import USUAL_INPUTS, Case, close, public_data, thousands
from benchmarks.suites import Options
from gpuclust.backend.arrays import Array
from gpuclust.bench.families import generate

_SHARE_OF_GAPS = 0.05
_TABLES = {"bank": ";", "telco_churn": ","}  # with their separators


def with_gaps(family: str, n: int, d: int) -> Array:
    X = generate(family, n, d, "float64")
    X[np.random.default_rng(0).random(X.shape) < _SHARE_OF_GAPS] = np.nan
    return X


def _mixed_table(name: str, n: int) -> pd.DataFrame:
    """The `gower` package knows only objects as text, and has no gaps in numbers."""
    if name in _TABLES:
        table = pd.read_csv(public_data(f"tables/{name}.csv"), sep=_TABLES[name])
        table = table.drop(columns=["customerID", "TotalCharges"], errors="ignore").head(n)
    else:
        table = pd.DataFrame(generate(name, n, 16, "float64"))
        for column in range(8):
            table[column] = pd.qcut(table[column], 2 + column, labels=False).map("level {}".format)
    numbers = table.select_dtypes("number").columns
    return table.astype({column: float if column in numbers else object for column in table})


def _case(
    metric: str,
    size: str,
    make: Callable[[str], object],
    peers: dict[str, Callable[..., Array]],
    target: float,
    inputs: tuple[str, ...] = USUAL_INPUTS,
) -> Case:
    return Case(
        f"{metric}, {size}",
        make=make,
        ours=partial(gpuclust.pairwise_distances, metric=metric),
        peers=peers,
        score=lambda _, matrix: float(matrix[::7, ::11].sum(dtype="float64")),
        agree=partial(close, tolerance=1e-6),
        target=target,
        inputs=inputs,
    )


def _numbers(metric: str, n: int, d: int, inputs: tuple[str, ...]) -> Case:
    peers: dict[str, Callable[..., Array]]
    if metric == "nan_euclidean":
        peers = {"scikit-learn": partial(pairwise_distances, metric=metric)}
    else:
        peers = {"pandas": lambda X: 1 - pd.DataFrame(X.T).corr().to_numpy()}
    target = 3 if metric == "nan_euclidean" else 10
    return _case(
        metric, f"{thousands(n)} x {d}", partial(with_gaps, n=n, d=d), peers, target, inputs
    )


def cases(options: Options) -> list[Case]:
    n = options.rows(5000)
    peers = {"gower": lambda table: import_module("gower").gower_matrix(table)}
    tables = partial(_mixed_table, n=n)
    return [
        _numbers("nan_euclidean", n, 16, USUAL_INPUTS[:1]),
        _numbers("nan_euclidean", n, 73, USUAL_INPUTS),
        _numbers("nan_euclidean", n, 500, USUAL_INPUTS[:1]),
        _numbers("nan_correlation", n, 16, USUAL_INPUTS[:1]),
        _numbers("nan_correlation", n, 73, USUAL_INPUTS),
        _case("gower", f"up to {thousands(n)} rows", tables, peers, 10, ("blobs", *_TABLES)),
    ]
