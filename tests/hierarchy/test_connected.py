from contextlib import nullcontext
from itertools import combinations

import numpy as np
import pytest
import sklearn.cluster
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn.feature_extraction.image import grid_to_graph
from sklearn.neighbors import kneighbors_graph

from gpuclust import AgglomerativeClustering, linkage
from tests.shapes import column

METHODS = ["single", "complete", "average", "ward"]
IN_PIECES = "Completing it to avoid stopping the tree early"


def chain(n):
    return sparse.eye(n, k=1)


def replay(Z, X, graph, method, weights):
    """Each merge must take a cheapest edge, so that any way of breaking ties passes."""
    n = len(X)
    members = {row: [row] for row in range(n)}
    pairs = [pair for pair in combinations(range(n), 2) if graph[pair] or graph[pair[::-1]]]
    edges = {frozenset((a, b)): np.linalg.norm(X[a] - X[b]) for a, b in pairs}

    def weight(node):
        return weights[members[node]].sum()

    def ward(a, b):
        one, other = (np.average(X[members[c]], 0, weights[members[c]]) for c in (a, b))
        return np.linalg.norm(one - other) * (2 / (1 / weight(a) + 1 / weight(b))) ** 0.5

    for node, (a, b, height, size) in enumerate(Z, start=n):
        if method == "ward":
            edges = {edge: ward(*edge) for edge in edges}
        least = min(edges.values())
        assert_allclose([height, edges.pop(frozenset((a, b)))], least, 1e-12, 1e-14)
        for other in members.keys() - {a, b}:
            parts = [part for part in (a, b) if frozenset((part, other)) in edges]
            costs = [edges.pop(frozenset((part, other))) for part in parts]
            if parts:
                mean = np.average(costs, weights=list(map(weight, parts)))
                pooled = {"single": min(costs), "complete": max(costs)}.get(method, mean)
                edges[frozenset((node, other))] = pooled
        members[node] = members.pop(a) + members.pop(b)
        assert size == len(members[node])


def test_worked_by_hand():
    """The two ends are closest, but only meet last."""
    X = column([0, 10, 14, 1])
    expected = [[1, 2, 4, 2], [0, 4, 10, 3], [3, 5, 13, 4]]
    assert linkage(X, "single", connectivity=chain(4)).tolist() == expected


@pytest.mark.parametrize("method", METHODS)
@given(
    n=st.integers(2, 14),
    density=st.floats(0, 1),
    levels=st.sampled_from([2, 1000]),
    weighted=st.booleans(),
    seed=st.integers(0, 10**6),
)
def test_each_merge_takes_a_cheapest_edge(method, n, density, levels, weighted, seed):
    random = np.random.default_rng(seed)
    X = random.integers(levels, size=(n, 2)) + 1.0
    graph = (random.random((n, n)) < density) | np.eye(n, k=1, dtype=bool)
    weights = random.integers(1, 9, n) if weighted else np.ones(n)
    replay(linkage(X, method, connectivity=graph, sample_weight=weights), X, graph, method, weights)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("neighbours", [1, 6], ids=["in pieces", "whole"])
def test_the_tree_is_scikit_learns(engine, rng, method, neighbours):
    X = rng.normal(size=(60, 3))
    options = {"connectivity": kneighbors_graph(X, neighbours), "compute_distances": True}
    ours = AgglomerativeClustering(5, linkage=method, **options)
    theirs = sklearn.cluster.AgglomerativeClustering(5, linkage=method, **options)
    for model, rows in [(ours, engine.asarray(X)), (theirs, X)]:
        with pytest.warns(UserWarning, match=IN_PIECES) if neighbours == 1 else nullcontext():
            model.fit(rows)
    assert ours.n_connected_components_ == theirs.n_connected_components_
    assert_array_equal(ours.children_, np.sort(theirs.children_))
    assert_allclose(ours.distances_, theirs.distances_, 1e-12)


@pytest.mark.parametrize("method", ["complete", "average", "ward"])
@pytest.mark.parametrize(
    "cut",
    [
        {"n_clusters": 7},
        {"n_clusters": 7, "compute_full_tree": False},
        {"n_clusters": 120},
        {"n_clusters": 120, "compute_full_tree": True},
        {"n_clusters": None, "distance_threshold": 1.5},
    ],
)
def test_the_cut_is_scikit_learns(rng, method, cut):
    X = rng.normal(size=(200, 2))
    options = {"connectivity": lambda X: grid_to_graph(10, 20), "linkage": method, **cut}
    ours = AgglomerativeClustering(**options).fit(X)
    theirs = sklearn.cluster.AgglomerativeClustering(**options).fit(X)
    assert_array_equal(ours.children_, theirs.children_)
    if method == "complete" and "distance_threshold" in cut:  # ours also splits the wide ones
        assert len(set(zip(ours.labels_, theirs.labels_, strict=True))) == ours.n_clusters_
    else:
        assert ours.n_clusters_ == theirs.n_clusters_
        assert_array_equal(ours.labels_, theirs.labels_)


@pytest.mark.parametrize("whole", [True, False])
def test_a_threshold_under_heights_that_fall_counts_the_merges_above_it(whole):
    """Rows 1 and 2 merge at 9, which brings them within 6.4 of row 0."""
    model = AgglomerativeClustering(None, distance_threshold=8, compute_full_tree=whole)
    model.set_params(connectivity=chain(3)).fit(column([0, 10, 1]))
    assert_allclose(model.distances_, [9, 5.5 * (4 / 3) ** 0.5][: 2 if whole else 1])
    assert model.labels_[0] != model.labels_[1] == model.labels_[2]


