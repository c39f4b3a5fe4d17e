"""Watching NVRTC and Triton, to learn the PTX behind each cubin that they make.

The device cannot run machine code. So the PTX is kept under the cubin's hash, beside CuPy's cache.
That cache must be the device's own: a cubin compiled without this watch would have no PTX.
"""

import ctypes
import os
import struct
import zipfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from gpuclust.backend.cuda import kernel_cache
from tests.softgpu import bindings, cache, counts
from tests.softgpu.bindings import Fault, Status
from tests.softgpu.settings import settings

_CUPY_FOLDER = "softgpu-cupy"


def _cache_folder():
    given = Path(os.environ.get("CUPY_CACHE_DIR") or settings.cache)
    return given.parent if given.name == _CUPY_FOLDER else given  # as a child process finds it


_FOLDER = _cache_folder()


def cubin_at(address):
    """The bytes of an ELF file in memory, which ends with one of its two tables."""
    header = ctypes.string_at(address, 64)
    segments, sections = struct.unpack_from("QQ", header, 32)
    segment_size, segment_count, section_size, section_count = struct.unpack_from("4H", header, 54)
    size = max(segments + segment_size * segment_count, sections + section_size * section_count)
    return ctypes.string_at(address, size)


def _ptx_path(cubin):
    return _FOLDER / "softgpu-ptx" / f"{cache.digest(cubin)}.ptx"


def ptx_of(cubin):
    if not _ptx_path(cubin).exists():
        _adopt_cached_kernels()
    try:
        return _ptx_path(cubin).read_text()
    except FileNotFoundError:
        reason = "this cubin was not compiled under the software device, which needs its PTX"
        raise Fault(Status.INVALID_IMAGE, reason) from None


def _watch_nvrtc():
    from cuda.bindings import cynvrtc

    names = "nvrtcCompileProgram", "nvrtcGetCUBIN", "nvrtcGetPTXSize", "nvrtcGetPTX"
    real_compile, real_cubin, get_size, get_ptx = (bindings.original(cynvrtc, n) for n in names)

    def compile_program(program, option_count, options):
        counts.compiled("nvrtc")
        return real_compile(program, option_count, options)

    def get_cubin(program, out):
        status = real_cubin(program, out)
        size = ctypes.c_size_t()
        get_size(program, ctypes.addressof(size))
        ptx = ctypes.create_string_buffer(size.value + 1)
        get_ptx(program, ctypes.addressof(ptx))
        cache.write(_ptx_path(cubin_at(out)), ptx.value.decode())
        return status

    bindings.replace(cynvrtc, "nvrtcCompileProgram", compile_program)
    bindings.replace(cynvrtc, "nvrtcGetCUBIN", get_cubin)


def _watch_triton():
    from triton.backends.nvidia.compiler import CUDABackend

    assemble = CUDABackend.make_cubin

    def make_cubin(backend, ptx, *rest):
        counts.compiled("triton")
        cubin = assemble(backend, ptx, *rest)
        _keep(cubin, ptx)
        return cubin

    CUDABackend.make_cubin = make_cubin


def _keep(cubin, ptx):
    buffer = ctypes.create_string_buffer(cubin)
    cache.write(_ptx_path(cubin_at(ctypes.addressof(buffer))), ptx)


def _adopt_cached_kernels():
    """gpuclust keeps each cubin with its PTX, also when no software device is watching."""
    for path in kernel_cache().glob("*.zip"):
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            _keep(archive.read("kernel.cubin"), archive.read("kernel.ptx").decode())


def install():
    os.environ["CUPY_CACHE_DIR"] = str(_FOLDER / _CUPY_FOLDER)
    _watch_nvrtc()
    if find_spec("triton"):
        _watch_triton()
