"""The default fit of one column is the global optimum."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import gpuclust
from gpuclust import KMeans
from gpuclust.data.sources import ArraySource
from gpuclust.kmeans import one_column
from gpuclust.kmeans.fit import KMeansJob, fit
from tests.shapes import column

FAMILIES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "log-normal": lambda rng, n: rng.lognormal(sigma=2, size=n),
    "cauchy": lambda rng, n: rng.standard_cauchy(n),
    "counts": lambda rng, n: rng.geometric(0.05, n).astype("float64"),
    "evenly spaced": lambda rng, n: rng.permutation(n).astype("float64"),
    "tight groups": lambda rng, n: 1e7 * rng.integers(3, size=n) + rng.normal(size=n),
}


def least_withinss(values, weights, most):
    """For each k up to `most`, by the textbook programme. A run is measured from its own end."""
    order = values.argsort()
    order = order[weights[order] > 0]
    values, weights = values[order], weights[order]
    n = len(values)
    runs = np.full((n + 1, n + 1), np.inf)
    np.fill_diagonal(runs, 0)
    for start in range(n):
        offsets, own = values[start:] - values[start], weights[start:]
        squares = (own * offsets**2).cumsum() - (own * offsets).cumsum() ** 2 / own.cumsum()
        runs[start, start + 1 :] = squares
    least = [runs[0]]
    for _ in range(most - 1):
        least.append((least[-1][:, None] + runs).min(axis=0))
    return [costs[-1] for costs in least]


@settings(max_examples=60)
@given(
    family=st.sampled_from(list(FAMILIES)),
    n=st.integers(30, 400),
    weighted=st.booleans(),
    seed=st.integers(0, 2**31),
)
def test_it_is_the_optimum_for_every_k(family, n, weighted, seed):
    rng = np.random.default_rng(seed)
    values = FAMILIES[family](rng, n)
    weights = rng.random(n) * (rng.random(n) < 0.9) if weighted else None
    ks = (1, 2, 3, 5, 12)
    job = KMeansJob(ks, "k-means++", 1, 300, 0.0, np.random.RandomState(0), refine=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(one_column, "_FIRST_BINS", 1)  # so that bins are split many times
        fits = fit(ArraySource(values[:, None], weights), job)
    least = least_withinss(values, np.ones(n) if weights is None else weights, max(ks))
    for k, result in zip(ks, fits, strict=True):
        assert result.best.within.sum() == pytest.approx(least[k - 1], rel=1e-9)
        assert result.best.converged


@pytest.mark.parametrize(("family", "k"), [("log-normal", 16), ("normal", 50), ("counts", 7)])
def test_it_matches_ckmeans(rng, family, k):
    ckmeans = pytest.importorskip("ckmeans")
    values = FAMILIES[family](rng, 100_000)
    least = sum(((run - run.mean()) ** 2).sum() for run in ckmeans.ckmeans(values, k))
    assert KMeans(k).fit(values[:, None]).inertia_ == pytest.approx(least, rel=1e-10)


def test_every_backend_and_kind_of_input_gives_it(engine, rng, tmp_path):
    values = rng.lognormal(size=150).astype("float32")
    X = values[:, None]
    least = least_withinss(values.astype("float64"), np.ones(150), 6)[-1]
    np.save(tmp_path / "X.npy", X)
    for given_rows in (engine.asarray(X), sparse.csr_array(X), tmp_path / "X.npy"):
        with gpuclust.config(memory_limit=1000):
            model = KMeans(6, n_init=2).fit(given_rows)
        assert model.inertia_ == pytest.approx(least, rel=1e-6)


def test_weights_count_as_repeats(rng):
    values, counts = rng.lognormal(size=3000), rng.integers(4, size=3000)
    weighted = KMeans(9).fit(values[:, None], sample_weight=counts)
    repeated = KMeans(9).fit(values.repeat(counts)[:, None])
    assert weighted.cluster_centers_ == pytest.approx(repeated.cluster_centers_, rel=1e-12)


def test_far_groups_keep_their_digits():
    near = np.array([0, 1, 2, 10, 11, 12, 30])
    model = KMeans(7).fit(column([*near, *(1e15 + near), -1e100]))
    assert model.inertia_ == 8


def test_light_values_count_once_the_heavy_have_their_centres():
    values = [0, 1, 2, 10, 11, 12, 50, 100]
    weights = [1e-200] * 6 + [1, 1]
    model = KMeans(4).fit(column(values), sample_weight=weights)
    assert_array_equal(model.labels_, [0, 0, 0, 1, 1, 1, 2, 3])
    assert Fraction(model.inertia_) / Fraction(1e-200) == pytest.approx(4)


def test_fewer_distinct_values_than_clusters():
    with pytest.warns(ConvergenceWarning, match="only 2 distinct"):
        assert KMeans(4).fit(column([4, 4, 4, 9, 9, 9])).inertia_ == 0
