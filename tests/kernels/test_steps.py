"""The steps of sequential loops: as array code, and as SIMD code in a compiled loop."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpuclust.kernels import (
    LANES,
    blend,
    cheapest_centroid,
    first_least,
    padded,
    sequential,
    squared_gap,
)


@pytest.fixture(params=["plain", "compiled"])
def make(request):
    """What makes a function that calls steps into one that runs."""
    return sequential if request.param == "compiled" else _as_it_is


def _as_it_is(function):
    return function


def _blended_gap(x, y):
    blend(x, 0.5, y, 2.0)
    return squared_gap(x, y)


def test_rows_blend_and_differ_in_float64(make, rng):
    x, y = padded(1, 11)[0], padded(1, 11, "float32")[0]
    x[:11], y[:11] = rng.random((2, 11))
    assert make(_blended_gap)(x.copy(), y) == pytest.approx(((x / 2 + y) ** 2).sum(), rel=1e-14)


def _cheapest(table, own, count):
    return cheapest_centroid(table, own, count)


def test_the_cheapest_centroid_is_wards(make, rng):
    table = rng.random((5, 45 + LANES))
    table[0, 45:] = table[0, 3] = np.inf
    centroids, weights = (table[:2] + table[2:4]).T, 0.5 / table[4]
    for own in (0, 33, 44):
        squares = ((centroids - centroids[own]) ** 2).sum(axis=1)
        costs = 2 * squares * weights * weights[own] / (weights + weights[own])
        assert make(_cheapest)(table, own, 45) == pytest.approx(
            (costs.argsort()[1], np.sort(costs)[1])
        )


def _least(values):
    return first_least(values)


def test_the_first_of_equal_least_entries_is_found(make):
    values = np.full(70, np.inf)
    assert make(_least)(values) == (0, np.inf)
    values[[69, 37, 53]] = -2
    assert make(_least)(values) == (37, -2)


def _results_of_all_steps(make, rng, dtype):
    d = 150
    x, y = padded(1, d)[0], padded(1, d, dtype)[0]
    x[:d], y[:d] = rng.normal(size=(2, d))
    gap = make(_blend_by)(x, rng.random(), y, rng.random())
    table = rng.random((11, 45 + LANES))
    table[0, 45:] = np.inf
    cheapest = [make(_cheapest)(table, own, 45) for own in range(0, 45, 9)]
    return x, gap, cheapest


def _blend_by(x, own, y, other):
    blend(x, own, y, other)
    return squared_gap(x, y)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_plain_and_simd_steps_give_the_same_bits(dtype):
    plain = _results_of_all_steps(_as_it_is, np.random.default_rng(1), dtype)
    simd = _results_of_all_steps(sequential, np.random.default_rng(1), dtype)
    for from_plain, from_simd in zip(plain, simd, strict=True):
        assert_array_equal(from_plain, from_simd)


def test_a_loop_may_call_one_that_it_encloses():
    @sequential
    def double(x):
        return 2 * x

    @sequential
    def quadruple(x):
        return double(double(x))

    assert quadruple(3) == 12


def test_defining_loops_does_not_load_numba():
    code = "import sys, gpuclust; gpuclust.linkage; print('numba' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.strip() == "False"
