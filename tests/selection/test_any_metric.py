"""`choose_k` under metrics that have no mean."""

import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import metrics
from sklearn.base import clone

import gpuclust
from gpuclust import choose_k
from tests import naive

N = 240
GROUPS = np.arange(N) % 3
KS = range(1, 6)


@pytest.fixture
def blobs(rng):
    return 20 + 8 * np.eye(3, 4)[GROUPS] + rng.normal(size=(N, 4))


def words(codes):
    return [f"kind {code}" for code in codes]


@pytest.mark.parametrize("metric", ["chebyshev", "braycurtis", "precomputed"])
def test_the_table_has_the_sums_and_silhouettes_of_the_metric(blobs, metric):
    D = naive.distances(blobs, blobs, "chebyshev" if metric == "precomputed" else metric)
    X = D if metric == "precomputed" else blobs
    choice = pickle.loads(pickle.dumps(choose_k(X, KS, metric=metric)))
    assert (choice.best_k, choice.evidence) == (3, "clear")
    assert metrics.adjusted_rand_score(GROUPS, choice.labels) == 1
    assert_allclose(choice.silhouette[2], metrics.silhouette_score(D, GROUPS, metric="precomputed"))
    assert_allclose([choice.total_inertia, choice.inertia[0]], D.sum(axis=0).min())
    assert_allclose(choice.inertia[2], D[:, choice.best_model.medoid_indices_].min(axis=1).sum())
    assert (np.diff(choice.inertia) <= 0).all()
    assert np.isnan([*choice.withinss, *choice.betweenss, *choice.davies_bouldin]).all()
    assert "Sum of distances" in str(choice)
    assert "WithinSS" not in choice._repr_html_()
    assert_array_equal(clone(choice.best_model).fit_predict(X), choice.labels)


def test_cityblock_goes_to_kmeans_with_sums_of_distances(blobs):
    choice = choose_k(blobs, KS, metric="manhattan")
    assert (choice.best_k, type(choice.best_model)) == (3, gpuclust.KMeans)
    assert_allclose(choice.total_inertia, abs(blobs - np.median(blobs, axis=0)).sum())
    assert_allclose(choice.inertia[2], choice.best_model.inertia_)
    assert_allclose(choice.silhouette[2], metrics.silhouette_score(blobs, GROUPS, metric="l1"))
    assert np.isnan(choice.calinski_harabasz).all()


def test_a_tree_is_scored_by_the_medoids_of_its_cuts(engine, blobs):
    X = blobs[:60].copy()
    X[::4, 3] = np.nan
    D = naive.distances(X, X, "gower")
    with gpuclust.config(backend="numpy"):
        tree = gpuclust.linkage(X, "average", "gower")
    choice = choose_k(X, KS, metric="gower", tree=tree)
    assert (choice.best_k, choice.best_model) == (3, None)
    assert_allclose(choice.inertia[2], sum(D[g::3, g::3].sum(axis=0).min() for g in range(3)))


@pytest.mark.parametrize("tree", [False, True])
def test_a_sample_chooses_and_all_rows_are_labelled(blobs, tree):
    options = {"metric": "minkowski", "metric_params": {"p": 3}, "sample_size": 90}
    choice = choose_k(blobs, KS, tree=gpuclust.linkage(blobs, "ward") if tree else None, **options)
    assert choice.rows_examined == 90
    assert "a sample of 90 rows" in str(choice)
    assert metrics.adjusted_rand_score(GROUPS, choice.labels) == 1


def rows_of_kind(kind, groups, rng):
    """Rows and their metric. With one group they have no structure."""
    if kind == "places":  # across the date line
        corners = np.array([[0.5, 3.1], [0.7, 3.3], [0.9, 3.1]])
        X = corners[groups] + rng.random((N, 2)) * 0.08
        X[:, 1] = np.angle(np.exp(1j * X[:, 1]))
        return X, "haversine"
    if kind == "mixed":
        columns = {
            "size": 6.0 * groups + rng.normal(size=N),
            "age": 6.0 * (groups == 1) + rng.normal(size=N),
            "kind": words(groups if groups.any() else rng.integers(3, size=N)),
        }
        return pl.DataFrame(columns), "gower"
    if kind in ("codes", "answers"):
        X = np.where(groups.any() & (rng.random((N, 8)) < 0.9), 2 * groups[:, None], -1)
        X = np.where(X < 0, rng.integers(5, size=X.shape), X)
        if kind == "codes":
            return X, "hamming"
        return naive.distances(X[:, :3], X[:, :3], "cityblock"), "precomputed"
    bits = (rng.random((3, 40)) < 0.3)[groups] ^ (rng.random((N, 40)) < 0.1)
    return (bits if kind == "bits" else sparse.csr_array(bits * 1.0)), "jaccard"


@pytest.mark.parametrize("kind", ["places", "mixed", "codes", "answers", "bits", "sparse"])
def test_groups_are_found_and_noise_shows_none(kind, rng):
    X, metric = rows_of_kind(kind, GROUPS, rng)
    assert choose_k(X, KS, metric=metric, refit=False).best_k == 3
    X, metric = rows_of_kind(kind, 0 * GROUPS, rng)
    assert choose_k(X, KS, metric=metric, refit=False).evidence == "none"


def test_few_distinct_rows_and_equal_rows():
    def apart(a, b):
        return float(a != b)

    assert choose_k(["a", "b", "c"] * 20, metric=apart).best_k == 3
    assert "all rows are equal" in choose_k(["a"] * 9, metric=apart).reason
    assert choose_k([[1.0]], metric="chebyshev").best_k == 1


def test_the_gap_statistic_is_refused(blobs):
    with pytest.raises(ValueError, match="Euclidean"):
        choose_k(blobs, metric="chebyshev", gap=True)
