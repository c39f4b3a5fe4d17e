"""Tests of the software device itself. Each of its checks is shown a fault that it must report."""

import re
from contextlib import contextmanager
from importlib.util import find_spec

import pytest

if find_spec("triton") is None:
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture
def faults(softgpu):
    """`with faults(pattern):` expects a call to raise, and the device to list why."""

    @contextmanager
    def expect(pattern):
        with pytest.raises(RuntimeError, match=pattern):
            yield
        (listed,) = softgpu.take_faults()
        assert re.search(pattern, listed)

    return expect


@pytest.fixture
def unpooled(gpu):
    """CuPy, with each array in an allocation of its own exact size."""
    with gpu.cuda.using_allocator(None):
        yield gpu
