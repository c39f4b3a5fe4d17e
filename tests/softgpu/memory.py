"""Device memory and pinned host memory, both in one vast range of addresses.

An allocation has its exact size, unmapped space on both sides, and rubbish in it. No address is
used twice, so a stale pointer always faults. CuPy's pool hides both overruns and stale pointers;
`cupy.cuda.set_allocator(None)` turns it off.
"""

import bisect
import ctypes
import threading
from enum import Enum
from typing import NamedTuple

import numpy as np

from tests.softgpu import counts, modes, native
from tests.softgpu.bindings import Fault, Refusal, Status
from tests.softgpu.native import PAGE
from tests.softgpu.settings import settings

_RUBBISH = 0xFF  # NaN as a float, -1 as an integer


class Owner(Enum):
    DEVICE = "cudaMalloc"
    HOST = "cudaHostAlloc"
    MODULE = "a module's variables, which begin as zeros"


class Allocation(NamedTuple):
    size: int
    owner: Owner


used = 0  # bytes of device memory
_allocations = {}  # by address
_addresses = []  # their keys, in order
_next_address = native.ARENA_START + PAGE
_lock = threading.RLock()


def view(address, count, dtype="uint8"):
    """Any memory as an array."""
    size = count * np.dtype(dtype).itemsize
    return np.frombuffer((ctypes.c_char * size).from_address(address), dtype)


def _pages_of(address, size):
    """The entries that tell kernels how many bytes of each page are allocated."""
    first = (address - native.ARENA_START) // PAGE
    return view(native.PAGE_TABLE + 2 * first, -(-size // PAGE), "uint16")


def allocate(size, owner):
    global used, _next_address
    with _lock:
        if owner is Owner.DEVICE and used + size > settings.memory:
            raise Refusal(Status.OUT_OF_MEMORY, "out of memory")
        address = _next_address
        pages = -(-size // PAGE)
        if not in_arena(address + (pages + 1) * PAGE):
            raise Fault(Status.OUT_OF_MEMORY, "the software device has run out of addresses")
        _next_address += (pages + 1) * PAGE
        _allocations[address] = Allocation(size, owner)
        _addresses.append(address)
        if owner is Owner.DEVICE:
            used += size
    counts.allocated(used, size if owner is Owner.HOST else 0)
    entries = _pages_of(address, size)
    entries[:] = PAGE
    entries[size // PAGE :] = size % PAGE
    if owner is Owner.DEVICE and not modes.is_dry():
        ctypes.memset(address, _RUBBISH, size)
    return address


def free(address):
    global used
    with _lock:
        if address not in _allocations:
            raise Fault(Status.INVALID_VALUE, "freeing what is not allocated")
        size, owner = _allocations.pop(address)
        del _addresses[bisect.bisect_left(_addresses, address)]
        if owner is Owner.DEVICE:
            used -= size
    _pages_of(address, size)[:] = 0
    native.discard(address, size)


def in_arena(address):
    return 0 <= address - native.ARENA_START < native.ARENA_BYTES


def find(address, size=1):
    """The allocation that holds all of these bytes, or None."""
    with _lock:
        place = bisect.bisect_right(_addresses, address) - 1
        if place < 0:
            return None
        start = _addresses[place]
        allocation = _allocations[start]
    return allocation if address + size <= start + allocation.size else None


def check(address, size):
    if size and find(address, size) is None:
        raise Fault(Status.ILLEGAL_ADDRESS, f"{size} bytes at {address:#x} are not all allocated")


def array(address, count, dtype="uint8"):
    """Allocated memory as an array."""
    check(address, count * np.dtype(dtype).itemsize)
    return view(address, count, dtype)
