"""Searches of clusters' members in float32."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.cluster import hierarchy

from gpuclust import config, kernels, linkage
from gpuclust.backend.arrays import to_host
from gpuclust.data.extent import extent_of
from gpuclust.formulas.linkages import LINKAGES
from gpuclust.formulas.metrics import find_metric
from gpuclust.hierarchy.screen import MemberScreen, can_screen
from gpuclust.kernels.records import Groups
from tests import naive, shrunk


@pytest.mark.parametrize("engine", ["stand-in", "gpu"], indirect=True)
@pytest.mark.parametrize(
    ("method", "metric"),
    [("average", "euclidean"), ("average", "cityblock"), ("complete", "sqeuclidean")],
)
def test_a_floor_is_never_above_the_true_cost(engine, rng, method, metric):
    size = 3
    groups = Groups(
        members=engine.arange(60),
        shares=engine.asarray(np.full(60, 1 / size if method == "average" else 1.0)),
        starts=engine.asarray(np.arange(0, 60, size)),
        sizes=engine.asarray(np.full(20, size)),
    )
    pool = np.mean if method == "average" else np.max
    for scale, gap in [(1, 0), (1e-8, 0), (1e8, 0), (1, 1e3), (1e-3, 1e4), (1e-6, 1e3)]:
        X = scale * rng.normal(size=(60, 9)) + gap * (np.arange(60) // 30)[:, None]
        frame = extent_of(X).frame(engine)
        own_metric = find_metric(metric, {})
        assert can_screen(own_metric, frame)
        screen = MemberScreen(engine.asarray(X), own_metric, LINKAGES[method], frame)
        floors = to_host(screen.floor(screen.fill(groups.take(slice(None)), groups)))
        costs = pool(naive.distances(X, X, metric).reshape(20, size, 20, size), axis=(1, 3))
        assert (floors <= costs).all()
        assert gap or (floors >= 0.9999 * costs).all()


@pytest.fixture
def searches(monkeypatch, fake_cupy):
    """Counts the clusters whose members are compared with all others, by the dtype of the rows."""
    counts = Counter()
    group_fill = kernels.group_fill

    def spy(X, metric, method, first, second):
        if second is not first and len(first.sizes) > 1:  # not a matrix, nor a large cluster
            counts[X.dtype.name] += len(first.sizes)
        return group_fill(X, metric, method, first, second)

    monkeypatch.setattr(kernels, "group_fill", spy)
    shrunk.take_route(monkeypatch, "search to the end")
    with config(backend="cupy", kernels="portable"):
        yield counts


@pytest.mark.parametrize("method", ["average", "complete"])
def test_a_gpu_searches_in_float32(searches, rng, method):
    X = rng.normal(size=(200, 12))
    Z = linkage(X, method)
    assert_allclose(Z, hierarchy.linkage(X, method), rtol=1e-12)
    assert searches["float32"] > 100
    assert searches["float64"] == 0


def test_a_screen_that_resolves_nothing_is_given_up(searches, rng):
    X = rng.normal(size=(200, 12)) + 1e8 * rng.integers(2, size=(200, 1))
    Z = linkage(X, "average")
    assert_allclose(Z, hierarchy.linkage(X, "average"), rtol=1e-12)
    assert 0 < 2 * searches["float32"] < searches["float64"]
