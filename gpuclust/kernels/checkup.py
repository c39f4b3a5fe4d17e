"""Running every self-check on the user's card, for a report that can be sent as it is."""

import getpass
import platform
import re
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module, metadata
from typing import TYPE_CHECKING, NamedTuple

import gpuclust
from gpuclust.backend.arrays import Namespace
from gpuclust.backend.cuda import probe
from gpuclust.backend.fallbacks import describe_error
from gpuclust.backend.settings import config
from gpuclust.kernels import graphs
from gpuclust.kernels.dispatch import guarded_kernels, tuned_kernels

if TYPE_CHECKING:  # a machine without Triton must get its report too
    from gpuclust.kernels.cuda.guard import Guarded

_PACKAGES = "numpy", "numba", "triton", "ml_dtypes"
# A path's folders, up to its last name: from a root, a drive or "~", and possibly with spaces.
_FOLDERS = re.compile(r"""(?<![\w.])(?:~|[A-Za-z]:)?[/\\]+(?! )(?:[^/\\\n'":,()]+[/\\]+)+""")


class Outcome(NamedTuple):
    """The result of one check."""

    name: str
    fault: str  # empty if it passed


def environment() -> dict[str, str]:
    """The versions, the driver and the card."""
    facts = {
        "gpuclust": gpuclust.__version__,
        "Python": platform.python_version(),
        "system": f"{platform.system()} {platform.machine()}",
    }
    for package in _PACKAGES:
        try:
            facts[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            facts[package] = "not installed"
    cupy = probe().cupy
    return facts if cupy is None else facts | _card(cupy)


def _card(cupy: Namespace) -> dict[str, str]:
    device = cupy.cuda.Device()
    runtime = cupy.cuda.runtime
    name = runtime.getDeviceProperties(device.id)["name"].decode()
    capability = int(device.compute_capability) / 10
    _, total_bytes = device.mem_info
    return {
        "cupy": cupy.__version__,
        "driver": _cuda_version(runtime.driverGetVersion()),
        "runtime": _cuda_version(runtime.runtimeGetVersion()),
        "card": f"{name}, compute capability {capability}, {total_bytes / 2**30:.0f} GiB",
    }


def _cuda_version(number: int) -> str:
    """CUDA numbers 12.4 as 12040."""
    return f"CUDA {number // 1000}.{number % 1000 // 10}"


def outcomes() -> Iterator[Outcome]:
    """Each check's outcome, as it ends. With no GPU or no Triton, that is the one failure."""
    for name, fault in _checks():
        yield Outcome(name, without_private_names(fault))


def _checks() -> Iterator[Outcome]:
    gpu = probe()
    if gpu.cupy is None:
        yield Outcome("GPU", gpu.detail)
        return
    with config(kernels="tuned"):
        reason = tuned_kernels(on_gpu=True).reason
        kernels = guarded_kernels()
    if reason:
        yield Outcome("Triton", reason)
        return
    for name, kernel in kernels.items():
        yield from _checks_of(name, kernel)
    yield Outcome("graphs", graphs.self_check())


def _checks_of(name: str, guarded: "Guarded") -> Iterator[Outcome]:
    """The outcome of a kernel's self-check for each of its examples."""
    examples = import_module("gpuclust.kernels.cuda.self_checks").EXAMPLES
    labels = [label for label in examples if label.split()[0] == name]
    if not labels:
        yield Outcome(name, "it has no example to be checked on")
    for label in labels:
        try:
            fault = guarded.check(*examples[label])
        except MemoryError as error:
            fault = describe_error(error)
        yield Outcome(label, fault)


def without_private_names(text: str) -> str:
    """An error's text with no folders of paths, and not the names of the user or the machine."""
    text = _FOLDERS.sub(".../", text)
    names = [platform.node()]
    with suppress(OSError, KeyError):  # a container's user may have no name
        names.append(getpass.getuser())
    for name in filter(None, names):
        text = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", "...", text)
    return text
