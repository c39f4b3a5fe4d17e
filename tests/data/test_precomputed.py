import numpy as np
import pytest
from scipy.cluster.hierarchy import is_valid_linkage
from scipy.spatial.distance import squareform
from sklearn.metrics.pairwise import cosine_similarity

import gpuclust

LABELS = np.arange(30) % 3
CALLS = {
    "linkage": lambda D: gpuclust.linkage(D, "average", "precomputed"),
    "ward": lambda D: gpuclust.linkage(D, "ward", "precomputed"),
    "estimator": lambda D: gpuclust.AgglomerativeClustering(
        3, metric="precomputed", linkage="complete"
    ).fit_predict(D),
    "silhouettes": lambda D: gpuclust.silhouette_samples(D, LABELS, metric="precomputed"),
    "pairwise": lambda D: gpuclust.pairwise_distances(D, metric="precomputed"),
}


@pytest.fixture
def similarities(rng):
    """Of repeated float32 rows, so that some are a little above 1."""
    similarities = cosine_similarity(np.tile(rng.normal(size=(10, 200)).astype("float32"), (3, 1)))
    assert similarities.max() > 1
    return similarities


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_rounding_error_is_zero(similarities, call, dtype):
    given = (1 - similarities).astype(dtype)
    given.flags.writeable = False
    clean = given.clip(0) * ~np.eye(30, dtype=bool)
    assert np.array_equal(CALLS[call](given), CALLS[call](clean))


@pytest.mark.parametrize("method", ["single", "average", "ward", "centroid"])
def test_repeated_rows_merge_at_zero(engine, similarities, method):
    for given in 1 - similarities, squareform(1 - similarities, checks=False):
        Z = gpuclust.linkage(engine.asarray(given), method, "precomputed")
        assert is_valid_linkage(Z)
        assert Z[:, 2].min() == 0


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_what_is_no_distance_matrix_is_refused_everywhere(similarities, call, unit):
    S = similarities.astype("float64")
    D = (1 - S).clip(0)
    faults = [
        ("looks like similarities", S),
        ("looks like similarities", abs(S)),
        ("non-negative", -D),
        ("not symmetric", np.triu(D)),
        ("NaN", np.where(D > 1, np.nan, D)),
    ]
    for cause, matrix in faults:
        with pytest.raises(ValueError, match=cause):
            CALLS[call](matrix * unit)


def test_ward_refuses_negative_condensed_distances():
    with pytest.raises(ValueError, match=r"-0\.5, at position 1"):
        gpuclust.linkage([1, -0.5, 2], "ward")


def test_the_diagonal_of_distances_from_dot_products_is_rounding(rng):
    X = rng.normal(size=(30, 64)).astype("float32")
    norms = (X * X).sum(axis=1)
    D = np.sqrt((norms[:, None] + norms - 2 * X @ X.T).clip(0))
    assert D.diagonal().max() > 1e-3
    assert CALLS["linkage"](D) == pytest.approx(gpuclust.linkage(X, "average"), rel=1e-5)
