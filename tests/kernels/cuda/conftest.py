import os
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from multiprocessing import get_context

import pytest

from tests.kernels.cuda import interpreter

if find_spec("triton") is None and (sys.platform != "linux" or os.environ.get("CI") != "true"):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(scope="session")
def interpreted():
    """Calls a function of `interpreter` in the process where Triton interprets."""
    with ProcessPoolExecutor(1, get_context("spawn"), interpreter.start) as pool:
        yield lambda function, *args: pool.submit(function, *args).result()


@pytest.fixture
def gpu(monkeypatch):
    """Real CuPy on a real card, with torch blocked."""
    from gpuclust.backend import cuda

    monkeypatch.setitem(sys.modules, "torch", None)
    found = cuda._probe.__wrapped__()  # not the remembered answer, which may be the stand-in
    if found.cupy is None:
        pytest.skip(found.detail)
    monkeypatch.setattr(cuda, "probe", lambda: found)
    return found.cupy


@pytest.fixture(params=["interpreted", "gpu"])
def run(request):
    """Calls a function of `interpreter`: interpreted, or compiled on a real card."""
    where = request.getfixturevalue(request.param)
    return where if request.param == "interpreted" else lambda function, *args: function(*args)
