"""Rows of 8 or 16 bits give the bits that the same values give as floats, with no copy of them."""

import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal

import gpuclust
from gpuclust.data.opening import opened
from tests import naive

FLOATS = [np.dtype("float16"), np.dtype(ml_dtypes.bfloat16)]
SHORT = [*FLOATS, *map(np.dtype, ["int8", "uint8", "int16", "uint16", "bool"])]
K = 4


@pytest.fixture(autouse=True)
def no_rows_are_few(monkeypatch):
    """Few rows would simply be copied."""
    monkeypatch.setattr("gpuclust.data.local._SMALL", 0)


def short_rows(rng, dtype, shape=(301, 11)):
    """Integers span their range, so that a wrong sign or an overflow shows."""
    if dtype.kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    numbers = rng.normal(size=shape)
    return numbers > 0 if dtype.kind == "b" else (1000 * numbers).astype(dtype)


def as_floats(X):
    return X.astype("float32" if X.dtype in FLOATS else "float64")


def fitted(X, kind=gpuclust.KMeans, k=K, **options):
    model = kind(k, n_init=1, max_iter=3, random_state=0, **options).fit(X)
    return model.cluster_centers_, model.labels_, model.inertia_, model.predict(X)


def lloyd(X, **options):
    return fitted(X, algorithm="lloyd", **options)


def measured(X, metric):
    model = gpuclust.KMeans(K, metric=metric)
    model.cluster_centers_ = as_floats(X[-K:])
    return model.predict(X), model.transform(X), model.distances(X), model.score(X)


def batch(X, **options):
    return gpuclust.batch_kmeans(X[1:].reshape(3, 100, -1), K, random_state=0, **options)


def chosen(X):
    choice = gpuclust.choose_k(X, [2, 3], n_init=1, random_state=0)
    return choice.withinss, choice.silhouette, choice.labels


CALLS = {
    "Lloyd": lloyd,
    "cosine": lambda X: lloyd(X, metric="cosine"),
    "correlation": lambda X: lloyd(X, metric="correlation"),
    "mini-batches": lambda X: fitted(X, gpuclust.MiniBatchKMeans, batch_size=64),
    "default fit": fitted,
    "limited sizes": lambda X: lloyd(X, size_max=80),
    "one column": lambda X: fitted(X[:, :1].copy(), k=2),
    "measures": lambda X: measured(X, "euclidean"),
    "cityblock measures": lambda X: measured(X, "cityblock"),
    "batch": batch,
    "cosine batch": lambda X: batch(X, metric="cosine"),
    "cityblock batch": lambda X: batch(X, metric="cityblock"),
    "choose_k": chosen,
}


def assert_same_bits(call, X):
    for ours, expected in zip(call(X), call(as_floats(X)), strict=True):
        assert_array_equal(ours, expected, strict=True)


@pytest.mark.parametrize("dtype", ["float16", "uint8"])
@pytest.mark.parametrize("name", ["Lloyd", "cosine", "mini-batches"])
def test_each_engine_fits_them_as_it_fits_floats(engine, rng, name, dtype):
    assert_same_bits(CALLS[name], short_rows(rng, np.dtype(dtype)))


@pytest.mark.filterwarnings("ignore:.*no direction")  # some rows of booleans are constant
@pytest.mark.parametrize("dtype", SHORT, ids=str)
@pytest.mark.parametrize("name", CALLS)
def test_every_call_takes_every_dtype(rng, name, dtype):
    with gpuclust.config(backend="numpy", kernels="portable"):
        assert_same_bits(CALLS[name], short_rows(rng, dtype))


@pytest.mark.slow
@pytest.mark.parametrize("name", CALLS)
def test_every_call_compiles_for_them(rng, name):
    """One dtype stands for all, as they differ only in their loads."""
    with gpuclust.config(backend="numpy"):
        assert_same_bits(CALLS[name], short_rows(rng, np.dtype("float16")))


@given(arrays("uint8", array_shapes(min_dims=2, max_dims=2, min_side=K, max_side=40)))
def test_labels_are_the_nearest_centres(X):
    model = gpuclust.KMeans(K, backend="numpy")
    model.cluster_centers_ = as_floats(X[:K])
    assert_array_equal(model.predict(X), naive.labels(as_floats(X), as_floats(X[:K])))


@pytest.mark.parametrize("dtype", SHORT, ids=str)
def test_the_steps_see_the_rows_where_they_lie(rng, dtype, tmp_path):
    X = short_rows(rng, dtype)
    X.tofile(tmp_path / "rows")
    for rows in X, np.memmap(tmp_path / "rows", dtype, "r", shape=X.shape):
        with gpuclust.config(memory_limit=10_000), opened(rows, None, "numpy", 1) as (source, _):
            slabs = list(source.map(lambda block: block.X))
            minibatch = source.minibatch(np.array([7, 2]))
        assert len(slabs) > 1
        assert all(np.shares_memory(slab, rows) for slab in slabs)
        assert_array_equal(minibatch, X[[7, 2]], strict=True)


@pytest.mark.parametrize("dtype", ["float16", "uint8"])
def test_files_keep_their_dtype(rng, dtype, tmp_path):
    pa = pytest.importorskip("pyarrow")
    X = short_rows(rng, np.dtype(dtype))
    np.save(tmp_path / "rows.npy", X)
    lists = pa.FixedSizeListArray.from_arrays(X.ravel(), X.shape[1])
    pytest.importorskip("pyarrow.parquet").write_table(
        pa.table({"x": lists}), tmp_path / "a.parquet"
    )
    for path in tmp_path.iterdir():
        with opened(path, None, "numpy", 1) as (source, _):
            assert_array_equal(source.rows_of(lambda block: block.X), X, strict=True)


@pytest.mark.parametrize(
    "stored", [np.asfortranarray, lambda X: X.astype(">u2")], ids=["by column", "big-endian"]
)
def test_other_layouts_are_widened(rng, stored):
    assert_same_bits(lloyd, stored(short_rows(rng, np.dtype("uint16"))))


@pytest.mark.parametrize(("bad", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_what_is_not_finite_is_refused_with_its_place(engine, rng, bad, word):
    X = short_rows(rng, np.dtype("float16"))
    X[200, 10] = bad
    with (
        gpuclust.config(memory_limit=10_000),
        pytest.raises(ValueError, match=f"{word} at row 200"),
    ):
        lloyd(X)


def test_a_fit_holds_less_than_the_rows_themselves(rng):
    X = short_rows(rng, np.dtype("uint8"), (20_000, 200))
    lloyd(X[:300], backend="numpy")  # compiling has its own memory
    tracemalloc.start()
    try:
        lloyd(X, backend="numpy")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < X.nbytes
