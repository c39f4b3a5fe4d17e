"""CuPy flushes subnormal float32 numbers to zero. Results on a GPU must still be NumPy's."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpuclust
from gpuclust.backend.arrays import all_to_host, cast

LEAST = 2.0**-149


def assert_same_bits(found, expected):
    assert_array_equal(found, expected, strict=True)
    numbers = ~np.isnan(expected)
    assert_array_equal(np.signbit(found[numbers]), np.signbit(expected[numbers]))


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16, np.float16])
def test_widening_is_exact(gpu, dtype):
    sizes = [0, LEAST, 1e-40, 2.0**-126 - LEAST, 2.0**-126, 1e-7, 1, np.inf, np.nan]
    values = np.outer([1, -1], sizes).astype(dtype)
    expected = values.astype("float64")
    assert_same_bits(cast(gpu.asarray(values), "float64").get(), expected)
    assert_same_bits(cast(gpu.asarray(values)[:, ::2].T, "float64").get(), expected[:, ::2].T)
    assert float(cast(gpu.asarray(values)[0, 2], "float64")) == expected[0, 2]
    assert_same_bits(all_to_host(gpu.asarray(values[1]))[0], values[1])


def test_narrowing_rounds_to_the_nearest_and_ties_to_even(gpu, rng):
    steps = [0, 0.25, 0.5, 0.51, 1.5, 2.5, 2**23 - 0.75, 2**23 - 0.5, 2**23 - 0.25, 2**23 + 0.5]
    sizes = [*np.multiply(steps, LEAST), *2 ** rng.uniform(-152, -120, 200), 0.1, np.inf, np.nan]
    values = np.outer([1, -1], sizes)
    assert_same_bits(cast(gpu.asarray(values), "float32").get(), values.astype("float32"))
    assert_same_bits(cast(gpu.asarray(values).T, "float32").get(), values.T.astype("float32"))
    assert cast(gpu.empty((0, 3)), "float32").shape == (0, 3)


def subnormal_rows(n=60, d=3):
    """Three blobs, every value of which is a subnormal float32 with some 20 bits."""
    random = np.random.default_rng(0)
    rows = random.normal(size=(n, d)) + 6 * np.eye(3, d)[np.arange(n) % 3]
    return (rows * 2.0**-130).astype("float32")


def fitted(kind, X, **options):
    model = kind(3, random_state=0, **options).fit(X)
    per_row = model.labels_, model.predict(X[::-1]), model.transform(X), model.distances(X)
    return model.cluster_centers_, model.inertia_, model.totss_, model.score(X), *per_row


def labels_of(X):
    return np.arange(len(X)) % 3


def chosen_k(X):
    choice = gpuclust.choose_k(X, [2, 3], n_init=1, random_state=0)
    return choice.labels, choice.withinss


def approximate_tree(X):
    tree = gpuclust.approximate_linkage(X, n_centres=8, random_state=0)
    return tree.Z, tree.cut(3)


PUBLIC_CALLS = {
    "cdist": lambda X: [gpuclust.cdist(X, X[:5])],
    "cdist of mixed dtypes": lambda X: [gpuclust.cdist(X, subnormal_rows(5).astype("float64"))],
    **{
        f"pdist {metric}": lambda X, metric=metric: [gpuclust.pdist(X, metric)]
        for metric in ("euclidean", "cosine", "correlation", "cityblock", "hamming", "seuclidean")
    },
    "pairwise_distances": lambda X: [gpuclust.pairwise_distances(X)],
    "nearest": lambda X: gpuclust.nearest(X, k=3),
    "nearest cosine": lambda X: gpuclust.nearest(X, k=3, metric="cosine"),
    **{
        f"linkage {method}": lambda X, method=method: [gpuclust.linkage(X, method)]
        for method in ("single", "average", "ward")
    },
    "linkage cosine": lambda X: [gpuclust.linkage(X, "complete", "cosine")],
    "linkage of distances": lambda X: [gpuclust.linkage(gpuclust.pdist(X[:12]), "average")],
    "AgglomerativeClustering": lambda X: [gpuclust.AgglomerativeClustering(3).fit(X).labels_],
    "approximate_linkage": approximate_tree,
    "sum_of_squares": lambda X: gpuclust.sum_of_squares(X, labels_of(X)),
    "silhouette_samples": lambda X: [gpuclust.silhouette_samples(X, labels_of(X))],
    "silhouette_score cosine": lambda X: [
        gpuclust.silhouette_score(X, labels_of(X), metric="cosine")
    ],
    "silhouette_score of distances": lambda X: [
        gpuclust.silhouette_score(gpuclust.cdist(X, X), labels_of(X), metric="precomputed")
    ],
    "calinski_harabasz_score": lambda X: [gpuclust.calinski_harabasz_score(X, labels_of(X))],
    "davies_bouldin_score": lambda X: [gpuclust.davies_bouldin_score(X, labels_of(X))],
    "kmeans_plusplus": lambda X: gpuclust.kmeans_plusplus(X, 3, random_state=0),
    "KMeans": lambda X: fitted(gpuclust.KMeans, X),
    "KMeans from centres": lambda X: fitted(gpuclust.KMeans, X, init=X[:3]),
    "KMeans cosine": lambda X: fitted(gpuclust.KMeans, X, metric="cosine", algorithm="lloyd"),
    "KMeans cityblock": lambda X: fitted(gpuclust.KMeans, X, metric="cityblock", n_init=1),
    "MiniBatchKMeans": lambda X: fitted(gpuclust.MiniBatchKMeans, X, batch_size=20, max_iter=3),
    "choose_k": chosen_k,
}


@pytest.mark.slow
@pytest.mark.parametrize("kernels", ["tuned", "portable"])
@pytest.mark.parametrize("name", PUBLIC_CALLS)
def test_public_calls_give_the_cpus_results(gpu, name, kernels):
    X = subnormal_rows()
    with gpuclust.config(backend="numpy"):
        expected = PUBLIC_CALLS[name](X)
    with gpuclust.config(backend="cupy", kernels=kernels):
        found = PUBLIC_CALLS[name](gpu.asarray(X))
    for ours, cpus in zip(found, expected, strict=True):
        assert np.any(cpus)  # or flushing would go unseen
        ours = ours.get() if isinstance(ours, gpu.ndarray) else ours
        assert_allclose(ours, cpus, rtol=1e-5 if np.asarray(cpus).dtype == "float32" else 1e-9)


def heights(y, method):
    return np.sort(gpuclust.linkage(y, method)[:, 2])


def centres(X):
    return gpuclust.KMeans(8, random_state=0).fit(X).cluster_centers_


# Small jobs finish on the host. These have the rows to reach the device's own routes.
LARGE_JOBS = {
    "default fit": (30_000, centres),
    "single": (1300, lambda X: heights(X, "single")),
    "ward": (1300, lambda X: heights(X, "ward")),
    "average": (3100, lambda X: heights(X, "average")),
    "distances": (1300, lambda X: heights(gpuclust.pdist(X, backend="numpy"), "weighted")),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", LARGE_JOBS)
def test_large_jobs_give_the_cpus_results(softgpu, name):
    n, job = LARGE_JOBS[name]
    X = subnormal_rows(n, 4)
    with gpuclust.config(backend="numpy"):
        expected = job(X)
    with softgpu.hosted(), softgpu.counting() as counts, gpuclust.config(backend="cupy"):
        found = job(X)
    assert counts.by_triton_kernel
    assert_allclose(found, expected, rtol=1e-9)
