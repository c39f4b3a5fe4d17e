"""What a whole tree asks of a GPU: few calls, few waits, and few kernels of CuPy's to compile."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gpuclust import linkage
from gpuclust.bench.families import generate

# The kernels of a round that would take longest to emulate. Other tests run them.
ALSO_HOSTED = ("centroid_costs", "read_shortlist", "take_points", "cheapest_in_rows")


@pytest.fixture
def counted(softgpu, gpu):
    """Gives the tree of some rows that are on the device, and the counts of building it."""

    def counted(X, method):
        rows = gpu.asarray(X)
        gpu.get_default_memory_pool().free_all_blocks()
        with softgpu.hosted(*ALSO_HOSTED), softgpu.counting() as counts:
            Z = linkage(rows, method, backend="cupy")
        return Z, counts

    return counted


@pytest.mark.slow
def test_ward_of_100_000_rows(counted):
    X = generate("blobs", 100_000, 32)
    Z, counts = counted(X, "ward")
    assert counts.calls <= 2000
    assert counts.waits <= 160
    assert_allclose((Z[:, 2] ** 2).sum() / 2, len(X) * X.var(axis=0).sum(), rtol=1e-12)


@pytest.mark.slow
def test_average_linkage_of_50_000_rows(counted):
    """On a card of 4 GB, which must search for longer than a larger one before a matrix fits."""
    Z, counts = counted(generate("blobs", 50_000, 32), "average")
    assert counts.calls <= 1500
    assert counts.waits <= 130
    assert Z[-1, 3] == 50_000


def test_a_spanning_tree_takes_a_few_rounds(counted):
    _, counts = counted(generate("noise", 8000, 8), "single")
    assert counts.calls <= 250
    assert counts.waits <= 30


@pytest.mark.parametrize("method", ["single", "complete", "average", "weighted", "ward"])
def test_no_route_calls_what_cupy_compiles_for_seconds_or_runs_in_much_memory(counted, method):
    X = generate("blobs", 3200, 12)
    X[-50:] = X[:50]
    Z, counts = counted(X, method)
    assert_allclose(np.sort(Z[:, 2]), linkage(X, method, backend="numpy")[:, 2], rtol=1e-12)
    costly = ("cupy_cub_", "histogram", "bincount", "partition")
    assert not [name for name in counts.by_kernel if any(part in name for part in costly)]
