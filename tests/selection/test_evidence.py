import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist
from scipy.stats import norm

from gpuclust import KMeans
from gpuclust.selection.evidence.clouds import correlated_clouds, shuffled_clouds
from gpuclust.selection.evidence.dips import held_out_dip
from gpuclust.selection.evidence.islands import _components, islands_of
from gpuclust.selection.evidence.sketch import Sketch
from gpuclust.selection.evidence.weighing import weigh_with_categories


@pytest.fixture
def random():
    return np.random.RandomState(0)


def level(X, k, random, widths=None):
    labels = KMeans(k, random_state=0).fit_predict(X)
    return weigh_with_categories(X, labels, widths or [1] * X.shape[1], random).level


@given(st.lists(st.tuples(st.integers(0, 29), st.integers(0, 29)), min_size=1, max_size=40))
@settings(max_examples=50, derandomize=True, deadline=None)
def test_components_are_scipys(edges):
    first, second = np.array(edges).T
    graph = coo_array((np.ones(len(first)), (first, second)), shape=(30, 30))
    assert (_components(first, second, 30) == connected_components(graph, directed=False)[1]).all()


def test_chance_gaps_along_a_line_make_no_islands(rng):
    along = rng.uniform(size=(5000, 1))
    assert not islands_of(along * [1, 2, 3]).any()
    along[0] = 0
    is_beyond = along > 0.5
    assert (islands_of(along + is_beyond / 50) == is_beyond.ravel()).all()


def test_the_dip_between_two_gaussians_is_what_their_density_says(rng, random):
    X = rng.normal(size=(40_000, 2))
    X[::2, 0] += 4.5

    def mass(middle):
        return sum(norm.cdf(middle + 0.75 - m) - norm.cdf(middle - 0.75 - m) for m in (0, 4.5))

    assert held_out_dip(X, 2, random).density == pytest.approx(mass(2.25) / mass(0), abs=0.02)


def test_an_even_spread_has_no_dip_though_its_clusters_narrow_at_their_borders(rng, random):
    assert held_out_dip(rng.uniform(size=(20_000, 2)), 20, random).density > 0.95


def test_a_cloud_keeps_each_columns_values_and_the_correlations(rng, random):
    X = rng.gamma(4, size=(800, 4)) @ rng.normal(size=(4, 5))
    X = np.column_stack([X, np.ones(800)])
    cloud = next(correlated_clouds(X, random))
    assert_allclose(np.sort(cloud, axis=0), np.sort(X - X.mean(axis=0), axis=0))
    assert_allclose(np.corrcoef(cloud.T[:5]), np.corrcoef(X.T[:5]), atol=0.02)
    assert abs(np.corrcoef(cloud[:, 0], X[:, 0])[0, 1]) < 0.15


def test_a_shuffle_keeps_each_column_and_each_group(random):
    X = np.arange(50.0)[:, None] + [0, 100, 200]
    cloud = next(shuffled_clouds(X, [7, 3, 7], random))
    assert (np.sort(cloud, axis=0) == X).all()
    assert (cloud[:, 2] - cloud[:, 0] == 200).all()
    assert (cloud[:, 1] - cloud[:, 0] != 100).any()


def test_a_sketch_of_wide_rows_keeps_their_distances_but_for_scale(rng, random):
    X = 1e9 + rng.normal(size=(150, 20)) @ rng.normal(size=(20, 300))
    ratios = pdist(Sketch(X, random).exact) / pdist(X)
    assert_allclose(ratios, ratios[0], rtol=1e-5)


@pytest.mark.parametrize("d", [2, 6])
def test_the_steps_of_a_scale_are_not_groups(rng, random, d):
    attitude = rng.normal(size=(2000, 1))
    assert level(np.clip(np.round(3 + attitude + rng.normal(size=(2000, d))), 1, 5), 3, random) == (
        "none"
    )
    assert level(rng.integers(1, 6, (2000, d)).astype(float), 4, random) == "none"


@pytest.mark.parametrize("seed", range(3))
def test_a_small_group_that_differs_in_one_column_is_seen(random, seed):
    X = np.random.default_rng(seed).normal(size=(300, 3))
    X[:80, 0] += 4.5
    assert level(X, 2, random) != "none"


def test_categories_count_only_if_they_go_together(rng, random):
    cloud = rng.normal(size=(600, 1)) + rng.normal(size=(600, 2)) / 2
    apart = [np.eye(3)[rng.integers(3, size=600)] for _ in range(4)]
    assert level(np.hstack([cloud, *apart]), 3, random, [1, 1, 3, 3, 3, 3]) == "none"
    together = [np.where(rng.random((600, 1)) < 0.8, apart[0], other) for other in apart]
    assert level(np.hstack(together), 3, random, [3, 3, 3, 3]) == "weak"
