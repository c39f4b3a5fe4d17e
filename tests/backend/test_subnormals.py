"""CuPy flushes subnormal float32 numbers to zero. Results on a GPU must still be NumPy's."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpuclust.backend.arrays import all_to_host, cast

LEAST = 2.0**-149


def assert_same_bits(found, expected):
    assert_array_equal(found, expected, strict=True)
    numbers = ~np.isnan(expected)
    assert_array_equal(np.signbit(found[numbers]), np.signbit(expected[numbers]))


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16, np.float16])
def test_widening_is_exact(gpu, dtype):
    sizes = [0, LEAST, 1e-40, 2.0**-126 - LEAST, 2.0**-126, 1e-7, 1, np.inf, np.nan]
    values = np.outer([1, -1], sizes).astype(dtype)
    expected = values.astype("float64")
    assert_same_bits(cast(gpu.asarray(values), "float64").get(), expected)
    assert_same_bits(cast(gpu.asarray(values)[:, ::2].T, "float64").get(), expected[:, ::2].T)
    assert float(cast(gpu.asarray(values)[0, 2], "float64")) == expected[0, 2]
    assert_same_bits(all_to_host(gpu.asarray(values[1]))[0], values[1])


def test_narrowing_rounds_to_the_nearest_and_ties_to_even(gpu, rng):
    steps = [0, 0.25, 0.5, 0.51, 1.5, 2.5, 2**23 - 0.75, 2**23 - 0.5, 2**23 - 0.25, 2**23 + 0.5]
    sizes = [*np.multiply(steps, LEAST), *2 ** rng.uniform(-152, -120, 200), 0.1, np.inf, np.nan]
    values = np.outer([1, -1], sizes)
    assert_same_bits(cast(gpu.asarray(values), "float32").get(), values.astype("float32"))
    assert_same_bits(cast(gpu.asarray(values).T, "float32").get(), values.T.astype("float32"))
    assert cast(gpu.empty((0, 3)), "float32").shape == (0, 3)
