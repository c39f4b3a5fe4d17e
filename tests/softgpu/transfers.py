"""CUDA's calls that allocate, copy and set memory."""

import ctypes
import struct
from enum import IntEnum

import numpy as np

from tests.softgpu import memory, streams
from tests.softgpu.bindings import put
from tests.softgpu.memory import Owner
from tests.softgpu.settings import settings
from tests.softgpu.work import Kind, Work


class _Place(IntEnum):
    """As `cudaMemoryType`."""

    PAGEABLE = 0
    PINNED = 1
    DEVICE = 2


def _place_of(address):
    if not memory.in_arena(address):
        return _Place.PAGEABLE
    allocation = memory.find(address)
    return _Place.PINNED if allocation and allocation.owner is Owner.HOST else _Place.DEVICE


def _allocate(out, size, owner=Owner.DEVICE):
    streams.forbid_during_captures("an allocation", unless_relaxed=True)
    put(out, memory.allocate(size, owner) if size else 0)


def _free(address):
    if address:
        streams.forbid_during_captures("freeing memory", unless_relaxed=True)
        streams.deliver()
        memory.free(address)


def _memory_info(free, total):
    put(free, max(settings.memory - memory.used, 0))
    put(total, settings.memory)


def _pointer_attributes(out, address):
    place = _place_of(address)
    device = -1 if place is _Place.PAGEABLE else 0
    on_device = 0 if place is _Place.PAGEABLE else address
    on_host = 0 if place is _Place.DEVICE else address
    packed = struct.pack("iiQQ", place, device, on_device, on_host)
    ctypes.memmove(out, packed, len(packed))


def _rows(address, pitch, width, height):
    extent = pitch * (height - 1) + width
    if memory.in_arena(address):
        memory.check(address, extent)
    return np.ndarray((height, width), "uint8", memory.view(address, extent), strides=(pitch, 1))


def _copy_rows(target, target_pitch, source, source_pitch, width, height, direction, stream):
    size = width * height
    if not size:
        return
    going_to, coming_from = _place_of(target), _place_of(source)
    is_download = going_to is not _Place.DEVICE
    is_upload = coming_from is not _Place.DEVICE

    def run():
        if is_upload:
            streams.deliver()  # the source may be the target of an earlier download
        values = _rows(source, source_pitch, width, height)
        rows = _rows(target, target_pitch, width, height)
        if going_to is _Place.PINNED:
            snapshot = values.copy()
            streams.on_arrival(lambda: np.copyto(rows, snapshot))
        else:
            np.copyto(rows, values)

    if _Place.PAGEABLE in (going_to, coming_from):
        streams.forbid_in_capture("a copy of pageable memory", stream)
    traffic = {"uploaded": size if is_upload else 0, "downloaded": size if is_download else 0}
    streams.submit(stream, Work(Kind.COPY, run, size=size, **traffic))
    if going_to is _Place.PAGEABLE:  # such a copy returns only when it is done
        streams.wait()


def _copy(target, source, size, direction, stream):
    _copy_rows(target, size, source, size, size, 1, direction, stream)


def _copy_rows_now(target, target_pitch, source, source_pitch, width, height, direction):
    streams.forbid_during_captures("a synchronous copy")
    _copy_rows(target, target_pitch, source, source_pitch, width, height, direction, streams.LEGACY)
    if (_place_of(target), _place_of(source)) != (_Place.DEVICE, _Place.DEVICE):
        streams.wait()


def _copy_now(target, source, size, direction):
    _copy_rows_now(target, size, source, size, size, 1, direction)


def _set(address, value, size, stream=streams.LEGACY):
    def run():
        memory.array(address, size).fill(value & 0xFF)

    streams.submit(stream, Work(Kind.MEMSET, run, size=size))


CALLS = {
    "cudaMalloc": _allocate,
    "cudaHostAlloc": lambda out, size, flags: _allocate(out, size, Owner.HOST),
    "cudaFree": _free,
    "cudaFreeHost": _free,
    "cudaMemGetInfo": _memory_info,
    "cudaPointerGetAttributes": _pointer_attributes,
    "cudaMemcpy": _copy_now,
    "cudaMemcpyAsync": _copy,
    "cudaMemcpy2D": _copy_rows_now,
    "cudaMemcpy2DAsync": _copy_rows,
    "cudaMemset": _set,
    "cudaMemsetAsync": _set,
}
