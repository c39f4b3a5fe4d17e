"""The generated inputs are what their names say."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from gpuclust.bench.families import FAMILIES, generate


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_seed_decides_the_rows(family, dtype):
    X = generate(family, 50, 7, dtype)
    assert X.shape == (50, 7)
    assert X.dtype == dtype
    np.testing.assert_array_equal(X, generate(family, 50, 7, dtype))
    assert (generate(family, 50, 7, dtype, seed=1) != X).all()


def test_separated_blobs_are_several_times_further_apart_than_wide():
    distances = np.sort(pdist(generate("separated", 200, 768, groups=10)))
    widest_gap = np.diff(distances).argmax()
    assert distances[widest_gap + 1] > 4 * distances[widest_gap]
    assert widest_gap / len(distances) == pytest.approx(1 / 10, rel=0.2)


def test_an_unknown_family_is_refused():
    with pytest.raises(ValueError, match="separated, not 'blob'"):
        generate("blob", 5, 2)
