import os
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from multiprocessing import get_context

import pytest

from gpuclust.backend import cuda
from tests.kernels.cuda import interpreter

if find_spec("triton") is None and (sys.platform != "linux" or os.environ.get("CI") != "true"):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(scope="session")
def interpreted():
    """Calls a function of `runs` in the process where Triton interprets."""
    with ProcessPoolExecutor(1, get_context("spawn"), interpreter.start) as pool:
        yield lambda function, *args: pool.submit(function, *args).result()


@pytest.fixture
def gpu():
    """Real CuPy on a real card."""
    found = cuda.probe()
    if found.cupy is None:
        assert os.environ.get("GPUCLUST_BACKEND") != "cupy", found.detail
        pytest.skip(found.detail)
    return found.cupy


@pytest.fixture(params=["interpreted", "gpu"])
def run(request):
    """Calls a function of `runs`: interpreted, or compiled on a real card."""
    where = request.getfixturevalue(request.param)
    return where if request.param == "interpreted" else lambda function, *args: function(*args)
