import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy

from gpuclust.data.extent import extent_of
from gpuclust.formulas.linkages import LINKAGES
from gpuclust.hierarchy.centroids import CentroidStore
from gpuclust.hierarchy.tree import Merges


@given(seed=st.integers(0, 2**32), reading=st.sampled_from([0, 0.1, 1]))
def test_a_radius_bounds_all_unlisted_clusters_however_seldom_lists_are_read(seed, reading):
    rng, n = np.random.default_rng(seed), 60
    X, live, names = rng.normal(size=(n, 3)), np.arange(n), list(range(n))
    store = CentroidStore(X, np.ones(n), LINKAGES["ward"], extent_of(X).frame(np), False)
    store.nearest(live, live)
    for a, b, height, _ in hierarchy.linkage(X, "ward")[:-2]:
        kept, gone = names[int(a)], names[int(b)]
        store.merge([Merges(np.array([kept]), np.array([gone]), np.array([height**2]))])
        names, live = [*names, kept], live[live != gone]
        store.recall(live[rng.random(len(live)) < reading])
        for c, costs in zip(live, store.among(live), strict=True):
            unlisted = ~np.isin(live, store.owner[store._lists[c]])
            assert (costs[unlisted] >= store._radius[c] * (1 - 1e-12)).all()
