"""Through the public calls, the Triton kernels give the CPU's answers."""

import ml_dtypes
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy

import gpuclust
from tests.kernels.cuda import runs

pytestmark = pytest.mark.usefixtures("gpu")

LLOYD = {"n_clusters": 5, "n_init": 2, "random_state": 0, "algorithm": "lloyd"}


@pytest.mark.parametrize("dtype", ["float16", ml_dtypes.bfloat16, "float32", "float64"])
def test_kmeans_has_the_cpus_bits(rng, dtype):
    X = (50 + rng.normal(size=(130, 3))).astype(dtype)
    found = runs.public(runs.fitted, X, LLOYD)
    with gpuclust.config(backend="numpy"):
        labels, centres, figures = runs.fitted(X, LLOYD)
    assert_array_equal(found[0], labels)
    assert_array_equal(found[1], centres, strict=True)
    assert_allclose(found[2], figures, rtol=1e-12)


@pytest.mark.parametrize(
    ("method", "metric"),
    [(method, "euclidean") for method in ("single", "complete", "ward", "weighted")]
    + [("average", "cityblock")],
)
def test_trees_are_scipys(rng, method, metric):
    X = rng.normal(size=(60, 6))
    found = runs.public(runs.tree, X, method, metric)
    assert_allclose(found, hierarchy.linkage(X, method, metric), rtol=1e-12)


def test_neighbours_are_the_cpus(rng):
    X = rng.integers(4, size=(80, 5)).astype("float32")
    found = runs.public(gpuclust.nearest, X, None, 3)
    assert_array_equal(found, gpuclust.nearest(X, k=3, backend="numpy"))


def test_seeding_gives_the_cpus_rows(rng):
    X = rng.normal(size=(600, 3))
    assert_array_equal(runs.public(runs.seeded, X, 4, 3), runs.seeded(X, 4, 3))
