"""What a timing was taken on."""

import platform
import re
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import TypedDict

import psutil
import threadpoolctl

from gpuclust.backend.threads import thread_count

_CPU_INFO = Path("/proc/cpuinfo")  # on Linux, lines of "name : value"


class Machine(TypedDict):
    """The facts that are saved beside timings."""

    processor: str
    threads: int
    memory_gb: int
    system: str
    blas: list[str]  # the processors for which the loaded BLAS libraries chose their kernels
    versions: dict[str, str]


def machine(packages: tuple[str, ...] = ()) -> Machine:
    """This machine, with the versions of gpuclust, NumPy, Numba and these `packages`."""
    versions = {}
    for name in ("gpuclust", "numpy", "numba", *packages):
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    blas = {pool.get("architecture") for pool in threadpoolctl.threadpool_info()}
    return Machine(
        processor=_processor(),
        threads=thread_count(),
        memory_gb=round(psutil.virtual_memory().total / 1e9),
        system=f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        blas=sorted(filter(None, blas)),
        versions=versions,
    )


def _processor() -> str:
    with suppress(OSError, KeyError):
        facts = dict(re.findall(r"^(.*?)\s*: (.*)$", _CPU_INFO.read_text(), re.MULTILINE))
        vectors = ", AVX-512" if "avx512f" in facts["flags"] else ""
        return f"{facts['model name']} (family {facts['cpu family']}{vectors})"
    return platform.processor()
