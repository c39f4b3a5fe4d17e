"""Complete and average linkage under bounds: what is skipped cannot matter, and much is skipped."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy

from gpuclust import config, kernels, linkage
from gpuclust.backend import threads
from gpuclust.backend.arrays import to_host
from gpuclust.bench.families import generate
from gpuclust.formulas.bounds import counts_variance
from gpuclust.formulas.linkages import LINKAGES
from gpuclust.formulas.metrics import find_metric
from gpuclust.hierarchy import build
from gpuclust.hierarchy.tuning import Tuning
from gpuclust.kernels.portable import groups as portable_groups
from gpuclust.kernels.records import Groups, Outlines
from tests import naive, shrunk
from tests.shapes import SHAPES

NORMS = [("euclidean", {}), ("chebyshev", {}), ("minkowski", {"p": 2.5})]


def clusters_of(X, count, rng):
    """Compact clusters of uneven sizes, as each one's rows."""
    owner = naive.labels(X, X[rng.choice(len(X), count, replace=False)])
    return [np.flatnonzero(owner == cluster) for cluster in np.unique(owner)]


def as_groups(xp, clusters, method):
    sizes = np.array([len(rows) for rows in clusters])
    shares = np.repeat(1 / sizes if method == "average" else np.ones(len(sizes)), sizes)
    return Groups(
        *map(xp.asarray, (np.concatenate(clusters), shares, sizes.cumsum() - sizes, sizes))
    )


def true_costs(X, clusters, method, metric, options):
    D = naive.distances(X, X, metric, **options)
    pool = np.mean if method == "average" else np.max
    costs = np.array([[pool(D[np.ix_(a, b)]) for b in clusters] for a in clusters])
    np.fill_diagonal(costs, np.inf)
    return costs


@pytest.mark.parametrize(("metric", "options"), NORMS)
@settings(max_examples=6)
@given(seed=st.integers(0, 2**32), shape=st.sampled_from(list(SHAPES)), d=st.integers(1, 3))
def test_trimming_keeps_the_farthest_pair(engine, metric, options, seed, shape, d):
    rng = np.random.default_rng(seed)
    X = SHAPES[shape](rng, 500, d)
    clusters = clusters_of(X, 4, rng)
    numbers = np.arange(len(clusters))
    others = np.where(numbers == numbers[:, None], -1, numbers).astype("int32")
    costs = kernels.group_pairs(
        engine.asarray(X),
        find_metric(metric, options),
        LINKAGES["complete"],
        as_groups(engine, clusters, "complete"),
        engine.asarray(numbers),
        engine.asarray(others),
    )
    assert_allclose(to_host(costs), true_costs(X, clusters, "complete", metric, options), 1e-13)


@pytest.mark.parametrize("engine", ["tuned", "portable"], indirect=True)
@pytest.mark.parametrize("method", ["complete", "average"])
@settings(max_examples=15)
@given(seed=st.integers(0, 2**32), shape=st.sampled_from(list(SHAPES)), hinted=st.booleans())
def test_no_unlisted_cluster_lies_within_the_radius(engine, method, seed, shape, hinted):
    rng = np.random.default_rng(seed)
    X = SHAPES[shape](rng, 300, int(rng.choice([2, 9])))
    clusters = clusters_of(X, 40, rng)
    metric = find_metric("euclidean", {})
    centroids = np.array([naive.mean(X[rows]) for rows in clusters])
    variances = np.array([(X[rows] - X[rows[0]]).var(axis=0).sum() for rows in clusters])
    outlines = Outlines(
        centroids,
        errors=1e-15 * np.abs(centroids).sum(axis=1),
        variances=variances * counts_variance(metric, LINKAGES[method]),
    )
    live = np.arange(len(clusters))
    hints = np.where(live > 0, 0, -1).astype("int32")[:, None] if hinted else None
    groups = as_groups(np, clusters, method)
    found, _ = kernels.cheapest_groups(
        X, metric, LINKAGES[method], groups, outlines, live, live, 3, hints
    )
    expected = true_costs(X, clusters, method, "euclidean", {})
    for costs, candidates, radius in zip(expected, found.candidates, found.radius, strict=True):
        listed = candidates[candidates >= 0]
        assert len(set(listed)) == len(listed)
        assert costs[listed].min(initial=np.inf) <= radius * (1 + 1e-13)
        assert np.delete(costs, listed).min() >= radius * (1 - 1e-13)


