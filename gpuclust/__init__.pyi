# What type checkers and editors see of the names that `__init__.py` imports on first use.

from gpuclust import plot as plot
from gpuclust.backend.fallbacks import FallbackWarning as FallbackWarning
from gpuclust.backend.settings import config as config
from gpuclust.data.files import scan as scan
from gpuclust.distance.duplicates import deduplicate as deduplicate
from gpuclust.distance.matrices import cdist as cdist
from gpuclust.distance.matrices import pdist as pdist
from gpuclust.distance.neighbours import nearest as nearest
from gpuclust.distance.pairwise import pairwise_distances as pairwise_distances
from gpuclust.distance.within import pairs_within as pairs_within
from gpuclust.estimators.agglomerative import AgglomerativeClustering as AgglomerativeClustering
from gpuclust.estimators.approximate import approximate_linkage as approximate_linkage
from gpuclust.estimators.kmeans import KMeans as KMeans
from gpuclust.estimators.kmeans import kmeans_plusplus as kmeans_plusplus
from gpuclust.estimators.medoids import KMedoids as KMedoids
from gpuclust.estimators.minibatch import MiniBatchKMeans as MiniBatchKMeans
from gpuclust.hierarchy.cophenetic import cophenetic_correlation as cophenetic_correlation
from gpuclust.hierarchy.cut import cut_tree as cut_tree
from gpuclust.hierarchy.leaf_order import optimal_leaf_ordering as optimal_leaf_ordering
from gpuclust.hierarchy.linkage import linkage as linkage
from gpuclust.hierarchy.newick import to_newick as to_newick
from gpuclust.kernels.report import show_config as show_config
from gpuclust.loading import load_model as load_model
from gpuclust.models.batches import batch_kmeans as batch_kmeans
from gpuclust.scores.indices import calinski_harabasz_score as calinski_harabasz_score
from gpuclust.scores.indices import davies_bouldin_score as davies_bouldin_score
from gpuclust.scores.silhouette import silhouette_samples as silhouette_samples
from gpuclust.scores.silhouette import silhouette_score as silhouette_score
from gpuclust.scores.squares import sum_of_squares as sum_of_squares
from gpuclust.segmentation.run import segment as segment
from gpuclust.selection.choose import choose_k as choose_k

__version__: str
__all__ = [
    "AgglomerativeClustering",
    "FallbackWarning",
    "KMeans",
    "KMedoids",
    "MiniBatchKMeans",
    "approximate_linkage",
    "batch_kmeans",
    "calinski_harabasz_score",
    "cdist",
    "choose_k",
    "config",
    "cophenetic_correlation",
    "cut_tree",
    "davies_bouldin_score",
    "deduplicate",
    "kmeans_plusplus",
    "linkage",
    "load_model",
    "nearest",
    "optimal_leaf_ordering",
    "pairs_within",
    "pairwise_distances",
    "pdist",
    "scan",
    "segment",
    "show_config",
    "silhouette_samples",
    "silhouette_score",
    "sum_of_squares",
    "to_newick",
]
