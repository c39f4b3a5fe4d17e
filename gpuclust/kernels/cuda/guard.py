"""Trying a kernel against its portable twin before it is trusted with users' data."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from gpuclust.backend.arrays import to_host
from gpuclust.backend.cuda import require_cupy
from gpuclust.backend.settings import config
from gpuclust.kernels.cuda.launch import Unusable
from gpuclust.kernels.cuda.self_checks.side import WIDEST, Side
from gpuclust.kernels.records import StoredMatrix

Kernel = Callable[..., Any]

_TRIAL_MEMORY = 1 << 28


class Guarded:
    """A kernel that hands its work to its twin for good, once it has a `fault`.

    Triton compiles apart for each dtype, width and formula, so each kind of call has its own trial.
    """

    def __init__(
        self, tuned: Kernel, twin: Kernel, trial: Kernel, variant: Kernel | None = None
    ) -> None:
        """`variant` names the launch settings of a call, if there is a choice."""
        self._tuned, self._twin, self._trial, self._variant = tuned, twin, trial, variant
        self._passed: set[Hashable] = set()
        self.fault = ""

    def __call__(self, *args: Any, **options: Any) -> Any:
        variant = self._variant(*args) if self._variant else _width(args[0])
        kind = variant, _kind(args), _kind(tuple(options.items()))
        if not self.fault and kind not in self._passed:
            self._try(args, options)
            self._passed.add(kind)
        if not self.fault:
            try:
                return self._tuned(*args, **options)
            except Unusable as error:
                self.fault = f"it did not load ({error})"
        return self._twin(*args, **options)

    def _try(self, args: tuple[Any, ...], options: dict[str, Any]) -> None:
        try:
            with config(memory_limit=_TRIAL_MEMORY):
                found, tolerance = self._trial(Side(self._tuned, require_cupy()), *args, **options)
                expected, _ = self._trial(Side(self._twin, np), *args, **options)
                for ours, theirs in zip(found, expected, strict=True):
                    agree = np.isclose(to_host(ours), theirs, rtol=tolerance, atol=0)
                    if not agree.all():
                        self.fault = f"it got {(~agree).sum()} of {agree.size} trial values wrong"
        except MemoryError:
            raise
        except Exception as error:
            self.fault = f"its trial failed ({type(error).__name__}: {error})"


def _width(first: Any) -> int:
    if isinstance(first, StoredMatrix):
        return 0
    rows = first[0] if isinstance(first, tuple) else first
    return min(rows.shape[-1], WIDEST) if rows.ndim > 1 else 0


def _kind(value: Any) -> Hashable:
    """All of an argument that the compiled code may depend on."""
    if hasattr(value, "dtype"):
        return value.dtype
    if isinstance(value, tuple):
        return tuple(map(_kind, value))
    return type(value).__name__ if isinstance(value, int | float | StoredMatrix) else value
