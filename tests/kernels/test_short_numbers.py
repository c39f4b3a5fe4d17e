"""The CPU kernels' loads of 8- and 16-bit numbers, against NumPy's conversions."""

import mmap

import numpy as np
import pytest
from numpy.testing import assert_array_equal

numba = pytest.importorskip("numba")

from gpuclust.kernels.cpu import memory, short_numbers, widening  # noqa: E402
from gpuclust.kernels.cpu import values as ops  # noqa: E402
from gpuclust.kernels.cpu.jit import read_only  # noqa: E402
from gpuclust.kernels.cpu.tracing import traced  # noqa: E402

LANES = 8


def dtype_named(name):
    return np.dtype(pytest.importorskip("ml_dtypes").bfloat16 if name == "bfloat16" else name)


def assert_same_floats(found, numbers):
    """Zeros must have the same sign, while any NaN will do for another."""
    with np.errstate(invalid="ignore"):
        expected = numbers.astype("float32")
    assert_array_equal(found, expected)
    assert_array_equal(np.signbit(found[found == 0]), np.signbit(expected[expected == 0]))


@pytest.mark.parametrize("name", short_numbers.WIDENINGS)
def test_every_number_is_widened_exactly(name):
    dtype = dtype_named(name)
    every = np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype)
    X = np.resize(every, (len(every) // 11 + 1, 11))  # a whole vector and a part of one
    assert_same_floats(widening.widen(X, "float32"), X)


def test_a_processor_with_no_masks_and_no_float16_reads_the_same(monkeypatch):
    monkeypatch.setattr(memory, "has_masks", lambda itemsize: False)
    monkeypatch.setattr(short_numbers, "HAS_HALF_CONVERSION", False)

    @traced
    def step(X, by_vectors, by_scalars):
        n, d = X.shape
        for row in ops.each(0, n):
            inside = memory.first_lanes(d, LANES)
            by_vectors.store(row, X.load(row, LANES, inside), inside)
            for j in ops.each(0, d):
                by_scalars[row, j] = X.part(row)[j]

    # A mapping of its own, so that a read past the end is likely to crash.
    X = np.frombuffer(mmap.mmap(-1, 2 << 16), "float16").reshape(-1, LANES // 2)
    X.view("uint16").flat = np.arange(1 << 16)
    by_vectors, by_scalars = np.empty((2, *X.shape), "float32")
    numba.njit(lambda *arguments: step(*arguments))(read_only(X), by_vectors, by_scalars)
    assert_same_floats(by_vectors, X)
    assert_same_floats(by_scalars, X)
