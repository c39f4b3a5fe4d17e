import os
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import gpuclust
from gpuclust.backend import cuda, jobs
from gpuclust.kernels import dispatch
from tests.standin import cupy as stand_in

# Small inputs stand in for large ones, so they must take the same kernels and routes.
# `tests/kernels/test_small_jobs.py` undoes this.
os.environ["GPUCLUST_COMPILE"] = "always"
jobs.SMALL_WORK = -1

collect_ignore = ["softgpu"]  # importing it switches it on

_FALLBACK_WARNING = "gpuclust.backend.fallbacks.FallbackWarning"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None,
    suppress_health_check=list(HealthCheck),
)  # fmt: skip
settings.load_profile("seeded")


def forget_devices():
    cuda._probe.cache_clear()
    dispatch._load.cache_clear()


@pytest.fixture
def interruptible():
    """Make SIGINT raise KeyboardInterrupt. A shell starts its background jobs ignoring it."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.fixture
def fake_cupy(monkeypatch):
    """The strict stand-in, in place of CuPy."""
    monkeypatch.setitem(sys.modules, "cupy", stand_in)
    forget_devices()
    yield stand_in
    forget_devices()


@pytest.fixture
def gpu():
    """Real CuPy, on a card or the software device. A fallback or a fault fails the test."""
    found = cuda.probe()
    software = sys.modules.get("tests.softgpu")
    if found.cupy is None:
        assert not software, found.detail
        assert os.environ.get("GPUCLUST_BACKEND") != "cupy", found.detail
        pytest.skip(found.detail)
    yield found.cupy
    faults = software.take_faults() if software else []
    with gpuclust.config(kernels="tuned"):
        fallbacks = dispatch.fallbacks()
    if fallbacks:
        dispatch._load.cache_clear()  # so that later tests do not fail with this one
    assert not fallbacks
    assert not faults


@pytest.fixture(params=["tuned", "portable", "stand-in", "gpu"])
def engine(request):
    """Run the test on each backend and kernel family. Gives the array module."""
    name = request.param
    xp = np
    if name == "stand-in":
        xp = request.getfixturevalue("fake_cupy")
    elif name == "gpu":
        xp = request.getfixturevalue("gpu")
    kernels = "tuned" if name in ("tuned", "gpu") else "portable"
    with gpuclust.config(backend="numpy" if xp is np else "cupy", kernels=kernels):
        if kernels == "tuned":
            found, reason = dispatch.tuned_kernels(on_gpu=xp is not np)
            assert found, f"the tuned kernels fell back: {reason}"
        yield xp


@pytest.fixture
def softgpu(request):
    """The package `tests.softgpu`, for a test that a card could not run."""
    if "tests.softgpu" not in sys.modules:
        pytest.skip("needs the software device: pytest -p tests.softgpu")
    request.getfixturevalue("gpu")
    return sys.modules["tests.softgpu"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def shared_data():
    """The folder of public data, which is not part of the project."""
    if not os.environ.get("GPUCLUST_TEST_DATA"):
        pytest.skip("GPUCLUST_TEST_DATA is not set")
    return Path(os.environ["GPUCLUST_TEST_DATA"])


def pytest_configure(config):
    config.addinivalue_line("markers", "card: needs a GPU, or `-p tests.softgpu`")
    if os.environ.get("GPUCLUST_TEST_UNPOOLED"):  # a pool hides overruns from compute-sanitizer
        cuda.require_cupy().cuda.set_allocator(None)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        chosen = item.callspec.params if hasattr(item, "callspec") else {}
        if chosen.get("engine") == "gpu" or {"gpu", "softgpu"} & set(item.fixturenames):
            item.add_marker("card")
            item.add_marker(pytest.mark.filterwarnings(f"error::{_FALLBACK_WARNING}"))
