"""Streams, PyTorch and large inputs. Some of these need a real card, and skip without one."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gpuclust
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.cuda import centres as cuda
from gpuclust.kernels.portable import centres as portable


def test_the_kernels_run_without_torch(gpu):
    script = """
import sys, numpy, gpuclust
from gpuclust.kernels import dispatch
gpuclust.nearest(numpy.eye(40), backend="cupy")
assert dispatch.tuned_kernels(on_gpu=True)[0] and not dispatch.fallbacks()
assert "torch" not in sys.modules
"""
    if "tests.softgpu" in sys.modules:
        script = "import tests.softgpu" + script
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[3])


def test_torch_tensors_go_in_and_out_on_a_side_stream(gpu):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this torch has no CUDA")
    with torch.cuda.stream(torch.cuda.Stream()):
        X = torch.randn(200_000, 64, device="cuda", requires_grad=True).bfloat16()
        model = gpuclust.KMeans(9, init=X[:9], max_iter=3).fit(X)
        labels = model.labels_.cpu()
    assert model.labels_.device == X.device
    assert torch.equal(labels, gpuclust.KMeans(9, init=X[:9], max_iter=3).fit(X.cpu()).labels_)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("d", "k"), [(2, 1000), (32, 100), (64, 64), (131, 300), (768, 70)])
def test_many_close_calls(gpu, d, k, dtype):
    random = np.random.default_rng(0)
    centres = random.random((2, k, d))
    a, b = centres[0, random.integers(k, size=(2, 20_000))]
    X = ((a + b) / 2 + (a - b) * np.logspace(0, -9, len(a))[:, None] / 2).astype(dtype)
    found = cuda.nearest_centre(gpu.asarray(X), gpu.asarray(centres), Frame(gpu.zeros(d), 1.0))
    expected = portable.nearest_centre(X, centres, Frame(np.zeros(d), 1.0))
    np.testing.assert_array_equal(found.get(), expected)


def test_runs_on_the_callers_stream_without_waiting(gpu):
    """A capture records only its own stream, and fails at any wait for the device."""
    X, centres = gpu.zeros((1000, 1)), gpu.asarray([[[0.0], [1.0]]])
    frame = Frame(gpu.zeros(1), 1.0)
    gpu.cuda.Device().synchronize()
    with gpu.cuda.Stream(non_blocking=True) as stream:
        cuda.nearest_centre(X, centres, frame)  # loads the kernels and fills the stream's pool
        stream.begin_capture()
        labels = cuda.nearest_centre(X, centres, frame)
        graph = stream.end_capture()
        X.fill(1)
        graph.launch(stream)
        assert labels.get().tolist() == [[1] * 1000]


def test_a_matrix_beyond_32_bit_offsets(gpu):
    n = 47_000
    if gpu.cuda.Device().mem_info[0] < 5 * n * n:
        pytest.skip("needs 11 GB of free GPU memory")
    X = np.random.default_rng(0).random((n, 16), dtype="float32")
    found = gpuclust.pairwise_distances(gpu.asarray(X))[-3:].get()
    np.testing.assert_allclose(found, gpuclust.cdist(X[-3:], X, backend="numpy"), rtol=1e-5)


def test_offsets_beyond_32_bits(gpu):
    n, d = 2**25 + 1000, 64
    if gpu.cuda.Device().mem_info[0] < 5 * n * d:
        pytest.skip("needs 11 GB of free GPU memory")
    X = gpu.zeros((n, d), dtype="float32")
    X[-2], X[-1] = 0.5, 1  # a tie for float64 to settle, then a clear case
    centres = gpu.stack([gpu.zeros(d), gpu.ones(d)])[None]
    labels = cuda.nearest_centre(X, centres, Frame(gpu.zeros(d), 1.0))
    assert gpu.flatnonzero(labels).tolist() == [n - 1]
