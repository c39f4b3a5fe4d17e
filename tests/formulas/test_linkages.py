import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpuclust.formulas.linkages import LINKAGES, merged_radius


@pytest.mark.parametrize("name", ["complete", "average", "ward"])
@given(seed=st.integers(0, 2**32))
def test_a_merged_radius_bounds_every_cluster_beyond_both_radii(name, seed):
    rng, method = np.random.default_rng(seed), LINKAGES[name]
    h = rng.exponential(size=500)
    radii = h * (1 + rng.exponential(size=(2, 500)) ** 3)
    beyond = radii * (1 + (rng.random((2, 500)) < 0.3) * rng.random((2, 500)))
    weights = 0.01 * 10 ** (6 * rng.random((3, 500)) ** 3)
    bound = merged_radius(method, np, *radii, h, *weights[:2], 0.01)
    assert (method.update(np, *beyond, h, *weights) >= bound * (1 - 1e-14)).all()
    assert (bound >= radii.min(axis=0) * (1 - 1e-14)).all()
