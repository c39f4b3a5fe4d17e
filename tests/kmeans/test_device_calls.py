"""What a fit asks of a GPU: calls, waits, transfers and memory, counted on the software device."""

from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpuclust
from gpuclust import KMeans
from gpuclust.bench.families import generate
from gpuclust.data import sources
from gpuclust.distance import unit
from gpuclust.formulas.convergence import RUNNING, STOPPED, Progress
from gpuclust.kmeans import lloyd, refine

OF_ALL_ROWS = ("own_distances", "second_nearest", "sum_by_label", "argmax_by_label", "draw_rows")


@pytest.fixture
def counting(softgpu):
    """Counts a job, while the CPU computes what the kernels over all rows would."""

    @contextmanager
    def count():
        with softgpu.hosted(*OF_ALL_ROWS), softgpu.counting() as counts:
            yield counts

    return count


def test_a_hundred_iterations_take_two_calls_and_a_quarter_of_a_wait_each(gpu, counting):
    """The seeds, the checks of the input and the results are counted too."""
    X = gpu.asarray(generate("noise", 1_000_000, 64, "float32"))
    seeds = X[:64].get()
    KMeans(64, init=seeds, max_iter=8).fit(X[:2000])  # a process checks its first graph
    with counting() as counts:
        model = KMeans(64, init=seeds, max_iter=100).fit(X)
    assert model.n_iter_ == 100
    print(counts.calls, counts.waits)
    assert counts.calls <= 2 * 100
    assert counts.waits <= 100 / 4


def test_a_default_fit_takes_a_thousand_calls_and_sixty_waits(gpu, counting):
    X = generate("blobs", 1_000_000, 64, "float32", groups=64)
    on_device = gpu.asarray(X)
    with counting():  # a process checks its first graph of each kind
        KMeans(64, random_state=0).fit(on_device[:400_000])
    with counting() as counts:
        model = KMeans(64, random_state=0).fit(on_device)
    assert counts.calls <= 1000
    assert counts.waits <= 60
    assert counts.downloaded < X.nbytes / 1000
    assert_array_equal(model.labels_.get(), KMeans(64, random_state=0).fit(X).labels_)


def test_seeding_never_waits_for_a_seed(gpu, counting):
    X = gpu.asarray(generate("blobs", 5000, 8))
    with counting() as few:
        gpuclust.kmeans_plusplus(X, 2)
    with counting() as many:
        gpuclust.kmeans_plusplus(X, 52)
    assert few.waits == many.waits <= 3
    assert many.calls - few.calls <= 50 * 20


def test_many_restarts_take_the_calls_of_one(gpu, counting):
    def fit(restarts):
        with counting() as counts:
            KMeans(8, n_init=restarts, max_iter=10, algorithm="lloyd", random_state=0).fit(X)
        return counts

    X = gpu.asarray(generate("noise", 5000, 8))
    fit(1)
    one, many = fit(1), fit(32)
    assert many.waits == one.waits <= 16
    assert many.calls <= one.calls + 8


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_no_row_leaves_the_device_in_a_large_default_fit(gpu, counting, monkeypatch, metric):
    monkeypatch.setattr(refine, "SMALL_WORK", 1)
    X = gpu.asarray(generate("blobs", 50_000, 8))
    model = KMeans(12, metric=metric, random_state=0)
    with counting():  # checking a graph brings its labels to the host
        model.fit(X)
    with counting() as counts:
        model.fit(X)
    assert counts.downloaded < refine.SAMPLE_ROWS


def test_the_fits_of_choose_k_share_their_waits(gpu, counting):
    X = gpu.asarray(generate("blobs", 60_000, 4, groups=4))
    with counting() as counts:
        assert gpuclust.choose_k(X, range(1, 7)).best_k == 4
    assert counts.waits <= 200


@pytest.mark.parametrize("algorithm", ["auto", "lloyd"])
def test_a_cosine_fit_needs_little_more_memory_than_its_rows(softgpu, gpu, monkeypatch, algorithm):
    """No kernel runs at this size, so what the host would read from them is made up."""

    def two_iterations(run, measure):
        ended = run._queued > 2
        progress = Progress(STOPPED if ended else RUNNING, run._queued, 1, 0, 0, 0, 2)
        return Progress(*np.array(progress, "float64")[:, None]), None

    typical = generate("noise", 2000, 768, "float32")
    extents = {
        np.dtype("float16"): sources.extent_of(typical),
        np.dtype("float64"): sources.extent_of(unit.unit_rows(typical, None)),
    }
    monkeypatch.setattr(sources, "extent_of", lambda X, *place: extents[X.dtype])
    monkeypatch.setattr(unit, "any_true", lambda mask: False)
    monkeypatch.setattr(lloyd.Lloyd, "_read", two_iterations)
    init = "random" if algorithm == "lloyd" else "k-means++"
    model = KMeans(10_000, metric="cosine", init=init, n_init=1, algorithm=algorithm)
    pool = gpu.get_default_memory_pool()
    pool.free_all_blocks()
    with softgpu.dry(memory=80 << 30), softgpu.counting() as counts:
        X = gpu.empty((20_000_000, 768), "float16")
        model.fit(X)
    share = counts.peak_bytes / X.nbytes
    print("SHARE", share, counts.calls)
    del X, model
    pool.free_all_blocks()
    assert 1 < share <= 1.2
