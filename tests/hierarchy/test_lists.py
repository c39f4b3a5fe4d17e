import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy

from gpuclust.data.extent import extent_of
from gpuclust.formulas.linkages import LINKAGES
from gpuclust.hierarchy.centroids import CentroidStore
from gpuclust.hierarchy.store import Round
from gpuclust.kernels.records import Merges, Pointers


@given(seed=st.integers(0, 2**32), reading=st.sampled_from([0, 0.1, 1]))
def test_a_radius_bounds_all_unlisted_clusters_however_seldom_lists_are_read(seed, reading):
    rng = np.random.default_rng(seed)
    n = 60
    X = rng.normal(size=(n, 3))
    frame = extent_of(X).frame(np)
    store = CentroidStore(X, np.ones(n), LINKAGES["ward"], frame, ordered=False, length=8)
    pointers = Pointers(np.full(n, -1), np.zeros(n), np.zeros(n, "int64"))
    live = np.arange(n)
    store.search(pointers, live, live, effort=0)

    number_in_store = list(range(n))  # by SciPy's number
    for a, b, height, _ in hierarchy.linkage(X, "ward")[:-2]:
        kept = number_in_store[int(a)]
        gone = number_in_store[int(b)]
        merges = Merges(np.array([kept]), np.array([gone]), np.array([height**2]))
        store.merge(Round.of_pairs(merges))
        number_in_store.append(kept)
        live = live[live != gone]
        store.read_lists(pointers, live[rng.random(len(live)) < reading])

        lists = store.lists
        for cluster, costs in zip(live, store.costs_among(live), strict=True):
            is_unlisted = ~np.isin(live, [cluster, *lists.owner[lists.rows[cluster]]])
            assert (costs[is_unlisted] >= lists.radius[cluster] * (1 - 1e-12)).all()
