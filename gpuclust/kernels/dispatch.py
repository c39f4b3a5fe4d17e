"""The one place where a kernel's implementation is chosen.

A family is a folder of tuned kernels: `cpu` for Numba's, and `cuda` for Triton's. A call goes:

1. to the sparse version, if its first argument is sparse rows or points; that version is written
   once for both sides, and makes calls like this one to the steps of `contract/sparse.py`;
2. else to the family for that argument's side, the host or the device, which is imported then;
3. else to the portable version, if the family lacks this kernel, cannot load or is switched off.

On the host, a small job skips the second step until the kernel's account says that compiling pays.

A Triton kernel is wrapped in a `cuda.guard.Guarded`, which may itself pass the call on to the
portable version.
"""

from collections.abc import Callable, Mapping, Sized
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cache, partial, wraps
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np

from gpuclust.backend.arrays import Array, Compound, namespace
from gpuclust.backend.cuda import require_cupy
from gpuclust.backend.fallbacks import describe_error, one_line, record_fallback
from gpuclust.backend.jobs import MANY_ROWS
from gpuclust.backend.settings import config, settings
from gpuclust.kernels.accounts import Account

if TYPE_CHECKING:  # importing it needs Triton
    from gpuclust.kernels.cuda.guard import Guarded

Kernel: TypeAlias = Callable[..., Any]
F = TypeVar("F", bound=Kernel)
T = TypeVar("T")


class Family(NamedTuple):
    """The tuned kernels that can run on one side."""

    kernels: Mapping[str, Kernel]  # by name
    reason: str  # why there are none, if so


CONTRACT: dict[str, Kernel] = {}  # each kernel's portable version, by name
_ACCOUNTS: dict[str, Account] = {}  # of their CPU versions

_NOT_WANTED = Family({}, "portable kernels were asked for")
_SMALLER_TILES = 64 << 20, 4 << 20  # bytes, for when a GPU runs out of memory
_ASK_FOR_PORTABLE = "Under gpuclust.config(kernels='portable') there is no warning."
_NUMBA_REMEDY = f"Install a Numba that supports your NumPy: pip install numba. {_ASK_FOR_PORTABLE}"
_TRITON_REMEDY = (
    "They need Linux, a card of compute capability 7.0 or more, and Triton, which gpuclust's "
    f"[cuda12] and [cuda13] extras install. {_ASK_FOR_PORTABLE}"
)


def versions_in(family: str) -> dict[str, Kernel]:
    """A family's tuned kernels, which have the module and function names of the portable ones."""
    versions = {}
    for name, portable in CONTRACT.items():
        module = portable.__module__.replace(".portable.", f".{family}.")
        if find_spec(module) and hasattr(import_module(module), name):
            versions[name] = getattr(import_module(module), name)
    return versions


def tuned_kernels(on_gpu: bool) -> Family:
    """The tuned kernels for the CPU or the current GPU, under the settings in force."""
    if settings().kernels == "portable":
        return _NOT_WANTED
    if on_gpu:
        return _load("cuda", require_cupy().cuda.runtime.getDevice())
    return _load("cpu", None)


@cache
def _load(family: str, device: int | None) -> Family:
    """Import a family. Each GPU has its own, as a kernel may pass on one card and not another."""
    try:
        module = import_module(f"gpuclust.kernels.{family}")
        return Family(module.KERNELS if device is None else module.for_this_device(), "")
    except ModuleNotFoundError as error:
        return Family({}, f"{error.name} is not installed")
    except ImportError as error:
        return Family({}, one_line(str(error)))
    except Exception as error:
        # A broken CUDA install can raise anything. On the CPU, it would be our own fault.
        if device is None:
            raise
        return Family({}, describe_error(error))


def runs_tuned(on_gpu: bool, *names: str) -> bool:
    """Whether these kernels, or with no names their family, are tuned and have not fallen back.

    A GPU kernel meets its self-check at its first call of each kind, and may fall back then. CPU
    kernels count as tuned only once a call of them would run compiled.
    """
    if not on_gpu and not all(_ACCOUNTS[name].is_due() for name in names):
        return False
    kernels = tuned_kernels(on_gpu).kernels
    if not names:
        return bool(kernels)
    if not all(name in kernels for name in names):
        return False
    return not on_gpu or not any(guarded_kernels()[name].fault for name in names)


