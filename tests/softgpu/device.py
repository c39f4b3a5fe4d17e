"""What the device says of itself."""

import ctypes
import struct

from tests.softgpu import bindings
from tests.softgpu.bindings import Refusal, Status, put, put_int, succeed
from tests.softgpu.settings import settings

NAME = b"Software GPU"
MOST_THREADS = 1024  # in a block
MOST_BLOCKS = 2**31 - 1, 65535, 65535  # along each axis of a grid
UNASKED_SHARED = 48 << 10  # a kernel must ask for more shared memory than this

_CONTEXT = 16  # any handle but null
_REGISTERS = 65536
_PROPERTIES_BYTES = 1000  # the structure is a little longer in each version of CUDA
_ERROR_NAMES = {
    status: ctypes.create_string_buffer(f"CUDA_ERROR_{status.name}".encode()) for status in Status
}


def _attributes():
    major, minor = divmod(settings.capability, 10)
    return {
        1: MOST_THREADS,  # cudaDevAttrMaxThreadsPerBlock
        2: MOST_THREADS,  # MaxBlockDimX
        3: MOST_THREADS,  # MaxBlockDimY
        4: 64,  # MaxBlockDimZ
        5: MOST_BLOCKS[0],  # MaxGridDimX
        6: MOST_BLOCKS[1],
        7: MOST_BLOCKS[2],
        8: UNASKED_SHARED,  # MaxSharedMemoryPerBlock
        10: 32,  # WarpSize
        12: _REGISTERS,  # MaxRegistersPerBlock
        16: settings.multiprocessors,
        39: 2048,  # MaxThreadsPerMultiProcessor
        41: 1,  # UnifiedAddressing
        75: major,
        76: minor,
        81: settings.shared_limit + 1024,  # MaxSharedMemoryPerMultiprocessor
        # SingleToDoublePrecisionPerfRatio
        87: {75: 32, 80: 2, 90: 2}.get(settings.capability, 64),
        97: settings.shared_limit,  # MaxSharedMemoryPerBlockOptin
    }


def _get_attribute(out, attribute, device):
    put_int(out, _attributes().get(attribute, 0))


def _get_properties(out, device):
    """The start of a `cudaDeviceProp`, which is alike in CUDA 12 and 13."""
    ctypes.memset(out, 0, _PROPERTIES_BYTES)
    ctypes.memmove(out, NAME, len(NAME))
    limits = struct.pack("QQii", settings.memory, UNASKED_SHARED, _REGISTERS, 32)
    ctypes.memmove(out + 288, limits, len(limits))
    put_int(out + 320, MOST_THREADS)
    put_int(out + 360, settings.capability // 10)
    put_int(out + 364, settings.capability % 10)
    put_int(out + 388, settings.multiprocessors)


def _set_device(device):
    if device != 0:
        raise Refusal(Status.INVALID_DEVICE, "there is one device")


def _get_runtime_version(out):
    from cuda.bindings import __version__

    major, minor = __version__.split(".")[:2]
    put_int(out, 1000 * int(major) + 10 * int(minor))


def _get_error_name(status, out):
    put(out, ctypes.addressof(_ERROR_NAMES.get(status, _ERROR_NAMES[Status.UNKNOWN])))


CALLS = {
    "cudaGetDeviceCount": lambda out: put_int(out, 1),
    "cudaGetDevice": lambda out: put_int(out, 0),
    "cudaSetDevice": _set_device,
    "cudaDeviceGetAttribute": _get_attribute,
    "cudaGetDeviceProperties": _get_properties,
    "cudaDriverGetVersion": lambda out: put_int(out, settings.driver),
    "cuDriverGetVersion": lambda out: put_int(out, settings.driver),
    "cudaRuntimeGetVersion": _get_runtime_version,
    "getLocalRuntimeVersion": _get_runtime_version,
    "cuInit": succeed,
    "cuCtxGetCurrent": lambda out: put(out, _CONTEXT),
    "cuCtxSetCurrent": succeed,
    "cuCtxGetDevice": lambda out: put_int(out, 0),
    "cuStreamGetCtx": lambda stream, out: put(out, _CONTEXT),
    # An error is returned by the call that caused it, and does not linger.
    "cudaGetLastError": succeed,
    "cudaPeekAtLastError": succeed,
    "cudaGetErrorString": lambda status: bindings.last_error(),
    "cuGetErrorString": lambda status, out: put(out, bindings.last_error()),
    "cuGetErrorName": _get_error_name,
}
