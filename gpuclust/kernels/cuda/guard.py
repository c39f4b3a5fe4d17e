"""Checking a Triton kernel against its portable version before it is trusted with users' data."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from gpuclust.backend.arrays import Array, to_host
from gpuclust.backend.cuda import require_cupy
from gpuclust.backend.fallbacks import describe_error, one_line, record_fallback
from gpuclust.backend.settings import config
from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.cuda.launch import Unusable
from gpuclust.kernels.cuda.self_checks.side import WIDEST, Result, Side
from gpuclust.kernels.dispatch import Kernel, leading_array
from gpuclust.kernels.records import StoredMatrix

_SELF_CHECK_MEMORY = 256 << 20  # bytes, whatever limit the user's own job has
_NUMBERS = frozenset({int, float})
_REMEDY = (
    "Please report this with the output of `gpuclust info --check`. Another version of Triton or "
    "a newer driver may mend it."
)


class Guarded:
    """A kernel that hands its work to its portable version for good, once it has a `fault`.

    Triton compiles separately for each dtype, width and formula, so each kind of call has its own
    self-check. A call of a kind that has passed never waits for the device here.
    """

    def __init__(
        self,
        tuned: Kernel,
        portable: Kernel,
        self_check: Callable[..., Result],
        variant: Callable[..., Hashable] | None = None,
    ) -> None:
        """`variant` gives whatever decides a call's compiled code, besides its arguments' types."""
        self._tuned = tuned
        self._portable = portable
        self._self_check = self_check
        self._variant = variant or _width
        self._passed: set[Hashable] = set()
        self.fault = ""

    @property
    def has_run(self) -> bool:
        """Whether the kernel has passed a self-check on this device, and is still in use."""
        return bool(self._passed) and not self.fault

    def __call__(self, *args: Any, **options: Any) -> Any:
        kind: tuple[Hashable, ...] = (self._variant(*args), _kinds(args))
        if options:
            kind += (*options, _kinds(options.values()))
        if kind not in self._passed and not self.fault:
            fault = self.check(*args, **options)
            if fault:
                self._give_way(fault)
            else:
                self._passed.add(kind)
        if not self.fault:
            try:
                return self._tuned(*args, **options)
            except Unusable as error:
                self._give_way(f"it did not load ({error})")
        return self._portable(*args, **options)

    def check(self, *args: Any, **options: Any) -> str:
        """Run the self-check for a call of this kind. Return what went wrong, or "" if nothing."""
        on_device = Side(self._tuned, require_cupy())
        on_host = Side(self._portable, np)
        try:
            with config(memory_limit=_SELF_CHECK_MEMORY):
                found, tolerance = self._self_check(on_device, *args, **options)
                expected, _ = self._self_check(on_host, *args, **options)
            return _difference(found, expected, tolerance)
        except MemoryError:
            raise  # no fault of the kernel's, and the caller may retry with more room
        except Unusable as error:
            return f"it did not load ({error})"
        except Exception as error:
            return f"its self-check failed ({describe_error(error)})"

    def _give_way(self, fault: str) -> None:
        self.fault = one_line(fault)
        record_fallback(f"the Triton kernel {self._portable.__name__}", fault, _REMEDY)


def _difference(found: Iterable[Array], expected: Iterable[Array], tolerance: float) -> str:
    """How the device's results differ from the host's, or "" if they agree."""
    for ours, reference in zip(found, expected, strict=True):
        if ours.shape != reference.shape:  # broadcasting could hide a result that is cut short
            return f"a self-check result had shape {ours.shape} in place of {reference.shape}"
        agree = np.isclose(to_host(ours), reference, rtol=tolerance, atol=0)
        if not agree.all():
            return f"it got {(~agree).sum()} of {agree.size} self-check values wrong"
    return ""


def _width(first: Any, *_: Any) -> int:
    """The columns of a kernel's first argument, as far as a self-check follows them."""
    if isinstance(first, StoredMatrix):  # its columns are clusters
        return 0
    shape = leading_array(first).shape
    return min(shape[-1], WIDEST) if len(shape) > 1 else 0


def _kinds(values: Iterable[Any]) -> tuple[Hashable, ...]:
    """All of some arguments that compiled code may depend on: types, but no sizes or contents."""
    kinds = []
    for value in values:
        dtype = getattr(value, "dtype", None)
        if dtype is not None:
            kinds.append(dtype)
        elif type(value) in _NUMBERS:
            kinds.append(type(value))
        elif isinstance(value, (tuple, list)):
            kinds.append(_kinds(value))
        elif value is None or isinstance(value, (Metric, Linkage)) or not is_dataclass(value):
            kinds.append(value)  # also a flag or a dtype
        else:
            kinds.append(_kinds(getattr(value, field.name) for field in fields(value)))
    return tuple(kinds)