@pytest.mark.parametrize("method", ["complete", "average"])
@pytest.mark.parametrize("shape", SHAPES)
def test_bad_shapes_at_full_size_thresholds(rng, method, shape):
    X = SHAPES[shape](rng, 3100, 2)
    X += 1e-4 * rng.normal(size=X.shape)  # which breaks the ties
    assert_allclose(linkage(X, method), hierarchy.linkage(X, method), rtol=1e-12)


@pytest.mark.parametrize("method", ["complete", "average"])
def test_minkowski_below_one_is_no_norm_and_gets_no_bounds(monkeypatch, rng, method):
    shrunk.take_route(monkeypatch, "search to the end")
    monkeypatch.setattr(kernels, "cheapest_groups", None)
    X = rng.normal(size=(60, 2))
    naive.check_tree(linkage(X, method, "minkowski", p=0.4), X, method, "minkowski", p=0.4)


@pytest.mark.parametrize("kernel", ["group_fill", "group_pairs", "cheapest_groups"])
def test_ctrl_c_stops_a_kernel_within_one_cluster(monkeypatch, rng, kernel):
    def halted(task, parts):
        return [task(np.ones(1, dtype=bool), part.start, part.stop) for part in parts]

    monkeypatch.setattr(threads, "run_haltable", halted)
    X = rng.normal(size=(40, 2))
    groups = as_groups(np, [np.arange(20), np.arange(20, 40)], "average")
    job = X, find_metric("euclidean", {}), LINKAGES["average"], groups
    both = np.arange(2)
    if kernel == "group_fill":
        assert not kernels.group_fill(*job, groups).any()
    elif kernel == "group_pairs":
        assert np.isinf(kernels.group_pairs(*job, both, both[::-1, None])).all()
    else:
        outlines = Outlines(np.zeros((2, 2)), np.full(2, 9.0), np.zeros(2))
        found, _ = kernels.cheapest_groups(*job, outlines, both, both, 1, None)
        assert (found.candidates == -1).all()


@pytest.fixture
def pairs(monkeypatch):
    """Counts the pairs of members that each kernel is given or reports."""
    counts = Counter()

    def count(module, name, pairs_of):
        kernel = getattr(module, name)

        def counted(*args):
            result = kernel(*args)
            counts[name] += int(pairs_of(result, *args[3:]))
            return result

        monkeypatch.setattr(module, name, counted)

    def filled(_, first, second):
        return first.sizes.sum() * second.sizes.sum() / (2 if second is first else 1)

    def listed(_, groups, i, j):
        return (groups.sizes[i, None] * groups.sizes[j])[j >= 0].sum()

    count(kernels, "group_fill", filled)
    count(kernels, "group_pairs", listed)
    count(kernels, "cheapest_groups", lambda result, *_: result[1].sum())
    count(portable_groups, "pool_all_members", listed)
    return counts


def test_average_linkage_seldom_measures_a_pair_twice(pairs):
    n = 12_000
    linkage(generate("blobs", n, 2), "average", backend="numpy")
    assert n * n / 2 <= pairs.total() < 1.3 * n * n / 2


def test_complete_linkage_in_the_plane_is_far_from_quadratic(monkeypatch, pairs):
    """The portable kernels, which a GPU's are made from, show what is left after trimming."""
    # The chain gets as small a share of the rows as it would in a large job.
    monkeypatch.setattr(build, "TUNING", Tuning(trimmed_chain_rows=8, few_merges=0))
    measured = []
    for n in (4000, 12_000):
        X = generate("noise", n, 2)
        pairs.clear()
        with config(backend="numpy", kernels="portable"):
            Z = linkage(X, "complete")
        measured.append(pairs["pool_all_members"] + pairs["group_fill"])
    assert 0 < measured[1] < 5 * measured[0]  # all pairs would be 9 times as many
    assert_array_equal(Z[:, :2], linkage(X, "complete", backend="numpy")[:, :2])
