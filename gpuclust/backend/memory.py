"""How much memory a job may use, and cutting work into pieces that keep to it.

A tile is as much as array code should work on at once: on the host, what stays in cache. A slab is
a larger piece, for a kernel that does its own tiling on many threads.
"""

from collections.abc import Iterator

import numpy as np

from gpuclust.backend import cgroups
from gpuclust.backend.arrays import Namespace
from gpuclust.backend.optional import if_installed
from gpuclust.backend.settings import settings

_ALWAYS_FREE = 32 << 20  # asking the system takes longer than a job this small
_UNKNOWN_FREE = 16 << 30  # assumed without psutil
_HOST_TILE = 8 << 20  # stays in the last-level cache
_HOST_SLAB = 128 << 20
_GPU_TILE = 512 << 20


def free(xp: Namespace) -> int:
    """The bytes that can still be allocated on the side of `xp`."""
    if xp is np:
        return max(0, min(_host_allowances()))
    pool = xp.get_default_memory_pool()
    free_on_device, _ = xp.cuda.Device().mem_info
    available = free_on_device + pool.free_bytes()
    limit = pool.get_limit()
    if limit:  # 0 is no limit
        available = min(available, limit - pool.used_bytes())
    return int(available)


def _host_allowances() -> Iterator[int]:
    """The bytes that are left under each limit: a container's, the machine's and the process's."""
    yield from cgroups.allowances()
    psutil = if_installed("psutil")
    if psutil is None:
        yield _UNKNOWN_FREE
        return
    yield psutil.virtual_memory().available
    process = psutil.Process()
    if hasattr(psutil, "RLIMIT_AS"):
        address_space, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_space >= 0:  # -1 is no limit
            yield address_space - process.memory_info().vms


def budget(xp: Namespace, wanted: int) -> int:
    """As much of `wanted` bytes of working memory as the budget allows.

    The budget is the user's `memory_limit`, or else half of what is free.
    """
    limit = settings().memory_limit
    if limit is None:
        return wanted if wanted <= _ALWAYS_FREE else min(wanted, free(xp) // 2)
    wanted = min(wanted, limit)
    return wanted if wanted <= _ALWAYS_FREE else min(wanted, free(xp))


def fits(xp: Namespace, nbytes: int) -> bool:
    """Whether the budget allows this much working memory."""
    return budget(xp, nbytes) == nbytes


def tile_items(xp: Namespace, item_bytes: int, total: int, host_bytes: int = _HOST_TILE) -> int:
    """How many of `total` items one tile of temporaries should hold: at least one."""
    tile_bytes = host_bytes if xp is np else _GPU_TILE
    allowed = budget(xp, min(item_bytes * total, tile_bytes))
    return max(1, allowed // max(1, item_bytes))


def slab_items(xp: Namespace, item_bytes: int, total: int) -> int:
    """Like `tile_items`, for a slab."""
    return tile_items(xp, item_bytes, total, _HOST_SLAB)


def tiles(
    xp: Namespace, item_bytes: int, total: int, host_bytes: int = _HOST_TILE
) -> Iterator[slice]:
    """Cut `range(total)` into slices whose temporaries fit a tile."""
    step = tile_items(xp, item_bytes, total, host_bytes)
    return (slice(start, min(start + step, total)) for start in range(0, total, step))


def slabs(xp: Namespace, item_bytes: int, total: int) -> Iterator[slice]:
    """Like `tiles`, but large enough to be worth a kernel call on many threads."""
    return tiles(xp, item_bytes, total, _HOST_SLAB)


def is_free(xp: Namespace, nbytes: int) -> bool:
    """Whether this much can be allocated, whatever the budget."""
    return nbytes <= _ALWAYS_FREE or nbytes <= free(xp)


def check_free(xp: Namespace, nbytes: int, what: str, advice: str) -> None:
    """Refuse at once what cannot be allocated."""
    if not is_free(xp, nbytes):
        side = "memory" if xp is np else "GPU memory"
        raise MemoryError(
            f"{what} needs {describe(nbytes)} of {side}, and {describe(free(xp))} are free. "
            + advice
        )


def describe(nbytes: int) -> str:
    """A size as a message gives it."""
    return f"{nbytes / 1e9:,.1f} GB" if nbytes >= 1e8 else f"{nbytes:,} bytes"