def test_complete_linkage_measures_only_along_edges():
    Z = linkage(column([0, 1, 2.1]), "complete", connectivity=chain(3))
    assert_allclose(Z[:, 2], [1, 1.1])


@pytest.mark.parametrize("method", METHODS)
def test_a_full_graph_changes_nothing_even_far_from_the_origin(rng, method):
    X = rng.normal(size=(40, 3)) + 1.7e9
    Z = linkage(X, method, connectivity=np.ones((40, 40)))
    assert_allclose(Z, hierarchy.linkage(X, method), 1e-12)


@pytest.mark.filterwarnings(f"ignore:.*{IN_PIECES}")
@pytest.mark.parametrize("metric", ["cosine", "seuclidean", lambda a, b: abs(a - b).sum() ** 0.5])
def test_every_form_of_distances_gives_the_same_tree(engine, rng, metric):
    X = rng.normal(size=(20, 3))
    graph = kneighbors_graph(X, 1)
    y = pdist(X, metric)
    expected = sklearn.cluster.linkage_tree(
        squareform(y), connectivity=graph, affinity="precomputed", return_distance=True
    )
    for data, name in [(X, metric), (y, metric), (squareform(y), "precomputed")]:
        Z = linkage(engine.asarray(data), "complete", name, connectivity=graph)
        assert_array_equal(Z[:, :2], expected[0])
        assert_allclose(Z[:, 2], expected[-1], 1e-12)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, sparse.coo_matrix, sparse.lil_array])
def test_any_entry_but_zero_is_an_edge_in_both_directions(rng, form):
    X = rng.normal(size=(9, 2))
    weighted = np.eye(9) + np.diag(rng.normal(size=8), -1)
    expected = linkage(X, "ward", connectivity=chain(9))
    assert_array_equal(linkage(X, "ward", connectivity=form(weighted)), expected)


def test_a_stored_zero_is_no_edge_and_the_graph_is_left_as_it_was():
    graph = sparse.csr_array(([0.0, 1, 1], [2, 1, 1], [0, 2, 2, 3]), shape=(3, 3))
    assert linkage(column([0, 9, 1]), connectivity=graph)[:, 2].tolist() == [8, 9]
    assert (graph.data.tolist(), graph.indices.tolist()) == ([0, 1, 1], [2, 1, 1])


@pytest.mark.parametrize("method", METHODS)
def test_a_flat_picture_gives_a_tree(method):
    Z = linkage(np.zeros((40_000, 1)), method, connectivity=grid_to_graph(200, 200))
    assert Z[-1, 2:].tolist() == [0, 40_000]


def test_a_hub_takes_its_spokes_from_the_nearest_on(rng):
    """A loop that visited all of the hub's edges at each merge would take 2e10 steps."""
    n = 200_000
    star = sparse.coo_array((np.ones(n), (np.zeros(n, int), np.arange(n))), shape=(n, n))
    X = np.append(0, rng.random(n - 1))
    assert_array_equal(linkage(X[:, None], "average", connectivity=star)[:, 2], np.sort(X[1:]))


def test_the_warning_names_the_callers_line():
    with pytest.warns(UserWarning, match="is 3 > 1") as caught:
        linkage(column([0, 1, 3]), connectivity=np.eye(3))
    assert caught[0].filename == __file__


def test_a_batch_shares_one_graph(rng):
    X = rng.normal(size=(3, 8, 2))
    expected = [linkage(table, "ward", connectivity=chain(8)) for table in X]
    assert_array_equal(linkage(X, "ward", connectivity=chain(8)), expected)


@pytest.mark.parametrize(
    ("y", "method", "graph", "message"),
    [
        (column([0, 1, 3]), "single", chain(4), r"Wrong shape .* \(4, 4\), where 3 rows"),
        (column([0, 1, 3]), "single", np.full((3, 3), np.nan), "connectivity holds NaN"),
        (column([0, 1, np.nan]), "ward", chain(3), "NaN"),
        (column([0, 1, 3]), "centroid", chain(3), "takes no connectivity"),
        ([1, 3, 2], "ward", chain(3), "needs the rows themselves"),
    ],
)
def test_bad_input_is_named(y, method, graph, message):
    with pytest.raises(ValueError, match=message):
        linkage(y, method, connectivity=graph)


def test_too_many_pieces_are_refused_at_once():
    with pytest.raises(MemoryError, match="every two of the 1,000,000 pieces"):
        linkage(np.zeros((10**6, 1)), connectivity=sparse.eye(10**6))


def test_a_threshold_bounds_the_width_of_complete_linkages_clusters():
    model = AgglomerativeClustering(
        None, linkage="complete", connectivity=chain(3), distance_threshold=1.5
    ).fit(column([0, 1, 2.1]))
    assert model.labels_.tolist() == [0, 0, 1]
    assert model.n_clusters_ == 2


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
@pytest.mark.parametrize("threshold", [0, 1.5, 6, 25, 1000])
def test_the_cut_keeps_the_largest_subtrees_that_are_narrow_enough(rng, threshold, metric):
    X = rng.normal(size=(400, 2)).cumsum(axis=0)
    distances = squareform(pdist(X))
    model = AgglomerativeClustering(
        None, metric=metric, linkage="complete", connectivity=chain(400)
    ).set_params(distance_threshold=threshold)
    model.fit(X if metric == "euclidean" else distances)
    members = [[row] for row in range(400)]
    expected = np.arange(400)
    for left, right in model.children_:
        rows = members[left] + members[right]
        members.append(rows)
        if distances[np.ix_(rows, rows)].max() < threshold:
            expected[rows] = min(rows)
    assert_array_equal(model.labels_[:, None] == model.labels_, expected[:, None] == expected)
    assert model.n_clusters_ == len(set(expected))
