"""Portable deciding values: their bits on each side, and what they cost a GPU."""

import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpuclust
from gpuclust.backend.arrays import to_host
from gpuclust.formulas.metrics import NAMES, SQEUCLIDEAN, between_boxes, find_metric
from gpuclust.kernels.portable.terms import ranks

METRICS = [find_metric(name, {"p": 3} if name == "minkowski" else {}) for name in NAMES]
METRICS += [between_boxes(SQEUCLIDEAN)]


@pytest.mark.parametrize("limit", [None, 2000])
def test_squares_are_added_in_column_order(engine, rng, limit):
    X = rng.normal(size=(9, 1, 37)).astype("float32")
    Y = rng.normal(size=(11, 37))
    with gpuclust.config(memory_limit=limit):
        found = ranks(engine.asarray(X), engine.asarray(Y), SQEUCLIDEAN)
    assert_array_equal(to_host(found), ((X - Y) ** 2).cumsum(axis=2)[..., -1])


@pytest.mark.parametrize("metric", METRICS, ids=lambda metric: metric.name)
def test_a_gpu_gives_the_hosts_bits(gpu, rng, metric):
    X = rng.normal(size=(9, 1, 5)).round(1)
    Y = rng.normal(size=(11, 5)).round(1)
    if metric.prepare is not None:
        X = metric.prepare(X)
        Y = metric.prepare(Y)
    found = ranks(gpu.asarray(X), gpu.asarray(Y), metric)
    assert_array_equal(found.get(), ranks(X, Y, metric), strict=True)


def test_a_gpu_takes_any_power(gpu, rng):
    metric = find_metric("minkowski", {"p": 2.7})
    X = rng.normal(size=(9, 1, 5))
    Y = rng.normal(size=(11, 5))
    found = ranks(gpu.asarray(X), gpu.asarray(Y), metric)
    assert_allclose(found.get(), ranks(X, Y, metric), rtol=1e-14)


@pytest.mark.parametrize(("limit", "per_column"), [(None, 1), (8 * 9 * 11, 2)])
def test_launches_for_each_column(gpu, softgpu, limit, per_column):
    d = 64
    X = gpu.zeros((9, 1, d), "float32")
    Y = gpu.zeros((11, d), "float32")
    with gpuclust.config(memory_limit=limit), softgpu.counting() as counts:
        ranks(X, Y, SQEUCLIDEAN)
    assert counts.launches <= per_column * d + 2
