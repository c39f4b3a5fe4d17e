"""No source holds a result for each block, and no public call pins a copy of its input."""

import weakref

import numpy as np
import pytest

import gpuclust
from gpuclust.data.opening import opened
from gpuclust.data.sources import ArraySource


def most_results_held(source):
    """Sum a step over a source. Gives the number of results, and the most that were ever alive."""

    def step(block):
        result = block.xp.ones(3)
        made.append(weakref.ref(result))
        alive.append(sum(reference() is not None for reference in made))
        return result

    made = []
    alive = []
    assert source.sum(step).tolist() == [len(made)] * 3
    return len(made), max(alive)


@pytest.mark.parametrize("dtype", ["float64", "int8"], ids=["as stored", "converted"])
@pytest.mark.parametrize("kind", ["array", "files"])
def test_results_are_added_up_as_they_arrive(kind, dtype, tmp_path):
    X = np.ones((3000, 8), dtype)
    with gpuclust.config(memory_limit=10_000):
        if kind == "array":
            source = ArraySource(X, cuts=range(100, 3000, 100))
            results, held = most_results_held(source.in_slabs() if dtype == "int8" else source)
        else:
            np.save(tmp_path / "a.npy", X[:1000])
            np.save(tmp_path / "b.npy", X[1000:])
            with opened(tmp_path, None, "numpy", 1) as (source, _):
                results, held = most_results_held(source)
    assert results > 20
    assert held <= 3  # the total so far, and the last two


def test_a_stream_to_a_small_gpu_adds_results_up_as_they_arrive(softgpu, monkeypatch):
    X = np.ones((40_000, 16), "float32")
    monkeypatch.setattr("gpuclust.backend.memory.free", lambda xp: X.nbytes // 2)
    with opened(X, None, "cupy", 1) as (source, _):
        assert not source.resident
        results, held = most_results_held(source)
    assert results > 20
    assert held <= 3


LARGE_UPLOADS = {
    "predict": lambda X: fitted(X).set_params(backend="cupy").predict(X),
    "cdist": lambda X: gpuclust.cdist(X, X[:1], backend="cupy"),
    "nearest": lambda X: gpuclust.nearest(X[:1], X, backend="cupy")[1],
    "scores": lambda X: gpuclust.sum_of_squares(X, np.arange(len(X)) % 2, backend="cupy")[0],
}


def fitted(X):
    return gpuclust.KMeans(2, init=X[:2], max_iter=1, backend="numpy").fit(X[:50])


@pytest.mark.slow
@pytest.mark.parametrize("name", LARGE_UPLOADS)
def test_a_public_call_pins_no_copy_of_its_input(softgpu, gpu, rng, name):
    X = rng.random((50_000, 64), "float32")
    gpu.get_default_pinned_memory_pool().free_all_blocks()
    with softgpu.hosted(), softgpu.counting() as counts:
        LARGE_UPLOADS[name](X)
    assert counts.uploaded >= X.nbytes
    assert counts.pinned < X.nbytes / 4
