"""Compiling a Triton kernel to machine code that the driver will load, and keeping it on disk.

This runs the stages of Triton's NVIDIA backend itself. `triton.compile` would first hash half a
gigabyte of Triton's own code in every process, and it takes its assembler and its cache folder only
from settings that the user's own kernels share.
"""

import hashlib
import json
import os
import re
import tempfile
import threading
import zipfile
from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import triton
from triton._C import libtriton
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia import compiler as nvidia
from triton.compiler import ASTSource

from gpuclust.backend.cuda import kernel_cache

ALIGNMENT = 16  # bytes in the widest load
SCRATCH_POINTERS = 2  # Triton appends these to every kernel's parameters

_WARP = 32  # threads
_TRITON_KINDS = {"f": "fp", "i": "i", "u": "u", "b": "u", "V": "bf"}  # NumPy's void is bfloat16
_OLDER_CARD = 80  # a compute capability for which Triton picks the older of its two assemblers
_compiling = threading.Lock()


class Parameter(NamedTuple):
    """The type of a kernel's argument."""

    dtype: np.dtype
    is_pointer: bool
    is_aligned: bool = False


class Variant(NamedTuple):
    """All that one compilation of a kernel depends on, but for the card and its driver."""

    kernel: triton.JITFunction
    parameters: tuple[Parameter | None, ...]  # None for an argument that is None
    constants: dict[str, Hashable]
    warps: int
    stages: int
    registers: int | None


class Compiled(NamedTuple):
    """A kernel that is ready to load, and what a launch must give each of its programs."""

    name: str
    threads: int
    shared_bytes: int
    ptx: str
    cubin: bytes


def compile_for(capability: int, driver: int, variant: Variant) -> Compiled:
    """Compile for a compute capability such as 90 and a driver such as 12040. It needs no GPU."""
    with _compiling:
        source = _source(variant)
        backend = nvidia.CUDABackend(GPUTarget("cuda", capability, _WARP))
        assembling = _assembling_backend(backend, driver)
        assembler = nvidia.get_ptxas(assembling.target.arch)
        options = backend.parse_options(
            {
                "num_warps": variant.warps,
                "num_stages": variant.stages,
                "maxnreg": variant.registers,
                "enable_fp_fusion": False,
                "ptx_version": nvidia.ptx_get_version(assembler.version),
            }
        )
        path = _cache_path(source, options)
        compiled = _read(path)
        if compiled is None:
            compiled = _build(source, options, backend, assembling)
            _write(path, compiled)
    return compiled


def _source(variant: Variant) -> ASTSource:
    signature = dict.fromkeys(variant.kernel.arg_names, "constexpr")
    constants = dict(variant.constants)
    alignments = {}
    for place, parameter in enumerate(variant.parameters):
        name = variant.kernel.arg_names[place]
        if parameter is None:
            constants[name] = None
            continue
        scalar = f"{_TRITON_KINDS[parameter.dtype.kind]}{8 * parameter.dtype.itemsize}"
        signature[name] = f"*{scalar}" if parameter.is_pointer else scalar
        if parameter.is_aligned:
            alignments[(place,)] = [["tt.divisibility", ALIGNMENT]]
    return ASTSource(variant.kernel, signature, constants, alignments)


def _assembling_backend(backend: nvidia.CUDABackend, driver: int) -> nvidia.CUDABackend:
    """A backend whose assembler makes code that this driver loads.

    A driver refuses the code of a later major version of CUDA. Triton 3.9 assembles with CUDA 13
    from sm_90 up, and with CUDA 12.9 below that, which knows the newer cards too.
    """
    assembler = nvidia.get_ptxas(backend.target.arch)
    assembler_major = int(assembler.version.partition(".")[0])
    driver_major = driver // 1000
    if assembler_major <= driver_major:
        return backend
    return nvidia.CUDABackend(GPUTarget("cuda", _OLDER_CARD, _WARP))


def _build(
    source: ASTSource,
    options: nvidia.CUDAOptions,
    backend: nvidia.CUDABackend,
    assembling: nvidia.CUDABackend,
) -> Compiled:
    context = libtriton.ir.context()
    libtriton.ir.load_dialects(context)
    backend.load_dialects(context)
    code_generators = backend.get_codegen_implementation(options)
    code = source.make_ir(
        backend.target, options, code_generators, backend.get_module_map(), context
    )

    stages: dict[str, Any] = {}
    backend.add_stages(stages, options, source.language)
    del stages["cubin"]
    needs = {"target": backend.target, **vars(options)}  # the stages add what they find
    for stage in stages.values():
        code = stage(code, needs)
    ptx = code
    _check_launchable(source, ptx, needs)
    cubin = assembling.make_cubin(ptx, needs, options, backend.target.arch)
    return Compiled(needs["name"], _WARP * needs["num_warps"], needs["shared"], ptx, cubin)


def _check_launchable(source: ASTSource, ptx: str, needs: dict[str, Any]) -> None:
    """Refuse what `launch` would get wrong: on a GPU that corrupts memory rather than raising."""
    passed = sum(kind != "constexpr" for kind in source.signature.values()) + SCRATCH_POINTERS
    entry = re.search(rf"\.entry {needs['name']}\(([^)]*)\)", ptx)
    declared = entry[1].count(".param ") if entry else None
    if declared != passed or needs["global_scratch_size"] or needs["profile_scratch_size"]:
        raise RuntimeError(
            f"Triton {triton.__version__} compiled {needs['name']} to take scratch memory or "
            "parameters that gpuclust does not pass"
        )


def _cache_path(source: ASTSource, options: nvidia.CUDAOptions) -> Path:
    """A file named after all that the code depends on. The options name the card and assembler."""
    triton_build = triton.__version__, os.path.getsize(libtriton.__file__)
    environment = sorted(libtriton.get_cache_invalidating_env_vars().items())
    key = repr((source.hash(), options.hash(), triton_build, environment))
    return kernel_cache() / f"{source.name}-{hashlib.sha256(key.encode()).hexdigest()[:32]}.zip"


def _read(path: Path) -> Compiled | None:
    """What `_write` kept. A zip file has checksums, so a damaged one is only a miss."""
    with suppress(OSError, KeyError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        name, threads, shared_bytes = json.loads(archive.read("launch.json"))
        ptx = archive.read("kernel.ptx").decode()
        return Compiled(name, threads, shared_bytes, ptx, archive.read("kernel.cubin"))
    return None


def _write(path: Path, compiled: Compiled) -> None:
    """Keep a kernel if the folder can be written. Other processes see all of it or nothing."""
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            unfinished = Path(folder, path.name)
            with zipfile.ZipFile(unfinished, "w") as archive:
                launch = compiled.name, compiled.threads, compiled.shared_bytes
                archive.writestr("launch.json", json.dumps(launch))
                archive.writestr("kernel.ptx", compiled.ptx)
                archive.writestr("kernel.cubin", compiled.cubin)
            unfinished.replace(path)
