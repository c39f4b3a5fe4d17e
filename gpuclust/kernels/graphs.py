"""Repeating a step on a GPU as a CUDA graph, so that its launches cost the host one call.

A graph holds each launch with its arguments built, down to the arrays' addresses. So a step that is
to be replayed updates its state in place, and neither waits for the device nor uploads to it.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace, to_host
from gpuclust.backend.cuda import require_cupy
from gpuclust.backend.fallbacks import describe_error, has_fallen_back, record_fallback
from gpuclust.kernels.dispatch import runs_tuned

Replayable: TypeAlias = Callable[..., Array | None]

_NAME = "CUDA graphs"
_REMEDY = "Please report this with the output of `gpuclust info --check`."
# Times a step's state: for the graph's own temporaries, and for the copies that checking it makes.
_ROOM = 16

_checked: set[tuple[str, int]] = set()  # the kinds of step, and devices, that have passed


def can_replay(xp: Namespace) -> bool:
    """Whether steps can be graphs: only on a GPU, and not with portable kernels, which wait."""
    return xp is not np and runs_tuned(on_gpu=True) and not has_fallen_back(_NAME)


class Replay:
    """One step, run again and again on arguments of the same shapes.

    The first graph of each `kind` in a process is checked against plain launches. If it differs, or
    cannot be captured, the steps of that process are launched plainly from then on. So is one step
    for whose graph the device has no room.
    """

    def __init__(self, kind: str, state: Sequence[Array], warm: bool = False) -> None:
        """`kind` names the launches that the step makes, and `state` is every array it writes.

        A kernel's first call runs its self-check, which cannot be captured. So the first run is a
        plain one, unless the step is `warm`: all its kernels have run before.
        """
        self._kind = kind
        self._state = state
        self._warm = warm
        self._graph: _Graph | None = None
        self._out_of_memory = False

    def run(self, step: Replayable, *arguments: Array) -> Array | None:
        """`step(*arguments)`. The next run may overwrite its result.

        `step` must be the same each time: once it is captured, only the arguments are looked at.
        """
        if self._graph is not None:
            return self._graph.launch(arguments)
        if not self._warm or self._out_of_memory or not can_replay(require_cupy()):
            self._warm = True
            return step(*arguments)
        state_bytes = sum(array.nbytes for array in self._state)
        if not memory.is_free(require_cupy(), _ROOM * state_bytes):
            self._out_of_memory = True
            return step(*arguments)
        try:
            graph = _Graph(step, arguments)
        except MemoryError:
            self._out_of_memory = True
        except Exception as error:
            record_fallback(_NAME, f"one could not be captured ({describe_error(error)})", _REMEDY)
        else:
            return self._first_launch(graph, step, arguments)
        return step(*arguments)

    def _first_launch(
        self, graph: "_Graph", step: Replayable, arguments: Sequence[Array]
    ) -> Array | None:
        """Launch a new graph, checking it if it is the first of its kind, and keep it if sound."""
        kind = self._kind, require_cupy().cuda.runtime.getDevice()
        if kind in _checked:
            self._graph = graph
            return graph.launch(arguments)
        result, fault = _run_both_ways(graph, step, arguments, self._state)
        if fault:
            record_fallback(_NAME, fault, _REMEDY)
        else:
            _checked.add(kind)
            self._graph = graph
        return result


class _Graph:
    """A captured step, with the memory that it uses."""

    def __init__(self, step: Replayable, arguments: Sequence[Array]) -> None:
        cupy = require_cupy()
        self._inputs = [cupy.empty(given.shape, given.dtype) for given in arguments]
        self._pool = _private_pool(cupy)
        # The default stream cannot be captured. This one only records the launches.
        with cupy.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            try:
                with cupy.cuda.using_allocator(self._pool.malloc):
                    self._result = step(*self._inputs)
            except BaseException:
                with suppress(Exception):  # the first error is the one that says why
                    stream.end_capture()
                raise
            self._graph = stream.end_capture()

    def launch(self, arguments: Sequence[Array]) -> Array | None:
        """Queue the step on the current stream."""
        for fixed, given in zip(self._inputs, arguments, strict=True):
            fixed[...] = given
        self._graph.launch()
        return self._result


def _private_pool(cupy: Namespace) -> Any:
    """A pool for a graph's temporaries, which nothing else may be given while the graph lives.

    It borrows from the caller's pool on the caller's stream, where the graph will be launched. That
    spares calls of `cudaMalloc` and `cudaFree`, and keeps to the caller's limit.
    """
    allocate = cupy.cuda.get_allocator()
    stream = cupy.cuda.get_current_stream()

    def borrow(nbytes: int) -> Any:
        with stream:
            return allocate(nbytes)

    return cupy.cuda.MemoryPool(borrow)


def _run_both_ways(
    graph: _Graph, step: Replayable, arguments: Sequence[Array], state: Sequence[Array]
) -> tuple[Array | None, str]:
    """Run the graph, and then plain launches from the same state.

    Returns the result of the latter, whose state is the one that stays, and what differed, if any.
    """

    def outcome(result: Array | None) -> np.ndarray:
        """All that the step wrote, as raw int32 so that arrays of any dtype share one download."""
        written = [array for array in (*state, result) if array is not None and array.size]
        words = [array.reshape(-1).view("int32") for array in written]
        return to_host(require_cupy().concatenate(words))

    saved = [array.copy() for array in state]
    replayed = outcome(graph.launch(arguments))
    for array, before in zip(state, saved, strict=True):
        array[...] = before
    result = step(*arguments)
    if np.array_equal(replayed, outcome(result)):
        return result, ""
    return result, "one gave other results than plain launches"


def self_check() -> str:
    """Capture and replay a small step on the current device. Returns what went wrong, or ""."""
    cupy = require_cupy()
    totals = cupy.asarray(np.arange(1000.0))

    def step(added: Array) -> Array:
        totals[...] = totals + added
        return totals + totals

    arguments = [totals.copy()]
    step(*arguments)
    try:
        return _run_both_ways(_Graph(step, arguments), step, arguments, [totals])[1]
    except Exception as error:
        return f"one could not be captured ({describe_error(error)})"
