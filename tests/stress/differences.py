"""The documented differences (docs/migrating.md), each with the failures that it explains.

A failure is explained if one of the patterns is found in the test's name followed by its error.
"""

DIFFERENCES = {
    "float32 distances stay float32": [
        r"_float32 .*Not equal",
        r"dist_(calling_conventions|dtype_equivalence|out)\b.*Not equal",
        r"distances_datatypes.*Not equal",
    ],
    "distances_ is always set": [r"test_agglomerative_clustering_distances.*-False-10-None"],
    "no cluster of complete linkage is wider than the threshold": [
        r"test_agglomerative_clustering_with_distance_threshold\[.*complete"
    ],
    "a precomputed matrix needs a zero diagonal": [r"looks like similarities"],
    "a diagonal may be off by more rounding": [r"test_silhouette_nonzero_diag.*DID NOT RAISE"],
    "sparse input takes only gpuclust's own metrics": [
        r"X is sparse",
        r"Sparse rows take the metrics",
        r"cannot be sparse",
    ],
    "sparse input takes minkowski": [r"test_pairwise_distances_for_sparse_data.*DID NOT RAISE"],
    "the default fit is not plain Lloyd": [r"test_kmeans_elkan_results", r"test_score_max_iter"],
    "mini-batch runs have a length that is set beforehand": [
        r"test_minibatch_(declared_convergence|iter_steps)"
    ],
    "messages are worded differently": [r"Regex pattern did not match", r"test_kmeans_verbose"],
    "arguments that are not needed are not checked": [
        r"test_dist_threshold_invalid_parameters.*DID NOT RAISE",
        r"test_kmeans_plusplus_wrong_params.*DID NOT RAISE",
    ],
    "some warnings are not needed": [
        r"test_pairwise_boolean_distance.*DID NOT WARN",
        r"test_warning_elkan_1_cluster.*DID NOT WARN",
        r"test_minibatch_kmeans_warning_init_size.*DID NOT WARN",
    ],
    "private attributes differ": [r"has no attribute '_"],
}
