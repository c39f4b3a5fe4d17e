"""One seed gives one default fit: on every backend, with or without Numba, in any memory."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

import gpuclust
from gpuclust.backend.arrays import to_host
from gpuclust.data.opening import opened
from gpuclust.data.sources import ArraySource
from gpuclust.kmeans import lloyd, refine, sample
from gpuclust.kmeans.fit import KMeansJob, fit

SAMPLE_ROWS = 200


def table(kind, n, seed=0):
    """Counts have many exact ties, which the last bit of a centre would break another way."""
    rng = np.random.default_rng(seed)
    if kind == "counts":
        return rng.poisson(0.3, (n, 3)).astype("float64") + np.array([1, 0, 0])
    if kind == "tails":
        return rng.standard_t(1.5, (n, 3)).astype("float32")
    return rng.normal(size=(n, 3))


def found(source, ks=(6,), restarts=2, metric="euclidean", init="k-means++"):
    """The centres and labels for each k."""
    random = np.random.RandomState(1)
    job = KMeansJob(ks, init, restarts, 300, 0.0, random, refine=True, metric=metric)
    return [(to_host(result.best.centres), to_host(result.labels)) for result in fit(source, job)]


def assert_same(results, expected):
    for (centres, labels), (expected_centres, expected_labels) in zip(
        results, expected, strict=True
    ):
        assert_array_equal(labels, expected_labels)
        assert_array_equal(centres, expected_centres)


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(refine, "SAMPLE_ROWS", SAMPLE_ROWS)


@pytest.mark.parametrize(
    ("kind", "n", "weighted", "metric"),
    [
        ("noise", 150, False, "euclidean"),
        ("counts", 190, True, "euclidean"),
        ("noise", 900, True, "euclidean"),
        ("tails", 900, False, "euclidean"),
        ("counts", 900, True, "cosine"),
    ],
)
def test_backends_kernels_and_blocks_change_nothing(
    engine, rng, monkeypatch, kind, n, weighted, metric
):
    if n > SAMPLE_ROWS and weighted:  # these samples stay on a GPU, and the others go to the host
        monkeypatch.setattr(sample, "small_rows", lambda d, k: 0)
    X = table(kind, n)
    weights = rng.integers(3, size=n) / 3 if weighted else None
    with gpuclust.config(kernels="tuned"):
        expected = found(ArraySource(X, weights), metric=metric)
    in_blocks = ArraySource(engine.asarray(X), weights, cuts=[1, 34, 120])
    assert_same(found(in_blocks, metric=metric), expected)


@given(
    kind=st.sampled_from(["noise", "counts", "tails"]),
    n=st.integers(20, 600),
    k=st.integers(2, 20),
    seed=st.integers(0, 1000),
    weighted=st.booleans(),
)
def test_the_compiled_and_the_batched_iteration_agree(kind, n, k, seed, weighted):
    X = table(kind, n, seed)
    weights = np.random.default_rng(seed).random(n) if weighted else None
    expected = found(ArraySource(X, weights), (k,))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lloyd, "can_compile", lambda _: False)
        assert_same(found(ArraySource(X, weights), (k,)), expected)


@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize(
    ("kind", "n", "metric"),
    [
        ("counts", 150, "euclidean"),
        ("noise", 900, "euclidean"),
        ("tails", 900, "euclidean"),
        ("noise", 900, "cosine"),
        ("tails", 500, "cityblock"),
    ],
)
def test_the_memory_limit_changes_nothing(kind, n, metric, init):
    X = table(kind, n)
    options = {"ks": (1, 3, 7), "restarts": 2, "metric": metric, "init": init}
    expected = found(ArraySource(X), **options)
    for limit in (5000, 40_000):
        with gpuclust.config(memory_limit=limit):
            assert_same(found(ArraySource(X), **options), expected)


@pytest.mark.parametrize("columns", [30, 30_000])
def test_the_memory_limit_changes_nothing_for_sparse_rows(columns):
    X = sparse.random(300, columns, density=3 / columns, format="csr", random_state=0)
    results = []
    for limit in (None, 20_000):
        with gpuclust.config(memory_limit=limit), opened(X, None, "numpy", 1) as (source, _):
            results.append(found(source, (4,)))
    assert_same(*results)


def jobs():
    sizes = {"noise": 150, "counts": 190, "tails": 900}
    return [found(ArraySource(table(kind, n)), (3, 9)) for kind, n in sizes.items()]


def test_numba_changes_nothing():
    code = f"""
import pickle, sys
sys.modules["numba"] = None
from gpuclust.kmeans import refine
from tests.kmeans.test_same_result import jobs
refine.SAMPLE_ROWS = {SAMPLE_ROWS}
pickle.dump(jobs(), sys.stdout.buffer)
"""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert b"in place of the Numba kernels" in run.stderr
    for without_numba, expected in zip(pickle.loads(run.stdout), jobs(), strict=True):
        assert_same(without_numba, expected)
