"""Whole jobs stay on the device: how often they wait for it, and how little comes back."""

import numpy as np
import pytest

import gpuclust
from gpuclust.bench.families import generate


@pytest.fixture
def count(softgpu, gpu):
    """Gives the counts of a function of rows that are on the device already."""

    def counts_of(function, X):
        rows = gpu.asarray(X)
        with (
            gpuclust.config(backend="cupy", kernels="tuned"),
            softgpu.hosted(),
            softgpu.counting() as counts,
        ):
            function(rows)
        return counts

    return counts_of


def test_a_silhouette_waits_a_few_times(count):
    labels = np.arange(3000) % 7
    counts = count(lambda X: gpuclust.silhouette_score(X, labels), generate("noise", 3000, 8))
    assert counts.waits <= 4  # for the range of the columns, the sizes of two sides, and the result
    assert counts.launches < 50


@pytest.mark.parametrize("method", ["single", "weighted", "average", "ward"])
def test_a_tree_takes_a_few_rounds(count, method):
    counts = count(lambda X: gpuclust.linkage(X, method), generate("noise", 3500, 8))
    assert counts.waits <= 40
    assert counts.calls <= 500
