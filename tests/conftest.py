import os
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import gpuclust
from gpuclust.backend import cuda
from gpuclust.kernels import dispatch
from tests.standin import cupy as stand_in

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None,
    suppress_health_check=list(HealthCheck),
)  # fmt: skip
settings.load_profile("seeded")


def forget_devices():
    cuda._probe.cache_clear()
    dispatch._load.cache_clear()


@pytest.fixture
def fake_cupy(monkeypatch):
    """The strict stand-in, in place of CuPy."""
    monkeypatch.setitem(sys.modules, "cupy", stand_in)
    forget_devices()
    yield stand_in
    forget_devices()


@pytest.fixture(params=["tuned", "portable", "stand-in", "gpu"])
def engine(request):
    """Run the test on each backend and kernel family. Gives the array module."""
    name, xp = request.param, np
    if name == "stand-in":
        xp = request.getfixturevalue("fake_cupy")
    elif name == "gpu":
        xp = cuda.probe().cupy
        if xp is None:
            assert os.environ.get("GPUCLUST_BACKEND") != "cupy", cuda.probe().detail
            pytest.skip(cuda.probe().detail)
    kernels = "tuned" if name in ("tuned", "gpu") else "portable"
    with gpuclust.config(backend="numpy" if xp is np else "cupy", kernels=kernels):
        if kernels == "tuned":
            found, reason = dispatch.tuned_kernels(on_gpu=xp is not np)
            assert found, f"the tuned kernels fell back: {reason}"
        yield xp
        assert name != "gpu" or not dispatch.fallbacks()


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
    config.addinivalue_line("markers", "card: needs a real GPU")
    if os.environ.get("GPUCLUST_TEST_UNPOOLED"):  # a pool hides overruns from compute-sanitizer
        cuda.require_cupy().cuda.set_allocator(None)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        chosen = item.callspec.params if hasattr(item, "callspec") else {}
        if "gpu" in (*item.fixturenames, chosen.get("engine"), chosen.get("run")):
            item.add_marker("card")
