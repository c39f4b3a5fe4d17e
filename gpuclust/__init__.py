"""Exact, fast distances, K-means and hierarchical clustering on NumPy and CuPy."""

from importlib import import_module

__version__ = "0.1.0"

# The module of each public name. It is imported on first use, so that `import gpuclust` loads
# nothing heavy. Type checkers and editors read the same names from `__init__.pyi`.
_HOMES = {
    "config": "backend.settings",
    "show_config": "kernels.report",
    "FallbackWarning": "backend.fallbacks",
    "cdist": "distance.matrices",
    "pdist": "distance.matrices",
    "pairwise_distances": "distance.pairwise",
    "nearest": "distance.neighbours",
    "pairs_within": "distance.within",
    "deduplicate": "distance.duplicates",
    "linkage": "hierarchy.linkage",
    "cut_tree": "hierarchy.cut",
    "optimal_leaf_ordering": "hierarchy.leaf_order",
    "cophenetic_correlation": "hierarchy.cophenetic",
    "to_newick": "hierarchy.newick",
    "sum_of_squares": "scores.squares",
    "silhouette_score": "scores.silhouette",
    "silhouette_samples": "scores.silhouette",
    "calinski_harabasz_score": "scores.indices",
    "davies_bouldin_score": "scores.indices",
    "choose_k": "selection.choose",
    "segment": "segmentation.run",
    "load_model": "loading",
    "MiniBatchKMeans": "estimators.minibatch",
    "KMeans": "estimators.kmeans",
    "KMedoids": "estimators.medoids",
    "kmeans_plusplus": "estimators.kmeans",
    "batch_kmeans": "models.batches",
    "scan": "data.files",
    "approximate_linkage": "estimators.approximate",
    "AgglomerativeClustering": "estimators.agglomerative",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name == "plot":
        return import_module("gpuclust.plot")
    if name not in _HOMES:
        raise AttributeError(f"module 'gpuclust' has no attribute {name!r}")
    value = getattr(import_module(f"gpuclust.{_HOMES[name]}"), name)
    globals()[name] = value  # later uses then find it without this function
    return value


def __dir__() -> list[str]:
    return [*__all__, "plot", "__version__"]
