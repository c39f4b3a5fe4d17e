"""What a timing was taken on."""

import platform
import re
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import psutil
import threadpoolctl

from gpuclust.backend.threads import thread_count


def machine(packages: tuple[str, ...] = ()) -> dict[str, Any]:
    """The processor, threads, BLAS kernels and the versions of ours and these packages."""
    versions = {}
    for name in ("gpuclust", "numpy", "numba", *packages):
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    blas = {pool.get("architecture") for pool in threadpoolctl.threadpool_info()}
    return {
        "processor": _processor(),
        "threads": thread_count(),
        "memory_gb": round(psutil.virtual_memory().total / 1e9),
        "system": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        "blas": sorted(filter(None, blas)),
        "versions": versions,
    }


def _processor() -> str:
    with suppress(OSError, KeyError):
        facts = dict(re.findall(r"^(.*?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.M))
        wide = ", AVX-512" if "avx512f" in facts["flags"] else ""
        return f"{facts['model name']} (family {facts['cpu family']}{wide})"
    return platform.processor()
