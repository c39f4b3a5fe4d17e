"""Every bound that lets a search skip something."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpuclust import kernels
from gpuclust.backend.arrays import to_host
from gpuclust.data.extent import extent_of
from gpuclust.distance import order as ordering
from gpuclust.distance.candidates import Searcher
from gpuclust.formulas.metrics import find_metric
from gpuclust.kernels.records import Points
from tests import naive
from tests.shapes import tables
from tests.shrunk import prune_early


@pytest.mark.parametrize("metric", ["sqeuclidean", "cityblock", "chebyshev"])
@given(X=tables(40, 200, ["float64"]), seed=st.integers(0, 99), ordered=st.booleans())
def test_nothing_unlisted_lies_within_the_radius(engine, monkeypatch, metric, X, seed, ordered):
    prune_early(monkeypatch)
    rng, n = np.random.default_rng(seed), len(X)
    order = to_host(ordering.kd_order(engine.asarray(X)))
    assert sorted(order) == list(range(n))
    X, group = X[order], (np.arange(n) // rng.integers(1, 12)).astype("int32")
    costs, fields = naive.distances(X, X, metric), [X, group]
    if metric == "sqeuclidean" and seed % 2:
        spread, inverse_weight = rng.random(n) * np.median(costs) / 9, 10 ** rng.uniform(-4, 2, n)
        costs = (costs + np.add.outer(spread, spread)) / np.add.outer(
            inverse_weight, inverse_weight
        )
        fields += [spread, inverse_weight]
    points, queries = Points(*map(engine.asarray, fields)), np.flatnonzero(rng.random(n) < 0.8)
    searcher = Searcher(find_metric(metric, {}), extent_of(X).frame(engine), ordered)
    found = searcher.search(points, engine.asarray(queries), 4)
    for row, listed, radius in zip(
        queries, to_host(found.columns), to_host(found.radius), strict=True
    ):
        assert (group[listed[listed >= 0]] != group[row]).all()
        unlisted = (group != group[row]) & ~np.isin(np.arange(n), listed)
        assert (costs[row, unlisted] >= radius * (1 - 1e-14)).all()


def test_leaves_are_compact(rng):
    X = rng.random((40_000, 2))
    boxes = X[ordering.kd_order(X)][: 312 * 128].reshape(312, 128, 2)
    assert np.ptp(boxes, axis=1).prod(axis=1).sum() < 1.1
    assert np.median(np.ptp(boxes, axis=1).max(axis=1)) < 2 / 312**0.5


@pytest.mark.parametrize("metric", ["sqeuclidean", "cityblock", "chebyshev"])
@pytest.mark.parametrize(("n", "d", "count"), [(1, 1, 2), (17, 2, 3), (129, 9, 1), (1100, 3, 20)])
def test_a_pruned_search_finds_the_cheapest(engine, monkeypatch, rng, metric, n, d, count):
    """Among tied rows in runs of one group, in k-d order or in none."""
    prune_early(monkeypatch)
    X = rng.integers(30, size=(n, d)) / 7
    X = X[ordering.kd_order(X)] if d < 9 else X
    group, rows = (np.arange(n) // 50).astype("int32"), np.arange(0, n, 3)
    costs = np.where(group[:, None] == group, np.inf, naive.distances(X, X, metric))[rows]
    costs = np.column_stack([costs, np.full((len(rows), count), np.inf)])
    points, places = Points(engine.asarray(X), engine.asarray(group)), engine.asarray(rows)
    found = kernels.best_nearby(points.take(places), places, points, find_metric(metric, {}), count)
    index, cost = map(to_host, found)
    np.testing.assert_allclose(cost, np.sort(costs)[:, :count], rtol=1e-14)
    np.testing.assert_allclose(np.take_along_axis(costs, index, axis=1), cost, rtol=1e-14)


def test_wide_rows_are_pruned_only_if_near_ones_are_much_nearer_than_most(rng):
    noise, metric = rng.normal(size=(6000, 16)), find_metric("euclidean", {})
    thin, dozens = noise[:, :3] @ noise[:3], noise[:500].repeat(12, axis=0) + noise / 100

    def prunes(X, Y, count=9):
        return ordering.prunes(Points(X), Points(Y), metric, count)

    assert prunes(thin, thin)
    assert not prunes(noise, noise)
    assert not prunes(9 * noise, thin)
    assert prunes(dozens, dozens)
    assert not prunes(dozens, dozens, 30)
    assert prunes(*[noise + 1e7 * rng.integers(4, size=(6000, 1))] * 2)
