import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import distance

import gpuclust
from gpuclust import cdist, pairwise_distances, pdist
from gpuclust.backend.arrays import to_host
from gpuclust.formulas.metrics import NAMES
from gpuclust.kernels.portable.distances import condensed_index
from tests import naive
from tests.shapes import column, tables

METRICS = [
    *((name, {}) for name in NAMES if name not in (*naive.WITH_GAPS, "haversine")),
    *(("minkowski", {"p": p}) for p in (0.5, 1, 3, 2.5, np.inf)),
]


def test_worked_by_hand(engine):
    assert cdist([[0, 0], [3, 4]], [[0, 4]]).tolist() == [[4], [3]]
    assert pdist([[0, 0], [3, 4], [1, 1]], "manhattan").tolist() == [7, 2, 5]
    assert pdist([[0, 0, 0], [0, 0, 0], [2, 1, 0], [1, 0, 1]], "jaccard")[[0, 5]].tolist() == [
        0,
        2 / 3,
    ]


@pytest.mark.parametrize(("metric", "options"), METRICS)
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_every_metric_agrees_with_scipy(engine, rng, metric, options, dtype):
    X, Y = (
        rng.normal(size=(n, 11)).round(0 if metric in ("hamming", "jaccard") else 9)
        for n in (45, 70)
    )
    X, Y, rtol = X.astype(dtype), Y.astype(dtype), 1e-12 if dtype == "float64" else 1e-5
    with gpuclust.config(memory_limit=40_000):
        full, condensed = cdist(X, Y, metric, **options), pdist(Y, metric, **options)
        square = pairwise_distances(Y, metric=metric, **options)
    assert full.dtype == condensed.dtype == dtype
    given_as = bool if metric == "jaccard" else float  # an older SciPy compares non-zero values
    X = X.astype(given_as)
    Y = Y.astype(given_as)
    assert_allclose(full, distance.cdist(X, Y, metric, **options), rtol)
    assert_allclose(condensed, distance.pdist(Y, metric, **options), rtol)
    assert_allclose(distance.squareform(square, checks=True), condensed, rtol)


@given(X=tables())
def test_small_relative_error_on_any_shape(engine, X):
    for metric in ("euclidean", "cityblock"):
        found = pairwise_distances(X, metric=metric)
        assert_allclose(found, naive.distances(X, X, metric), 1e-12 if X.dtype == float else 1e-5)
        assert_array_equal(found, found.T)


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("spread", [1, 1e-2, 1e-5])
def test_angles_between_close_rows(engine, rng, metric, dtype, spread):
    X = rng.normal(size=(45, 100)).repeat(2, axis=0) + spread * rng.normal(size=(90, 100))
    for rows in (X.astype(dtype), (X[0] + spread * X).astype(dtype)):
        found, expected = (
            pairwise_distances(rows, metric=metric),
            naive.distances(rows, rows, metric),
        )
        slack = (1e-12 if dtype == "float64" else 1e-5) * expected + 2e-15 * expected**0.5
        assert (np.abs(found - expected) <= slack).all()
        assert_array_equal(found, found.T)


def test_a_wide_matrix_is_mirrored_exactly(rng):
    X = rng.normal(size=(2, 301, 90))
    for dtype in ("float64", "float32"):
        rows = X.astype(dtype)
        assert_array_equal(pairwise_distances(rows), cdist(rows, rows.copy()))


def test_hard_cases(engine, rng):
    assert pdist(1.7e9 + column([0, 1, 3])).tolist() == [1, 3, 2]
    X = 100 * rng.normal(size=(50, 20))
    assert not cdist(X, X.copy()).diagonal().any()
    assert_allclose(pdist(np.float32([[1, 0], [1, 1e-4]]), "cosine"), 5e-9, 1e-5)
    assert_allclose(pdist(column([0, 1e-30, 1e30], "float32")), [1e-30, 1e30, 1e30], 1e-6)
    wide = np.full((2, 100_000), [[0], [0.1]], dtype="float32")
    assert_allclose(pdist(wide, "sqeuclidean"), naive.squared(wide, wide)[0, 1], 1e-5)


def test_condensed_index_past_32_bits():
    assert condensed_index(65_537, np.int64(65_535), np.int64(65_536)) == 2_147_516_415


