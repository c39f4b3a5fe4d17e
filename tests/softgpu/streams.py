"""Streams, events and graphs, with CUDA's rules for capture.

Work runs as it is queued, in one order for all streams. So a wait has nothing to wait for, and is
only counted. What was downloaded to pinned memory arrives at the wait, though, and no sooner.
"""

import ctypes
import itertools
import threading
import time
from dataclasses import dataclass, field

from tests.softgpu import counts, modes
from tests.softgpu.bindings import Refusal, Status, put, put_int, succeed
from tests.softgpu.work import Kind, Work

LEGACY = 0
_LEGACY_HANDLES = 0, 1
_NON_BLOCKING = 1  # a stream's flag: it does not wait for the legacy stream
_RELAXED = 2  # a capture's mode, and CuPy's default: memory may be allocated and freed meanwhile
_NOT_CAPTURING, _CAPTURING, _INVALIDATED = range(3)

handles = itertools.count(4096, 16)


@dataclass(eq=False)
class _Capture:
    origin: int  # the stream
    mode: int
    thread: int
    nodes: list = field(default_factory=list)
    spoiled_by: str = ""

    def spoil(self, status, reason):
        self.spoiled_by = self.spoiled_by or reason
        raise Refusal(status, reason)

    def check(self):
        if self.spoiled_by:
            reason = f"the capture was invalidated: {self.spoiled_by}"
            raise Refusal(Status.STREAM_CAPTURE_INVALIDATED, reason)


@dataclass
class _Event:
    position: int = 0  # how much work had been queued when it was recorded
    time: float = 0
    capture: _Capture | None = None


_flags = {}  # by stream
_captures = {}  # by stream
_events = {}
_graphs = {}
_queued = 0  # pieces of work so far
_awaited = 0  # of those, how many the host knows to be done
_arrivals = []  # downloads to pinned memory on their way: their position, and what completes them


def _blocking_captures():
    return [one for stream, one in _captures.items() if not _flags.get(stream, 0) & _NON_BLOCKING]


def _capture_on(stream):
    """The capture that work on this stream would join, or None."""
    if _captures and stream in _LEGACY_HANDLES:
        for capture in _blocking_captures():
            reason = "the legacy stream was used while a blocking stream was captured"
            capture.spoil(Status.STREAM_CAPTURE_IMPLICIT, reason)
    return _captures.get(stream)


def is_capturing(stream):
    return stream in _captures


def forbid_in_capture(what, stream):
    capture = _capture_on(stream)
    if capture is not None:
        capture.spoil(Status.STREAM_CAPTURE_UNSUPPORTED, f"{what} cannot be captured")


def forbid_during_captures(what, unless_relaxed=False):
    """For a call that belongs to no stream."""
    for capture in _captures.values():
        is_allowed = unless_relaxed and capture.mode == _RELAXED
        if capture.thread == threading.get_ident() and not is_allowed:
            capture.spoil(Status.STREAM_CAPTURE_UNSUPPORTED, f"{what} during a capture")


def submit(stream, work):
    """Run some work, or record it if the stream is being captured."""
    global _queued
    capture = _capture_on(stream)
    counts.called(work)
    if capture is None:
        _queued += 1
        modes.perform(work)
        return
    capture.check()
    if not modes.is_withholding():
        capture.nodes.append(work)


def on_arrival(complete):
    """Call `complete` once the host has learnt that the running work is done."""
    _arrivals.append((_queued, complete))


def deliver(position=None):
    """Let the downloads up to a position arrive."""
    modes.catch_up()
    while _arrivals and (position is None or _arrivals[0][0] <= position):
        _, complete = _arrivals.pop(0)
        complete()


def wait(position=None):
    global _awaited
    position = _queued if position is None else position
    deliver(position)
    if position > _awaited:
        _awaited = position
        counts.waited()


def _create_stream(out, flags=0, priority=0):
    stream = next(handles)
    _flags[stream] = flags
    put(out, stream)


def _synchronize_stream(stream):
    forbid_in_capture("a wait", stream)
    wait()


def _query_stream(stream):
    forbid_in_capture("a query", stream)
    deliver()


def _synchronize_device():
    forbid_during_captures("a wait for the device")
    wait()


def _create_event(out, flags=0):
    event = next(handles)
    _events[event] = _Event()
    put(out, event)


