"""A kernel that contradicts another ends the job with an error, where a loop could spin."""

import numpy as np
import pytest

from gpuclust import kernels, linkage
from gpuclust.backend.errors import KernelsDisagree
from tests import shrunk

_MOST_CALLS = 200


@pytest.fixture
def plant(monkeypatch):
    """Passes a kernel's result and arguments to `spoil`. Endless calls fail the test."""

    def plant(name, spoil):
        kernel = getattr(kernels, name)
        calls = []

        def faulty(*args):
            calls.append(name)
            assert len(calls) < _MOST_CALLS, "the loop spins"
            return spoil(kernel(*args), *args)

        monkeypatch.setattr(kernels, name, faulty)

    return plant


@pytest.mark.parametrize(
    ("method", "kernel"), [("ward", "centroid_costs"), ("complete", "group_pairs")]
)
def test_candidates_that_never_lie_within_their_radius(monkeypatch, plant, rng, method, kernel):
    shrunk.take_route(monkeypatch, "search to the end")
    plant(kernel, lambda costs, *_: costs * np.nan)
    with pytest.raises(KernelsDisagree, match="a search of all 40 clusters left 40"):
        linkage(rng.normal(size=(40, 9)), method)


def test_pointers_that_never_meet(monkeypatch, plant, rng):
    shrunk.take_route(monkeypatch, "matrix")
    plant("point_to_minima", lambda _, matrix, method, pointers, *rest: pointers.cost.fill(np.nan))
    with pytest.raises(KernelsDisagree, match=r"rounds in a row merged none.*kernels='portable'"):
        linkage(rng.normal(size=(40, 9)), "average")


def test_edges_that_no_search_proves(monkeypatch, plant, rng):
    shrunk.take_route(monkeypatch, "search")
    plant("cheapest_edges", lambda edges, *_: edges._replace(cost=edges.cost + 1e9))
    with pytest.raises(KernelsDisagree, match="exact searches left the nearest of 39 rows"):
        linkage(rng.normal(size=(40, 9)))


def test_edges_that_lead_back_into_their_component(monkeypatch, plant, rng):
    shrunk.take_route(monkeypatch, "search")
    plant("cheapest_edges", lambda edges, *_: edges._replace(target=edges.row))
    with pytest.raises(KernelsDisagree, match="a round joined none of 40 components"):
        linkage(rng.normal(size=(40, 9)))


@pytest.mark.parametrize("method", ["single", "average"])
def test_the_sequential_routes_end_on_any_matrix(monkeypatch, rng, method):
    """Even on one that is not symmetric, in which nearest neighbours can form a circle."""

    def fill(X, Y, metric, out):
        out[:] = rng.random(out.shape)

    monkeypatch.setattr(kernels, "fill", fill)
    Z = linkage(rng.normal(size=(40, 9)), method)
    assert Z[-1, 3] == 40


@pytest.mark.parametrize(
    ("method", "symptom"),
    [("single", "joins a cluster to itself"), ("average", "40 clusters are at no finite distance")],
)
def test_a_matrix_with_no_finite_distance(monkeypatch, rng, method, symptom):
    monkeypatch.setattr(kernels, "fill", lambda X, Y, metric, out: out.fill(np.inf))
    with pytest.raises(KernelsDisagree, match=symptom):
        linkage(rng.normal(size=(40, 9)), method)
