"""The kernels compile without a GPU, and the launcher passes what the compiled code declares."""

import re

import numpy as np
import pytest

from gpuclust.kernels import cuda
from tests.kernels.cuda import recorder
from tests.kernels.cuda.calls import calls
from tests.standin import cupy

KERNELS = {kernel.__name__: kernel for kernel in cuda.KERNELS}
LEAST_SHARED_MEMORY = 99 << 10  # a program's limit at compute capabilities 8.6, 8.9 and 12.0
# To learn how many members some groups have, or how many runs there are and which stay unproven.
WAITS = {"group_fill": 2, "group_pairs": 1, "best_nearby": 2}
DECIDING = ("decide", "_pairs", "_search_span", "_search_leaves", "_move_rows", "_merge")


def call(label):
    name, args = calls(cupy)[label]
    KERNELS[name](*args)


def declared(call):
    """The PTX types of a launched kernel's parameters."""
    entry = re.search(rf"\.entry {call.name}\((.*?)\)", call.compiled.ptx, re.DOTALL)
    return [
        "pointer" if ".ptr" in parameter else re.search(r"\.param \.(\w+)", parameter).group(1)
        for parameter in entry.group(1).split(",")
    ]


def passed(arg):
    if isinstance(arg, cupy.ndarray) or arg is None:
        return "pointer"
    return {np.int32: "u32", np.int64: "u64", np.float32: "f32", np.float64: "f64"}[
        np.dtype(type(arg)).type
    ]


@pytest.fixture
def launches(monkeypatch):
    return recorder.install(monkeypatch, 90)


def tensor_cores(label, name, capability):
    if name in ("screen", "decide", "_screen_span"):
        return {("mma" if capability == 80 else "wgmma", "f16")}
    return {("mma", "f64")} if name == "_fill" and "cityblock" not in label else set()


@pytest.mark.parametrize("label", calls(np))
@pytest.mark.parametrize("capability", [80, 90])
def test_compiled_code_and_its_launch(monkeypatch, tmp_path, capability, label):
    launches = recorder.install(monkeypatch, capability)
    call(label)
    assert launches
    for one in launches:
        usage, ptx = recorder.resources(one.compiled, tmp_path), one.compiled.ptx
        assert f".target sm_{capability}" in ptx
        products = re.findall(r"\b(mma|wgmma)\.(?:mma_async\.)?sync\S*\.(f16|f64)\.\2", ptx)
        assert set(products) == tensor_cores(label, one.name, capability)
        assert usage["STACK"] == usage["LOCAL"] == 0
        if one.name in DECIDING and "minkowski" not in label:
            # The assembler may fuse an operation only if it names no rounding.
            assert not re.search(r"\s(fma\.\w+|add|sub|mul)\.f64", ptx)
            assert "add.rn.f64" in ptx or "chebyshev" in label
        assert [passed(arg) for arg in one.args] == declared(one)
        assert one.block == (int(re.search(r"\.reqntid (\d+)", ptx).group(1)),)
        assert one.shared == one.compiled.shared_bytes <= LEAST_SHARED_MEMORY
        assert one.attributes == ({8: one.shared} if one.shared > 48 << 10 else {})


@pytest.mark.parametrize("label", calls(np))
def test_launches_on_the_current_stream_without_waiting(launches, label):
    name, args = calls(cupy)[label]
    cupy.counts.reset()
    KERNELS[name](*args)
    assert {one.stream for one in launches} == {None}
    assert cupy.counts.uploads == 0
    assert cupy.counts.synchronisations == WAITS.get(name, 0)


def test_one_compilation_serves_all_sizes_and_alignments(launches):
    X = cupy.ones((301, 33), "float32")
    KERNELS["column_statistics"](X)
    KERNELS["column_statistics"](X[1:17])
    assert launches[0].compiled is launches[1].compiled
    assert not re.search(r"ld\.global\S*\.v\d", launches[0].compiled.ptx)


def test_an_output_is_never_replaced_by_a_copy(launches):
    with pytest.raises(ValueError, match="C-contiguous"):
        KERNELS["expand"](cupy.ones(3), cupy.ones((3, 3)).T)


def test_cupy_has_what_the_recorder_replaces():
    real = pytest.importorskip("cupy", exc_type=ImportError).cuda
    assert real.driver.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES == 8
    assert "(intptr_t f, int attribute, int value)" in real.driver.funcSetAttribute.__doc__
    assert "load(self, bytes cubin)" in real.Module.load.__doc__
    assert "get_function(self, name)" in real.Module.get_function.__doc__
    assert hasattr(real.Function, "ptr")
