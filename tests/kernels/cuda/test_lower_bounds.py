"""The float32 screens of cards with slow float64 pass all that they must, and little else."""

import numpy as np
import pytest
import triton
import triton.language as tl

from gpuclust.formulas.metrics import SQEUCLIDEAN
from gpuclust.kernels.cuda import search_direct, seeds
from gpuclust.kernels.cuda.formulas import rank_of
from gpuclust.kernels.cuda.launch import launch
from gpuclust.kernels.records import Points

ROWS = tl.constexpr(32)
D = 9


@triton.jit
def _screen_for_seeding(X, y, d, bars, passed):
    rows = tl.arange(0, ROWS)
    tl.store(passed + rows, seeds.may_come_closer(X + rows * d, y, d, tl.load(bars + rows)))


@triton.jit
def _screen_for_searching(X_transposed, y, d, bars, passed, ADD: tl.constexpr):
    rows = tl.arange(0, ROWS)
    queries = Points(X_transposed, None, None, None)
    columns = Points(y, None, None, None)
    only_column = tl.zeros((search_direct._COLUMNS, 1), tl.int32)
    worst = tl.load(bars + rows)[None, :]
    hopeful = search_direct.may_cost_less(
        queries, rows[None, :], ROWS, columns, only_column, d, worst, ADD
    )
    tl.store(passed + rows, tl.max(hopeful.to(tl.int32), axis=0))


@pytest.fixture(params=["seeding", "searching"])
def passes(request, gpu):
    """Which rows may have a squared distance to y below their bars."""

    def screen(X, y, bars):
        passed = gpu.empty(len(X), "int32")
        others = gpu.asarray(y), D, gpu.asarray(bars), passed
        if request.param == "seeding":
            launch(_screen_for_seeding, 1, gpu.asarray(X), *others)
        else:
            add = rank_of(SQEUCLIDEAN)["ADD"]
            launch(_screen_for_searching, 1, gpu.asarray(X.T.copy()), *others, ADD=add)
        return passed.get() != 0

    return screen


def rows_about_a_point(rng, offset, size):
    y, *X = offset + size * rng.normal(size=(ROWS.value + 1, D))
    X = np.array(X)
    return X, y, ((X - y) ** 2).sum(axis=1)


@pytest.mark.parametrize("size", [1e-150, 1e-40, 1e-22, 1e-19, 1, 1e19, 1e38, 1e140])
@pytest.mark.parametrize("sizes_away", [0, 1e3, -1e7, 1e12])
def test_a_row_that_is_only_just_closer_passes(passes, rng, size, sizes_away):
    X, y, squares = rows_about_a_point(rng, sizes_away * size, size)
    assert passes(X, y, np.nextafter(squares, np.inf)).all()


@pytest.mark.parametrize("size", [1e-12, 1, 1e12])
@pytest.mark.parametrize("sizes_away", [0, 100])
def test_a_row_that_is_a_thousandth_too_far_needs_no_float64(passes, rng, size, sizes_away):
    X, y, squares = rows_about_a_point(rng, sizes_away * size, size)
    assert not passes(X, y, 0.999 * squares).any()
