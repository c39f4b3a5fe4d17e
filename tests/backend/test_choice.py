import sys
import types
import warnings

import numpy as np
import pytest

import gpuclust
from gpuclust.backend import choice, cuda, fallbacks
from gpuclust.backend.threads import thread_count
from tests.conftest import forget_devices

X = np.arange(12.0).reshape(6, 2)


@pytest.fixture(params=["absent", "broken"])
def no_gpu(request, monkeypatch):
    def fail(*args, **options):
        raise OSError("driver too old")

    broken = request.param == "broken"
    monkeypatch.setitem(
        sys.modules,
        "cupy",
        types.SimpleNamespace(__version__="14.2.0", ones=fail) if broken else None,
    )
    monkeypatch.delenv("GPUCLUST_BACKEND", raising=False)
    forget_devices()
    yield "driver too old" if broken else "CuPy is not installed"
    forget_devices()


def test_without_a_gpu_auto_runs_on_numpy_and_says_why(no_gpu, monkeypatch, capsys):
    monkeypatch.setenv("GPUCLUST_GPU_FROM", "0")
    monkeypatch.setattr(fallbacks, "_recorded", {})
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert gpuclust.pdist(X)[0] == gpuclust.pdist(X)[0] == 8**0.5
    # Only someone who has installed CuPy is told that the GPU goes unused.
    assert len(caught) == (0 if no_gpu == cuda.NOT_INSTALLED else 1)
    gpuclust.show_config()
    shown = capsys.readouterr().out
    assert "auto: numpy, because" in shown
    assert no_gpu in shown


def test_without_a_gpu_cupy_says_what_to_do(no_gpu):
    with pytest.raises(RuntimeError, match=f"{no_gpu}.*cuda12.*backend='numpy'"):
        gpuclust.pdist(X, backend="cupy")


def test_auto_follows_the_input_and_the_size_of_the_job(fake_cupy, monkeypatch):
    def chosen(array, work, backend="auto"):
        with choice.running_on(backend, array, work) as xp:
            return xp

    monkeypatch.delenv("GPUCLUST_BACKEND", raising=False)
    assert chosen(X, 1) is np
    assert chosen(X, 1e15) is chosen(fake_cupy.asarray(X), 1) is fake_cupy
    monkeypatch.setenv("GPUCLUST_BACKEND", "cupy")
    assert chosen(X, 1) is fake_cupy
    with gpuclust.config(backend="numpy"):
        assert chosen(X, 1e15) is np
        assert chosen(X, 1, "cupy") is fake_cupy


def test_auto_counts_starting_cuda_and_compiling(fake_cupy, monkeypatch, tmp_path):
    def goes_to_gpu(cpu_seconds):
        with choice.running_on("auto", X, choice.GPU_WORK + 1e10 * cpu_seconds) as xp:
            return xp is fake_cupy

    monkeypatch.delenv("GPUCLUST_BACKEND", raising=False)
    monkeypatch.delenv("GPUCLUST_GPU_FROM", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    assert not goes_to_gpu(9)
    assert not cuda.has_probed()
    assert goes_to_gpu(11)
    assert goes_to_gpu(9)  # CUDA has started now
    assert not goes_to_gpu(7)
    cuda.kernel_cache().mkdir()
    (cuda.kernel_cache() / "kernel.zip").touch()
    assert goes_to_gpu(0)
    forget_devices()
    assert not goes_to_gpu(1)
    monkeypatch.setenv("GPUCLUST_GPU_FROM", str(choice.GPU_WORK))
    assert goes_to_gpu(0)


def test_device_input_can_be_computed_on_the_host(fake_cupy):
    found = gpuclust.pdist(fake_cupy.asarray(X), backend="numpy")
    assert found.get()[0] == 8**0.5


def test_a_forked_child_does_not_use_its_parents_gpu(fake_cupy, monkeypatch):
    assert cuda.probe().cupy is fake_cupy
    monkeypatch.setattr(cuda.os, "getpid", lambda: -1)
    assert cuda.probe().cupy is None
    assert "fork" in cuda.probe().detail


def test_threads_follow_the_environment_unless_configured(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    with gpuclust.config(threads=7):
        assert thread_count() == 7
    assert thread_count() == 1


@pytest.mark.parametrize("setting", [{"threads": 0}, {"kernels": "fast"}, {"memory_limit": "1GB"}])
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))), gpuclust.config(**setting):
        pass


def test_a_cupy_without_64_bit_atomics_is_not_used(fake_cupy, monkeypatch):
    monkeypatch.setattr(fake_cupy, "__version__", "14.0.1")
    with pytest.raises(RuntimeError, match=r"14\.0\.1 is older than 14\.1"):
        gpuclust.pdist([[0.0], [1.0]], backend="cupy")
