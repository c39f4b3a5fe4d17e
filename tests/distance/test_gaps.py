"""nan_euclidean and nan_correlation, and what they share with gower."""

import re
from decimal import Decimal, localcontext

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn import metrics

import gpuclust
from gpuclust import cdist, pairwise_distances, pdist
from gpuclust.backend.arrays import to_host
from gpuclust.distance.gaps import check_common_columns
from gpuclust.formulas.metrics import find_metric
from gpuclust.hierarchy.duplicates import find_duplicates
from tests import naive, shrunk

nan = np.nan
METRICS = ["nan_euclidean", "nan_correlation", "gower"]


def with_gaps(rng, n, d=11, share=0.15):
    X = rng.normal(size=(n, d))
    X[rng.random((n, d)) < share] = nan
    return X


def test_worked_by_hand(engine):
    X = [[3, nan, nan, 6], [1, nan, 4, 5]]
    assert_allclose(pdist(X, "nan_euclidean"), [np.sqrt(4 / 2 * (4 + 1))], 1e-15)
    X = [[1, 2, 3, nan, 50], [10, 30, 20, 7, nan], [3, 2, 1, 0, nan]]
    assert_allclose(pdist(X, "nan_correlation")[:2], [0.5, 2], 1e-15)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_they_agree_with_scikit_learn_and_pandas(engine, rng, dtype):
    X = with_gaps(rng, 75).astype(dtype)
    wide = X.astype("float64")
    references = {
        "nan_euclidean": metrics.pairwise.nan_euclidean_distances(wide),
        "nan_correlation": 1 - pd.DataFrame(wide.T).corr().to_numpy(),
    }
    rtol = 1e-11 if dtype == "float64" else 1e-6
    for metric, expected in references.items():
        with gpuclust.config(memory_limit=60_000):
            square = pairwise_distances(X, metric=metric)
            between = cdist(X[:30], X[30:], metric)
        assert square.dtype == dtype
        assert_allclose(square, expected, rtol, atol=1e-15)
        assert_array_equal(between, square[:30, 30:])
        assert_array_equal(pdist(X, metric), squareform(square))


def exact(x, y, metric):
    with localcontext(prec=80):
        pairs = [(Decimal(a), Decimal(b)) for a, b in zip(x, y, strict=True) if a == a and b == b]
        if metric == "nan_euclidean":
            return float((sum((a - b) ** 2 for a, b in pairs) * len(x) / len(pairs)).sqrt())
        u, v = ([a - sum(side) / len(side) for a in side] for side in zip(*pairs, strict=True))
        norms = (sum(a * a for a in u) * sum(b * b for b in v)).sqrt()
        return abs(float(1 - sum(a * b for a, b in zip(u, v, strict=True)) / norms))


@pytest.mark.parametrize("metric", METRICS[:2])
def test_close_rows_and_large_offsets_keep_their_digits(engine, rng, metric):
    base = rng.normal(size=24)
    rows = [
        offset + scale * (base + noise * rng.normal(size=24))
        for offset, scale in [(0, 1), (1.7e9, 1), (1e15, 100), (-3e5, 1e-3)]
        for noise in (0, 1e-9, 1e-4, 1)
    ]
    X = np.array(rows)
    X[rng.random(X.shape) < 0.2] = nan
    X[:, :4] = nan
    X[0, :4] = 1e12  # these would spoil the row's own mean, but no other row has them
    expected = np.array([[exact(x, y, metric) for y in X] for x in X])
    found = pairwise_distances(X, metric=metric)
    slack = 1e-15 * (np.sqrt(expected) + 1e-15) * (metric == "nan_correlation")
    assert (abs(found - expected) <= 1e-12 * expected + slack).all()
    assert_array_equal(found, found.T)
    assert not cdist(X, X.copy(), metric).diagonal().any()


def test_a_correlation_holds_at_any_scale(engine, rng):
    X = with_gaps(rng, 6)
    scales = 2.0 ** np.array([[0], [1000], [-1000], [600], [-600], [3]])
    assert_allclose(pdist(X * scales, "nan_correlation"), pdist(X, "nan_correlation"), 1e-14)