def _record_event(event, stream, flags=0):
    _events[event] = _Event(_queued, time.perf_counter(), _capture_on(stream))


def _position_of(event):
    capture = _events[event].capture
    if capture is not None:
        capture.spoil(Status.CAPTURED_EVENT, "the host asked about an event that was captured")
    return _events[event].position


def _wait_for_event(stream, event, flags):
    """A stream that waits for a captured event joins its capture."""
    own, events = _capture_on(stream), _events[event].capture
    if own is not None and events is not own:
        own.spoil(Status.STREAM_CAPTURE_ISOLATION, "a capture waited for work outside it")
    if events in _captures.values():
        _captures[stream] = events


def _elapsed_time(out, start, end):
    put(out, 1e3 * (_events[end].time - _events[start].time), ctypes.c_float)


def _begin_capture(stream, mode):
    if stream in _LEGACY_HANDLES:
        raise Refusal(Status.STREAM_CAPTURE_UNSUPPORTED, "the legacy stream cannot be captured")
    if stream in _captures:
        raise Refusal(Status.ILLEGAL_STATE, "the stream is being captured already")
    _captures[stream] = _Capture(stream, mode, threading.get_ident())


def _end_capture(stream, out):
    capture = _captures.get(stream)
    if capture is None:
        raise Refusal(Status.ILLEGAL_STATE, "the stream is not being captured")
    if capture.origin != stream:
        raise Refusal(Status.STREAM_CAPTURE_UNMATCHED, "the capture began on another stream")
    for joined in [other for other in _captures if _captures[other] is capture]:
        del _captures[joined]
    capture.check()
    _new_graph(out, capture.nodes)


def _capture_status(stream, out):
    if stream in _LEGACY_HANDLES and _blocking_captures():
        raise Refusal(Status.STREAM_CAPTURE_IMPLICIT, "a blocking stream is being captured")
    if stream not in _captures:
        put_int(out, _NOT_CAPTURING)
    else:
        put_int(out, _INVALIDATED if _captures[stream].spoiled_by else _CAPTURING)


def _new_graph(out, nodes):
    graph = next(handles)
    _graphs[graph] = nodes
    put(out, graph)


def _launch_graph(graph, stream):
    global _queued
    forbid_in_capture("a graph's launch", stream)
    counts.called(Work(Kind.REPLAY, succeed))
    _queued += 1
    for work in _graphs[graph]:
        modes.perform(work)


def _forget(table):
    def destroy(handle):
        del table[handle]

    return destroy


CALLS = {
    "cudaStreamCreate": _create_stream,
    "cudaStreamCreateWithFlags": _create_stream,
    "cudaStreamCreateWithPriority": _create_stream,
    "cudaStreamDestroy": _forget(_flags),
    "cudaStreamGetFlags": lambda stream, out: put_int(out, _flags.get(stream, 0)),
    "cudaStreamGetDevice": lambda stream, out: put_int(out, 0),
    "cudaStreamSynchronize": _synchronize_stream,
    "cudaStreamQuery": _query_stream,
    "cudaStreamWaitEvent": _wait_for_event,
    "cudaDeviceSynchronize": _synchronize_device,
    "cudaEventCreate": _create_event,
    "cudaEventCreateWithFlags": _create_event,
    "cudaEventDestroy": _forget(_events),
    "cudaEventRecord": _record_event,
    "cudaEventRecordWithFlags": _record_event,
    "cudaEventSynchronize": lambda event: wait(_position_of(event)),
    "cudaEventQuery": lambda event: deliver(_position_of(event)),
    "cudaEventElapsedTime": _elapsed_time,
    "cudaStreamBeginCapture": _begin_capture,
    "cudaStreamEndCapture": _end_capture,
    "cudaStreamIsCapturing": _capture_status,
    "cudaGraphInstantiate": lambda out, graph, flags: _new_graph(out, _graphs[graph]),
    "cudaGraphInstantiateWithFlags": lambda out, graph, flags: _new_graph(out, _graphs[graph]),
    "cudaGraphUpload": succeed,
    "cudaGraphLaunch": _launch_graph,
    "cudaGraphDestroy": _forget(_graphs),
    "cudaGraphExecDestroy": _forget(_graphs),
}
