"""Every public call that computes gives the CPU's answer on a device, through Triton kernels."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.cluster import hierarchy

import gpuclust
from gpuclust.backend.arrays import to_host
from gpuclust.kernels import dispatch
from tests import shrunk

RANDOM = np.random.default_rng(0)
LABELS = np.arange(300) % 4
ROWS = 3 * RANDOM.normal(size=(4, 6))[LABELS] + RANDOM.normal(size=(300, 6))
TREE = hierarchy.ward(ROWS[:120])


def with_gaps(X):
    X = X[:60].copy()
    X[::3, 1] = np.nan
    return X


def kmeans(X):
    return gpuclust.KMeans(4, random_state=0).fit(X)


def mostly_zeros(X):
    return sparse.csr_array(np.maximum(to_host(X), 0))


def medoids(X):
    return gpuclust.KMedoids(4, init=[0, 1, 2, 3]).fit(X[:100])


def minibatch():
    return gpuclust.MiniBatchKMeans(4, batch_size=100, max_iter=3, random_state=0)


def fitted(model):
    return model.labels_, model.cluster_centers_, model.inertia_


def uses(model, X):
    return model.predict(X), model.transform(X), model.distances(X), model.score(X)


def choose_k(X):
    choice = gpuclust.choose_k(X, range(1, 6), n_init=2)
    return choice.best_k, choice.withinss


def approximate_linkage(X):
    tree = gpuclust.approximate_linkage(X, n_centres=20)
    return tree.Z, tree.leaves


def load_model(X):
    kmeans(X).save("saved.model")
    return uses(gpuclust.load_model("saved.model"), X)


def scan(X):
    np.save("rows.npy", to_host(X))
    return fitted(kmeans(gpuclust.scan("rows.npy")))


def segment(X):
    import polars

    table = polars.DataFrame(to_host(X), schema=[f"measure {letter}" for letter in "abcdef"])
    return [gpuclust.segment(table, k=4).labels]


# By public name, which may go on after a space, a function of the rows that gives some results.
CALLS = {
    "cdist": lambda X: [gpuclust.cdist(X, X[:50])],
    "pdist": lambda X: [gpuclust.pdist(X, "cosine")],
    "pairwise_distances": lambda X: [gpuclust.pairwise_distances(X, metric="cityblock")],
    "pdist gower": lambda X: [gpuclust.pdist(with_gaps(X), "gower")],
    "nearest nan_correlation": lambda X: gpuclust.nearest(with_gaps(X), metric="nan_correlation"),
    "nearest": lambda X: gpuclust.nearest(X, k=3),
    "pairs_within": lambda X: gpuclust.pairs_within(X, radius=2),
    "deduplicate": lambda X: [gpuclust.deduplicate(X, radius=0.02, metric="cosine")],
    "nearest bits": lambda X: gpuclust.nearest(X > 0, k=3, metric="jaccard"),
    "nearest places": lambda X: gpuclust.nearest(X[:, :2] / 10, k=3, metric="haversine"),
    "linkage": lambda X: [gpuclust.linkage(X[:100], "ward")],
    "linkage batch": lambda X: [gpuclust.linkage(X[:100].reshape(4, 25, -1), "ward")],
    "linkage condensed": lambda X: [gpuclust.linkage(gpuclust.pdist(X[:100]), "complete")],
    "linkage connected": lambda X: [gpuclust.linkage(X, "average", connectivity=np.eye(300, k=1))],
    "AgglomerativeClustering": lambda X: [gpuclust.AgglomerativeClustering(4).fit_predict(X[:100])],
    "optimal_leaf_ordering": lambda X: [gpuclust.optimal_leaf_ordering(TREE, X[:120])],
    "cophenetic_correlation": lambda X: [gpuclust.cophenetic_correlation(TREE, X[:120])],
    "approximate_linkage": approximate_linkage,
    "sum_of_squares": lambda X: gpuclust.sum_of_squares(X, LABELS),
    "silhouette_score": lambda X: [gpuclust.silhouette_score(X, LABELS)],
    "silhouette_samples": lambda X: [gpuclust.silhouette_samples(X, LABELS)],
    "calinski_harabasz_score": lambda X: [gpuclust.calinski_harabasz_score(X, LABELS)],
    "davies_bouldin_score": lambda X: [gpuclust.davies_bouldin_score(X, LABELS)],
    "kmeans_plusplus": lambda X: gpuclust.kmeans_plusplus(X, 4, random_state=0),
    "KMeans": lambda X: fitted(kmeans(X)),
    "KMeans cosine": lambda X: fitted(gpuclust.KMeans(4, metric="cosine", random_state=0).fit(X)),
    "KMeans correlation": lambda X: fitted(
        gpuclust.KMeans(4, metric="correlation", random_state=0).fit(X)
    ),
    "batch_kmeans": lambda X: list(gpuclust.batch_kmeans(X.reshape(3, 100, -1), 4, random_state=0)),
    "KMeans sizes": lambda X: fitted(gpuclust.KMeans(5, size_max=60, random_state=0).fit(X)),
    "KMeans methods": lambda X: uses(kmeans(X), X[:70]),
    "MiniBatchKMeans": lambda X: fitted(minibatch().fit(X)),
    "MiniBatchKMeans in parts": lambda X: uses(minibatch().partial_fit(X).partial_fit(X[:99]), X),
    "KMeans sparse": lambda X: fitted(kmeans(mostly_zeros(X))),
    "nearest sparse": lambda X: gpuclust.nearest(mostly_zeros(X[:100]), k=3, metric="cityblock"),
    "KMedoids": lambda X: fitted(medoids(X)) + uses(medoids(X), X[:70]),
    "choose_k": choose_k,
    "load_model": load_model,
    "scan": scan,
    "segment": segment,
}
COMPUTE_NOTHING_ON_A_DEVICE = {"config", "show_config", "cut_tree", "to_newick"}


def test_every_public_name_has_a_call():
    callables = set(gpuclust.__all__) - {"FallbackWarning"}
    assert {label.split()[0] for label in CALLS} == callables - COMPUTE_NOTHING_ON_A_DEVICE
    for name in COMPUTE_NOTHING_ON_A_DEVICE - {"config"}:
        assert "backend" not in inspect.signature(getattr(gpuclust, name)).parameters


@pytest.mark.parametrize("label", CALLS)
def test_the_answer_is_the_cpus(gpu, label, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with gpuclust.config(backend="numpy"):
        expected = CALLS[label](ROWS)
    shrunk.take_route(monkeypatch, "search")  # a small tree would be built on the host
    dispatch._load.cache_clear()
    with gpuclust.config(backend="cupy", kernels="tuned"):
        found = CALLS[label](gpu.asarray(ROWS))
        family = dispatch.tuned_kernels(on_gpu=True)
    assert any(kernel.has_run for kernel in family.kernels.values())
    for ours, theirs in zip(found, expected, strict=True):
        assert_allclose(gpu.asnumpy(ours), theirs, rtol=1e-11, atol=1e-14)
