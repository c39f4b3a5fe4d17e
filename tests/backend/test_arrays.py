"""PyTorch and JAX arrays: real ones on the CPU, if installed, and any kind on the stand-in."""

import sys
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpuclust
from gpuclust import kernels
from gpuclust.backend import arrays, memory
from gpuclust.backend.arrays import all_true, any_true, as_array, like, move
from gpuclust.kernels import dispatch
from gpuclust.kernels.dispatch import dispatched

X = np.random.default_rng(0).integers(64, size=(50, 3)).astype("float32")  # exact in bfloat16


@pytest.fixture(params=["torch", "jax.numpy"])
def library(request):
    return pytest.importorskip(request.param)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_results_are_the_same_and_of_the_callers_kind(library, dtype):
    given = library.asarray(X, dtype=getattr(library, dtype))
    if library.__name__ == "torch":
        given.requires_grad_()

    def results(rows):
        model = gpuclust.KMeans(3, init=rows[:3]).fit(rows)
        fitted = model.labels_, model.cluster_centers_, model.predict(rows), model.transform(rows)
        return *fitted, gpuclust.cdist(rows, rows[::2]), *gpuclust.nearest(rows, k=2)

    for found, expected in zip(results(given), results(X), strict=True):
        assert type(found) is type(given)
        assert_array_equal(np.asarray(found), expected)
    assert_array_equal(gpuclust.linkage(given), gpuclust.linkage(X), strict=True)


def test_a_tensor_is_read_in_place():
    tensor = pytest.importorskip("torch").tensor(X, requires_grad=True)
    assert as_array(tensor).ctypes.data == tensor.data_ptr()


@pytest.mark.filterwarnings("ignore::gpuclust.backend.fallbacks.FallbackWarning")  # an old card
def test_another_librarys_gpu_array_is_read_in_place(fake_cupy):
    rows = fake_cupy.asarray(X.astype(ml_dtypes.bfloat16))

    class Foreign:
        shape, __dlpack__, __dlpack_device__ = rows.shape, rows.__dlpack__, rows.__dlpack_device__

    assert as_array(Foreign()).data.ptr == rows.data.ptr
    assert_array_equal(
        gpuclust.pdist(Foreign()).get(), gpuclust.pdist(X, backend="cupy"), strict=True
    )
    found, expected = (gpuclust.KMeans(3, init=X[:3]).fit(given) for given in (Foreign(), X))
    assert_array_equal(found.cluster_centers_.get(), expected.cluster_centers_, strict=True)


def test_running_out_of_gpu_memory_shrinks_the_tiles(fake_cupy, monkeypatch):
    tiles = []

    monkeypatch.setattr(dispatch, "CONTRACT", dict(dispatch.CONTRACT))

    @dispatched
    def kernel(rows):
        tiles.append(memory.tile_items(fake_cupy, 1, 1 << 40))
        if tiles[-1] > 10 << 20:
            raise fake_cupy.cuda.memory.OutOfMemoryError
        return kernels.column_statistics(rows)

    assert_array_equal(kernel(fake_cupy.asarray(X)).get(), kernels.column_statistics(X))
    assert tiles == [512 << 20, 64 << 20, 4 << 20]


def test_a_merge_that_runs_out_of_gpu_memory_is_not_made_twice(fake_cupy, monkeypatch):
    def join_some(*_):
        calls.append(1)
        raise fake_cupy.cuda.memory.OutOfMemoryError

    calls = []
    family = dispatch.Family({"join_centroids": join_some}, "")
    monkeypatch.setattr(dispatch, "tuned_kernels", lambda on_gpu: family)
    with pytest.raises(MemoryError):
        kernels.join_centroids(fake_cupy.asarray(X), None, None, None)
    assert len(calls) == 1


def test_a_bad_threshold_is_named(monkeypatch):
    monkeypatch.delenv("GPUCLUST_BACKEND", raising=False)
    monkeypatch.setenv("GPUCLUST_GPU_FROM", "large")
    with pytest.raises(ValueError, match=r"GPUCLUST_GPU_FROM.*'large'"):
        gpuclust.pdist(X)


@pytest.mark.parametrize(
    "job",
    [
        lambda rows: gpuclust.KMeans(3, algorithm="lloyd", n_init=2, random_state=0).fit(rows),
        gpuclust.pairwise_distances,
        gpuclust.KMeans(3, algorithm="lloyd").fit_transform,
        gpuclust.nearest,
        gpuclust.linkage,
    ],
)
def test_host_rows_are_uploaded_once(fake_cupy, monkeypatch, job):
    sizes, upload = [], fake_cupy.array

    def recorded(given, *args):
        if isinstance(given, np.ndarray):
            sizes.append(given.size)
        return upload(given, *args)

    monkeypatch.setattr(fake_cupy, "array", recorded)
    with gpuclust.config(backend="cupy"):
        job(X)
    assert [size for size in sizes if size >= X.size] == [X.size]


def test_work_goes_on_the_stream_that_pytorch_is_using(fake_cupy, monkeypatch):
    rows, seen, column_statistics = fake_cupy.asarray(X), [], kernels.column_statistics

    class Tensor:
        __module__, device, dtype, shape = "torch", "cuda:0", "torch.float32", X.shape
        __dlpack__, __dlpack_device__ = rows.__dlpack__, rows.__dlpack_device__

        def detach(self):
            return self

    def recorded(given):
        seen.append(fake_cupy.cuda.get_current_stream().ptr)
        return column_statistics(given)

    streams = SimpleNamespace(current_stream={"cuda:0": SimpleNamespace(cuda_stream=77)}.get)
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=streams, from_dlpack=str))
    monkeypatch.setattr(kernels, "column_statistics", recorded)
    gpuclust.pdist(Tensor())
    gpuclust.linkage(y=Tensor())
    gpuclust.pdist(rows)
    assert seen == [77, 77, 0]


def test_any_and_all(engine):
    mask = engine.asarray(np.arange(12).reshape(3, 4) == 7)
    parts = mask, mask[:, 3], mask[:, :3], mask[:0], mask[1, 3]
    assert [any_true(part) for part in parts] == [True, True, False, False, True]
    assert [all_true(part) for part in parts] == [False, False, False, True, True]


@pytest.mark.parametrize("dtype", ["float32", ">f8", ml_dtypes.bfloat16])
def test_uploads_by_slabs_keep_the_values_of_any_layout(gpu, monkeypatch, dtype):
    monkeypatch.setattr(arrays, "_MOST_PINNED", 0)
    monkeypatch.setattr(arrays, "_UPLOAD_SLAB", 100)
    rows = X.astype(dtype)
    for given in (rows, rows.T, rows[::-2, 1:], rows[:, 0]):
        uploaded = move(given, gpu)
        assert uploaded.flags.c_contiguous
        assert_array_equal(uploaded.get(), given.astype(given.dtype.newbyteorder("=")), strict=True)


def test_a_large_upload_pins_no_copy(softgpu, gpu):
    rows = np.arange(5_000_000.0).reshape(-1, 5)
    gpu.get_default_pinned_memory_pool().free_all_blocks()
    with softgpu.counting() as counts:
        uploaded = move(rows, gpu)
        handed_back = like(rows, uploaded)
        assert_array_equal(handed_back.get(), rows)
    assert (counts.uploaded, counts.pinned) == (2 * rows.nbytes, 0)
