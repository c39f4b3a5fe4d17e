"""The kernels compile without a GPU, and the launcher passes what the compiled code declares."""

import os
import re

import numpy as np
import pytest
import triton

from gpuclust.formulas.rounding import Frame
from gpuclust.kernels import cuda
from gpuclust.kernels.cuda import launch
from tests.kernels.cuda import recorder
from tests.standin import cupy

SHAPES = [(3, "float64"), (32, "float32"), (64, "float64"), (131, "float64"), (768, "float32")]
LEAST_SHARED_MEMORY = 99 << 10  # a program's limit at compute capabilities 8.6, 8.9 and 12.0


def label(d=3, dtype="float64", skip=0):
    X = cupy.zeros((300, d), dtype)[skip:]
    cuda.nearest_centre(X, cupy.zeros((2, 70, d)), Frame(cupy.zeros(d), 1.0))


def declared(call):
    """The PTX types of a launched kernel's parameters."""
    entry = re.search(rf"\.entry {call.name}\((.*?)\)", call.compiled.asm["ptx"], re.DOTALL)
    return [
        "pointer" if ".ptr" in parameter else re.search(r"\.param \.(\w+)", parameter).group(1)
        for parameter in entry.group(1).split(",")
    ]


def passed(arg):
    if isinstance(arg, cupy.ndarray) or (isinstance(arg, np.uint64) and arg == 0):
        return "pointer"
    return {np.int32: "u32", np.int64: "u64", np.float32: "f32", np.float64: "f64"}[type(arg)]


@pytest.fixture
def launches(monkeypatch):
    return recorder.install(monkeypatch, 90)


@pytest.mark.parametrize(("d", "dtype"), SHAPES)
@pytest.mark.parametrize(("capability", "tensor_cores"), [(80, "HMMA"), (90, "HGMMA")])
def test_compiled_code_and_its_launch(monkeypatch, tmp_path, capability, tensor_cores, d, dtype):
    launches = recorder.install(monkeypatch, capability)
    label(d, dtype)
    assert [call.name for call in launches] == ["_prepare", "_screen", "_settle"]
    for call in launches:
        code, usage = recorder.disassemble(call.compiled, tmp_path)
        ptx = call.compiled.asm["ptx"]
        assert f"sm_{capability}" in code
        assert (tensor_cores in code) == (call.name == "_screen")
        assert usage["STACK"] == usage["LOCAL"] == 0
        assert "DFMA" not in code
        assert not re.search(r"fma\.\w+\.f64", ptx)
        assert [passed(arg) for arg in call.args] == declared(call)
        assert call.block == (int(re.search(r"\.reqntid (\d+)", ptx).group(1)),)
        assert call.shared == call.compiled.metadata.shared <= LEAST_SHARED_MEMORY
        assert call.attributes == ({8: call.shared} if call.shared > 48 << 10 else {})


def test_launches_on_the_current_stream_of_the_arrays_device_without_waiting(launches):
    cupy.counts.reset()
    label()
    assert [(call.stream, call.device) for call in launches] == [(None, cupy.cuda.Device())] * 3
    assert cupy.counts == type(cupy.counts)(uploads=0, downloads=0, synchronisations=0)


def test_a_kernel_is_loaded_once_for_all_sizes(launches):
    label(skip=0)
    label(skip=2)
    assert all(a.compiled is b.compiled for a, b in zip(launches[:3], launches[3:], strict=True))


def test_alignment_is_promised_only_where_it_holds(launches):
    label(skip=0)
    label(skip=1)
    screens = [call.compiled.asm["ttir"] for call in launches if call.name == "_screen"]
    hinted = [bool(re.search(r"%X: !tt.ptr<f64> \{tt.divisibility", code)) for code in screens]
    assert hinted == [True, False]


def test_compiles_without_a_usable_home_folder(launches, monkeypatch, tmp_path):
    (tmp_path / "file").touch()  # even root cannot make a folder inside a file
    monkeypatch.delenv("TRITON_CACHE_DIR", raising=False)
    monkeypatch.setenv("TRITON_HOME", str(tmp_path / "file"))
    label()
    assert len(launches) == 3
    assert triton.knobs.cache.dir.startswith(str(tmp_path))
    assert "TRITON_CACHE_DIR" not in os.environ


def test_unexpected_parameters_are_refused(launches, monkeypatch):
    monkeypatch.setattr(launch, "_SCRATCH", launch._SCRATCH[:1])
    with pytest.raises(RuntimeError, match="does not pass"):
        label()
    assert launches == []


def test_the_check_notices_wrong_labels(launches):
    with pytest.raises(RuntimeError, match="labels wrong"):
        cuda.check()  # the recorder runs nothing


def test_the_check_refuses_a_card_where_triton_has_no_tensor_cores(monkeypatch):
    recorder.install(monkeypatch, 75)
    with pytest.raises(RuntimeError, match=r"this card has 7\.5"):
        cuda.check()


def test_cupy_has_what_the_recorder_replaces():
    real = pytest.importorskip("cupy", exc_type=ImportError).cuda
    assert real.driver.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES == 8
    assert "(intptr_t f, int attribute, int value)" in real.driver.funcSetAttribute.__doc__
    assert "load(self, bytes cubin)" in real.Module.load.__doc__
    assert "get_function(self, name)" in real.Module.get_function.__doc__
    assert hasattr(real.Function, "ptr")
