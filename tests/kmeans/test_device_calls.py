"""What a fit asks of a GPU: calls, waits, transfers and memory, counted on the software device."""

from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpuclust
from gpuclust import KMeans, kernels
from gpuclust.bench.families import generate
from gpuclust.data import sources
from gpuclust.distance import unit
from gpuclust.formulas.convergence import RUNNING, STOPPED, Progress
from gpuclust.kmeans import compiled, lloyd, refine, reviving, sample, zero_rows

OF_ALL_ROWS = ("own_distances", "second_nearest", "sum_by_label", "argmax_by_label", "draw_rows")
EMBEDDINGS = 20_000_000, 768
INPUT_BYTES = 2 * EMBEDDINGS[0] * EMBEDDINGS[1]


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
    on_cpu = KMeans(64, random_state=0, backend="numpy").fit(X)
    assert_array_equal(model.labels_.get(), on_cpu.labels_)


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
    monkeypatch.setattr(compiled, "SMALL_WORK", 1)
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


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@pytest.mark.parametrize("card_bytes", [80 << 30, int(1.2 * INPUT_BYTES)], ids=["ample", "tight"])
def test_a_cosine_fit_needs_little_more_memory_than_its_rows(softgpu, gpu, monkeypatch, card_bytes):
    """No kernel runs at this size, so what the host would read from them is made up."""

    def two_iterations(run, measure):
        ended = run._queued > 2
        progress = Progress(STOPPED if ended else RUNNING, run._queued, 1, 0, 0, 0, 2)
        return Progress(*np.outer(progress, np.ones(len(run.batch.sizes)))), None

    def ones_like(array):
        return np.ones(array.shape, array.dtype)

    typical = generate("noise", 2000, 768, "float32")
    extents = {
        np.dtype("float16"): sources.extent_of(typical),
        np.dtype("float64"): sources.extent_of(unit.unit_rows(typical, None)),
    }
    monkeypatch.setattr(sources, "extent_of", lambda X, *place: extents[X.dtype])
    monkeypatch.setattr(zero_rows, "any_true", lambda mask: False)
    monkeypatch.setattr(lloyd.Lloyd, "_read", two_iterations)
    monkeypatch.setattr(lloyd, "to_host", ones_like)
    monkeypatch.setattr(reviving, "all_to_host", lambda *vectors: list(map(ones_like, vectors)))
    monkeypatch.setattr(refine, "resampled", lambda *_: None)
    monkeypatch.setattr(sample, "nearest_rows", kernels.best_columns)
    pool = gpu.get_default_memory_pool()
    peak = 0

    def allocate(nbytes):
        nonlocal peak
        pointer = pool.malloc(nbytes)
        peak = max(peak, pool.used_bytes())
        return pointer

    with softgpu.dry(memory=card_bytes), gpu.cuda.using_allocator(allocate):
        KMeans(10_000, metric="cosine", random_state=0).fit(gpu.empty(EMBEDDINGS, "float16"))
    pool.free_all_blocks()
    assert INPUT_BYTES < peak <= 1.2 * INPUT_BYTES
