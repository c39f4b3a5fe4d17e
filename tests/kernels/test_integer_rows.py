"""The bounds that rounded rows give, against exact distances."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpuclust.data.extent import extent_of
from gpuclust.kernels.cpu import integer_rows
from gpuclust.kernels.cpu.integer_rows import load_queries, screen_sweep
from gpuclust.kernels.cpu.jit import loop
from gpuclust.kernels.cpu.tiles import LANES32, SWEEP
from gpuclust.kernels.cpu.tracing import traced
from tests import naive
from tests.shapes import tables


@traced
def _write_bounds(tile, rows, start, out):
    for i, column in enumerate(screen_sweep(tile, rows, start, rows.shape[0])):
        out[0, start + i] = column.floor()
        out[1, start + i] = column.ceiling(1.0)


@loop
def _all_bounds(tile, rows, out):
    load_queries(tile, rows, 0, len(rows))
    for start in range(0, len(rows), SWEEP):
        _write_bounds(tile, rows, start, out)


def bounds(X, dtype):
    """Floors, distances and ceilings in the frame, from each row to those of the first tile."""
    frame = extent_of(X).frame(np)
    rows = integer_rows.round_rows(X, np.arange(len(X)), X.shape[1], frame, dtype)
    out = np.empty((2, len(X) + SWEEP, LANES32), "float32")
    _all_bounds(integer_rows.new_panel(rows, 1)[0], rows, out)
    distances = np.sqrt(naive.squared(X, X[:LANES32])) * frame.scale
    floors, ceilings = out[:, : len(X), : len(X)]
    return floors, distances, ceilings


@pytest.mark.parametrize("dtype", integer_rows.integer_types(100))
class TestBounds:
    @given(X=tables(dtypes=["float64"]))
    def test_they_hold(self, dtype, X):
        floors, distances, ceilings = bounds(X, dtype)
        assert (floors <= distances).all()
        assert (distances <= ceilings).all()

    @given(d=st.integers(1, 3000))
    def test_the_largest_products_do_not_overflow(self, dtype, d):
        floors, distances, ceilings = bounds(np.outer([1, -1, 1], np.ones(d)), dtype)
        assert (floors <= distances).all()
        assert (distances <= ceilings).all()

    def test_they_are_close(self, dtype, rng):
        floors, distances, ceilings = bounds(rng.normal(size=(50, 384)), dtype)
        assert (ceilings - floors).max() < {"int8": 0.03, "int16": 0.003}[dtype] * distances.max()
