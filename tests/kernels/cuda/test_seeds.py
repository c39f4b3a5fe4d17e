"""The Triton kernels of k-means++ against plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpuclust.kernels.portable.seeds import CHUNK, chunk_masses
from tests.kernels.cuda import runs

pytestmark = pytest.mark.usefixtures("gpu")


def squares(X, seeds):
    """(..., n) for seeds (..., d)."""
    return ((X - seeds[..., None, :]) ** 2).sum(axis=-1)


def padded(closest):
    return np.pad(closest, [(0, 0), (0, -closest.shape[1] % CHUNK)])


@pytest.mark.parametrize(("offset", "size"), [(0, 1), (1e7, 1), (0, 1e-22), (0, 1e100)])
def test_trying_and_adding_seeds(arithmetic, rng, offset, size):
    X = offset + size * rng.normal(size=(CHUNK + 44, 11))
    weights = rng.random(len(X))
    before = squares(X, X[:2])
    before[1, ::3] = np.inf
    seeds = X[2:8].reshape(2, 3, -1)
    after = np.minimum(before[:, None], squares(X, seeds))

    costs, _ = runs.kernel("seed_costs", (X, weights, seeds, padded(before)))
    assert_allclose(costs, after @ weights, rtol=1e-12)

    masses, arguments = runs.kernel("add_seeds", (X, weights, seeds[:, 0], padded(before)))
    assert_allclose(arguments[-1], padded(after[:, 0]), rtol=1e-12)
    assert_allclose(masses, chunk_masses(padded(after[:, 0]), weights), rtol=1e-12)


def test_draws_follow_the_running_mass_and_avoid_rows_with_none(rng):
    n = 300 * CHUNK - 5
    closest = 1.0 * rng.integers(3, size=(2, n))
    closest[:, -700:] = 0
    closest[1, :-3000] = 0
    weights = 1.0 * rng.integers(2, size=n)
    shares = np.column_stack([rng.random((2, 3)), np.zeros(2), np.full(2, 1 - 2**-53)])
    masses = chunk_masses(padded(closest), weights)
    drawn, _ = runs.kernel("draw_rows", (padded(closest), weights, masses, shares))
    for s, running in enumerate((closest * weights).cumsum(axis=1)):
        assert_array_equal(drawn[s], running.searchsorted(shares[s] * running[-1], side="right"))