def test_batches_broadcast(engine, rng):
    X, Y = rng.normal(size=(2, 3, 9, 5)), rng.normal(size=(3, 20, 5))
    for other, pick in ((Y, lambda j: Y[j]), (Y[0], lambda j: Y[0])):
        found = cdist(X, other)
        assert found.shape == (2, 3, 9, 20)
        for i, j in np.ndindex(2, 3):
            assert_allclose(found[i, j], distance.cdist(X[i, j], pick(j)), 1e-12)
    assert_allclose(pdist(X)[1, 2], distance.pdist(X[1, 2]), 1e-12)


def test_threads_change_no_bit(rng):
    X, found = rng.normal(size=(900, 20)), []
    for threads in (1, 3):
        with gpuclust.config(threads=threads):
            found.append(pdist(X))
    assert_array_equal(*found)
    assert_allclose(found[0], distance.pdist(X), 1e-12)


def test_kinds_of_input(engine, rng):
    X = rng.integers(9, size=(12, 4))
    expected = distance.pdist(X)
    frozen = X.astype("float64")
    frozen.flags.writeable = False
    for given_as in (X.tolist(), pd.DataFrame(X), np.asfortranarray(X), frozen, X.astype(">f8")):
        assert_allclose(pdist(given_as), expected)
    assert pdist(X.astype("float16")).dtype == "float32"
    assert cdist(X.astype("float32"), frozen).dtype == "float64"
    assert isinstance(pdist(engine.asarray(X)), engine.ndarray)
    assert cdist(X[:0], X).shape == (0, 12)
    assert pdist(X[:1]).shape == (0,)
    out = np.empty(66)
    assert pdist(X, out=out) is out
    assert_allclose(out, expected)


def test_rare_metrics_go_to_scipy(rng):
    X, w = rng.random((2, 8, 3)), [1, 2, 3]
    assert_allclose(pdist(X, "canberra")[1], distance.pdist(X[1], "canberra"))
    assert_allclose(cdist(X[0], X[1], "l2", w=w), distance.cdist(X[0], X[1], w=w))
    assert_allclose(pdist(X[0], lambda a, b: abs(a - b).sum()), distance.pdist(X[0], "cityblock"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pdist([[1, 2], [3, np.nan]]), "NaN at row 1, column 1"),
        (lambda: cdist([[1.0]], [[1], [-np.inf]]), "Y contains infinity at row 1, column 0"),
        (lambda: pdist([[[1.0], [2]], [[np.nan], [1]]]), "batch 1, row 0, column 0"),
        (lambda: pdist([[1, 2], [3, "x"]]), "'x' at row 1, column 1"),
        (lambda: pdist(np.ma.masked_equal([[1, 2], [3, 4]], 3)), "masked value at row 1, column 0"),
        (lambda: pdist([[1], [10**400]]), "at row 1, column 0"),
        (lambda: cdist(X := np.eye(3), X, out=X), "share memory"),
        (lambda: pdist([[1, 2], [3]]), "not a rectangular"),
        (lambda: pdist([1, 2, 3]), "2D"),
        (lambda: cdist([[1, 2]], [[1]]), "same number of columns"),
        (lambda: cdist(np.ones((2, 1, 1)), np.ones((3, 1, 1))), "batch axes"),
        (lambda: pdist([[1, 1], [0, 0]], "cosine"), "Row 1 of X is all zeros"),
        (lambda: pdist(np.tri(900, 400, -1)[::-1], "cosine"), "Row 899 of X is all zeros"),
        (lambda: pdist([[0.1] * 3, [0.7] * 3], "correlation"), "Row 0 of X is constant"),
        (lambda: pdist([[0], [1e200]]), "overflows"),
        (lambda: pdist([[0], [1e-200]]), "underflows"),
        (lambda: pdist(column([0, 1e30], "float32"), "sqeuclidean"), "overflow float32"),
        (lambda: pdist([[0], [1]], "minkowski", p=0), "p > 0"),
        (lambda: pdist([[0], [1]], "nearness"), "Unknown metric 'nearness'"),
        (lambda: pdist([[0], [1]], out=np.empty(2)), "out must be"),
    ],
)
def test_bad_input_is_named(engine, call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_matrix_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match=r"32,000\.0 GB.*nearest"):
        pairwise_distances(np.zeros((2_000_000, 1)))


@pytest.mark.parametrize("metric", ["cosine", "correlation", "jaccard", "dice"])
def test_a_row_of_float32_subnormals_is_not_taken_for_zeros(engine, metric):
    X = np.array([[3, 0, 4], [0, 1, 2], [5, 1, 0]], "float32")
    tiny = X * np.float32(2.0**-140)
    found = pairwise_distances(engine.asarray(tiny), metric=metric)
    assert_allclose(to_host(found), pairwise_distances(X, metric=metric), rtol=1e-6)
