import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

from gpuclust import cdist, pairwise_distances


@pytest.mark.filterwarnings("ignore:Data was converted to boolean")
@pytest.mark.parametrize(
    ("metric", "options"),
    [("seuclidean", {}), ("mahalanobis", {}), ("dice", {}), ("euclidean", {"squared": True})],
)
def test_conventions_are_scikit_learns(rng, metric, options):
    X = rng.integers(-1, 3, size=(12, 6)) * 1.5
    expected = metrics.pairwise_distances(X, metric=metric, **options)
    assert_allclose(pairwise_distances(X, metric=metric, **options), expected)


def test_a_function_gets_the_rows_as_they_are():
    flags = np.array([[True, False], [True, True]])
    assert cdist(flags, flags, lambda a, b: (a ^ b).sum()).tolist() == [[0, 1], [1, 0]]
    found = pairwise_distances(["a", "abc"], metric=lambda a, b: abs(len(a) - len(b)))
    assert found.tolist() == [[0, 2], [2, 0]]


def test_precomputed_distances_are_checked():
    assert pairwise_distances([[0, 2], [2, 0]], metric="precomputed").tolist() == [[0, 2], [2, 0]]
    for matrix, message in (([[0, 1]], "a column per row"), ([[-1]], "non-negative")):
        with pytest.raises(ValueError, match=message):
            pairwise_distances(matrix, metric="precomputed")
