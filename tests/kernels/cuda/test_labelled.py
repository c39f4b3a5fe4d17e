"""The second-nearest centre is exact, however close the third is and wherever the rows lie."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpuclust import kernels
from gpuclust.formulas.metrics import CITYBLOCK, SQEUCLIDEAN


@pytest.mark.parametrize("metric", [SQEUCLIDEAN, CITYBLOCK], ids=["squares", "cityblock"])
@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (1e6, 1), (0, 1e-60), (0, 1e60)])
def test_second_nearest(gpu, arithmetic, rng, metric, offset, scale):
    X = offset + scale * rng.normal(size=(1, 300, 3))
    centres = offset + scale * rng.normal(size=(2, 7, 3))
    centres[1, 6] = centres[1, 2] * (1 + 1e-12)  # float32 cannot tell these apart
    labels = rng.integers(7, size=(2, 300), dtype="int32")
    distances = (abs(X[:, :, None] - centres[:, None]) ** metric.power).sum(axis=3)
    np.put_along_axis(distances, labels[..., None], np.inf, axis=2)

    arguments = map(gpu.asarray, (X, centres, np.array([7, 7]), labels))
    nearest, found = kernels.second_nearest(*arguments, metric)
    assert_array_equal(nearest.get(), distances.argmin(axis=2))
    assert_array_equal(found.get(), distances.min(axis=2))
