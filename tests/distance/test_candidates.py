"""Every bound that lets a search skip something."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpuclust.backend.arrays import to_host
from gpuclust.data.extent import extent_of
from gpuclust.distance import leaves
from gpuclust.distance.candidates import Searcher
from gpuclust.formulas.metrics import find_metric
from gpuclust.kernels.records import Points
from tests import naive
from tests.shapes import tables


@pytest.mark.parametrize("metric", ["sqeuclidean", "cityblock", "chebyshev"])
@given(X=tables(40, 200, ["float64"]), seed=st.integers(0, 99), effort=st.integers(0, 1))
def test_nothing_unlisted_lies_within_the_radius(engine, monkeypatch, metric, X, seed, effort):
    monkeypatch.setattr(leaves, "LEAF", 4)
    monkeypatch.setattr(leaves, "_REACH", dict.fromkeys((1, 2, 3, 7), 2))
    rng, n = np.random.default_rng(seed), len(X)
    order = to_host(leaves.kd_order(engine.asarray(X)))
    assert sorted(order) == list(range(n))
    X, group = X[order], (np.arange(n) // rng.integers(1, 12)).astype("int32")
    costs, fields = naive.distances(X, X, metric), [X, group]
    if metric == "sqeuclidean" and seed % 2:
        spread, lightness = rng.random(n) * np.median(costs) / 9, 10 ** rng.uniform(-4, 2, n)
        costs = (costs + np.add.outer(spread, spread)) / np.add.outer(lightness, lightness)
        fields += [spread, lightness]
    points, queries = Points(*map(engine.asarray, fields)), np.flatnonzero(rng.random(n) < 0.8)
    searcher = Searcher(points.rows, find_metric(metric, {}), extent_of(X).frame(engine), True)
    found = searcher.search(points, engine.asarray(queries), 4, effort)
    for row, listed, radius in zip(
        queries, to_host(found.index), to_host(found.radius), strict=True
    ):
        assert (group[listed[listed >= 0]] != group[row]).all()
        unlisted = (group != group[row]) & ~np.isin(np.arange(n), listed)
        assert (costs[row, unlisted] >= radius * (1 - 1e-14)).all()


def test_leaves_are_compact(rng):
    X = rng.random((40_000, 2))
    boxes = X[leaves.kd_order(X)][: 312 * leaves.LEAF].reshape(312, leaves.LEAF, 2)
    assert np.ptp(boxes, axis=1).prod(axis=1).sum() < 1.1
    assert np.median(np.ptp(boxes, axis=1).max(axis=1)) < 2 / 312**0.5
