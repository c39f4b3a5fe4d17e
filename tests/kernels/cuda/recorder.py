"""The stand-in, with the part of CuPy that loads and launches kernels replaced by a recorder."""

import re
import subprocess
from types import SimpleNamespace

import triton

from gpuclust.backend import cuda
from gpuclust.kernels.cuda import compiler, launch
from tests.standin import cupy


def install(monkeypatch, capability):
    """Return the list that gains a record at each launch."""
    launches, compiled = [], {}
    compile_for = compiler.compile_for

    def compile_and_keep(*args):
        kernel = compile_for(*args)
        compiled[kernel.cubin] = kernel
        return kernel

    class Module:
        def load(self, cubin):
            self.compiled = compiled[cubin]

        def get_function(self, name):
            return Function(self.compiled, name)

    class Function:
        def __init__(self, kernel, name):
            self.ptr = SimpleNamespace(compiled=kernel, name=name, attributes={})

        def __call__(self, grid, block, args, shared_mem=0, stream=None):
            call = {"grid": grid, "block": block, "args": args, "shared": shared_mem}
            launches.append(SimpleNamespace(**vars(self.ptr), **call, stream=stream))

    driver = SimpleNamespace(
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES=8,
        funcSetAttribute=lambda ptr, attribute, value: ptr.attributes.update({attribute: value}),
    )
    monkeypatch.setattr(cuda, "probe", lambda: cuda.Probe(cupy, "a recorder", 0))
    monkeypatch.setattr(compiler, "compile_for", compile_and_keep)
    monkeypatch.setattr(cupy.cuda, "Module", Module, raising=False)
    monkeypatch.setattr(cupy.cuda, "driver", driver, raising=False)
    monkeypatch.setattr(cupy.cuda.Device, "compute_capability", str(capability))
    monkeypatch.setattr(cupy, "empty", cupy.zeros)  # nothing runs, and some results are indices
    monkeypatch.setattr(cupy.cuda.runtime, "driverGetVersion", lambda: 13000, raising=False)
    monkeypatch.setattr(launch, "_loaded", {})
    return launches


def resources(compiled, folder):
    """A compiled kernel's use of registers and memory, by name."""
    path = folder / "kernel.cubin"
    path.write_bytes(compiled.cubin)
    command = [triton.knobs.nvidia.cuobjdump.path, "-res-usage", path]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return {name: int(value) for name, value in re.findall(r"\b([A-Z]+):(\d+)", text)}