def test_distances_that_overflow_are_refused():
    with pytest.raises(ValueError, match="float64 overflows"):
        pdist([[1e200, nan], [0, 1]], "nan_euclidean")
    X = np.array([[2e38, nan, nan, nan], [0, 1, 1, 1]], "float32")
    with pytest.raises(ValueError, match="overflow float32"):
        pdist(X, "nan_euclidean")


@pytest.mark.parametrize("metric", METRICS)
def test_neighbours_and_silhouettes(engine, rng, metric):
    X = with_gaps(rng, 70)
    D = naive.distances(X, X, metric)
    indices, distances = gpuclust.nearest(engine.asarray(X), k=3, metric=metric)
    assert_array_equal(to_host(indices), D.argsort(axis=1)[:, 1:4])
    assert_allclose(to_host(distances), np.sort(D, axis=1)[:, 1:4], 1e-12)
    radius = np.sort(squareform(D))[50:52].mean()
    first, second, _ = gpuclust.pairs_within(X, radius=radius, metric=metric)
    assert_array_equal((first, second), np.nonzero(np.triu(radius >= D, 1)))
    labels = np.arange(70) % 3
    expected = metrics.silhouette_samples(D, labels, metric="precomputed")
    assert_allclose(gpuclust.silhouette_samples(X, labels, metric=metric), expected, atol=1e-12)


@pytest.mark.parametrize("route", ["chain", "search", "search to the end"])
@pytest.mark.parametrize(
    ("metric", "method"),
    [("nan_euclidean", "single"), ("nan_correlation", "average"), ("gower", "complete")],
)
def test_trees(engine, rng, monkeypatch, metric, method, route):
    X = with_gaps(rng, 36)
    X[30:] = X[0]
    shrunk.take_route(monkeypatch, route)
    naive.check_tree(gpuclust.linkage(X, method, metric), X, method, metric)


def test_equal_rows_with_gaps_are_collapsed():
    X = np.array([[1, nan], [1, 2], [1, nan], [nan, 2]])
    assert find_duplicates(X, None).distinct.tolist() == [0, 1, 3]


@pytest.mark.parametrize("metric", METRICS)
def test_the_tools_for_trees(rng, metric):
    X = with_gaps(rng, 30)
    y = squareform(naive.distances(X, X, metric))
    Z = hierarchy.average(y)
    assert_allclose(gpuclust.cophenetic_correlation(Z, X, metric), hierarchy.cophenet(Z, y)[0])
    ordered = gpuclust.optimal_leaf_ordering(Z, X, metric)
    assert_array_equal(ordered, gpuclust.optimal_leaf_ordering(Z, y))
    model = gpuclust.AgglomerativeClustering(3, metric=metric, linkage="average")
    assert metrics.rand_score(model.fit_predict(X), hierarchy.fcluster(Z, 3, "maxclust")) == 1
    chain = np.eye(30, k=1)
    connected = gpuclust.linkage(X, "single", metric, connectivity=chain)
    assert_allclose(connected[:, 2], np.sort(squareform(y).diagonal(1)))


@pytest.mark.parametrize("metric", METRICS)
def test_each_table_of_a_batch_stands_alone(rng, metric):
    X = with_gaps(rng, 36).reshape(3, 12, -1)
    assert_array_equal(pdist(X, metric), [pdist(table, metric) for table in X])
    assert_array_equal(cdist(X, X[0], metric), [cdist(table, X[0], metric) for table in X])
    trees = [gpuclust.linkage(table, "average", metric) for table in X]
    assert_allclose(gpuclust.linkage(X, "average", metric), trees)


@pytest.mark.parametrize("metric", METRICS)
def test_every_kind_of_gap(metric):
    columns = {"a": [1, None, 3], "b": [2.5, 1.0, 0.0], "c": [0, 5, None], "d": [7, 4, 9]}
    X = pd.DataFrame(columns).to_numpy("float64")
    tables = [
        pd.DataFrame(columns).convert_dtypes(),
        pd.DataFrame(columns).convert_dtypes(dtype_backend="pyarrow"),
        pl.DataFrame(columns),
        pa.table(columns),
        np.ma.array(np.nan_to_num(X), mask=np.isnan(X)),
        [list(row) for row in zip(*columns.values(), strict=True)],
    ]
    for table in tables:
        assert_array_equal(pdist(table, metric), pdist(X, metric))
        assert_array_equal(
            gpuclust.linkage(table, metric=metric), gpuclust.linkage(X, metric=metric)
        )


