"""How much memory a job may use."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from gpuclust.backend.arrays import Namespace
from gpuclust.backend.optional import if_installed
from gpuclust.backend.settings import settings

_ALWAYS_FREE = 32 << 20  # asking the system takes longer than a job this small
_UNKNOWN_FREE = 16 << 30  # assumed without psutil
_HOST_TILE = 8 << 20  # stays in the last-level cache
_HOST_SLAB = 128 << 20
_GPU_TILE = 512 << 20
_CGROUP = Path("/sys/fs/cgroup")


def free(xp: Namespace) -> int:
    """The bytes that can still be allocated on the side of `xp`."""
    if xp is np:
        return max(0, min(_host_allowances(), default=_UNKNOWN_FREE))
    pool = xp.get_default_memory_pool()
    available = xp.cuda.Device().mem_info[0] + pool.free_bytes()
    limit = pool.get_limit()
    return int(min(available, limit - pool.used_bytes()) if limit else available)


def _host_allowances() -> Iterator[int]:
    psutil = if_installed("psutil")
    if psutil is None:
        return
    yield psutil.virtual_memory().available
    process = psutil.Process()
    if hasattr(psutil, "RLIMIT_AS") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) >= 0:
        yield cap - process.memory_info().vms
    with suppress(OSError, ValueError):  # no container, or one whose limit is "max"
        yield int((_CGROUP / "memory.max").read_text()) - process.memory_info().rss


def budget(xp: Namespace, wanted: int) -> int:
    """As much of `wanted` bytes of working memory as the budget allows."""
    limit = settings().memory_limit
    if wanted > _ALWAYS_FREE:
        wanted = min(wanted, free(xp) // 2 if limit is None else free(xp))
    return wanted if limit is None else min(wanted, limit)


def fits(xp: Namespace, nbytes: int) -> bool:
    """Whether the budget allows this much working memory."""
    return budget(xp, nbytes) == nbytes


def tile_items(xp: Namespace, item_bytes: int, total: int, host_bytes: int = _HOST_TILE) -> int:
    """How many of `total` items one tile of temporaries should hold: at least one."""
    wanted = min(item_bytes * total, host_bytes if xp is np else _GPU_TILE)
    return max(1, budget(xp, wanted) // max(1, item_bytes))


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
    return f"{nbytes / 1e9:,.1f} GB" if nbytes >= 1e8 else f"{nbytes:,} bytes"
