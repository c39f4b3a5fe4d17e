"""Masked loads and stores, with the processor's own instructions and without them."""

import mmap

import numpy as np
import pytest
from numpy.testing import assert_array_equal

numba = pytest.importorskip("numba")

from gpuclust.kernels.cpu import memory  # noqa: E402
from gpuclust.kernels.cpu import values as ops  # noqa: E402
from gpuclust.kernels.cpu.tracing import traced  # noqa: E402

LANES = 8
UNTOUCHED = 99


@pytest.fixture(params=["this processor's", "none"])
def copy_lanes(request, monkeypatch):
    if request.param == "none":
        monkeypatch.setattr(memory, "has_masks", lambda itemsize: False)

    @traced
    def step(source, start, chosen, loaded, stored):
        mask = chosen.load(0, LANES) != 0
        vector = source.load(start, LANES, mask)
        loaded[0] = vector
        stored.store(start, ops.where(mask, vector, 0), mask)

    return numba.njit(lambda *arguments: step(*arguments))


@pytest.mark.parametrize("dtype", ["int16", "float32", "float64"])
def test_only_the_chosen_lanes_are_read_and_written(copy_lanes, rng, dtype):
    # A mapping of its own, so that a read past either end is likely to crash.
    source = np.frombuffer(mmap.mmap(-1, mmap.PAGESIZE), dtype)
    source[:] = rng.integers(1, 90, len(source))
    for start in [*range(-LANES, 3), *range(len(source) - LANES - 2, len(source) + 2)] * 3:
        places = start + np.arange(LANES)
        chosen = (places >= 0) & (places < len(source)) & (rng.random(LANES) < 0.9)
        loaded = np.full(LANES, UNTOUCHED, dtype)
        stored = np.full_like(source, UNTOUCHED)
        copy_lanes(source, start, chosen.astype("int32"), loaded, stored)
        assert_array_equal(loaded, np.where(chosen, source.take(places, mode="clip"), 0))
        expected = np.full_like(source, UNTOUCHED)
        expected[places[chosen]] = source[places[chosen]]
        assert_array_equal(stored, expected)
