"""The stand-in's one device, and the count of what crosses between it and the host."""

from dataclasses import dataclass
from types import SimpleNamespace


@dataclass
class Counts:
    """A download waits for the device, so it is a synchronisation as well."""

    uploads: int = 0
    downloads: int = 0
    synchronisations: int = 0
    launches: int = 0  # operations on arrays, but for views and allocations
    downloaded: int = 0  # numbers

    def reset(self):
        self.__init__()


_counts = Counts()


class Device:
    compute_capability = "61"  # too old for the Triton kernels, which the stand-in cannot run
    mem_info = (3 << 30, 4 << 30)
    id = 0

    def __init__(self, device=None):
        if device is not None and int(device) != 0:
            raise runtime.CUDARuntimeError("cudaErrorInvalidDevice: invalid device ordinal")

    def __int__(self):
        return self.id

    def __eq__(self, other):
        return isinstance(other, Device)

    def __hash__(self):
        return self.id

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        return None

    def synchronize(self):
        _counts.synchronisations += 1


class Stream:
    def __init__(self):
        self.ptr = 0

    @classmethod
    def from_external(cls, obj):
        stream = cls()
        version, stream.ptr = obj.__cuda_stream__()
        assert version == 0
        return stream

    def __enter__(self):
        _streams.append(self)
        return self

    def __exit__(self, *exception):
        _streams.pop()

    def synchronize(self):
        _counts.synchronisations += 1


_streams = [Stream()]


class MemoryPool:
    """A pool that caches nothing and has no limit."""

    def free_bytes(self):
        return 0

    def used_bytes(self):
        return 0

    def total_bytes(self):
        return 0

    def get_limit(self):
        return 0

    def free_all_blocks(self):
        return None


def get_current_stream():
    return _streams[-1]


runtime = SimpleNamespace(
    CUDARuntimeError=type("CUDARuntimeError", (RuntimeError,), {}),
    getDevice=lambda: 0,
    getDeviceCount=lambda: 1,
    getDeviceProperties=lambda device: {"name": b"Stand-in GPU"},
)
memory = SimpleNamespace(OutOfMemoryError=type("OutOfMemoryError", (MemoryError,), {}))
