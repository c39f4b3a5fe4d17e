"""Kernels compile without a GPU, to code that the driver loads, and leave Triton as it was."""

import os
import re
import struct

import numpy as np
import pytest
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

from gpuclust.backend.cuda import kernel_cache
from gpuclust.kernels.cuda import compiler
from gpuclust.kernels.cuda.compiler import Parameter, Variant, compile_for
from gpuclust.kernels.cuda.launch import Written, launch


@triton.jit
def _store(out, value, SHIFT: tl.constexpr):
    tl.atomic_add(out, value + SHIFT, sem="relaxed")


def variant(shift=0):
    parameters = Parameter(np.dtype("int64"), True), Parameter(np.dtype("int64"), False)
    return Variant(_store, parameters, {"SHIFT": shift}, warps=1, stages=1, registers=None)


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))


@pytest.fixture
def builds(monkeypatch):
    made = []
    build = compiler._build
    monkeypatch.setattr(compiler, "_build", lambda *args: made.append(args) or build(*args))
    return made


def cuda_of(cubin):
    """The major version of the CUDA that made a cubin."""
    abi = cubin[8]
    if abi == 7:  # the header's `e_version` is that of the toolkit, as in 129
        return struct.unpack_from("<I", cubin, 20)[0] // 10
    return int(re.search(rb"Cuda compilation tools, release (\d+)\.", cubin)[1])


@pytest.mark.parametrize("capability", [70, 75, 80, 89, 90, 100, 120])
def test_a_cuda_12_driver_gets_cuda_12_code(capability):
    compiled = compile_for(capability, 12040, variant())
    assert cuda_of(compiled.cubin) == 12
    assert f".target sm_{capability}" in compiled.ptx


def test_the_users_own_kernels_compile_as_before():
    def users_cubin():
        with triton.knobs.compilation.scope():
            triton.knobs.compilation.always_compile = True
            source = compiler._source(variant())
            options = {"num_warps": 1, "enable_fp_fusion": False}
            return triton.compile(source, GPUTarget("cuda", 90, 32), options).asm["cubin"]

    environment = dict(os.environ)
    for_cuda_12 = compile_for(90, 12040, variant()).cubin
    for_cuda_13 = compile_for(90, 13000, variant()).cubin
    assert os.environ == environment
    assert cuda_of(for_cuda_12) == 12
    assert cuda_of(users_cubin()) == cuda_of(for_cuda_13)


def test_the_cache_is_used_and_may_be_damaged(builds):
    first = compile_for(90, 13000, variant())
    assert compile_for(90, 13000, variant()) == first
    assert len(builds) == 1
    (path,) = kernel_cache().iterdir()
    kept = path.read_bytes()
    for damaged in (kept[:900], kept.replace(b"\x7fELF", b"\x7fELG")):
        path.write_bytes(damaged)
        assert compile_for(90, 13000, variant()).ptx == first.ptx
    assert len(builds) == 3
    assert compile_for(90, 13000, variant(shift=1)).ptx != first.ptx
    assert compile_for(80, 13000, variant()).ptx != first.ptx


def test_compiles_without_a_usable_home_folder(monkeypatch, tmp_path):
    (tmp_path / "file").touch()  # even root cannot make a folder inside a file
    monkeypatch.delenv("TRITON_CACHE_DIR")
    monkeypatch.setenv("TRITON_HOME", str(tmp_path / "file"))
    assert compile_for(90, 13000, variant()).cubin.startswith(b"\x7fELF")


def test_unexpected_parameters_are_refused(monkeypatch):
    monkeypatch.setattr(compiler, "SCRATCH_POINTERS", 1)
    with pytest.raises(RuntimeError, match="does not pass"):
        compile_for(90, 13000, variant())


def test_each_type_of_number_reaches_the_kernel(gpu):
    out = gpu.asarray(np.zeros(1, "int64"))
    for value in (-(2**40), np.int32(-3), True, np.int64(2**33)):
        launch(_store, 1, Written(out), value, SHIFT=10)
    assert int(out[0]) == -(2**40) - 3 + 1 + 2**33 + 40
    real = gpu.asarray(np.zeros(1))
    launch(_store, 1, real, 0.1, SHIFT=0)
    assert float(real[0]) == 0.1
    with pytest.raises(TypeError, match="cannot take a ndarray"):
        launch(_store, 1, np.zeros(1), 0.1, SHIFT=0)