def guarded_kernels() -> Mapping[str, "Guarded"]:
    """The tuned kernels of the current GPU, each behind its self-check."""
    return cast("Mapping[str, Guarded]", tuned_kernels(on_gpu=True).kernels)


def fallbacks() -> dict[str, str]:
    """The GPU kernels that have given way to their portable versions on this device, and why."""
    return {name: kernel.fault for name, kernel in guarded_kernels().items() if kernel.fault}


def leading_array(argument: Any) -> Array:
    """An argument that is an array, or else the first array of the record that it is."""
    while not hasattr(argument, "ndim"):
        if is_dataclass(argument):
            argument = getattr(argument, fields(argument)[0].name)
        else:
            argument = argument[0]
    return argument


def dispatched(portable: F, sparse: Kernel | None = None, repeatable: bool = True) -> F:
    """Make a kernel that runs the tuned version for its first argument's side, if there is one.

    With a `sparse` version, that argument may be sparse rows too. A call that runs out of GPU
    memory is made again in less, if the kernel is `repeatable`: one that would go wrong on
    arguments that it has already partly updated is not.
    """
    name = portable.__name__
    CONTRACT[name] = portable
    account = _ACCOUNTS[name] = Account(name)

    @wraps(portable)
    def kernel(first: Any, *args: Any, **options: Any) -> Any:
        on_gpu = False
        if type(first) is not np.ndarray:  # which spares the commonest call the search
            leading = leading_array(first)
            if sparse is not None and isinstance(leading, Compound):
                return sparse(first, *args, **options)
            on_gpu = namespace(leading) is not np
        if not on_gpu and not account.is_paid and settings().kernels == "tuned":
            if not account.is_due(_most_rows(first, *args[:1]) > MANY_ROWS):
                return account.charge(portable, first, *args, **options)
            account.pay()
        family = tuned_kernels(on_gpu)
        if family.reason and family is not _NOT_WANTED:
            _warn_of_missing(family, on_gpu)
        chosen = family.kernels.get(name, portable)
        try:
            return chosen(first, *args, **options)
        except MemoryError:
            if not on_gpu or not repeatable:
                raise
        # This is outside the `except` block, whose traceback holds on to the failed call's arrays.
        return _in_less_memory(
            name,
            chosen=partial(chosen, first, *args, **options),
            portable=partial(portable, first, *args, **options),
        )

    return cast(F, kernel)


def _most_rows(*arguments: object) -> int:
    """The longest side of these tables, which stands for the size of a call."""
    sides = [0]
    for argument in arguments:
        table = getattr(argument, "rows", argument)  # of `Points`
        if isinstance(table, Compound) and isinstance(table, Sized):
            sides.append(len(table))
        elif isinstance(table, np.ndarray) and table.ndim > 1:
            sides += table.shape
    return max(sides)


def _warn_of_missing(family: Family, on_gpu: bool) -> None:
    if on_gpu:
        record_fallback("the Triton kernels", family.reason, _TRITON_REMEDY)
    else:
        record_fallback("the Numba kernels", family.reason, _NUMBA_REMEDY)


def _in_less_memory(name: str, chosen: Callable[[], T], portable: Callable[[], T]) -> T:
    """Repeat a call with smaller tiles, and last in its portable form, which copies no input."""
    limit = settings().memory_limit or _SMALLER_TILES[0]
    for tile in _SMALLER_TILES:
        with suppress(MemoryError), config(memory_limit=min(limit, tile)):
            return chosen()
    with config(memory_limit=min(limit, _SMALLER_TILES[-1])):
        result = portable()
    record_fallback(
        f"a call of {name}",
        "the GPU ran out of memory",
        "Free some device memory, or give the job fewer rows at once.",
    )
    return result
