"""Metrics with several totals and passes, in each kind of kernel that sums terms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpuclust import kernels
from gpuclust.backend.arrays import to_host
from gpuclust.formulas.stages import Metric, Pass
from gpuclust.kernels.records import Points

# The variance of the differences. Its count would also count any padding.
_MEAN = Pass(
    totals=2,
    terms=lambda ops, x, y, p: (x - y, ops.where(x == x, 1.0, 0.0) * ops.where(y == y, 1.0, 0.0)),
    conclude=lambda ops, totals, p: (totals[0] / totals[1],),
)


def _squared_deviation(ops, x, y, known):
    deviation = x - y - known[0]
    return deviation * deviation, ops.where(ops.isnan(x - y), 0.0, 1.0)


VARIANCE = Metric(
    "variance of differences",
    _squared_deviation,
    rank=lambda ops, totals: totals[0] / totals[1],
    totals=2,
    earlier=(_MEAN,),
)


def deciding_values(X, Y):
    differences = X[:, None] - Y
    means = differences.cumsum(axis=2)[..., -1:] / X.shape[1]
    return ((differences - means) ** 2).cumsum(axis=2)[..., -1] / X.shape[1]


@pytest.fixture
def rows(rng):
    return rng.normal(size=(21, 11)), rng.normal(size=(19, 11))


def test_a_matrix(engine, rows):
    X, Y = rows
    out = engine.asarray(np.empty((1, len(X), len(Y))))
    kernels.fill(engine.asarray(X[None]), engine.asarray(Y[None]), VARIANCE, out)
    assert_allclose(to_host(out)[0], (X[:, None] - Y).var(axis=2), rtol=1e-13)


def test_listed_pairs_have_the_deciding_values(engine, rng, rows):
    X, Y = rows
    i = np.arange(len(X))
    j = rng.integers(len(Y), size=(len(X), 3))
    found = kernels.pairs(*map(engine.asarray, rows), VARIANCE, *map(engine.asarray, (i, j)))
    assert_array_equal(to_host(found), deciding_values(X, Y)[i[:, None], j])


def test_a_search_has_the_deciding_values(engine, rows):
    queries, columns = (Points(engine.asarray(side)) for side in rows)
    _, costs = kernels.best_columns(queries, columns, VARIANCE, 3)
    assert_array_equal(to_host(costs), np.sort(deciding_values(*rows), axis=1)[:, :3])