def test_scikit_learns_options(rng):
    X = np.nan_to_num(with_gaps(rng, 9), nan=-1)
    options = {"metric": "nan_euclidean", "missing_values": -1, "squared": True}
    expected = metrics.pairwise_distances(X, **options)
    assert_allclose(pairwise_distances(X, **options), expected, 1e-11)
    with pytest.raises(ValueError, match="gower distance takes no option 'w'"):
        pdist(X, "gower", w=np.ones(11))


@pytest.mark.parametrize(
    ("X", "metric", "message"),
    [
        ([[1, 2], [3, nan], [nan, 4]], "nan_euclidean", "Row 1 of X and row 2 of X have no col"),
        ([[1, 2], [3, nan], [nan, 4]], "gower", "Row 1 of X and row 2 of X have no column"),
        ([[1, 2], [nan, nan]], "nan_euclidean", "Row 1 of X has only gaps"),
        ([[1, 2, nan], [nan, 3, 4]], "nan_correlation", "Row 0 of X and row 1 .* only one column"),
        ([[1, 2, 3], [nan, 3, nan]], "nan_correlation", "Row 1 of X has only one value"),
        ([[1, 2, 3], [0.1, nan, 0.1]], "nan_correlation", "Row 1 of X is constant,"),
        ([[1, 2, nan], [5, 5, 6]], "nan_correlation", "Row 1 of X is constant in the 2 .* row 0"),
        ([[[1, 2], [3, 4]], [[1, nan], [nan, 4]]], "nan_euclidean", "in common in batch 1"),
        ([[1, nan], [np.inf, 4]], "nan_euclidean", "infinity at row 1, column 0"),
        ([[1, nan], [np.inf, 4]], "gower", "infinity at row 1, column 0"),
    ],
)
def test_an_undefined_distance_names_its_rows(engine, X, metric, message):
    with pytest.raises(ValueError, match=message):
        pdist(engine.asarray(X), metric)


def is_defined(x, y, metric):
    shared = ~np.isnan(x + y)
    if metric == "nan_euclidean":
        return shared.any()
    return len(set(x[shared])) > 1 and len(set(y[shared])) > 1


def few_values(d):
    cells = st.sampled_from([0.0, 1.0, 2.0, 3.0, nan])
    return arrays(
        "float64", st.tuples(st.integers(1, 4), st.just(d)), elements=cells, fill=st.nothing()
    )


@settings(max_examples=300)
@given(st.integers(1, 10).flatmap(lambda d: st.lists(few_values(d), min_size=1, max_size=2)))
def test_exactly_the_undefined_pairs_are_refused(sides):
    named = dict(zip("XY", sides, strict=False))
    for metric in METRICS[:2]:
        if all(is_defined(x, y, metric) for x in sides[0] for y in sides[-1]):
            check_common_columns(sides, find_metric(metric, {}), np)
            continue
        with pytest.raises(ValueError, match="is undefined") as error:
            check_common_columns(sides, find_metric(metric, {}), np)
        rows = [named[side][int(i)] for i, side in re.findall(r"(\d+) of (.)", str(error.value))]
        assert not is_defined(rows[0], rows[-1], metric)


def test_a_long_job_is_refused_before_it_starts(rng):
    X = with_gaps(rng, 300_000, d=12, share=0.02)
    X[250_000, :6] = nan
    X[290_000, 6:] = nan
    with pytest.raises(ValueError, match=r"Row 250000 of X and row 290000 of X"):
        gpuclust.linkage(X, "single", "nan_euclidean", backend="numpy")


@pytest.mark.parametrize("metric", ["euclidean", "correlation", "canberra"])
def test_another_metric_points_to_these(metric):
    with pytest.raises(ValueError, match=r"NaN at row 1, column 0.*nan_euclidean, nan_correlation"):
        pdist([[1, 2], [nan, 3]], metric)


def test_yeast_genes(shared_data):
    genes = pd.read_csv(shared_data / "other/yeast_expression.csv.gz")
    genes = genes[genes.count(axis=1) > 40]
    y = squareform(1 - genes.T.corr().to_numpy(), checks=False)
    Z = gpuclust.linkage(genes, "average", "nan_correlation")
    assert_allclose(Z, hierarchy.average(y), atol=1e-12)
