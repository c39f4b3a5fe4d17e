"""The main jobs on real rows, through CuPy and the Triton kernels, give the CPU's answers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpuclust
from gpuclust.hierarchy import build
from gpuclust.kernels import dispatch

pytestmark = pytest.mark.slow

TREE_ROWS = 3600  # enough for each linkage to search the rows, with no threshold lowered


@pytest.fixture
def card_holders(shared_data):
    """The 8,636 complete rows of cc_general.csv, with each of their 17 columns standardised."""
    X = np.genfromtxt(shared_data / "tables/cc_general.csv", delimiter=",", skip_header=1)[:, 1:]
    X = X[~np.isnan(X).any(axis=1)]
    return (X - X.mean(axis=0)) / X.std(axis=0)


@pytest.fixture
def queries(shared_data):
    """3,080 sentence embeddings of 384 columns, in float16."""
    return np.load(shared_data / "other/banking77_minilm.npy")


def on_both_sides(gpu, job, X):
    """The result on the device, that on the CPU, and the names of the Triton kernels that ran."""
    with gpuclust.config(backend="numpy"):
        expected = job(X)
    dispatch._load.cache_clear()
    with gpuclust.config(backend="cupy", kernels="tuned"):
        found = job(gpu.asarray(X))
        family = dispatch.tuned_kernels(on_gpu=True).kernels
    return found, expected, {name for name, kernel in family.items() if kernel.has_run}


@pytest.mark.parametrize(
    ("rows", "k", "metric"), [("card_holders", 8, "euclidean"), ("queries", 77, "cosine")]
)
def test_the_default_kmeans(gpu, request, rows, k, metric):
    def fit(X):
        return gpuclust.KMeans(k, metric=metric, random_state=0).fit(X)

    found, expected, kernels = on_both_sides(gpu, fit, request.getfixturevalue(rows))
    assert {"nearest_centre", "move_rows"} <= kernels
    assert_array_equal(found.labels_.get(), expected.labels_)
    assert_array_equal(found.cluster_centers_.get(), expected.cluster_centers_, strict=True)
    assert found.inertia_ == pytest.approx(expected.inertia_, rel=1e-12)


@pytest.mark.parametrize(
    ("method", "route"),
    [
        ("single", "boruvka on rows"),
        ("complete", "rounds on members"),
        ("average", "rounds on members"),
        ("ward", "rounds on centroids"),
    ],
)
def test_each_linkage(gpu, monkeypatch, card_holders, method, route):
    routes = {}
    choose_route = build.choose_route

    def watched(job):
        return routes.setdefault(job, choose_route(job))

    monkeypatch.setattr(build, "choose_route", watched)
    X = card_holders[:TREE_ROWS]
    found, expected, kernels = on_both_sides(gpu, lambda X: gpuclust.linkage(X, method), X)
    assert route in {taken for job, taken in routes.items() if job.on_gpu}
    assert "best_columns" in kernels
    assert_array_equal(found[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    assert_allclose(found[:, 2], expected[:, 2], rtol=1e-12)
