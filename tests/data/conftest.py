import numpy as np
import pytest

import gpuclust


@pytest.fixture
def rows(rng):
    """Overlapping blobs, which take Lloyd a dozen iterations or so."""
    return (rng.normal(size=(900, 5)) + 2 * rng.integers(3, size=(900, 5))).astype("float32")


@pytest.fixture
def same_fit():
    """Fit the source, and compare with the fit of the same rows in memory. Gives both models."""

    def check(source, X, sample_weight=None, kind=gpuclust.KMeans, **options):
        options = {"n_clusters": 6, "random_state": 0} | options
        model = kind(**options).fit(source, sample_weight=sample_weight)
        with gpuclust.config(backend="numpy", kernels="tuned", memory_limit=1 << 30):
            expected = kind(**options).fit(X, sample_weight=sample_weight)
        assert np.array_equal(np.asarray(model.labels_), expected.labels_)
        assert model.cluster_centers_.dtype == expected.cluster_centers_.dtype
        assert np.array_equal(model.cluster_centers_, expected.cluster_centers_)
        assert np.array_equal(model.cluster_sizes_, expected.cluster_sizes_)
        assert model.inertia_ == pytest.approx(expected.inertia_, rel=1e-11)
        assert model.withinss_ == pytest.approx(expected.withinss_, rel=1e-11)
        assert model.totss_ == pytest.approx(expected.totss_, rel=1e-11)
        return model, expected

    return check
