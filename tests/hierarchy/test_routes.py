import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.cluster import hierarchy

import gpuclust
from gpuclust import kernels
from gpuclust.bench.families import generate
from gpuclust.formulas.linkages import LINKAGES
from gpuclust.formulas.metrics import find_metric
from gpuclust.hierarchy import build
from gpuclust.hierarchy.routes import TreeJob, choose_route

GIVEN = None  # in place of a metric: the distances are given


@pytest.mark.parametrize(
    ("method", "metric", "n", "otherwise", "route"),
    [
        ("single", "euclidean", 1200, {}, "prim"),
        ("single", "euclidean", 1201, {}, "boruvka on rows"),
        ("single", "euclidean", 5000, {"d": 256}, "prim"),
        ("single", "euclidean", 5001, {"d": 256}, "boruvka on rows"),
        ("single", "euclidean", 5000, {"d": 256, "matrix_fits": False}, "boruvka on rows"),
        ("ward", "euclidean", 5000, {"d": 256}, "rounds on a matrix"),
        ("ward", "euclidean", 5000, {"d": 255}, "rounds on centroids"),
        ("ward", "euclidean", 5000, {"d": 256, "on_gpu": True}, "rounds on centroids"),
        ("single", GIVEN, 30_000, {}, "prim"),
        ("single", GIVEN, 30_001, {}, "boruvka on a matrix"),
        ("single", GIVEN, 2000, {"on_gpu": True}, "boruvka on a matrix"),
        ("ward", "euclidean", 1200, {"on_gpu": True}, "chain"),
        ("ward", "euclidean", 1201, {}, "rounds on centroids"),
        ("ward", "euclidean", 100, {"chain_rows": 0}, "rounds on centroids"),
        ("ward", GIVEN, 2000, {}, "rounds on a matrix"),
        ("average", "cosine", 2000, {}, "rounds on centroids"),
        ("average", "euclidean", 2999, {}, "rounds on a matrix"),
        ("average", "euclidean", 2999, {"matrix_fits": False}, "rounds on members"),
        ("average", "euclidean", 3000, {}, "rounds on members"),
        ("average", "euclidean", 20_000, {"d": 128}, "rounds on a matrix"),
        ("average", "euclidean", 30_000, {"d": 128}, "rounds on members"),
        ("average", "jaccard", 30_000, {"d": 1024}, "rounds on a matrix"),
        ("average", "jaccard", 30_000, {"d": 1024, "matrix_fits": False}, "rounds on members"),
        ("complete", "cosine", 3000, {}, "rounds on members"),
        ("weighted", "euclidean", 10**6, {"matrix_fits": False}, "rounds on a matrix"),
    ],
)
def test_each_job_has_its_route(method, metric, n, otherwise, route):
    job = TreeJob(
        n,
        8,
        LINKAGES[method],
        find_metric(metric, {}),
        on_gpu=False,
        matrix_fits=True,
        chain_rows=1200,
    )
    assert choose_route(job._replace(**otherwise)) == route


@pytest.mark.parametrize(("n", "rows_seen"), [(1200, [1200]), (1201, [1201, 30])])
def test_equal_rows_collapse_first_only_if_they_are_many(monkeypatch, rng, n, rows_seen):
    seen = []

    def spy(job):
        seen.append(job.n)
        return choose_route(job)

    monkeypatch.setattr(build, "choose_route", spy)
    X = rng.normal(size=(30, 3))[np.arange(n) % 30]
    Z = gpuclust.linkage(X, "average", backend="numpy")
    assert seen == rows_seen
    assert_allclose(Z[:, 2], hierarchy.linkage(X, "average")[:, 2], rtol=1e-12)


def test_single_linkage_of_far_groups_prunes_to_the_end(monkeypatch):
    """A screen compares with all rows, and the last searches start from most of them."""
    X = generate("separated", 3000, 5, groups=3)
    unscreened = kernels.best_columns

    def best_columns(queries, columns, metric, count, frame=None):
        assert frame is None
        return unscreened(queries, columns, metric, count)

    monkeypatch.setattr(kernels, "best_columns", best_columns)
    assert_allclose(gpuclust.linkage(X, "single"), hierarchy.linkage(X, "single"), 1e-12)
